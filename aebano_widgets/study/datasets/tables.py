"""A table of clips, however a spreadsheet saved it."""

import csv
import io
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

from ...audio.decode import SUFFIXES
from ...errors import DataError, one_of
from .dataset import SPLIT_NAMES, Item, as_fold, clip_name

Row = tuple[int, list[str]]
"""A line number and its cells."""
Entries = dict[int, dict[str, str]]
"""For each line, the cells that are not blank, by role."""
Columns = Mapping[str, str | None]


def _in_seconds(*words: str) -> tuple[str, ...]:
    units = ("", "s", "sec", "secs", "seconds")
    return tuple(map("".join, product(words, ("", "time"), units)))


# The headings of each role, best first, as `_plain` writes them.
_HEADINGS = {
    "path": (
        *("path", "filepath", "audiopath", "audiofilepath", "beginpath", "filename"),
        *("slicefilename", "file", "audiofile", "beginfile", "fname"),
    ),
    "label": (
        *("label", "primarylabel", "eventlabel", "category", "classname", "scenelabel"),
        *("scene", "class", "labels"),
    ),
    "fold": ("fold", "split"),
    "recording": ("recording", "srcfile", "fsid", "identifier"),
    "start": _in_seconds("start", "begin", "onset"),
    "end": _in_seconds("end", "stop", "offset"),
    "duration": _in_seconds("duration"),
}
_TIMES = ("start", "end", "duration")
WHOLE_FILES = "If each row is a whole file, pass columns={'start': None}."


@dataclass(frozen=True)
class Options:
    """What `load` was told about tables."""

    root: Path | None = None
    columns: Columns = field(default_factory=dict)
    encoding: str = "utf-8"
    multi_label: str | None = None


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


def has_labels(path: Path) -> bool:
    """Whether a file begins with the headings of a path and a label."""
    with suppress(OSError), path.open(encoding="utf-8", errors="replace") as file:
        cells = set(map(_plain, re.split(r"[,;\t|]", file.readline(10_000))))
        return all(cells.intersection(_HEADINGS[role]) for role in ("path", "label"))
    return False


def read_file(path: Path, options: Options) -> list[Item]:
    """The clips of a table separated by commas, semicolons, tabs or bars."""
    lines = io.StringIO(read_text(path, options.encoding)).readlines()
    headings = _headings(options.columns)
    delimiter = max(",;\t|", key=lambda mark: _header(_split(lines[:200], mark), headings)[0])
    rows, done = _split(lines, delimiter), 0
    for line, cells in rows:
        # A quote that is left open swallows the rows below it.
        if any("\n" in cell for cell in cells) and not _closed(lines[done:line], delimiter):
            break
        done = line
    if done < len(lines):
        raise DataError(f"Line {done + 1} of {path.name!r} is not CSV: close every quote.")
    return read_rows(rows, repr(path.name), path.parent, options)


def read_rows(rows: list[Row], table: str, folder: Path | None, options: Options) -> list[Item]:
    """The clips below the header of a table that lies in `folder`, if anywhere."""
    entries = _entries(rows, table, options.columns)
    root, paths = _locate(list(entries.values()), table, folder, options.root)
    labels = _labels(entries, table, options.multi_label)
    spans = _spans(entries, table)
    items = []
    for (line, entry), path in zip(entries.items(), paths, strict=True):
        name = (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()
        fold = as_fold(entry["fold"]) if "fold" in entry else None
        item = Item(
            name, path, labels.get(line), fold, entry.get("recording"), *spans.get(line, ())
        )
        items.append((line, replace(item, name=clip_name(name, item))))
    _refuse_repeats(items, table)
    _refuse_stray_folds(items, table)
    return [item for _, item in items]


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def _headings(columns: Columns) -> dict[str, tuple[str, ...]]:
    for role in columns:
        one_of("column role", role, _HEADINGS)
    return _HEADINGS | {role: (_plain(name),) if name else () for role, name in columns.items()}


def _split(lines: list[str], delimiter: str) -> list[Row]:
    """The rows, as far as they are CSV."""
    reader, rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), []
    with suppress(csv.Error):
        for cells in reader:
            rows.append((reader.line_num, cells))
    return rows


