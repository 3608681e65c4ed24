"""CAM and Grad-CAM: signed, and from the logits."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np

from ...arrays import Floats
from ...audio.clip import Patch
from ...errors import ModelError
from ..options import Settings
from ..prober import Prober
from . import resize
from .method import MapMethod, Proposal

if TYPE_CHECKING:
    from ...models.backends.keras.graph import Tap
    from ...models.backends.keras.network import Network


class _ClassMap(MapMethod):
    takes_layer = True
    averaged: ClassVar[bool]

    def unavailable(self, prober: Prober) -> str | None:
        try:
            self._tap(prober, None)
        except ModelError as error:
            return str(error)
        return None

    def relevance(self, prober: Prober, patch: Patch, settings: Settings) -> Proposal:
        network, tap = self._tap(prober, settings.layer)
        classifier, where = prober.classifier, network.geometry(tap, len(patch.level))

        def compute() -> Floats:
            prober.checkpoint()
            weights = classifier.output_weights(settings.coi)
            grid = network.class_map(patch.cells[None], tap, weights, averaged=self.averaged)
            axes = zip(patch.level.shape, grid.values.shape[1:3], strict=True)
            extents = grid.time, grid.frequency
            time, bands = (
                resize.matrix(*a, extent) for a, extent in zip(axes, extents, strict=True)
            )
            cells = resize.apply(grid.values[0], time, bands.toarray())[..., 0]
            # Cells that the model crops away have no relevance.
            seen = (
                np.abs(resize.positions(size, extent) - 0.5) <= 0.5 + (axis.margin if axis else 0)
                for size, extent, axis in zip(
                    cells.shape, extents, (where.time, where.frequency), strict=True
                )
            )
            relevance: Floats = (cells * np.outer(*seen))[patch.skip :]
            return relevance

        key = (self.name, patch.index, settings.coi, settings.layer)
        axis = None if where.time and where.frequency else "time" if where.time else "frequency"
        note = axis and f"The model's layers follow only {axis}, so the map varies in {axis} only."
        return Proposal({}, prober.cache.memo(key, compute), note)

    def _tap(self, prober: Prober, layer: str | None) -> "tuple[Network, Tap]":
        network = prober.classifier.network
        if network is None:
            raise ModelError(
                f"{self.title} reads a network's layers, so it needs a Keras 3 model of "
                "spectrograms and not a function."
            )
        return network, network.map_tap(prober.clip.window, layer, self.averaged)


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
