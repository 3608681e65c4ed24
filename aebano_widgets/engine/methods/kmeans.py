"""Seeded k-means for several k at once, so that each step is one matrix product."""

from collections.abc import Sequence

import numpy as np

from ...arrays import Floats, Ints

_STEPS = 30
_TRIALS = 6
_SETTLED = 2e-3


def fit(points: Floats, ks: Sequence[int], seed: int) -> Floats:
    """(sum(ks), dimensions): the centres for each k in turn."""
    seeds = _spread_out(points, max(ks), np.random.RandomState(seed))
    centres = np.concatenate([seeds[:k] for k in ks])
    starts = np.cumsum([0, *ks[:-1]])
    total = np.square(points).sum(dtype=np.float64)
    inertia = np.full(len(ks), np.inf)
    for _ in range(_STEPS):
        nearness = centres @ points.T - np.square(centres).sum(1, keepdims=True) / 2
        best = np.stack([nearness[i : i + k].max(0) for i, k in zip(starts, ks, strict=True)])
        members = (nearness == np.repeat(best, ks, axis=0)).astype(np.float32)
        counts = members.sum(1, keepdims=True)
        np.divide(members @ points, counts, out=centres, where=counts > 0)
        before, inertia = inertia, total - 2 * best.sum(1, dtype=np.float64)
        if (before - inertia <= _SETTLED * inertia).all():
            break
    return centres


def assign(points: Floats, centres: Floats, ks: Sequence[int]) -> Ints:
    """(len(ks), points): the nearest of each k's centres, from 0."""
    nearness = centres @ points.T
    nearness -= np.square(centres).sum(1, keepdims=True) / 2
    labels = np.empty((len(ks), len(points)), np.uint8)
    for row, group in zip(labels, np.split(nearness, np.cumsum(ks)[:-1]), strict=True):
        # Several times faster than argmax along the first axis.
        ids = np.arange(len(group), dtype=np.uint8)[:, None]
        ((group == group.max(0)) * ids).max(0, out=row)
    return labels


def _spread_out(points: Floats, count: int, random: np.random.RandomState) -> Floats:
    """Greedy k-means++. The first k of the result are a start for k clusters."""
    lengths = np.square(points).sum(1)
    distance = np.full(len(points), 4.0, np.float32)
    chosen = []
    for _ in range(count):
        odds = np.cumsum(distance, dtype=np.float64)
        trials = np.searchsorted(odds, random.uniform(0, odds[-1], _TRIALS))
        apart = lengths[trials, None] + lengths - 2 * points[trials] @ points.T
        nearest = np.minimum(distance, np.maximum(apart, 0))
        best = nearest.sum(1).argmin()
        distance = nearest[best]
        chosen.append(trials[best])
    return points[chosen]
