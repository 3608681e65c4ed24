"""An explanation's main finding, in one sentence."""

import numpy as np
from scipy import ndimage

from ..arrays import Floats
from ..engine.explanation import Explanation
from ..engine.notes import rests_on_silence
from . import wording
from .protocol import PatchScores


def headline(e: Explanation, patches: list[PatchScores]) -> str:
    best = wording.strongest(patches)
    if best is None:
        return rests_on_silence(e.done, e.label) or wording.no_support(e.label, patches)
    scores, feature = best
    ((patch, _, cells),) = e.masks([(scores["index"], feature)])
    frames, bands = ndimage.find_objects(cells.view(np.uint8))[0]
    exact = bool(cells[frames, bands].all())
    if not exact:
        # A cluster's bounds often span the whole patch, so say where most of its sound lies.
        levels = patch.cells[patch.skip :]
        weights = cells * (levels - levels[cells].min() + 1e-6).astype(float) ** 2
        frames, bands = (_bulk(weights.sum(axis=axis)) for axis in (1, 0))
    times, hz = e.frame_edges_s[e.columns(patch).start :], e.frontend.edges_hz
    where = times[frames.start], times[frames.stop], hz[bands.start], hz[bands.stop]
    all_bands = exact and bool(cells.any(axis=0).all())
    return wording.support(e.label, scores, feature, where, exact=exact, all_bands=all_bands)


def _bulk(weights: Floats) -> slice:
    """The positions that hold the middle 90% of the weight."""
    low, high = np.searchsorted(np.cumsum(weights) / weights.sum(), [0.05, 0.95])
    return slice(low, high + 1)
