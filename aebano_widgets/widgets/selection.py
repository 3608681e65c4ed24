"""A selection of features that stays on the same cells while the explanation changes."""

from typing import NamedTuple

import numpy as np

from ..arrays import Mask
from ..engine.explanation import Explanation
from ..view.protocol import FeatureId

# A sound is still the same one after it was refined a little.
_SAME_SOUND = 0.9


class _Cells(NamedTuple):
    patches: range
    mask: Mask


def _cells(e: Explanation, feature: FeatureId) -> _Cells | None:
    """None if the explanation has no such feature."""
    if isinstance(feature, int):
        if not (e.findings and feature <= len(e.findings.sounds)):
            return None
        layers = [np.array([r.feature_map, r.beneath]) for r in e.results]
        return _Cells(e.span, np.concatenate(layers, axis=1) == feature)
    patch, number = feature
    nth = patch - e.span.start
    if not (0 <= nth < len(e.results) and number <= len(e.results[nth].npir)):
        return None
    return _Cells(range(patch, patch + 1), e.results[nth].feature_map == number)


class Anchors:
    """The cells that each selected feature stood for when it was chosen."""

    def __init__(self, selected: list[FeatureId], chosen_in: Explanation | None) -> None:
        """With None for `chosen_in`, they are meant for the explanation that is on its way."""
        self._anchors = [(one, _cells(chosen_in, one) if chosen_in else None) for one in selected]

    def follow(self, e: Explanation) -> list[FeatureId]:
        """The selection in `e`: without what has other cells there, and renumbered.

        What an early picture lacks may be back in the last, so only that one is final.
        """
        found = [now for feature, cells in self._anchors if (now := _find(e, feature, cells))]
        if e.finished:
            self._anchors = [(one, _cells(e, one)) for one in found]
        return list(dict.fromkeys(found))


def _find(e: Explanation, feature: FeatureId, before: _Cells | None) -> FeatureId | None:
    sound = isinstance(feature, int)
    pending = isinstance(feature, tuple) and feature[0] >= e.span.start + len(e.results)
    if not e.finished and (pending or before is None):
        return feature
    sounds = range(1, len(e.findings.sounds) + 1) if e.findings else ()
    for other in sounds if before and sound else [feature]:
        now = _cells(e, other)
        if now and (not before or _alike(before, now, sound)):
            return other
    return None


def _alike(before: _Cells, now: _Cells, sound: bool) -> bool:
    if before.patches != now.patches or before.mask.shape != now.mask.shape:
        return False
    shared, either = (before.mask & now.mask).sum(), (before.mask | now.mask).sum()
    return bool(shared >= (_SAME_SOUND if sound else 1) * either)
