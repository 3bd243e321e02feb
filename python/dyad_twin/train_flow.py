"""The `flow` model of `python -m dyad_twin.train`."""

import argparse
import json
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

from .checkpoint import Checkpoint, read_checkpoint, write_checkpoint
from .config import FlowConfig
from .flow import Flow, FlowBatch
from .flow_examples import (
    FlowExample,
    fit_statistics,
    fit_thresholds,
    flow_batch,
    read_flow_examples,
)
from .loop import HELD_OUT_BATCHES, Plan, train

STATISTICS_CROPS = 1024


def read_split(folder: Path, config: FlowConfig) -> list[FlowExample]:
    examples = [e for p in sorted(folder.glob("*.safetensors")) for e in read_flow_examples(p)]
    if not examples:
        raise ValueError(f"{folder} holds no examples; write them with `dyad data prepare`")
    missing = {*config["generates"], *config["conditions"]} - {"gesture", *examples[0].tracks}
    if missing:
        raise ValueError(f"{folder} was prepared without {', '.join(sorted(missing))}")
    if max(example.frames for example in examples) < config["frames"]:
        raise ValueError(f"no conversation in {folder} lasts a window; give longer ones")
    return examples


def weighted(examples: list[FlowExample], path: Path) -> list[FlowExample]:
    """Weights by conversation, scaled to a mean of 1. One that is not listed weighs 1."""
    given: dict[str, float] = json.loads(path.read_bytes())
    if unknown := given.keys() - {example.source for example in examples}:
        raise ValueError(f"{path}: no training conversation is named {min(unknown)}")
    weights = [given.get(example.source, 1) for example in examples]
    if not (all(isinstance(w, int | float) and w >= 0 for w in weights) and any(weights)):
        raise ValueError(f"{path}: weights must be numbers of 0 or more, and not all 0")
    mean = sum(weights) / len(weights)
    return [e._replace(weight=w / mean) for e, w in zip(examples, weights, strict=True)]


def read_start(args: argparse.Namespace) -> tuple[FlowConfig, dict[str, Tensor], dict[str, Tensor]]:
    """The configuration, the weights to go on from, and the codec that made the gesture codes."""
    prepared = json.loads((args.prepared / "config.json").read_bytes())
    if "generates" not in prepared:
        raise ValueError(f"{args.prepared} is for DyaPlex; prepare it with `--model flow`")
    config = prepared
    earlier: dict[str, Tensor] = {}
    if args.start_from:
        earlier, config, _ = read_checkpoint(args.start_from, "flow")
    for field in ("fps", "dynamism", "speechTower", "face", "codec"):
        if field in config and config[field] != prepared.get(field):
            raise ValueError(f"{args.prepared} was prepared with another {field}; prepare it again")
    codec = {}
    if "codec" in config:
        tensors = read_checkpoint(args.prepared / "gesture-codec.safetensors", "codec").tensors
        codec = {f"codec.{name}": tensor for name, tensor in tensors.items()}
    if earlier and not all(earlier.pop(name).equal(tensor) for name, tensor in codec.items()):
        raise ValueError(f"{args.prepared} was prepared with another codec; prepare it again")
    return config, earlier, codec


def train_flow(args: argparse.Namespace, plan: Plan) -> None:
    config, earlier, codec = read_start(args)
    training, held_out = (read_split(args.prepared / s, config) for s in ("training", "held-out"))
    for name in config["conditions"].keys() - {"gesture"}:
        if not any(example.tracks[name].isfinite().any() for example in training):
            raise ValueError(f"no training example gives {name}; add it, or leave it out")
    if args.weights:
        training = weighted(training, args.weights)
    path = args.prepared / "gestures.safetensors"
    gestures = (
        read_flow_examples(path) if path.exists() and "gesture" in config["conditions"] else []
    )
    fit_thresholds(config, training)
    fixed = [flow_batch(held_out, gestures, config, args.batch) for _ in range(HELD_OUT_BATCHES)]
    model = Flow(config)
    if earlier:
        model.load_state_dict(earlier)
    else:
        fit_statistics(model, flow_batch(training, gestures, config, STATISTICS_CROPS))
    model.to(args.device)
    fast: Callable[[FlowBatch], Tensor] = torch.compile(model.loss) if args.compile else model.loss

    def placed(batch: FlowBatch) -> FlowBatch:
        target, conditions, *rest = batch
        tracks = {name: track.to(args.device) for name, track in conditions.items()}
        return FlowBatch(target.to(args.device), tracks, *(x.to(args.device) for x in rest))

    def training_loss() -> Tensor:
        return fast(placed(flow_batch(training, gestures, config, args.batch)))

    def held_out_loss() -> Tensor:
        return torch.stack([model.loss(placed(batch)) for batch in fixed]).mean()

    def save() -> None:
        write_checkpoint(
            args.out, "flow", Checkpoint(model.state_dict() | codec, config, args.data)
        )

    identity = json.dumps([config, [tensor.sum().item() for tensor in codec.values()]])
    train(model, plan, training_loss, held_out_loss, save, identity)
