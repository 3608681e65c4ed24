"""One module or folder for each framework, and the list of them. Nothing else imports one."""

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

    def owns(self, model: object) -> bool:
        names = (name.rpartition(".") for name in self.classes)
        return any(isinstance(model, getattr(sys.modules.get(m), c, ())) for m, _, c in names)


FRAMEWORKS = [
    Framework(".keras.backend", ("keras.Model",), (".keras", ".h5", ".hdf5")),
]


def wrap(model: Any, output: Output = None) -> Backend:
    """The backend for a model of a known framework, or for any function."""
    if isinstance(model, Backend):
        model.output = model.output if output is None else output
        return model
    for framework in FRAMEWORKS:
        if framework.owns(model):
            backend: Backend = import_module(framework.module, __name__).wrap(model, output)
            return backend
    if not callable(model):
        raise ModelError(
            f"The model must be a network or a function, not {type(model).__name__}. Open a file "
            "with aw.Classifier.from_file, or pass the model's predict function."
        )
    return Function(model, output)


def load(path: Path) -> Any:
    """The model in a file, for `wrap`. No code in the file is run."""
    known = {suffix: framework for framework in FRAMEWORKS for suffix in framework.suffixes}
    if not path.exists():
        raise ModelError(f"There is no model at {str(path)!r}. Check the path.")
    if path.suffix.lower() not in known:
        raise ModelError(
            f"{str(path)!r} is not among the model files that can be opened ({', '.join(known)}). "
            "Load the model yourself and pass it to aw.Classifier; a folder that "
            "Classifier.save wrote opens with Classifier.load."
        )
    module = import_module(known[path.suffix.lower()].module, __name__)
    try:
        return module.load(path)
    except AebanoError:
        raise
    except Exception as error:
        raise ModelError(
            f"Cannot load the model in {str(path)!r}. If the file is whole and the model has "
            f"classes of your own, import them first. {type(error).__name__}: {str(error)[:300]}"
        ) from error
