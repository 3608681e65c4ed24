"""The shapes in which consensus may change its map.

Left to move cell by cell, an optimiser draws patterns that fool the model and explain nothing. So
each change is shared among cells that belong together: neighbours, cells of like loudness in a
wider neighbourhood, and cells of one cluster.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.ndimage import gaussian_filter

from ....arrays import Floats, Ints
from ....audio.clip import Patch
from ...features import ranks

# Gaussian sigmas, as shares of the window's frames and bands.
_NEAR = (4.5 / 96, 4.5 / 64)
_WIDE = (12 / 96, 8 / 64)
_LEVELS = 6


def loudness(patch: Patch) -> Floats:
    """(new frames, bands) places from near 0 for the faintest cell to near 1."""
    return ranks(-gaussian_filter(patch.cells[patch.skip :], 1))


def standardised(maps: Floats) -> Floats:
    """Each of (..., frames, bands) maps at mean 0 and deviation 1, or 0 if it is constant."""
    centred = maps - maps.mean(axis=(-2, -1), keepdims=True)
    power = np.einsum("...tf,...tf->...", centred, centred)[..., None, None]
    scaled: Floats = centred / np.sqrt(power / (maps.shape[-2] * maps.shape[-1]) + 1e-20)
    return scaled


def _bumps(size: int, sigma: float) -> Floats:
    """(size, bumps) weights B, such that B @ B.T is a Gaussian blur. Their number depends on
    size / sigma alone, so a long patch costs no more for each cell."""
    centres = np.linspace(0, size - 1, int(size / sigma) + 2)
    bumps = np.exp(-(((np.arange(size)[:, None] - centres) / max(sigma, 0.5)) ** 2))
    # Subnormal numbers are slow.
    bumps[bumps < 1e-6] = 0
    weights: Floats = bumps / np.linalg.norm(bumps, axis=1, keepdims=True)
    return weights.astype(np.float32)


def _blur(maps: Floats, time: Floats, bands: Floats) -> Floats:
    return time @ (time.T @ maps @ bands) @ bands.T


class Smoother:
    """For one patch, with (new frames, bands) maps of its clusters."""

    def __init__(self, patch: Patch, clusters: Sequence[Ints]) -> None:
        axes = [*zip(patch.shape, patch.level.shape, strict=True)]
        self._near, self._wide = (
            [_bumps(new, share * whole) for (new, whole), share in zip(axes, shares, strict=True)]
            for shares in (_NEAR, _WIDE)
        )
        distance = loudness(patch) * (_LEVELS - 1) - np.arange(_LEVELS)[:, None, None]
        self._levels = np.maximum(0, 1 - np.abs(distance)).astype(np.float32)
        members = sparse.vstack([_members(ids.ravel()) for ids in clusters], format="csr")
        self._members = members.T.tocsr()
        self._pooling = sparse.diags_array(members.sum(axis=1) ** -0.5) @ members

    def __call__(self, maps: Floats) -> Floats:
        """Standardised, smooth versions of float32 (n, new frames, bands) maps."""
        near = _blur(maps, *self._near)
        alike = _blur(maps[:, None] * self._levels, *self._wide)
        alike = np.einsum("nltf,ltf->ntf", alike, self._levels)
        pooled = self._members @ (self._pooling @ maps.reshape(len(maps), -1).T)
        clustered = gaussian_filter(pooled.T.reshape(maps.shape), (0, 1, 1), truncate=2)
        return standardised(standardised(near) + standardised(alike) + standardised(clustered))


def _members(ids: Ints) -> "sparse.csr_array":
    """(features, cells) ones, for feature ids from 1."""
    return sparse.csr_array((np.ones(len(ids), np.float32), (ids - 1, np.arange(len(ids)))))
