"""One batch's loss and gradient, computed in pieces and over the ranks."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any, Generic

import torch
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.nn.parallel import DistributedDataParallel
from torch.utils.checkpoint import checkpoint

from . import ranks
from .crops import Draw
from .plan import Execution
from .task import Piece, Task


class Entrance(nn.Module):
    """DDP and FSDP act around a module's `forward`, so every use of the model comes through one."""

    def __init__(self, model: nn.Module, precision: torch.autocast) -> None:
        super().__init__()
        self.model, self.precision = model, precision

    def forward(self, use: Callable[[], Any]) -> Any:
        with self.precision:
            return use()


class Parallel(Generic[Piece]):
    """Under FSDP it replaces the model's parameters with shards, so make optimisers after it."""

    def __init__(self, task: Task[Piece], execution: Execution) -> None:
        self.task, self.micro_batch = task, execution.micro_batch
        self.device = next(task.model.parameters()).device
        self.loss = torch.compile(task.loss) if execution.compile else task.loss
        if execution.recompute:
            for block in task.blocks:
                block.forward = partial(checkpoint, block.forward, use_reentrant=False)
        # A cache of cast weights would keep the blocks that FSDP frees.
        precision = torch.autocast(
            self.device.type, torch.bfloat16, execution.bfloat16, cache_enabled=False
        )
        self.enter: nn.Module = Entrance(task.model, precision)
        self.unsynchronised: Callable[[], Any] = nullcontext
        if ranks.count() == 1:
            return
        if execution.strategy == "ddp":
            # The only buffers that change are codebooks, which the quantiser keeps equal itself.
            self.enter = DistributedDataParallel(
                self.enter, broadcast_buffers=False, gradient_as_bucket_view=True
            )
            self.unsynchronised = self.enter.no_sync
        else:  # FSDP reduces after every piece: waiting would take a whole gradient's memory
            mesh = init_device_mesh(self.device.type, (ranks.count(),))
            for unit in (*task.blocks, self.enter):
                fully_shard(unit, mesh=mesh, reshard_after_forward=True)

    def draw(self, batch: Draw) -> list[Piece]:
        """This rank's part of a batch."""
        rows = ranks.share(range(batch.size))
        size = self.micro_batch or len(rows)
        return [self.task.draw(batch, rows[i : i + size]) for i in range(0, len(rows), size)]

    def run(self, pieces: list[Piece]) -> float:
        """The whole batch's loss. With gradients enabled, the parameters gain its gradient."""
        if len(pieces) > 1:
            with torch.no_grad():
                pieces = self.enter(partial(self.task.join, pieces))
        # Masks leave pieces with unequal numbers of terms, so a mean of their means would be wrong.
        terms = torch.tensor([self.task.terms(piece) for piece in pieces], device=self.device)
        shares = terms / ranks.total(terms.sum()).clamp(min=1)
        total = torch.zeros((), device=self.device)
        for index, piece in enumerate(pieces):
            with nullcontext() if index == len(pieces) - 1 else self.unsynchronised():
                loss = shares[index] * self.enter(partial(self.loss, piece))
                if loss.requires_grad:
                    (ranks.count() * loss).backward()  # the ranks' gradients are averaged
            total += loss.detach()
        return ranks.total(total).item()