def _closed(lines: list[str], delimiter: str) -> bool:
    try:
        return any(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return False


def _header(rows: list[Row], headings: Mapping[str, Sequence[str]]) -> tuple[tuple[int, int], int]:
    """How much the likeliest of the first rows looks like the header, and which row it is."""

    def likeness(cells: Sequence[str]) -> tuple[int, int]:
        plain = set(map(_plain, cells))
        roles = sum(not plain.isdisjoint(names) for names in headings.values())
        return roles, 0 if roles else len(plain - {""})

    scores = [likeness(cells) for _, cells in rows[:50]] or [(0, 0)]
    return max(scores), scores.index(max(scores))


def _entries(rows: list[Row], table: str, columns: Columns) -> Entries:
    headings = _headings(columns)
    _, at = _header(rows, headings)
    header = [cell.strip() for cell in rows[at][1]] if rows else []
    where = _find_columns(header, headings, table, columns)
    # UrbanSound8K's files lie in a folder for each fold, and are already cut to its times.
    urbansound = _plain(header[where["path"]]) == "slicefilename"
    whole_files = urbansound or any(columns.get(role, role) is None for role in ("start", "end"))
    body = [(line, [cell.strip() for cell in cells]) for line, cells in rows[at + 1 :]]
    body = [(line, cells) for line, cells in body if any(cells) and cells != header]
    times = {} if whole_files else _time_columns(header, where, body, table)
    where = {role: i for role, i in where.items() if role not in _TIMES} | times
    entries = {}
    for line, cells in body:
        if any(cells[len(header) :]):
            raise DataError(
                f"Line {line} of {table} does not fit its {len(header)} headings. Put quotes "
                "around a value that holds the separator."
            )
        entry = {role: cells[i] for role, i in where.items() if i < len(cells) and cells[i]}
        if "path" not in entry:
            raise DataError(f"Line {line} of {table} has no path. Add one or delete the line.")
        entry["path"] = entry["path"].replace("\\", "/")
        if urbansound and "fold" in entry:
            entry["path"] = f"fold{as_fold(entry['fold'])}/{entry['path']}"
        entries[line] = entry
    return entries


def _find_columns(
    header: list[str], headings: Mapping[str, Sequence[str]], table: str, columns: Columns
) -> dict[str, int]:
    plain, where = [_plain(cell) for cell in header], {}
    named = {_plain(name) for name in columns.values() if name}
    for role, names in headings.items():
        names = [name for name in names if role in columns or name not in named]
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


def _time_columns(
    header: list[str], where: dict[str, int], body: list[Row], table: str
) -> dict[str, int]:
    """The columns of a start and its end or duration, or none if the rows are whole files."""
    times = {role: where[role] for role in _TIMES if role in where}
    if times.keys() == {"end", "duration"} and _plain(header[times["end"]]).startswith("offset"):
        # Beside an onset, an offset is the end; beside a duration, the start.
        times["start"] = times.pop("end")
    if "start" in times and len(times) > 1:
        return times
    for i, heading in enumerate(header):
        words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", heading)
        timed = i == times.get("start") or {"start", "begin", "onset"} & {*map(str.lower, words)}
        if timed and any(cells[i:] and re.fullmatch(r"[\d.,:]+", cells[i]) for _, cells in body):
            raise DataError(
                f"{table} has a column {heading!r}, so its rows may be segments. If so, give "
                "their times in seconds under the headings 'start' and 'end', or name your own "
                f"with columns=. {WHOLE_FILES}"
            )
    return {}


def _spans(entries: Entries, table: str) -> dict[int, tuple[float, float]]:
    """Start and end in seconds, for the lines that have times."""
    cells = [entry[role] for entry in entries.values() for role in _TIMES if role in entry]
    # 1,250 is 1.25 only where another time shows that a comma is the decimal mark.
    commas = any("," in cell and not re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell) for cell in cells)
    mark = "," if commas and not any("." in cell for cell in cells) else "."
    time = re.compile(rf"(\d+:){{0,2}}(\d+[{mark}]?\d*|[{mark}]\d+)([eE][-+]?\d{{1,2}})?")

    def seconds(line: int, role: str) -> float:
        if not time.fullmatch(cell := entries[line].get(role, "")):
            raise DataError(
                f"Line {line} of {table} has the {role} {cell!r}. Write seconds or minutes and "
                f"seconds, such as 62.5 or 1:02.5. {WHOLE_FILES}"
            )
        parts = reversed(cell.replace(",", ".").split(":"))
        return sum(float(part) * 60.0**place for place, part in enumerate(parts))

    spans = {}
    for line, entry in entries.items():
        if "start" in entry or "end" in entry:
            start = seconds(line, "start")
            lasting = "duration" in entry and "end" not in entry
            end = start + seconds(line, "duration") if lasting else seconds(line, "end")
            if end <= start:
                raise DataError(
                    f"Line {line} of {table} starts at {start:g} s and ends at {end:g} s. "
                    "Correct it, or leave both blank for the whole file."
                )
            spans[line] = round(start, 6), round(end, 6)
    return spans


