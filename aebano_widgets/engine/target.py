"""The one number that is explained, and how a change in it is scored."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from ..arrays import Floats
from ..models.outputs import Scores

NEGLIGIBLE = 1e-3
"""A change among probabilities below this counts for nothing."""

_FLOOR = float(logit(NEGLIGIBLE))
_TINY = 1e-300
_DECIDED = 30.0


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
    """A drop in log-odds on the scale of colours: 2 gives 0.5, and 18 gives 0.9."""
    return np.asarray(log_odds_drop / (2 + np.abs(log_odds_drop)))


def moved(fall: Floats) -> Floats:
    """A fall in probability on the scale of colours: 0.01 gives 0.05, 0.1 0.36, and 1 gives 1."""
    return np.asarray(1.25 * fall / (0.25 + np.abs(fall)))


class Changes(NamedTuple):
    """What some edits did to the target. The arrays have one shape."""

    p_original: Floats
    p_perturbed: Floats
    npir: Floats
    npirp: Floats
    log_odds_drop: Floats


@dataclass(frozen=True)
class Target:
    """A class, or one class rather than a `rival`. Scores are (..., classes)."""

    coi: int
    rival: int | None = None
    exclusive: bool = False
    """Whether the classes' probabilities sum to 1."""

    @classmethod
    def of(cls, coi: int, rival: int | None, probabilities: Floats) -> "Target":
        """For the model that gave those (..., classes) probabilities."""
        return cls(coi, rival, bool(np.allclose(probabilities.sum(-1), 1, atol=1e-4)))

    def log_odds(self, scores: Scores) -> Floats:
        """Of the class, never below those of a negligible one; or of the class against its rival,
        from which whatever raises both alike drops out."""
        if self.rival is None:
            return np.asarray(np.maximum(scores.log_odds[..., self.coi], _FLOOR))
        pair = [self.coi, self.rival]
        both = scores.log_odds[..., pair]
        if self.exclusive:
            both = -np.logaddexp(0, -both)
        return np.asarray(np.clip(both[..., 0] - both[..., 1], -_DECIDED, _DECIDED))

    def probability(self, scores: Scores) -> Floats:
        """Of the class; or the chance that it is the class, were it either that or its rival."""
        if self.rival is None:
            return scores.probabilities[..., self.coi]
        return np.asarray(expit(self.log_odds(scores)))

    def changes(self, before: Scores, after: Scores) -> Changes:
        """The scores of edits that turned `before` into each of `after`."""
        a, b = np.broadcast_arrays(self.probability(before), self.probability(after))
        drop = self.log_odds(before) - self.log_odds(after)
        if self.rival is not None:
            both = np.maximum(before.probabilities, after.probabilities)[
                ..., [self.coi, self.rival]
            ]
            heard = both.max(-1) >= NEGLIGIBLE
            b, drop = np.where(heard, b, a), drop * heard
        precision = npirp(before.probabilities, after.probabilities, self.coi)
        return Changes(a, b.copy(), npir(a, b), precision, drop)

    def weights(self, outputs: int, softmax_of: Floats | None = None) -> Floats:
        """(n, outputs) weights on raw outputs, whose sum rises with the target.

        Given the (n, classes) probabilities that a softmax made, it has the slope of the log-odds.
        """
        if outputs == 1:
            return np.array([[1.0 if self.coi else -1.0]], np.float32)
        own = np.eye(1, outputs, self.coi, np.float32)
        if self.rival is not None:
            return own - np.eye(1, outputs, self.rival, np.float32)
        if softmax_of is None:
            return own
        others = (softmax_of + _TINY) * (1 - own)
        return np.asarray(own - others / others.sum(axis=1, keepdims=True), np.float32)
