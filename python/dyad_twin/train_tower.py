"""The `dyaplex` model of `python -m dyad_twin.train`."""

import hashlib
import json
from pathlib import Path

import torch
from torch import Tensor

from .blocks import Block
from .checkpoint import read_checkpoint
from .codec import Codec, history_of
from .config import Preset, TowerConfig
from .crops import Crops, Draw
from .plan import Plan
from .shards import Prepared, Shard
from .task import Task
from .tower import WITHHELD, Batch, Tower, make_tower

WITHHOLD_ALL = 0.1  # a partner without a camera
WITHHOLD_LEGS = 0.1  # a partner at a desk
LEFT_HIP = 1
BOTH = slice(0, 2)


def with_speech_of(prepared: Prepared, tower: TowerConfig) -> TowerConfig:
    """The shards say how wide the speech tower is, and which weights it had."""
    held: TowerConfig = prepared.config["tower"]
    if held["speechTower"] != tower["speechTower"]:
        raise ValueError(
            f"{prepared.folder} holds {held['speechTower']} states, not {tower['speechTower']}"
        )
    tower = tower.copy()
    tower["speechWidth"] = held["speechWidth"]
    tower.pop("speechWeights", None)
    if weights := held.get("speechWeights"):
        # A shard has only the layers that the blocks of its own configuration hear.
        if held["blocks"] < min(tower["blocks"], weights["layers"]):
            raise ValueError(
                f"{prepared.folder} holds the speech layers of {held['blocks']} blocks, "
                f"not {tower['blocks']}; prepare it with this configuration"
            )
        tower["speechWeights"] = weights
        tower.setdefault("speechNorm", True)
    return tower


class TowerTask(Task[Batch]):
    kind, weight_decay = "dyaplex", 0.1
    model: Tower

    def __init__(
        self, prepared: Prepared, preset: Preset, codec: Path, plan: Plan, device: torch.device
    ) -> None:
        assert plan.frames
        tensors, codec_config, _ = read_checkpoint(codec, "codec")
        if codec_config["parts"] != preset["codec"]["parts"]:
            raise ValueError(f"{codec} has other parts than this configuration")
        tower = with_speech_of(prepared, preset["tower"])
        digest = hashlib.sha256(codec.read_bytes()).hexdigest()
        self.config = {"codec": codec_config, "tower": tower}
        self.identity = json.dumps(tower) + digest
        self.device, self.tokens = device, prepared.tokens(digest)
        self.crops = {
            side: Crops(((shard, 0, shard.frames) for shard in shards), plan.frames)
            for side, shards in prepared.shards.items()
        }
        parts = codec_config["parts"]
        self.legs = torch.tensor(
            [LEFT_HIP in p["joints"] for p in parts for _ in range(p["stages"])]
        )

        self.codec = Codec(codec_config).eval()
        self.codec.load_state_dict(tensors)
        self.model = make_tower(tower, codec_config)
        self.model.initialise(torch.cat([part.quantizer.codebooks for part in self.codec.codecs]))
        self.blocks = [module for module in self.model.modules() if isinstance(module, Block)]
        self.model.to(device)
        self.codec.to(device)

    @torch.no_grad()
    def codes(self, shard: Shard, steps: slice) -> Tensor:  # [frames, 2, K]
        """Invalid steps are withheld, not cut out."""
        if self.tokens:
            cached = shard._replace(path=self.tokens / shard.path.name, kind="tokens")
            return cached.read({"codes": steps})[0].long()
        # The encoder is causal, so with its history a crop gets the whole conversation's codes.
        first = max(0, steps.start - history_of(self.codec.config))
        frames = slice(2 * first, 2 * steps.stop)
        motion, valid = shard.read({"motion": (BOTH, frames), "valid": (BOTH, steps)})
        codes = self.codec.encode(motion.to(self.device))[:, steps.start - first :].cpu()
        return codes.masked_fill(valid[..., None] == 0, WITHHELD).transpose(0, 1)

    def crop(self, batch: Draw, row: int) -> Batch:
        dice = batch.dice(row)
        shard, steps = self.crops[batch.side].draw(dice)
        codes = self.codes(shard, steps)
        if batch.side == "training" and (draw := dice.random()) < WITHHOLD_ALL + WITHHOLD_LEGS:
            codes[:, 0].masked_fill_(self.legs | (draw < WITHHOLD_ALL), WITHHELD)
        speech, talking = shard.read({"speech": steps, "talking": steps})
        return Batch(codes, speech[:, : len(self.model.blocks)], talking.float())

    def draw(self, batch: Draw, rows: range) -> Batch:
        columns = zip(*(self.crop(batch, row) for row in rows), strict=True)
        codes, speech, talking = (torch.stack(column) for column in columns)
        # A crop of PersonaPlex's states is 26 MB, so they wait in main memory for their turn.
        return Batch(codes.to(self.device), speech, talking.to(self.device))

    def terms(self, piece: Batch) -> int:
        return int((self.model.targets(piece.codes) != WITHHELD).sum())

    def loss(self, piece: Batch) -> Tensor:
        return self.model.loss(piece._replace(speech=piece.speech.to(self.device)))

    def tensors(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        tower = {f"tower.{name}": tensor for name, tensor in weights.items()}
        return self.codec.state_dict(prefix="codec.") | tower
