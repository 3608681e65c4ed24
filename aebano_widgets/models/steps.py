"""Named steps for `Classifier(prepare=[...])`, which unlike a function can be saved.

Each maps a batch (n, frames, bands) to another. `Average`, `Transpose` and `Channels` change that
layout, so they come last. A step with default settings can be given by name: "mfcc", "dog".
"""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from ..arrays import Floats
from ..audio.edges import FILTERS
from ..audio.frontend import Frontend
from ..errors import ModelError, SettingError, one_of, unknown, whole

__all__ = [
    "MFCC",
    "Average",
    "Channels",
    "Edge",
    "Flip",
    "Linear",
    "Pad",
    "Standardise",
    "TimeFirst",
    "Transpose",
]

Step: TypeAlias = Callable[[Floats], Any]
Prepare: TypeAlias = Step | str | Sequence[Step | str] | None

_SCOPES = {"patch": (1, 2), "band": (1,), "frame": (2,)}


@dataclass(frozen=True, eq=False)
class Standardise:
    """(x - mean) / std, with the training set's figures: numbers, or one for each band.

    Without them, each patch's own are used, taken `per` "patch", "band" or "frame".
    """

    mean: ArrayLike | None = None
    std: ArrayLike | None = None
    per: str = "patch"
    epsilon: float = 1e-8

    def __post_init__(self) -> None:
        one_of("per", self.per, _SCOPES)
        if (self.mean is None) != (self.std is None):
            raise SettingError("Standardise takes both mean and std, or neither.")

    def __call__(self, x: Floats) -> Floats:
        if self.mean is None:
            axes = _SCOPES[self.per]
            mean = x.mean(axes, np.float64, keepdims=True)
            std = x.std(axes, np.float64, keepdims=True)
        else:
            mean, std = (np.squeeze(np.asarray(v, np.float32)) for v in (self.mean, self.std))
            if {mean.shape, std.shape} - {(), x.shape[-1:], x.shape[1:]}:
                raise ModelError(
                    f"Standardise has figures of shape {mean.shape} and {std.shape}, but a patch "
                    f"is {x.shape[1:]} there. Give numbers, or one for each of its last axis."
                )
        return np.asarray((x - mean) / (std + self.epsilon), np.float32)


@dataclass(frozen=True)
class MFCC:
    """`librosa.feature.mfcc` of the log-mel: coefficients `first` to `n_mfcc` - 1."""

    n_mfcc: int = 20
    dct_type: int = 2
    norm: str | None = "ortho"
    lifter: float = 0
    first: int = 0

    def __call__(self, x: Floats) -> Floats:
        count = whole("n_mfcc", self.n_mfcc, 1, x.shape[2])
        mfcc: Floats = fft.dct(x, self.dct_type, axis=2, norm=self.norm)[..., :count]
        if self.lifter:
            mfcc *= 1 + self.lifter / 2 * np.sin(np.pi * np.arange(1, count + 1) / self.lifter)
        return mfcc[..., self.first :]


@dataclass(frozen=True)
class Edge:
    """One of the filters in `aw.edges`: "dog", "sobel" or "median"."""

    kind: str

    def __post_init__(self) -> None:
        one_of("edge filter", self.kind, FILTERS)

    def __call__(self, x: Floats) -> Floats:
        return FILTERS[self.kind](x.swapaxes(1, 2)).swapaxes(1, 2)


@dataclass(frozen=True)
class Linear:
    """Undo decibels, for a model that takes power or, with `magnitude`, its square root.

    Give the front end `top_db=None`, or the faintest cells stay at its floor.
    """

    magnitude: bool = False

    def __call__(self, x: Floats) -> Floats:
        return np.power(np.float32(10), x / (20 if self.magnitude else 10))


