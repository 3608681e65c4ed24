"""Reading a Keras model from one traced call.

A trace treats Functional, Sequential, nested and subclassed models alike: each leaves the same
TensorFlow operations behind, and any tensor among them can be made an output.
"""

import math
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from ....arrays import Floats
from ...geometry import Move, Slide
from ..protocol import Layer, Output, pick
from .framework import keras, tf

_layers = keras.layers
_CONVOLUTIONS = (_layers.Conv1D, _layers.Conv2D, _layers.SeparableConv1D, _layers.SeparableConv2D)
_PADDING = (_layers.ZeroPadding1D, _layers.ZeroPadding2D)
_CROPPING = (_layers.Cropping1D, _layers.Cropping2D)
_RESHAPES = {"Identity", "Cast", "Reshape", "Squeeze", "ExpandDims"}
_MIXING = {
    "MaxPool", "AvgPool", "Conv2D", "DepthwiseConv2dNative", "MatMul", "BatchMatMulV2", "Einsum",
    "While", "StatelessWhile", "PartitionedCall", "StatefulPartitionedCall", "Transpose",
}  # fmt: skip
_TRACING = threading.RLock()


@dataclass(frozen=True, eq=False)
class Call:
    """One use of a layer, and the operations that it made."""

    layer: Any
    input: Any
    output: Any
    operations: range


class Handle(NamedTuple):
    graph: "Graph"
    tensor: Any
    first: Call | None
    """The earliest convolution before it whose axes run the same way."""


