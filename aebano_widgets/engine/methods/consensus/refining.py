"""Reordering a patch's cells, so that the top ones alone keep the class and their loss removes it.

Both ways of doing so work on *heights*: each cell's place, from near 0 for the least relevant to
near 1. They return the direction in which the heights should move.
"""

from typing import ClassVar, Protocol

import numpy as np
from scipy.special import expit

from ....arrays import Floats
from ....audio.clip import Patch
from ....threads import one_blas_thread
from ...features import ranks
from ...perturbations import FILLS, seen
from ...prober import Prober
from ...target import Target
from .smoothing import Smoother, standardised

_RATE = 0.08
_LAST_RATE = 0.25
_MOMENTUM = 0.4
_PULL = 0.04
_GOLDEN = (5**0.5 - 1) / 2


class Guide(Protocol):
    steps: ClassVar[int]

    def direction(self, heights: Floats, step: int) -> Floats: ...


def refine(start: Floats, guide: Guide, smooth: Smoother) -> Floats:
    """(new frames, bands) heights, from a first map of relevance."""
    heights = first = _heights(start)
    velocity = np.zeros_like(first)
    for step in range(guide.steps):
        direction = guide.direction(heights, step)
        direction /= np.abs(direction).max() or 1
        with one_blas_thread():
            velocity = _MOMENTUM * velocity + smooth(direction[None])[0]
        rate = _RATE * (1 - (1 - _LAST_RATE) * step / guide.steps)
        heights = _heights(heights + rate * standardised(velocity) + _PULL * (first - heights))
    return heights


def _heights(relevance: Floats) -> Floats:
    return (1 - ranks(relevance)).astype(np.float32)


def _thresholds(count: int, step: int) -> Floats:
    """(count, 1, 1) heights spread evenly from 0.05 to 0.95, and turned on with each step."""
    even: Floats = (np.arange(count) / count + step * _GOLDEN) % 1
    return (0.05 + 0.9 * even[:, None, None]).astype(np.float32)


class Gradients:
    """Follows the model's gradients, through masks with soft edges. At a hard edge the gradient
    tells of the edge, and little of the cells behind it."""

    steps: ClassVar[int] = 24
    _softness = 0.08

    def __init__(self, prober: Prober, patch: Patch, target: Target) -> None:
        self._prober, self._patch, self._target = prober, patch, target
        self._sound = seen(patch)
        # The patch itself, upside down and half a window late: texture that says nothing, where
        # the other fills are all smooth.
        displaced = np.roll(self._sound[:, ::-1], len(self._sound) // 2, axis=0)
        fills = [*(fill.target(patch, (), 0, 0) for fill in FILLS), displaced]
        self._excess = (self._sound - np.stack(fills * 2))[:, patch.skip :].astype(np.float32)
        self._keeps = np.repeat(np.array([1, -1], np.float32), len(fills))[:, None, None]
        # Each row's last scores name the rival classes, which saves a pass to find them.
        self._last = np.repeat(
            prober.predict([patch.window]).probabilities, len(self._keeps), axis=0
        )

    def direction(self, heights: Floats, step: int) -> Floats:
        patch = self._patch
        thresholds = np.tile(_thresholds(len(self._keeps) // 2, step), (2, 1, 1))
        total = np.zeros_like(heights)
        for rows in self._prober.batches(len(thresholds)):
            lost = expit((thresholds[rows] - heights) * (self._keeps[rows] / self._softness))
            taken = lost * self._excess[rows]
            levels = np.repeat(self._sound[None], len(taken), axis=0)
            levels[:, patch.skip :] -= taken
            slopes, scores = self._prober.gradient(levels, self._target, self._last[rows])
            self._last[rows] = scores.probabilities
            pulls = slopes[:, patch.skip :] * taken * (1 - lost)
            # Rows count for less where the class is settled either way, as there the slopes of
            # the log-odds are steep and change nothing.
            p = self._target.probability(scores)
            total += np.einsum("n,ntf->tf", np.sqrt(p * (1 - p) + 1e-6), pulls)
        return total


class Trials:
    """For a model without gradients: moves the heights at random, both ways, and credits the cells
    that crossed the threshold with the difference in the class's probability."""

    steps: ClassVar[int] = 10
    _pairs = 10
    _spread = 0.1

    def __init__(self, prober: Prober, patch: Patch, target: Target, smooth: Smoother) -> None:
        # Nobody asks for these masks again, so they stay out of the engine's cache.
        self._prober = Prober(prober.clip, prober.classifier, checkpoint=prober.checkpoint)
        self._patch, self._target, self._smooth = patch, target, smooth
        self._random = np.random.RandomState(0)

    def direction(self, heights: Floats, step: int) -> Floats:
        total = np.zeros_like(heights)
        for nth, fill in enumerate(FILLS):
            turn = step * len(FILLS) + nth
            # Two pairs in three keep the top cells, as most deletions leave nothing to compare.
            keeps = ((np.arange(self._pairs) + turn + step) % 3 > 0)[:, None, None]
            noise = self._random.random_sample((self._pairs, *heights.shape)).astype(np.float32)
            with one_blas_thread():
                moves = self._spread * self._smooth(noise - 0.5)
            top = np.stack([heights + moves, heights - moves]) > _thresholds(self._pairs, turn)
            lost = top != keeps
            scores = self._prober.probe(self._patch, lost.reshape(-1, *heights.shape), fill)
            up, down = np.sqrt(self._target.probability(scores)).reshape(2, -1)
            total += np.einsum("n,ntf->tf", up - down, lost[1].astype(np.int8) - lost[0])
        return total
