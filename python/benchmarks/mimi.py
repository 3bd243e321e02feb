"""Times the `moshi` package's Mimi for recipes/benchmarks/mimi.ts, on one thread.

Its sizes are the released model's and its weights random, which changes no time. The argument is
the number of frames. Prints the processor milliseconds of one frame, as JSON.
"""

import json
import sys
import time
from collections.abc import Callable
from statistics import median

import torch
from moshi.models import loaders
from torch import Tensor

FRAME = 1920


def milliseconds(work: Callable[[Tensor], Tensor], given: Tensor) -> float:
    start = time.process_time()
    work(given)
    return 1000 * (time.process_time() - start)


def main(frames: int) -> None:
    torch.set_num_threads(1)
    mimi = loaders.get_mimi(None)
    audio = 0.1 * torch.randn(1, 1, frames * FRAME)
    codes = torch.randint(2048, (1, 8, frames))
    mimi.decode(mimi.encode(audio))  # Warms up.
    times = {
        "encodeClip": milliseconds(mimi.encode, audio) / frames,
        "decodeClip": milliseconds(mimi.decode, codes) / frames,
    }
    with mimi.streaming(1):
        times["encode"] = median(milliseconds(mimi.encode, x) for x in audio.split(FRAME, 2))
        times["decode"] = median(milliseconds(mimi.decode, x) for x in codes.split(1, 2))
    with mimi.streaming(2):
        both = audio.repeat(2, 1, 1).split(FRAME, 2)
        times["tower"] = median(milliseconds(mimi.encode, x) for x in both)
    print(json.dumps(times))


if __name__ == "__main__":
    with torch.no_grad():
        main(int(sys.argv[1]))
