"""A classifier as a folder: `classifier.json` and the `.keras` file that it names."""

import hashlib
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from ..audio import frontends
from ..audio.frontend import Frontend
from ..errors import AebanoError, StorageError, check_format
from ..files import atomic
from . import steps

FORMAT = 2
MANIFEST = "classifier.json"
_FIELDS = ("labels", "layers", "activation", "background", "name", "description")
_SINCE_2 = {"hop_s": None, "pool": "mean"}


class Parts(Protocol):
    """What is saved, besides the plain fields."""

    model: Any
    frontend: Frontend

    @property
    def detector(self) -> bool: ...

    @property
    def prepare(self) -> Sequence[steps.Step]: ...


def is_keras(model: object) -> bool:
    """Whether it is a Keras 3 model on TensorFlow, found out without loading either."""
    keras = sys.modules.get("keras")
    if keras is None or not isinstance(model, keras.Model):
        return False
    return bool(keras.backend.backend() == "tensorflow")


def save(classifier: Parts, folder: str | os.PathLike[str]) -> None:
    """Refuses, before it touches `folder`, whatever would not load again."""
    if not is_keras(classifier.model):
        raise StorageError(
            "Only a classifier around a Keras model can be saved: a function is code. "
            "Keep the lines that build it instead."
        )
    manifest = {field: getattr(classifier, field) for field in (*_FIELDS, *_SINCE_2)}
    if classifier.detector:
        manifest["labels"] = manifest["labels"][1:]
    if callable(manifest["activation"]):
        raise StorageError(
            "An activation function cannot be saved. Make it the model's last layer, "
            'or use "softmax" or "sigmoid".'
        )
    manifest |= {
        "format": FORMAT,
        "frontend": frontends.to_json(classifier.frontend),
        "prepare": steps.to_json(classifier.prepare),
    }
    target = Path(folder).expanduser()
    with tempfile.TemporaryDirectory() as scratch:
        trial = Path(scratch, "model.keras")
        try:
            classifier.model.save(trial)
            _load_model(trial)
        except Exception as error:
            raise StorageError(
                "The model would not load again in Keras's safe mode, so nothing was written. "
                "Replace Lambda layers, and mark your own classes with "
                f"@keras.saving.register_keras_serializable(). Keras said: {str(error)[:300]}"
            ) from error
        # A new name for new weights: the manifest then switches from one whole state to another.
        manifest["model"] = f"model-{hashlib.sha256(trial.read_bytes()).hexdigest()[:12]}.keras"
        text = json.dumps(manifest, indent=1, default=lambda number: number.item())
        earlier = _manifest(target)["model"] if (target / MANIFEST).exists() else None
        try:
            target.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StorageError(f"Cannot make {str(target)!r}: {error.strerror}.") from error
        with atomic(target / manifest["model"]) as path:
            shutil.copyfile(trial, path)
    with atomic(target / MANIFEST) as path:
        path.write_text(text, encoding="utf-8")
    if earlier and earlier != manifest["model"]:
        (target / Path(earlier).name).unlink(missing_ok=True)


def read(folder: str | os.PathLike[str], prepare: steps.Prepare) -> dict[str, Any]:
    """The arguments of the Classifier that was saved."""
    source = Path(folder).expanduser()
    manifest = _manifest(source)
    if manifest["prepare"] is None and prepare is None:
        raise StorageError(
            "This classifier's `prepare` was a function, which is not saved. "
            "Pass it again: Classifier.load(folder, prepare=...)."
        )
    try:
        return {field: (_SINCE_2 | manifest)[field] for field in (*_FIELDS, *_SINCE_2)} | {
            "model": _load_model(source / Path(manifest["model"]).name),
            "frontend": frontends.from_json(manifest["frontend"]),
            "prepare": steps.from_json(manifest["prepare"]) if prepare is None else prepare,
        }
    except AebanoError:
        raise
    except Exception as error:
        raise StorageError(
            f"Cannot load the classifier in {str(source)!r}. If its model has classes of your "
            f"own, import them first. {type(error).__name__}: {str(error)[:300]}"
        ) from error


def _load_model(path: Path) -> Any:
    from .backends.keras.framework import keras

    return keras.saving.load_model(path, compile=False, safe_mode=True)


def _manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        check_format(folder, manifest["format"], FORMAT)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise StorageError(
            f"{str(folder)!r} is not a saved classifier: it has no readable {MANIFEST}. "
            "A model's own file lacks its front end: save aw.Classifier(model, frontend=...)."
        ) from error
    return manifest
