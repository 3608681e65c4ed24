"""Edits: versions of a clip with some cells changed, as the model is given them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from itertools import groupby, product
from typing import Any, Protocol, TypeAlias

import numpy as np

from ..arrays import Floats, Mask
from ..audio.clip import Clip, Patch, Window, neighbours, overhang
from ..audio.recording import Excerpt
from ..audio.resynthesis import Resynthesis, add_into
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


class _Digests:
    """Tells (n, ..., frames, bands) masks from frame `first` apart, within `reach` of a window."""

    def __init__(self, masks: Mask, first: int, reach: int) -> None:
        self._first, self._reach = first, reach
        if spare := -masks.shape[-1] % 8:
            masks = np.pad(masks, [(0, 0)] * (masks.ndim - 1) + [(0, spare)])
        self._packed = np.packbits(masks).reshape(*masks.shape[:-1], -1)

    def __call__(self, nth: int, window: Window) -> Hashable | None:
        """None if the mask has no cell there."""
        start = max(window.first - self._first - self._reach, 0)
        stop = max(window.first - self._first + window.frames + self._reach, 0)
        data = self._packed[nth, ..., start:stop, :].tobytes()
        return None if data == bytes(len(data)) else (self._first + start, sha256(data).digest())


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
        digest = self._digests(row, window)
        return digest and (self.name, digest)

    @cached_property
    def _digests(self) -> _Digests:
        first, frontend = self.patches[0].frames.start, self.patches[0].frontend
        return _Digests(self.masks, first, overhang(frontend) // frontend.hop)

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
        levels = np.repeat((own[0] if own else clip.levels(*window[:2]))[None], len(rows), axis=0)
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
    """The clip with the sound of a layer mask removed, or only that sound.

    Every model is given what it would make of those samples, so what is heard is what is scored.
    """

    separation: Separation
    masks: Mask
    """(n, 2, frames, bands), from frame `first`."""
    first: int
    versions: Sequence[tuple[int, bool]]
    """For each, the number of its mask and whether that is heard alone."""

    @classmethod
    def of(cls, separation: Separation, masks: Mask, first: int, *alone: bool) -> "LayerEdits":
        """Each mask in turn, in each of those ways."""
        return cls(separation, masks, first, [*product(range(len(masks)), alone)])

    def __len__(self) -> int:
        return len(self.versions)

    def key(self, row: int, window: Window) -> Hashable | None:
        nth, alone = self.versions[row]
        if digest := self._digests(nth, window):
            return alone, self.separation.frames, digest
        return NOTHING if alone else None

    @cached_property
    def _digests(self) -> _Digests:
        return _Digests(self.masks, self.first, self.separation.reach)

    def inputs(self, clip: Clip, passes: Sequence[Pass]) -> Floats:
        wanted: dict[int, dict[Window, dict[bool, int]]] = defaultdict(lambda: defaultdict(dict))
        for place, (row, window) in enumerate(passes):
            nth, alone = self.versions[row]
            wanted[nth][window][alone] = place
        batch: list[Any] = [None] * len(passes)
        for nth, places in wanted.items():
            # Neighbouring windows share one rendering, and so do a sound and the clip without it.
            for run in neighbours(places):
                sides = [*{alone for window in run for alone in places[window]}]
                for alone, heard in zip(sides, self._heard(clip, nth, run, sides), strict=True):
                    own = [window for window in run if alone in places[window]]
                    for window, x in zip(own, heard.inputs(own), strict=True):
                        batch[places[window][alone]] = x
        return np.stack(batch)

    def _heard(self, clip: Clip, nth: int, run: list[Window], sides: list[bool]) -> Iterator[Clip]:
        hop, margin, n = clip.frontend.hop, overhang(clip.frontend), clip.sound.n_samples
        start = max(run[0].first * hop - margin, 0)
        stop = min((run[-1].first + clip.window) * hop + margin, n)
        rendered = self.separation.render(self.masks[nth], self.first, start, stop, sides)
        # What comes before the range is not part of the explanation, and stays as it is.
        rendered[:, : max(clip.first_sample(self.separation.frames.start) - start, 0)] = 0
        for samples, alone in zip(rendered, sides, strict=True):
            if not alone:
                samples += clip.sound.read(start, stop)
            yield clip.with_sound(Excerpt(samples, start, n))
