"""Feature maps: (new frames, bands) ids from 1, with no gaps."""

from collections.abc import Iterable

import numpy as np

from ..arrays import Ints, Mask


def renumber(labels: Ints) -> Ints:
    """Labels from 0, some perhaps absent, as feature ids in the same order."""
    ids: Ints = np.cumsum(np.bincount(labels.ravel()) > 0).astype(np.uint8)[labels]
    return ids


def feature_masks(maps: Iterable[Ints]) -> Mask:
    """(features, new frames, bands): each feature of each map in turn."""
    return np.concatenate(
        [ids == np.arange(1, ids.max() + 1, dtype=ids.dtype)[:, None, None] for ids in maps]
    )