class Graph:
    """A model in inference mode, for inputs of one shape. It reads the live weights."""

    def __init__(self, model: Any, shape: Sequence[int | None], output: Output) -> None:
        self._calls: list[Call] = []
        self._functions: dict[Hashable, Callable[..., Any]] = {}
        self._anchors: dict[Call, Layer] = {}
        self.ending: Literal["softmax", "sigmoid", "linear"] | None = None

        def forward(x: Any) -> Any:
            with _recording(model, self._calls):
                # A model built on a list or a dict of one input wants it given that way.
                given = keras.tree.map_structure(lambda _: x, getattr(model, "input", 0))
                result = model(given, training=False)
            if isinstance(output, str) and isinstance(result, list | tuple):
                names = getattr(model, "output_names", range(len(result)))
                result = dict(zip(names, result, strict=True))
            scores = tf.convert_to_tensor(pick(result, output))
            last = _before(scores, _RESHAPES).op
            if last.type in ("Softmax", "Sigmoid"):
                self.ending = last.type.lower()
                scores = tf.reshape(last.inputs[0], tf.shape(scores))
            elif _before(last.outputs[0], {"BiasAdd"}).op.type == "MatMul":
                self.ending = "linear"
            self.input, self.raw = x, tf.cast(scores, tf.float32)
            return self.raw

        with _TRACING:
            self._function = tf.compat.v1.wrap_function(forward, [tf.TensorSpec(shape)])
        self._operations = self._function.graph.get_operations()

    def run(self, tensors: Sequence[Any], x: Floats) -> list[Floats]:
        """The values of `tensors` for a batch. Nothing else is computed."""
        key = tuple(tensor.ref() for tensor in tensors)
        if key not in self._functions:
            with _TRACING:
                self._functions[key] = self._pruned([self.input], list(tensors))
        return [np.asarray(result, np.float32) for result in self._functions[key](tf.constant(x))]

    def differentiate(
        self, source: Any, x: Floats, weights: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """d(raw . weights)/d source, the source's values and the raw outputs."""
        key = ("gradient", source.ref())
        if key not in self._functions:
            with _TRACING, self._function.graph.as_default():
                given = tf.compat.v1.placeholder(tf.float32, self.raw.shape)
                try:
                    (slope,) = tf.gradients(self.raw, source, given, unconnected_gradients="zero")
                except (LookupError, ValueError) as error:  # An operation with no gradient.
                    raise NotImplementedError(str(error)) from error
                outputs = [tf.convert_to_tensor(slope), source, self.raw]
                self._functions[key] = self._pruned([self.input, given], outputs)
        results = self._functions[key](tf.constant(x), tf.constant(weights, tf.float32))
        slope, values, raw = (np.asarray(result, np.float32) for result in results)
        return slope, values, raw

    def _pruned(self, feeds: list[Any], fetches: list[Any]) -> Any:
        # Without a signature, each call first fails and formats its whole batch for the error.
        specs = tuple(tf.TensorSpec(x.shape, x.dtype, f"x{n}") for n, x in enumerate(feeds))
        return self._function.prune(feeds, fetches, input_signature=(specs, {}))

    @cached_property
    def layers(self) -> list[Layer]:
        """Each call of a layer that gives a grid."""
        firsts, layers = self._first_convolutions(), []
        for call in self._calls:
            if call.output.shape.rank in (3, 4):
                convolution = isinstance(call.layer, _CONVOLUTIONS)
                tensor = self._activation(call) if convolution else call.output
                first = firsts[tensor.op].get(tensor.shape.rank)
                layers.append(
                    Layer(
                        call.layer.name,
                        tuple(tensor.shape[1:]),
                        bool(first and first.layer.data_format == "channels_first"),
                        "convolution" if convolution else "other",
                        Handle(self, tensor, first),
                    )
                )
        return layers

    def path(self, layer: Layer) -> tuple[Layer, list[Move]]:
        """The input of the first convolution, and the way from there back to the layer."""
        _, tensor, first = layer.handle
        if first is None:
            return layer, []
        start, rank = first.input, len(layer.grid)
        shape, handle = tuple(start.shape[1:]), Handle(self, start, None)
        anchor = self._anchors.setdefault(
            first, Layer(f"{first.layer.name} input", shape, layer.channels_first, handle=handle)
        )
        grid = slice(2, None) if layer.channels_first else slice(1, -1)
        sliding = {call.output.ref(): call for call in self._calls if _slides(call.layer)}
        order = {start.op: 0}
        for operation in self._operations:
            if any(given.op in order for given in operation.inputs):
                order[operation] = len(order)
        moves: list[Move] = []
        while tensor is not start:
            if call := sliding.get(tensor.ref()):
                sizes = call.input.shape[grid]
                moves.append([_slide(call.layer, dim, rank, sizes[dim]) for dim in range(rank)])
                tensor = call.input
                continue
            later = tensor
            inputs = [
                t for t in later.op.inputs if t.op in order and (t.shape.rank or 0) > rank + 1
            ]
            if not inputs:
                return anchor, []
            # The grid, not a gate or a statistic; and of a block and its shortcut, the shortcut.
            tensor = max(inputs, key=lambda t: (_cells(t.shape[grid]), -order[t.op]))
            if later.op.type == "ConcatV2" and later.shape.rank == rank + 2:
                sizes = zip(tensor.shape[grid], later.shape[grid], strict=True)
                moves.append([Slide() if before == after else None for before, after in sizes])
        return anchor, moves[::-1]

    def _activation(self, call: Call) -> Any:
        """A convolution's output after its normalisation and non-linearity, however written."""
        tensor, reached = call.output, {call.output.op}
        for operation in self._operations[call.operations.stop :]:
            if any(given.op in reached for given in operation.inputs):
                if operation.type in _MIXING or self.raw.op is operation:
                    break
                reached.add(operation)
                if operation.outputs and operation.outputs[0].shape == call.output.shape:
                    tensor = operation.outputs[0]
        return tensor

    def _first_convolutions(self) -> dict[Any, dict[int, Call]]:
        """For each operation, by rank, the earliest convolution since the axes were rearranged."""
        # Layers with a data format transpose for their own ends, and undo it.
        formatted = (call for call in self._calls if hasattr(call.layer, "data_format"))
        internal = {index for call in formatted for index in call.operations}
        made = {c.output.op: c for c in self._calls if isinstance(c.layer, _CONVOLUTIONS)}
        firsts: dict[Any, dict[int, Call]] = {}
        for index, operation in enumerate(self._operations):
            calls = [made[operation]] if operation in made else []
            if operation.type not in ("Transpose", "ReverseV2") or index in internal:
                calls += [c for t in operation.inputs for c in firsts.get(t.op, {}).values()]
            calls.sort(key=lambda call: -call.operations.start)
            firsts[operation] = {call.output.shape.rank: call for call in calls}
        return firsts


def _sublayers(value: Any, found: dict[int, Any]) -> dict[int, Any]:
    """Every layer that `value` holds, at any depth. Keras lists only a model's own."""
    if isinstance(value, _layers.Layer) and id(value) not in found:
        found[id(value)], value = value, vars(value)
    if isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            _sublayers(part, found)
    return found


@contextmanager
def _recording(model: Any, calls: list[Call]) -> Iterator[None]:
    """Note this thread's layer calls, and leave the layers as they were."""
    graph, thread = tf.compat.v1.get_default_graph(), threading.get_ident()

    def spy(layer: Any, call: Callable[..., Any]) -> Callable[..., Any]:
        def noted(*args: Any, **kwargs: Any) -> Any:
            before = graph.version
            output = call(*args, **kwargs)
            ours = threading.get_ident() == thread and tf.is_symbolic_tensor(output)
            if ours and output.graph is graph:
                given = keras.tree.flatten([args, kwargs])[0]
                calls.append(Call(layer, given, output, range(before, graph.version)))
            return output

        return noted

    layers = list(_sublayers(model.layers, {}).values())
    own = [vars(layer).get("call") for layer in layers]
    for layer in layers:
        vars(layer)["call"] = spy(layer, layer.call)
    try:
        yield
    finally:
        for layer, call in zip(layers, own, strict=True):
            vars(layer).pop("call")
            if call is not None:
                vars(layer)["call"] = call


def _before(tensor: Any, through: set[str]) -> Any:
    """What `tensor` was before a run of operations of those types."""
    while tensor.op.type in through:
        tensor = tensor.op.inputs[0]
    return tensor


def _cells(sizes: Any) -> int:
    return math.prod(size or 1000 for size in sizes)


def _slides(layer: Any) -> bool:
    """Whether the layer's settings say where each output cell comes from."""
    strided = hasattr(layer, "strides") and "Transpose" not in type(layer).__name__
    return isinstance(layer, _PADDING + _CROPPING) or (strided and hasattr(layer, "data_format"))


def _slide(layer: Any, dim: int, rank: int, size: int | None) -> Slide:
    if isinstance(layer, _PADDING + _CROPPING):
        amounts = layer.padding if isinstance(layer, _PADDING) else np.negative(layer.cropping)
        before, after = np.reshape(amounts, (rank, 2))[dim].tolist()
        return Slide(padding=(before, after), size=size)
    kernel = getattr(layer, "kernel_size", None) or layer.pool_size
    span = (kernel[dim] - 1) * getattr(layer, "dilation_rate", [1] * rank)[dim] + 1
    padding = {"same": None, "valid": (0, 0), "causal": (span - 1, 0)}[layer.padding]
    return Slide(span, layer.strides[dim], padding, size)
