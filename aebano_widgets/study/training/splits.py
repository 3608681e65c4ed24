"""Which clips each fit learns from and is judged on. No recording is on both sides."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ...errors import DataError, SettingError
from ..datasets.dataset import (
    TEST_NAMES,
    TRAIN_NAMES,
    VALIDATION_NAMES,
    Dataset,
    Fold,
    Folds,
    chosen_folds,
)
from .corpus import Example

_MADE_FOLDS: list[Fold] = [1, 2, 3, 4, 5]


@dataclass(frozen=True)
class Plan:
    """The folds that one fit holds out."""

    name: str
    test: list[Fold]
    validation: list[Fold]


@dataclass(frozen=True, eq=False)
class Split:
    name: str
    train: list[Example]
    validation: list[Example]
    test: list[Example]
    withheld: list[Example]
    """Clips that are not used, because their recording is also in a held-out fold."""

    def roles(self) -> list[tuple[str, str]]:
        """Each clip's name, and which of the four lists it is in."""
        roles = ("train", "validation", "test", "withheld")
        return [(example.item.name, role) for role in roles for example in getattr(self, role)]


def plan(
    data: Dataset, test: Folds | None, validation: Folds | None, cross_validate: bool | str
) -> list[Plan]:
    """The fits of a run. The last one gives its classifier."""
    if cross_validate not in (False, True, "only"):
        raise SettingError(
            f'cross_validate must be True, False or "only", not {cross_validate!r}. '
            "The folds are the data set's own, or else five."
        )
    folds = data.folds if _has_folds(data) else _MADE_FOLDS
    named_test, named_validation = (_named(given, folds) for given in (test, validation))
    watched = named_validation
    if watched is None:
        watched = [f for f in folds if f in VALIDATION_NAMES and f not in (named_test or ())]
    rest = [fold for fold in folds if fold not in watched]
    tested = named_test
    if tested is None:
        spare = [fold for fold in rest if fold not in TRAIN_NAMES]
        tested = [fold for fold in spare if fold in TEST_NAMES] or spare[-1:]
        if not (tested or cross_validate) and named_validation is None:
            # Clips that chose the epoch would flatter the report, so here they choose nothing.
            tested, watched = watched, []
    if both := set(tested) & set(watched):
        raise SettingError(f"Fold {both.pop()!r} cannot be for both test and validation.")
    if not cross_validate:
        return [Plan("final", tested, watched)]
    if named_test is not None:
        raise SettingError("cross_validate=True tests on each fold in turn. Leave out test=.")
    turns = [Plan(f"fold {fold}", [fold], watched) for fold in rest]
    return turns if cross_validate == "only" and turns else [*turns, Plan("final", [], watched)]


def divide(data: Dataset, examples: list[Example], plans: list[Plan], seed: int) -> list[Split]:
    """The clips of each plan. A data set without folds is dealt into five."""
    sources = _sources(examples)
    folds: Sequence[Fold | None] = [example.item.fold for example in examples]
    if not _has_folds(data):
        folds = _deal([example.label for example in examples], sources, seed)
        # Few recordings fill fewer folds, and so take fewer turns.
        plans = [one for one in plans if one.name == "final" or one.test[0] in folds] or plans
    splits = []
    for one in plans:
        # A recording belongs to the most guarded part that holds any of it.
        ranks = [2 if fold in one.test else int(fold in one.validation) for fold in folds]
        highest = dict(sorted(zip(sources, ranks, strict=True)))
        parts: list[list[Example]] = [[], [], [], []]
        for example, source, rank in zip(examples, sources, ranks, strict=True):
            parts[rank if rank == highest[source] else 3].append(example)
        split = Split(one.name, *parts)
        if len({example.label for example in split.train}) < 2:
            raise DataError(
                f"Without folds {one.test + one.validation}, fewer than two classes are left to "
                "train on. Add recordings, hold out other folds, or pass test=None."
            )
        if (one.test and not split.test) or (one.validation and not split.validation):
            raise DataError(
                f"Folds {one.test + one.validation} have no readable recording of their own to "
                "judge on. Add recordings, hold out other folds, or pass test=None."
            )
        splits.append(split)
    return splits


def _has_folds(data: Dataset) -> bool:
    """With every clip in one fold, nothing could be held out."""
    return len({item.fold for item in data}) > 1


def _named(given: Folds | None, folds: list[Fold]) -> list[Fold] | None:
    """The folds that the user chose, or None if that is left to us."""
    if isinstance(given, str) and given == "auto":
        return None
    return [] if given is None else chosen_folds(given, folds)


def _sources(examples: list[Example]) -> list[int]:
    """A number for each clip, shared by those of one recording or file, and by copies."""
    first: dict[tuple[str, str], int] = {}
    links = [(index, index) for index in range(len(examples))]
    for index, example in enumerate(examples):
        keys = {
            "recording": example.item.recording,
            "file": str(example.item.path),
            "sound": not example.silent and example.digest,
        }
        links += [(index, first.setdefault((k, v), index)) for k, v in keys.items() if v]
    graph = coo_array((np.ones(len(links)), np.transpose(links)))
    return [int(source) for source in connected_components(graph, directed=False)[1]]


def _deal(labels: list[str], sources: list[int], seed: int) -> list[Fold]:
    """Whole recordings in up to five folds, with each class spread as evenly as can be."""
    from sklearn.model_selection import StratifiedGroupKFold

    recordings = Counter(label for label, _ in set(zip(labels, sources, strict=True)))
    count = min(len(_MADE_FOLDS), max(recordings.values()))
    # Its own shuffling upsets the balance before scikit-learn 1.8.
    groups = np.random.default_rng(seed).permutation(max(sources) + 1)[sources]
    folds = np.ones(len(labels), int)
    turns = StratifiedGroupKFold(count).split(labels, labels, groups) if count > 1 else ()
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        # Too few recordings for five folds still fill the last, which is the default for testing.
        for fold, (_, clips) in zip([5, 1, 2, 3, 4], turns, strict=False):
            folds[clips] = fold
    # A class of one recording is learnt, not tested.
    lone = [source for label, source in zip(labels, sources, strict=True) if recordings[label] == 1]
    return [int(fold) for fold in np.where(np.isin(sources, lone), 1, folds)]
