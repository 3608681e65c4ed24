"""CAM and Grad-CAM: signed, and from the logits."""

from typing import ClassVar

import numpy as np

from ...audio.clip import Patch
from ..options import Settings
from ..prober import Prober
from ..target import Target
from . import resize
from .method import MapMethod, Proposal


class _ClassMap(MapMethod):
    takes_layer = True
    averaged: ClassVar[bool]

    def unavailable(self, prober: Prober) -> str | None:
        return prober.classifier.inside.why_no_map(prober.clip.window, self.averaged)

    def relevance(
        self, prober: Prober, patch: Patch, settings: Settings, target: Target
    ) -> Proposal:
        def compute() -> Proposal:
            grid = prober.class_map(patch, target, settings.layer, self.averaged)
            sizes, extents = patch.level.shape, (grid.time, grid.frequency)
            time, bands = map(resize.matrix, sizes, grid.values.shape[1:3], extents)
            cells = resize.apply(grid.values[0], time, bands.toarray())[..., 0]
            # Cells that the model crops away have no relevance.
            seen = (
                np.abs(resize.positions(size, extent) - 0.5) <= 0.5 + margin
                for size, extent, margin in zip(sizes, extents, grid.margins, strict=True)
            )
            only = grid.only
            note = (
                only and f"The model's layers follow only {only}, so the map varies in {only} only."
            )
            return Proposal({}, (cells * np.outer(*seen))[patch.skip :], note)

        return prober.cache.memo((self.name, patch.index, target, settings.layer), compute)


class Cam(_ClassMap):
    name = "cam"
    title = "CAM"
    summary = "The class's own weights over the last convolution's map."
    averaged = True


class GradCam(_ClassMap):
    name = "grad_cam"
    title = "Grad-CAM"
    summary = "A layer's map, weighted by the class's gradients."
    averaged = False
