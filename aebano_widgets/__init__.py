"""See and hear why an audio classifier decided what it did."""

from importlib import import_module
from typing import TYPE_CHECKING

from .errors import AebanoError as AebanoError

__version__ = "0.2.0"

# Public names load on first use, which keeps the import itself instant.
_MODULES = {
    "classifiers": "models.zoo.classifiers",
    "datasets": "study.datasets",
    "edges": "audio.edges",
    "frontends": "audio.frontends",
    "steps": "models.steps",
}
_OBJECTS = {
    "Classifier": "models.classifier",
    "Comparison": "widgets.comparison",
    "Engine": "engine.engine",
    "Explanation": "engine.explanation",
    "Explorer": "widgets.explorer",
    "Survey": "study.survey",
    "explain": "engine.engine",
    "explain_stream": "engine.stream",
    "faithfulness": "study.faithfulness",
    "open_model": "models.backends",
    "robustness": "study.robustness",
    "survey": "study.survey",
    "top_cells": "study.faithfulness",
    "train": "study.training",
}
__all__ = ["AebanoError"]
__all__ += [*_MODULES, *_OBJECTS]

if TYPE_CHECKING:
    from .audio import edges as edges
    from .audio import frontends as frontends
    from .engine.engine import Engine as Engine
    from .engine.engine import explain as explain
    from .engine.explanation import Explanation as Explanation
    from .engine.stream import explain_stream as explain_stream
    from .models import steps as steps
    from .models.backends import open_model as open_model
    from .models.classifier import Classifier as Classifier
    from .models.zoo import classifiers as classifiers
    from .study import datasets as datasets
    from .study.faithfulness import faithfulness as faithfulness
    from .study.faithfulness import top_cells as top_cells
    from .study.robustness import robustness as robustness
    from .study.survey import Survey as Survey
    from .study.survey import survey as survey
    from .study.training import train as train
    from .widgets.comparison import Comparison as Comparison
    from .widgets.explorer import Explorer as Explorer


def __getattr__(name: str) -> object:
    if name in _MODULES:
        return import_module(f".{_MODULES[name]}", __name__)
    if name in _OBJECTS:
        return getattr(import_module(f".{_OBJECTS[name]}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
