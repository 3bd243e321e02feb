"""The transformer block of the motion tower (DyaPlex 4.2)."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .config import TowerConfig

NORM_EPSILON = 1e-5
SPEECH_EPSILON = 1e-10  # the usual one would outweigh the squares of Mimi's states
QUERY_RUN = 144


def rope(x: Tensor, positions: Tensor) -> Tensor:  # [batch, heads, length, headDim]
    exponents = torch.arange(0, x.shape[-1], 2, dtype=torch.float64, device=x.device) / x.shape[-1]
    angles = positions[:, None] * 10000**-exponents
    turns = torch.polar(torch.ones_like(angles), angles).to(torch.complex64)
    pairs = torch.view_as_complex(x.float().unflatten(-1, (-1, 2)))
    return torch.view_as_real(pairs * turns).flatten(-2).to(x.dtype)


def attend(q: Tensor, k: Tensor, v: Tensor, positions: Tensor, window: int) -> Tensor:
    """A query sees the `window` keys up to and including its own position (equation 4)."""
    age = positions[:, None] - torch.arange(k.shape[2], device=q.device)
    visible = (age >= 0) & (age < window)
    if q.is_cuda:
        return F.scaled_dot_product_attention(q, k, v, visible)
    # On a CPU, skipping the keys that a run of queries cannot see is twice as fast.
    mask, mixed = torch.where(visible, 0, -torch.inf).to(q.dtype), []
    queries = (q * q.shape[3] ** -0.5).split(QUERY_RUN, dim=2)
    for run, run_mask, at in zip(
        queries, mask.split(QUERY_RUN), positions.split(QUERY_RUN), strict=True
    ):
        seen = slice(max(0, int(at[0]) - window + 1) // 16 * 16, int(at[-1]) + 1)
        mixed.append((run @ k[:, :, seen].mT + run_mask[:, seen]).softmax(3) @ v[:, :, seen])
    return torch.cat(mixed, dim=2)


class Attention(nn.Module):
    def __init__(self, config: TowerConfig, *, cross: bool) -> None:
        super().__init__()
        self.heads = config["crossHeads"] if cross else config["heads"]
        self.window = config["speechWindow"] if cross else config["motionWindow"]
        self.rotates = config["crossRope"] or not cross
        width, inner = config["width"], self.heads * config["headDim"]
        source = config["speechWidth"] if cross else width
        self.norm = nn.RMSNorm(width, eps=NORM_EPSILON)
        is_normed = cross and config.get("speechNorm")
        self.source_norm = nn.RMSNorm(source, eps=SPEECH_EPSILON) if is_normed else nn.Identity()
        self.query = nn.Linear(width, inner, bias=False)
        # A bias lets a head choose a speech frame by its age alone, whatever the frame holds.
        self.key = nn.Linear(source, inner, bias=cross)
        self.value = nn.Linear(source, inner, bias=False)
        self.output = nn.Linear(inner, width, bias=False)

    def forward(self, x: Tensor, positions: Tensor, speech: Tensor | None = None) -> Tensor:
        x = self.norm(x)
        source = x if speech is None else self.source_norm(speech.to(x.dtype))
        q, k, v = (
            projected.unflatten(2, (self.heads, -1)).transpose(1, 2)
            for projected in (self.query(x), self.key(source), self.value(source))
        )
        if self.rotates:
            q, k = rope(q, positions), rope(k, torch.arange(k.shape[2], device=x.device))
        mixed = attend(q, k, v, positions, self.window)
        return cast(Tensor, self.output(mixed.transpose(1, 2).flatten(2)))


class FeedForward(nn.Module):
    def __init__(self, config: TowerConfig) -> None:
        super().__init__()
        width, hidden = config["width"], config["hidden"]
        self.norm = nn.RMSNorm(width, eps=NORM_EPSILON)
        self.gate = nn.Linear(width, hidden, bias=False)
        self.up = nn.Linear(width, hidden, bias=False)
        self.output = nn.Linear(hidden, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        x = self.norm(x)
        return cast(Tensor, self.output(F.silu(self.gate(x)) * self.up(x)))


class Block(nn.Module):
    def __init__(self, config: TowerConfig) -> None:
        super().__init__()
        self.motion = Attention(config, cross=False) if config["selfAttention"] else None
        self.speech = Attention(config, cross=True) if config["crossAttention"] else None
        self.feed_forward = FeedForward(config)

    def forward(self, x: Tensor, speech: Tensor | None = None, step_length: int = 1) -> Tensor:
        positions = torch.arange(x.shape[1], device=x.device)
        if self.motion is not None:
            x = x + self.motion(x, positions)
        if self.speech is not None:
            x = x + self.speech(x, positions // step_length, speech)  # equation 2
        return x + cast(Tensor, self.feed_forward(x))


@torch.no_grad()
def shrink_outputs(blocks: nn.ModuleList) -> None:
    """So that the residual stream's size does not grow with the number of blocks."""
    for name, parameter in blocks.named_parameters():
        if name.endswith("output.weight"):
            parameter.div_((3 * len(blocks)) ** 0.5)
