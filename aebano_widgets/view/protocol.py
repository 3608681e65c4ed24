"""The plain data that the browser is given. js/src/protocol.ts is its twin."""

import json
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats
from ..engine.features import FeatureId as FeatureId
from ..engine.table import Box as Box

Range = tuple[float, float]

SHARED: dict[str, Any] = json.loads(Path(__file__).with_name("shared.json").read_bytes())
"""The constants that the front end is built with too."""

DISPLAY: dict[str, Any] = {
    "overlay": "influence",
    "opacity": 0.85,
    "score": "auto",
    "picture": "original",
}
"""How a view looks at first."""


class Chosen(NamedTuple):
    """What is selected: features, a box, or the top share of the map's cells."""

    selected: tuple[FeatureId, ...] = ()
    box: Box | None = None
    top: float | None = None


class Packed(TypedDict):
    dtype: str
    shape: tuple[int, ...]
    data: bytes
    scale: float


class Choice(TypedDict):
    name: str
    title: str
    summary: str
    unavailable: str | None


class Catalog(TypedDict):
    classifier: str
    description: str
    labels: list[str]
    methods: list[Choice]
    perturbations: list[Choice]
    most_features: int
    clips: list[str]
    has_model: bool
    has_kernel: bool


class PatchSpan(TypedDict):
    index: int
    columns: tuple[int, int]
    samples: tuple[int, int]


class Axis(TypedDict):
    limits: Range
    home: Range
    min_span: float
    max_span: float


class Spectrogram(Axis):
    id: str
    name: str
    duration_s: float
    whole: bool
    start_s: float
    step_s: float
    edges_hz: list[float]
    levels: Packed
    enhanced: Packed | None
    patches: list[PatchSpan]


class Change(TypedDict):
    p_original: float
    p_perturbed: float
    npir: float
    npirp: float
    log_odds_drop: float


class Sound(TypedDict):
    kind: str
    share: float
    p_alone: float
    part: str


class Feature(Change):
    id: FeatureId
    box: Box
    tint: dict[str, float]
    sound: Sound | None


class PatchScores(TypedDict):
    index: int
    k: int
    p_original: float
    flags: list[str]
    spreads: list[tuple[int, float]]
    part: str


class Snapshot(TypedDict):
    id: int
    request: int
    spectrogram: str
    asked: dict[str, Any]
    label: str
    rather_than: str | None
    method: str
    perturbation: str
    probabilities: list[float]
    by_sounds: bool
    by_levels: bool
    feature_map: Packed
    influence: Packed
    patches: list[PatchScores]
    features: list[Feature]
    supporting: list[FeatureId]
    opposing: list[FeatureId]
    curve: list[Range]
    finished: bool
    sentence: str
    mean_npirp: float
    notes: list[str]


class Status(TypedDict):
    request: int
    state: str
    message: str
    progress: float


class Audio(TypedDict):
    spectrogram: str
    sr: int
    first: int
    samples: Packed


class Part(TypedDict):
    first: int
    stems: Packed
    differences: Packed | float


class PatchChange(Change):
    index: int


class Effect(TypedDict):
    snapshot: int
    selected: list[FeatureId]
    box: Box | None
    top: float | None
    joint: Change | None
    patches: list[PatchChange]
    probabilities: list[float]
    curve: list[Range]
    cells: Packed | None
    p_kept: float | None
    column: int
    levels: Packed | None
    part: Part | None
    message: str


class Curve(TypedDict):
    name: str
    deletion: list[float]
    insertion: list[float]
    area: float


class Check(TypedDict):
    title: str
    message: str
    curves: list[Curve]


class Flip(TypedDict):
    request: int
    selected: list[FeatureId]
    message: str


class Version(TypedDict):
    amount: float
    text: str
    p: float
    top: str
    holds: bool


class Sweep(TypedDict):
    change: str
    title: str
    sentence: str
    versions: list[Version]


class Robustness(TypedDict):
    label: str
    message: str
    sweeps: list[Sweep]


class Moment(TypedDict):
    time_s: float
    p: float


class Overview(TypedDict):
    label: str
    peaks: Packed
    progress: float
    moments: list[Moment]


def pack(array: NDArray[Any], scale: float = 1.0) -> Packed:
    """An array as bytes, where integers stand for themselves times `scale`."""
    return Packed(dtype=array.dtype.name, shape=array.shape, data=array.tobytes(), scale=scale)


def unpack(packed: Packed) -> Floats:
    values = np.frombuffer(packed["data"], packed["dtype"]).reshape(packed["shape"])
    return np.asarray(values * packed["scale"])


def pack_samples(samples: Floats, *, compact: bool = False) -> Packed:
    """Exact samples or, if `compact`, 16 bits of their own peak."""
    if not compact:
        return pack(samples.astype(np.float32, copy=False))
    scale = float(np.abs(samples).max(initial=0)) / 32767 or 1.0
    return pack(np.round(samples / scale).astype(np.int16), scale)


def pack_part(first: int, stems: Floats, differences: Floats, *, compact: bool = False) -> Part:
    """A patch's (k, n) sounds. Differences that are a multiple of the stems cost one number."""
    loudest = np.unravel_index(np.abs(stems).argmax(), stems.shape)
    ratio = float(differences[loudest] / stems[loudest]) if stems[loudest] else 0.0
    proportional = np.abs(differences - ratio * stems).max() <= 2e-5 * abs(stems[loudest])
    return Part(
        first=first,
        stems=pack_samples(stems, compact=compact),
        differences=ratio if proportional else pack_samples(differences, compact=compact),
    )
