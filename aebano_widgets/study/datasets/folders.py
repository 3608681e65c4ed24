"""Data sets that come as a folder: the well-known ones, and folders of recordings."""

import os
import re
import warnings
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from ...audio.decode import SUFFIXES
from ...errors import DataError, SettingError
from . import tables
from .dataset import SPLIT_NAMES, UNUSED, Fold, Item, as_fold

# "train_set" and "AudioTrain" are splits, but "train_horn" is a class.
_SPLITS = rf"fold[ _-]?\d+|{'|'.join(SPLIT_NAMES)}"
_FILLER = r"[ _-]|set|split|data|audio|clips|files|wavs?"
_SPLIT = re.compile(rf"(?:{_FILLER})*({_SPLITS})(?:{_FILLER})*")
_PART = re.compile(rf"(?:{_SPLITS}|{_FILLER}|recordings|soundscapes|short|unlabell?ed)+")
_ALSO_CLASSES = (*SPLIT_NAMES, "set", "split", "data", "files", "short")
# The system's litter, and the noise that Speech Commands offers for mixing in.
_NOT_CLIPS = (".", "__MACOSX", "_background_noise_")
_LISTS = {"testing_list.txt": "test", "validation_list.txt": "validation"}


def read(path: Path, options: tables.Options) -> list[Item]:
    """The clips of a folder, whichever layout it has."""
    # An archive usually unpacks into one folder more than its owner expects.
    children = [child for child in path.glob("[!.]*") if child.is_dir()]
    places = [path, *children] if len(children) == 1 else [path]
    for folder in places:
        for table in (folder / "meta/esc50.csv", folder / "metadata/UrbanSound8K.csv"):
            if table.is_file():
                return tables.read_file(
                    table, replace(options, root=options.root or folder / "audio")
                )
        if (folder / "FSD50K.ground_truth").is_dir():
            return _read_fsd50k(folder, options)
        if (folder / "evaluation_setup").is_dir():
            return _read_scenes(folder, options.encoding)
        if any((folder / name).is_file() for name in _LISTS):
            return _read_commands(folder, options.encoding)
        for audio in ("train_audio", "train_short_audio"):
            # BirdCLEF, whose soundscapes have no labels in that table.
            for table in (folder / "train_metadata.csv", folder / "train.csv"):
                if (folder / audio).is_dir() and tables.has_labels(table):
                    return tables.read_file(table, replace(options, root=folder / audio))
    if options.columns:
        raise SettingError(f"columns= is for a table, not the folder {path.name!r}. Name the file.")
    return _read_plain(path, options)


def _read_plain(path: Path, options: tables.Options) -> list[Item]:
    """Labelled by folder or, where folders give no classes, by the table that comes with them."""
    items = _read_classes(path)
    labels = sorted({item.label for item in items if item.label})
    parts = [name for name in labels if _PART.fullmatch(name.lower())]
    # One such word alone may be a class: a train is a vehicle, and "set" a keyword.
    doubts = [name for name in parts if name.lower() not in _ALSO_CLASSES]
    doubts = doubts or (parts if sum(name.lower() in SPLIT_NAMES for name in parts) > 1 else [])
    if labels and not doubts:
        return items
    found = [table for table in sorted(path.glob("*.[ct]sv")) if tables.has_labels(table)]
    if [table.name for table in found] in (["meta.csv"], ["metadata.csv"]):
        return tables.read_file(found[0], options)
    advice = f"load the table {found[0].name!r}" if found else "load a table of path and label"
    if doubts:
        raise DataError(
            f"The folders of {path.name!r} would be taken for its classes, but "
            f"{' and '.join(map(repr, doubts[:3]))} may be a part of the data set instead. Load "
            f"the folder that holds a folder for each class, or {advice}."
        )
    if found:
        warnings.warn(
            f"The clips of {path.name!r} have no labels. For those, {advice}.", stacklevel=4
        )
    return items


def _read_fsd50k(root: Path, options: tables.Options) -> list[Item]:
    """Whichever of its two parts are there. Only the table of "dev" names splits."""
    items = []
    for part in ("dev", "eval"):
        if (audio := root / f"FSD50K.{part}_audio").is_dir():
            table = root / "FSD50K.ground_truth" / f"{part}.csv"
            items += [
                replace(item, name=f"{audio.name}/{item.name}", fold=item.fold or part)
                for item in tables.read_file(table, replace(options, root=audio))
            ]
    return items


