"""From cells back to sound, through the clip's own STFT and phase.

Everything here is linear in the mask, so the sound of a selection is the sum of its features'.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ..arrays import Floats, Mask
from .clip import Patch
from .frontend import BLOCK_BINS, Banded, Frontend, hann, spectra
from .recording import Sound

Spectra: TypeAlias = NDArray[np.complex64]

# Past 40 dB a cell holds too little to be worth raising, and noise makes up the rest.
MAX_GAIN = 100.0


@dataclass(frozen=True)
class Transform:
    """An STFT that can be inverted, with frames centred where the front end's are."""

    window: Floats
    inverse: Floats
    hop: int
    offset: int
    n_fft: int
    bins: Banded | None
    """(bands, bins) weights that sum to 1 over bands, or None where they are the identity."""

    def frames(self, start: int, stop: int) -> range:
        """Every frame that holds one of those samples."""
        first = (start - self.offset - len(self.window)) // self.hop + 1
        return range(first, -(-(stop - self.offset) // self.hop))

    def samples(self, frames: range) -> tuple[int, int]:
        """The first sample of those frames, and the stop."""
        first = self.offset + frames.start * self.hop
        return first, first + (len(frames) - 1) * self.hop + len(self.window)

    def stft(self, samples: Floats) -> Spectra:
        """(frames, bins), for samples that begin with a frame."""
        return np.asarray(spectra(samples, self.window, self.hop, self.n_fft), np.complex64)

    def spread(self, weights: Floats | Mask) -> Floats:
        """(..., bins) from (..., bands)."""
        floats = weights.astype(np.float32, copy=False)
        return floats if self.bins is None else self.bins(floats)

    def invert(self, spectrum: NDArray[np.inexact]) -> Floats:
        """Samples from (frames, bins)."""
        frames = fft.irfft(spectrum, self.n_fft)[:, : len(self.window)]
        frames *= self.inverse
        (count, length), hop = frames.shape, self.hop
        out = np.zeros((count + length // hop + 1, hop), np.float32)
        for shift, start in enumerate(range(0, length, hop)):
            piece = frames[:, start : start + hop]
            out[shift : shift + count, : piece.shape[1]] += piece
        return out.ravel()[: (count - 1) * hop + length]


@lru_cache(maxsize=8)
def transform(frontend: Frontend, *, padded: bool = True) -> Transform:
    """Unless `padded` as the front end's frames are, it has only the bins that the bands need."""
    a = frontend.analysis
    # Frames that do not overlap by half cannot be added back together, so widen those.
    length = max(len(a.window), 2 * a.hop)
    n_fft = max(a.n_fft, length)
    if not padded and a.filters is not None:
        needed = int(frontend.sr / np.diff(a.centres_hz).min() / 2) + 1
        n_fft = min(fft.next_fast_len(max(length, needed), real=True), n_fft)
    window = hann(length)
    overlap = np.bincount(np.arange(length) % a.hop, window**2)
    inverse = window / overlap[np.arange(length) % a.hop]
    bins = None
    if a.filters is not None or n_fft != a.n_fft:
        hz = np.fft.rfftfreq(n_fft, 1 / frontend.sr)
        # Triangles between neighbouring centres; bins beyond the ends follow the nearest band.
        rows = [np.interp(hz, a.centres_hz, row) for row in np.eye(frontend.bands)]
        bins = Banded(np.array(rows, np.float32))
    offset = a.offset - (length - len(a.window)) // 2
    return Transform(window.astype("f4"), inverse.astype("f4"), a.hop, offset, n_fft, bins)


class Resynthesis:
    """The sound of masks over one patch's new frames.

    `reach` is the (first, stop) sample that the sound must be complete for. Extra frames, which
    copy the nearest mask, are added until it is; None leaves that side to the neighbouring patch.
    """

    def __init__(self, sound: Sound, patch: Patch, reach: tuple[int | None, int | None]) -> None:
        self._sound, self._patch = sound, patch
        self._transform = t = transform(patch.frontend)
        own, (low, high) = patch.frames, reach
        needed = t.frames(low or 0, high or 0)
        first = own.start if low is None else min(needed.start, own.start)
        frames = range(first, own.stop if high is None else max(needed.stop, own.stop))
        self._rows = np.clip(np.asarray(frames) - own.start, 0, len(own) - 1)
        self.first_sample, stop = t.samples(frames)
        self.n_samples = stop - self.first_sample

    @classmethod
    def in_file(cls, sound: Sound, patch: Patch) -> "Resynthesis":
        """For a patch among its neighbours, where only the clip's own ends need extra frames."""
        first = None if patch.index else patch.first * patch.frontend.hop
        last = patch.frames.stop >= patch.frontend.n_frames(sound.n_samples)
        return cls(sound, patch, (first, sound.n_samples if last else None))

    def stems(self, masks: Mask) -> Floats:
        """(n, n_samples): the sound inside each of (n, new frames, bands) masks."""
        return self._render(
            masks, [(np.ones(masks.shape[1:], np.float32), self._transform.stft(self._samples))]
        )

    def changes(self, target: Floats) -> Callable[[Mask], Floats]:
        """From masks to (n, n_samples): what to add to bring each one's cells to `target`."""
        patch, frontend, t = self._patch, self._patch.frontend, self._transform
        level, target = patch.level[patch.skip :], target[patch.skip :]
        now, wanted = (np.maximum(frontend.expand(x), 0) for x in (level, target))
        power = frontend.analysis.power
        gain = np.minimum((wanted / np.maximum(now, 1e-30)) ** (1 / power), MAX_GAIN)
        gain[target == level] = 1
        terms = [((gain - 1).astype(np.float32), t.stft(self._audible()))]
        lacking = np.where(gain == MAX_GAIN, np.maximum(wanted - now * MAX_GAIN**power, 0), 0)
        if lacking.any():
            noise = np.random.RandomState(patch.index).standard_normal(self.n_samples)
            strength = (lacking / frontend.white_noise) ** (1 / power)
            terms.append((strength.astype(np.float32), t.stft(noise.astype(np.float32))))
        return partial(self._render, terms=terms)

    def _render(self, masks: Mask, terms: Sequence[tuple[Floats, Spectra]]) -> Floats:
        """The sum of spectra, each weighted by cell, under each mask."""
        t, out = self._transform, np.zeros((len(masks), self.n_samples), np.float32)
        # Small blocks stay in the processor's cache, and those that a mask misses cost nothing.
        step = max(BLOCK_BINS // t.n_fft, 1)
        for start in range(0, len(self._rows), step):
            rows = self._rows[start : start + step]
            for samples, mask in zip(out, masks[:, rows], strict=True):
                if len(used := np.flatnonzero(mask.any(axis=1))):
                    own, at = slice(used[0], used[-1] + 1), start + used[0]
                    first, *rest = (
                        t.spread(mask[own] * weights[rows[own]]) * spectrum[start:][own]
                        for weights, spectrum in terms
                    )
                    add_into(samples, 0, t.invert(sum(rest, first)), at * t.hop)
        return out

    @cached_property
    def _samples(self) -> Floats:
        return self._sound.read(self.first_sample, self.first_sample + self.n_samples)

    def _audible(self) -> Floats:
        """The samples less a recorder's offset."""
        samples, hop = self._samples.copy(), self._patch.frontend.hop
        start = 0 if self._patch.index else self._patch.first * hop
        own = samples[max(start - self.first_sample, 0) : self._sound.n_samples - self.first_sample]
        own -= offset_of(own)
        return samples


def offset_of(samples: Floats) -> float:
    """A recorder's constant offset, if there is one. It is no sound, but changing it for a while
    would add two steps, and those are."""
    if not len(samples):
        return 0
    mean = float(samples.mean())
    # Any noise has a small mean by chance.
    return mean if abs(mean) > samples.std() * max(0.03, 4 / np.sqrt(len(samples))) else 0


def add_into(out: Floats, out_first: int, part: Floats, part_first: int) -> None:
    """Add the samples of `part` that fall inside `out`, given where each begins."""
    low = max(out_first, part_first)
    high = min(out_first + out.shape[-1], part_first + part.shape[-1])
    if low < high:
        inside = part[..., low - part_first : high - part_first]
        out[..., low - out_first : high - out_first] += inside
