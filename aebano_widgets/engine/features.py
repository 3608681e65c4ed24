"""Feature maps, which are (new frames, bands) ids from 1, and selections of their cells."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..arrays import Ints, Mask
from ..audio.clip import Patch
from ..errors import SettingError, whole
from .results import PatchResult

Selection: TypeAlias = Iterable[tuple[int, int]] | Mask
"""[(patch from 0, feature from 1), ...], or a (bands, frames) mask over the whole range."""


class Selected(NamedTuple):
    patch: Patch
    result: PatchResult
    mask: Mask
    """(new frames, bands)."""


def split(
    selection: Selection, patches: Sequence[Patch], results: Sequence[PatchResult]
) -> list[Selected]:
    """The selection within each finished patch that it touches, in order of time."""
    if isinstance(selection, np.ndarray) and selection.dtype == bool:
        ends = np.cumsum([patch.shape[0] for patch in patches])
        if selection.shape != (shape := (patches[0].shape[1], int(ends[-1]))):
            raise SettingError(f"A mask must be (bands, frames), {shape}, not {selection.shape}.")
        pieces = zip(patches, results, np.split(selection.T, ends[:-1]), strict=False)
        return [Selected(*piece) for piece in pieces if piece[2].any()]
    chosen: dict[int, list[int]] = {}
    first = patches[0].index
    for index, feature in as_features(selection):
        nth = whole("A selected patch", index, first, first + len(results) - 1) - first
        feature = whole(f"A feature of patch {index}", feature, 1, len(results[nth].npir))
        chosen.setdefault(nth, []).append(feature)
    return [
        Selected(patches[nth], results[nth], np.isin(results[nth].feature_map, features))
        for nth, features in sorted(chosen.items())
    ]


def as_features(selection: Any) -> list[tuple[int, int]]:
    """Distinct (patch, feature) pairs of plain integers."""
    try:
        pairs = [(patch, feature) for patch, feature in selection]
    except (TypeError, ValueError) as error:
        raise SettingError(
            f"Features are (patch, feature) pairs, like [(0, 1), (2, 3)], not {selection!r}."
        ) from error
    return [*dict.fromkeys((whole("A patch", p, 0), whole("A feature", f, 1)) for p, f in pairs)]


def renumber(labels: Ints) -> Ints:
    """Labels from 0, some perhaps absent, as feature ids in the same order."""
    ids: Ints = np.cumsum(np.bincount(labels.ravel()) > 0).astype(np.uint8)[labels]
    return ids


def feature_masks(maps: Iterable[Ints]) -> Mask:
    """(features, new frames, bands): each feature of each map in turn."""
    return np.concatenate(
        [ids == np.arange(1, ids.max() + 1, dtype=ids.dtype)[:, None, None] for ids in maps]
    )
