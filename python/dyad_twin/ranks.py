"""The processes that torchrun starts. Without torchrun there is one, and nothing is sent."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, distributed


@contextmanager
def joined(device: torch.device) -> Iterator[torch.device]:
    """Joins the other ranks, unless the caller has, and gives this rank's own device."""
    is_joining = "LOCAL_RANK" in os.environ and not distributed.is_initialized()
    if device.type == "cuda":
        if device.index is None:
            device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    if is_joining:
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    yield device
    if is_joining:  # not after an error, when the others may be waiting in a collective
        distributed.destroy_process_group()


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def count() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def total(tensor: Tensor) -> Tensor:
    """Sums over the ranks, in place."""
    if distributed.is_initialized():
        distributed.all_reduce(tensor)
    return tensor


def share(items: range) -> range:
    """This rank's stretch of the items, which the ranks divide evenly."""
    size = len(items) // count()
    return items[rank() * size : (rank() + 1) * size]
