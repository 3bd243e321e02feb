"""The full-duplex motion tower (DyaPlex section 4), with flat decoding or depth decoding (A.1)."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .blocks import NORM_EPSILON, Block, shrink_outputs
from .config import CodecConfig, TowerConfig
from .depth import DepthTransformer

WITHHELD = -1  # in place of a code that the model may not see


class Batch(NamedTuple):
    codes: Tensor  # [batch, frames, 2, K], each within its codebook or WITHHELD
    speech: Tensor  # [batch, frames, layers, speechWidth], in bfloat16 if the shards have it so
    talking: Tensor  # [batch, frames, 2], 0 or 1


class Tower(nn.Module, ABC):
    """What both decodings share: the tokens, the heads and the loss."""

    band_starts: Tensor  # [K], the first token of each code slot's band
    supervised: Tensor  # [K]
    predicted: list[int]  # the P slots that get logits
    embedding: nn.Embedding
    blocks: nn.ModuleList
    norm: nn.RMSNorm
    head: nn.Linear
    voice: nn.Linear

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

    def visible(self, codes: Tensor) -> Tensor:
        codes = codes.where(self.supervised, 0)
        if not self.config["partner"]:
            codes[:, :, 0] = WITHHELD
        return codes

    def targets(self, codes: Tensor) -> Tensor:
        return self.visible(codes).where(self.supervised, WITHHELD)[..., self.predicted]

    def interleave(self, codes: Tensor) -> Tensor:
        """Equation 1. A withheld code's slot repeats its speaker's tag."""
        tags = self.tag_a + torch.arange(2, device=codes.device)[:, None]  # [2, 1]
        tokens = torch.where(codes == WITHHELD, tags, codes + self.band_starts)
        return torch.cat([tags.expand(*codes.shape[:3], 1), tokens], dim=3).flatten(1)

    def transform(self, x: Tensor, speech: Tensor) -> Tensor:  # [batch, steps, width]
        steps_a_frame = x.shape[1] // speech.shape[1]
        for index, block in enumerate(self.blocks):
            x = block(x, speech[:, :, min(index, speech.shape[2] - 1)], steps_a_frame)
        return cast(Tensor, self.norm(x))

    @abstractmethod
    def states(self, tokens: Tensor, speech: Tensor) -> tuple[Tensor, Tensor]:
        """What the code's head reads, and the voice's: each [batch, frames, 2, P, width]."""

    def forward(self, codes: Tensor, speech: Tensor) -> tuple[Tensor, Tensor]:
        """Each code's logits within its band [batch, frames, 2, P, band], and its voice logit."""
        for_code, for_voice = self.states(self.interleave(self.visible(codes)), speech)
        # Taking only a band's rows of the head is the band mask, without the wasted logits.
        heads = self.head.weight.unflatten(0, (-1, self.band_size))
        heads = heads[self.band_starts[self.predicted] // self.band_size]  # [P, band, width]
        logits = torch.einsum("bfskw,kcw->bfskc", for_code, heads)
        return logits, self.voice(for_voice)[..., 0]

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
        width, token_width = self.config["width"], self.embedding.embedding_dim
        shrink_outputs(self.blocks)
        # Backwards, so that a band shared by several stages ends up with its first stage.
        for start, book in reversed(list(zip(self.band_starts.tolist(), codebooks, strict=True))):
            centred = book - book.mean(0)
            projected = centred @ torch.randn(book.shape[1], width, device=book.device)
            projected /= projected.std().clamp(min=1e-6)
            self.embedding.weight[start : start + self.band_size] = projected[:, :token_width]
            self.head.weight[start : start + self.band_size] = 0.25 * projected / width**0.5


class FlatTower(Tower):
    """One step for each token, as in the paper."""

    def __init__(self, config: TowerConfig, codec: CodecConfig) -> None:
        super().__init__(config, codec)
        self.predicted = list(range(len(self.supervised)))
        width = config["width"]
        self.embedding = nn.Embedding(self.tag_a + 2, width)
        self.slots = nn.Embedding(self.step_length, width) if config["slotEmbedding"] else None
        self.blocks = nn.ModuleList(Block(config) for _ in range(config["blocks"]))
        self.norm = nn.RMSNorm(width, eps=NORM_EPSILON)
        self.head = nn.Linear(width, self.tag_a, bias=False)
        self.voice = nn.Linear(width, 1)

    def states(self, tokens: Tensor, speech: Tensor) -> tuple[Tensor, Tensor]:
        frames = speech.shape[1]
        x = self.embedding(tokens)
        if self.slots is not None:
            x = x + self.slots.weight.repeat(frames, 1)
        x = self.transform(x, speech).unflatten(1, (frames, 2, -1))
        return x[..., :-1, :], x[..., 1:, :]


class DepthTower(Tower):
    """One step for each turn, from whose state the depth transformer predicts the turn's codes."""

    def __init__(self, config: TowerConfig, codec: CodecConfig) -> None:
        super().__init__(config, codec)
        self.predicted = self.supervised.nonzero()[:, 0].tolist()
        if not self.predicted:
            raise ValueError("depth decoding needs a part that is not among the fixedParts")
        width, token_width = config["width"], math.ceil(config["width"] / 4)
        turns = math.ceil(2 * config["motionWindow"] / self.step_length)
        self.embedding = nn.Embedding(self.tag_a + 2, token_width)
        self.input = nn.Linear(self.step_length * token_width, width, bias=False)
        self.blocks = nn.ModuleList(
            Block({**config, "motionWindow": turns}) for _ in range(config["blocks"])
        )
        self.norm = nn.RMSNorm(width, eps=NORM_EPSILON)
        self.depth = DepthTransformer(config, len(self.predicted), token_width)
        self.head = nn.Linear(width, self.tag_a, bias=False)
        self.voice = nn.Linear(width, 1)

    def states(self, tokens: Tensor, speech: Tensor) -> tuple[Tensor, Tensor]:
        turns = tokens.unflatten(1, (speech.shape[1], 2, -1))  # [batch, frames, 2, 1 + K]
        unseen = turns[:, :1, :, :1].expand_as(turns[:, :1])  # all tags, as if withheld
        embedded = self.embedding(torch.cat([unseen, turns], dim=1))
        # A step reads the two turns before its own: the speaker's last, then the partner's latest.
        each = embedded.flatten(3).flatten(1, 2)  # [batch, 2 + turns, (1 + K) * tokenWidth]
        steps = self.input(torch.cat([each[:, :-2], each[:, 1:-1]], dim=2))
        # Under mixed precision too, the residual stream stays in float32.
        context = self.transform(steps.float(), speech).unflatten(1, (-1, 2))
        codes = embedded[:, :, :, 1:][:, :, :, self.predicted]
        before = torch.cat([codes[:, :-1, :, -1:], codes[:, 1:, :, :-1]], dim=3)
        states: Tensor = self.depth(context, before)
        return states, states


def make_tower(config: TowerConfig, codec: CodecConfig) -> Tower:
    towers: dict[str, type[FlatTower | DepthTower]] = {"flat": FlatTower, "depth": DepthTower}
    if (decoding := config.get("decoding", "flat")) not in towers:
        raise ValueError(f"the tower's decoding is {decoding}; make it flat or depth")
    return towers[decoding](config, codec)
