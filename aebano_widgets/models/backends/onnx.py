"""ONNX files, on ONNX Runtime."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from ...threads import cores
from .exported import Exported, Port


class Onnx(Exported):
    suffix = ".onnx"

    def _open(self, content: bytes) -> Sequence[Port]:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = cores(), 4
        # Idle threads would spin on the cores that make the next batch.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        providers = {"CUDAExecutionProvider"} & set(onnxruntime.get_available_providers())
        self._session = onnxruntime.InferenceSession(
            content, options, [*providers, "CPUExecutionProvider"]
        )
        self._outputs = [output.name for output in self._session.get_outputs()]
        ports = [_port(given) for given in self._session.get_inputs()]
        self._floats = {port.name: port.dtype for port in ports if port.dtype.kind == "f"}
        return ports

    def _invoke(self, feeds: Mapping[str, Any]) -> dict[str, Any]:
        cast = {name: np.asarray(x, self._floats.get(name)) for name, x in feeds.items()}
        return dict(zip(self._outputs, self._session.run(None, cast), strict=True))


def load(path: Path, **settings: Any) -> Onnx:
    """With the weights that it keeps in files beside it."""
    return Onnx(onnx.load(path, "protobuf").SerializeToString(), **settings)


def _port(given: Any) -> Port:
    shape = tuple(size if isinstance(size, int) and size > 0 else None for size in given.shape)
    name = given.type.removeprefix("tensor(").removesuffix(")")
    return Port(given.name, shape, np.dtype("float32" if name == "float" else name))
