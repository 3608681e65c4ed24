"""LiteRT (TensorFlow Lite) files, run without TensorFlow."""

import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from ...threads import cores
from .chatter import silenced
from .exported import Exported, Port


class LiteRT(Exported):
    suffix = ".tflite"

    def _open(self, content: bytes) -> Sequence[Port]:
        with silenced():
            self._model = Interpreter(model_content=content, num_threads=cores())
            self._model.allocate_tensors()
        self._lock = threading.Lock()
        details = self._model.get_input_details(), self._model.get_output_details()
        self._inputs, self._outputs = ({t["name"]: t for t in tensors} for tensors in details)
        # A signature has the names that the model's author gave, and sorts numbered ones.
        if signatures := list(self._model.get_signature_list()):
            runner = self._model.get_signature_runner(signatures[0])
            named = runner.get_input_details(), runner.get_output_details()
            self._inputs, self._outputs = (dict(sorted(each.items())) for each in named)
        self._shapes = {name: tuple(tensor["shape"]) for name, tensor in self._inputs.items()}
        return [_port(name, tensor) for name, tensor in self._inputs.items()]

    def _invoke(self, feeds: Mapping[str, Any]) -> dict[str, Any]:
        shapes = {name: x.shape for name, x in feeds.items()}
        with self._lock:
            if shapes != self._shapes:
                self._shapes = {}
                for name, shape in shapes.items():
                    self._model.resize_tensor_input(self._inputs[name]["index"], shape)
                self._model.allocate_tensors()
                self._shapes = shapes
            # A recurrent layer would otherwise remember the last window.
            self._model.reset_all_variables()
            for name, x in feeds.items():
                self._model.set_tensor(self._inputs[name]["index"], _stored(x, self._inputs[name]))
            self._model.invoke()
            return {
                name: _real(self._model.get_tensor(tensor["index"]), tensor)
                for name, tensor in self._outputs.items()
            }


def load(path: Path, **settings: Any) -> LiteRT:
    return LiteRT(path.read_bytes(), **settings)


def _port(name: str, tensor: Mapping[str, Any]) -> Port:
    shape = [int(size) if size > 0 else None for size in tensor["shape_signature"]]
    # A larger batch is no quicker for each row, and many files cannot be resized to one.
    if len(shape) > 1:
        shape[0] = shape[0] or 1
    return Port(name, tuple(shape), np.float32 if tensor["quantization"][0] else tensor["dtype"])


def _stored(x: Any, tensor: Mapping[str, Any]) -> Any:
    scale, zero = tensor["quantization"]
    if not scale:
        return x.astype(tensor["dtype"], casting="same_kind", copy=False)
    limits = np.iinfo(tensor["dtype"])
    return np.clip(np.rint(x / scale) + zero, limits.min, limits.max).astype(tensor["dtype"])


def _real(values: Any, tensor: Mapping[str, Any]) -> Any:
    scale, zero = tensor["quantization"]
    return (values.astype(np.float32) - zero) * np.float32(scale) if scale else values
