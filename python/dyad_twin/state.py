"""A run's state: one file, the same for any number of ranks and either strategy."""

from pathlib import Path
from typing import Any, NotRequired, TypedDict, cast

import torch
from torch import Tensor
from torch.distributed.tensor import DTensor, distribute_tensor
from torch.optim import Optimizer

from . import ranks
from .checkpoint import replacing


class LogEntry(TypedDict):
    """One report, as the command logs it."""

    step: int
    loss: float  # the mean since the last report
    heldOutLoss: float
    learningRate: float
    gradientNorm: float  # the mean since the last report, before clipping
    kept: bool  # the checkpoint took this step's weights


class State(TypedDict):
    identity: str
    step: int
    model: dict[str, Tensor]
    optimisers: list[dict[str, Any]]
    # The first states lacked these.
    settings: NotRequired[dict[str, Any]]
    log: NotRequired[list[LogEntry]]
    kept: NotRequired[dict[str, Tensor]]  # the checkpoint's weights


def write_state(path: Path, state: State) -> None:
    with replacing(path) as partial, partial.open("wb") as file:
        torch.save(state, file)


def read_state(path: Path) -> State:
    """Mapped, so that the ranks of a node share one copy."""
    try:
        state = torch.load(path, "cpu", weights_only=True, mmap=True)
        if missing := State.__required_keys__ - state.keys():
            raise KeyError(missing)
    except Exception as error:  # unpickling can raise nearly anything
        raise ValueError(f"{path} is not a whole training state; start the run again") from error
    return cast(State, state)


def expect_same_run(
    saved: State, identity: str, settings: dict[str, Any], *, change_rate: bool
) -> None:
    if saved["identity"] != identity:
        raise ValueError("the saved run began with another configuration or codec")
    if saved["step"] > settings["steps"]:
        raise ValueError(f"training has already run {saved['step']} steps; ask for more")
    for name, was in saved.get("settings", {}).items():
        if name in ("steps", "report_every") or settings[name] == was:
            continue
        if name == "learning_rate" and change_rate:
            continue
        option = f"--{name.replace('_', '-')}"
        if name in ("shards", "weights", "weights to fine-tune", "gestures"):  # digests
            change = f"other {name}"
        elif was is None or isinstance(was, bool):
            change = option if was else f"no {option}"
        else:
            change = f"{option} {was}"
        other = ", or pass --change-rate" if name == "learning_rate" else ""
        raise ValueError(f"the saved run began with {change}; resume it as it began{other}")


def gathered(value: Any) -> Any:
    """A state dictionary's copy on rank 0's CPU, with whole tensors. Every rank must take part."""
    if isinstance(value, dict):
        return {key: gathered(item) for key, item in value.items()}
    if isinstance(value, DTensor):
        value = value.full_tensor()
    if isinstance(value, Tensor):
        return value.detach().to("cpu", copy=True) if ranks.rank() == 0 else None
    return value


def restore_optimiser(optimiser: Optimizer, saved: dict[str, Any]) -> None:
    """Gives each moment the sharding of its parameter."""
    parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]

    def like(parameter: Tensor, moment: Tensor) -> Tensor:
        if not isinstance(parameter, DTensor) or moment.ndim == 0:
            return moment.clone()
        mesh, placements = parameter.device_mesh, parameter.placements
        return distribute_tensor(moment.clone(), mesh, placements, src_data_rank=None)

    moments = {
        index: {name: like(parameters[index], moment) for name, moment in own.items()}
        for index, own in saved["state"].items()
    }
    optimiser.load_state_dict(saved | {"state": moments})
