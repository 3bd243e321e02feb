"""The diffusion transformer and its flow-matching loss (Seamless Interaction, section 4)."""

from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .config import Condition, FlowConfig

Tracks = dict[str, Tensor]  # each [..., frames, width]; NaN is "not given"

# Spine, head, left arm, left hand, right arm, right hand.
BODY_PARTS = [18, 12, 24, 90, 24, 90]
HANDS = (3, 5)
NORM_EPSILON = 1e-5
LEAST_NOISE = 0.25  # a predicted sample's error is never magnified by more than 1 / this


class FlowBatch(NamedTuple):
    target: Tensor  # [batch, frames, outputs]
    conditions: Tracks
    noise: Tensor  # like the target
    times: Tensor  # [batch], from 0 (noise) to 1 (data)
    weights: Tensor  # [batch]


def parts_of(spec: Condition) -> list[int]:
    return spec.get("parts", [spec["width"]])


def output_parts(config: FlowConfig) -> list[int]:
    parts = (BODY_PARTS if o == "body" else [config["face"]["width"]] for o in config["generates"])
    return [width for widths in parts for width in widths]


def shift_time(uniform: Tensor, shift: float) -> Tensor:
    return uniform / (uniform + shift * (1 - uniform))


def sinusoids(times: Tensor, width: int) -> Tensor:  # [batch] -> [batch, width]
    exponents = torch.arange(width // 2, device=times.device) / (width // 2)
    angles = 100 * times[:, None] * 10000**-exponents
    return torch.cat([angles.cos(), angles.sin()], dim=1)


def rotate(x: Tensor) -> Tensor:  # RoPE on [batch, heads, frames, headDim], in real numbers
    frames, width = x.shape[2:]
    exponents = torch.arange(0, width, 2, device=x.device) / width
    angles = torch.arange(frames, device=x.device)[:, None] * 10000**-exponents
    cos, sin, (even, odd) = angles.cos(), angles.sin(), x.unflatten(3, (-1, 2)).unbind(4)
    return torch.stack([even * cos - odd * sin, even * sin + odd * cos], dim=4).flatten(3)


def attend(q: Tensor, k: Tensor, v: Tensor, near: Tensor | None) -> Tensor:
    if q.is_cuda:
        return F.scaled_dot_product_attention(q, k, v, near)
    # On a CPU, the fused kernel's bfloat16 gradient takes as long as all the rest of a step.
    scores = (q * q.shape[3] ** -0.5) @ k.mT
    return torch.softmax(scores if near is None else scores.where(near, -torch.inf), 3) @ v


class Normaliser(nn.Module):
    mean: Tensor
    scale: Tensor

    def __init__(self, parts: list[int]) -> None:
        super().__init__()
        self.parts = parts
        self.register_buffer("mean", torch.zeros(sum(parts)))
        self.register_buffer("scale", torch.ones(sum(parts)))

    def fit(self, sample: Tensor) -> None:  # [rows, width]
        self.mean = sample.nanmean(0).nan_to_num()
        deviation = (sample - self.mean).square().nanmean(0).nan_to_num().sqrt()
        # The floor keeps a channel that hardly moves from being magnified into noise.
        floored = [part.clamp(min=part.mean()) for part in deviation.split(self.parts)]
        self.scale = torch.cat(floored).clamp(min=1e-3)

    def forward(self, x: Tensor) -> Tensor:
        return ((x - self.mean) / self.scale).nan_to_num()


class ConditionEncoder(nn.Module):
    def __init__(self, spec: Condition, width: int) -> None:
        super().__init__()
        self.spec, parts = spec, parts_of(spec)
        self.part_starts = [sum(parts[:i]) for i in range(len(parts))]
        per_column = 1
        if spec["kind"] == "values":
            self.normaliser = Normaliser(parts)
            self.hidden, self.output = nn.Linear(width, width), nn.Linear(width, width)
        elif spec["kind"] == "tokens":
            self.table, per_column = nn.Embedding(spec["entries"] + 1, spec["dim"]), spec["dim"]
        else:
            per_column = spec["buckets"] - 1
        self.input = nn.Linear(spec["width"] * per_column + len(parts), width)

    def forward(self, track: Tensor) -> Tensor:  # [batch, frames, columns] -> [.., width]
        spec = self.spec
        if spec["kind"] == "values":
            x = self.normaliser(track)
        elif spec["kind"] == "tokens":
            x = self.table(track.nan_to_num(spec["entries"]).long()).flatten(2)
        else:  # one input for each threshold: has the level passed it?
            thresholds = torch.arange(spec["buckets"] - 1, device=track.device)
            x = (track.nan_to_num()[..., None] - thresholds).clamp(0, 1).flatten(2)
        x = self.input(torch.cat([x, ~track[..., self.part_starts].isnan()], dim=2))
        if spec["kind"] == "values":
            x = x + self.output(F.silu(self.hidden(x)))
        return cast(Tensor, x)


class Attention(nn.Module):
    def __init__(self, config: FlowConfig, reach: int | None) -> None:
        super().__init__()
        self.heads, self.reach, width = config["heads"], reach, config["width"]
        self.query, self.key, self.value, self.output = (
            nn.Linear(width, width, bias=False) for _ in range(4)
        )
        self.query_norm, self.key_norm = (nn.LayerNorm(width, NORM_EPSILON) for _ in range(2))

    def forward(self, x: Tensor, memory: Tensor | None = None) -> Tensor:
        source = x if memory is None else memory
        projected = self.query_norm(self.query(x)), self.key_norm(self.key(source))
        q, k, v = (
            y.unflatten(2, (self.heads, -1)).transpose(1, 2)
            for y in (*projected, self.value(source))
        )
        frames = torch.arange(x.shape[1], device=x.device)
        near = None if self.reach is None else (frames[:, None] - frames).abs() <= self.reach
        mixed = attend(rotate(q), rotate(k), v, near)
        return cast(Tensor, self.output(mixed.transpose(1, 2).flatten(2)))


class FeedForward(nn.Module):
    def __init__(self, config: FlowConfig) -> None:
        super().__init__()
        width, hidden = config["width"], config["hidden"]
        self.gate = nn.Linear(width, hidden, bias=False)
        self.up = nn.Linear(width, hidden, bias=False)
        self.output = nn.Linear(hidden, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return cast(Tensor, self.output(F.silu(self.gate(x)) * self.up(x)))


def zero_linear(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


class Branch(nn.Module):
    """A residual branch whose input the time scales, and whose output it gates."""

    def __init__(self, config: FlowConfig, layer: nn.Module) -> None:
        super().__init__()
        self.norm = nn.RMSNorm(config["width"], eps=NORM_EPSILON)
        self.modulation = zero_linear(config["timeWidth"], 2 * config["width"])
        self.layer = layer

    def forward(self, x: Tensor, time: Tensor, *memory: Tensor) -> Tensor:
        scale, gate = self.modulation(time).chunk(2, dim=2)
        return cast(Tensor, x + gate * self.layer(self.norm(x) * (1 + scale), *memory))


class Block(nn.Module):
    def __init__(self, config: FlowConfig) -> None:
        super().__init__()
        self.attention = Branch(config, Attention(config, config.get("selfReach")))
        if any(spec.get("attended") for spec in config["conditions"].values()):
            self.cross_attention = Branch(config, Attention(config, config.get("crossReach")))
        self.feed_forward = Branch(config, FeedForward(config))

    def forward(self, x: Tensor, time: Tensor, memory: Tensor | None) -> Tensor:
        x = self.attention(x, time)
        if memory is not None:
            x = self.cross_attention(x, time, memory)
        return cast(Tensor, self.feed_forward(x, time))


class Flow(nn.Module):
    channel_weights: Tensor

    def __init__(self, config: FlowConfig) -> None:
        super().__init__()
        self.config, parts = config, output_parts(config)
        width, time_width = config["width"], config["timeWidth"]
        self.normaliser = Normaliser(parts)
        self.conditions = nn.ModuleDict(
            {name: ConditionEncoder(spec, width) for name, spec in config["conditions"].items()}
        )
        self.time = nn.ModuleList(nn.Linear(time_width, time_width) for _ in range(2))
        self.input = nn.Linear(sum(parts), width)
        self.input_scale = zero_linear(time_width, width)
        self.blocks = nn.ModuleList(Block(config) for _ in range(config["layers"]))
        self.output_scale = zero_linear(time_width, width)
        self.output = nn.Linear(width, sum(parts))

        body = [config["handWeight"] if i in HANDS else 1.0 for i in range(len(BODY_PARTS))]
        by_part = [w for name in config["generates"] for w in (body if name == "body" else [1.0])]
        weights = torch.tensor(by_part).repeat_interleave(torch.tensor(parts))
        self.register_buffer("channel_weights", weights / weights.mean(), persistent=False)

    def forward(self, noisy: Tensor, times: Tensor, conditions: Tracks) -> Tensor:
        """The velocity or the sample, as the configuration says: [batch, frames, outputs]."""
        time = sinusoids(times, self.config["timeWidth"])[:, None]
        for layer in self.time:
            time = F.silu(layer(time))
        x, memory = self.input(noisy).float() * (1 + self.input_scale(time)), None
        for name, spec in self.config["conditions"].items():
            encoded = self.conditions[name](conditions[name])
            if spec.get("attended"):
                memory = encoded if memory is None else memory + encoded
            else:
                x = x + encoded
        for block in self.blocks:
            x = block(x, time, memory)
        return cast(Tensor, self.output(x * (1 + self.output_scale(time)))).float()

    def noise_share(self, times: Tensor) -> Tensor:
        return 1 - (1 - self.config["sigmaMin"]) * times[:, None, None]

    def loss(self, batch: FlowBatch) -> Tensor:
        """Equation 1, and the same on the error's change from frame to frame."""
        config, share = self.config, self.noise_share(batch.times)
        clean = self.normaliser(batch.target)
        noisy = batch.times[:, None, None] * clean + share * batch.noise
        predicted = self(noisy, batch.times, batch.conditions)
        if config["predicts"] == "velocity":
            error = predicted - (clean - (1 - config["sigmaMin"]) * batch.noise)
        else:
            error = (predicted - clean) / share.clamp(min=LEAST_NOISE)
        weights = ~batch.target.isnan() * self.channel_weights * batch.weights[:, None, None]
        changes = torch.minimum(weights[:, 1:], weights[:, :-1]) * error.diff(dim=1).square()
        total = (weights * error.square()).sum() + config["changeWeight"] * changes.sum()
        return cast(Tensor, total / error.numel())

    def velocity(self, x: Tensor, time: float, conditions: Tracks, guidance: float) -> Tensor:
        times = torch.full([len(x)], time)
        specs = self.config["conditions"]
        bare = {n: t * torch.nan if specs[n].get("guided") else t for n, t in conditions.items()}
        predicted = torch.lerp(self(x, times, bare), self(x, times, conditions), guidance)
        if self.config["predicts"] == "velocity":
            return predicted
        return (predicted - (1 - self.config["sigmaMin"]) * x) / self.noise_share(times)

    @torch.no_grad()
    def sample(
        self, x: Tensor, conditions: Tracks, steps: int, guidance: float, *, midpoint: bool
    ) -> Tensor:
        """Carries noise [batch, frames, outputs] to features."""
        times = shift_time(torch.linspace(0, 1, steps + 1), self.config["timeShift"])
        for time, step in zip(times.tolist(), times.diff().tolist(), strict=False):
            velocity = self.velocity(x, time, conditions, guidance)
            if midpoint:
                halfway = x + step / 2 * velocity
                velocity = self.velocity(halfway, time + step / 2, conditions, guidance)
            x = x + step * velocity
        return x * self.normaliser.scale + self.normaliser.mean
