"""A run's files. The state holds everything, and the others are written from it."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from .checkpoint import Checkpoint, replacing, write_checkpoint
from .state import State
from .task import Task


class Outputs(NamedTuple):
    checkpoint: Path
    state: Path
    log: Path

    @classmethod
    def beside(cls, checkpoint: Path) -> "Outputs":
        # Any other ending is part of the name, or `lr0.1` and `lr0.2` would share a state.
        stem = checkpoint.stem if checkpoint.suffix.lower() == ".safetensors" else checkpoint.name
        folder = checkpoint.parent
        return cls(checkpoint, folder / f"{stem}.state.pt", folder / f"{stem}.log.jsonl")

    def publish(self, state: State, task: Task[Any], data: str) -> None:
        tensors = task.tensors(state["kept"])
        write_checkpoint(self.checkpoint, task.kind, Checkpoint(tensors, task.config, data))
        with replacing(self.log) as partial:
            partial.write_text("".join(json.dumps(entry) + "\n" for entry in state["log"]))
