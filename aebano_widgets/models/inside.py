"""A network's inside: which layers to read, where they lie, class maps and gradients."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain

import numpy as np

from ..arrays import Floats
from ..audio.frontend import Frontend
from ..audio.frontends import WaveformGrid
from ..errors import ModelError, unknown
from . import geometry
from .backends.protocol import Backend, Layer
from .geometry import Geometry, Grid
from .runner import Runner

_LENGTHS = 8


class Inside:
    """A `length` is that of a batch's rows: frames, or samples for a model of waveforms.

    `examples` gives a batch of a few unlike sounds of such a length, the first loud and textured.
    """

    def __init__(
        self,
        runner: Runner,
        frontend: Frontend,
        examples: Callable[[int], Floats],
        names: Sequence[str] | None,
    ) -> None:
        self._runner, self._frontend, self._examples = runner, frontend, examples
        self._names, self._waveform = names, isinstance(frontend, WaveformGrid)
        self.short: int | None = None
        """A length that the model takes. Longer waveforms are spared the tone in every band."""
        self.all = lru_cache(_LENGTHS)(self._all)
        self.for_hypercolumns = lru_cache(_LENGTHS)(self._for_hypercolumns)
        self.for_map = lru_cache(_LENGTHS)(self._for_map)
        self.has_gradients = lru_cache(_LENGTHS)(self._has_gradients)
        self._placed = lru_cache(4 * _LENGTHS)(self._place)
        self._located = lru_cache(4 * _LENGTHS)(self._locate)

    def _all(self, length: int) -> Sequence[Layer]:
        # Test sounds of a long clip's length are slow to make.
        readable = type(self._runner.backend).layers is not Backend.layers
        return self._runner.layers(self._examples(length)[:1]) if readable else ()

    def named(self, length: int, name: str) -> Layer:
        """The layer's last call. Its name may have those of the layers around it in front."""
        layers = {layer.name: layer for layer in self.all(length)}
        if not layers:
            raise ModelError(
                "Only a Keras or PyTorch model's layers can be read. Leave out layers=."
            )
        if (found := layers.get(name) or layers.get(str(name).rpartition("/")[2])) is None:
            raise unknown("convolutional layer", name, layers)
        return found

    def names(self, frames: int) -> list[str]:
        """Of the layers for hypercolumns in a window of that many frames, if there are any."""
        return [layer.name for layer in self.for_hypercolumns(self._length(frames))]

    def why_no_map(self, frames: int, averaged: bool) -> str | None:
        """What stands in the way of Grad-CAM or, if `averaged`, of CAM."""
        try:
            self.for_map(self._length(frames), None, averaged)
        except ModelError as error:
            return str(error)
        return None

    def gradient(self, levels: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """d(raw . weights)/d levels for (n, frames, bands) levels, and the raw outputs.

        Ask `has_gradients(frames)` first. What is not finite becomes 0.
        """
        gradient, _, raw = self._runner.gradient(self._frontend.finish(levels), weights, None)
        finite = np.where(np.isfinite(gradient), gradient, 0).astype(np.float32)
        return self._frontend.finish_gradient(levels, finite), raw

    def activations(self, batch: Floats) -> list[Grid]:
        """The layers for hypercolumns."""
        length = batch.shape[1]
        layers = self.for_hypercolumns(length)
        values = self._runner.activations(batch, layers) if layers else []
        return [
            self._placed(layer, length).orient(_as_grid(layer, value))
            for layer, value in zip(layers, values, strict=True)
        ]

    def class_map(self, batch: Floats, weights: Floats, name: str | None, averaged: bool) -> Grid:
        """A layer's channels, summed as they bear on the raw outputs times `weights`.

        Grad-CAM weighs a channel by its mean gradient. Behind a global average the sum of that
        gradient is the dense layer's weight, which gives CAM.
        """
        layer = self.for_map(batch.shape[1], name, averaged)
        found = self._runner.gradient(batch, weights, layer)
        gradient, values = (_as_grid(layer, each) for each in found[:2])
        flat = gradient.reshape(len(batch), -1, values.shape[-1])
        per_channel = flat.sum(1) if averaged else flat.mean(1)
        summed = np.einsum("n...c,nc->n...", values, per_channel)[..., None]
        return self._placed(layer, batch.shape[1]).orient(summed)

    def _length(self, frames: int) -> int:
        return self._frontend.n_samples(frames) if self._waveform else frames

    def _has_gradients(self, frames: int) -> bool:
        """Whether gradients reach the cells. They stop at NumPy code, and at rounding."""
        if self._waveform or type(self._runner.backend).gradient is Backend.gradient:
            return False
        try:
            cells = self._examples(frames)
            self._frontend.finish_gradient(cells, np.zeros_like(cells))
            return bool(self._runner.trial_gradient(cells, None).any())
        except NotImplementedError:
            return False

    def _for_hypercolumns(self, length: int) -> list[Layer]:
        """Unless named, the three deepest layers that keep an eighth of each axis."""
        if self._names:
            chosen = [self.named(length, name) for name in self._names]
        else:
            chosen = []
            for layer in reversed(self._candidates(length)):
                if len(chosen) < 3 and self._is_fine(layer, length):
                    chosen.insert(0, layer)
        timed = [layer for layer in chosen if self._placed(layer, length).time]
        whole = [layer for layer in timed if self._placed(layer, length).frequency]
        # A spectrogram that a network convolves in time alone is better told apart by its cells.
        return whole or [layer for layer in timed if self._waveform or layer.kind == "attention"]

    def _for_map(self, length: int, name: str | None, averaged: bool) -> Layer:
        """The layer for Grad-CAM or, if `averaged`, CAM. Raises, with the reason, if none fits."""
        layers, candidates = self.all(length), self._candidates(length)
        if not layers:
            raise ModelError(
                "A class map reads a network's layers, and this model's cannot be read. Pass the "
                "Keras or PyTorch model itself, not a function or an exported file."
            )
        if name is None and not candidates:
            raise ModelError("The model has no convolution layer to draw a map on.")
        # The last block of a transformer that reads its class token has no say through the rest.
        tried = [self.named(length, name)] if name else candidates[:-4:-1]
        layer = next((each for each in tried if self._gradients(each, length).any()), tried[0])
        if averaged:
            later = [] if name else list(layers[layers.index(layer) + 1 :][-8:])
            found = next((e for e in [layer, *later] if self._feeds_average(e, length)), None)
            if found is None:
                raise ModelError(
                    f"CAM needs the layer that feeds the global average, and {name!r} does not. "
                    "Grad-CAM works on any layer."
                    if name
                    else "CAM needs a model that ends in global average pooling and one dense "
                    "layer. Grad-CAM does not."
                )
            layer = found
        if self._placed(layer, length) == Geometry():
            raise ModelError(f"The grid of layer {layer.name!r} is neither time nor frequency.")
        return layer

    def _candidates(self, length: int) -> list[Layer]:
        """Convolutions and attention blocks, but for those of one cell, such as gates."""
        layers = (layer for layer in self.all(length) if layer.kind != "other")
        return [layer for layer in layers if set(layer.grid) != {1}]

    def _is_fine(self, layer: Layer, length: int) -> bool:
        if layer.kind == "attention":
            return True
        full = self._runner.backend.path(layer)[0].grid
        if self._examples(length).ndim == 2 and len(full) == 1:
            full = (min(full[0] or length, self._frontend.n_frames(length)),)
        sizes = zip(layer.grid, full, strict=False)
        return all(size is None or whole is None or size >= whole // 8 for size, whole in sizes)

    def _gradients(self, layer: Layer, length: int) -> Floats:
        """(sounds, cells, channels): the gradient of one mix of the outputs, for a few sounds."""
        try:
            gradient = self._runner.trial_gradient(self._examples(length), layer)
        except NotImplementedError as error:
            raise ModelError(f"A class map needs gradients, and there are none. {error}") from error
        gradient = np.nan_to_num(_as_grid(layer, gradient))
        return gradient.reshape(len(gradient), -1, gradient.shape[-1])

    def _feeds_average(self, layer: Layer, length: int) -> bool:
        """Whether each channel has one weight, whatever the sound and wherever the cell."""
        gradient = self._gradients(layer, length)
        sums = gradient.sum(1)
        spread, mixed = np.ptp(sums, axis=0), np.abs(gradient).sum(1) - np.abs(sums)
        return bool(max(spread.max(), mixed.max()) < 0.01 * np.abs(sums).max())

    def _place(self, layer: Layer, length: int) -> Geometry:
        anchor, moves = self._runner.backend.path(layer)
        found, cells = self._located(anchor, length)
        if anchor is layer:
            return found
        example = self._examples(length)[:1]
        later = _as_grid(layer, self._runner.activations(example, [layer])[0]).shape[1:-1]
        if len(later) != len(cells) or found == Geometry():
            return self._located(layer, length)[0]
        moved, sure = found.through(moves, cells, later)
        # Something unreported may have turned the grid round.
        own = moved if sure else self._located(layer, length)[0]
        pairs = (own.time, moved.time), (own.frequency, moved.frequency)
        turned = any(a and b and (a.dim, _rises(a)) != (b.dim, _rises(b)) for a, b in pairs)
        return own if turned else moved

    def _locate(self, layer: Layer, length: int) -> tuple[Geometry, tuple[int, ...]]:
        """A layer's geometry by experiment, and the size of its grid."""
        example, span = self._examples(length)[0], length
        twin = self._short_twin(layer, length) if example.ndim == 1 else None
        tones = len(layer.grid) == 2 and not twin
        shortest = 32 if example.ndim == 2 else self._frontend.n_samples(32)
        while True:
            if example.ndim == 2:
                batch = geometry.bumps(example, span)
            else:
                batch = geometry.bursts(self._frontend, length, span, tones)
            rows = np.array_split(batch, -(-len(batch) // 11))
            values = np.concatenate([self._runner.activations(each, [layer])[0] for each in rows])
            responses = _as_grid(layer, values)
            found = geometry.locate(responses, example.shape, span)
            # A model may keep only the start of a long clip.
            if found.time or span < shortest:
                found = replace(found, frequency=twin.frequency) if twin else found
                return found, responses.shape[1:-1]
            span //= 3

    def _short_twin(self, layer: Layer, length: int) -> Geometry | None:
        """The geometry of the same layer or anchor for the short length, if this one is longer."""
        if not self.short or length <= self.short:
            return None
        layers = self.all(self.short)
        anchors = (self._runner.backend.path(each)[0] for each in layers)
        same = (each for each in chain(layers, anchors) if each.name == layer.name)
        twin = next((each for each in same if len(each.grid) == len(layer.grid)), None)
        return self._located(twin, self.short)[0] if twin else None


def _as_grid(layer: Layer, values: Floats) -> Floats:
    """(n, *grid, channels)."""
    return np.moveaxis(values, 1, -1) if layer.channels_first else values


def _rises(axis: geometry.Axis) -> bool:
    falls = axis.bands is not None and np.nansum(np.diff(axis.bands)) < 0
    return (axis.high > axis.low) != falls
