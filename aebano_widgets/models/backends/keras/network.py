"""Running a Keras model: its logits, activations, gradients and class maps."""

import zlib
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ....arrays import Floats
from ....errors import ModelError
from ... import geometry, layout, steps
from ...geometry import Axis, Geometry, Grid
from .framework import tf
from .graph import Graph, Tap

_LENGTHS = 8


class Network:
    """A Keras model behind its `prepare` steps. Every batch is (n, frames, bands).

    `example` gives a loud, textured patch of a given number of frames.
    """

    def __init__(
        self,
        model: Any,
        prepare: Sequence[steps.Step],
        example: Callable[[int], Floats],
        *,
        fixed_length: bool,
    ) -> None:
        if not model.built:
            raise ModelError("The Keras model has no weights yet. Train it or load them first.")
        self._prepare, self._example = prepare, example
        self._fixed_length = fixed_length
        inputs = getattr(model, "inputs", None)
        self._strict = bool(inputs)
        built_with = (model.get_build_config() or {}).get("input_shape")
        shapes = [x.shape for x in inputs] if inputs else [built_with]
        if len(shapes) != 1:
            raise ModelError(
                f"The model has {len(shapes)} inputs. Pass a function that takes a batch of "
                "patches and supplies the others."
            )
        self._declared: tuple[int | None, ...] | None = shapes[0] and tuple(shapes[0][1:])
        # A subclassed model of whole clips has a graph for each length, which its taps keep alive.
        self._graph = lru_cache(maxsize=_LENGTHS)(lambda shape: Graph(model, shape))
        self._sample = tf.function(lambda: _sample(model.weights), autograph=False)
        self._layout: layout.Layout | None = None
        self.takes_either_order = False
        """Whether the input's shape left it open if time or frequency comes first."""
        self.geometry = lru_cache(maxsize=4 * _LENGTHS)(self._geometry)
        self._anchored = lru_cache(maxsize=_LENGTHS)(self._locate)
        self.taps = lru_cache(maxsize=_LENGTHS)(self._taps)
        self.map_tap = lru_cache(maxsize=_LENGTHS)(self._map_tap)

    def graph(self, frames: int) -> Graph:
        """The traced model, for patches of that many frames."""
        return self._graph_for(self._input(self._example(frames)[None]))

    def __call__(self, batch: Floats) -> Floats:
        """Logits where the graph has a `link`, else the model's own output."""
        graph = self._graph_for(x := self._input(batch))
        return graph.run([graph.raw], x)[0]

    def stamp(self) -> int:
        """A checksum of the weights: all of a small tensor, and a spread of a large one."""
        return zlib.crc32(self._sample().numpy())

    def _taps(self, frames: int, names: tuple[str, ...] | None) -> list[Tap]:
        """The layers for hypercolumns, of those whose grid is time by frequency.

        Unless named, they are the three deepest convolutions that keep an eighth of each axis.
        """
        graph = self.graph(frames)
        if names is not None:
            taps = [graph.named(name) for name in names]
        else:
            taps = []
            for call in reversed(graph.convolutions):
                if len(taps) < 3 and _is_fine(tap := graph.activation(call)):
                    taps.insert(0, tap)
        placed = [(tap, self.geometry(tap, frames)) for tap in taps]
        return [tap for tap, where in placed if where.time and where.frequency]

    def _geometry(self, tap: Tap, frames: int) -> Geometry:
        """Where a patch of that many frames lies in the tap's grid."""
        found, cells = self._anchored(tap.graph, tap.anchor.ref(), tap.channels_first, frames)
        if not (shifts := tap.shifts):
            return found
        shape = tap.tensor.shape
        if None in shape[1:]:
            shape = tap.graph.run([tap.tensor], self._input(self._example(frames)[None]))[0].shape
        later = shape[2:] if tap.channels_first else shape[1:-1]

        def moved(axis: Axis | None) -> Axis | None:
            shift = axis and shifts[axis.dim]
            return axis.onto(shift, cells[axis.dim], later[axis.dim]) if axis and shift else None

        return Geometry(moved(found.time), moved(found.frequency))

    def activations(self, batch: Floats, taps: Sequence[Tap]) -> list[Grid]:
        values = taps[0].graph.run([tap.tensor for tap in taps], self._input(batch))
        return [
            self.geometry(tap, batch.shape[1]).orient(_channels_last(value, tap.channels_first))
            for tap, value in zip(taps, values, strict=True)
        ]

    def _map_tap(self, frames: int, layer: str | None, averaged: bool) -> Tap:
        """The layer for Grad-CAM or, if `averaged`, CAM. Raises, with the reason, if none fits."""
        graph = self.graph(frames)
        if not graph.convolutions:
            raise ModelError("The model has no convolution layer to draw a map on.")
        if averaged and not graph.averaged():
            raise ModelError(
                "CAM needs a model that ends in global average pooling and one dense layer. "
                "Grad-CAM does not."
            )
        if layer is not None:
            tap = graph.named(layer)
        else:
            tap = graph.before_pooling() if averaged else graph.activation(graph.convolutions[-1])
        if averaged and not any(tap.tensor is tensor for tensor in graph.averaged()):
            raise ModelError(
                f"CAM needs the layer that feeds the global average, and {layer!r} does not. "
                "Grad-CAM works on any layer."
            )
        if self.geometry(tap, frames) == Geometry(None, None):
            raise ModelError(f"The grid of layer {tap.name!r} is neither time nor frequency.")
        return tap

    def class_map(self, batch: Floats, tap: Tap, weights: Floats, *, averaged: bool) -> Grid:
        """The layer's channels, summed as they bear on the outputs times `weights`.

        For CAM that is the slope at the global average, which is the dense layer's weights;
        for Grad-CAM the mean slope over the layer's cells.
        """
        x = self._input(batch)
        source = tap.graph.averaged()[0] if averaged else tap.tensor
        slope, _, values = tap.graph.differentiate(source, [tap.tensor], x, weights)
        values = _channels_last(values, tap.channels_first)
        slope = slope if averaged else _channels_last(slope, tap.channels_first)
        per_channel = slope.reshape(len(x), -1, values.shape[-1]).mean(1)
        summed = np.einsum("n...c,nc->n...", values, per_channel)[..., None]
        return self.geometry(tap, batch.shape[1]).orient(summed)

    def input_gradient(self, batch: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """The slope of the outputs times (n, outputs) `weights` at each prepared input value,
        and the outputs."""
        prepared, fitted = self._prepared(batch)
        graph = self._graph_for(x := fitted.apply(prepared))
        slope, raw = graph.differentiate(graph.input, [], x, weights)
        return fitted.undo(slope), raw

    def _input(self, batch: Floats) -> Floats:
        prepared, fitted = self._prepared(batch)
        return fitted.apply(prepared)

    def _prepared(self, batch: Floats) -> tuple[Floats, layout.Layout]:
        # A copy, as a user's step may work in place.
        x = np.asarray(
            steps.apply(self._prepare, batch.copy() if self._prepare else batch), np.float32
        )
        fitted = layout.Layout(False, None)
        if self._declared:
            fits = layout.fit(x.shape[1:], self._declared, self._strict)
            if self._layout is None:
                self._layout, self.takes_either_order = fits[0], fits[0].swap != fits[-1].swap
            # A whole clip that happens to be square keeps the order of all others.
            fitted = self._layout if self._layout in fits else fits[0]
        return x, fitted

    def _graph_for(self, x: Floats) -> Graph:
        # One trace serves clips of every length, where the model allows it.
        free = self._strict and not self._fixed_length
        return self._graph(self._declared if free else x.shape[1:])

    def _locate(
        self, graph: Graph, anchor: Any, channels_first: bool, frames: int
    ) -> tuple[Geometry, tuple[int, ...]]:
        """The geometry of an anchor, and the size of its grid."""
        cells, tensor, bumped = self._example(frames), anchor.deref(), frames
        while True:
            x = self._input(geometry.bumps(cells, bumped))
            responses = x if tensor is graph.input else graph.run([tensor], x)[0]
            responses = _channels_last(responses, channels_first)
            found = geometry.locate(responses, cells.shape, bumped)
            # A model may keep only the start of a long clip.
            if found.time or bumped < 32:
                return found, responses.shape[1:-1]
            bumped //= 3


def _sample(weights: Sequence[Any]) -> Any:
    flat = [tf.reshape(weight.value, [-1]) for weight in weights]
    # An odd stride, as an even one would keep to the same few channels.
    parts = [tf.cast(values[:: values.shape[0] // 8192 | 1], tf.float32) for values in flat]
    return tf.concat([tf.zeros(1), *parts], 0)


def _channels_last(values: Floats, channels_first: bool) -> Floats:
    return np.moveaxis(values, 1, -1) if channels_first else values


def _is_fine(tap: Tap) -> bool:
    grid = slice(2, None) if tap.channels_first else slice(1, -1)
    sizes = zip(tap.tensor.shape[grid], tap.anchor.shape[grid], strict=True)
    return all(size is None or full is None or size >= full // 8 for size, full in sizes)
