"""A patch's cells in order of relevance."""

from functools import lru_cache

import numpy as np
from scipy.ndimage import gaussian_filter

from ..arrays import Floats, frozen


@lru_cache(maxsize=8)
def smooth_field(shape: tuple[int, ...], *seed: int) -> Floats:
    """A fixed random map with blobs about ten cells wide."""
    # RandomState, as NumPy promises never to change its streams.
    field: Floats = gaussian_filter(np.random.RandomState(seed).standard_normal(shape), 3)
    return frozen(field)


def ranks(relevance: Floats) -> Floats:
    """Each cell's place, from near 0 for the most relevant to near 1 for the least, so that
    `ranks < share` is the top share of the cells.

    A smooth field breaks ties. Index order would favour early frames, and white noise would
    speckle the patch, which upsets a model more than losing the cells does.
    """
    order = np.lexsort((smooth_field(relevance.shape, 0).ravel(), -relevance.ravel()))
    places = np.empty(relevance.size)
    places[order] = (np.arange(relevance.size) + 0.5) / relevance.size
    return places.reshape(relevance.shape)
