"""Reading a Keras model from one traced call.

A trace treats Functional, Sequential, nested and subclassed models alike: each leaves the same
TensorFlow operations behind, and any tensor among them can be made an output.
"""

import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from ....arrays import Floats
from ....errors import ModelError, unknown
from ...geometry import Shift
from ...layout import at_least_two
from . import strides
from .framework import keras, tf

_layers = keras.layers
_CONVOLUTIONS = (_layers.Conv1D, _layers.Conv2D, _layers.SeparableConv1D, _layers.SeparableConv2D)
_AVERAGES = (_layers.GlobalAveragePooling1D, _layers.GlobalAveragePooling2D)
_UNCHANGED = {"Identity", "Cast"}
_RESHAPES = _UNCHANGED | {"Reshape", "Squeeze", "ExpandDims"}
_POOLS = {"MaxPool", "AvgPool"}
_MIXING = _POOLS | {
    "Conv2D", "DepthwiseConv2dNative", "MatMul", "BatchMatMulV2", "Einsum",
    "While", "StatelessWhile", "PartitionedCall", "StatefulPartitionedCall",
}  # fmt: skip
_AFFINE = {"BiasAdd", "AddV2", "Add", "Sub", "Mul"}
_TRACING = threading.RLock()


@dataclass(frozen=True, eq=False)
class Call:
    """One use of a layer, and the operations that it made."""

    layer: Any
    input: Any
    output: Any
    operations: range


@dataclass(frozen=True, eq=False)
class Tap:
    """A tensor with a grid and channels.

    Its axes run as do those of `anchor`, the input of an earlier convolution, but for `shifts`.
    """

    name: str
    graph: "Graph"
    tensor: Any
    anchor: Any
    channels_first: bool
    shifts: tuple[Shift | None, ...] | None = None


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

    layers = list(model._flatten_layers(include_self=False))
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


def _back(tensor: Any, through: set[str]) -> list[Any]:
    """`tensor`, and what it was before each of a run of operations of those types."""
    chain = [tensor]
    while chain[-1].op.type in through:
        chain.append(chain[-1].op.inputs[0])
    return chain


