"""From a folder or a table to a data set, whichever layout it has."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ...audio.decode import file_source
from ...errors import AudioError, DataError, SettingError, one_of
from . import folders, tables
from .dataset import Dataset, Item, listed

if TYPE_CHECKING:
    import pandas as pd

_OVERSHOOT_S = 5
"""How far a segment may run past its file's end, as a detector's last window does."""


def load(
    source: str | os.PathLike[str] | pd.DataFrame | Dataset,
    *,
    root: str | os.PathLike[str] | None = None,
    columns: tables.Columns | None = None,
    recording: str | None = None,
    multi_label: Literal["first", "joined"] | None = None,
    encoding: str = "utf-8",
) -> Dataset:
    """List the clips of a data set. Those that will not open are kept, and named in a warning.

    Args:
        source: The folder of ESC-50, UrbanSound8K, TUT or TAU scenes, Speech Commands, BirdCLEF
            or FSD50K; a folder with a folder for each class; a folder of unlabelled recordings;
            or a CSV file or DataFrame with a path column and, optionally, label, fold, recording,
            and the start and end of a segment in seconds.
        root: Where a table's relative paths start. By default, beside the table.
        columns: Your own headings, by role: `{"path": "wav", "label": "species"}`.
        recording: A regular expression that finds, in a clip's name, the recording it was cut
            from (its first group, if it has one). Training keeps such clips in one split.
        multi_label: For a cell such as "Dog,Animal": "first" keeps Dog, and "joined" takes the
            whole text for one class. Without it such a table is refused.
        encoding: A table's text encoding.
    """
    if isinstance(source, Dataset):
        return replace(source, items=_cut_from(recording, source))
    if multi_label is not None:
        one_of("multi_label", multi_label, ["first", "joined"])
    start = None if root is None else tables.absolute(root)
    options = tables.Options(start, columns or {}, encoding, multi_label)
    if isinstance(source, str | os.PathLike):
        path = tables.absolute(source)
        name, items = (
            path.name,
            (folders.read if path.is_dir() else tables.read_file)(path, options),
        )
    elif hasattr(source, "to_csv"):
        cells = source.astype(object).where(source.notna(), "").to_numpy()
        rows = [(n, [*map(str, row)]) for n, row in enumerate([source.columns, *cells], 1)]
        name = "table"
        items = tables.read_rows(rows, "the table", None, options)
    else:
        raise DataError(
            f"A data set is a folder, a CSV file or a DataFrame, not {type(source).__name__}."
        )
    if not items:
        raise DataError(f"{name!r} holds no recordings. Give a folder of audio files, or a table.")
    clips = _cut_from(recording, items)
    unreadable = _check(items)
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


def _cut_from(pattern: str | None, items: Iterable[Item]) -> tuple[Item, ...]:
    if pattern is None:
        return tuple(items)
    return tuple(
        replace(item, recording=_recording(pattern, item.name.partition("#t=")[0]))
        for item in items
    )


def _recording(pattern: str, name: str) -> str:
    try:
        found = re.search(pattern, name)
    except re.error as error:
        raise SettingError(f"recording={pattern!r} is no regular expression: {error}.") from error
    if not found:
        raise DataError(f"recording={pattern!r} finds nothing in {name!r}. It must fit every clip.")
    return found[min(1, found.re.groups)]


def _check(items: list[Item]) -> dict[str, str]:
    """Why clips will not open, from their headers. Damage further in shows when they are used."""
    seconds: dict[Path, float] = {}
    unreadable = {}
    for item in items:
        try:
            if item.path not in seconds:
                with file_source(item.path) as source:
                    seconds[item.path] = source.seconds
            needed = max(item.start or 0, (item.end or 0) - _OVERSHOOT_S)
            # A header may understate the length, so listen before refusing.
            if needed and needed >= seconds[item.path] and _ends_before(item.path, needed):
                raise DataError(
                    f"{item.name!r} lies past the end of its file, at {seconds[item.path]:.2f} s. "
                    f"Times must be seconds from the file's start. {tables.WHOLE_FILES}"
                )
        except AudioError as error:
            unreadable[item.name] = str(error)
    return unreadable


def _ends_before(path: Path, start: float) -> bool:
    with file_source(path, start) as source:
        return not next(source.blocks, None)
