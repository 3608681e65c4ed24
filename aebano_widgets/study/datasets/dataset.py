"""A list of clips with what is known about each. No audio is held."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from ...audio.recording import Segment
from ...errors import as_list, unknown, whole

if TYPE_CHECKING:
    import pandas as pd

Fold: TypeAlias = int | str
Folds: TypeAlias = Fold | Iterable[Fold]

TEST_NAMES = ("test", "testing", "eval", "evaluation")
VALIDATION_NAMES = ("val", "valid", "validation", "dev")
TRAIN_NAMES = ("train", "training")
SPLIT_NAMES = (*TRAIN_NAMES, *VALIDATION_NAMES, *TEST_NAMES)
UNUSED = "unused"
"""The fold of clips that an official split neither trains nor tests on."""


def as_fold(value: object) -> Fold:
    """A number for 3, "3.0" or "Fold 3", and otherwise the name in lower case."""
    text = str(value).strip().casefold()
    try:
        number = float(re.sub(r"^fold[ _-]?", "", text).replace(",", "."))
    except ValueError:
        return text
    return int(number) if number.is_integer() else text


def chosen_folds(given: Folds, among: list[Fold]) -> list[Fold]:
    """One fold or several as a list, each of which must be `among` those."""
    folds = [as_fold(fold) for fold in as_list(given)]
    for fold in folds:
        if fold not in among:
            raise unknown("fold", fold, map(str, among))
    return folds


@dataclass(frozen=True)
class Item:
    """One clip of a data set."""

    name: str
    """Unique in the data set: the path from its root, with forward slashes.
    A segment's name ends in its times, as in "dawn.wav#t=3,6.5"."""
    path: Path
    label: str | None = None
    fold: Fold | None = None
    recording: str | None = None
    """What the clip was cut from, if known. Clips that share it are never split up."""
    start: float | None = None
    end: float | None = None
    """In seconds, if the clip is a segment of its file."""

    @property
    def audio(self) -> Path | Segment:
        """The clip's sound, for whatever takes `audio`."""
        if self.start is None and self.end is None:
            return self.path
        return Segment(self.path, self.start or 0, math.inf if self.end is None else self.end)


def clip_name(file: str, item: Item) -> str:
    """The file's name, with the item's times if it is a segment."""
    audio = item.audio
    return str(replace(audio, path=Path(file))) if isinstance(audio, Segment) else file


@dataclass(frozen=True, repr=False)
class Dataset:
    """A sequence of `Item`s. Two data sets can be joined with `+`."""

    name: str
    items: tuple[Item, ...]
    unreadable: Mapping[str, str] = field(default_factory=dict)
    """Why clips could not be opened, by name. They are still among the items."""

    @property
    def labels(self) -> list[str]:
        """The distinct labels, sorted. Numbers sort by value, so 0, 1 ... are their own index."""
        labels = sorted({item.label for item in self if item.label is not None})
        return sorted(labels, key=int) if all(map(str.isdecimal, labels)) else labels

    @property
    def folds(self) -> list[Fold]:
        """The distinct folds, sorted, numbers before names."""
        folds = {item.fold for item in self if item.fold is not None}
        return sorted(folds, key=lambda fold: (isinstance(fold, str), fold))

    def select(
        self,
        *,
        folds: Folds | None = None,
        labels: str | int | Iterable[str | int] | None = None,
        per_class: int | None = None,
    ) -> Dataset:
        """The clips in those folds with those labels, and at most the first `per_class` of each."""
        items = list(self)
        if folds is not None:
            chosen = chosen_folds(folds, self.folds)
            items = [item for item in items if item.fold in chosen]
        if labels is not None:
            wanted = set(map(str, as_list(labels)))
            if missing := wanted - set(self.labels):
                raise unknown("label", min(missing), self.labels)
            items = [item for item in items if item.label in wanted]
        limit = len(items) if per_class is None else whole("per_class", per_class, 1)
        seen: Counter[str | None] = Counter()
        kept = []
        for item in items:
            seen[item.label] += 1
            if seen[item.label] <= limit:
                kept.append(item)
        return self._with(kept)

    def to_frame(self) -> pd.DataFrame:
        """A row for each clip, with the fields of `Item`."""
        import pandas as pd

        return pd.DataFrame([vars(item) for item in self], columns=list(Item.__annotations__))

    def __add__(self, other: Dataset) -> Dataset:
        sounds, names = {item.audio for item in self}, {item.name for item in self}
        items, unreadable = list(self), dict(self.unreadable)
        for item in other:
            if item.audio not in sounds:
                name = clip_name(item.path.as_posix(), item) if item.name in names else item.name
                items.append(replace(item, name=name))
                if item.name in other.unreadable:
                    unreadable[name] = other.unreadable[item.name]
        return Dataset(f"{self.name} + {other.name}", tuple(items), unreadable)

    def __iter__(self) -> Iterator[Item]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: int) -> Item:
        return self.items[index]

    def __repr__(self) -> str:
        counts = {
            "classes": len(self.labels),
            "folds": len(self.folds),
            "unreadable": len(self.unreadable),
        }
        parts = "".join(f", {count} {noun}" for noun, count in counts.items() if count)
        return f"<Dataset {self.name!r}: {len(self)} clips{parts}>"

    def _with(self, items: list[Item]) -> Dataset:
        names = {item.name for item in items}
        unreadable = {name: why for name, why in self.unreadable.items() if name in names}
        return Dataset(self.name, tuple(items), unreadable)


def listed(reasons: Mapping[str, str]) -> str:
    """The first few clips with their reasons, a line each, for a message."""
    lines = [f"\n  {name}: {reason}" for name, reason in list(reasons.items())[:5]]
    return "".join(lines) + (f"\n  and {len(reasons) - 5} more" if len(reasons) > 5 else "")
