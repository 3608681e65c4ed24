"""Gradients at a patch's own cells, taken back through the `prepare` steps."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import Floats
from . import steps
from .classifier import Classifier
from .outputs import Scores

Back = Callable[[Floats], Floats]


def _back(step: Any) -> Back | None:
    """From slopes after the step to slopes before it, for a step that keeps cells apart."""
    if isinstance(step, steps.Flip | steps.TimeFirst | steps.Transpose):
        return step
    if isinstance(step, steps.Channels):
        return lambda slopes: slopes.sum(axis=-1)
    if isinstance(step, steps.Standardise) and step.std is not None:
        return steps.Standardise(0.0, step.std, epsilon=step.epsilon)
    return None


def has_slopes(classifier: Classifier, frames: int) -> bool:
    """Whether gradients reach the cells. They stop at NumPy code, and at rounding in a model."""
    if not classifier.network or callable(classifier.activation):
        return False
    if not all(map(_back, classifier.prepare)):
        return False
    cells = classifier.example(frames).patch(0).cells[None]
    try:
        slopes, _ = cell_slopes(classifier, cells, classifier.output_weights(0))
    except (LookupError, ValueError):  # An operation with no gradient.
        return False
    return bool(slopes.any())


def class_weights(classifier: Classifier, coi: int, probabilities: Floats) -> Floats:
    """(n, outputs) weights whose slope is that of the class's log-odds, at (n, classes)
    probabilities. Only under a softmax do the other classes count."""
    own = classifier.output_weights(coi)
    if classifier.link != "softmax":
        return np.repeat(own, len(probabilities), axis=0)
    rivals = (probabilities + 1e-300) * (1 - own)
    weights: Floats = own - rivals / rivals.sum(axis=1, keepdims=True)
    return weights.astype(np.float32)


def cell_slopes(classifier: Classifier, batch: Floats, weights: Floats) -> tuple[Floats, Scores]:
    """The slope of the raw outputs times `weights` at each of (n, frames, bands) cells, and the
    batch's scores. Slopes that are not finite become 0."""
    assert classifier.network
    slopes, raw = classifier.network.input_gradient(batch, weights)
    for back in map(_back, reversed(classifier.prepare)):
        assert back
        slopes = back(slopes)
    return np.where(np.isfinite(slopes), slopes, 0), classifier.scores(raw.reshape(len(batch), -1))
