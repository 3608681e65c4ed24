"""From cells of a patch back to sound, through the clip's own STFT and phase.

Everything here is linear in the mask, so the sound of a selection is the sum of its features'.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from ..arrays import Floats, Mask
from .clip import Patch
from .frontend import Frontend, hann
from .recording import Sound

# Past 40 dB a cell holds too little to be worth raising, and noise makes up the rest.
MAX_GAIN = 100.0


@dataclass(frozen=True)
class _Transform:
    """An STFT that can be inverted, with frames centred where the front end's are."""

    window: Floats
    inverse: Floats
    offset: int
    n_fft: int
    spread: Floats | None
    """(bands, bins) weights that sum to 1 over bands, or None where they are the identity."""


@lru_cache(maxsize=8)
def _transform(frontend: Frontend) -> _Transform:
    a = frontend.analysis
    # Frames that do not overlap by half cannot be added back together, so widen those.
    length = max(len(a.window), 2 * a.hop)
    n_fft = max(a.n_fft, length)
    window = hann(length)
    overlap = np.bincount(np.arange(length) % a.hop, window**2)
    inverse = window / overlap[np.arange(length) % a.hop]
    spread = None
    if a.filters is not None or n_fft != a.n_fft:
        hz = np.fft.rfftfreq(n_fft, 1 / frontend.sr)
        # Triangles between neighbouring centres; bins beyond the ends follow the nearest band.
        spread = np.array([np.interp(hz, a.centres_hz, row) for row in np.eye(frontend.bands)])
        spread = spread.astype(np.float32)
    offset = a.offset - (length - len(a.window)) // 2
    return _Transform(window.astype(np.float32), inverse.astype(np.float32), offset, n_fft, spread)


def overhang(frontend: Frontend) -> int:
    """An upper bound on the samples by which a patch's sound reaches past its frames."""
    return 2 * _transform(frontend).n_fft + 2 * frontend.hop


class Resynthesis:
    """The sound of masks over one patch's new frames.

    `reach` is the (first, stop) sample that the sound must be complete for. Extra frames, which
    copy the nearest mask, are added until it is; None leaves that side to the neighbouring patch.
    """

    def __init__(self, sound: Sound, patch: Patch, reach: tuple[int | None, int | None]) -> None:
        self._sound, self._patch = sound, patch
        self._transform = t = _transform(patch.frontend)
        self._hop = hop = patch.frontend.hop
        frames, (low, high) = patch.frames, reach
        first = frames.start if low is None else (low - t.offset - len(t.window)) // hop + 1
        stop = frames.stop if high is None else -(-(high - t.offset) // hop)
        rows = np.arange(min(first, frames.start), max(stop, frames.stop))
        self._rows = np.clip(rows - frames.start, 0, len(frames) - 1)
        self.first_sample = int(t.offset + rows[0] * hop)
        self.n_samples = (len(rows) - 1) * hop + len(t.window)

    @classmethod
    def in_file(cls, sound: Sound, patch: Patch) -> "Resynthesis":
        """For a patch among its neighbours, where only the file's own ends need extra frames."""
        last = patch.frames.stop >= patch.frontend.n_frames(sound.n_samples)
        return cls(sound, patch, (None if patch.index else 0, sound.n_samples if last else None))

    def stems(self, masks: Mask) -> Floats:
        """(n, n_samples): the sound inside each of (n, new frames, bands) masks."""
        return self._invert(self._spread(masks) * self._spectrum)

    def changes(self, masks: Mask, target: Floats) -> Floats:
        """(n, n_samples): what to add to the sound to bring each mask's cells to `target`."""
        patch, frontend = self._patch, self._patch.frontend
        level, target = patch.level[patch.skip :], target[patch.skip :]
        now, wanted = (np.maximum(frontend.expand(x), 0) for x in (level, target))
        power = frontend.analysis.power
        gain = np.minimum((wanted / np.maximum(now, 1e-30)) ** (1 / power), MAX_GAIN)
        gain[target == level] = 1
        spectra = self._spread(masks * (gain - 1).astype(np.float32)) * self._spectrum
        lacking = np.where(gain == MAX_GAIN, np.maximum(wanted - now * MAX_GAIN**power, 0), 0)
        if lacking.any():
            noise = np.random.RandomState(patch.index).standard_normal(self.n_samples)
            strength = (lacking / frontend.white_noise) ** (1 / power)
            spectra += self._spread(masks * strength) * self._stft(noise.astype(np.float32))
        return self._invert(spectra)

    @cached_property
    def _spectrum(self) -> NDArray[np.complex64]:
        return self._stft(self._sound.read(self.first_sample, self.first_sample + self.n_samples))

    def _stft(self, samples: Floats) -> NDArray[np.complex64]:
        t = self._transform
        frames = sliding_window_view(samples, len(t.window))[:: self._hop]
        spectrum: NDArray[np.complex64] = fft.rfft(frames * t.window, t.n_fft)
        return spectrum

    def _spread(self, weights: Floats | Mask) -> Floats:
        spread = self._transform.spread
        rows = weights[:, self._rows].astype(np.float32, copy=False)
        return rows if spread is None else rows @ spread

    def _invert(self, spectra: NDArray[np.inexact]) -> Floats:
        t, hop = self._transform, self._hop
        frames = fft.irfft(spectra, t.n_fft)[..., : len(t.window)] * t.inverse
        n, count, length = frames.shape
        out = np.zeros((n, count + length // hop + 1, hop), np.float32)
        for shift, start in enumerate(range(0, length, hop)):
            piece = frames[..., start : start + hop]
            out[:, shift : shift + count, : piece.shape[-1]] += piece
        return out.reshape(n, -1)[:, : self.n_samples]


def add_into(out: Floats, out_first: int, part: Floats, part_first: int) -> None:
    """Add the samples of `part` that fall inside `out`, given where each begins."""
    low = max(out_first, part_first)
    high = min(out_first + out.shape[-1], part_first + part.shape[-1])
    if low < high:
        inside = part[..., low - part_first : high - part_first]
        out[..., low - out_first : high - out_first] += inside
