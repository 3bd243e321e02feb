"""The training loop: schedule, progress, held-out loss, and a state to resume from."""

import math
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

HELD_OUT_BATCHES = 8


class Plan(NamedTuple):
    steps: int
    learning_rate: float
    weight_decay: float
    muon: bool
    bfloat16: bool
    seed: int
    report_every: int
    state_path: Path


def rate_factor(step: int, steps: int) -> float:
    """Warms up over the first 2% of the steps, holds, and falls to zero over the last 40%."""
    return min((step + 1) / max(1, 0.02 * steps), 1, (steps - step) / (0.4 * steps))


def make_optimisers(model: nn.Module, plan: Plan) -> list[Optimizer]:
    """AdamW as in the paper. Muon, on the blocks' matrices, suits short runs better."""
    rate, decay = plan.learning_rate, plan.weight_decay
    vectors, matrices, orthogonalised = [], [], []
    for name, parameter in model.named_parameters():
        if parameter.ndim == 1:
            vectors.append(parameter)
        elif plan.muon and name.startswith("blocks.") and "modulation" not in name:
            orthogonalised.append(parameter)
        else:
            matrices.append(parameter)
    groups: list[dict[str, Any]] = [{"params": matrices}, {"params": vectors, "weight_decay": 0.0}]
    adam = torch.optim.AdamW(groups, rate, betas=(0.9, 0.95), weight_decay=decay, fused=True)
    if not orthogonalised:
        return [adam]
    return [adam, torch.optim.Muon(orthogonalised, rate, decay, adjust_lr_fn="match_rms_adamw")]


def optimise(model: nn.Module, optimisers: list[Optimizer], plan: Plan, step: int) -> None:
    nn.utils.clip_grad_norm_(model.parameters(), 1.0, error_if_nonfinite=True)
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            group["lr"] = plan.learning_rate * rate_factor(step, plan.steps)
        optimiser.step()


def train(
    model: nn.Module,
    plan: Plan,
    training_loss: Callable[[], Tensor],
    held_out_loss: Callable[[], Tensor],
    save: Callable[[], None],
    identity: str,
) -> None:
    """`identity` describes all that must be the same for a saved run to be resumed."""
    optimisers = make_optimisers(model, plan)
    device = next(model.parameters()).device.type
    first = 0
    if plan.state_path.exists():
        state = torch.load(plan.state_path, weights_only=True)
        if state["identity"] != identity:
            raise ValueError("the saved run began with another configuration or codec")
        first = state["step"]
        model.load_state_dict(state["model"])
        for optimiser, saved in zip(optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)

    started, recent = time.monotonic(), []
    for step in range(first, plan.steps):
        torch.manual_seed(plan.seed * 1_000_003 + step + 1)  # a resumed run draws the same batches
        with torch.autocast(device, torch.bfloat16, enabled=plan.bfloat16):
            loss = training_loss()
        model.zero_grad()
        loss.backward()
        optimise(model, optimisers, plan, step)
        recent.append(loss.item())

        done = step + 1
        if done % plan.report_every and done < plan.steps:
            continue
        model.eval()
        with torch.no_grad():
            held_out = held_out_loss().item()
        if not math.isfinite(held_out):
            raise ValueError(f"the loss is {held_out} at step {done}; lower the learning rate")
        model.train()
        save()
        saved = [optimiser.state_dict() for optimiser in optimisers]
        partial = plan.state_path.with_suffix(".partial")
        state = {"step": done, "model": model.state_dict(), "optimisers": saved}
        torch.save(state | {"identity": identity}, partial)
        partial.replace(plan.state_path)
        minutes_left = (time.monotonic() - started) / (done - first) * (plan.steps - done) / 60
        print(
            f"step {done}/{plan.steps}  loss {sum(recent) / len(recent):.4f}  "
            f"held out {held_out:.4f}  {minutes_left:.1f} min left",
            file=sys.stderr,
        )
        recent.clear()