def _labels(entries: Entries, table: str, multi_label: str | None) -> dict[int, str]:
    """One label for each line that has any. "Dog,Animal" is two, but "Chicken, rooster" one."""
    cells = {
        line: unicodedata.normalize("NFC", entry["label"])
        for line, entry in entries.items()
        if "label" in entry
    }
    lists = {cell: _listed(cell) for cell in cells.values()}
    if multi_label == "first":
        return {line: lists[cell][0] for line, cell in cells.items() if lists[cell]}
    uses = Counter(part for parts in lists.values() for part in set(parts))
    for line, cell in cells.items() if multi_label is None else ():
        first, *rest = lists[cell] or [cell]
        shared = first in lists or any(uses[part] > 1 for part in rest)
        if rest and (shared or re.search(r"^\[|[;|]|,[^ \d]|\D,\d|^\d+,\d+,", cell)):
            raise DataError(
                f"Line {line} of {table} seems to hold several labels, {cell!r}, and a clip has "
                'one. Load it with multi_label="first" to keep the first of each row, or with '
                'multi_label="joined" if the whole text names one class.'
            )
    return cells


def _listed(cell: str) -> list[str]:
    parts = re.split(r"[,;|]", cell)
    if cell.startswith("[") and cell.endswith("]"):
        parts = [part.strip(" []'\"") for part in parts]
    return [part.strip() for part in parts if part.strip()]


def _locate(
    entries: list[dict[str, str]], table: str, folder: Path | None, root: Path | None
) -> tuple[Path, list[Path]]:
    """Where the paths start, and each file. Tables leave out its suffix, or its class's folder."""
    near, far = [root or Path.cwd()], []
    if folder and not root:
        near = [folder, folder / "audio", folder.parent / "audio", folder.parent]
        far = [path for above in (folder, folder.parent) for path in sorted(above.glob("*audio*"))]
    bare = not any(SUFFIXES.fullmatch(Path(entry["path"]).suffix) for entry in entries)
    suffixes = ("", ".wav", ".flac", ".ogg", ".mp3")[: 5 if bare else 1]
    written = [os.path.expanduser(entry["path"]) for entry in entries]  # noqa: PTH111
    classed = [f"{e.get('label', '.')}/{path}" for e, path in zip(entries, written, strict=True)]
    for names, roots, suffix in product((written, classed), (near, far), suffixes):
        counts = [sum(os.path.isfile(f"{at / name}{suffix}") for name in names) for at in roots]  # noqa: PTH113
        if any(counts):
            best = [at for at, count in zip(roots, counts, strict=True) if count == max(counts)]
            if roots is far and best[1:]:
                raise DataError(
                    f"The files of {table} are in both {str(best[0])!r} and {str(best[1])!r}. "
                    "Choose one with root=."
                )
            return best[0], [absolute(f"{best[0] / name}{suffix}") for name in names]
    return near[0], [absolute(near[0] / name) for name in written]


def absolute(path: str | os.PathLike[str]) -> Path:
    """Without "~" and "..", and with links as they are."""
    return Path(os.path.normpath(Path(path).expanduser().absolute()))


def _refuse_repeats(items: Iterable[tuple[int, Item]], table: str) -> None:
    lines: dict[object, int] = {}
    spellings: dict[str, tuple[int, str]] = {}
    for line, item in items:
        if (first := lines.setdefault(item.audio, line)) != line:
            raise DataError(
                f"Lines {first} and {line} of {table} both name {item.name!r}. "
                "Keep one: a clip has one label and one fold."
            )
        label = item.label or ""
        loosely = " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")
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
