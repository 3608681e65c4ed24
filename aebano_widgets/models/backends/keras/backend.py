"""Keras 3 models, and the files that hold them."""

import json
import math
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal

from ....arrays import Floats
from ....errors import ModelError, StorageError
from ...geometry import Move
from ..function import Function
from ..protocol import Backend, Layer, Output, uneven
from .framework import keras, tf
from .graph import Graph

_TRACES = 8


class Keras(Backend):
    thread_safe = True
    advice = "If it runs only eagerly, pass lambda x: model(x)."

    def __init__(self, model: Any, output: Output = None) -> None:
        super().__init__(model, output)
        if not model.built:
            raise ModelError("The Keras model has no weights yet. Train it or load them first.")
        inputs = getattr(model, "inputs", None)
        built_with = (model.get_build_config() or {}).get("input_shape")
        shapes: list[Any] = [x.shape for x in inputs] if inputs else [built_with]
        if len(shapes) != 1:
            raise ModelError(
                f"The model has {len(shapes)} inputs. Pass a function that takes a batch and "
                "supplies the others."
            )
        self.shape, self.shape_binds = shapes[0] and tuple(shapes[0][1:]), bool(inputs)
        self.batch = shapes[0][0] if inputs else None
        self._trace = lru_cache(_TRACES)(
            lambda shape: Graph(model, (self.batch, *shape), self.output)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model, self.output)

    def graph(self, x: Floats) -> Graph:
        # One trace serves clips of every length, where the model allows it.
        return self._trace(self.shape if self.shape_binds else x.shape[1:])

    def run(self, x: Floats) -> Floats:
        graph = self.graph(x)
        return graph.run([graph.raw], x)[0]

    def ending(self, x: Floats) -> Literal["softmax", "sigmoid", "linear"] | None:
        return self.graph(x).ending

    def layers(self, x: Floats) -> Sequence[Layer]:
        return self.graph(x).layers

    def path(self, layer: Layer) -> tuple[Layer, Sequence[Move]]:
        graph: Graph = layer.handle.graph
        return graph.path(layer)

    def activations(self, x: Floats, layers: Sequence[Layer]) -> list[Floats]:
        graph: Graph = layers[0].handle.graph
        return graph.run([layer.handle.tensor for layer in layers], x)

    def gradient(
        self, x: Floats, weights: Floats, layer: Layer | None
    ) -> tuple[Floats, Floats, Floats]:
        graph: Graph = layer.handle.graph if layer else self.graph(x)
        return graph.differentiate(layer.handle.tensor if layer else graph.input, x, weights)

    @cached_property
    def _summed(self) -> Any:
        # Traced by hand, or TensorFlow takes a trace for each of several models for a fault.
        sums = tf.function(lambda: _sums(self.model.weights), autograph=False)
        return sums.get_concrete_function()

    def stamp(self) -> int:
        return zlib.crc32(self._summed().numpy())

    def weights(self) -> Iterable[bytes]:
        return (weight.numpy().tobytes() for weight in self.model.weights)

    def save(self, folder: Path) -> Path:
        path = folder / "model.keras"
        try:
            self.model.save(path)
            load(path)
        except OSError:
            raise
        except Exception as error:
            raise StorageError(
                "The model would not load again in Keras's safe mode, so nothing was written. "
                "Replace Lambda layers, and mark your own classes with "
                f"@keras.saving.register_keras_serializable(). Keras said: {str(error)[:300]}"
            ) from error
        return path


def wrap(model: Any, output: Output) -> Backend:
    """On another of Keras's own backends there is no trace to read, and the model is a function."""
    return (Keras if keras.backend.backend() == "tensorflow" else Function)(model, output)


def load(path: Path) -> Any:
    """A `.keras` file, or the whole model that Keras 2 or 3 saved as HDF5."""
    if path.suffix.lower() == ".keras":
        if not (path.is_dir() or zipfile.is_zipfile(path)):
            raise ModelError(
                f"{str(path)!r} is cut short or is no .keras archive. If Keras 2 wrote it, give "
                "it the suffix .h5."
            )
        return keras.saving.load_model(path.absolute(), compile=False, safe_mode=True)
    import h5py

    with h5py.File(path, "r") as file:
        config = file.attrs.get("model_config")
    if config is None:
        raise ModelError(
            f"{str(path)!r} holds only weights. Build the model, call its load_weights, and "
            "pass it to aw.Classifier."
        )
    with tempfile.TemporaryDirectory() as folder:
        text = json.dumps(json.loads(config, object_hook=_for_keras_3))
        with h5py.File(copy := shutil.copyfile(path, Path(folder, "model.h5")), "r+") as file:
            file.attrs["model_config"] = text
        return keras.saving.load_model(copy, compile=False)


def _for_keras_3(part: dict[str, Any]) -> dict[str, Any]:
    """A part of an HDF5 file's configuration, without the idle settings that Keras 2 wrote."""
    kind = str(part.get("class_name"))
    # Not every Keras applies its safe mode to this format.
    if kind.rpartition(">")[2] in ("Lambda", "__lambda__"):
        raise ModelError(
            "The file has a Lambda layer, which is code and is never loaded. If you trust the "
            "file, load it with Keras yourself and pass the model to aw.Classifier."
        )
    if part.get("time_major") is False:
        del part["time_major"]
    if kind.startswith(("DepthwiseConv", "SeparableConv")):
        for name in ("groups", "kernel_initializer", "kernel_regularizer", "kernel_constraint"):
            part["config"].pop(name, None)
    elif kind.endswith("DTranspose"):
        part["config"].pop("groups", None)
    return part


def _sums(weights: Sequence[Any]) -> Any:
    """Each tensor's columns, summed with an uneven weight for each row."""
    sums = [tf.zeros(1)]
    for weight in weights:
        rows = math.prod(weight.shape[:-1])
        matrix = tf.reshape(tf.cast(weight.value, tf.float32), [rows, -1])
        sums.append(
            tf.reshape(tf.matmul(uneven(rows)[None], matrix), [-1]) if rows > 1 else matrix[0]
        )
    return tf.concat(sums, 0)
