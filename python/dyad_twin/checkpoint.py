"""Checkpoints: one safetensors file, read and written alike by the TypeScript packages."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

FORMAT = "1"
LENGTH_BYTES = 8


class Checkpoint(NamedTuple):
    tensors: dict[str, Tensor]
    config: Any
    data: str  # where the training data came from


@contextmanager
def opened(path: Path, kind: str) -> Iterator[Any]:
    """The file as safetensors maps it, so that only what is sliced from it is read."""
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            if (metadata.get("dyad_format"), metadata.get("kind")) != (FORMAT, kind):
                raise ValueError(f"{path} is not a dyad {kind} file of format {FORMAT}")
            yield file
    except SafetensorError as error:
        raise ValueError(f"{path} is not a whole safetensors file ({error})") from error


def read_checkpoint(path: Path, kind: str) -> Checkpoint:
    with opened(path, kind) as file:
        metadata, names = file.metadata(), file.keys()
        tensors = {name: file.get_tensor(name) for name in names}
    return Checkpoint(tensors, json.loads(metadata["config"]), metadata["data"])


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A name to write to, which becomes `path` once all of it is on the disk."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_checkpoint(path: Path, kind: str, checkpoint: Checkpoint) -> None:
    metadata = {
        "dyad_format": FORMAT,
        "kind": kind,
        "config": json.dumps(checkpoint.config),
        "data": checkpoint.data,
    }
    tensors = {name: tensor.detach().contiguous() for name, tensor in checkpoint.tensors.items()}
    with replacing(path) as partial:
        partial.write_bytes(with_sorted_header(save(tensors, metadata)))


def with_sorted_header(file: bytes) -> bytes:
    """safetensors orders metadata at random, and tokens and towers know a codec by its bytes."""
    end = LENGTH_BYTES + int.from_bytes(file[:LENGTH_BYTES], "little")
    header = json.loads(file[LENGTH_BYTES:end])
    text = json.dumps(header, sort_keys=True, ensure_ascii=False, separators=(",", ":")).encode()
    return file[:LENGTH_BYTES] + text.ljust(end - LENGTH_BYTES) + memoryview(file)[end:]
