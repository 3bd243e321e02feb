"""AdamW as in the paper. Muon, on the blocks' matrices, suits short runs better."""

from typing import Any

import torch
from torch import nn
from torch.distributed.tensor import DTensor
from torch.optim import Optimizer

MAX_GRADIENT_NORM = 1.0
BLOCKS = ("blocks.", "depth.blocks.")


def make_optimisers(model: nn.Module, decay: float, *, muon: bool = False) -> list[Optimizer]:
    vectors, matrices, orthogonalised = [], [], []
    for name, parameter in model.named_parameters():
        if parameter.ndim == 1:
            vectors.append(parameter)
        elif muon and name.startswith(BLOCKS) and "modulation" not in name:
            orthogonalised.append(parameter)
        else:
            matrices.append(parameter)
    groups: list[dict[str, Any]] = [{"params": matrices}, {"params": vectors, "weight_decay": 0.0}]
    adam = torch.optim.AdamW(groups, betas=(0.9, 0.95), weight_decay=decay, fused=True)
    if not orthogonalised:
        return [adam]
    second = torch.optim.Muon(orthogonalised, weight_decay=decay, adjust_lr_fn="match_rms_adamw")
    return [adam, second]


def optimise(model: nn.Module, optimisers: list[Optimizer], rate: float) -> float:
    """Takes a step, and returns the gradient's norm before clipping."""
    norm = nn.utils.clip_grad_norm_(model.parameters(), MAX_GRADIENT_NORM)
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            group["lr"] = rate
        optimiser.step()
    return (norm.full_tensor() if isinstance(norm, DTensor) else norm).item()
