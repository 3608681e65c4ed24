"""Where each value in a network came from, carried from one operation to the next.

Positions are counted in cells along one axis of an earlier grid. They broadcast to the shape of
the tensor that they describe, and are NaN where a value has no place, as in a class token.
Operations that only move values are replayed on them, however they are written.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

CONVOLUTIONS = {"conv1d", "conv2d", "conv_transpose1d", "conv_transpose2d"}
RECURRENT = {"gru", "lstm", "rnn_tanh", "rnn_relu"}
REDUCTIONS = {"mean", "sum", "amax", "max", "logsumexp", "std", "var"}
MOVES = {
    "__get__", "__getitem__", "cat", "chunk", "concat", "concatenate", "contiguous", "expand",
    "expand_as", "flatten", "flip", "movedim", "narrow", "permute", "repeat", "repeat_interleave",
    "reshape", "roll", "select", "split", "squeeze", "stack", "swapaxes", "t", "transpose",
    "unflatten", "unfold", "unsqueeze", "view",
}  # fmt: skip


@dataclass(frozen=True)
class Operation:
    function: Callable[..., Any]
    args: Sequence[Any]
    kwargs: Mapping[str, Any]
    output: Any

    @property
    def name(self) -> str:
        name: str = getattr(self.function, "__name__", "")
        return name.partition(".")[0].removesuffix("_with_indices")

    @property
    def resamples(self) -> bool:
        return self.name in CONVOLUTIONS | {"interpolate", "pad"} or "pool" in self.name

    @property
    def inputs(self) -> list[Any]:
        """The tensors of values that it was given."""
        given = [*self.args, *self.kwargs.values()]
        flat = [x for arg in given for x in (arg if isinstance(arg, list | tuple) else [arg])]
        return [x for x in flat if is_values(x)]

    def argument(self, index: int, name: str, default: Any = None) -> Any:
        return self.args[index] if index < len(self.args) else self.kwargs.get(name, default)


def is_values(x: Any) -> bool:
    return isinstance(x, torch.Tensor) and x.is_floating_point()


def along(shape: Sequence[int], dim: int) -> Any:
    """The centres of the cells along one dimension."""
    centres = torch.arange(shape[dim], dtype=torch.float64) + 0.5
    return centres.reshape([-1 if d == dim else 1 for d in range(len(shape))])


def carry(op: Operation, source: Any, positions: Mapping[int, Any]) -> tuple[Any, float] | None:
    """Positions for `op`'s output from those of its inputs, by `id`, or None if unknown.

    With them comes how much further each cell now sees than it covers. `source` is the input
    that the output follows.
    """
    at, name, shape, reach = positions[id(source)], op.name, op.output.shape, 0.0
    if name in MOVES:
        at = _replay(op, positions)
    elif name in REDUCTIONS and isinstance(dims := op.argument(1, "dim"), int | list | tuple):
        at = at.nanmean(dims, keepdim=len(shape) == at.ndim)
    elif op.resamples and at.ndim == len(shape):
        at = at.nanmean(1, keepdim=True) if name in CONVOLUTIONS else at
        for dim in (dim for dim in range(-len(shape), 0) if at.shape[dim] > 1):
            centres, spare = _centres(op, dim, source.shape[dim], shape[dim])
            reach += spare * float(at.diff(dim=dim).abs().nanmedian())
            at = _sample(at, dim, centres)
    elif name in RECURRENT or name in ("linear", "matmul", "bmm"):
        at = at.nanmean(-1 if source is op.inputs[0] else -2, keepdim=True)
    fits = at.ndim == len(shape) and all(a in (1, b) for a, b in zip(at.shape, shape, strict=True))
    return (_compact(at), reach) if fits else None


def _replay(op: Operation, positions: Mapping[int, Any]) -> Any:
    def replaced(x: Any) -> Any:
        if isinstance(x, list | tuple):
            return tuple(map(replaced, x))
        if is_values(x):
            return positions.get(id(x), torch.tensor(torch.nan).double()).expand(x.shape)
        return x.cpu() if isinstance(x, torch.Tensor) else x

    function = torch.Tensor.reshape if op.name == "view" else op.function
    moved = function(*replaced(op.args), **{k: replaced(v) for k, v in op.kwargs.items()})
    return moved if isinstance(moved, torch.Tensor) else moved[0]


def _centres(op: Operation, dim: int, before: int, after: int) -> tuple[Any, float]:
    """Where the output's cells lie among the input's along `dim`, counted from the end, and how
    many more than its own each one sees on either side."""

    def setting(value: Any) -> Any:
        return value if isinstance(value, int | str) else value[dim % len(value)]

    cells, name = torch.arange(after, dtype=torch.float64) + 0.5, op.name
    if name == "pad":
        amounts = op.argument(1, "pad")
        return cells - (amounts[-2 * dim - 2] if -2 * dim <= len(amounts) else 0), 0
    if not name.startswith(("conv1", "conv2", "max_pool", "avg_pool")) or -dim > int(name[-2]):
        return cells * before / after, 0
    if name in CONVOLUTIONS:
        span = (op.inputs[1].shape[dim] - 1) * setting(op.argument(5, "dilation", 1)) + 1
        stride, padding = setting(op.argument(3, "stride", 1)), op.argument(4, "padding", 0)
    else:
        span = setting(op.argument(1, "kernel_size"))
        stride, padding = setting(op.argument(2, "stride") or span), op.argument(3, "padding", 0)
    padding, spare = setting(0 if padding == "valid" else padding), (span - stride) / 2
    # Padding that keeps the size keeps the proportions, as Grad-CAM is always drawn.
    offset = 0 if padding == "same" or 0 < 2 * padding == span - 1 else spare - padding
    return cells * stride + offset, max(spare, 0)


def _sample(at: Any, dim: int, centres: Any) -> Any:
    """Linear interpolation along `dim`, carried on past its ends."""
    low = (centres - 0.5).floor().clamp(0, at.shape[dim] - 2)
    share = (centres - 0.5 - low).reshape(-1, *[1] * (-dim - 1))
    return torch.lerp(*(at.index_select(dim, low.long() + step) for step in (0, 1)), share)


def _compact(at: Any) -> Any:
    """With one cell along each dimension over which it does not change."""
    for dim in sorted(range(at.ndim), key=at.stride):
        first = at.narrow(dim, 0, 1)
        if not at.stride(dim) or torch.allclose(at, first, rtol=0, atol=1e-6, equal_nan=True):
            at = first
    return at.clone()
