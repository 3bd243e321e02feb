"""The causal part-wise residual codec (DyaPlex 3.2 and D.3)."""

import random
from itertools import zip_longest
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from . import ranks
from .config import CodecConfig, Part

ROOT_CHANNEL = 55 * 6
FACE_CHANNEL = ROOT_CHANNEL + 3
DECAY = 0.99
DEAD_SHARE = 0.05  # of an even share of the batch


def channels_of(part: Part) -> list[int]:
    """Where a part's values lie in a frame: 55 6D rotations, then the root, then the face."""
    channels = [joint * 6 + i for joint in part["joints"] for i in range(6)]
    if part.get("root"):
        channels += range(ROOT_CHANNEL, FACE_CHANNEL)
    return [*channels, *range(FACE_CHANNEL, FACE_CHANNEL + part.get("face", 0))]


def history_of(config: CodecConfig) -> int:
    """How many steps before its own a code depends on."""
    return 4 + 2 * sum(config["dilations"])


class CausalConv(nn.Conv1d):
    def forward(self, input: Tensor) -> Tensor:  # [batch, channels, time]
        history = (self.kernel_size[0] - 1) * self.dilation[0] + 1 - self.stride[0]
        return super().forward(F.pad(input, (history, 0)))


class ResidualUnit(nn.Module):
    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.conv1 = CausalConv(width, width, 3, dilation=dilation)
        self.conv2 = CausalConv(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x + cast(Tensor, self.conv2(self.conv1(x.relu()).relu()))


class Encoder(nn.Module):
    def __init__(self, channels: int, config: CodecConfig) -> None:
        super().__init__()
        width = config["width"]
        self.input = CausalConv(channels, width, 3)
        self.down = CausalConv(width, width, 4, stride=2)
        self.units = nn.Sequential(*(ResidualUnit(width, d) for d in config["dilations"]))
        self.output = CausalConv(width, config["codeDim"], 3)

    def forward(self, frames: Tensor) -> Tensor:  # [batch, 2T, channels] -> [batch, T, codeDim]
        x = self.down(self.input(frames.mT).relu())
        return cast(Tensor, self.output(self.units(x)).mT)


class Decoder(nn.Module):
    def __init__(self, channels: int, config: CodecConfig) -> None:
        super().__init__()
        width = config["width"]
        self.input = CausalConv(config["codeDim"], width, 3)
        self.units = nn.Sequential(*(ResidualUnit(width, d) for d in config["dilations"]))
        self.up = CausalConv(width, width, 3)
        self.refine = CausalConv(width, width, 3)
        self.output = CausalConv(width, channels, 3)

    def forward(self, latent: Tensor) -> Tensor:  # [batch, T, codeDim] -> [batch, 2T, channels]
        x = self.units(self.input(latent.mT).relu())
        x = self.up(x.repeat_interleave(2, dim=2))
        return cast(Tensor, self.output(self.refine(x).relu()).mT)


class Quantizer(nn.Module):
    """Each stage codes what the stages before it left over. Codes follow a moving average."""

    codebooks: Tensor  # [stages, codes, codeDim]
    counts: Tensor  # [stages, codes]

    def __init__(self, stages: int, config: CodecConfig) -> None:
        super().__init__()
        codes = config["codebookSize"]
        self.register_buffer("codebooks", torch.zeros(stages, codes, config["codeDim"]))
        self.register_buffer("counts", torch.zeros(stages, codes))

    def forward(self, latent: Tensor, stages: int) -> tuple[Tensor, Tensor]:
        """[..., codeDim] -> codes [..., stages], and their running sums [..., stages, codeDim]."""
        rows = latent.detach().flatten(0, -2).float()
        codes, sums = [], [torch.zeros_like(rows)]
        for stage in range(stages):
            residual = rows - sums[-1]
            if self.training:
                self.revive(stage, residual)
            book = self.codebooks[stage]
            with torch.autocast(rows.device.type, enabled=False):  # bfloat16 confuses near codes
                nearest = (book.square().sum(1) - 2 * residual @ book.T).argmin(1)
            codes.append(nearest)
            sums.append(sums[-1] + book[nearest])
            if self.training:
                self.follow(stage, residual, nearest)
        shape = (*latent.shape[:-1], stages)
        return torch.stack(codes, 1).view(shape), torch.stack(sums[1:], 1).view(*shape, -1)

    def revive(self, stage: int, rows: Tensor) -> None:
        """Moves unused codes onto rows spread over the batch. At first every code is unused."""
        size, all_rows = self.counts.shape[1], len(rows) * ranks.count()
        even_share = all_rows / size
        dead = self.counts[stage] < DEAD_SHARE * even_share
        places = torch.arange(size, device=rows.device) * all_rows // size
        is_mine = places // len(rows) == ranks.rank()
        spread = ranks.total(rows[places % len(rows)].where(is_mine[:, None], 0))
        self.codebooks[stage] = spread.where(dead[:, None], self.codebooks[stage])
        self.counts[stage].masked_fill_(dead, even_share)

    def follow(self, stage: int, rows: Tensor, nearest: Tensor) -> None:
        """Every rank adds the whole batch to its averages, so their codebooks never part."""
        counted = F.pad(rows, (0, 1), value=1)  # the last column sums to the count
        sums = counted.new_zeros(self.counts.shape[1], counted.shape[1])
        added = (1 - DECAY) * ranks.total(sums.index_add_(0, nearest, counted))
        kept = DECAY * self.counts[stage]
        self.counts[stage] = kept + added[:, -1]
        moved = self.codebooks[stage] * kept[:, None] + added[:, :-1]
        self.codebooks[stage] = moved / self.counts[stage, :, None]


class PartCodec(nn.Module):
    mean: Tensor  # [channels]
    scale: Tensor  # [channels]

    def __init__(self, part: Part, config: CodecConfig) -> None:
        super().__init__()
        self.config, self.stages, self.channels = config, part["stages"], channels_of(part)
        self.register_buffer("mean", torch.zeros(len(self.channels)))
        self.register_buffer("scale", torch.ones(len(self.channels)))
        self.encoder = Encoder(len(self.channels), config)
        self.quantizer = Quantizer(self.stages, config)
        self.decoder = Decoder(len(self.channels), config)

    def fit_statistics(self, features: Tensor) -> None:  # [frames, all channels]
        deviation, self.mean = torch.std_mean(features[:, self.channels], dim=0, correction=0)
        # The floor keeps a channel that hardly moves from being magnified into noise.
        self.scale = deviation.clamp(min=max(deviation.mean().item(), 1e-3))

    def normalise(self, features: Tensor) -> Tensor:
        return (features[..., self.channels] - self.mean) / self.scale

    def embed(self, features: Tensor) -> Tensor:  # [batch, 2T, all] -> [batch, T, codeDim]
        return cast(Tensor, self.encoder(self.normalise(features))).float()

    def encode(self, features: Tensor) -> Tensor:  # [batch, 2T, all] -> [batch, T, stages]
        return cast(Tensor, self.quantizer(self.embed(features), self.stages)[0])

    def decode(self, codes: Tensor) -> Tensor:  # [batch, T, stages] -> [batch, 2T, channels]
        latent = self.quantizer.codebooks[torch.arange(self.stages), codes].sum(2)
        return cast(Tensor, self.decoder(latent)) * self.scale + self.mean

    def loss(self, features: Tensor, stages: int, sums: Tensor | None = None) -> Tensor:
        """`sums` are the quantiser's, where it has already seen these features."""
        latent = self.embed(features)
        if sums is None:
            sums = cast(Tensor, self.quantizer(latent, stages)[1])
        straight_through = latent + (sums[:, :, -1] - latent).detach()
        error = self.decoder(straight_through) - self.normalise(features)
        loss = self.config["commitmentWeight"] * (latent[:, :, None] - sums).square().mean()
        # The weights multiply the differences, which are too small to reach smooth L1's elbow.
        weights = (1.0, self.config["velocityWeight"], self.config["accelerationWeight"])
        for weight in weights:
            loss = loss + F.smooth_l1_loss(weight * error, torch.zeros_like(error))
            error = error.diff(dim=1)
        return loss


class Codec(nn.Module):
    def __init__(self, config: CodecConfig) -> None:
        super().__init__()
        self.config = config
        self.codecs = [PartCodec(part, config) for part in config["parts"]]
        names = [part["name"] for part in config["parts"]]
        self.parts = nn.ModuleDict(dict(zip(names, self.codecs, strict=True)))

    def encode(self, features: Tensor) -> Tensor:  # [batch, 2T, all] -> [batch, T, K]
        return torch.cat([codec.encode(features) for codec in self.codecs], dim=2)

    def draw_stages(self, dice: random.Random) -> list[int]:
        """Quantiser dropout: now and then a part keeps only its first few stages."""
        return [
            dice.randint(1, codec.stages)
            if dice.random() < self.config["quantizerDropout"]
            else codec.stages
            for codec in self.codecs
        ]

    def quantise(self, pieces: list[Tensor], stages: list[int]) -> list[tuple[Tensor, ...]]:
        """Each piece's sums for each part, from codebooks that see the pieces as one batch."""
        by_part = []
        for codec, kept in zip(self.codecs, stages, strict=True):
            _, sums = codec.quantizer(torch.cat([codec.embed(piece) for piece in pieces]), kept)
            by_part.append(sums.split([len(piece) for piece in pieces]))
        return list(zip(*by_part, strict=True))

    def loss(self, features: Tensor, stages: list[int], sums: tuple[Tensor, ...] = ()) -> Tensor:
        parts = zip_longest(self.codecs, stages, sums)
        return torch.stack([codec.loss(features, kept, own) for codec, kept, own in parts]).mean()
