"""An explanation as one `.npz` file: plain arrays, and a JSON manifest for the rest."""

import dataclasses
import json
import os
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from ..audio import frontends
from ..audio.clip import Patch
from ..audio.recording import Excerpt
from ..errors import StorageError, check_format
from ..files import atomic
from .options import Settings
from .results import PatchResult

FORMAT = 1
_TEXT = ("name", "classifier_name", "labels", "method_notes")
_PATCH = ("index", "first", "skip", "padding")
_RESULT = ("index", "k", "p_original", "silent", "quiet", "padded")
# Joined over the patches along the first axis; the manifest has each patch's length.
_RESULT_ARRAYS = (
    "feature_map", "relevance", "target", "p_perturbed", "npir", "npirp", "log_odds_drop",
)  # fmt: skip


def write(fields: Mapping[str, Any], path: str | os.PathLike[str]) -> None:
    """Save the fields of an Explanation."""
    patches, results, excerpt = fields["patches"], fields["results"], fields["excerpt"]
    arrays = {
        "probabilities": fields["probabilities"],
        "sound": excerpt.samples,
        "levels": np.stack([patch.level for patch in patches]),
    }
    lengths = {}
    for name in _RESULT_ARRAYS:
        pieces = [getattr(result, name) for result in results]
        lengths[name] = [0 if piece is None else len(piece) for piece in pieces]
        arrays[name] = np.concatenate([piece for piece in pieces if piece is not None] or [[]])
    manifest = {
        "format": FORMAT,
        **{name: fields[name] for name in _TEXT},
        "frontend": frontends.to_json(fields["frontend"]),
        "settings": dataclasses.asdict(fields["settings"]),
        "sound": {"first": excerpt.first, "n_samples": excerpt.n_samples},
        "patches": [{name: getattr(patch, name) for name in _PATCH} for patch in patches],
        "results": [
            {name: getattr(result, name) for name in (*_RESULT, "spreads")} for result in results
        ],
        "lengths": lengths,
    }
    text = json.dumps(manifest, default=lambda number: number.item())
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, manifest=np.frombuffer(text.encode(), np.uint8), **arrays)


def read(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The fields of the Explanation that was saved."""
    name = os.fspath(path)
    try:
        with Path(path).expanduser().open("rb") as file, np.load(file) as arrays:
            manifest = json.loads(arrays["manifest"].tobytes())
            check_format(name, manifest["format"], FORMAT)
            return _fields(manifest, arrays)
    except OSError as error:
        raise StorageError(f"Cannot read {name!r}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError, EOFError, BadZipFile, zlib.error) as error:
        raise StorageError(f"{name!r} is not a saved explanation, or it is damaged.") from error


def _by_number(mapping: dict[str, Any]) -> dict[int, Any]:
    return {int(key): value for key, value in mapping.items()}


def _fields(manifest: dict[str, Any], arrays: Mapping[str, Any]) -> dict[str, Any]:
    frontend = frontends.from_json(manifest["frontend"])
    settings = manifest["settings"]
    if isinstance(settings["k"], dict):
        settings["k"] = _by_number(settings["k"])
    results = [row | {"spreads": _by_number(row["spreads"])} for row in manifest["results"]]
    for name in _RESULT_ARRAYS:
        pieces = np.split(arrays[name], np.cumsum(manifest["lengths"][name], dtype=int))
        for row, piece in zip(results, pieces[:-1], strict=True):
            row[name] = piece if len(piece) else None
    patches = zip(manifest["patches"], arrays["levels"], strict=True)
    text = {name: manifest[name] for name in _TEXT}
    return {
        **{name: tuple(v) if isinstance(v, list) else v for name, v in text.items()},
        "frontend": frontend,
        "settings": Settings(**settings),
        "patches": tuple(Patch(frontend, **row, level=level) for row, level in patches),
        "probabilities": arrays["probabilities"],
        "excerpt": Excerpt(arrays["sound"], **manifest["sound"]),
        "results": tuple(PatchResult(**row) for row in results),
    }
