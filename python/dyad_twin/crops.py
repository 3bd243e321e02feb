"""Random crops. Each has dice of its own, so a batch is the same however ranks divide it."""

import random
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate
from typing import Generic, NamedTuple, TypeVar

from .shards import Side

Source = TypeVar("Source")


class Draw(NamedTuple):
    """Names one batch."""

    side: Side
    seed: int
    step: int
    size: int  # crops, on all ranks together

    def dice(self, row: int | None = None) -> random.Random:
        """Those of one crop, or of the batch as a whole."""
        return random.Random(f"{self.side} {self.seed} {self.step} {row}")


class Crops(Generic[Source]):
    """Crops of `frames` frames, each place in the corpus as likely as any other."""

    def __init__(self, stretches: Iterable[tuple[Source, int, int]], frames: int) -> None:
        self.frames = frames
        self.stretches = [(of, start, end) for of, start, end in stretches if end - start >= frames]
        self.ends = list(accumulate(end - start - frames + 1 for _, start, end in self.stretches))
        if not self.ends:
            raise ValueError(
                f"no training or no held-out stretch lasts {frames} frames; train on shorter crops"
            )

    def draw(self, dice: random.Random) -> tuple[Source, slice]:
        place = dice.randrange(self.ends[-1])
        index = bisect_right(self.ends, place)
        source, _, end = self.stretches[index]
        stop = end - (self.ends[index] - 1 - place)
        return source, slice(stop - self.frames, stop)
