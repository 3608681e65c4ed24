"""From a folder or a table to a data set, whichever layout it has."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...audio.decode import file_source
from ...errors import AudioError, DataError, SettingError
from . import folders, tables
from .dataset import Dataset, Item, listed

if TYPE_CHECKING:
    import pandas as pd

_OFFICIAL_TABLES = ("meta/esc50.csv", "metadata/UrbanSound8K.csv")


def load(
    source: str | os.PathLike[str] | pd.DataFrame | Dataset,
    *,
    root: str | os.PathLike[str] | None = None,
    columns: tables.Columns | None = None,
    recording: str | None = None,
    encoding: str = "utf-8",
) -> Dataset:
    """List the clips of a data set. Those that will not open are kept, and named in a warning.

    Args:
        source: The folder of ESC-50, UrbanSound8K or TUT Acoustic Scenes 2017; a folder with a
            folder for each class; a folder of unlabelled recordings; or a CSV file or DataFrame
            with a path column and, optionally, label, fold and recording.
        root: Where a table's relative paths start. By default, beside the table.
        columns: Your own headings, by role: `{"path": "wav", "label": "species"}`.
        recording: A regular expression that finds, in a clip's name, the recording it was cut
            from (its first group, if it has one). Training keeps such clips in one split.
        encoding: A table's text encoding.
    """
    if isinstance(source, Dataset):
        return replace(source, items=_cut_from(recording, source))
    start = None if root is None else _absolute(root)
    if isinstance(source, str | os.PathLike):
        path = _absolute(source)
        name, items = path.name, _read(path, start, columns or {}, encoding)
    elif hasattr(source, "to_csv"):
        cells = source.astype(object).where(source.notna(), "").to_numpy()
        rows = [(n, [*map(str, row)]) for n, row in enumerate([source.columns, *cells], 1)]
        name = "table"
        items = tables.read_rows(rows, "the table", [start or Path.cwd()], columns or {})
    else:
        raise DataError(
            f"A data set is a folder, a CSV file or a DataFrame, not {type(source).__name__}."
        )
    if not items:
        raise DataError(f"{name!r} holds no recordings. Give a folder of audio files, or a table.")
    clips = _cut_from(recording, items)
    unreadable = {item.name: reason for item in items if (reason := _fault(item))}
    if len(unreadable) == len(items):
        raise DataError(
            f"No clip of {name!r} can be read. If they are elsewhere, pass root=."
            + listed(unreadable)
        )
    if unreadable:
        warnings.warn(
            f"{len(unreadable)} of {len(items)} clips cannot be read; the data set's `unreadable` "
            f"lists them.{listed(unreadable)}",
            stacklevel=2,
        )
    return Dataset(name, clips, unreadable)


def _absolute(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.normpath(Path(path).expanduser().absolute()))


def _read(path: Path, root: Path | None, columns: tables.Columns, encoding: str) -> list[Item]:
    if not path.is_dir():
        return tables.read_file(path, root, columns, encoding)
    # An archive usually unpacks into one folder more than its owner expects.
    children = [child for child in path.glob("[!.]*") if child.is_dir()]
    for folder in [path, *children] if len(children) == 1 else [path]:
        for table in _OFFICIAL_TABLES:
            if (folder / table).is_file():
                return tables.read_file(folder / table, root or folder / "audio", columns, encoding)
        if (folder / "evaluation_setup").is_dir():
            return folders.read_tut(folder, encoding)
    if columns:
        raise SettingError(f"columns= is for a table, not the folder {path.name!r}. Name the file.")
    return folders.read_folder(path)


def _cut_from(pattern: str | None, items: Iterable[Item]) -> tuple[Item, ...]:
    if pattern is None:
        return tuple(items)
    return tuple(replace(item, recording=_recording(pattern, item.name)) for item in items)


def _recording(pattern: str, name: str) -> str:
    try:
        found = re.search(pattern, name)
    except re.error as error:
        raise SettingError(f"recording={pattern!r} is no regular expression: {error}.") from error
    if not found:
        raise DataError(f"recording={pattern!r} finds nothing in {name!r}. It must fit every clip.")
    return found[min(1, found.re.groups)]


def _fault(item: Item) -> str | None:
    """Only the header is read; damage further in shows when the clip is used."""
    try:
        with file_source(item.path):
            return None
    except AudioError as error:
        return str(error)
