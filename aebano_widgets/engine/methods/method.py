"""What a method is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ...arrays import Floats, Ints
from ...audio.clip import Clip, Patch
from ..features import renumber
from ..options import Settings
from ..prober import Prober


@dataclass(frozen=True, eq=False)
class Proposal:
    """Candidate feature maps for a patch."""

    maps: dict[int, Ints]
    """By k."""
    relevance: Floats | None = None
    note: str | None = None
    """What the user should know about how they were made."""


class Method(ABC):
    name: ClassVar[str]
    title: ClassVar[str]
    summary: ClassVar[str]
    depends_on_coi: ClassVar[bool] = False
    takes_layer: ClassVar[bool] = False

    def block(self, clip: Clip) -> int:
        """How many patches, counted from the file's start, share one segmentation."""
        return 1

    def unavailable(self, prober: Prober) -> str | None:
        """Why the method cannot be used with this classifier, if it cannot."""
        return None

    @abstractmethod
    def propose(self, prober: Prober, patch: Patch, settings: Settings) -> Proposal: ...


class MapMethod(Method):
    """A method that gives each cell a relevance. Its features are levels of equal area."""

    depends_on_coi = True

    @abstractmethod
    def relevance(self, prober: Prober, patch: Patch, settings: Settings) -> Proposal:
        """A proposal with no maps yet."""

    def propose(self, prober: Prober, patch: Patch, settings: Settings) -> Proposal:
        raw = self.relevance(prober, patch, settings)
        assert raw.relevance is not None
        k = settings.pinned(patch.index) or settings.max_features
        # Feature 1 is the most relevant. Equal cells stay together, even at the cost of a level.
        falling = np.sort(-raw.relevance, axis=None)
        borders = falling[np.arange(1, k) * len(falling) // k]
        levels = np.searchsorted(borders, -raw.relevance, side="right")
        return Proposal({k: renumber(levels)}, raw.relevance, raw.note)
