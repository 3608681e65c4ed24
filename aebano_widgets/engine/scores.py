"""nPIR and nPIRP: how much a perturbation moved a class, and that class alone."""

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats


def npir(original: ArrayLike, perturbed: ArrayLike) -> Floats:
    """PIR / (1 + |PIR|) with PIR = (a - b)(a/b + b/a), in [-1, 1]. Positive if b is lower.

    >>> round(float(npir(0.7, 0.4)), 6)
    0.410526
    """
    a, b = np.asarray(original, np.float64), np.asarray(perturbed, np.float64)
    # Multiplied through by the ratio, which needs no epsilon where a probability is 0.
    with np.errstate(invalid="ignore"):
        ratio = np.minimum(a, b) / np.maximum(a, b)
        change = (a - b) * (1 + ratio**2)
        return np.where(a == b, 0.0, change / (ratio + np.abs(change)))


def npirp(original: ArrayLike, perturbed: ArrayLike, coi: int) -> Floats:
    """In [-1, 1], for (..., classes) probabilities: 1 if only the coi was affected."""
    weighted = np.asarray(original, np.float64) * npir(original, perturbed)
    rest = np.maximum(np.delete(weighted, coi, axis=-1), 0).sum(-1)
    return npir(np.abs(weighted[..., coi]), rest)


def squash(log_odds_drop: Floats) -> Floats:
    """A drop in log-odds on nPIR's scale of colours: 2 gives 0.5, and 18 gives 0.9."""
    return np.asarray(log_odds_drop / (2 + np.abs(log_odds_drop)))
