"""A classifier as a folder: `classifier.json` and the model's file that it names."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..audio import frontends
from ..errors import AebanoError, StorageError, check_format
from ..files import atomic
from . import backends, steps
from .backends.protocol import Backend

FORMAT = 2
MANIFEST = "classifier.json"
_PLAIN = ("labels", "layers", "activation", "background", "name", "description")
_SINCE_2: dict[str, Any] = {"hop_s": None, "pool": "mean", "output": None}


def save(backend: Backend, arguments: Mapping[str, Any], folder: str | os.PathLike[str]) -> None:
    """Write a Classifier's model and arguments. What would not load again is refused first."""
    for name in ("activation", "output"):
        if callable(arguments[name]):
            raise StorageError(
                f"A function as {name} cannot be saved. Make it the last layer of the model."
            )
    manifest: dict[str, Any]
    manifest = {field: arguments[field] for field in (*_PLAIN, *_SINCE_2)} | {
        "format": FORMAT,
        "settings": backend.settings,
        "frontend": frontends.to_json(arguments["frontend"]),
        "prepare": steps.to_json(arguments["prepare"]),
    }
    target = Path(folder).expanduser()
    try:
        with tempfile.TemporaryDirectory() as scratch:
            trial = backend.save(Path(scratch))
            with trial.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()[:12]
            # A new name for new weights: the manifest switches from one whole state to another.
            manifest["model"] = f"model-{digest}{trial.suffix}"
            text = json.dumps(manifest, indent=1, default=lambda number: number.item())
            earlier = _earlier_model(target)
            target.mkdir(parents=True, exist_ok=True)
            with atomic(target / manifest["model"]) as path:
                shutil.copyfile(trial, path)
    except OSError as error:
        raise StorageError(
            f"Cannot save the classifier in {str(target)!r}: {error.strerror or error}. Name a "
            f"folder that you may write to, with room there and in {tempfile.gettempdir()!r}."
        ) from error
    with atomic(target / MANIFEST) as path:
        path.write_text(text, encoding="utf-8")
    if earlier and earlier != manifest["model"]:
        (target / Path(earlier).name).unlink(missing_ok=True)


def read(folder: str | os.PathLike[str], prepare: steps.Prepare) -> dict[str, Any]:
    """The arguments of the Classifier that was saved."""
    source = Path(folder).expanduser()
    manifest = _SINCE_2 | _manifest(source)
    try:
        if manifest["prepare"] is None and prepare is None:
            raise StorageError(
                "This classifier's `prepare` was a function, which is not saved. "
                "Pass it again: Classifier.load(folder, prepare=...)."
            )
        arguments = {field: manifest[field] for field in (*_PLAIN, *_SINCE_2)}
        arguments["frontend"] = frontends.from_json(manifest["frontend"])
        if prepare is None:
            prepare = steps.Settled(steps.from_json(manifest["prepare"]))
    except (KeyError, TypeError, ValueError) as error:
        raise StorageError(
            f"{str(source / MANIFEST)!r} is damaged ({type(error).__name__}: {error}). Save the "
            "classifier again."
        ) from error
    path = source / Path(manifest["model"]).name
    if not path.exists():
        raise StorageError(f"{str(source)!r} lacks its model, {path.name}. Copy the whole folder.")
    try:
        model = backends.open_model(path, **manifest.get("settings", {}))
        return arguments | {"model": model, "prepare": prepare}
    except AebanoError as error:
        raise StorageError(str(error)) from error


def _earlier_model(folder: Path) -> str | None:
    if not (folder / MANIFEST).exists():
        return None
    try:
        return str(_manifest(folder)["model"])
    except StorageError as error:
        raise StorageError(
            f"{str(folder / MANIFEST)!r} is damaged, of a newer format or not ours, so it is not "
            "replaced. Delete it, or choose another folder."
        ) from error


def _manifest(folder: Path) -> dict[str, Any]:
    if not folder.exists():
        raise StorageError(f"There is no saved classifier at {str(folder)!r}. Check the path.")
    try:
        manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_text(encoding="utf-8-sig"))
        check_format(folder, manifest["format"], FORMAT)
        Path(manifest["model"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise StorageError(
            f"{str(folder)!r} is not a saved classifier: it has no readable {MANIFEST}. Name the "
            "folder that Classifier.save wrote, or open a model's own file with "
            "aw.Classifier.from_file."
        ) from error
    return manifest
