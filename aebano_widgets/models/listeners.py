"""The two ways in which a model takes a patch, and so in which a perturbation reaches it."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from ..arrays import Floats, Mask
from ..audio.clip import Patch
from ..audio.frontends import WaveformGrid
from ..audio.recording import Sound
from ..audio.resynthesis import Resynthesis, add_into


class Listener(Protocol):
    def original(self, sound: Sound, patches: Sequence[Patch]) -> Floats:
        """A batch of the patches as they are."""

    def perturbed(self, sound: Sound, patch: Patch, masks: Mask, target: Floats) -> Floats:
        """A batch with one row per (new frames, bands) mask, whose cells take `target` levels."""


class SpectrogramListener:
    """Gives (n, frames, bands)."""

    def original(self, sound: Sound, patches: Sequence[Patch]) -> Floats:
        return np.stack([patch.cells for patch in patches])

    def perturbed(self, sound: Sound, patch: Patch, masks: Mask, target: Floats) -> Floats:
        return patch.replaced(masks, target)


class WaveformListener:
    """Gives (n, samples): the very samples that a listener is played."""

    def __init__(self, grid: WaveformGrid) -> None:
        self._grid = grid

    def original(self, sound: Sound, patches: Sequence[Patch]) -> Floats:
        return np.stack([sound.read(*self._window(sound, patch)) for patch in patches])

    def perturbed(self, sound: Sound, patch: Patch, masks: Mask, target: Floats) -> Floats:
        start, stop = self._window(sound, patch)
        batch = np.tile(sound.read(start, stop), (len(masks), 1))
        synthesis = Resynthesis.in_file(sound, patch)
        changes = synthesis.changes(masks, target)
        # Padding is not part of the clip: it cannot be heard, so it is not changed.
        add_into(batch[:, : sound.n_samples - start], start, changes, synthesis.first_sample)
        return batch

    def _window(self, sound: Sound, patch: Patch) -> tuple[int, int]:
        length = self._grid.samples or sound.n_samples
        start = max(0, min(patch.first * self._grid.hop, sound.n_samples - length))
        return start, start + length
