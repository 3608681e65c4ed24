"""Bilinear resizing with half-pixel centres, as one sparse matrix for each axis."""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse

from ...arrays import Floats

Extent = tuple[float, float]


def positions(size: int, extent: Extent) -> Floats:
    """Where the centres of `size` cells lie in a grid, as fractions of it."""
    return extent[0] + (np.arange(size) + 0.5) / size * (extent[1] - extent[0])


@lru_cache(maxsize=128)
def matrix(size: int, grid: int, extent: Extent) -> Any:
    """(size, grid) weights that take one axis of a grid to that of a patch. Rows sum to 1."""
    at = np.clip(positions(size, extent) * grid - 0.5, 0, grid - 1)
    low = np.floor(at).astype(int)
    weights = np.concatenate([1 - (at - low), at - low]).astype(np.float32)
    cells = np.tile(np.arange(size), 2), np.concatenate([low, np.minimum(low + 1, grid - 1)])
    return sparse.csr_array((weights, cells), shape=(size, grid))


def apply(values: Floats, time: Any, frequency: Floats) -> Floats:
    """(time, ..., frequency, channels) through a sparse and a dense matrix."""
    # Only the rows that are read, so that a piece of a long clip costs no more than a short one.
    used = slice(time.indices.min(), time.indices.max() + 1)
    if used.stop - used.start < len(values):
        values, time = values[used], time[:, used]
    across = frequency @ values
    resized: Floats = time @ across.reshape(len(across), -1)
    return resized.reshape(-1, *across.shape[1:])
