"""Data sets that are described by their layout: TUT's lists, and folders of recordings."""

import os
import re
import warnings
from collections import defaultdict
from pathlib import Path

from .dataset import SPLIT_NAMES, Fold, Item, as_fold
from .tables import read_text

# "train_set" and "AudioTrain" are splits, but "train_horn" is a class.
_FILLER = r"(?:[ _-]|set|split|data|audio|clips|files|wavs?)*"
_SPLIT = re.compile(rf"{_FILLER}(fold[ _-]?\d+|{'|'.join(SPLIT_NAMES)}){_FILLER}")
_SUFFIXES = re.compile(
    r"\.(wave?|w64|rf64|flac|og[ga]|opus|mp[234]|m4[ab]|aac|aif[fc]?|caf|au|wma|wv|amr|3gp"
    r"|webm|mk[av]|mov)"
)


def read_tut(root: Path, encoding: str) -> list[Item]:
    """TUT Acoustic Scenes 2017. A clip's fold is the one that tests on it, or "evaluation"."""

    def rows(path: Path) -> list[list[str]]:
        lines = read_text(path, encoding).splitlines() if path.exists() else []
        return [[cell.strip() for cell in line.split("\t")] for line in lines if line.strip()]

    known = {row[0]: row[1:] for row in rows(root / "meta.txt")}
    folds: dict[str, Fold] = {}
    setup = root / "evaluation_setup"
    for path in sorted([*setup.glob("*test.txt"), *setup.glob("*evaluate.txt")]):
        prefix = path.name.rpartition("_")[0]
        for name, *label in rows(path):
            folds[name] = as_fold(prefix or "evaluation")
            known[name] = known.get(name) or label
    items = []
    for name, cells in known.items():
        scene, recording, *_ = *cells, "", ""
        items.append(Item(name, root / name, scene or None, folds.get(name), recording or None))
    return items


def read_folder(root: Path) -> list[Item]:
    """Recordings labelled by the first folder under `root`, or under its train, test or foldN."""
    names = sorted(_recordings(root))
    folds = _folds({name.parts[0] for name in names if len(name.parts) > 1})
    if not folds:
        _warn_of_twins(root, names)
    items = []
    for name in names:
        folders = list(name.parts[:-1])
        fold = folds[folders.pop(0)] if folds and folders else None
        items.append(Item(name.as_posix(), root / name, folders[0] if folders else None, fold))
    return items


def _folds(folders: set[str]) -> dict[str, Fold]:
    """Each folder's fold, or nothing unless all are named as splits."""
    found = {folder: _SPLIT.fullmatch(folder.lower()) for folder in folders}
    folds = {folder: as_fold(match[1]) for folder, match in found.items() if match}
    return folds if len(folds) == len(folders) else {}


def _warn_of_twins(root: Path, names: list[Path]) -> None:
    """Folders that hold the same subfolders may be sites or sessions, and those the classes."""
    inside = defaultdict(set)
    for name in names:
        inside[name.parts[0]].add(name.parts[1] if len(name.parts) > 2 else "")
    first: dict[frozenset[str], str] = {}
    for folder, children in inside.items():
        twin = first.setdefault(frozenset(children), folder)
        if twin != folder and len(children) > 1 and "" not in children:
            return warnings.warn(
                f"{twin!r} and {folder!r} in {root.name!r} are taken for classes, but hold the "
                f"same folders, such as {min(children)!r}. If those are the classes, load each "
                "by itself and join them with +, or load a table of path and label.",
                stacklevel=5,
            )


def _recordings(root: Path) -> list[Path]:
    found = []
    for folder, children, files in os.walk(root, followlinks=True):
        here = Path(folder)
        above = {path.resolve() for path in (here, *here.parents)}
        # Hidden names are the system's litter, and a link that leads back up would never end.
        children[:] = [
            child
            for child in children
            if not child.startswith((".", "__MACOSX")) and (here / child).resolve() not in above
        ]
        found += [
            (here / file).relative_to(root)
            for file in files
            if not file.startswith(".") and _SUFFIXES.fullmatch(Path(file).suffix.lower())
        ]
    return found