class Graph:
    """A model in inference mode, for inputs of one shape. It reads the live weights."""

    def __init__(self, model: Any, shape: Sequence[int | None]) -> None:
        self.calls: list[Call] = []
        self._functions: dict[Hashable, Callable[..., Any]] = {}

        def forward(x: Any) -> Any:
            with _recording(model, self.calls):
                # A model built on a list or a dict of one input wants it given that way.
                structure = getattr(model, "_inputs_struct", 0)
                given = keras.tree.map_structure(lambda _: x, structure)
                outputs = keras.tree.flatten(model(given, training=False))
            if len(outputs) != 1:
                raise ModelError(
                    f"The model has {len(outputs)} outputs. Pass one with only the class scores, "
                    "such as keras.Model(model.inputs, model.outputs[0])."
                )
            self.input, self.output = x, tf.convert_to_tensor(outputs[0])
            return self.output

        with _TRACING:
            self._function = tf.compat.v1.wrap_function(forward, [tf.TensorSpec([None, *shape])])
        self._operations = self._function.graph.get_operations()
        last = _back(self.output, _RESHAPES)[-1].op
        self.link: str | None = {"Softmax": "softmax", "Sigmoid": "sigmoid"}.get(last.type)
        self.raw = last.inputs[0] if self.link else self.output
        """The logits if there is a `link`, else the output."""
        self.ends_linear = _back(last.outputs[0], {"BiasAdd"})[-1].op.type == "MatMul"
        self.convolutions = [c for c in self.calls if isinstance(c.layer, _CONVOLUTIONS)]

    def run(self, tensors: Sequence[Any], x: Floats) -> list[Floats]:
        """The values of `tensors` for a batch. Nothing else is computed."""
        key = tuple(tensor.ref() for tensor in tensors)
        if key not in self._functions:
            with _TRACING:
                self._functions[key] = self._function.prune([self.input], list(tensors))
        results = self._functions[key](tf.constant(at_least_two(x)))
        return [np.asarray(result, np.float32)[: len(x)] for result in results]

    def differentiate(
        self, source: Any, also: Sequence[Any], x: Floats, weights: Floats
    ) -> list[Floats]:
        """[d(raw . weights)/d source, raw, *also] for a batch."""
        key = ("gradient", *(tensor.ref() for tensor in (source, *also)))
        if key not in self._functions:
            with _TRACING, self._function.graph.as_default():
                given = tf.compat.v1.placeholder(tf.float32, [None, None])
                score = tf.cast(tf.reshape(self.raw, [tf.shape(self.input)[0], -1]), tf.float32)
                (slope,) = tf.gradients(score * given, source, unconnected_gradients="zero")
                outputs = [tf.convert_to_tensor(slope), self.raw, *also]
                self._functions[key] = self._function.prune([self.input, given], outputs)
        results = self._functions[key](tf.constant(x), tf.constant(weights, tf.float32))
        return [np.asarray(result, np.float32) for result in results]

    def activation(self, call: Call) -> Tap:
        """A convolution's output after its normalisation and non-linearity, however written."""
        tensor, reached = call.output, {call.output.op}
        for operation in self._operations[call.operations.stop :]:
            if any(given.op in reached for given in operation.inputs):
                if operation.type in _MIXING or operation.type == "Transpose":
                    break
                reached.add(operation)
                first = operation.outputs[0] if operation.outputs else None
                if first is not None and first.shape == call.output.shape:
                    tensor = first
        return self._tap(call.layer.name, tensor)

    def named(self, name: str) -> Tap:
        """The activation of the layer with that name, at any depth of nesting."""
        grids = [call for call in self.calls if call.output.shape.rank in (3, 4)]
        found = [call for call in grids if name in (call.layer.name, call.layer.path)]
        if not found:
            raise unknown("convolutional layer", name, dict.fromkeys(c.layer.name for c in grids))
        call = found[-1]
        return self.activation(call) if call in self.convolutions else self._tap(name, call.output)

    def averaged(self) -> list[Any]:
        """For a model that ends in a global average and one dense layer: the average, its input,
        and that before any pooling. Empty for other models."""
        tensor = _back(self.raw, _RESHAPES | {"BiasAdd"})[-1]
        if tensor.op.type != "MatMul":
            return []
        chain = _back(tensor.op.inputs[0], _RESHAPES | _AFFINE)
        # In half precision the layer's mean is not one operation.
        pools = {c.output.ref(): c.input for c in self.calls if isinstance(c.layer, _AVERAGES)}
        tensor = next((t for t in chain if t.ref() in pools), chain[-1])
        grid = pools.get(tensor.ref(), tensor.op.inputs[0] if tensor.op.type == "Mean" else None)
        if grid is None or grid.shape.rank not in (3, 4):
            return []
        if len([size for size in tensor.shape[1:] if size != 1]) > 1:
            return []
        chain = _back(grid, _UNCHANGED | _POOLS | {"ExpandDims", "Squeeze"})
        return [tensor, *(t for t in chain if t.shape.rank == grid.shape.rank)]

    def before_pooling(self) -> Tap:
        """The grid on which CAM is drawn."""
        return self._tap(self.convolutions[-1].layer.name, self.averaged()[-1])

    def _tap(self, name: str, tensor: Any) -> Tap:
        # Layers with a data format transpose for their own ends, and undo it.
        internal = {
            self._operations[index]
            for call in self.calls
            if hasattr(call.layer, "data_format")
            for index in call.operations
        }
        upstream, pending = set(), [tensor.op]
        while pending:
            operation = pending.pop()
            rearranges = operation.type in ("Transpose", "ReverseV2") and operation not in internal
            if operation not in upstream and not rearranges:
                upstream.add(operation)
                pending.extend(given.op for given in operation.inputs)
        for call in self.convolutions:
            if call.output.op in upstream and call.output.shape.rank == tensor.shape.rank:
                first = call.layer.data_format == "channels_first"
                moves = {c.output.ref(): c for c in self.calls if strides.is_window(c.layer)}
                shifts = strides.shifts(tensor, call.input, moves, self._operations, first)
                return Tap(name, self, tensor, call.input, first, shifts)
        return Tap(name, self, tensor, tensor, False)
