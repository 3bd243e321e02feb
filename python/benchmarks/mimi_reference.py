"""What `transformers` makes of recordings, for recipes/benchmarks/mimi-agreement.ts.

Arguments: Mimi's folder or hub id, a folder to write to, the most frames to decode, and the
recordings. Each gets a safetensors file of `codes` [channels, frames, 8] and `audio`
[channels, samples].
"""

import sys
from math import gcd
from pathlib import Path

import soundfile
import torch
from safetensors.torch import save_file
from scipy.signal import firwin, resample_poly
from torch import Tensor
from transformers import MimiModel

RATE, FRAME, CODEBOOKS = 24_000, 1920, 8


def read_channels(path: Path) -> Tensor:
    """[channels, samples] at 24 kHz, in whole frames.

    Codes follow the resampling filter too, so SciPy is given the one that @dyad/audio has: a sinc
    of 16 zero crossings a side, in a Kaiser window with a beta of 8.
    """
    samples, rate = soundfile.read(path, always_2d=True)
    if rate != RATE:
        period = max(rate, RATE) // gcd(rate, RATE)
        taps = firwin(32 * period + 1, 1 / period, window=("kaiser", 8))
        samples = resample_poly(samples, RATE, rate, window=taps)
    audio = torch.tensor(samples.T, dtype=torch.float32)
    return torch.nn.functional.pad(audio, (0, -audio.shape[1] % FRAME))


def main(weights: str, folder: str, decoded: str, *recordings: str) -> None:
    torch.set_num_threads(1)
    model = MimiModel.from_pretrained(weights).eval()
    with torch.no_grad():
        for path in map(Path, recordings):
            voices = read_channels(path)[:, None, None]
            codes = [model.encode(voice, num_quantizers=CODEBOOKS)[0] for voice in voices]
            tensors = {
                "codes": torch.cat(codes).mT.int().contiguous(),
                "audio": torch.cat(
                    [model.decode(each[..., : int(decoded)])[0][0] for each in codes]
                ),
            }
            save_file(tensors, Path(folder) / f"{path.name}.safetensors")


if __name__ == "__main__":
    main(*sys.argv[1:])
