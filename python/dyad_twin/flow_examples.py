"""Training crops of a flow model's tracks, with conditions hidden and gestures spliced in."""

import random

import torch
from torch import Tensor

from .config import Condition, FlowConfig
from .flow import BODY_PARTS, Flow, FlowBatch, Normaliser, Tracks, parts_of

ALL_PARTS = 0.2  # the chance that a condition in parts is shown whole
SPLICE_SECONDS = (0.4, 3.0)
SPLICE_FADE_SECONDS = 0.6


def to_levels(track: Tensor, spec: Condition) -> Tensor:
    levels = (track[..., None] > torch.tensor(spec["thresholds"])).sum(-1)
    return levels.where(~track.isnan(), torch.nan)


def draw_parts(parts: list[int], dice: random.Random) -> Tensor:  # bool [width]
    chosen = [True] * len(parts)
    if dice.random() >= ALL_PARTS:
        share = dice.random() ** 2  # one or two parts, as in a nod or a wave, are common
        chosen = [dice.random() < share for _ in parts]
        chosen[dice.randrange(len(parts))] = True
    return torch.tensor(chosen).repeat_interleave(torch.tensor(parts))


def hide(track: Tensor, spec: Condition, dice: random.Random) -> Tensor:
    """Condition dropout, and the temporal dropping of 4.4.3."""
    if dice.random() < spec["dropout"]:
        return torch.full_like(track, torch.nan)
    track, frame = track.clone(), 0
    while "temporalDrop" in spec and frame < len(track):
        run = slice(frame, frame + dice.randrange(1, 2 * spec["temporalDrop"]["run"]))
        is_kept = dice.random() >= spec["temporalDrop"]["rate"]
        track[run].masked_fill_(~(draw_parts(parts_of(spec), dice) & is_kept), torch.nan)
        frame = run.stop
    return track


def splice(body: Tensor, clip: Tensor, fps: int, dice: random.Random) -> tuple[Tensor, Tensor]:
    """The body with some parts faded into a clip for a while, and that while as a condition."""
    length = min(len(clip), max(1, round(dice.uniform(*SPLICE_SECONDS) * fps)))
    start, first = dice.randrange(1 - length, len(body)), dice.randrange(len(clip) - length + 1)
    elapsed = torch.arange(len(body)) - start
    poses = clip[(first + elapsed).clamp(0, len(clip) - 1)]
    outside = torch.maximum(-elapsed, elapsed - length + 1)[:, None]
    share = (1 - outside / (SPLICE_FADE_SECONDS * fps)).clamp(0, 1)
    parts = draw_parts(BODY_PARTS, dice) & ~poses.isnan()
    blended = torch.lerp(body, poses, share * share * (3 - 2 * share)).where(parts, body)
    return blended, poses.where(parts & (outside <= 0), torch.nan)


def flow_example(
    tracks: Tracks, gestures: list[Tensor], config: FlowConfig, dice: random.Random
) -> tuple[Tensor, Tracks]:
    """A crop's target, and what the model is shown of its conditions."""
    specs, shown = config["conditions"], {}
    is_unguided = dice.random() < config["dropout"]
    for name, spec in specs.items():
        track = tracks["body" if name == "gesture" else name]
        is_dropped = is_unguided and spec.get("guided")
        shown[name] = track * torch.nan if is_dropped else hide(track, spec, dice)
        if spec["kind"] == "levels":
            shown[name] = to_levels(shown[name], spec)
    if gestures and dice.random() < config["splices"]:
        body, shown["gesture"] = splice(tracks["body"], dice.choice(gestures), config["fps"], dice)
        tracks = tracks | {"body": body}
        if "gestureCodes" in shown:  # they describe the body as it was
            shown["gestureCodes"] = shown["gestureCodes"] * torch.nan
    if gestures and "partnerBody" in shown and dice.random() < config["splices"]:
        clip = dice.choice(gestures)  # a partner may be directed too
        shown["partnerBody"], _ = splice(shown["partnerBody"], clip, config["fps"], dice)
    return torch.cat([tracks[name] for name in config["generates"]], dim=1), shown


def fit_statistics(model: Flow, batch: FlowBatch) -> None:
    model.normaliser.fit(batch.target.flatten(0, 1))
    for name, encoder in model.conditions.items():
        if isinstance(normaliser := getattr(encoder, "normaliser", None), Normaliser):
            normaliser.fit(batch.conditions[name].flatten(0, 1))
