"""Watching a forward pass, one operation at a time.

Hooks alone would miss `F.relu`, a residual sum or `torch.stft`. A function mode sees them all,
and only in its own thread.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import torch
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

from ...geometry import Move, Slide
from ..protocol import Layer
from . import positions
from .positions import CONVOLUTIONS, RECURRENT, REDUCTIONS, Operation, is_values

Step = tuple[int, int]
"""The learnt operations so far, and the others since. A loop over rows leaves later steps alone.

(n, -1) stands for the input of the nth learnt operation.
"""
INPUT: Step = (0, 0)
ROWS = 3
"""The size of the traced batch, by which its axis is known."""

_LEARNT = CONVOLUTIONS | RECURRENT | {"linear", "multi_head_attention_forward"}
_Kind = Literal["convolution", "attention", "other"]


class Watch(TorchFunctionMode):  # type: ignore[misc]
    """Shows `see` each operation that makes values. What it returns, if anything, replaces them."""

    def __init__(self, see: Callable[[Step, Operation], Any]) -> None:
        super().__init__()
        self._see, self._step = see, INPUT
        self.differentiates = False
        """Whether to record gradients even where the model has switched them off."""

    def __torch_function__(
        self, function: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if self.differentiates and function.__name__ != "_set_grad_enabled":
            with torch.enable_grad():
                result = function(*args, **kwargs)
        else:
            result = function(*args, **kwargs)
        several = isinstance(result, tuple) and result
        op = Operation(function, args, kwargs, result[0] if several else result)
        if not (is_values(op.output) and op.output.numel()):
            return result
        if args and op.output is args[0] and not (op.name.endswith("_") or kwargs.get("inplace")):
            return result
        learnt, others = self._step
        self._step = (learnt + 1, 0) if op.name in _LEARNT else (learnt, others + 1)
        if (other := self._see(self._step, op)) is None:
            return result
        return type(result)((other, *result[1:])) if several else other


@dataclass(frozen=True, eq=False)
class Tap:
    """A tensor of the traced pass, and where its values lie in the grid of its anchor."""

    step: Step
    shape: tuple[int, ...]
    anchor: Layer | None = None
    axes: tuple[Any, ...] = ()
    reach: tuple[float, ...] = ()
    maker: Step = INPUT
    """The last operation that made it a new layer."""
    kind: _Kind = "other"

    @cached_property
    def rank(self) -> int:
        """The number of axes that it still follows."""
        return sum(at.numel() > 1 and len(at[at.isfinite()].unique()) > 1 for at in self.axes)

    @cached_property
    def _batch_axis(self) -> int:
        return int(self.shape[0] != ROWS and self.shape[1] == ROWS)

    @cached_property
    def _cells(self) -> tuple[list[Any], Any]:
        """The centres along each axis, and the number of each value's cell, or -1."""
        centres, cells = [], torch.zeros((), dtype=torch.long)
        for at in self.axes:
            found, index = at.nan_to_num().round(decimals=4).unique(return_inverse=True)
            centres.append(found[kept := index[at.isfinite()].unique()])
            cells = cells * len(kept) + torch.searchsorted(kept, index)
        return centres, cells.masked_fill(sum(self.axes).isnan(), -1)  # type: ignore[union-attr]

    @cached_property
    def _order(self) -> Any:
        cells = self._rows(self._cells[1].expand(self.shape), ROWS)[0]
        return cells.argsort(stable=True)[int((cells < 0).sum()) :]

    def _rows(self, values: Any, n: int) -> Any:
        return values.movedim(self._batch_axis, 0).reshape(n, -1)

    def layer(self, name: str, kind: _Kind = "other") -> Layer | None:
        """None unless every cell of a grid has the same number of values."""
        if not self.rank or len(self.shape) < 2 or self.shape[self._batch_axis] % ROWS:
            return None
        centres, cells = self._cells
        grid, counts = torch.Size(map(len, centres)), cells[cells >= 0].bincount()
        each = int(counts[0]) * torch.Size(self.shape).numel() // cells.numel()
        if len(counts) != grid.numel() or (counts != counts[0]).any() or each % ROWS:
            return None
        return Layer(name, (*grid, each // ROWS), False, kind, self)

    def fold(self, values: Any, n: int) -> Any:
        """(n, *grid, channels) from values such as the traced ones, for n rows."""
        ordered = self._rows(values, n).index_select(1, self._order.to(values.device))
        return ordered.reshape(n, *map(len, self._cells[0]), -1)

    def move(self) -> Move:
        """The whole way from the anchor, as one convolution."""
        assert self.anchor
        slides: list[Slide | None] = []
        for at, reach, size in zip(self._cells[0], self.reach, self.anchor.grid, strict=True):
            if len(at) < 2 or at.diff().max() > 1.01 * at.diff().min():
                slides.append(None)
                continue
            stride = float(at.diff().mean())
            span = stride + 2 * reach
            # Half a stride to spare, so that rounding cannot lose the last cell.
            padding = span / 2 - float(at[0]), float(at[-1]) + (span + stride) / 2 - (size or 0)
            slides.append(Slide(span, stride, padding, size))
        return slides


def read(step: Step, op: Operation) -> dict[Step, Any]:
    """The tensors that are at hand at a step."""
    return {step: op.output} | ({(step[0], -1): op.inputs[0]} if op.name in _LEARNT else {})


def layers(model: Any, x: Any, forward: Callable[[Any], Any]) -> list[Layer]:
    """The output of each submodule that has a grid, and each layer's activation, in order."""
    trace = _Trace(x)
    hooks = [
        module.register_forward_hook(lambda _, __, out, name=name: trace.note(name, out))
        for name, module in model.named_modules()
        if name and not isinstance(module, torch.jit.ScriptModule)
    ]
    try:
        with Watch(trace.see):
            forward(x)
    finally:
        for hook in hooks:
            hook.remove()
    rank = max((tap.rank for tap in trace.activations.values()), default=0)
    chosen = {tap.step: tap for tap in trace.activations.values()}
    found = []
    for name, tap in [*trace.named.items(), *((None, tap) for tap in chosen.values())]:
        if own := chosen.get(tap.step):
            found.append((name or trace.name(tap), own, own.kind if own.rank == rank else "other"))
        elif name:
            found.append((name, tap, "other"))
        chosen.pop(tap.step, None)
    made = (tap.layer(name, kind) for name, tap, kind in sorted(found, key=lambda f: f[1].step))
    return [layer for layer in made if layer]


class _Trace:
    def __init__(self, x: Any) -> None:
        self._taps = WeakIdKeyDictionary()
        self._anchor(x, INPUT, [dim for dim in range(1, x.ndim) if x.shape[dim] > 4][-2:])
        self.named: dict[str, Tap] = {}
        self.activations: dict[Step, Tap] = {}
        """For each maker, the last form of its output that something went on to mix."""

    def note(self, name: str, output: Any) -> None:
        output = output[0] if isinstance(output, tuple) and output else output
        if isinstance(output, torch.Tensor) and output in self._taps:
            self.named.pop(name, None)
            self.named[name] = self._taps[output]

    def name(self, tap: Tap) -> str:
        maker = next((name for name, t in self.named.items() if t.step == tap.maker), None)
        return f"{maker or f'layer {tap.maker[0]}'} activated"

    def see(self, step: Step, op: Operation) -> None:
        if op.name in _LEARNT:
            self._start_over(step, op)
        given = [(x, tap) for x in op.inputs if (tap := self._taps.get(x)) and tap.anchor]
        made = Tap(step, op.output.shape)
        if given:
            # The grid and not a gate; and of a block and its shortcut, the shortcut.
            source, tap = max(given, key=lambda pair: (pair[1].rank, -pair[1].step[0]))
            source, tap = given[0] if op.name in ("matmul", "bmm") else (source, tap)
            made = self._follow(made, op, source, [p for p in given if p[1].anchor is tap.anchor])
            reduces = op.name in REDUCTIONS and made.rank < tap.rank
            if op.name in _LEARNT or op.resamples or reduces:
                if tap.rank and tap.maker != INPUT:
                    # What a dense layer makes of each cell is a layer once it is pooled.
                    pooled = tap.maker[1] == 0 and tap.kind == "other" and made.rank < tap.rank
                    self.activations[tap.maker] = replace(tap, kind="attention") if pooled else tap
                # A depthwise convolution is only half of a layer.
                whole = op.name in CONVOLUTIONS and not op.inputs[1].shape[1] == 1 < source.shape[1]
                made = replace(made, maker=step, kind="convolution" if whole else "other")
            elif op.name in ("layer_norm", "rms_norm") and made.kind != "convolution":
                made = replace(made, maker=step, kind="attention")
        self._taps[op.output] = made

    def _follow(self, made: Tap, op: Operation, source: Any, given: list[tuple[Any, Tap]]) -> Tap:
        tap = self._taps[source]
        axes, reach = [], []
        for axis, before in enumerate(tap.reach):
            try:
                carried = positions.carry(op, source, {id(x): t.axes[axis] for x, t in given})
            except (RuntimeError, TypeError, IndexError, ValueError):  # An unforeseen signature.
                carried = None
            if carried is None:
                return made
            axes.append(carried[0])
            reach.append(max(before, *(t.reach[axis] for _, t in given)) + carried[1])
        last = max((t for _, t in given if t.rank >= tap.rank), key=lambda t: t.maker)
        return Tap(made.step, made.shape, tap.anchor, (*axes,), (*reach,), last.maker, last.kind)

    def _start_over(self, step: Step, op: Operation) -> None:
        """A layer that slides over more axes than were followed, as after a front end, makes its
        input an anchor."""
        x = op.inputs[0]
        slid = range(2, x.ndim) if op.name in CONVOLUTIONS else range(1, x.ndim - 1)
        dims = [dim for dim in slid if x.shape[dim] > 4]
        tap = self._taps.get(x) or Tap(step, x.shape)
        lost = tap.rank < len(dims) <= 2 and (op.name in CONVOLUTIONS or not tap.anchor)
        if lost and len(x) == ROWS:
            self._anchor(x, (step[0], -1), dims)

    def _anchor(self, x: Any, step: Step, dims: list[int]) -> None:
        axes = tuple(positions.along(x.shape, dim) for dim in dims)
        tap = Tap(step, x.shape, None, axes, (0.0,) * len(axes))
        self._taps[x] = replace(tap, anchor=tap.layer(f"input {step[0]}"))
