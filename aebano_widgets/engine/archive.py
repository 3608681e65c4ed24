"""An explanation as one `.npz` file: plain arrays, and a JSON manifest for the rest."""

import dataclasses
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..audio import frontends
from ..audio.clip import Patch, Window
from ..audio.recording import Excerpt
from ..audio.separation import Separation
from ..errors import AebanoError, StorageError, check_format
from ..files import atomic
from ..models.outputs import Scores
from .options import Settings
from .results import Findings, PatchResult, SoundResult

FORMAT = 2
_PLAIN = ("name", "classifier_name", "labels", "method_notes", "pool", "progress")
_PATCH = ("index", "first", "skip", "padding", "heard_at")
_RESULT = ("index", "k", "p_original", "silent", "quiet", "padded", "spreads")
# Joined over the patches along the first axis; the manifest has each patch's length.
_RESULT_ARRAYS = [f.name for f in dataclasses.fields(PatchResult) if f.name not in _RESULT]


def write(fields: Mapping[str, Any], path: str | os.PathLike[str]) -> None:
    """Save the fields of an Explanation."""
    patches, results, excerpt = fields["patches"], fields["results"], fields["excerpt"]
    scores, separation = fields["window_scores"], fields["separation"]
    arrays = {
        "probabilities": fields["probabilities"],
        "window_probabilities": scores.probabilities,
        "window_log_odds": scores.log_odds,
        "sound": excerpt.samples,
        "levels": np.stack([patch.level for patch in patches]),
        **({"background": separation.background, "fill": separation.fill} if separation else {}),
    }
    lengths = {}
    for name in _RESULT_ARRAYS:
        pieces = [getattr(result, name) for result in results]
        lengths[name] = [0 if piece is None else len(piece) for piece in pieces]
        arrays[name] = np.concatenate([piece for piece in pieces if piece is not None] or [[]])
    manifest = {
        "format": FORMAT,
        **{name: fields[name] for name in (*_PLAIN, "windows")},
        "binary": scores.binary,
        "frontend": frontends.to_json(fields["frontend"]),
        "settings": dataclasses.asdict(fields["settings"]),
        "findings": fields["findings"] and dataclasses.asdict(fields["findings"]),
        "separated": separation and [separation.frames.start, separation.frames.stop],
        "sound": {"first": excerpt.first, "n_samples": excerpt.n_samples},
        "patches": [{name: getattr(patch, name) for name in _PATCH} for patch in patches],
        "results": [{name: getattr(result, name) for name in _RESULT} for result in results],
        "lengths": lengths,
    }
    text = json.dumps(manifest, default=lambda number: number.item())
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, manifest=np.frombuffer(text.encode(), np.uint8), **arrays)


def read(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The fields of the Explanation that was saved."""
    name = os.fspath(path)
    try:
        file = Path(path).expanduser().open("rb")
    except OSError as error:
        raise StorageError(f"Cannot read {name!r}: {error.strerror}.") from error
    try:
        with file, np.load(file) as arrays:
            manifest = json.loads(arrays["manifest"].tobytes())
            check_format(name, manifest["format"], FORMAT)
            return _fields(manifest, arrays)
    except (AebanoError, MemoryError):
        raise
    except Exception as error:
        # A wrong byte in a zip file's headers can raise nearly anything.
        raise StorageError(f"{name!r} is not a saved explanation, or it is damaged.") from error


def _by_number(mapping: dict[str, Any]) -> dict[int, Any]:
    return {int(key): value for key, value in mapping.items()}


def _tuples(row: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in row.items()}


def _fields(manifest: dict[str, Any], arrays: Mapping[str, Any]) -> dict[str, Any]:
    frontend, settings = frontends.from_json(manifest["frontend"]), manifest["settings"]
    if isinstance(settings["k"], dict):
        settings["k"] = _by_number(settings["k"])
    results = [row | {"spreads": _by_number(row["spreads"])} for row in manifest["results"]]
    for name, lengths in manifest["lengths"].items():
        pieces = np.split(arrays[name], np.cumsum(lengths, dtype=int))
        for row, piece in zip(results, pieces[:-1], strict=True):
            row[name] = piece if len(piece) else None
    rows = zip(manifest["patches"], arrays["levels"], strict=True)
    patches = tuple(Patch(frontend, **row, level=level) for row, level in rows)
    excerpt, probabilities = Excerpt(arrays["sound"], **manifest["sound"]), arrays["probabilities"]
    if manifest["format"] == 1:
        # Its windows were its patches, and their pool the mean.
        windows, progress = [patch.window for patch in patches], len(results) / len(patches)
        manifest |= {"windows": windows, "pool": "mean", "progress": progress}
        scores = Scores.of(probabilities, None)
    else:
        scores = Scores(
            arrays["window_probabilities"], arrays["window_log_odds"], manifest["binary"]
        )
    findings, separation = manifest.get("findings"), None
    if findings:
        findings["sounds"] = [SoundResult(**sound) for sound in findings["sounds"]]
    if frames := manifest.get("separated"):
        layers = arrays["background"], arrays["fill"]
        separation = Separation(frontend, range(*frames), excerpt, *layers)
    return {
        **_tuples({name: manifest[name] for name in _PLAIN}),
        "frontend": frontend,
        "settings": Settings(**settings),
        "patches": patches,
        "probabilities": probabilities,
        "windows": tuple(Window(*window) for window in manifest["windows"]),
        "window_scores": scores,
        "excerpt": excerpt,
        "results": tuple(PatchResult(**row) for row in results),
        "findings": findings and Findings(**_tuples(findings)),
        "separation": separation,
    }
