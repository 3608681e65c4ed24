"""Features that are equal bands of frequency or of time."""

from functools import lru_cache
from typing import ClassVar

import numpy as np

from ...arrays import Ints
from ...audio.clip import Patch
from ..options import Settings
from ..prober import Prober
from ..target import Target
from .method import PatchMethod, Proposal


@lru_cache(maxsize=256)
def _bands(shape: tuple[int, int], axis: int, k: int) -> Ints:
    ids = (np.arange(shape[axis]) * k // shape[axis] + 1).astype(np.uint8)
    return np.broadcast_to(np.expand_dims(ids, 1 - axis), shape)


class _Bands(PatchMethod):
    axis: ClassVar[int]

    def propose(self, prober: Prober, patch: Patch, settings: Settings, target: Target) -> Proposal:
        ks = [min(k, patch.shape[self.axis]) for k in settings.ks(patch.index)]
        return Proposal({k: _bands(patch.shape, self.axis, k) for k in ks})


class FrequencyBands(_Bands):
    name = "frequency_bands"
    title = "Frequency bands"
    summary = "Equal bands of frequency: which pitches matter."
    axis = 1


class TimeBands(_Bands):
    name = "time_bands"
    title = "Time bands"
    summary = "Equal stretches of time: which moments matter."
    axis = 0
