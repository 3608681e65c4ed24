"""Running a PyTorch module on its own device, and leaving it as it was."""

import io
import math
import threading
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, Literal
from weakref import WeakKeyDictionary

import cloudpickle
import numpy as np
import torch
from cachetools import LRUCache

from ....arrays import Floats
from ....errors import ModelError
from ...geometry import Move
from ..protocol import Backend, Layer, Output, pick, uneven
from . import trace
from .positions import CONVOLUTIONS, Operation, is_values
from .trace import INPUT, ROWS, Step, Watch

_Ending = Literal["softmax", "sigmoid", "linear"] | None
_ENDINGS: dict[str, _Ending] = {
    "softmax": "softmax",
    "log_softmax": "softmax",
    "sigmoid": "sigmoid",
    "linear": "linear",
}
# Values in one tensor for each thread. Past a processor's cache, a pass costs half as much again.
_CACHED = 1 << 19
# Two classifiers may share a module, whose training flags they must not set and restore at once.
_LOCKS: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()


class _Enough(BaseException):
    """Ends a pass of which nothing more is needed."""


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """For a survey's workers. It also takes the modules that refuse to be pickled."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, torch.jit.ScriptModule):
            torch.jit.save(value, saved := io.BytesIO())
            return torch.jit.load, (io.BytesIO(saved.getvalue()),)
        if isinstance(value, torch.nn.Module) and torch.nn.utils.parametrize.is_parametrized(value):
            return object.__new__, (type(value),), vars(value)
        return super().reducer_override(value)


class PyTorch(Backend):
    thread_safe = True
    advice = (
        'It was tried with and without a channel axis; for three channels pass prepare="channels". '
        "If it needs more arguments, wrap it in a module that supplies them."
    )

    def __init__(self, model: Any, output: Output = None) -> None:
        super().__init__(model, output)
        if any(map(torch.nn.parameter.is_lazy, model.parameters())):
            raise ModelError("The module has no weights yet. Train it or load them first.")
        self._lock = _LOCKS.setdefault(model, threading.RLock())
        # What is compiled, or spread over threads, cannot be watched.
        plain = getattr(model, "_orig_mod", model)
        self._plain = plain.module if isinstance(plain, torch.nn.DataParallel) else plain
        self._endings: list[_Ending] = []
        self._growth = 0.0
        """The largest tensor that a pass makes on the CPU, against its input."""
        self._layers: LRUCache[tuple[int, ...], list[Layer]] = LRUCache(8)

    def __reduce__(self) -> tuple[Any, ...]:
        _Pickler(packed := io.BytesIO()).dump((self.model, self.output))
        return _unpacked, (packed.getvalue(),)

    def run(self, x: Floats) -> Any:
        with self._evaluating():
            rows = _CACHED * torch.get_num_threads() / (self._growth * x[0].size or 1)
            parts = np.array_split(x, max(int(len(x) / max(rows, 2)), 1))
            results = [self._run(self._tensor(part)) for part in parts]
        return np.concatenate(results) if len(results) > 1 else results[0]

    def _run(self, x: Any) -> Any:
        plain = self._endings in ([None], ["linear"])
        return _array(self._forward(x, self.model) if plain else self._logits(x))

    def ending(self, x: Floats) -> _Ending:
        if not self._endings:
            self.run(x)
        return self._endings[0]

    def layers(self, x: Floats) -> Sequence[Layer]:
        with self._evaluating():
            if x.shape[1:] not in self._layers:
                self._layers[x.shape[1:]] = self._find_layers(x[:1])
            return self._layers[x.shape[1:]]

    def _find_layers(self, row: Floats) -> list[Layer]:
        """Those that are at the same step in a batch of another size."""
        sizes: dict[Step, int] = {}

        def see(step: Step, op: Operation) -> None:
            sizes.update({at: values.numel() for at, values in trace.read(step, op).items()})

        def steady(layer: Layer) -> bool:
            return sizes.get(layer.handle.step) == math.prod(layer.handle.shape) // ROWS * 2

        self._watch(row.repeat(2, axis=0), see)
        found = trace.layers(self._plain, self._tensor(row.repeat(ROWS, axis=0)), self._forward)
        return [layer for layer in found if steady(layer) and steady(layer.handle.anchor)]

    def _watch(self, x: Floats, see: Callable[[Step, Operation], None]) -> None:
        given = self._tensor(x)
        see(INPUT, Operation(see, (), {}, given))
        with Watch(see):
            self._forward(given)

    def path(self, layer: Layer) -> tuple[Layer, Sequence[Move]]:
        return layer.handle.anchor, [layer.handle.move()]

    def activations(self, x: Floats, layers: Sequence[Layer]) -> list[Floats]:
        values: dict[Layer, Floats] = {}

        def see(step: Step, op: Operation) -> None:
            at_hand = trace.read(step, op)
            for layer in layers:
                if (found := at_hand.get(layer.handle.step)) is not None:
                    values[layer] = _array(layer.handle.fold(found, len(x)).float())
            if len(values) == len(set(layers)):
                raise _Enough

        with self._evaluating(), suppress(_Enough):
            self._watch(x, see)
            raise _irregular()
        return [values[layer] for layer in layers]

    def gradient(
        self, x: Floats, weights: Floats, layer: Layer | None
    ) -> tuple[Floats, Floats, Floats]:
        step = layer.handle.step if layer else INPUT
        found: list[Any] = []

        def see(at: Step, op: Operation) -> Any:
            if at != step:
                return None
            # The gradient at an added zero survives whatever is done in place afterwards.
            zero = torch.zeros_like(op.output, requires_grad=True)
            found.extend([zero, op.output.detach().clone()])
            with torch.enable_grad():
                in_place = op.args and op.output is op.args[0]
                return op.output.add_(zero) if in_place else op.output + zero

        # cuDNN differentiates its recurrent layers only in training mode.
        recurrent = any(isinstance(module, torch.nn.RNNBase) for module in self.model.modules())
        cudnn = torch.backends.cudnn.flags(enabled=False) if recurrent else nullcontext()
        with self._evaluating(), cudnn, torch.inference_mode(False), torch.enable_grad():
            given = self._tensor(x)
            try:
                raw = self._logits(
                    given if layer and step != INPUT else see(INPUT, Operation(see, (), {}, given)),
                    see,
                )
                if not (found and is_values(raw) and raw.requires_grad):
                    raise NotImplementedError("Take `detach` or `inference_mode` out of it.")
                towards = torch.tensor(weights).to(raw).reshape(raw.shape)
                (slope,) = torch.autograd.grad(raw, found[0], towards, materialize_grads=True)
            except RuntimeError as error:  # Such as NumPy code inside the model.
                raise NotImplementedError(str(error)) from error
        slope, values = (
            _array((layer.handle.fold(t, len(x)) if layer else t).float())
            for t in (slope, found[1])
        )
        return slope, values, _array(raw)

    def stamp(self) -> int:
        sums = [torch.zeros(1)]
        for tensor in filter(torch.numel, self._state()):
            matrix = tensor.float().reshape(len(tensor) if tensor.ndim else 1, -1)
            sums.append((matrix @ torch.from_numpy(uneven(matrix.shape[1])).to(matrix)).cpu())
        return zlib.crc32(torch.cat(sums).numpy())

    def weights(self) -> Iterable[bytes]:
        for tensor in self._state():
            yield tensor.cpu().contiguous().reshape(-1).view(torch.uint8).numpy().tobytes()

    def _state(self) -> Iterator[Any]:
        for value in self.model.state_dict().values():
            # A quantised layer keeps its weight and bias together.
            for tensor in value if isinstance(value, tuple) else [value]:
                if isinstance(tensor, torch.Tensor):
                    yield tensor.dequantize() if tensor.is_quantized else tensor.detach()

    def _tensor(self, x: Any) -> Any:
        """A copy, which the module may change, with the device and type of its weights."""
        tensors = (t for own in (self.model.parameters(), self.model.buffers()) for t in own)
        return torch.tensor(np.ascontiguousarray(x)).to(next(filter(is_values, tensors), None))

    def _forward(self, x: Any, model: Any = None) -> Any:
        return pick(self._call(self._plain if model is None else model, x), self.output)

    def _call(self, model: Any, x: Any) -> Any:
        return model(x)

    def _logits(self, x: Any, see: Callable[[Step, Operation], Any] | None = None) -> Any:
        """The output, before the softmax or sigmoid that made it."""
        last: deque[Operation] = deque(maxlen=8)

        def note(step: Step, op: Operation) -> Any:
            if op.name in _ENDINGS:
                last.append(op)
            if not self._endings:
                self._study(op, x)
            if see is None or (other := see(step, op)) is None:
                return None
            watch.differentiates = True
            return other

        with Watch(note) as watch:
            watch.differentiates = x.requires_grad
            output = self._forward(x)
        op = next((op for op in reversed(last) if _ends_in(op, output)), None)
        self._endings = self._endings or [_ENDINGS[op.name] if op else None]
        if self._endings[0] in (None, "linear"):
            return output
        if op is None:
            raise _irregular()
        return op.inputs[0].reshape(output.shape)

    def _study(self, op: Operation, x: Any) -> None:
        """Learn from an operation of the first passes, whose layout is still on trial."""
        unbatched = op.name in CONVOLUTIONS and op.inputs[0].ndim < op.inputs[1].ndim
        if unbatched and len(op.inputs[0]) == len(x) > 1:
            raise RuntimeError("Its convolution takes the rows of the batch for channels.")
        if op.output.is_cpu and op.output.shape[:1] == x.shape[:1]:
            self._growth = max(self._growth, op.output.numel() / x.numel())

    @contextmanager
    def _evaluating(self) -> Iterator[None]:
        # Not `eval()`, which a module may override, nor `inference_mode`, whose tensors would
        # break later training if the module caches one.
        with self._lock, torch.no_grad():
            training = [m for m in self.model.modules() if getattr(m, "training", False)]
            for module in training:
                module.training = False
            try:
                yield
            finally:
                for module in training:
                    module.training = True


def wrap(model: Any, output: Output) -> Backend:
    return PyTorch(model, output)


def _unpacked(packed: bytes) -> PyTorch:
    return PyTorch(*cloudpickle.loads(packed))


def _ends_in(op: Operation, output: Any) -> bool:
    if not is_values(output) or op.output.numel() != output.numel():
        return False
    if op.name == "linear":
        return bool(op.output.data_ptr() == output.data_ptr())
    given = op.inputs[0].reshape(output.shape)
    again = given.sigmoid() if op.name == "sigmoid" else getattr(given, op.name)(-1)
    return bool(torch.allclose(again.to(output), output, atol=0, equal_nan=True))


def _array(values: Any) -> Any:
    if not is_values(values):
        return values
    return values.detach().to("cpu", torch.promote_types(values.dtype, torch.float32)).numpy()


def _irregular() -> ModelError:
    return ModelError(
        "The module takes other steps for some batches than for others, so its inside cannot be "
        "read. Pass it as a function: lambda x: model(torch.from_numpy(x))."
    )
