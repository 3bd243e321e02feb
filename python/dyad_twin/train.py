"""Trains the codec, the motion tower or a flow model on what `dyad data prepare` wrote."""

import argparse
import hashlib
import json
import math
from pathlib import Path
from typing import Any, cast

import torch

from . import ranks
from .config import CodecConfig, Preset, TowerConfig, check
from .loop import Run
from .options import ABLATIONS, find_conflict, make_parser
from .outputs import Outputs
from .plan import Execution, Plan
from .shards import Prepared, read_json
from .task import Task
from .train_codec import CodecTask
from .train_flow import FlowTask, read_weights
from .train_tower import TowerTask

FRAMES = 32
FRAMES_PAST_WINDOW = 10  # so that the tower sees its window slide


def is_resumed(outputs: Outputs, args: argparse.Namespace) -> bool:
    """A run that was killed before its first report left nothing, and starts again."""
    if args.out.is_dir():
        raise ValueError(f"{args.out} is a folder; name the checkpoint file")
    for source in filter(None, (args.codec, args.start_from, args.config, args.weights)):
        if args.out.exists() and args.out.samefile(source):
            raise ValueError(f"{args.out} is an input and would be replaced; choose another output")
    has_state = outputs.state.exists()
    if args.resume and has_state:
        return True
    for path in outputs:
        if path.exists() and not args.force:
            resume = "--resume to go on from it, or " if has_state else ""
            raise ValueError(f"{path} exists; pass {resume}--force to start again")
    return False


def digest_of(path: Path | None) -> str:
    if not path:
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_preset(args: argparse.Namespace, prepared: Prepared) -> Preset:
    preset = read_json(args.config) if args.config else prepared.config
    if not {"codec", "tower"} <= preset.keys():
        raise ValueError(f"{args.config} needs a codec and a tower, like the folder's config.json")
    path = args.config or prepared.folder / "config.json"
    check(preset["codec"], CodecConfig, f"{path}: codec")
    if args.model == "dyaplex":
        check(preset["tower"], TowerConfig, f"{path}: tower")
        parts = {part["name"] for part in preset["codec"]["parts"]}
        if unknown := set(preset["tower"]["fixedParts"]) - parts:
            raise ValueError(f"{path}: the codec has no part {min(unknown)}; mend tower.fixedParts")
    if args.decoding:
        preset["tower"]["decoding"] = args.decoding
    # A run resumes only with the configuration that it saved, so flat is always saved one way.
    if preset["tower"].get("decoding") == "flat":
        del preset["tower"]["decoding"]
    if args.without:
        preset["tower"][ABLATIONS[args.without]] = False
    return cast(Preset, preset)


def tower_frames(preset: Preset) -> int:
    tokens_a_frame = 2 * (sum(part["stages"] for part in preset["codec"]["parts"]) + 1)
    window = math.ceil(preset["tower"]["motionWindow"] / tokens_a_frame)
    return max(FRAMES, window + FRAMES_PAST_WINDOW)


def train(args: argparse.Namespace, device: torch.device) -> None:
    if args.batch % ranks.count():
        raise ValueError(f"{ranks.count()} ranks cannot share a --batch of {args.batch} evenly")
    outputs = Outputs.beside(args.out)
    resume = is_resumed(outputs, args)
    prepared = Prepared(args.prepared, "flow" if args.model == "flow" else "dyaplex")
    # Weights pull a model away from the corpus, which the held-out loss would count against it.
    args.keep = args.keep or ("last" if args.weights else "best")
    plan = Plan(*(getattr(args, name) for name in Plan._fields))
    weights = read_weights(args.weights, prepared) if args.weights else {}

    torch.manual_seed(args.seed)  # every rank starts from the same weights
    task: Task[Any]
    if args.model == "flow":
        task = FlowTask(prepared, args.start_from, weights, plan, device)
    elif args.model == "codec":
        plan = plan._replace(frames=args.frames or FRAMES)
        task = CodecTask(prepared, read_preset(args, prepared)["codec"], plan, device)
    else:
        preset = read_preset(args, prepared)
        plan = plan._replace(frames=args.frames or tower_frames(preset))
        task = TowerTask(prepared, preset, args.codec, plan, device)

    args.out.parent.mkdir(parents=True, exist_ok=True)
    execution = Execution(*(getattr(args, name) for name in Execution._fields))
    digest = hashlib.sha256(json.dumps(weights).encode()).hexdigest()
    inputs = {
        "shards": prepared.fingerprint,
        "weights": digest,
        "weights to fine-tune": digest_of(args.start_from),
        "gestures": digest_of(prepared.gestures),
    }
    run = Run(
        task,
        plan,
        execution,
        outputs,
        data=args.data or prepared.data,
        inputs=inputs,
        resume=resume,
        change_rate=args.change_rate,
    )
    run.train(as_json=args.json)


def main(argv: list[str] | None = None) -> None:
    parser = make_parser()
    args = parser.parse_args(argv)
    if conflict := find_conflict(args):
        parser.error(conflict)
    try:
        with ranks.joined(args.device) as device:
            train(args, device)
    except (OSError, ValueError) as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
