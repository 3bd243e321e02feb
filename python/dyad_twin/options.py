"""The options of `python -m dyad_twin.train`, named as those of `dyad train` are."""

import argparse
import math
from pathlib import Path
from typing import get_args

import torch

from .config import Decoding
from .plan import Keep, Schedule, Strategy

ABLATIONS = {
    "self-attention": "selfAttention",
    "partner": "partner",
    "cross-attention": "crossAttention",
    "cross-rope": "crossRope",
}


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number above 0")
    return int(text)


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a number above 0")
    return float(text)


def device(text: str) -> torch.device:
    try:
        return torch.device(text)
    except RuntimeError as error:
        raise argparse.ArgumentTypeError(f"{text} is no device; try cpu or cuda") from error


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m dyad_twin.train",
        description="Trains a model on what `dyad data prepare` wrote, alone or under torchrun.",
    )
    add = parser.add_argument
    add("model", choices=["codec", "dyaplex", "flow"])
    add("prepared", type=Path, help="the folder that `dyad data prepare` wrote")
    add("-o", "--out", type=Path, required=True, help="the checkpoint to write")
    add("--data", help="where the training data came from (default: as the folder says)")
    add("--json", action="store_true", help="print each report as a line of JSON")
    again = parser.add_mutually_exclusive_group().add_argument
    again("--resume", action="store_true", help="go on from the last report, if any")
    again("--force", action="store_true", help="start again over existing files")
    add("--change-rate", action="store_true", help="let a resumed run take another --learning-rate")

    add = parser.add_argument_group("the run").add_argument
    add("--steps", type=count, default=5000)
    add("--batch", type=count, default=16, help="crops in a step, on all ranks together")
    add("--learning-rate", type=positive, default=2e-3, help="at its peak")
    add("--schedule", choices=get_args(Schedule), default="trapezoid")
    add("--warmup", type=int, help="in steps (default: 2%% of them)")
    add("--muon", action="store_true", help="for a transformer's blocks")
    add("--keep", choices=get_args(Keep), help="default: best, or last with --weights")
    add("--report-every", type=count, default=250, help="steps between held-out losses and saves")
    add("--held-out-batches", type=count, default=4)
    add("--seed", type=int, default=0)

    add = parser.add_argument_group("time and memory").add_argument
    add("--device", type=device, default="cuda" if torch.cuda.is_available() else "cpu")
    add("--strategy", choices=get_args(Strategy), default="ddp", help="under torchrun")
    add("--micro-batch", type=count, help="crops that pass through a rank's model at a time")
    add("--recompute", action="store_true", help="gradient checkpointing")
    add("--bfloat16", action="store_true", help="mixed precision")

    add = parser.add_argument_group("for codec and dyaplex").add_argument
    add("--config", type=Path, help="instead of the prepared folder's config.json")
    add("--frames", type=count, help="steps of 80 ms in a crop (default: 32, or the window and 10)")
    add("--codec", type=Path, help="the trained codec, for dyaplex")
    add("--decoding", choices=get_args(Decoding), help="for dyaplex (default: as configured)")
    add("--without", choices=ABLATIONS, help="an ablation, for dyaplex")

    add = parser.add_argument_group("for flow").add_argument
    add("--from", dest="start_from", type=Path, help="a checkpoint to fine-tune")
    add("--weights", type=Path, help="JSON: each conversation's weight in the loss")
    add("--compile", action="store_true", help="use torch.compile")
    return parser


def find_conflict(args: argparse.Namespace) -> str | None:
    is_tower, is_flow = args.model == "dyaplex", args.model == "flow"
    if is_flow and (args.frames or args.codec or args.config):
        # The command checks a configuration as it prepares, so what is trained will also load.
        return "for flow, give --config and --codec to `dyad data prepare`, and no --frames"
    if not is_flow and (args.start_from or args.weights or args.compile):
        return "--from, --weights and --compile are for flow"
    if is_tower and args.codec is None:
        return "dyaplex needs --codec"
    if (args.without or args.decoding) and not is_tower:
        return f"--{'without' if args.without else 'decoding'} is for dyaplex"
    if not 0 <= (args.warmup or 0) < args.steps:
        return f"a warm-up of {args.warmup} steps does not fit in a run of {args.steps}"
    if args.device.type == "cuda" and not torch.cuda.is_available():
        return "PyTorch finds no CUDA device; pass --device cpu"
    return None
