"""An exact two-dimensional median filter whose cost does not grow with the window's length.

Cells are replaced by their ranks, so a window is a set of small integers. A step in time changes
one column of that set, and the median is found by walking from where it last was.
"""

import numba
import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Ints

_BUCKET = 16  # ranks are counted in buckets, so that the walk skips the absent ones quickly
_TILE = 256  # frames ranked together; more would thin the window out among the ranks


def median_cells(image: Floats, bands: int, frames: int) -> Ints:
    """For each cell of a `(bands, frames)` image, the flat index of the one that is the median of
    the `bands` by `frames` around it."""
    margins = [(side // 2, (side - 1) // 2) for side in (bands, frames)]
    padded = np.pad(np.arange(image.size).reshape(image.shape), margins, mode="symmetric")
    values, medians = image.ravel(), np.empty(image.shape, int)
    for start in range(0, image.shape[1], _TILE):
        tile = padded[:, start : start + _TILE + frames - 1]
        cells = tile.ravel()
        order = values[cells].argsort()
        ranks = np.empty(tile.size, np.uint32)
        ranks[order] = np.arange(tile.size, dtype=np.uint32)
        middle = _middle_ranks(ranks.reshape(tile.shape), bands, frames)
        medians[:, start : start + _TILE] = cells[order[middle]]
    return medians


@numba.njit(nogil=True)
def _middle_ranks(ranks: NDArray[np.uint32], bands: int, frames: int) -> NDArray[np.uint32]:
    rows, columns = ranks.shape
    middle = np.empty((rows - bands + 1, columns - frames + 1), np.uint32)
    wanted = bands * frames // 2
    for row in range(rows - bands + 1):
        present = np.zeros(ranks.size + _BUCKET, np.uint8)
        counts = np.zeros(ranks.size // _BUCKET + 1, np.int32)
        bucket = below = 0  # `below` cells of the window lie in the buckets before `bucket`
        for column in range(columns):
            for band in range(row, row + bands):
                entering = ranks[band, column]
                present[entering] = 1
                counts[entering // _BUCKET] += 1
                below += entering // _BUCKET < bucket
                if column >= frames:
                    leaving = ranks[band, column - frames]
                    present[leaving] = 0
                    counts[leaving // _BUCKET] -= 1
                    below -= leaving // _BUCKET < bucket
            if column < frames - 1:
                continue
            while below > wanted:
                bucket -= 1
                below -= counts[bucket]
            while below + counts[bucket] <= wanted:
                below += counts[bucket]
                bucket += 1
            seen, rank = below, bucket * _BUCKET
            for offset in range(_BUCKET):
                seen += present[bucket * _BUCKET + offset]
                rank += seen <= wanted
            middle[row, column - frames + 1] = rank
    return middle
