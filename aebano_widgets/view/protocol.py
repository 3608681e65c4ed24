"""The plain data that the browser is given. js/src/protocol.ts is its twin."""

import json
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats

Range = tuple[float, float]
FeatureId = tuple[int, int]
Box = tuple[float, float, float, float]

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


class Sheet(Axis):
    id: str
    name: str
    duration_s: float
    start_s: float
    step_s: float
    edges_hz: list[float]
    levels: Packed
    enhanced: Packed | None
    patches: list[PatchSpan]


class Change(TypedDict):
    p_perturbed: float
    npir: float
    npirp: float
    log_odds_drop: float


class Feature(Change):
    tint: dict[str, float]


class PatchScores(TypedDict):
    index: int
    k: int
    p_original: float
    flags: list[str]
    spreads: list[tuple[int, float]]
    features: list[Feature]
    part: str


class Snapshot(TypedDict):
    request: int
    sheet: str
    label: str
    method: str
    perturbation: str
    probabilities: list[float]
    feature_map: Packed
    patches: list[PatchScores]
    finished: bool
    sentence: str
    mean_npirp: float
    notes: list[str]


class Status(TypedDict):
    request: int
    state: str
    message: str
    progress: float


class Sound(TypedDict):
    sheet: str
    sr: int
    first: int
    samples: Packed


class Part(TypedDict):
    first: int
    stems: Packed
    differences: Packed | float


class JointChange(Change):
    index: int
    p_original: float


class Effect(TypedDict):
    request: int
    selected: list[FeatureId]
    box: Box | None
    top: float | None
    patches: list[JointChange]
    mean: JointChange | None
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


class Faithfulness(TypedDict):
    request: int
    message: str
    curves: list[Curve]


class Moment(TypedDict):
    time_s: float
    p: float


class Overview(TypedDict):
    label: str
    peaks: Packed
    progress: float
    moments: list[Moment]


def pack(array: NDArray[Any], scale: float = 1.0) -> Packed:
    """A uint8, int16 or float32 array as bytes; integers stand for themselves times `scale`."""
    return Packed(dtype=array.dtype.name, shape=array.shape, data=array.tobytes(), scale=scale)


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
