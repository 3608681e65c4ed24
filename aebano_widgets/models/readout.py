"""From whatever a model returns to raw outputs, (n, outputs), and the way back for gradients."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_expit

from ..arrays import Floats
from ..errors import ModelError
from . import outputs
from .outputs import Scores

Activation = str | Callable[[Floats], Any] | None

_USE_ACTIVATION = (
    'For logits pass activation="softmax" (one class at a time) or "sigmoid" (several at once); '
    "for other scores, pass as activation a function that maps them to 0-1."
)
_MAX_JACOBIAN = 2048
_STEP = 1e-3
_SATURATED = 1e-9


class Readout:
    """Applies the activation function, and pools the scores of a model's own frames.

    The *native* output is the backend's, as an array.
    """

    def __init__(
        self, activation: Activation, labels: tuple[str, ...] | None, pool: str | None, whole: bool
    ) -> None:
        self.labels, self._pool, self._whole_clips = labels, pool, whole
        self.function = activation if callable(activation) else None
        self._link = activation if isinstance(activation, str) else None
        self._ending: str | None = None
        self._class_axis: int | None = None
        self._framed = False

    @property
    def detector(self) -> bool:
        return len(self.labels or ()) == 1

    @property
    def pool(self) -> str:
        return self._pool or ("max" if self.detector else "mean")

    @property
    def link(self) -> str | None:
        """How raw outputs become probabilities. Pooled frames are log-odds."""
        return "sigmoid" if self._link and self._framed else self._link

    def learn(self, ending: str | None, native: Floats) -> None:
        """Take note of how the model ends, and refuse an activation that makes no sense."""
        if ending == "linear":
            if not (self._link or self.function):
                raise ModelError(
                    f"The model ends in a linear layer, so it returns logits. {_USE_ACTIVATION}"
                )
        elif ending:
            if self._link not in (None, ending):
                raise ModelError(f"The model already ends in {ending}. Leave out activation=.")
            self._ending, self._link = ending, None if self.function else ending
        values = self._frames(self._activated(native))
        width = values.shape[-1]
        if self._link == "softmax" and width == 1:
            raise ModelError('Softmax of one output is always 1. Use "sigmoid" for a binary model.')
        normalised = values.min() >= 0 and np.allclose(values.sum(-1), 1, atol=1e-4)
        if self._link and not self._ending and width > 1 and normalised:
            raise ModelError("The model already returns probabilities. Leave out activation=.")

    def native(self, result: Any, n: int) -> Floats:
        if named := named_rows(result):
            self.labels = self.labels or tuple(sorted(named[0]))
            result = in_label_order(named, self.labels)
        return _floats(result, n)

    def __call__(self, native: Floats) -> Floats:
        values = self._frames(self._activated(native))
        _check_values(values, self._link)
        if not self._framed:
            return values[:, 0]
        pooled = outputs.pool(Scores.of(values, self._link), None, self.pool, axis=1)
        raw = pooled.log_odds if self._link else pooled.probabilities
        return raw[:, -values.shape[-1] :].astype(values.dtype)

    def probabilities(self, rows: Floats) -> Floats:
        """From (n, outputs) that the user's pipeline gave, before or after the activation."""
        if rows.min() >= 0 and rows.max() <= 1:
            return Scores.of(rows, None).probabilities
        if self.function:
            rows = _floats(self.function(rows), len(rows)).reshape(len(rows), -1)
        return Scores.of(rows, self._link).probabilities

    @property
    def is_plain(self) -> bool:
        """Whether raw outputs are the native ones, so that `back` needs only their shape."""
        return not (self.function or self._framed)

    def back(self, native: Floats, weights: Floats, for_map: bool) -> Floats:
        """From weights on the raw outputs to those on the native ones, by the chain rule.

        A class map is of logits, whatever an activation function makes of them. So `for_map`
        each of the function's outputs passes its weight on whole, shared among its inputs.
        """
        if self.is_plain:
            return weights.reshape(native.shape)
        activated = self._activated(native)
        frames = self._frames(activated)
        weights = self._unpool(frames, weights) if self._framed else weights[:, None]
        # Where each value went, to send its weight back the same way.
        places = self._frames(np.arange(activated.size).reshape(activated.shape))
        flat = np.empty(activated.size)
        flat[places] = weights
        rows = flat.reshape(len(native), -1)
        if self.function:
            pairs = zip(native, rows, strict=True)
            rows = np.stack([row @ self._jacobian(each, for_map) for each, row in pairs])
        return rows.reshape(native.shape).astype(np.float32)

    def _own(self, native: Floats) -> Floats:
        """What the model itself would return."""
        if self._ending == "softmax":
            return Scores.of(native, "softmax").probabilities
        return np.asarray(expit(native.astype(np.float64))) if self._ending else native

    def _activated(self, native: Floats) -> Floats:
        return self._apply(self._own(native)) if self.function else native

    def _apply(self, own: Floats) -> Floats:
        assert self.function
        one_axis = own[0].size == max(own.shape[1:], default=1)
        return _floats(self.function(own.reshape(len(own), -1) if one_axis else own), len(own))

    def _frames(self, values: NDArray[Any]) -> NDArray[Any]:
        """(n, frames, outputs). The classes are on the axis that fits the labels, or the last."""
        values = values.reshape(len(values), 1) if values.ndim == 1 else values
        if self._class_axis is None:
            sizes, count = values.shape[1:], len(self.labels or ())
            fitting = [axis for axis, size in enumerate(sizes, 1) if size == count]
            wide = [axis for axis, size in enumerate(sizes, 1) if size > 1]
            squeezed = wide if len(sizes) > 2 and len(wide) == 1 else []
            self._class_axis = (fitting or squeezed or [len(sizes)])[-1]
            several = values[0].size > values.shape[self._class_axis]
            self._framed = several or (self._whole_clips and len(sizes) > 1)
        values = np.moveaxis(values, self._class_axis, -1)
        return values.reshape(len(values), -1, values.shape[-1])

    def _unpool(self, frames: Floats, weights: Floats) -> Floats:
        """(n, frames, outputs) weights from those on the pooled outputs."""
        scores, width = Scores.of(frames, self._link), frames.shape[-1]
        odds = scores.log_odds[..., -width:] if self._link else frames
        if self.pool == "max":
            shares = np.arange(odds.shape[1])[:, None] == odds.argmax(1)[:, None]
        elif self._link:
            pooled = outputs.pool(scores, None, "mean", axis=1).log_odds[:, None, -width:]
            slopes = [log_expit(each) + log_expit(-each) for each in (odds, pooled)]
            shares = np.exp(slopes[0] - slopes[1]) / odds.shape[1]
        else:
            shares = np.full(odds.shape, 1 / odds.shape[1])
        own: Floats = shares * weights[:, None]
        if self._link != "softmax":
            return own
        return own - scores.probabilities * outputs.others(own / expit(-odds))

    def _jacobian(self, native: Floats, for_map: bool) -> Floats:
        """(outputs, inputs) of the activation function at one row, by central differences."""
        if native.size > _MAX_JACOBIAN:
            raise NotImplementedError("Make the activation function a part of the model.")
        steps = _STEP * np.eye(native.size).reshape(-1, *native.shape)

        def at(point: Floats) -> Floats:
            if for_map and self._ending:
                # A probability's logarithm moves with its own logit, and leaves the others alone.
                own = self._own(point[None])
                up, down = (self._apply(own * np.exp(side)) for side in (steps, -steps))
            else:
                up, down = (self._activated(point + side) for side in (steps, -steps))
            jacobian: Floats = (up - down).reshape(native.size, -1).T / (2 * _STEP)
            return jacobian

        jacobian = at(native)
        if not for_map:
            return jacobian
        for cooling in (0.1, 0):
            # A saturated output shows what it follows only at milder logits.
            if (flat := np.abs(jacobian).sum(1) < _SATURATED).any():
                jacobian[flat] = at(cooling * native)[flat]
        return np.asarray(jacobian / np.maximum(np.abs(jacobian).sum(1, keepdims=True), 1e-300))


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


