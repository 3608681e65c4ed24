"""A table of path, label, fold and recording, however a spreadsheet saved it."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ...errors import DataError, one_of
from .dataset import SPLIT_NAMES, Item, as_fold

Row = tuple[int, list[str]]
"""A line number and its cells."""
Columns = Mapping[str, str | None]

# The headings of each role, best first, as `_plain` writes them.
_HEADINGS = {
    "path": ("path", "filepath", "audiopath", "filename", "slicefilename", "file", "audiofile"),
    "label": ("label", "category", "classname", "scenelabel", "scene", "class"),
    "fold": ("fold", "split"),
    "recording": ("recording", "srcfile", "fsid"),
}


def read_text(path: Path, encoding: str) -> str:
    """A text file, without its byte-order mark."""
    try:
        return path.read_text(encoding=encoding).removeprefix("\ufeff")
    except OSError as error:
        raise DataError(
            f"Cannot open {str(path)!r}: {error.strerror}. Give a folder of recordings, or a table."
        ) from error
    except (UnicodeError, LookupError) as error:
        raise DataError(
            f"{str(path)!r} is not a folder, nor a table in {encoding} text. Save it as CSV UTF-8, "
            'or name its encoding, such as encoding="cp1252" or "utf-16".'
        ) from error


def read_file(path: Path, root: Path | None, columns: Columns, encoding: str) -> list[Item]:
    """The clips of a table separated by commas, semicolons, tabs or bars."""
    text, headings = read_text(path, encoding), _headings(columns)
    readings = [_split(text, delimiter, path.name) for delimiter in ",;\t|"]
    rows = max(readings, key=lambda rows: _header(rows, headings)[0])
    folder = path.parent
    roots = [root] if root else [folder, folder / "audio", folder.parent / "audio", folder.parent]
    return read_rows(rows, repr(path.name), roots, columns)


def read_rows(rows: list[Row], table: str, roots: list[Path], columns: Columns) -> list[Item]:
    """The clips below the header. Paths start from whichever of `roots` holds most of them."""
    headings = _headings(columns)
    _, at = _header(rows, headings)
    header = [cell.strip() for cell in rows[at][1]] if rows else []
    where = _find_columns(header, headings, table, columns)
    urbansound = _plain(header[where["path"]]) == "slicefilename"
    entries: list[tuple[int, dict[str, str]]] = []
    for line, cells in rows[at + 1 :]:
        cells = [cell.strip() for cell in cells]
        if not any(cells) or cells == header:
            continue
        if any(cells[len(header) :]) or any("\n" in cells[i] for i in where.values() if cells[i:]):
            raise DataError(
                f"Line {line} of {table} does not fit its {len(header)} headings. Put quotes "
                "around a value that holds the separator, and close every quote."
            )
        entry = {role: cells[i] for role, i in where.items() if i < len(cells) and cells[i]}
        if "path" not in entry:
            raise DataError(f"Line {line} of {table} has no path. Add one or delete the line.")
        entry["path"] = entry["path"].replace("\\", "/")
        if urbansound and "fold" in entry:
            entry["path"] = f"fold{as_fold(entry['fold'])}/{entry['path']}"
        entries.append((line, entry))
    root = max(roots, key=lambda root: sum(os.path.isfile(root / e["path"]) for _, e in entries))  # noqa: PTH113
    items = [(line, _item(entry, root)) for line, entry in entries]
    _refuse_repeats(items, table)
    _refuse_stray_folds(items, table)
    return [item for _, item in items]


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def _headings(columns: Columns) -> dict[str, tuple[str, ...]]:
    for role in columns:
        one_of("column role", role, _HEADINGS)
    return _HEADINGS | {role: (_plain(name),) if name else () for role, name in columns.items()}


def _split(text: str, delimiter: str, name: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        return [(reader.line_num, cells) for cells in reader]
    except csv.Error as error:
        raise DataError(f"Line {reader.line_num} of {name!r} is not CSV: {error}.") from error


def _header(rows: list[Row], headings: Mapping[str, Sequence[str]]) -> tuple[tuple[int, int], int]:
    """How much the likeliest of the first rows looks like the header, and which row it is."""

    def likeness(cells: Sequence[str]) -> tuple[int, int]:
        plain = set(map(_plain, cells))
        roles = sum(not plain.isdisjoint(names) for names in headings.values())
        return roles, 0 if roles else len(plain - {""})

    scores = [likeness(cells) for _, cells in rows[:50]] or [(0, 0)]
    return max(scores), scores.index(max(scores))


def _find_columns(
    header: list[str], headings: Mapping[str, Sequence[str]], table: str, columns: Columns
) -> dict[str, int]:
    plain, where = [_plain(cell) for cell in header], {}
    for role, names in headings.items():
        if name := next((name for name in names if name in plain), None):
            if plain.count(name) > 1:
                raise DataError(f"{table} has two columns called {name!r}. Rename one.")
            where[role] = plain.index(name)
    # A column that was not understood may well be the labels.
    spare = sum(map(bool, header)) > len(where)
    needed = {"path": True, "label": spare} | {role: bool(name) for role, name in columns.items()}
    for role in needed:
        if role not in where and (needed[role] or role == "path"):
            raise DataError(
                f"{table} has no {columns.get(role) or role!r} column: its headings are "
                f"{str(header)[:200]}. Head it {role!r}, or pass columns={{{role!r}: its heading}}"
                + (" (None if there are no labels)." if role == "label" else ".")
            )
    return where


def _item(entry: Mapping[str, str], root: Path) -> Item:
    path = Path(os.path.abspath(root / os.path.expanduser(entry["path"])))  # noqa: PTH100, PTH111
    name = path.relative_to(root) if path.is_relative_to(root) else path
    label = unicodedata.normalize("NFC", entry["label"]) if "label" in entry else None
    fold = as_fold(entry["fold"]) if "fold" in entry else None
    return Item(name.as_posix(), path, label, fold, entry.get("recording"))


def _refuse_repeats(items: Iterable[tuple[int, Item]], table: str) -> None:
    lines: dict[Path, int] = {}
    spellings: dict[str, tuple[int, str]] = {}
    for line, item in items:
        if (first := lines.setdefault(item.path, line)) != line:
            raise DataError(
                f"Lines {first} and {line} of {table} both name {item.name!r}. "
                "Keep one: a clip has one label and one fold."
            )
        label = item.label or ""
        loosely = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
        first, spelling = spellings.setdefault(loosely, (line, label))
        if spelling != label:
            raise DataError(
                f"Lines {first} and {line} of {table} spell a label {spelling!r} and {label!r}. "
                "Use one spelling for one class, or two clearly different names for two."
            )


def _refuse_stray_folds(items: Sequence[tuple[int, Item]], table: str) -> None:
    """Among numbered folds a word is a slip, and as the last fold it would be the test set."""
    if any(isinstance(item.fold, int) for _, item in items):
        for line, item in items:
            if isinstance(item.fold, str) and item.fold not in SPLIT_NAMES:
                raise DataError(
                    f"Line {line} of {table} has the fold {item.fold!r} among numbered ones. "
                    'Give it a whole number, or "train", "validation" or "test".'
                )
