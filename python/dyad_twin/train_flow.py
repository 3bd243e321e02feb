"""The `flow` model of `python -m dyad_twin.train`."""

import json
import math
from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor

from .checkpoint import read_checkpoint
from .config import FlowConfig
from .crops import Crops, Draw
from .flow import Flow, FlowBatch, shift_time
from .flow_examples import fit_statistics, flow_example
from .plan import Plan
from .shards import Prepared, Shard, read_json
from .task import Task

STATISTICS_FRAMES = 65_536
PEOPLE = (0, 1)


class FlowTask(Task[FlowBatch]):
    kind, weight_decay = "flow", 0.01
    model: Flow
    config: FlowConfig

    def __init__(
        self,
        prepared: Prepared,
        start_from: Path | None,
        weights: dict[str, float],
        plan: Plan,
        device: torch.device,
    ) -> None:
        config, earlier, self.codec = read_start(prepared, start_from)
        self.config, self.weights, self.device = config, weights, device
        self.names = [*config["generates"], *config["conditions"]]
        self.names = [*dict.fromkeys("body" if name == "gesture" else name for name in self.names)]
        for name in self.names:
            if not any(track.isfinite().any() for track in whole_tracks(prepared, name)):
                raise ValueError(f"no training example gives {name}; add it, or leave it out")
        fit_thresholds(config, prepared)
        self.identity = json.dumps([config, [t.sum().item() for t in self.codec.values()]])
        self.gestures = read_gestures(prepared) if "gesture" in config["conditions"] else []
        self.crops: dict[str, Crops[tuple[Shard, int]]] = {
            side: Crops((((s, p), 0, s.frames) for s in shards for p in PEOPLE), config["frames"])
            for side, shards in prepared.shards.items()
        }
        self.model = Flow(config)
        self.blocks = list(self.model.blocks)
        if earlier:
            self.model.load_state_dict(earlier)
        else:
            first = Draw("training", plan.seed, 0, math.ceil(STATISTICS_FRAMES / config["frames"]))
            fit_statistics(self.model, self.stack(first, range(first.size), torch.device("cpu")))
        self.model.to(device)

    def crop(self, batch: Draw, row: int) -> FlowBatch:
        dice = batch.dice(row)
        (shard, person), frames = self.crops[batch.side].draw(dice)
        read = shard.read({f"{person}.{name}": frames for name in self.names})
        tracks = {name: track.float() for name, track in zip(self.names, read, strict=True)}
        target, shown = flow_example(tracks, self.gestures, self.config, dice)
        generator = torch.Generator().manual_seed(dice.getrandbits(63))
        noise = torch.randn(target.shape, generator=generator)
        # Each row has its own slice of the flow's time, which steadies the gradient.
        time = shift_time(
            torch.tensor((row + dice.random()) / batch.size), self.config["timeShift"]
        )
        weight = self.weights.get(shard.name, 1.0) if batch.side == "training" else 1.0
        return FlowBatch(target, shown, noise, time, torch.tensor(weight))

    def stack(self, batch: Draw, rows: range, device: torch.device) -> FlowBatch:
        targets, shown, *rest = zip(*(self.crop(batch, row) for row in rows), strict=True)
        tracks = {name: torch.stack([own[name] for own in shown]).to(device) for name in shown[0]}
        target, *others = (torch.stack(column).to(device) for column in (targets, *rest))
        return FlowBatch(target, tracks, *others)

    def draw(self, batch: Draw, rows: range) -> FlowBatch:
        return self.stack(batch, rows, self.device)

    def terms(self, piece: FlowBatch) -> int:
        return len(piece.target)

    def loss(self, piece: FlowBatch) -> Tensor:
        return self.model.loss(piece)

    def tensors(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        return weights | self.codec


def read_start(
    prepared: Prepared, path: Path | None
) -> tuple[FlowConfig, dict[str, Tensor], dict[str, Tensor]]:
    """The configuration, the weights to go on from, and the codec that made the gesture codes."""
    earlier, config, _ = read_checkpoint(path, "flow") if path else ({}, prepared.config, "")
    folder = prepared.folder
    for field in ("fps", "dynamism", "speechTower", "face", "codec"):
        if field in config and config[field] != prepared.config.get(field):
            raise ValueError(f"{folder} was prepared with another {field}; prepare it again")
    trained, held = (of.get("speechWeights", {}).get("files") for of in (config, prepared.config))
    if trained and trained != held:
        raise ValueError(f"{folder} was prepared with other speech weights; prepare it again")
    codec = {}
    if "codec" in config:
        tensors = read_checkpoint(folder / "gesture-codec.safetensors", "codec").tensors
        codec = {f"codec.{name}": tensor for name, tensor in tensors.items()}
    if earlier and not all(earlier.pop(name).equal(tensor) for name, tensor in codec.items()):
        raise ValueError(f"{folder} was prepared with another codec; prepare it again")
    return config, earlier, codec


def read_weights(path: Path, prepared: Prepared) -> dict[str, float]:
    """Weights by conversation, scaled to a mean of 1. One that is not listed weighs 1."""
    given, names = read_json(path), [shard.name for shard in prepared.shards["training"]]
    if unknown := given.keys() - names:
        raise ValueError(f"{path}: no training conversation is named {min(unknown)}")
    weights = [given.get(name, 1) for name in names]
    if not (
        all(isinstance(w, int | float) and 0 <= w < math.inf for w in weights) and any(weights)
    ):
        raise ValueError(f"{path}: weights must be numbers of 0 or more, and not all 0")
    mean = sum(weights) / len(weights)
    return {name: weight / mean for name, weight in zip(names, weights, strict=True)}


def read_gestures(prepared: Prepared) -> list[Tensor]:
    path = prepared.gestures
    return list(read_checkpoint(path, "flow examples").tensors.values()) if path else []


def whole_tracks(prepared: Prepared, name: str) -> Iterator[Tensor]:
    for shard in prepared.shards["training"]:
        yield from shard.read({f"{person}.{name}": slice(0, shard.frames) for person in PEOPLE})


def fit_thresholds(config: FlowConfig, prepared: Prepared) -> None:
    """Gives each bucketed condition that has no thresholds the corpus's quantiles."""
    for name, spec in config["conditions"].items():
        if spec["kind"] != "levels" or "thresholds" in spec:
            continue
        thresholds = prepared.statistics.get(name, {}).get("thresholds")
        if thresholds and len(thresholds[0]) == spec["buckets"] - 1:
            spec["thresholds"] = thresholds
        else:  # a folder of format 1 has no statistics, and config.json may have been edited
            columns = torch.cat(list(whole_tracks(prepared, name))).T
            given = [column[~column.isnan()].sort().values for column in columns]
            steps = torch.arange(1, spec["buckets"])
            spec["thresholds"] = [x[steps * len(x) // spec["buckets"]].tolist() for x in given]