def _floats(result: Any, n: int) -> Floats:
    try:
        scores = outputs.as_array(result)
    except (ValueError, TypeError, RuntimeError):
        scores = np.asarray(None)
    if scores.dtype.kind != "f":
        raise ModelError(
            f"The model must return one array of float scores, (n, classes), not "
            f"{type(result).__name__} of {scores.dtype}. Pick them out with output=, or pass "
            "another function, such as predict_proba in place of predict."
        )
    if scores.shape[:1] != (n,) or not scores.size:
        raise ModelError(
            f"The model returned shape {scores.shape} for a batch of {n}, but it must return "
            f"({n}, classes) or ({n}, frames, classes): one row for each window."
        )
    return scores.astype(np.promote_types(scores.dtype, np.float32))


def _check_values(values: Floats, link: str | None) -> None:
    if not np.isfinite(values).all():
        raise ModelError(
            "The model returned NaN or infinite scores. Check that the front end and `prepare` "
            "match its training, and that nothing in it divides by zero or takes log(0) on "
            "silent or flat input (add a small epsilon)."
        )
    if link is None and (values.min() < -1e-6 or values.max() > 1 + 1e-6):
        raise ModelError(
            f"The model's outputs run from {values.min():.3g} to {values.max():.3g}, so they are "
            f"not probabilities. {_USE_ACTIVATION}"
        )
