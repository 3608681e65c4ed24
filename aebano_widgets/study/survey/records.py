"""One clip's explanations, reduced to the rows that a survey keeps."""

import hashlib
from dataclasses import fields
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ...arrays import Mask
from ...audio.clip import joined
from ...engine.engine import Engine
from ...engine.explanation import Explanation
from ...engine.results import SoundResult
from ...engine.table import COLUMNS
from ...errors import AebanoError, AudioError
from ...models.classifier import Classifier
from ..datasets import Item
from .manifest import Plan

Row = dict[str, Any]

_TYPES = {"patch": pa.int64(), "feature": pa.int64(), "silent": pa.bool_()}
FEATURE = pa.struct(
    [(name, _TYPES.get(name, pa.float64())) for name in COLUMNS]
    + [(name, pa.float32()) for name in ("weight", "influence", "near_silent")]
)
SOUND = pa.struct(
    [(f.name, pa.string() if f.type is str else pa.float64()) for f in fields(SoundResult)]
    + [("feature", pa.int64()), ("supporting", pa.bool_())]
)
SCHEMA = pa.schema(
    [(name, pa.string()) for name in ("clip", "path", "sha256", "label", "error")]
    + [(name, pa.string()) for name in ("method", "class", "predicted")]
    + [(name, pa.float64()) for name in ("p_class", "p_predicted", "mean_npirp")]
    + [(name, pa.float64()) for name in ("support", "silent_support", "silent_area")]
    + [("profile", pa.list_(pa.float32())), ("band_feature", pa.list_(pa.int32()))]
    + [("features", pa.list_(FEATURE)), ("sounds", pa.list_(SOUND))]
    + [(name, pa.float64()) for name in ("start", "end")]
)
"""A row for each clip and method, or one with `error` for a clip that failed."""
SINCE_FORMAT_2 = ("sounds", "start", "end")

_BELOW_PEAK_DB = 60
_BELOW_FULL_SCALE_DB = 70


def storable(text: object) -> str:
    """Parquet holds only valid Unicode, which a file's name need not be."""
    return str(text).encode(errors="backslashreplace").decode()


def file_digest(path: str | Path) -> str | None:
    """None if the file cannot be read."""
    try:
        stat = Path(path).stat()
        return _digest(Path(path), (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    except OSError:
        return None


@lru_cache(maxsize=65_536)
def _digest(path: Path, _version: tuple[int, ...]) -> str:
    """Remembered, as a long recording may hold thousands of segments."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def item_of(row: Row) -> Item:
    """The clip of a row, if its file is still as it was surveyed."""
    if (digest := file_digest(row["path"])) != row["sha256"]:
        remedy = "Call aw.survey" if digest else "Put it back or, if it moved, call aw.survey"
        raise AudioError(
            f"{row['path']!r} has {'changed' if digest else 'gone'} since it was surveyed. "
            f"{remedy} again on the data, with the same `out`."
        )
    start, end = (None if pd.isna(row[name]) else float(row[name]) for name in ("start", "end"))
    return Item(row["clip"], Path(row["path"]), start=start, end=end)


def examine(item: Item, classifier: Classifier, plan: Plan) -> list[Row]:
    """The clip's rows. Whatever goes wrong with it becomes a row too."""
    # Taken first: a file that changes while it is read then counts as changed.
    known = about(item) | {"sha256": file_digest(item.path)}
    try:
        coi = plan.class_for(item.label)
        engine = Engine(item.audio, classifier, **plan.reading)
        rows, silent = [], None
        for method in plan.methods:
            explanation = engine.explain(**plan.request(method, coi), progress=False)
            silent = near_silent(explanation) if silent is None else silent
            rows.append(known | _verdict(explanation, classifier) | _maps(explanation, silent))
        return rows
    except Exception as error:
        return failure(item, error)


def failure(item: Item, error: BaseException) -> list[Row]:
    cause = error if isinstance(error, AebanoError) else f"{type(error).__name__}: {error}"
    return [about(item) | {"error": storable(cause)}]


def about(item: Item) -> Row:
    label = None if item.label is None else storable(item.label)
    names = {"clip": storable(item.name), "path": storable(item.path), "label": label}
    return names | {"start": item.start, "end": item.end}


def _verdict(explanation: Explanation, classifier: Classifier) -> Row:
    p, labels = explanation.clip_probabilities, explanation.labels
    top, found = classifier.answer(p), explanation.findings
    return {
        "method": explanation.method,
        "class": explanation.label,
        "predicted": labels[top],
        "p_class": float(p[explanation.coi]),
        "p_predicted": float(p[top]),
        "mean_npirp": explanation.mean_npirp,
        "sounds": found
        and [
            vars(sound) | {"feature": feature, "supporting": feature in found.supporting}
            for feature, sound in enumerate(found.sounds, 1)
        ],
    }


def near_silent(explanation: Explanation) -> Mask:
    """(bands, frames): the cells far below the clip's loudest, or fainter than a faint hiss."""
    frontend = explanation.frontend
    levels = joined(explanation.patches).T
    far_below = frontend.louder(levels.max(keepdims=True), -_BELOW_PEAK_DB)
    hiss = frontend.compress(frontend.white_noise * frontend.gain(-_BELOW_FULL_SCALE_DB))
    return levels <= np.maximum(far_below, hiss[:, None]).astype(np.float32)


def _maps(explanation: Explanation, silent: Mask) -> Row:
    """The features, and what only their cells can tell."""
    mapped = any(result.relevance is not None for result in explanation.results)
    shown = explanation.relevance if mapped else explanation.per_cell(lambda r: r.log_odds_drop)
    bands = len(shown)
    by_band, extras, profile, heard = [], [], np.zeros(bands), 0
    for patch, result in explanation.done:
        columns, count = explanation.columns(patch), len(result.npir)
        ids, listed = result.feature_map.T.astype(np.intp) - 1, np.array(result.features) - 1
        cells = (ids * bands + np.arange(bands)[:, None]).ravel()
        sums, sizes, hushed = (
            np.bincount(cells, weights, count * bands).reshape(count, bands)[listed]
            for weights in (shown[:, columns].ravel(), None, silent[:, columns].ravel())
        )
        by_band.append(np.where(sizes > 0, sums, np.nan))
        share = hushed.sum(1) / np.maximum(sizes.sum(1), 1)
        extras.append([np.full(len(listed), patch.weight), result.influence[listed], share])
        if not result.silent and result.profile is not None:
            profile, heard = profile + result.profile, heard + patch.shape[0]
    profile /= max(heard, 1)
    table = explanation.to_frame()
    columns_of = [table[name].to_numpy() for name in COLUMNS] + [*np.hstack(extras)]
    names = [field.name for field in FEATURE]
    support = np.maximum(explanation.influence, 0)
    return {
        "support": float(support.mean()),
        "silent_support": float((support * silent).mean()),
        "silent_area": float(silent.mean()),
        "profile": profile.tolist(),
        "band_feature": np.nanargmax(np.vstack(by_band) * np.where(profile < 0, -1, 1), 0).tolist(),
        "features": [
            dict(zip(names, values, strict=True))
            for values in zip(*(column.tolist() for column in columns_of), strict=True)
        ],
    }
