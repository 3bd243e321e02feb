"""The `codec` model of `python -m dyad_twin.train`."""

import json
from typing import NamedTuple

import torch
from torch import Tensor

from .codec import Codec
from .config import CodecConfig
from .crops import Crops, Draw
from .plan import Plan
from .shards import Prepared
from .task import Task

STATISTICS_CROPS = 512


class MotionBatch(NamedTuple):
    features: Tensor  # [batch, 2 * frames, channels]
    stages: list[int]  # how many each part keeps
    sums: tuple[Tensor, ...] = ()


class CodecTask(Task[MotionBatch]):
    kind, weight_decay = "codec", 0.0
    model: Codec

    def __init__(
        self, prepared: Prepared, config: CodecConfig, plan: Plan, device: torch.device
    ) -> None:
        assert plan.frames
        if plan.frames < 2:
            raise ValueError("a codec trains on crops of 2 frames or more")
        self.config, self.identity, self.device = config, json.dumps(config), device
        self.crops = {
            side: Crops(
                (
                    ((shard, person), start, end)
                    for shard in shards
                    for person, stretches in enumerate(shard.stretches)
                    for start, end in stretches
                ),
                plan.frames,
            )
            for side, shards in prepared.shards.items()
        }
        self.model = Codec(config)
        self.blocks = [half for part in self.model.codecs for half in (part.encoder, part.decoder)]
        first = Draw("training", plan.seed, 0, STATISTICS_CROPS)
        sample = self.motion(first, range(first.size)).flatten(0, 1)
        for part in self.model.codecs:
            if max(part.channels) >= sample.shape[1]:
                raise ValueError(f"{prepared.folder} lacks this codec's face; prepare it again")
            part.fit_statistics(sample)
        self.model.to(device)

    def motion(self, batch: Draw, rows: range) -> Tensor:
        crops = []
        for row in rows:
            (shard, person), steps = self.crops[batch.side].draw(batch.dice(row))
            frames = slice(2 * steps.start, 2 * steps.stop)
            crops += shard.read({"motion": (slice(person, person + 1), frames)})
        return torch.cat(crops)

    def draw(self, batch: Draw, rows: range) -> MotionBatch:
        stages = [part.stages for part in self.model.codecs]
        if batch.side == "training":
            stages = self.model.draw_stages(batch.dice())
        return MotionBatch(self.motion(batch, rows).to(self.device), stages)

    def terms(self, piece: MotionBatch) -> int:
        return len(piece.features)

    def join(self, pieces: list[MotionBatch]) -> list[MotionBatch]:
        """The codebooks move once a step, however many pieces it has."""
        sums = self.model.quantise([piece.features for piece in pieces], pieces[0].stages)
        return [piece._replace(sums=own) for piece, own in zip(pieces, sums, strict=True)]

    def loss(self, piece: MotionBatch) -> Tensor:
        return self.model.loss(*piece)
