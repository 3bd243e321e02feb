"""The configurations stored in checkpoints. Keys are spelled as the TypeScript packages do."""

from typing import (
    Any,
    Literal,
    NotRequired,
    TypedDict,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

Decoding = Literal["flat", "depth"]


class Part(TypedDict):
    name: str
    joints: list[int]
    stages: int
    root: NotRequired[bool]  # also codes the pelvis's ground velocity and height
    face: NotRequired[int]  # also codes this many face values


class CodecConfig(TypedDict):
    parts: list[Part]
    width: int
    dilations: list[int]
    codeDim: int
    codebookSize: int
    quantizerDropout: float
    commitmentWeight: float
    velocityWeight: float
    accelerationWeight: float


class TowerConfig(TypedDict):
    blocks: int
    width: int
    heads: int
    crossHeads: int
    headDim: int
    hidden: int
    motionWindow: int  # tokens
    speechWindow: int  # frames
    speechTower: str
    speechWidth: int
    speechWeights: NotRequired[dict[str, Any]]  # which weights the speech tower had
    speechNorm: NotRequired[bool]  # each block brings its layer's states to unit size
    decoding: NotRequired[Decoding]  # flat unless given
    depthBlocks: NotRequired[int]
    bands: Literal["part", "stage"]  # what shares one band of the vocabulary
    slotEmbedding: bool
    fixedParts: list[str]  # neither supervised nor sampled: their slots hold code 0
    voiceWeight: float
    temperature: float
    topK: int  # 0 keeps every code
    selfAttention: bool
    partner: bool
    crossAttention: bool
    crossRope: bool


class Preset(TypedDict):
    codec: CodecConfig
    tower: TowerConfig


class TemporalDrop(TypedDict):
    rate: float
    run: int  # frames, on average


class Condition(TypedDict):
    kind: Literal["values", "tokens", "levels"]
    width: int
    dropout: float
    parts: NotRequired[list[int]]  # widths of the groups of columns that can be given apart
    guided: NotRequired[bool]
    attended: NotRequired[bool]
    temporalDrop: NotRequired[TemporalDrop]
    entries: NotRequired[int]  # of tokens
    dim: NotRequired[int]
    buckets: NotRequired[int]  # of levels
    thresholds: NotRequired[list[list[float]]]


class Face(TypedDict):
    width: int
    headRotation: int


class FlowConfig(TypedDict):
    """The fields that training reads. packages/flow-dit/src/config.ts describes them all."""

    generates: list[Literal["face", "body"]]
    face: NotRequired[Face]
    fps: int
    frames: int
    layers: int
    width: int
    heads: int
    hidden: int
    timeWidth: int
    selfReach: NotRequired[int]
    crossReach: NotRequired[int]
    predicts: Literal["velocity", "sample"]
    conditions: dict[str, Condition]
    codec: NotRequired[CodecConfig]
    sigmaMin: float
    timeShift: float
    dropout: float
    splices: float
    handWeight: float
    changeWeight: float


JSON_TYPES: dict[type, str] = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    list: "a list",
    dict: "an object",
}


def check(value: Any, form: Any, place: str) -> None:
    """Refuses JSON that is not of this form, as dyad would on loading the trained checkpoint."""
    kind = dict if is_typeddict(form) else get_origin(form) or form
    if kind is Literal:
        if value not in get_args(form):
            raise ValueError(f"{place} must be {' or '.join(get_args(form))}")
    elif type(value) is not kind and (type(value), kind) != (int, float):
        raise ValueError(f"{place} must be {JSON_TYPES[kind]}")
    elif kind is list:
        for index, item in enumerate(value):
            check(item, get_args(form)[0], f"{place}.{index}")
    elif is_typeddict(form):
        fields = get_type_hints(form)
        if unknown := value.keys() - fields.keys():
            raise ValueError(f"{place}.{min(unknown)} is no setting; check its spelling")
        if missing := form.__required_keys__ - value.keys():
            raise ValueError(f"{place}.{min(missing)} is missing")
        for name, item in value.items():
            check(item, fields[name], f"{place}.{name}")
