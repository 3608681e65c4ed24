"""Edits: versions of a clip with some cells changed, as the model is given them."""

import hashlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, pairwise
from typing import Protocol, TypeAlias

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..audio.clip import Clip, Patch, Window, overhang
from ..audio.recording import Excerpt
from ..audio.resynthesis import Resynthesis, add_into, transform
from ..audio.separation import Separation

Pass: TypeAlias = tuple[int, Window]
"""One row of a model's batch: the number of a version, and the window of it that is heard."""

NOTHING = "nothing"
"""The key of a window that holds only zeros, which is the same wherever it lies."""


class Edits(Protocol):
    """Several versions of one clip."""

    def __len__(self) -> int: ...

    def key(self, row: int, window: Window) -> Hashable | None:
        """What tells that version from all others within the window; None if it is the clip."""

    def inputs(self, clip: Clip, passes: Sequence[Pass]) -> Floats:
        """The batch for those passes, as `Clip.inputs` gives it."""


def _digest(mask: Mask | Floats) -> bytes | None:
    if not mask.any():
        return None
    data = np.ascontiguousarray(mask) if mask.dtype != bool else np.packbits(mask.view(np.uint8))
    return hashlib.sha256(data.data).digest()


def _near(window: Window, start: int, reach: int) -> slice:
    """The rows within `reach` of the window, of a mask that begins at frame `start`."""
    first = window.first - start
    return slice(max(first - reach, 0), max(first + window.frames + reach, 0))


@dataclass(frozen=True, eq=False)
class LevelEdits:
    """The cells of each mask take the levels of a target: in the spectrogram or, for a waveform
    model, in the very samples that a listener is played."""

    patches: Sequence[Patch]
    masks: Mask
    """(n, the patches' new frames, bands)."""
    targets: Sequence[Floats]
    """(frames, bands) for each patch."""
    name: Hashable
    """Of what gave the targets."""
    _last: dict[Patch, Callable[[Mask], Floats]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.masks)

    def key(self, row: int, window: Window) -> Hashable | None:
        first, reach, packed = self._index
        near = _near(window, first, reach)
        data = packed[row, near].tobytes()
        if data.count(0) == len(data):
            return None
        return self.name, first + near.start, hashlib.sha256(data).digest()

    @cached_property
    def _index(self) -> tuple[int, int, Ints]:
        frontend = self.patches[0].frontend
        n, frames, bands = self.masks.shape
        masks = (
            self.masks if bands % 8 == 0 else np.pad(self.masks, ((0, 0), (0, 0), (0, -bands % 8)))
        )
        packed = np.packbits(masks.reshape(-1)).reshape(n, frames, -1)
        return self.patches[0].frames.start, overhang(frontend) // frontend.hop, packed

    def inputs(self, clip: Clip, passes: Sequence[Pass]) -> Floats:
        edit = self._samples if clip.takes_samples else self._cells
        groups = groupby(passes, key=lambda one: one[1])
        batches = [edit(clip, window, [row for row, _ in group]) for window, group in groups]
        return batches[0] if len(batches) == 1 else np.concatenate(batches)

    def _pieces(self, window: Window, rows: list[int]) -> Iterator[tuple[Patch, Floats, Mask]]:
        """Each patch in or next to the window, with its target and its part of the masks."""
        first = self.patches[0].frames.start
        nth = (window.first - first) // window.frames
        for at in range(max(nth - 1, 0), min(nth + 3, len(self.patches))):
            own = self.patches[at].frames
            masks = self.masks[rows, own.start - first : own.stop - first]
            if masks.any():
                yield self.patches[at], self.targets[at], masks

    def _cells(self, clip: Clip, window: Window, rows: list[int]) -> Floats:
        pieces = list(self._pieces(window, rows))
        own = [patch.level for patch, _, _ in pieces if patch.first == window.first]
        levels = np.repeat((own[0] if own else clip.levels(window))[None], len(rows), axis=0)
        for patch, target, masks in pieces:
            low = max(patch.frames.start, window.first)
            count = max(min(patch.frames.stop, window.first + window.frames) - low, 0)
            where = masks[:, low - patch.frames.start :][:, :count]
            into = levels[:, low - window.first :][:, :count]
            np.copyto(into, target[low - patch.first :][:count], where=where)
        return clip.frontend.finish(levels)

    def _samples(self, clip: Clip, window: Window, rows: list[int]) -> Floats:
        start, stop = clip.samples(window)
        batch = np.tile(clip.sound.read(start, stop), (len(rows), 1))
        for patch, target, masks in self._pieces(window, rows):
            synthesis = Resynthesis.in_file(clip.sound, patch)
            if patch not in self._last:
                # A long window takes many batches, which share its transform.
                self._last.clear()
                self._last[patch] = synthesis.changes(target)
            # Padding is not part of the clip: it cannot be heard, so it is not changed.
            heard = batch[:, : clip.sound.n_samples - start]
            add_into(heard, start, self._last[patch](masks), synthesis.first_sample)
        return batch


@dataclass(frozen=True, eq=False)
class LayerEdits:
    """The clip with the sound of each layer mask removed or, if `alone`, only that sound.

    Every model is given what it would make of those samples, so what is heard is what is scored.
    """

    separation: Separation
    masks: Mask | Floats
    """(n, 2, frames, bands), from frame `first`."""
    first: int
    alone: bool = False

    def __len__(self) -> int:
        return len(self.masks)

    def key(self, row: int, window: Window) -> Hashable | None:
        frontend = self.separation.frontend
        reach = len(transform(frontend).window) // frontend.hop + 2
        near = _near(window, self.first, reach)
        digest = _digest(self.masks[row, :, near])
        if not digest:
            return NOTHING if self.alone else None
        return self.alone, self.separation.frames, self.first + near.start, digest

    def inputs(self, clip: Clip, passes: Sequence[Pass]) -> Floats:
        batches: dict[Pass, Floats] = {}
        for row in dict.fromkeys(row for row, _ in passes):
            windows = sorted({window for other, window in passes if other == row})
            # Neighbouring windows share one rendering.
            gaps = [b.first > a.first + a.frames for a, b in pairwise(windows)]
            for _, run in groupby(zip(np.cumsum([0, *gaps]), windows, strict=True), lambda x: x[0]):
                near = [window for _, window in run]
                rows = clip.with_sound(self._version(clip, row, near)).inputs(near)
                batches |= {(row, window): x for window, x in zip(near, rows, strict=True)}
        return np.stack([batches[one] for one in passes])

    def _version(self, clip: Clip, row: int, windows: list[Window]) -> Excerpt:
        hop, margin, n = clip.frontend.hop, overhang(clip.frontend), clip.sound.n_samples
        start = max(windows[0].first * hop - margin, 0)
        stop = min((windows[-1].first + clip.window) * hop + margin, n)
        samples = np.zeros(stop - start, np.float32) if self.alone else clip.sound.read(start, stop)
        # What comes before the range is not part of the explanation, and stays as it is.
        begins = max(start, clip.first_sample(self.separation.frames.start))
        samples[begins - start :] += self.separation.render(
            self.masks[row : row + 1], begins, stop, alone=self.alone, first=self.first
        )[0]
        return Excerpt(samples, start, n)
