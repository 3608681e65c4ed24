"""What ONNX and LiteRT files have in common: named inputs of declared shapes, and maybe state."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...arrays import Floats
from ...errors import ModelError, one_of, whole
from .protocol import Backend, Output, pick


class Port(NamedTuple):
    name: str
    shape: tuple[int | None, ...]
    dtype: Any


class Exported(Backend):
    """A model's file, held in memory. Called on a batch of any size, it gives its output."""

    thread_safe = True
    suffix: ClassVar[str]

    def __init__(
        self,
        content: bytes,
        output: Output = None,
        *,
        inputs: Mapping[str, Any] | None = None,
        chunk: int | None = None,
        context: int = 0,
    ) -> None:
        super().__init__(self, output)
        self._content = content
        ports = {port.name: port for port in self._open(content)}
        self._constants = {
            one_of("input", name, ports): np.asarray(value, ports[name].dtype)
            for name, value in (inputs or {}).items()
        }
        self._chunk = None if chunk is None else whole("chunk", chunk, 1)
        self._context = whole("context", context, 0)
        constants = {name: value.tolist() for name, value in self._constants.items()}
        self.settings = {"inputs": constants, "chunk": self._chunk, "context": self._context}
        free = [port for port in ports.values() if port.name not in self._constants]
        if not free or (len(free) > 1 and not chunk) or any(not port.shape for port in free):
            listed = ", ".join(f"{port.name!r} {port.shape}" for port in ports.values())
            raise ModelError(
                f"The model's inputs are {listed}, and one must be left for the sound. Give "
                "constants as inputs={name: value}. If others carry a state from one piece of "
                "sound to the next, give the samples in a piece as chunk=."
            )
        # A state is known by its name, or else by coming later.
        self._sound, *self._states = sorted(free, key=lambda port: "state" in port.name.lower())
        shape = self._sound.shape
        # Such as YAMNet's, which takes the samples of one clip.
        self._has_rows = len(shape) > 1
        self.shape = (None,) if chunk else shape[self._has_rows :]
        alone = not self._has_rows or any(None not in port.shape for port in self._states)
        self.batch = (shape[0] if self._has_rows else None) or (1 if alone else None)

    @abstractmethod
    def _open(self, content: bytes) -> Sequence[Port]:
        """Start the runtime, and list the inputs."""

    @abstractmethod
    def _invoke(self, feeds: Mapping[str, Any]) -> dict[str, Any]:
        """The outputs by name, in order. It may be called from several threads."""

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self.settings), (self._content, self.output)

    def __call__(self, x: Any) -> Any:
        x = np.asarray(x, np.float32)
        size = self.batch or len(x)
        rows = np.minimum(np.arange(len(x) + -len(x) % size), len(x) - 1).reshape(-1, size)
        return np.concatenate([self.run(x[each]) for each in rows])[: len(x)]

    def run(self, x: Floats) -> Any:
        if not self._chunk:
            return self._step(x, {})[0]
        # The state starts afresh for each window, so that no score depends on an earlier one.
        states = {
            port.name: np.zeros([size or len(x) for size in port.shape], port.dtype)
            for port in self._states
        }
        x = np.pad(x, ((0, 0), (self._context, -x.shape[1] % self._chunk)))
        pieces = sliding_window_view(x, self._context + self._chunk, axis=1)[:, :: self._chunk]
        shape = (len(x), *(1 if size == 1 else -1 for size in self._sound.shape[1:] or [None]))
        frames = []
        for piece in pieces.swapaxes(0, 1):
            scores, states = self._step(piece.reshape(shape), states)
            frames.append(scores.reshape(len(x), -1))
        return np.stack(frames, axis=1)

    def _step(self, x: Floats, states: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
        sound = np.ascontiguousarray(x if self._has_rows else x[0])
        outputs = self._invoke({self._sound.name: sound, **self._constants, **states})
        following = {}
        for name, state in reversed([*states.items()]):
            # States come back in their own order and shapes, after the scores as a rule.
            alike = [key for key, value in outputs.items() if value.shape == state.shape]
            if not alike or len(outputs) == 1:
                raise ModelError(
                    f"No output carries the input {name!r} on, so it is no state. Give its value "
                    f"as inputs={{{name!r}: ...}}."
                )
            following[name] = outputs.pop(alike[-1])
        scores = pick(outputs, self.output)
        return scores if self._has_rows else scores[None], {key: following[key] for key in states}

    def stamp(self) -> int:
        return hash(self._content)

    def weights(self) -> Iterable[bytes]:
        return [self._content]

    def save(self, folder: Path) -> Path:
        path = folder / f"model{self.suffix}"
        path.write_bytes(self._content)
        return path
