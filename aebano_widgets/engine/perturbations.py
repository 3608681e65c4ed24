"""What a feature's cells become, and by default. To add a perturbation, write and list a class."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, Protocol
from weakref import WeakKeyDictionary

import numpy as np
from scipy.ndimage import gaussian_filter

from ..arrays import Floats, Mask
from ..audio import signals
from ..audio.clip import Clip, Patch
from ..audio.recording import Excerpt
from ..audio.separation import LOWERED_DB
from ..errors import one_of
from ..models.classifier import Classifier
from .edits import LevelEdits

MEMORY = 32
"""How many earlier patches a perturbation may look at."""
# Models that normalise score under 0.1 in `_ignores_muting`, and others over 0.4.
_DEAF_BELOW = 0.2
_ROUNDING = 1e-3
_chosen: WeakKeyDictionary[Classifier, tuple[object, str]] = WeakKeyDictionary()


class Fill(Protocol):
    """What cells can be set to. Its repr must show its settings, as that is part of a cache key."""

    name: ClassVar[str]
    random: ClassVar[bool]
    """Whether the target depends on the seed and the draw."""

    def target(self, patch: Patch, earlier: Iterable[Patch], seed: int, draw: int) -> Floats:
        """(frames, bands) levels, were every cell perturbed. `earlier` runs back in time."""


class Perturbation(Fill, Protocol):
    """A fill that users can choose."""

    title: ClassVar[str]
    summary: ClassVar[str]


def seen(patch: Patch) -> Floats:
    """The cells that the model is given, on the absolute scale of levels."""
    return np.asarray(patch.cells + (patch.level.max() - patch.cells.max()))


@dataclass(frozen=True)
class Remove:
    """It has no target levels, as it works on the clip's `Separation`."""

    name: ClassVar[str] = "remove"
    title: ClassVar[str] = "Remove"
    summary: ClassVar[str] = "Takes a sound out, and leaves the recording's own background."


@dataclass(frozen=True)
class Mute:
    name: ClassVar[str] = "mute"
    title: ClassVar[str] = "Mute"
    summary: ClassVar[str] = f"Lowers the feature by {LOWERED_DB} dB."
    random: ClassVar[bool] = False

    def target(self, patch: Patch, earlier: Iterable[Patch], seed: int, draw: int) -> Floats:
        if patch.constant:
            return patch.level
        return patch.frontend.louder(patch.level, -LOWERED_DB).astype(np.float32)


@dataclass(frozen=True)
class Flatten:
    name: ClassVar[str] = "flatten"
    title: ClassVar[str] = "Flatten"
    summary: ClassVar[str] = "Sets the feature to one level: removes texture and fills silence."
    random: ClassVar[bool] = False

    def target(self, patch: Patch, earlier: Iterable[Patch], seed: int, draw: int) -> Floats:
        sounding = next((p for p in earlier if not p.constant), None) if patch.constant else patch
        if sounding is None:
            return patch.level
        return np.full_like(patch.level, seen(sounding).mean(dtype=np.float64))


@dataclass(frozen=True)
class Noise:
    name: ClassVar[str] = "noise"
    title: ClassVar[str] = "Noise"
    summary: ClassVar[str] = "Adds Gaussian noise to each cell, as in the A-EBAnO thesis."
    random: ClassVar[bool] = True

    def target(self, patch: Patch, earlier: Iterable[Patch], seed: int, draw: int) -> Floats:
        if patch.constant:
            return patch.level
        # RandomState, as NumPy promises never to change its streams.
        field = np.random.RandomState([seed, patch.index, draw]).standard_normal(patch.level.shape)
        noisy: Floats = seen(patch) + field * patch.cells.std(dtype=np.float64)
        return noisy.astype(np.float32)


@dataclass(frozen=True)
class Silence:
    name: ClassVar[str] = "silence"
    random: ClassVar[bool] = False

    def target(self, patch: Patch, earlier: Iterable[Patch], seed: int, draw: int) -> Floats:
        floor: Floats = patch.frontend.compress(np.zeros(patch.level.shape))
        return floor.astype(np.float32)


