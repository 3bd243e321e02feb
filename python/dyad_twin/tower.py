"""The full-duplex motion tower (DyaPlex section 4)."""

from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .config import CodecConfig, TowerConfig

WITHHELD = -1  # in place of a code that the model may not see
NORM_EPSILON = 1e-5
SPEECH_EPSILON = 1e-10  # the usual one would outweigh the squares of Mimi's states
QUERY_RUN = 144


class Batch(NamedTuple):
    codes: Tensor  # [batch, frames, 2, K], each within its codebook or WITHHELD
    speech: Tensor  # [batch, frames, layers, speechWidth], in bfloat16 if the shards have it so
    talking: Tensor  # [batch, frames, 2], 0 or 1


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

    def forward(self, x: Tensor, speech: Tensor, step_length: int) -> Tensor:
        positions = torch.arange(x.shape[1], device=x.device)
        if self.motion is not None:
            x = x + self.motion(x, positions)
        if self.speech is not None:
            x = x + self.speech(x, positions // step_length, speech)  # equation 2
        return x + cast(Tensor, self.feed_forward(x))


class Tower(nn.Module):
    band_starts: Tensor  # [K], the first token of each code slot's band
    supervised: Tensor  # [K]

    def __init__(self, config: TowerConfig, codec: CodecConfig) -> None:
        super().__init__()
        self.config, self.band_size = config, codec["codebookSize"]
        parts = codec["parts"]
        slot_parts = [index for index, part in enumerate(parts) for _ in range(part["stages"])]
        bands = slot_parts if config["bands"] == "part" else list(range(len(slot_parts)))
        supervised = [parts[index]["name"] not in config["fixedParts"] for index in slot_parts]
        self.register_buffer("band_starts", torch.tensor(bands) * self.band_size, persistent=False)
        self.register_buffer("supervised", torch.tensor(supervised), persistent=False)
        self.step_length = 2 * (len(bands) + 1)
        self.tag_a = (bands[-1] + 1) * self.band_size  # [B] is the next token

        width = config["width"]
        self.embedding = nn.Embedding(self.tag_a + 2, width)
        self.slots = nn.Embedding(self.step_length, width) if config["slotEmbedding"] else None
        self.blocks = nn.ModuleList(Block(config) for _ in range(config["blocks"]))
        self.norm = nn.RMSNorm(width, eps=NORM_EPSILON)
        self.head = nn.Linear(width, self.tag_a, bias=False)
        self.voice = nn.Linear(width, 1)

    def visible(self, codes: Tensor) -> Tensor:
        codes = codes.where(self.supervised, 0)
        if not self.config["partner"]:
            codes[:, :, 0] = WITHHELD
        return codes

    def targets(self, codes: Tensor) -> Tensor:
        return self.visible(codes).where(self.supervised, WITHHELD)

    def interleave(self, codes: Tensor) -> Tensor:
        """Equation 1. A withheld code's slot repeats its speaker's tag."""
        tags = self.tag_a + torch.arange(2, device=codes.device)[:, None]  # [2, 1]
        tokens = torch.where(codes == WITHHELD, tags, codes + self.band_starts)
        return torch.cat([tags.expand(*codes.shape[:3], 1), tokens], dim=3).flatten(1)

    def forward(self, codes: Tensor, speech: Tensor) -> tuple[Tensor, Tensor]:
        """Each code's logits within its band [batch, frames, 2, K, band], and its voice logit."""
        x = self.embedding(self.interleave(self.visible(codes)))
        if self.slots is not None:
            x = x + self.slots.weight.repeat(codes.shape[1], 1)
        for index, block in enumerate(self.blocks):
            x = block(x, speech[:, :, min(index, speech.shape[2] - 1)], self.step_length)
        x = self.norm(x).unflatten(1, (codes.shape[1], 2, -1))  # [batch, frames, 2, K + 1, width]
        # Taking only a band's rows of the head is the band mask, without the wasted logits.
        heads = self.head.weight.unflatten(0, (-1, self.band_size))
        heads = heads[self.band_starts // self.band_size]  # [K, band, width]
        logits = torch.einsum("bfskw,kcw->bfskc", x[..., :-1, :], heads)
        return logits, self.voice(x[..., 1:, :])[..., 0]

    def losses(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The cross-entropy per supervised code, and the voice-activity loss (4.3)."""
        logits, voice = self(batch.codes, batch.speech)
        targets = self.targets(batch.codes)
        counted = targets != WITHHELD
        entropy = F.cross_entropy(
            logits.flatten(0, 3).float(), targets.flatten(), ignore_index=WITHHELD, reduction="sum"
        )
        talking = batch.talking[..., None].expand_as(voice)
        voice_loss = F.binary_cross_entropy_with_logits(
            voice.float(), talking, counted.float(), reduction="sum"
        )
        total = counted.sum().clamp(min=1)
        return entropy / total, voice_loss / total

    def loss(self, batch: Batch) -> Tensor:
        entropy, voice_loss = self.losses(batch)
        return entropy + self.config["voiceWeight"] * voice_loss

    @torch.no_grad()
    def initialise(self, codebooks: Tensor) -> None:  # [K, codes, codeDim]
        """Starts tokens as projections of their codes, so that near poses begin as near tokens."""
        width = self.config["width"]
        for name, parameter in self.blocks.named_parameters():
            if name.endswith("output.weight"):
                parameter.div_((3 * len(self.blocks)) ** 0.5)
        # Backwards, so that a band shared by several stages ends up with its first stage.
        for start, book in reversed(list(zip(self.band_starts.tolist(), codebooks, strict=True))):
            centred = book - book.mean(0)
            projected = centred @ torch.randn(book.shape[1], width, device=book.device)
            projected /= projected.std().clamp(min=1e-6)
            self.embedding.weight[start : start + self.band_size] = projected
            self.head.weight[start : start + self.band_size] = 0.25 * projected / width**0.5
