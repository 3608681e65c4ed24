"""Probabilities and log-odds from raw outputs, and the one pool over windows and frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit

from ..arrays import Floats

# Half the step from 1 to the next number below it, in float32 and in float64.
_COARSE, _FINE = 2.0**-25, 2.0**-54


@dataclass(frozen=True, eq=False)
class Resolution:
    """How near to 0 and to 1 a model's probabilities still mean something, for each output.

    Log-odds stop there, so that the last step to 0 or 1, which is rounding, is a small one.
    """

    low: Floats | float = _COARSE
    high: Floats | float = _COARSE
    exclusive: bool = False
    """Whether the classes sum to 1. The others then show what rounding to 1 has hidden."""

    @classmethod
    def of(cls, p: Floats) -> "Resolution":
        """What (n, outputs) probabilities of test sounds give evidence for."""
        p = np.clip(p.astype(np.float64), 0, 1)
        exclusive = p.shape[1] > 1 and np.allclose(p.sum(1), 1, rtol=0, atol=1e-6)
        small, large = ((each > 0) & (each < _COARSE) for each in (p, 1 - p))
        # A column that is 1 minus something moves in the steps of that subtraction.
        between = [(p % (2 * step) > 0).any(0) & small.any() for step in (_FINE, _COARSE)]
        low = np.select(between, [np.finfo(np.float32).tiny, _FINE], _COARSE)
        return cls(low, np.where(large.any(0), _FINE, _COARSE), bool(exclusive))

    def log_odds(self, p: Floats) -> Floats:
        yes = np.maximum(p, self.low)
        return np.asarray(
            np.log(yes / (others(yes) if self.exclusive else np.maximum(1 - p, self.high)))
        )


@dataclass(frozen=True, eq=False)
class Scores:
    """Float64 arrays of the same shape, (..., classes)."""

    probabilities: Floats
    log_odds: Floats
    binary: bool = False
    """Whether the two classes are a single output's "no" and "yes"."""

    @classmethod
    def of(cls, raw: Floats, link: str | None, resolution: Resolution | None = None) -> "Scores":
        """From (..., outputs) logits or, with no `link`, probabilities."""
        x = raw.astype(np.float64)
        if link == "softmax":
            weights = np.exp(np.maximum(x - x.max(-1, keepdims=True), -690))
            p = weights / weights.sum(-1, keepdims=True)
            log_odds = np.log(weights) - np.log(np.maximum(others(weights), 1e-300))
        elif link == "sigmoid":
            p, log_odds = expit(x), x
        else:
            p = np.clip(x, 0, 1)
            log_odds = (resolution or Resolution()).log_odds(p)
        return cls._pair(p, log_odds) if raw.shape[-1] == 1 else cls(p, log_odds)

    @classmethod
    def _pair(cls, p: Floats, log_odds: Floats) -> "Scores":
        no = np.where(p < 0.5, 1 - p, expit(-log_odds))
        return cls(np.concatenate([no, p], -1), np.concatenate([-log_odds, log_odds], -1), True)

    @classmethod
    def joined(cls, rows: Sequence["Scores"]) -> "Scores":
        both = np.concatenate([[row.probabilities, row.log_odds] for row in rows], axis=1)
        return cls(both[0], both[1], rows[0].binary)

    def __getitem__(self, index: Any) -> "Scores":
        return Scores(self.probabilities[index], self.log_odds[index], self.binary)


def pool(scores: Scores, weights: ArrayLike | None, how: str, axis: int = 0) -> Scores:
    """The "mean" or the "max" of the probabilities along an axis of windows, frames or draws.

    `weights` has one value for each of them, and counts only in the mean. Log-odds are pooled
    as such, so they still move where the probabilities have rounded to 1.
    """
    p, log_odds = (np.moveaxis(v, axis, 0) for v in (scores.probabilities, scores.log_odds))
    if scores.binary:
        p, log_odds = p[..., 1:], log_odds[..., 1:]
    if how == "max" or len(p) == 1:
        p, log_odds = p.max(0), log_odds.max(0)
    else:
        shares = np.ones(len(p)) if weights is None else np.asarray(weights, np.float64)
        shares = (shares / shares.sum()).reshape(-1, *[1] * (p.ndim - 1))
        # Taken from the first row, so that the mean of equal rows is that row to the last bit.
        p = np.clip(p[0] + (shares * (p - p[0])).sum(0), 0, 1)
        yes = -np.logaddexp(0, -log_odds)
        yes, no = (_log_mean(side, shares) for side in (yes, yes - log_odds))
        log_odds = np.where((log_odds == log_odds[0]).all(0), log_odds[0], yes - no)
    return Scores._pair(p, log_odds) if scores.binary else Scores(p, log_odds)


def _log_mean(logs: Floats, shares: Floats) -> Floats:
    """As `scipy.special.logsumexp`, whose checks take longer than a small model's pass."""
    top = logs.max(0)
    return np.asarray(top + np.log((shares * np.exp(logs - top)).sum(0)))


def as_array(values: Any) -> NDArray[Any]:
    """A PyTorch tensor too, which NumPy refuses while it has a gradient or is on a GPU."""
    if isinstance(values, list | tuple):
        return np.array([as_array(row) for row in values])
    return np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)


def others(values: Floats) -> Floats:
    """For each class the sum of the rest, without the cancellation in total minus own."""
    sums: Floats = values.sum(-1, keepdims=True) - values
    top = np.abs(values).argmax(-1)[..., None]
    rest = values.copy()
    np.put_along_axis(rest, top, 0, -1)
    np.put_along_axis(sums, top, rest.sum(-1, keepdims=True), -1)
    return sums
