"""From what a model returns to probabilities and log-odds, refusing what is neither."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, log_expit, logsumexp

from ..arrays import Floats
from ..errors import ModelError

_USE_ACTIVATION = (
    'For logits pass activation="softmax" (one class at a time) or "sigmoid" (several at once); '
    "for other scores, pass as activation a function that maps them to 0-1."
)


@dataclass(frozen=True, eq=False)
class Scores:
    """Float64 arrays of the same shape, (..., classes)."""

    probabilities: Floats
    log_odds: Floats
    binary: bool = False
    """Whether the two classes are a single output's "no" and "yes"."""

    @classmethod
    def of(cls, raw: Floats, link: str | None) -> "Scores":
        """From (..., outputs) logits or, with no `link`, probabilities."""
        x = raw.astype(np.float64)
        if link == "softmax":
            weights = np.exp(np.maximum(x - x.max(-1, keepdims=True), -690))
            p = weights / weights.sum(-1, keepdims=True)
            log_odds = np.log(weights) - np.log(np.maximum(_others(weights), 1e-300))
        elif link == "sigmoid":
            p, log_odds = expit(x), x
        else:
            p = np.clip(x, 0, 1)
            log_odds = _rounded_log_odds(p, np.finfo(raw.dtype))
        return cls._pair(p, log_odds) if raw.shape[-1] == 1 else cls(p, log_odds)

    @classmethod
    def _pair(cls, p: Floats, log_odds: Floats) -> "Scores":
        no = np.where(p < 0.5, 1 - p, expit(-log_odds))
        return cls(np.concatenate([no, p], -1), np.concatenate([-log_odds, log_odds], -1), True)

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
        yes, no = (logsumexp(log_expit(side), 0, shares) for side in (log_odds, -log_odds))
        log_odds = np.where((log_odds == log_odds[0]).all(0), log_odds[0], yes - no)
    return Scores._pair(p, log_odds) if scores.binary else Scores(p, log_odds)


def _others(weights: Floats) -> Floats:
    """For each class the sum of the rest, without the cancellation in total minus own."""
    others: Floats = weights.sum(-1, keepdims=True) - weights
    top = weights.argmax(-1)[..., None]
    rest = weights.copy()
    np.put_along_axis(rest, top, 0, -1)
    np.put_along_axis(others, top, rest.sum(-1, keepdims=True), -1)
    return others


def _rounded_log_odds(p: Floats, precision: "np.finfo[Any]") -> Floats:
    # Where the classes sum to 1, the others still show what rounding to 1 has hidden.
    others = _others(p)
    exclusive = (np.abs(others + p - 1) < 4 * precision.eps) & (others > 0)
    no = np.where(exclusive, others, np.maximum(1 - p, precision.epsneg / 2))
    floor = max(1e-300, float(precision.tiny))
    return np.asarray(np.log(np.maximum(p, floor)) - np.log(np.maximum(no, floor)))


def to_scores(raw: Floats, link: str | None) -> Scores:
    """The mean over the draws of (draws, n, outputs)."""
    return pool(Scores.of(raw, link), None, "mean")


def named_rows(result: Any) -> list[dict[str, float]] | None:
    """Each row's scores by label, if the model returned label-and-score dicts."""
    if not isinstance(result, list | tuple) or not result:
        return None
    if all(isinstance(row, Mapping) and "label" not in row for row in result):
        return [{str(label): score for label, score in row.items()} for row in result]
    rows = [[row] if isinstance(row, Mapping) else row for row in result]
    if all(isinstance(row, list | tuple) and row and isinstance(row[0], Mapping) for row in rows):
        return [{str(item["label"]): item["score"] for item in row} for row in rows]
    return None


def in_label_order(rows: list[dict[str, float]], labels: Sequence[str]) -> Floats:
    """(n, classes) from scores by label, which must be complete."""
    for row in rows:
        if extra := set(row) ^ set(labels):
            raise ModelError(
                f"The model must score the same labels every time, but {min(extra)!r} is in only "
                "some of its results or not among `labels`. For a Hugging Face pipeline, pass "
                "top_k=None."
            )
    # Such scores were float32 before they became Python numbers.
    return np.array([[row[label] for label in labels] for row in rows], np.float32)


def as_array(values: Any) -> NDArray[Any]:
    """A PyTorch tensor too, which NumPy refuses while it has a gradient or is on a GPU."""
    return np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)


def as_matrix(result: Any, n: int) -> Floats:
    """(n, outputs) floats from an array or tensor."""
    try:
        scores = as_array(result)
    except (ValueError, TypeError, RuntimeError):
        scores = np.asarray(None)
    if scores.dtype.kind != "f":
        raise ModelError(
            f"The model must return one array of float scores, (n, classes), not "
            f"{type(result).__name__} of {scores.dtype}. Pass a function that picks out the "
            "scores, such as predict_proba in place of predict."
        )
    sizes = [size for size in scores.shape if size != 1]
    if sizes[:1] != [n] or len(sizes) > 2:
        raise ModelError(
            f"The model returned shape {scores.shape} for a batch of {n}, but it must return "
            f"({n}, classes): one row for each window. Average over time if it scores frames."
        )
    return scores.reshape(n, -1).astype(np.promote_types(scores.dtype, np.float32))


def check_values(raw: Floats, link: str | None) -> None:
    """Refuse NaN, and anything outside 0-1 that is meant as a probability."""
    if not np.isfinite(raw).all():
        raise ModelError(
            "The model returned NaN or infinite scores. Check that the front end and `prepare` "
            "match its training, and that nothing in it divides by zero or takes log(0) on "
            "silent or flat input (add a small epsilon)."
        )
    if link is None and (raw.min() < -1e-6 or raw.max() > 1 + 1e-6):
        raise ModelError(
            f"The model's outputs run from {raw.min():.3g} to {raw.max():.3g}, so they are not "
            f"probabilities. {_USE_ACTIVATION}"
        )


def check_link(raw: Floats, link: str | None) -> None:
    """Refuse an activation that makes no sense for outputs like these."""
    if link == "softmax" and raw.shape[1] == 1:
        raise ModelError('Softmax of one output is always 1. Use "sigmoid" for a binary model.')
    if link and raw.shape[1] > 1 and raw.min() >= 0 and np.allclose(raw.sum(1), 1, atol=1e-4):
        raise ModelError("The model already returns probabilities. Leave out activation=.")


def unbounded_error() -> ModelError:
    """For a network whose last layer is linear, whatever values it happens to give."""
    return ModelError(f"The model ends in a linear layer, so it returns logits. {_USE_ACTIVATION}")


def looks_ranked(raw: Floats) -> bool:
    """Whether every row is in order of size, although the rows differ."""
    steps = np.diff(raw, axis=1)
    ordered = (steps <= 0).all() or (steps >= 0).all()
    distinct = np.count_nonzero(steps, axis=1).max() >= 2
    # Sorting would not leave a column constant, or in a fixed ratio to the next.
    ratios = np.diff(np.log(np.abs(raw) + 1e-30), axis=1)
    varied = np.count_nonzero(np.ptp(ratios, axis=0) > 1e-4) >= 2
    return bool(ordered and distinct and varied and np.count_nonzero(np.ptp(raw, axis=0)) >= 3)
