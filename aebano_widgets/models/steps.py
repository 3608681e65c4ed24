"""Named steps for `Classifier(prepare=[...])`, which unlike a function can be saved.

Each maps a batch (n, frames, bands) to another. `Average`, `Transpose` and `Channels` change that
layout, so they come last. A step with default settings can be given by name: "mfcc", "dog".
A step's `gradient` takes its input and the gradient at its output, and gives that at its input.
"""

import dataclasses
from bisect import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from ..arrays import Floats, Mask
from ..audio import edges
from ..audio.edges import FILTERS
from ..audio.frontend import Frontend
from ..errors import ModelError, SettingError, one_of, unknown, whole
from .geometry import pinned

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

    def gradient(self, x: Floats, later: Floats) -> Floats:
        if self.std is not None:
            return np.asarray(later / (np.squeeze(np.asarray(self.std, np.float32)) + self.epsilon))
        axes, out = _SCOPES[self.per], self(x)
        std = x.std(axes, keepdims=True)
        spread = out * (later * out).mean(axes, keepdims=True) / np.where(std > 0, std, 1)
        return np.asarray((later - later.mean(axes, keepdims=True)) / (std + self.epsilon) - spread)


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

    def gradient(self, x: Floats, later: Floats) -> Floats:
        return np.asarray(later @ self(np.eye(x.shape[2], dtype=np.float32)[None])[0].T)


@dataclass(frozen=True)
class Edge:
    """One of the filters in `aw.edges`: "dog", "sobel" or "median"."""

    kind: str

    def __post_init__(self) -> None:
        one_of("edge filter", self.kind, FILTERS)

    def __call__(self, x: Floats) -> Floats:
        return FILTERS[self.kind](x.swapaxes(1, 2)).swapaxes(1, 2)

    def gradient(self, x: Floats, later: Floats) -> Floats:
        return edges.gradient(self.kind, x.swapaxes(1, 2), later.swapaxes(1, 2)).swapaxes(1, 2)


@dataclass(frozen=True)
class Linear:
    """Undo decibels, for a model that takes power or, with `magnitude`, its square root.

    Give the front end `top_db=None`, or the faintest cells stay at its floor.
    """

    magnitude: bool = False

    def __call__(self, x: Floats) -> Floats:
        return np.power(np.float32(10), x / (20 if self.magnitude else 10))

    def gradient(self, x: Floats, later: Floats) -> Floats:
        return later * self(x) * np.float32(np.log(10) / (20 if self.magnitude else 10))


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

    def gradient(self, x: Floats, later: Floats) -> Floats:
        return Pad(x.shape[1], x.shape[2])(later)


@dataclass(frozen=True)
class Average:
    """The mean over time, (n, bands), for a model of dense layers on mean MFCC or levels."""

    def __call__(self, x: Floats) -> Floats:
        return np.asarray(x.mean(axis=1))

    def gradient(self, x: Floats, later: Floats) -> Floats:
        return np.repeat(later[:, None] / x.shape[1], x.shape[1], axis=1)


@dataclass(frozen=True)
class Flip:
    """Put the highest band first, as in an image."""

    def __call__(self, x: Floats) -> Floats:
        return x[:, :, ::-1]

    def gradient(self, x: Floats, later: Floats) -> Floats:
        return self(later)


@dataclass(frozen=True)
class Transpose:
    """Put frequency before time, as librosa does."""

    def __call__(self, x: Floats) -> Floats:
        return x.swapaxes(1, 2)

    def gradient(self, x: Floats, later: Floats) -> Floats:
        return self(later)


@dataclass(frozen=True)
class TimeFirst:
    """Change nothing, and confirm the order for a model whose input shape would fit either."""

    def __call__(self, x: Floats) -> Floats:
        return x

    def gradient(self, x: Floats, later: Floats) -> Floats:
        return later


@dataclass(frozen=True)
class Channels:
    """Repeat the patch along a new last axis, for a network made for colour images."""

    count: int = 3

    def __call__(self, x: Floats) -> Floats:
        return np.repeat(x[..., None], self.count, axis=-1)

    def gradient(self, x: Floats, later: Floats) -> Floats:
        return np.asarray(later.sum(-1))


_KINDS: dict[str, Any] = {
    **{kind.__name__.lower(): kind for kind in (Standardise, MFCC, Edge, Linear, Pad, Flip)},
    "average": Average,
    "transpose": Transpose,
    "time_first": TimeFirst,
    "channels": Channels,
}
_NAMES = {kind: name for name, kind in _KINDS.items()}


class Settled(tuple[Step, ...]):
    """Steps that a Classifier has accepted, so that the order of the axes is no longer in doubt."""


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


def are_named(steps: Sequence[Step]) -> bool:
    """Whether none is a function. Then they have gradients, keep no state and can be saved."""
    return all(type(step) in _NAMES for step in steps)


def with_gradient(steps: Sequence[Any], batch: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
    """The prepared batch, and a function from a gradient there to that at the batch."""
    if not are_named(steps):
        raise NotImplementedError("`prepare` is a function.")
    stages = list(accumulate(steps, lambda x, step: step(x), initial=batch))

    def back(gradient: Floats) -> Floats:
        for step, x in zip(reversed(steps), reversed(stages[:-1]), strict=True):
            gradient = step.gradient(x, gradient)
        return gradient

    return np.asarray(stages[-1], np.float32), back


def seen(steps: Sequence[Step], cells: Floats) -> Mask:
    """Which of a window's (frames, bands) cells are left when the steps have cropped it."""
    # Cells that only count towards a mean and a deviation are not seen.
    steps = [step for step in steps if not isinstance(step, Standardise) or step.mean is not None]
    kept = np.ones(cells.shape, bool)
    if are_named(steps) and not any(isinstance(step, Pad) for step in steps):
        return kept
    cells = pinned(cells)
    low, high = cells[0, :2]
    original = apply(steps, np.stack([cells, cells]))

    def matters(part: tuple[slice, ...]) -> bool:
        changed = cells.copy()
        changed[part] = np.random.RandomState(0).uniform(low, high, changed[part].shape)
        changed[0, :2] = low, high
        return not np.array_equal(apply(steps, np.stack([changed, changed])), original)

    def trim(axis: int, end: Callable[[int], slice]) -> None:
        def part(count: int) -> tuple[slice, ...]:
            return (slice(None),) * axis + (end(count),)

        if not matters(part(1)):
            counts = range(1, cells.shape[axis])
            kept[part(bisect(counts, False, key=lambda count: matters(part(count))))] = False

    for axis in (0, 1):
        trim(axis, slice)
        trim(axis, lambda count: slice(-count, None))
    return kept


def pad_short_clips(steps: Sequence[Step], frames: int | None) -> bool:
    """Whether a step, and not added silence, is what brings a short clip to the window's length."""
    return bool(frames) and any(isinstance(step, Pad) and step.frames == frames for step in steps)


def settle_order(steps: Sequence[Step]) -> bool:
    """Whether the user has said which of time and frequency comes first."""
    return not are_named(steps) or any(isinstance(step, Transpose | TimeFirst) for step in steps)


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
