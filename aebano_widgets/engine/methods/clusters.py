"""Features that are clusters of hypercolumns."""

import math
from dataclasses import replace

import numpy as np

from ...arrays import Floats, Ints
from ...audio.clip import Clip, Patch
from ...models.geometry import Grid
from ...threads import one_blas_thread
from ..features import renumber
from ..options import Settings
from ..prober import Prober
from ..target import Target
from . import kmeans
from .hypercolumns import Hypercolumns, describe
from .method import PatchMethod, Proposal

# The values of k in a group are always fitted together, so none depends on `max_features`.
_GROUPS = (range(2, 11), range(11, 17), range(17, 25), range(25, 33))
_BLOCK_CELLS = 750_000
_FIT_CELLS = 16_384
_ASSIGN_CELLS = 8_192
_NO_LAYERS = (
    "The model has no readable layers on a time-frequency grid, so the clusters are of the "
    "spectrogram's own level and texture."
)


class _Clusters(PatchMethod):
    def propose(self, prober: Prober, patch: Patch, settings: Settings, target: Target) -> Proposal:
        ks = settings.ks(patch.index)
        maps: dict[int, Ints] = {1: np.ones(patch.shape, np.uint8)} if 1 in ks else {}
        for group in _GROUPS:
            if wanted := [k for k in ks if k in group]:
                fitted = self._maps(prober, patch, group, settings.seed)
                maps |= {k: fitted[k - group.start] for k in wanted}
        return Proposal(
            maps, note=None if prober.classifier.inside.names(prober.clip.window) else _NO_LAYERS
        )

    def _maps(self, prober: Prober, patch: Patch, ks: range, seed: int) -> Ints:
        size = self.block(prober.clip)
        first = patch.index - patch.index % size
        block = range(first, min(first + size, prober.clip.n_patches))

        def compute() -> Ints:
            columns = prober.cache.memo(("columns", block), lambda: _hypercolumns(prober, block))
            centres = prober.cache.memo(
                ("centres", block, ks, seed),
                lambda: _fit([prober.patch(index) for index in block], columns, ks, seed),
            )
            with one_blas_thread():
                return _assign(columns, patch, patch.index - first, centres, ks)

        return prober.cache.memo(("clusters", block, patch.index, ks, seed), compute)


class SinglePatch(_Clusters):
    name = "single_patch"
    title = "Single patch"
    summary = "Regions that look alike to the model, found in each patch by itself."


class Spectrogram(_Clusters):
    name = "spectrogram"
    title = "Spectrogram"
    summary = "Regions that look alike to the model, found across the whole clip."

    def block(self, clip: Clip) -> int:
        return _at_once(clip, 32)


def _at_once(clip: Clip, most: int) -> int:
    """How many patches' activations may be held."""
    return min(max(_BLOCK_CELLS // (clip.window * clip.frontend.bands), 1), most)


def _activations(prober: Prober, block: range) -> list[Grid]:
    """A lone patch is read with its neighbours, as each call of a model has a cost of its own."""
    size, nth = _at_once(prober.clip, 8), block.start - prober.span.start
    group = prober.span[nth - nth % size :][:size]
    if len(block) > 1 or len(group) < 2:
        return prober.activations([*map(prober.patch, block)])
    grids = prober.cache.memo(("activations", group), lambda: _activations(prober, group))
    return [replace(grid, values=grid.values[nth % size, None]) for grid in grids]


def _hypercolumns(prober: Prober, block: range) -> Hypercolumns:
    patches = [prober.patch(index) for index in block]
    grids = _activations(prober, block) or describe(np.stack([patch.cells for patch in patches]))
    with one_blas_thread():
        return Hypercolumns(grids, patches[0].level.shape)


def _fit(patches: list[Patch], columns: Hypercolumns, ks: range, seed: int) -> Floats:
    with one_blas_thread():
        return kmeans.fit(_sample(patches, columns), ks, seed)


def _sample(patches: list[Patch], columns: Hypercolumns) -> Floats:
    """Every fourth cell of each axis, which costs about 1% of inertia; fewer of large blocks."""
    cells = sum(math.prod(patch.shape) for patch in patches)
    step = max(min(4, math.isqrt(cells // 256) or 1), math.isqrt(cells // _FIT_CELLS))

    def every(start: int, stop: int) -> range:
        return range(start + min(step, stop - start) // 2, stop, step)

    return np.concatenate(
        [
            columns.vectors(n, every(patch.skip, len(patch.level)), every(0, patch.shape[1]))
            for n, patch in enumerate(patches)
        ]
    )


def _assign(columns: Hypercolumns, patch: Patch, nth: int, centres: Floats, ks: range) -> Ints:
    """(len(ks), new frames, bands) feature maps."""
    frames, bands = range(patch.skip, len(patch.level)), range(patch.shape[1])
    step = max(1, _ASSIGN_CELLS // len(bands))
    labels = [
        kmeans.assign(columns.vectors(nth, frames[start : start + step], bands), centres, ks)
        for start in range(0, len(frames), step)
    ]
    return np.stack([renumber(row) for row in np.hstack(labels)]).reshape(-1, *patch.shape)
