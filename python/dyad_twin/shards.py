"""The folder that `dyad data prepare` writes (docs/prepare.md), read a crop at a time."""

import hashlib
import json
from pathlib import Path
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor

from .checkpoint import opened

Side = Literal["training", "heldOut"]
Stretch = tuple[int, int]  # [start, end)

FORMAT = 2
FOLDERS: dict[Side, str] = {"training": "training", "heldOut": "held-out"}
KINDS = {"dyaplex": "example", "flow": "flow examples"}
REMEDY = "run `dyad data prepare` again"


class Shard(NamedTuple):
    """One conversation."""

    path: Path
    kind: str
    frames: int
    stretches: list[list[Stretch]]  # for DyaPlex: A's and B's runs of valid steps

    @property
    def name(self) -> str:
        return self.path.stem

    def read(self, crops: dict[str, slice | tuple[slice, slice]]) -> list[Tensor]:
        """These parts of the named tensors."""
        with opened(self.path, self.kind) as file:
            parts = []
            for name, crop in crops.items():
                if name not in file.keys():  # noqa: SIM118 (the file is no dictionary)
                    raise ValueError(f"{self.path} was prepared without {name}; {REMEDY}")
                tensor, axes = file.get_slice(name), crop if isinstance(crop, tuple) else (crop,)
                if any(axis.stop > n for axis, n in zip(axes, tensor.get_shape(), strict=False)):
                    raise ValueError(f"{self.path} is shorter than its manifest says; {REMEDY}")
                parts.append(tensor[crop].clone())  # a view would keep the file mapped
            return parts


class Prepared:
    def __init__(self, folder: Path, model: str) -> None:
        self.folder, self.kind = folder, KINDS[model]
        if not (folder / "config.json").exists():
            raise ValueError(f"{folder} holds no examples; write them with `dyad data prepare`")
        self.config: Any = read_json(folder / "config.json")
        if model == "flow" and "generates" not in self.config:
            raise ValueError(f"{folder} is for DyaPlex; prepare it with `--model flow`")
        if model == "dyaplex" and "tower" not in self.config:
            raise ValueError(f"{folder} is for a flow model; prepare it without `--model`")
        gestures = folder / "gestures.safetensors"
        self.gestures = gestures if gestures.exists() else None
        manifest = self.read_manifest()
        try:
            self.shards = {side: [self.shard(side, e) for e in manifest[side]] for side in FOLDERS}
            self.fingerprint, self.data = str(manifest["fingerprint"]), str(manifest["data"])
            self.statistics = {name: dict(of) for name, of in manifest["statistics"].items()}
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
            raise ValueError(f"{folder / 'manifest.json'} is damaged; {REMEDY}") from error
        for side, shards in self.shards.items():
            if not shards:
                raise ValueError(f"{folder / FOLDERS[side]} holds no examples; {REMEDY}")

    def read_manifest(self) -> dict[str, Any]:
        path = self.folder / "manifest.json"
        if not path.exists():
            if (self.folder / "records").exists():
                raise ValueError(f"{self.folder} is unfinished; {REMEDY}")
            return self.list_first_format()
        manifest = read_json(path)
        if manifest.get("format") != FORMAT:
            raise ValueError(f"{path} is not of format {FORMAT}; {REMEDY}")
        return manifest

    def shard(self, side: Side, entry: dict[str, Any]) -> Shard:
        frames = int(entry["frames"])
        people = entry["stretches"] if self.kind == "example" else [[], []]
        a, b = ([(int(start), int(end)) for start, end in person] for person in people)
        path = self.folder / FOLDERS[side] / f"{entry['name']}.safetensors"
        if path.stem != entry["name"] or not all(0 <= s <= e <= frames for s, e in a + b):
            raise ValueError(entry)
        return Shard(path, self.kind, frames, [a, b])

    def list_first_format(self) -> dict[str, Any]:
        """The manifest that a folder of format 1 lacks."""
        sides: dict[str, Any] = {
            side: [self.describe(p) for p in sorted((self.folder / name).glob("*.safetensors"))]
            for side, name in FOLDERS.items()
        }
        return {
            **sides,
            "fingerprint": hashlib.sha256(json.dumps(sides).encode()).hexdigest(),
            "data": f'{len(sides["training"])} conversations of "{self.folder.resolve().name}"',
            "statistics": {},
        }

    def describe(self, path: Path) -> dict[str, Any]:
        with opened(path, self.kind) as file:
            if self.kind != "example":
                return {"name": path.stem, "frames": file.get_slice(file.keys()[0]).get_shape()[0]}
            valid = file.get_tensor("valid")
        stretches = [valid_stretches(person) for person in valid]
        return {"name": path.stem, "frames": valid.shape[1], "stretches": stretches}

    def tokens(self, codec_digest: str) -> Path | None:
        """The folder of a codec's codes for these shards, if they are cached."""
        folder = self.folder / "tokens" / codec_digest[:16]
        path = folder / "manifest.json"
        is_current = path.exists() and read_json(path).get("fingerprint") == self.fingerprint
        return folder if is_current else None


def valid_stretches(valid: Tensor) -> list[list[int]]:  # [frames], 0 or 1
    edges = torch.nn.functional.pad(valid, (1, 1)).diff().nonzero()
    return edges.view(-1, 2).tolist()


def read_json(path: Path) -> dict[str, Any]:
    try:
        value = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not JSON ({error})") from error
    if not isinstance(value, dict):
        raise ValueError(f"{path} does not hold a JSON object")
    return value
