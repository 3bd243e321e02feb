"""The training loop. Every rank runs it, and rank 0 writes and prints."""

import json
import math
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean
from typing import Any

import torch
from torch import Tensor

from . import ranks
from .crops import Draw
from .optimisers import make_optimisers, optimise
from .outputs import Outputs
from .parallel import Parallel
from .plan import Execution, Plan
from .state import (
    LogEntry,
    State,
    expect_same_run,
    gathered,
    read_state,
    restore_optimiser,
    write_state,
)
from .task import Piece, Task


class Run:
    def __init__(
        self,
        task: Task[Any],
        plan: Plan,
        execution: Execution,
        outputs: Outputs,
        *,
        data: str,
        inputs: dict[str, str],  # a digest of each
        resume: bool,
        change_rate: bool,
    ) -> None:
        self.task, self.plan, self.outputs, self.data = task, plan, outputs, data
        self.settings: dict[str, Any] = inputs | plan._asdict()
        self.first = 0
        self.log: list[LogEntry] = []
        self.kept: dict[str, Tensor] = {}
        saved = read_state(outputs.state) if resume else None
        if saved:
            expect_same_run(saved, task.identity, self.settings, change_rate=change_rate)
            task.model.load_state_dict(saved["model"])
            self.first, self.log = saved["step"], saved.get("log", [])
            self.kept = gathered(saved.get("kept", saved["model"]))
            # It may have been killed between its state and its other files. The first format
            # wrote its state last, and needs no repair.
            if ranks.rank() == 0 and "log" in saved:
                outputs.publish(saved, task, data)
                if (was := saved["settings"]["steps"]) != plan.steps:
                    note = f"From step {self.first + 1} on, its learning rate is that of a run of"
                    print(f"The run was to last {was} steps. {note} {plan.steps}.", file=sys.stderr)
        self.parallel = Parallel(task, execution)
        self.optimisers = make_optimisers(task.model, task.weight_decay, muon=plan.muon)
        if saved:
            for optimiser, moments in zip(self.optimisers, saved["optimisers"], strict=True):
                restore_optimiser(optimiser, moments)

    def train(self, *, as_json: bool) -> None:
        plan, started = self.plan, time.monotonic()
        losses, norms = [], []
        steps = range(self.first + 1, plan.steps + 1)
        batches = (Draw("training", plan.seed, step, plan.batch) for step in steps)
        for step, pieces in zip(steps, read_ahead(self.parallel.draw, batches), strict=True):
            self.task.model.zero_grad()
            losses.append(finite("loss", self.parallel.run(pieces), step))
            rate = plan.rate(step - 1)
            norms.append(finite("gradient", optimise(self.task.model, self.optimisers, rate), step))
            if step % plan.report_every and step < plan.steps:
                continue
            held_out = finite("held-out loss", self.held_out_loss(), step)
            entry: LogEntry = {
                "step": step,
                "loss": fmean(losses),
                "heldOutLoss": held_out,
                "learningRate": rate,
                "gradientNorm": fmean(norms),
                "kept": plan.keep == "last" or all(held_out < e["heldOutLoss"] for e in self.log),
            }
            self.save(entry)
            losses, norms = [], []
            if ranks.rank() == 0:
                left = (time.monotonic() - started) / (step - self.first) * (plan.steps - step)
                print(
                    f"step {step}/{plan.steps}  loss {entry['loss']:.4f}  "
                    f"held out {held_out:.4f}  {left / 60:.1f} min left",
                    file=sys.stderr,
                )
                if as_json:
                    print(json.dumps(entry), flush=True)
        if ranks.rank() == 0 and not as_json:
            kept = max((entry["step"] for entry in self.log if entry["kept"]), default=self.first)
            print(f"{self.outputs.checkpoint} holds the weights of step {kept}.")

    @torch.no_grad()
    def held_out_loss(self) -> float:
        """Always on the same batches, so that two reports differ only by their weights."""
        batches = (
            Draw("heldOut", 0, i, self.plan.batch) for i in range(self.plan.held_out_batches)
        )
        self.task.model.eval()
        loss = fmean(self.parallel.run(self.parallel.draw(batch)) for batch in batches)
        self.task.model.train()
        return loss

    def save(self, entry: LogEntry) -> None:
        self.log.append(entry)
        weights = gathered(self.task.model.state_dict())
        optimisers = [gathered(optimiser.state_dict()) for optimiser in self.optimisers]
        if ranks.rank() != 0:
            return
        finite("model", sum(t.abs().max().item() for t in weights.values()), entry["step"])
        if entry["kept"]:
            self.kept = weights  # the file then holds them only once
        state: State = {
            "identity": self.task.identity,
            "step": entry["step"],
            "model": weights,
            "optimisers": optimisers,
            "settings": self.settings,
            "log": self.log,
            "kept": self.kept,
        }
        write_state(self.outputs.state, state)
        self.outputs.publish(state, self.task, self.data)


def finite(what: str, value: float, step: int) -> float:
    """Stops a diverged run before it can replace a good checkpoint."""
    if math.isfinite(value):
        return value
    raise ValueError(
        f"the {what} is not finite at step {step}; check the data, or lower the learning rate "
        "(--resume --change-rate goes on from the last report)"
    )


def read_ahead(read: Callable[[Draw], Piece], batches: Iterator[Draw]) -> Iterator[Piece]:
    """Reads each batch while the one before it is in use."""
    with ThreadPoolExecutor(1) as reader:
        current = None
        for batch in batches:
            following = reader.submit(read, batch)
            if current:
                yield current.result()
            current = following
        if current:
            yield current.result()
