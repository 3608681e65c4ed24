"""A recording as mono float32 at a front end's rate, read by sample range."""

import io
import os
import tempfile
import threading
import weakref
from contextlib import nullcontext
from typing import IO, Any, Protocol, TypeAlias

import numpy as np
import soxr
from numpy.typing import ArrayLike

from ..arrays import Floats
from ..errors import AudioError, whole
from .decode import Source, array_source, file_source

Audio: TypeAlias = str | os.PathLike[str] | IO[bytes] | ArrayLike

MAX_HOURS = 24
_IN_MEMORY_BYTES = 32 << 20


class Sound(Protocol):
    """Mono samples, counted from the file's start."""

    @property
    def n_samples(self) -> int:
        """The length of the whole file, as far as it is known."""

    def read(self, start: int, stop: int) -> Floats:
        """Samples `start` to `stop`, with zeros where there are none."""


class Excerpt:
    """The part of a sound that is held in one array, beginning at sample `first`."""

    def __init__(self, samples: Floats, first: int = 0, n_samples: int | None = None) -> None:
        self.samples, self.first = samples, first
        self.n_samples = first + len(samples) if n_samples is None else n_samples

    def read(self, start: int, stop: int) -> Floats:
        out = np.zeros(stop - start, np.float32)
        low, high = max(start, self.first), min(stop, self.first + len(self.samples))
        if low < high:
            out[low - start : high - start] = self.samples[low - self.first : high - self.first]
        return out


class Recording:
    """A whole decoded file. Long ones wait in an anonymous temporary file, not in memory."""

    def __init__(self, name: str, sr: int) -> None:
        self.name, self.sr = name, sr
        self.n_samples = 0
        self._store = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._store.close)

    def append(self, samples: Floats) -> None:
        with self._lock:
            self._store.seek(4 * self.n_samples)
            self._store.write(samples.astype(np.float32, copy=False).tobytes())
            self.n_samples += len(samples)

    def read(self, start: int, stop: int) -> Floats:
        out = np.zeros(stop - start, np.float32)
        low, high = max(start, 0), min(stop, self.n_samples)
        if low < high:
            with self._lock:
                self._store.seek(4 * low)
                self._store.readinto(out[low - start : high - start].data)
        return out


class Converter:
    """Turns successive (samples, channels) blocks into mono at another rate, as librosa would."""

    def __init__(self, name: str, sr: int, rate: int, channel: int | None) -> None:
        self._name, self._sr, self._rate, self._channel = name, sr, rate, channel
        self._resampler = None if sr == rate else soxr.ResampleStream(sr, rate, 1)
        self._taken = self._given = 0

    def push(self, block: Floats) -> Floats:
        """The samples that `block` completes."""
        channels = block.shape[1]
        if self._channel is None:
            mono = block @ np.full(channels, 1 / channels, np.float32)
        else:
            mono = block[:, whole(f"channel of {self._name!r}", self._channel, 0, channels - 1)]
        if not np.isfinite(mono).all():
            at = (self._taken + np.argmin(np.isfinite(mono))) / self._sr
            raise AudioError(f"{self._name!r} holds NaN or infinite samples, first at {at:.3f} s.")
        self._taken += len(mono)
        if self._resampler:
            mono = self._resampler.resample_chunk(np.ascontiguousarray(mono))
        self._given += len(mono)
        return mono

    def flush(self) -> Floats:
        """The rest, so that the length is the duration at the new rate, rounded up."""
        if not self._taken:
            raise AudioError(f"{self._name!r} has no samples.")
        rest = np.zeros(0, np.float32)
        if self._resampler:
            rest = self._resampler.resample_chunk(rest, last=True)
        return Excerpt(rest).read(0, -(-self._taken * self._rate // self._sr) - self._given)


def _refuse_overlong(name: str, seconds: float) -> None:
    if seconds > MAX_HOURS * 3600:
        raise AudioError(
            f"{name!r} lasts more than the limit of {MAX_HOURS} hours. "
            "Split it, or pass it in chunks to explain_stream."
        )


def open_recording(
    audio: Audio,
    rate: int,
    *,
    sr: int | None = None,
    channel: int | None = None,
    end: float | None = None,
) -> Recording:
    """Decode a path, a binary file, or an array sampled at `sr`, to mono at `rate` Hz.

    Channels are averaged unless `channel` (from 0) picks one. A truncated file is an error,
    unless the caller needs nothing after `end` seconds and that much is there.
    """
    given: Any = io.BytesIO(audio) if isinstance(audio, bytes) else audio
    is_file = isinstance(given, str | os.PathLike) or hasattr(given, "read")
    source: Source
    with file_source(given) if is_file else nullcontext(array_source(given, sr)) as source:
        _refuse_overlong(source.name, source.seconds)
        recording = Recording(source.name, rate)
        converter = Converter(source.name, source.sr, rate, channel)
        for block in source.blocks:
            recording.append(converter.push(block))
            _refuse_overlong(source.name, recording.n_samples / rate)
    recording.append(converter.flush())
    seconds = recording.n_samples / rate
    if source.truncated and (end is None or end > seconds):
        raise AudioError(
            f"{source.name!r} is truncated or damaged: its sound stops early, at {seconds:.2f} s. "
            f"Copy the file again, or pass end={int(seconds * 100) / 100} to use what is there."
        )
    return recording
