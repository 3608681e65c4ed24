"""The scores of one patch, and of one selection."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from .scores import squash

_CERTAIN = 0.99
_HIDDEN = 0.1
_IMPROBABLE = 0.01


@dataclass(frozen=True, eq=False)
class PatchResult:
    """The features of one patch at the chosen k. Entry i of a score is feature i + 1."""

    index: int
    k: int
    """The k that was chosen. A cluster that is absent from the patch leaves fewer features."""
    spreads: dict[int, float]
    """max nPIR - min nPIR, for each k that was tried."""
    feature_map: Ints
    """(new frames, bands) ids from 1."""
    relevance: Floats | None
    """A map method's own map, of the same shape."""
    target: Floats
    """(frames, bands) levels that a perturbed cell took, in the first draw."""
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
        """What to show first, in [-1, 1]: nPIR or, if saturated, the squashed log-odds drop."""
        return squash(self.log_odds_drop) if self.saturated else self.npir


def is_saturated(p_original: float, npir: Floats) -> bool:
    return bool(p_original >= _CERTAIN and np.abs(npir).max() < _HIDDEN)


@dataclass(frozen=True)
class Effect:
    """What perturbing a whole selection at once does to the class of interest."""

    patch: int | None
    """None for the mean over the patches that the selection touches, which are in `parts`."""
    p_original: float
    p_perturbed: float
    npir: float
    npirp: float
    log_odds_drop: float
    parts: "tuple[Effect, ...]" = ()
