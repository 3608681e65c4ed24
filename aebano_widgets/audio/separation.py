"""A range of a clip as events over a background, and the sound of masks on those two."""

import threading
from functools import cached_property

import numpy as np
from cachetools import LRUCache

from ..arrays import Floats, Mask
from .frontend import Frontend
from .recording import Excerpt
from .resynthesis import Spectra, add_into, transform

LOWERED_DB = 30
"""How far muting lowers a feature, and removing lowers the background."""

_BLOCK_BINS = 1 << 18
_KEPT_BLOCKS = 80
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
        self._transform = transform(frontend)
        self._block = max(_BLOCK_BINS // self._transform.n_fft, 16)
        self._kept: LRUCache[tuple[int, str], Spectra] = LRUCache(_KEPT_BLOCKS)
        self._powers: dict[str, Floats] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Separation, (self.frontend, self.frames, self.sound, self.background, self.fill)

    def render(
        self, masks: Mask | Floats, start: int, stop: int, *, alone: bool, first: int | None = None
    ) -> Floats:
        """(n, stop - start) samples for n layer masks that begin at frame `first`: their sound
        `alone`, or else what removing them adds to the clip."""
        t, out = self._transform, np.zeros((len(masks), stop - start), np.float32)
        first = self.frames.start if first is None else first
        wanted, size = t.frames(start, stop), self._block
        for block in range(wanted.start // size, -(-wanted.stop // size)):
            frames = np.arange(
                max(wanted.start, block * size), min(wanted.stop, (block + 1) * size)
            )
            rows = np.clip(frames, self.frames.start, self.frames.stop - 1) - first
            inside = (rows >= 0) & (rows < masks.shape[2])
            frames, weights = frames[inside], masks[:, :, rows[inside]]
            for samples, (events, background) in zip(out, weights, strict=True):
                used = np.flatnonzero(events.any(axis=1) | background.any(axis=1))
                if not len(used):
                    continue
                span = slice(used[0], used[-1] + 1)
                own = range(frames[used[0]], frames[used[-1]] + 1)
                spectra = t.spread(events[span] if alone else -events[span].astype(np.float32))
                mixed = spectra * self._spectra(block, "events", own)
                if background[span].any():
                    name = "background" if alone else "lowering"
                    mixed += t.spread(background[span]) * self._spectra(block, name, own)
                add_into(samples, start, t.invert(mixed[None])[0], t.samples(own)[0])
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
            frontend, frames = self.frontend, self.frames
            blocks = (frames[at : at + self._block] for at in range(0, len(frames), self._block))
            levels = [frontend.levels(self.layer(name), b.start, len(b)) for b in blocks]
            self._powers[name] = to_power(frontend, np.concatenate(levels))
        return self._powers[name]

    @cached_property
    def _layers(self) -> dict[str, Floats]:
        # A recorder's offset is no sound, and lowering it in places would add steps.
        audible = self.background - self.background.mean() * (self.background != 0)
        return {
            "events": self.sound.samples - self.background,
            "background": self.background,
            "fill": self.fill,
            "lowering": self.fill - np.float32(1 - 10 ** (-LOWERED_DB / 20)) * audible,
        }

    def layer(self, name: str) -> Excerpt:
        """The "events", the "background", the "fill", or the "lowering" that removes the second."""
        return Excerpt(self._layers[name], self.sound.first, self.sound.n_samples)

    def _spectra(self, block: int, name: str, frames: range) -> Spectra:
        """A layer's STFT at frames that lie in one block."""
        t, size, first = self._transform, self._block, self.sound.first
        every = t.frames(first - t.n_fft, first + len(self.background) + t.n_fft)
        held = range(max(every.start, block * size), min(every.stop, (block + 1) * size))
        if frames.start < held.start or frames.stop > held.stop:
            return t.stft(self.layer(name).read(*t.samples(frames)))
        with self._lock:
            if (block, name) not in self._kept:
                self._kept[block, name] = t.stft(self.layer(name).read(*t.samples(held)))
            return self._kept[block, name][frames.start - held.start : frames.stop - held.start]
