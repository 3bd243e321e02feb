"""Trains the codec, the motion tower or a flow model on what `dyad data prepare` wrote."""

import argparse
import hashlib
import json
from pathlib import Path

import torch
from torch import Tensor

from .checkpoint import Checkpoint, read_checkpoint, write_checkpoint
from .codec import Codec
from .config import Preset
from .examples import (
    Example,
    motion_batch,
    read_examples,
    token_batch,
    tokenise,
    valid_stretches,
    withhold_partner,
)
from .loop import HELD_OUT_BATCHES, Plan, train
from .tower import Batch, Tower
from .train_flow import train_flow


def train_codec(
    args: argparse.Namespace, preset: Preset, plan: Plan, splits: list[list[Example]]
) -> None:
    training, held_out = (valid_stretches(split) for split in splits)
    codec = Codec(preset["codec"])
    sample = motion_batch(training, args.frames, 512).flatten(0, 1)
    for part in codec.codecs:
        part.fit_statistics(sample)
    codec.to(args.device)
    fixed = motion_batch(held_out, args.frames, HELD_OUT_BATCHES * args.batch).to(args.device)

    def training_loss() -> Tensor:
        batch = motion_batch(training, args.frames, args.batch).to(args.device)
        return codec.loss(batch, codec.draw_stages())

    def save() -> None:
        write_checkpoint(args.out, "codec", Checkpoint(codec.state_dict(), codec.config, args.data))

    train(codec, plan, training_loss, lambda: codec.loss(fixed), save, json.dumps(codec.config))


def train_tower(
    args: argparse.Namespace, preset: Preset, plan: Plan, splits: list[list[Example]]
) -> None:
    codec_tensors, codec_config, _ = read_checkpoint(args.codec, "codec")
    if codec_config["parts"] != preset["codec"]["parts"]:
        raise ValueError(f"{args.codec} has other parts than this configuration")
    codec = Codec(codec_config).eval()
    codec.load_state_dict(codec_tensors)
    training, held_out = ([tokenise(example, codec) for example in split] for split in splits)
    for split in splits:
        split.clear()  # the motion is most of the memory, and only its tokens are needed now
    tower = Tower(preset["tower"], codec_config)
    tower.initialise(torch.cat([part.quantizer.codebooks for part in codec.codecs]))
    tower.to(args.device)
    fixed = [token_batch(held_out, args.frames, args.batch) for _ in range(HELD_OUT_BATCHES)]

    def loss_of(batch: Batch) -> Tensor:
        return tower.loss(Batch(*(field.to(args.device) for field in batch)))

    def training_loss() -> Tensor:
        batch = token_batch(training, args.frames, args.batch)
        return loss_of(withhold_partner(batch, codec_config))

    def save() -> None:
        tensors = codec.state_dict(prefix="codec.") | tower.state_dict(prefix="tower.")
        config = {"codec": codec_config, "tower": tower.config}
        write_checkpoint(args.out, "dyaplex", Checkpoint(tensors, config, args.data))

    def held_out_loss() -> Tensor:
        return torch.stack([loss_of(batch) for batch in fixed]).mean()

    identity = json.dumps(tower.config) + hashlib.sha256(args.codec.read_bytes()).hexdigest()
    train(tower, plan, training_loss, held_out_loss, save, identity)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m dyad_twin.train", description=__doc__)
    parser.add_argument("model", choices=["codec", "dyaplex", "flow"])
    parser.add_argument("prepared", type=Path, help="the folder that `dyad data prepare` wrote")
    parser.add_argument("-o", "--out", type=Path, required=True, help="the checkpoint to write")
    parser.add_argument("--codec", type=Path, help="the trained codec, for dyaplex")
    parser.add_argument("--config", type=Path, help="instead of the prepared folder's config.json")
    parser.add_argument("--data", required=True, help="where the training data came from")
    parser.add_argument("--steps", type=int, default=5000)
    parser.add_argument("--batch", type=int, default=16)
    parser.add_argument("--frames", type=int, help="tokens of time in a crop (default: 32)")
    parser.add_argument("--learning-rate", type=float, default=2e-3)
    parser.add_argument("--muon", action="store_true", help="for a transformer's blocks")
    parser.add_argument(
        "--bfloat16", action="store_true", help="mixed precision, for a transformer"
    )
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--report-every", type=int, default=250)
    parser.add_argument("--resume", action="store_true")
    flow = parser.add_argument_group("for flow")
    flow.add_argument("--from", dest="start_from", type=Path, help="a checkpoint to fine-tune")
    flow.add_argument("--weights", type=Path, help="JSON: each conversation's weight in the loss")
    flow.add_argument("--compile", action="store_true", help="use torch.compile")
    args = parser.parse_args(argv)

    is_tower, is_flow = args.model == "dyaplex", args.model == "flow"
    if is_flow and (args.frames or args.codec or args.config):
        # The command checks a configuration as it prepares, so what is trained will also load.
        parser.error("for flow, give --config and --codec to `dyad data prepare`, and no --frames")
    if not is_flow and (args.start_from or args.weights or args.compile):
        parser.error("--from, --weights and --compile are for flow")
    args.frames = args.frames or 32
    state_path = args.out.with_suffix(".state.pt")
    if is_tower and args.codec is None:
        parser.error("dyaplex needs --codec")
    if args.resume and not state_path.exists():
        parser.error(f"{state_path} is missing, so there is nothing to resume")
    if not args.resume and (args.out.exists() or state_path.exists()):
        parser.error(f"{args.out} or its training state exists; pass --resume or choose a new name")
    plan = Plan(
        steps=args.steps,
        learning_rate=args.learning_rate,
        weight_decay={"codec": 0.0, "dyaplex": 0.1, "flow": 0.01}[args.model],
        muon=args.muon,
        bfloat16=args.bfloat16 and args.model != "codec",
        seed=args.seed,
        report_every=args.report_every,
        state_path=state_path,
    )
    torch.manual_seed(args.seed)
    try:
        args.out.parent.mkdir(parents=True, exist_ok=True)
        if is_flow:
            return train_flow(args, plan)
        preset: Preset = json.loads((args.config or args.prepared / "config.json").read_bytes())
        if "tower" not in preset:
            raise ValueError(f"{args.prepared} is for a flow model; prepare it without `--model`")
        tower = preset["tower"]["speechTower"]
        splits = [read_examples(args.prepared / name, tower) for name in ("training", "held-out")]
        (train_tower if is_tower else train_codec)(args, preset, plan, splits)
    except (OSError, ValueError) as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
