"""Trying a model on test sounds, so that a misfit is an error now and not a wrong picture later."""

from collections.abc import Callable

import numpy as np

from ..arrays import Floats
from ..errors import ModelError
from . import layout
from .runner import Runner

# In log-odds. Another size of batch rounds differently; the same batch again should not.
_OTHER_BATCH, _SAME_BATCH = 2e-3, 1e-4


def try_out(runner: Runner, sound: Callable[[int], Floats], batch_size: int) -> Floats:
    """Raw outputs for some test sounds, which `sound` gives by number.

    The runner is told on the way how many rows the model may be given at once.
    """

    def heard(numbers: range, size: int = batch_size) -> Floats:
        batches = (numbers[i : i + size] for i in range(0, len(numbers), size))
        return np.concatenate([runner(np.stack([*map(sound, batch)])) for batch in batches])

    # Unlike any later batch in size, so that a model's several outputs cannot pass for rows.
    first = np.stack([*map(sound, range(2 + (batch_size == 2)))])
    try:
        runner.learn(first)
    except ModelError as error:
        unknown = runner.backend.shape is None and not runner.has_run
        if unknown and (axis := runner.stereo_axis(first)):
            raise ModelError(layout.STEREO.format(axis=axis)) from error
        raise
    numbers, link = range(6), runner.readout.link
    raw = heard(numbers)
    if link is None and ((raw > 0) & (raw < 1)).any(axis=1).sum() < 3:
        # Scores of exactly 0 and 1 hide whatever else changes.
        raw = np.concatenate([raw, heard(range(6, 24))])
        numbers = range(24)
    runner.most = 1
    try:
        alone = heard(numbers, 1)
    except ModelError:
        runner.least = max(runner.least, 2)
        alone = heard(numbers, 1)
    independent = _same(raw, alone, link, _OTHER_BATCH)
    repeats = runner.backend.batch != 1 and _same(raw, alone, link, _SAME_BATCH)
    if not (repeats or _same(alone, heard(numbers, 1), link, _SAME_BATCH)):
        raise ModelError(
            "The model scored the same sound differently twice. Put it in inference mode "
            "(model.eval(), training=False), so that dropout and augmentation are off, and let "
            "it keep no state from one call to the next."
        )
    if independent:
        runner.most = runner.backend.batch
    suspect = not (runner.backend.fits_layout or runner.readout.function) and _looks_ranked(raw)
    if suspect and _looks_ranked(np.concatenate([raw, heard(range(6, 48))])):
        raise ModelError(
            "The model's scores always come sorted by rank, so a column is not a class. "
            "Return them in label order, or as {'label': ..., 'score': ...} dicts. If they "
            "are in label order, say so with a function as activation, such as lambda p: p."
        )
    return raw


def _same(a: Floats, b: Floats, link: str | None, tolerance: float) -> bool:
    """Compares logits, or probabilities by their distance from 0 and 1, however small."""
    if a.shape != b.shape:
        return False
    if link:
        slack = tolerance + 1e-5 * np.abs(a)
    else:
        slack = tolerance * np.abs(np.minimum(a, 1 - a)) + np.where(a > 0.5, 2e-7, 1e-37)
    return bool((np.abs(a - b) <= slack).all())


def _looks_ranked(raw: Floats) -> bool:
    """Whether every row is in order of size, although the rows differ."""
    steps = np.diff(raw, axis=1)
    ordered = (steps <= 0).all() or (steps >= 0).all()
    distinct = np.count_nonzero(steps, axis=1).max() >= 2
    # Sorting would not leave a column constant, or in a fixed ratio to the next.
    ratios = np.diff(np.log(np.abs(raw) + 1e-30), axis=1)
    varied = np.count_nonzero(np.ptp(ratios, axis=0) > 1e-4) >= 2
    return bool(ordered and distinct and varied and np.count_nonzero(np.ptp(raw, axis=0)) >= 3)