@dataclass(frozen=True)
class Pad:
    """Bring a patch to `frames` by `bands`, adding `value` at the ends or cutting them off."""

    frames: int | None = None
    bands: int | None = None
    value: float = 0.0

    def __call__(self, x: Floats) -> Floats:
        x = x[:, : self.frames, : self.bands]
        sizes = zip((None, self.frames, self.bands), x.shape, strict=True)
        return np.pad(x, [(0, (to or n) - n) for to, n in sizes], constant_values=self.value)


@dataclass(frozen=True)
class Average:
    """The mean over time, (n, bands), for a model of dense layers on mean MFCC or levels."""

    def __call__(self, x: Floats) -> Floats:
        return np.asarray(x.mean(axis=1))


@dataclass(frozen=True)
class Flip:
    """Put the highest band first, as in an image."""

    def __call__(self, x: Floats) -> Floats:
        return x[:, :, ::-1]


@dataclass(frozen=True)
class Transpose:
    """Put frequency before time, as librosa does."""

    def __call__(self, x: Floats) -> Floats:
        return x.swapaxes(1, 2)


@dataclass(frozen=True)
class TimeFirst:
    """Change nothing, and confirm the order for a model whose input shape would fit either."""

    def __call__(self, x: Floats) -> Floats:
        return x


@dataclass(frozen=True)
class Channels:
    """Repeat the patch along a new last axis, for a network made for colour images."""

    count: int = 3

    def __call__(self, x: Floats) -> Floats:
        return np.repeat(x[..., None], self.count, axis=-1)


_KINDS: dict[str, Any] = {
    **{kind.__name__.lower(): kind for kind in (Standardise, MFCC, Edge, Linear, Pad, Flip)},
    "average": Average,
    "transpose": Transpose,
    "time_first": TimeFirst,
    "channels": Channels,
}
_NAMES = {kind: name for name, kind in _KINDS.items()}


def resolve(prepare: Prepare) -> tuple[Step, ...]:
    """The steps that `prepare` stands for."""
    given = prepare if isinstance(prepare, list | tuple) else [] if prepare is None else [prepare]
    return tuple(_step(step) for step in given)


def _step(step: Any) -> Step:
    if isinstance(step, str) and step in FILTERS:
        return Edge(step)
    names = [name for name in _KINDS if name not in ("edge", "pad")]
    if isinstance(step, str) and step in names:
        step = _KINDS[step]
    if not callable(step):
        raise unknown("step", step, [*names, *FILTERS])
    made: Step = step() if step in _KINDS.values() else step
    return made


def apply(steps: Sequence[Step], batch: Floats) -> Any:
    """The batch after each step in turn."""
    for step in steps:
        batch = step(batch)
    return batch


def settle_order(steps: Sequence[Step]) -> bool:
    """Whether the user has said which of time and frequency comes first."""
    return any(isinstance(s, Transpose | TimeFirst) or type(s) not in _NAMES for s in steps)


def check_scale(steps: Sequence[Step], frontend: Frontend) -> None:
    linear = any(isinstance(step, Linear) for step in steps)
    if linear and not np.allclose(frontend.compress(np.array([10.0, 100.0])), [10, 20]):
        raise ModelError(
            "Linear undoes decibels, and this front end gives none. "
            "Use LibrosaMel or STFT with top_db=None and no log_offset."
        )


def undoes_muting(step: Step) -> bool:
    own_figures = isinstance(step, Standardise) and step.mean is None and step.per != "patch"
    return own_figures or isinstance(step, Edge)


def to_json(steps: Sequence[Step]) -> list[dict[str, Any]] | None:
    """The steps as plain data, or None if one of them is a function."""
    saved = []
    for step in steps:
        if type(step) not in _NAMES or not dataclasses.is_dataclass(step):
            return None
        fields = {
            f.name: np.asarray(getattr(step, f.name)).tolist() for f in dataclasses.fields(step)
        }
        saved.append({"step": _NAMES[type(step)], **fields})
    return saved


def from_json(saved: list[dict[str, Any]]) -> list[Step]:
    """The inverse of `to_json`."""
    return [_KINDS[s["step"]](**{k: v for k, v in s.items() if k != "step"}) for s in saved]