@dataclass(frozen=True)
class Mean:
    name: ClassVar[str] = "mean"
    random: ClassVar[bool] = False

    def target(self, patch: Patch, earlier: Iterable[Patch], seed: int, draw: int) -> Floats:
        # Flattening, but with no earlier patch to fill digital silence from.
        return Flatten().target(patch, (), seed, draw)


@dataclass(frozen=True)
class Blur:
    name: ClassVar[str] = "blur"
    random: ClassVar[bool] = False

    def target(self, patch: Patch, earlier: Iterable[Patch], seed: int, draw: int) -> Floats:
        blurred: Floats = gaussian_filter(seen(patch), 6)
        return blurred


FILLS: tuple[Fill, ...] = (Silence(), Mean(), Blur())
"""Three ways of taking cells out altogether. A model can react to the way as much as to their
absence, so whatever judges a map averages over all three."""

_OFFERED: list[Perturbation | Remove] = [Remove(), Mute(), Flatten(), Noise()]
PERTURBATIONS = {perturbation.name: perturbation for perturbation in _OFFERED}


def find_perturbation(name: str) -> Perturbation | Remove:
    return PERTURBATIONS[one_of("perturbation", name, PERTURBATIONS)]


def is_quiet(patch: Patch) -> bool:
    """Whether a patch is so near the front end's floor that muting lowers no cell by 6 dB."""
    frontend, loudest = patch.frontend, patch.level.max(keepdims=True)
    six_db = np.diff(frontend.compress(1e6 * np.array([1, frontend.gain(6)])))
    return bool(loudest - frontend.louder(loudest, -LOWERED_DB) < six_db)


def default_perturbation(classifier: Classifier) -> str:
    """Muting, unless the model takes edges or normalises each frame or band, which undoes it."""
    stamp = classifier.stamp()
    if classifier not in _chosen or _chosen[classifier][0] != stamp:
        deaf = classifier.undoes_muting or _ignores_muting(classifier, classifier.trial_frames)
        _chosen[classifier] = stamp, Flatten.name if deaf else Mute.name
    return _chosen[classifier][1]


def _ignores_muting(classifier: Classifier, frames: int) -> bool:
    frontend = classifier.frontend
    muted, flattened = _responses(classifier, classifier.example(frames))
    if (unstirred := flattened.max(axis=0) <= _ROUNDING + muted.max() / 10).any():
        # A detector of tones or onsets may lie idle on noise.
        sweep = Excerpt(signals.sweeps(frontend.n_samples(frames), frontend.sr))
        again = _responses(classifier, Clip(sweep, frontend))
        muted[:, unstirred], flattened[:, unstirred] = (each[:, unstirred] for each in again)
    # The middle halves decide, and then all parts, for a model that listens only elsewhere.
    pairs = (muted[0], flattened[0]), (muted.max(axis=0), flattened.max(axis=0))
    return any(((by < _DEAF_BELOW * than) & (than > _ROUNDING)).any() for by, than in pairs)


def _responses(classifier: Classifier, clip: Clip) -> tuple[Floats, Floats]:
    """The largest change in log-odds from muting, and from flattening, parts of the patch.

    Rows are the middle half, the outer half and (muting only) all; columns are frames and bands.
    """
    patch = clip.patch(0)
    frames, bands = patch.shape
    middle = np.zeros((2, frames, bands), bool)
    middle[0, frames // 4 : frames - frames // 4] = True
    middle[1, :, bands // 4 : bands - bands // 4] = True
    masks = np.concatenate([middle, ~middle, np.ones_like(middle)])
    original = classifier.scores(classifier.run(clip.inputs([patch.own]))).log_odds

    def largest(masks: Mask, fill: Fill) -> Floats:
        edits = LevelEdits([patch], masks, [fill.target(patch, (), 0, 0)], fill.name)
        pairs = (
            edits.inputs(clip, [(n, patch.own), (n + 1, patch.own)])
            for n in range(0, len(masks), 2)
        )
        changes = (classifier.scores(classifier.run(pair)).log_odds - original for pair in pairs)
        return np.array([np.abs(change).max(axis=1) for change in changes])

    return largest(masks, Mute()), largest(masks[:4], Flatten())
