"""A range of a clip as events over a background, and the sound of masks on those two."""

import threading
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from cachetools import LRUCache

from ..arrays import Floats, Mask
from ..threads import in_parallel
from .frontend import BLOCK_BINS, Frontend
from .recording import Excerpt
from .resynthesis import Spectra, add_into, offset_of, transform

LOWERED_DB = 30
"""How far muting lowers a feature, and removing lowers the background."""

_LOWERED_BY = np.float32(1 - 10 ** (-LOWERED_DB / 20))
_KEPT_BLOCKS = 500  # of half a megabyte
_EVENT_POWER, _EVENT_CELLS = 0.25, 0.05


def to_power(frontend: Frontend, levels: Floats) -> Floats:
    """Float32 power from levels, whatever the front end's exponent."""
    linear = np.maximum(frontend.expand(levels), 0).astype(np.float32)
    return np.asarray(linear ** np.float32(2 / frontend.analysis.power))


class Separation:
    """`sound` is the sum of its events and its `background`. `fill` is what its digital silence
    becomes when that is removed. Both have a sample for each of the excerpt's.

    A *layer mask* is (2, frames, bands), for the events and then the background, and may be soft.
    It covers `frames` of the file, or a part of them; beyond those it copies the nearest frame.
    """

    def __init__(
        self, frontend: Frontend, frames: range, sound: Excerpt, background: Floats, fill: Floats
    ) -> None:
        self.frontend, self.frames, self.sound = frontend, frames, sound
        self.background, self.fill = background, fill
        self.nbytes = 6 * background.nbytes
        self._transform = transform(frontend, padded=False)
        self.reach = len(self._transform.window) // frontend.hop + 2
        """The frames on either side of a cell that its sound can change."""
        self._block = max(2 * BLOCK_BINS // self._transform.n_fft, 16)
        self._kept: LRUCache[tuple[int, str], Spectra] = LRUCache(_KEPT_BLOCKS)
        self._layers = {"background": background, "fill": fill}
        self._powers: dict[str, Floats] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Separation, (self.frontend, self.frames, self.sound, self.background, self.fill)

    def render(
        self, mask: Mask | Floats, first: int, start: int, stop: int, alone: Sequence[bool]
    ) -> Floats:
        """(len(alone), stop - start) samples for a layer mask that begins at frame `first`: its
        sound alone for True, and for False what removing it adds to the clip."""
        t, out = self._transform, np.zeros((len(alone), stop - start), np.float32)
        wanted = t.frames(start, stop)
        frames = np.arange(wanted.start, wanted.stop)
        rows = np.clip(frames, self.frames.start, self.frames.stop - 1) - first
        inside = (rows >= 0) & (rows < mask.shape[1])
        near = slice(max(rows[0], 0), max(rows[-1] + 1, 0))
        inside[inside] = np.asarray(mask[:, near].any(axis=(0, 2)))[rows[inside] - near.start]
        frames = frames[inside]
        runs = np.split(frames, np.flatnonzero(np.diff(frames // self._block)) + 1)

        def block(own: range) -> tuple[int, dict[bool, Floats]]:
            events, background = mask[:, rows[own.start - wanted.start : own.stop - wanted.start]]
            front = t.spread(events) * self._spectra("events", own)
            if not background.any():
                sound = t.invert(front)
                return t.samples(own)[0], {True: sound, False: -sound}
            weights = t.spread(background)
            behind, sides = weights * self._spectra("background", own), {}
            if True in alone:
                sides[True] = t.invert(front + behind)
            if False in alone:
                lowering = (
                    -_LOWERED_BY * behind
                    if self._only_lowers
                    else weights * self._spectra("lowering", own)
                )
                sides[False] = t.invert(lowering - front)
            return t.samples(own)[0], sides

        for at, sides in in_parallel(
            block, [range(run[0], run[-1] + 1) for run in runs if len(run)]
        ):
            for samples, side in zip(out, alone, strict=True):
                add_into(samples, start, sides[side], at)
        return out

    def layer_masks(self, cells: Mask, first: int | None = None) -> Mask:
        """What removing each of n (frames, bands) regions means: taking out its events and
        leaving the background or, where it holds next to none, lowering the background."""
        row = 0 if first is None else first - self.frames.start
        rows = slice(row, row + cells.shape[1])
        events, background = self.power("events")[rows], self.power("background")[rows]
        held = np.stack([events, events + background, events > background, np.ones_like(events)])
        power, total, loud, count = np.einsum("ktf,ntf->kn", held, cells, dtype=np.float64)
        eventful = (power > _EVENT_POWER * total) | (loud > _EVENT_CELLS * count)
        return np.stack([cells, cells & ~eventful[:, None, None]], axis=1)

    def power(self, name: str) -> Floats:
        """(frames, bands) of the "events", the "background" or the "fill"."""
        if name not in self._powers:
            levels = self.frontend.levels(self.layer(name), self.frames.start, len(self.frames))
            self._powers[name] = to_power(self.frontend, levels)
        return self._powers[name]

    @cached_property
    def _offset(self) -> float:
        return offset_of(self.background[self.background != 0])

    @cached_property
    def _only_lowers(self) -> bool:
        """Whether the lowering is a multiple of the background, and needs no spectra of its own."""
        return not (self._offset or self.fill.any())

    def layer(self, name: str) -> Excerpt:
        """The "events", the "background" or the "fill"; the "lowering" that removes the second;
        or the clip without its events and silence, "filled", and without anything, "emptied"."""
        if name not in self._layers:
            background = self.background
            makers: dict[str, Callable[[], Floats]] = {
                "events": lambda: self.sound.samples - background,
                "lowering": lambda: (
                    self.fill - _LOWERED_BY * (background - self._offset) * (background != 0)
                ),
                "filled": lambda: background + self.fill,
                "emptied": lambda: background + self.layer("lowering").samples,
            }
            self._layers[name] = makers[name]()
        return Excerpt(self._layers[name], self.sound.first, self.sound.n_samples)

    def _spectra(self, name: str, frames: range) -> Spectra:
        """A layer's STFT at frames that lie in one block."""
        t, size, first = self._transform, self._block, self.sound.first
        block, every = (
            frames.start // size,
            t.frames(first - t.n_fft, first + len(self.background) + t.n_fft),
        )
        held = range(max(every.start, block * size), min(every.stop, (block + 1) * size))
        if frames.start < held.start or frames.stop > held.stop:
            return t.stft(self.layer(name).read(*t.samples(frames)))
        with self._lock:
            kept = self._kept.get((block, name))
        if kept is None:
            kept = t.stft(self.layer(name).read(*t.samples(held)))
            with self._lock:
                self._kept[block, name] = kept
        return kept[frames.start - held.start : frames.stop - held.start]
