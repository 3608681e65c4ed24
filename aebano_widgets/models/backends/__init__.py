"""One module or folder for each framework, and the list of them. Nothing else imports one."""

import os
import sys
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from ...errors import AebanoError, ModelError
from .function import Function
from .protocol import Backend, Output


@dataclass(frozen=True)
class Framework:
    module: str
    """Has `wrap(model, output) -> Backend` and, for files, `load(path)`, which gives a model."""
    classes: tuple[str, ...] = ()
    """The classes of its models, as "package.Class". They are looked up and never imported."""
    suffixes: tuple[str, ...] = ()
    packages: str = ""
    """What to install for it, if it is optional."""

    def imported(self) -> Any:
        try:
            return import_module(self.module, __name__)
        except ImportError as error:
            if not self.packages:
                raise
            raise ModelError(
                f"This kind of model needs more packages ({error}): pip install {self.packages}"
            ) from error

    def owns(self, model: object) -> bool:
        names = (name.rpartition(".") for name in self.classes)
        return any(isinstance(model, getattr(sys.modules.get(m), c, ())) for m, _, c in names)


HUGGING_FACE = Framework(".huggingface", (), (".safetensors",), 'torch "transformers>=5"')
FRAMEWORKS = [
    Framework(".keras.backend", ("keras.Model",), (".keras", ".h5", ".hdf5")),
    Framework(".pytorch.backend", ("torch.nn.Module",)),
    Framework(".onnx", (), (".onnx",), "onnx onnxruntime"),
    Framework(".litert", (), (".tflite",), "ai-edge-litert"),
    HUGGING_FACE,
]


def wrap(model: Any, output: Output = None) -> Backend:
    """The backend for a model of a known framework, or for any function."""
    if isinstance(model, Backend):
        model.output = model.output if output is None else output
        return model
    for framework in FRAMEWORKS:
        if framework.owns(model):
            backend: Backend = framework.imported().wrap(model, output)
            return backend
    if not callable(model):
        raise ModelError(
            f"The model must be a network or a function, not {type(model).__name__}. Open a file "
            "with aw.Classifier.from_file, or pass the model's predict function."
        )
    return Function(model, output)


def open_model(path: str | os.PathLike[str], **settings: Any) -> Any:
    """The model in a file, as a function of batches. No code in the file is run.

    It serves a pipeline of several files; one file goes straight to `Classifier.from_file`, which
    has the `settings`.
    """
    path = Path(path).expanduser()
    known = {suffix: framework for framework in FRAMEWORKS for suffix in framework.suffixes}
    if not path.exists():
        raise ModelError(f"There is no model at {str(path)!r}. Check the path.")
    if path.suffix.lower() not in known:
        raise ModelError(
            f"{str(path)!r} is not among the model files that can be opened ({', '.join(known)}). "
            "Pickles, PyTorch's among them, can run code, and are never loaded. "
            "Load the model yourself and pass it to aw.Classifier; a folder that "
            "Classifier.save wrote opens with Classifier.load, and Hugging Face's with "
            "Classifier.from_pretrained."
        )
    module = known[path.suffix.lower()].imported()
    if settings and path.suffix.lower() not in (".onnx", ".tflite"):
        raise ModelError(f"Only ONNX and LiteRT files take {min(settings)}=. Leave it out.")
    try:
        return module.load(path, **settings)
    except AebanoError:
        raise
    except Exception as error:
        raise ModelError(
            f"Cannot load the model in {str(path)!r}. Check that the file is whole and, if a Keras "
            "model has classes of your own, import them first. "
            f"{type(error).__name__}: {str(error)[:300]}"
        ) from error
