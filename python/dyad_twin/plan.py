"""A run's options, and its schedule."""

import math
from typing import Literal, NamedTuple

Schedule = Literal["trapezoid", "cosine", "linear", "constant"]
Keep = Literal["last", "best"]
Strategy = Literal["ddp", "fsdp"]


class Plan(NamedTuple):
    """The options that decide the weights."""

    steps: int
    learning_rate: float
    batch: int = 16  # on all ranks together
    frames: int | None = None
    seed: int = 0
    schedule: Schedule = "trapezoid"
    warmup: int | None = None
    muon: bool = False
    keep: Keep = "best"
    report_every: int = 250
    held_out_batches: int = 4

    def rate(self, step: int) -> float:
        """The learning rate at `step`, which counts from 0."""
        warmup = 0.02 * self.steps if self.warmup is None else self.warmup
        progress = max(0, step - warmup) / max(1, self.steps - warmup)
        decay = {
            "trapezoid": (self.steps - step) / (0.4 * self.steps),
            "cosine": (1 + math.cos(math.pi * progress)) / 2,
            "linear": 1 - progress,
            "constant": 1,
        }[self.schedule]
        return self.learning_rate * min((step + 1) / max(1, warmup), 1, decay)


class Execution(NamedTuple):
    """The options that change time and memory, and the weights only by rounding."""

    strategy: Strategy
    micro_batch: int | None
    recompute: bool
    bfloat16: bool
    compile: bool
