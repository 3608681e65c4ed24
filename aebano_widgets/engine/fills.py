"""Three ways of taking cells out of a patch altogether.

A model can react to the way in which cells were taken out as much as to their absence, so
whatever judges a map averages over all three.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.ndimage import gaussian_filter

from ..arrays import Floats
from ..audio.clip import Patch
from .perturbations import Fill, Flatten, seen


@dataclass(frozen=True)
class Silence:
    name: ClassVar[str] = "silence"
    random: ClassVar[bool] = False

    def target(self, patch: Patch, earlier: Iterable[Patch], seed: int, draw: int) -> Floats:
        floor: Floats = patch.frontend.compress(np.zeros(patch.level.shape))
        return floor.astype(np.float32)


@dataclass(frozen=True)
class Mean:
    name: ClassVar[str] = "mean"
    random: ClassVar[bool] = False

    def target(self, patch: Patch, earlier: Iterable[Patch], seed: int, draw: int) -> Floats:
        # Flattening, but with no earlier patch to fill digital silence from.
        return Flatten().target(patch, (), seed, draw)


@dataclass(frozen=True)
class Blur:
    name: ClassVar[str] = "blur"
    random: ClassVar[bool] = False

    def target(self, patch: Patch, earlier: Iterable[Patch], seed: int, draw: int) -> Floats:
        blurred: Floats = gaussian_filter(seen(patch), 6)
        return blurred


FILLS: tuple[Fill, ...] = (Silence(), Mean(), Blur())
