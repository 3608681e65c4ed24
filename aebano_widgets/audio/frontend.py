"""What every front end does: cut frames, pool their spectra into bands, and take a logarithm."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from scipy import fft

from ..arrays import Floats
from ..threads import in_parallel
from .recording import Excerpt, Sound

BLOCK_BINS = 1 << 16
"""Spectra are worked on this many values at a time, which stay in the processor's cache."""


def hann(length: int) -> Floats:
    """The periodic Hann window."""
    return 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(length) / length)


def triangles(positions: Floats, edges: Floats) -> Floats:
    """(positions, bands) weights of peak 1, band i rising from edges[i] and ending at i + 2."""
    rising = (positions[:, None] - edges[:-2]) / (edges[1:-1] - edges[:-2])
    falling = (edges[2:] - positions[:, None]) / (edges[2:] - edges[1:-1])
    weights: Floats = np.maximum(0, np.minimum(rising, falling))
    return weights


def spectra(samples: Floats, window: Floats, hop: int, n_fft: int) -> NDArray[np.complexfloating]:
    """(frames, bins) in the window's precision, for samples that begin with a frame."""
    frames = sliding_window_view(samples, len(window))[::hop]
    padded = np.zeros((len(frames), n_fft), window.dtype)
    np.multiply(frames, window, out=padded[:, : len(window)])
    return np.asarray(fft.rfft(padded))


class Banded:
    """Multiplies by a matrix whose weights lie near its diagonal, and skips most of its zeros."""

    def __init__(self, matrix: Floats) -> None:
        self._width, self._dtype, self._parts = matrix.shape[1], matrix.dtype, []
        step = -(-self._width // 4)
        for columns in (slice(at, at + step) for at in range(0, self._width, step)):
            used = np.flatnonzero(matrix[:, columns].any(axis=1))
            rows = slice(used[0], used[-1] + 1) if len(used) else slice(0)
            self._parts.append((rows, columns, matrix[rows, columns].copy()))

    def __call__(self, values: Floats) -> Floats:
        out = np.empty((*values.shape[:-1], self._width), self._dtype)
        for rows, columns, part in self._parts:
            np.matmul(values[..., rows], part, out=out[..., columns])
        return out


@dataclass(frozen=True)
class Analysis:
    """Where the frames lie and how they become bands.

    Frame i is the `len(window)` samples from `offset + i * hop`.
    """

    window: Floats
    hop: int
    offset: int
    n_fft: int
    power: float
    """The exponent on the STFT's magnitude."""
    filters: Floats | None
    """(bins, bands) weights, or None where each bin is a band."""
    centres_hz: Floats

    def linear(self, samples: Floats) -> Floats:
        """(frames, bands) before the logarithm, for samples that begin with a frame."""
        bins = np.abs(spectra(samples, self.window, self.hop, self.n_fft))
        if self.power != 1:
            bins **= self.power
        return self._pool(bins) if self._pool else bins

    @cached_property
    def _pool(self) -> Banded | None:
        return None if self.filters is None else Banded(self.filters.astype(self.window.dtype))


@dataclass(frozen=True, kw_only=True)
class Frontend(ABC):
    """Turns samples at `sr` Hz into log-spectra, in patches of `frames` frames.

    A cell's *level* is its logarithm alone. `finish` then applies whatever depends on the whole
    patch, so that a perturbation can change levels and have that step redone.
    """

    sr: int
    frames: int | None
    """Frames in a patch, or None for one patch over the whole clip."""

    @property
    @abstractmethod
    def analysis(self) -> Analysis: ...

    @abstractmethod
    def compress(self, linear: Floats) -> Floats:
        """Levels from linear band values."""

    @abstractmethod
    def expand(self, level: Floats) -> Floats:
        """Linear band values, in float64, from levels."""

    def finish(self, level: Floats) -> Floats:
        """What the model is given for patches of levels, (..., frames, bands)."""
        return level

    def finish_gradient(self, level: Floats, gradient: Floats) -> Floats:
        """From a gradient at `finish(level)` to that at `level`."""
        if type(self).finish is not Frontend.finish:
            raise NotImplementedError
        return gradient

    @property
    def predict_step(self) -> int | None:
        """Frames from one window to the next, where they overlap by default."""
        return None

    @property
    def hop(self) -> int:
        return self.analysis.hop

    @property
    def bands(self) -> int:
        return len(self.analysis.centres_hz)

    @property
    def edges_hz(self) -> Floats:
        """(bands + 1,) borders between bands, midway between their centres."""
        centres = self.analysis.centres_hz
        beyond = np.pad(centres, 1, mode="reflect", reflect_type="odd")
        edges: Floats = np.clip((beyond[1:] + beyond[:-1]) / 2, 0, self.sr / 2)
        return edges

    @property
    def lag(self) -> int:
        """Whole frames by which a frame's centre lies after `frame * hop`."""
        a = self.analysis
        return int((a.offset + (len(a.window) - a.hop) / 2) / a.hop)

    @property
    def frame_s(self) -> float:
        """Seconds from one frame to the next."""
        return self.hop / self.sr

    def seconds(self, frames: ArrayLike) -> Floats:
        """When the columns of those frames begin, from the file's start."""
        return np.asarray((np.asarray(frames) + self.lag) * self.hop / self.sr)

    @property
    def white_noise(self) -> Floats:
        """(bands,) typical linear values of white noise with a deviation of 1."""
        a = self.analysis
        widths = np.ones(self.bands) if a.filters is None else np.maximum(a.filters.sum(0), 1e-12)
        return np.asarray(np.sum(a.window**2) ** (a.power / 2) * widths)

    def gain(self, db: float) -> float:
        """The factor on linear band values of a sound that is louder by `db`."""
        return float(10 ** (db / 20 * self.analysis.power))

    def louder(self, level: Floats, db: float) -> Floats:
        """The levels, in float64, of the same sound louder by `db`."""
        return self.compress(self.expand(level) * self.gain(db))

    def n_frames(self, n_samples: int) -> int:
        """How many frames a sound of that length has."""
        a = self.analysis
        return max(0, 1 + (n_samples - 2 * a.offset - len(a.window)) // a.hop)

    def n_samples(self, n_frames: int) -> int:
        """The length of the shortest sound with that many frames."""
        a = self.analysis
        return max(1, (n_frames - 1) * a.hop + len(a.window) + 2 * a.offset)

    def levels(self, sound: Sound, first: int, count: int) -> Floats:
        """(count, bands) float32 levels of the frames from `first`."""
        a = self.analysis
        start = a.offset + first * a.hop
        samples = self._read(sound, start, start + (count - 1) * a.hop + len(a.window))
        step = max(BLOCK_BINS // a.n_fft, 1)

        def block(at: int) -> Floats:
            own = samples[at * a.hop : (at + step - 1) * a.hop + len(a.window)]
            return self.compress(a.linear(own))

        return np.concatenate([*in_parallel(block, range(0, count, step))], dtype=np.float32)

    def spectrogram(self, samples: Floats) -> Floats:
        """(bands, frames) for mono samples at `sr`, as one window, lowest band first."""
        count = max(1, self.n_frames(len(samples)))
        return self.finish(self.levels(Excerpt(samples), 0, count)).T

    def _read(self, sound: Sound, start: int, stop: int) -> Floats:
        return sound.read(start, stop)
