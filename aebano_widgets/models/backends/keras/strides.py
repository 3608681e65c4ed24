"""How unpadded convolutions, pools, padding and cropping move a grid against an earlier one."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...geometry import Shift
from .framework import keras

_PADDING = (keras.layers.ZeroPadding1D, keras.layers.ZeroPadding2D)
_CROPPING = (keras.layers.Cropping1D, keras.layers.Cropping2D)


def is_window(layer: Any) -> bool:
    """Whether the layer's settings say where each output cell comes from."""
    slides = hasattr(layer, "strides") and "Transpose" not in type(layer).__name__
    return isinstance(layer, _PADDING + _CROPPING) or (slides and hasattr(layer, "data_format"))


def shifts(
    tensor: Any, anchor: Any, windows: Mapping[Any, Any], operations: list[Any], first: bool
) -> tuple[Shift | None, ...] | None:
    """For each axis of `tensor`'s grid, where it lies in `anchor`'s.

    An axis is None if it was joined from several pieces, and the whole is None if only
    "in proportion" can be said. `windows` has the calls of such layers, by output.
    """
    grid = slice(2, None) if first else slice(1, -1)
    order = {anchor.op: 0}
    for operation in operations:
        if any(given.op in order for given in operation.inputs):
            order[operation] = len(order)
    rank, sizes = anchor.shape.rank, tensor.shape[grid]
    axes: list[Shift | None] = [Shift()] * len(sizes)
    while tensor is not anchor:
        if call := windows.get(tensor.ref()):
            steps = [_of_layer(call.layer, dim, len(axes)) for dim in range(len(axes))]
            axes = [axis and axis.through(step) for axis, step in zip(axes, steps, strict=True)]
            tensor, sizes = call.input, call.input.shape[grid]
            continue
        joined = tensor.op.type == "ConcatV2"
        inputs = [t for t in tensor.op.inputs if t.op in order and (t.shape.rank or 0) >= rank]
        if not inputs:
            return None
        # The grid, not a gate or a statistic; and of a block and its shortcut, the shortcut.
        tensor = max(inputs, key=lambda t: (_cells(t.shape[grid]), -order[t.op]))
        if tensor.shape.rank == rank:
            for dim, (after, before) in enumerate(zip(sizes, tensor.shape[grid], strict=True)):
                if after != before:
                    if not (after and before):
                        return None
                    axis = None if joined else axes[dim]
                    axes[dim] = axis and axis.through(Shift(scale=before / after))
            sizes = tensor.shape[grid]
    return tuple(axes)


def _cells(sizes: Any) -> int:
    return math.prod(size or 1000 for size in sizes)


def _of_layer(layer: Any, dim: int, rank: int) -> Shift:
    if isinstance(layer, _PADDING + _CROPPING):
        amounts = layer.padding if isinstance(layer, _PADDING) else layer.cropping
        before = float(np.reshape(amounts, (rank, 2))[dim, 0])
        return Shift(offset=-before if isinstance(layer, _PADDING) else before)
    stride = Shift(scale=layer.strides[dim])
    if layer.padding == "same":
        return stride
    kernel = getattr(layer, "kernel_size", None) or layer.pool_size
    span = (kernel[dim] - 1) * getattr(layer, "dilation_rate", [1] * rank)[dim] + 1
    spare = (span - stride.scale) / 2
    return replace(stride, offset=spare - (span - 1) * (layer.padding == "causal"), reach=spare)
