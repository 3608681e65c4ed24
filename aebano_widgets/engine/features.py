"""Feature maps, which are (new frames, bands) ids from 1, and cells chosen or ranked."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy.ndimage import gaussian_filter

from ..arrays import Floats, Ints, Mask, frozen
from ..audio.clip import Patch
from ..errors import SettingError, whole
from .results import PatchResult

FeatureId: TypeAlias = int | tuple[int, int]
"""A whole sound's id, or (patch from 0, feature from 1)."""

Selection: TypeAlias = Iterable[FeatureId] | Mask
"""Features, or a (bands, frames) mask over the whole range."""


class Selected(NamedTuple):
    """A selection within one patch."""

    patch: Patch
    result: PatchResult
    mask: Mask
    """(new frames, bands)."""


def renumber(labels: Ints) -> Ints:
    """Labels from 0, some perhaps absent, as feature ids in the same order."""
    ids: Ints = np.cumsum(np.bincount(labels.ravel()) > 0).astype(np.uint8)[labels]
    return ids


def feature_masks(maps: Iterable[Ints]) -> Mask:
    """(features, new frames, bands): each feature of each map in turn."""
    return np.concatenate(
        [ids == np.arange(1, ids.max() + 1, dtype=ids.dtype)[:, None, None] for ids in maps]
    )


def is_mask(selection: object) -> bool:
    return isinstance(selection, np.ndarray) and selection.dtype == bool


def as_features(selection: Any) -> list[FeatureId]:
    """Distinct ids and pairs, of plain integers."""

    def feature(given: Any) -> FeatureId:
        if isinstance(given, Real):
            return whole("A sound", given, 1)
        patch, number = given
        return whole("A patch", patch, 0), whole("A feature", number, 1)

    try:
        return [*dict.fromkeys(map(feature, selection))]
    except SettingError:
        raise
    except (TypeError, ValueError) as error:
        raise SettingError(
            "Features are a list of sounds, like [1, 3], or of (patch, feature) pairs, like "
            f"[(0, 1), (2, 3)], not {selection!r}."
        ) from error


def by_patch(selection: Any, results: Sequence[PatchResult], first: int) -> dict[int, list[int]]:
    """The selected ids in the nth of `results`, in order. Those begin at patch `first`."""
    chosen: dict[int, list[int]] = {}
    for feature in as_features(selection):
        if isinstance(feature, int):
            if not results or results[0].beneath is None:
                raise SettingError(
                    "Only the method 'sounds' has features that span patches. Give "
                    f"(patch, feature) pairs, like [(0, 1), (2, 3)], not {selection!r}."
                )
            whole("A sound", feature, 1, len(results[0].npir))
            for nth in (nth for nth, result in enumerate(results) if feature in result.features):
                chosen.setdefault(nth, []).append(feature)
        else:
            nth = whole("A selected patch", feature[0], first, first + len(results) - 1) - first
            number = whole(
                f"A feature of patch {feature[0]}", feature[1], 1, len(results[nth].npir)
            )
            chosen.setdefault(nth, []).append(number)
    return dict(sorted(chosen.items()))


def split(
    selection: Any, patches: Sequence[Patch], results: Sequence[PatchResult]
) -> list[Selected]:
    """The selection within each finished patch that it touches, in order of time."""
    if is_mask(selection):
        ends = np.cumsum([patch.shape[0] for patch in patches])
        if selection.shape != (shape := (patches[0].shape[1], int(ends[-1]))):
            raise SettingError(f"A mask must be (bands, frames), {shape}, not {selection.shape}.")
        pieces = zip(patches, results, np.split(selection.T, ends[:-1]), strict=False)
        return [Selected(*piece) for piece in pieces if piece[2].any()]
    return [
        Selected(patches[nth], results[nth], np.isin(results[nth].feature_map, features))
        for nth, features in by_patch(selection, results, patches[0].index).items()
    ]


@lru_cache(maxsize=8)
def smooth_field(shape: tuple[int, ...], *seed: int) -> Floats:
    """A fixed random map with blobs about ten cells wide."""
    # RandomState, as NumPy promises never to change its streams.
    field: Floats = gaussian_filter(np.random.RandomState(seed).standard_normal(shape), 3)
    return frozen(field)


def ranks(relevance: Floats) -> Floats:
    """Each cell's place, from near 0 for the most relevant to near 1 for the least, so that
    `ranks < share` is the top share of the cells.

    A smooth field breaks ties. Index order would favour early frames, and white noise would
    speckle the patch, which upsets a model more than losing the cells does.
    """
    order = np.lexsort((smooth_field(relevance.shape, 0).ravel(), -relevance.ravel()))
    places = np.empty(relevance.size)
    places[order] = (np.arange(relevance.size) + 0.5) / relevance.size
    return places.reshape(relevance.shape)
