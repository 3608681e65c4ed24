"""The PCA of hypercolumns, without ever building them.

Resizing is linear. So the covariance of the upsampled activations follows from the small grids
and the resizing matrices, and the components can be projected first and upsampled afterwards.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from scipy import linalg
from scipy.ndimage import gaussian_filter

from ...arrays import Floats
from ...models.geometry import Grid
from . import resize

COMPONENTS = 65


@dataclass(frozen=True)
class _Placement:
    """A grid's size and extent on both axes, against patches of `shape`."""

    shape: tuple[int, ...]
    size: tuple[int, ...]
    time: resize.Extent
    frequency: resize.Extent

    def matrices(self) -> tuple[Any, Any]:
        return (
            resize.matrix(self.shape[0], self.size[0], self.time),
            resize.matrix(self.shape[1], self.size[1], self.frequency),
        )


@lru_cache(maxsize=64)
def _between(a: _Placement, b: _Placement) -> tuple[Any, Floats]:
    """Up from grid b to the patch and back down onto grid a, as one step."""
    (time_a, bands_a), (time_b, bands_b) = a.matrices(), b.matrices()
    return (time_a.T @ time_b).tocsr(), (bands_a.T @ bands_b).toarray()


@lru_cache(maxsize=64)
def _shares(placement: _Placement) -> Floats:
    """The share of the patch's cells that each cell of the grid accounts for."""
    time, bands = placement.matrices()
    return np.outer(time.mean(axis=0), bands.mean(axis=0)).astype(np.float32)


@lru_cache(maxsize=128)
def _upsampler(placement: _Placement, frames: range, bands: range) -> tuple[Any, Floats]:
    time, frequency = placement.matrices()
    return time[np.asarray(frames)], frequency.toarray()[np.asarray(bands)]


class Hypercolumns:
    """The hypercolumns of some patches of `shape`, reduced by one centred PCA."""

    def __init__(self, grids: Sequence[Grid], shape: tuple[int, ...]) -> None:
        layers = _centred(grids, shape)
        basis = _components(_covariance(layers))
        ends = np.cumsum([values.shape[-1] for values in layers.values()])
        self._layers = {
            placement: (_flat(values) @ rows).reshape(*values.shape[:-1], -1)
            for (placement, values), rows in zip(
                layers.items(), np.split(basis, ends[:-1]), strict=True
            )
        }
        self.nbytes = sum(values.nbytes for values in self._layers.values())

    def vectors(self, patch: int, frames: range, bands: range) -> Floats:
        """(cells, components) of unit length, for those frames and bands of the nth patch."""
        first, *rest = (
            _flat(resize.apply(values[:, patch], *_upsampler(placement, frames, bands)))
            for placement, values in self._layers.items()
        )
        for more in rest:
            first += more
        first /= np.sqrt(np.einsum("ij,ij->i", first, first) + np.float32(1e-30))[:, None]
        return first


def describe(cells: Floats) -> list[Grid]:
    """A stand-in for layers: level, texture and pitch around each of (n, frames, bands) cells."""

    def blur(x: Floats, frames: float, bands: float) -> Floats:
        blurred: Floats = gaussian_filter(x, (0, frames, bands), mode="nearest")
        return blurred

    fine, steady, broad = blur(cells, 1, 1), blur(cells, 6, 0.5), blur(cells, 0.5, 6)
    levels = [fine, blur(cells, 2, 2), blur(cells, 4, 4), steady, broad]
    # What a blur along one axis removes: onsets for time, partials for frequency.
    textures = [2 * blur(np.abs(fine - smooth), 2, 2) for smooth in (steady, broad)]
    # Without its place in frequency, a hum could not be told from a whistle as loud.
    angle = np.linspace(0, np.pi, cells.shape[2], dtype=np.float32)
    scale = cells.std(axis=(1, 2), keepdims=True)
    pitch = [np.broadcast_to(scale * wave(angle), cells.shape) for wave in (np.cos, np.sin)]
    return [Grid(np.stack([*levels, *textures, *pitch], axis=-1))]


def _flat(values: Floats) -> Floats:
    return values.reshape(-1, values.shape[-1])


def _centred(grids: Sequence[Grid], shape: tuple[int, ...]) -> dict[_Placement, Floats]:
    """(time, patches, frequency, channels) for each distinct grid, smallest first."""
    groups: dict[_Placement, list[Floats]] = {}
    for grid in sorted(grids, key=lambda g: g.values.shape[1] * g.values.shape[2]):
        placement = _Placement(shape, grid.values.shape[1:3], grid.time, grid.frequency)
        groups.setdefault(placement, []).append(grid.values.swapaxes(0, 1))
    layers = {}
    for placement, group in groups.items():
        values = np.ascontiguousarray(np.concatenate(group, axis=-1), np.float32)
        values -= _shares(placement).ravel() @ _flat(values.mean(axis=1))
        layers[placement] = values
    return layers


def _covariance(layers: dict[_Placement, Floats]) -> Floats:
    blocks: dict[tuple[_Placement, _Placement], Floats] = {}
    for a, b in combinations_with_replacement(layers, 2):
        blocks[a, b] = _flat(layers[a]).T @ _flat(resize.apply(layers[b], *_between(a, b)))
        blocks.setdefault((b, a), blocks[a, b].T)
    return np.block([[blocks[a, b] for b in layers] for a in layers])


def _components(covariance: Floats) -> Floats:
    """(channels, components): the leading eigenvectors."""
    if len(covariance) <= COMPONENTS:
        return np.eye(len(covariance), dtype=np.float32)
    # A randomised SVD, whose product with the covariance is already one power iteration on the
    # cells. scikit-learn's takes three times as long at this size.
    sketch = linalg.qr(covariance @ _directions(len(covariance)), mode="economic")[0]
    small = sketch.T @ covariance
    turns = linalg.eigh((small @ small.T).astype(np.float64), driver="evd")[1]
    return np.asarray(sketch @ turns[:, : -COMPONENTS - 1 : -1].astype(np.float32))


@lru_cache(maxsize=8)
def _directions(channels: int) -> Floats:
    return np.random.RandomState(0).normal(size=(channels, COMPONENTS + 10)).astype(np.float32)