def _read_scenes(root: Path, encoding: str) -> list[Item]:
    """TUT's and TAU's acoustic scenes. A clip's fold is the one that tests on it."""

    def rows(*patterns: str) -> list[tuple[str, list[str]]]:
        """The cells of each line, after the fold that the file is named for."""
        return [
            (path.name.rpartition("_")[0], [cell.strip() for cell in re.split("[\t,;]", line)])
            for pattern in patterns
            for path in sorted([*root.glob(f"{pattern}.txt"), *root.glob(f"{pattern}.csv")])
            for line in tables.read_text(path, encoding).splitlines()
            if line.strip() and not line.startswith("filename")
        ]

    known = {name: cells for _, (name, *cells) in rows("meta")}
    folds: dict[str, Fold] = {}
    for fold, (name, *label) in rows("evaluation_setup/*test", "evaluation_setup/*evaluate"):
        folds[name] = as_fold(fold or "evaluation")
        known[name] = known.get(name) or label
    trained = {name: label for _, (name, *label) in rows("evaluation_setup/*train")}
    if set(folds.values()) == {1} and trained:
        # TAU has one split, and clips in neither of its lists.
        known = trained | known
        folds = {
            name: "test" if name in folds else "train" if name in trained else UNUSED
            for name in known
        }
    items = []
    for name, cells in known.items():
        scene, recording, *_ = *cells, "", ""
        items.append(Item(name, root / name, scene or None, folds.get(name), recording or None))
    return items


def _read_commands(root: Path, encoding: str) -> list[Item]:
    """Speech Commands: a folder for each word, lists of what is held out, and speakers in names."""
    folds = {
        name.strip(): fold
        for file, fold in _LISTS.items()
        if (root / file).is_file()
        for name in tables.read_text(root / file, encoding).splitlines()
    }
    items = []
    for item in _read_classes(root):
        speaker, named, _ = item.path.name.partition("_nohash_")
        fold = folds.get(item.name, "train")
        items.append(replace(item, fold=fold, recording=speaker if named else None))
    return items


def _read_classes(root: Path) -> list[Item]:
    """Recordings labelled by the first folder under `root`, or under its train, test or foldN."""
    names = sorted(_recordings(root))
    inside = _unwrapped([name.parts[:-1] for name in names])
    folds = _folds({folders[0] for folders in inside if folders})
    if not folds:
        _warn_of_twins(root, inside)
    classes = _unwrapped([folders[1:] for folders in inside]) if folds else inside
    return [
        Item(name.as_posix(), root / name, (*label, None)[0], folds.get((*folders, "")[0]))
        for name, folders, label in zip(names, inside, classes, strict=True)
    ]


def _unwrapped(folders: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Without a first folder, such as audio/, that holds everything and is no class."""
    firsts = {parts[0].lower() for parts in folders if parts}
    wrapped = len(firsts) == 1 and re.fullmatch(rf"(?:{_FILLER}|recordings)+", min(firsts))
    return [parts[1:] for parts in folders] if wrapped else folders


def _folds(folders: set[str]) -> dict[str, Fold]:
    """Each folder's fold, or nothing unless all are named as splits."""
    found = {folder: _SPLIT.fullmatch(folder.lower()) for folder in folders}
    folds = {folder: as_fold(match[1]) for folder, match in found.items() if match}
    return folds if len(folds) == len(folders) else {}


def _warn_of_twins(root: Path, folders: list[tuple[str, ...]]) -> None:
    """Folders that hold the same subfolders may be sites or sessions, and those the classes."""
    inside = defaultdict(set)
    for parts in filter(None, folders):
        inside[parts[0]].add((*parts, "")[1])
    first: dict[frozenset[str], str] = {}
    for folder, children in inside.items():
        twin = first.setdefault(frozenset(children), folder)
        if twin != folder and len(children) > 1 and "" not in children:
            return warnings.warn(
                f"{twin!r} and {folder!r} in {root.name!r} are taken for classes, but hold the "
                f"same folders, such as {min(children)!r}. If those are the classes, load each "
                "by itself and join them with +, or load a table of path and label.",
                stacklevel=6,
            )


def _recordings(root: Path) -> list[Path]:
    found = []
    for folder, children, files in os.walk(root, followlinks=True):
        here = Path(folder)
        above = {path.resolve() for path in (here, *here.parents)}
        # A link that leads back up would never end.
        children[:] = [
            child
            for child in children
            if not child.startswith(_NOT_CLIPS) and (here / child).resolve() not in above
        ]
        found += [
            (here / file).relative_to(root)
            for file in files
            if not file.startswith(".") and SUFFIXES.fullmatch(Path(file).suffix)
        ]
    return found
