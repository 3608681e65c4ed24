"""The scores of one patch, of one sound, and of one selection."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints
from .target import moved, squash

KINDS = ("event", "tone", "background", "silence")
NEUTRAL = 0.05
"""An influence nearer to 0 than this neither supports nor opposes."""

_CERTAIN = 0.99
_HIDDEN = 0.1
_IMPROBABLE = 0.01


@dataclass(frozen=True, eq=False)
class PatchResult:
    """The features of one patch at the chosen k. Entry i of a score is feature i + 1.

    Under `sounds` the patches share their ids, and each has an entry for every sound: what
    removing the whole sound does to this patch's window.
    """

    index: int
    k: int
    """The k that was chosen. A cluster that is absent from the patch leaves fewer features."""
    spreads: dict[int, float]
    """max nPIR - min nPIR, for each k that was tried."""
    feature_map: Ints
    """(new frames, bands) ids from 1."""
    p_original: float
    p_perturbed: Floats
    npir: Floats
    npirp: Floats
    log_odds_drop: Floats
    silent: bool
    """Digital silence that the perturbation leaves as it is: one feature, left out of means."""
    quiet: bool
    """So faint that muting barely lowers it."""
    padded: bool
    relevance: Floats | None = None
    """The method's own map, if it has one: (new frames, bands)."""
    target: Floats | None = None
    """(frames, bands) levels that a perturbed cell took, in the first draw. None for `remove`."""
    beneath: Ints | None = None
    """Under `sounds`, the (new frames, bands) id of the sound whose background lies there."""
    profile: Floats | None = None
    """(bands,) sums over its frames: of the method's own map, or else of the drop in log-odds,
    averaged over every k. The chosen k is often 2, which would blur a tone over half the bands."""

    @cached_property
    def features(self) -> list[int]:
        """The ids that have cells here."""
        maps = [self.feature_map, *([] if self.beneath is None else [self.beneath])]
        counts = sum(np.bincount(ids.ravel(), minlength=len(self.npir) + 1) for ids in maps)
        return [int(feature) for feature in np.flatnonzero(counts) if feature]

    @property
    def saturated(self) -> bool:
        """The model is so sure that nPIR hides its changes."""
        return not self.silent and is_saturated(self.p_original, self.npir)

    @property
    def rounded(self) -> bool:
        """Saturated, and every probability was rounded to 1, so not even the log-odds move."""
        return self.saturated and self.p_original == 1 and not self.log_odds_drop.any()

    @property
    def improbable(self) -> bool:
        """The class is so unlikely here that the scores mean little."""
        return self.p_original < _IMPROBABLE

    @property
    def influence(self) -> Floats:
        """In [-1, 1]: how far each feature moves the probability or, if saturated, the log-odds."""
        if self.saturated:
            return squash(self.log_odds_drop)
        return moved(self.p_original - self.p_perturbed)


def is_saturated(p_original: float, npir: Floats) -> bool:
    return bool(p_original >= _CERTAIN and np.abs(npir).max() < _HIDDEN)


@dataclass(frozen=True)
class SoundResult:
    """One sound. Its scores are of the whole range, and are the model's own for that audio."""

    kind: str
    """One of `KINDS`."""
    share: float
    """Of the class's score; negative if the sound speaks against the class."""
    p_alone: float
    p_without: float
    npir: float
    npirp: float
    log_odds_drop: float
    start_s: float
    """With the next three, the box that holds nearly all of it."""
    end_s: float
    low_hz: float
    high_hz: float


@dataclass(frozen=True)
class Findings:
    """What `sounds` found. Sound i + 1 is entry i, and the strongest support comes first."""

    sounds: tuple[SoundResult, ...]
    supporting: tuple[int, ...]
    """The smallest set found that carries the class. Empty if nothing moves the score."""
    opposing: tuple[int, ...]
    p_original: float
    p_alone: float
    """From the supporting sounds alone."""
    p_without: float
    log_odds_drop: float


@dataclass(frozen=True)
class Effect:
    """What perturbing a whole selection at once does to the class of interest."""

    patch: int | None
    """None for the pooled score: of the whole range under `sounds`, or else of the patches that
    the selection touches, which are in `parts`."""
    p_original: float
    p_perturbed: float
    npir: float
    npirp: float
    log_odds_drop: float
    parts: "tuple[Effect, ...]" = ()
    probabilities: Floats | None = field(default=None, compare=False, repr=False)
    """(classes,) of the whole range, with the selection perturbed."""
    curve: Floats | None = field(default=None, compare=False, repr=False)
    """What then becomes of `Explanation.curve`."""
