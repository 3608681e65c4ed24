"""A recording as mono float32 at a front end's rate, read by sample range."""

import io
import math
import os
import tempfile
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path
from typing import IO, Any, Protocol, TypeAlias

import numpy as np
import soxr
from numpy.typing import ArrayLike

from ..arrays import Floats
from ..errors import AudioError, StorageError, whole
from .decode import Source, array_source, file_source

MAX_HOURS = 24
_IN_MEMORY_BYTES = 32 << 20
_CANCELLED = 0.1
"""Channels cancel if their mean has less than this share of what unrelated ones would leave."""
_EVIDENT = 2048
"""Samples that show it."""


@dataclass(frozen=True)
class Segment:
    """Part of a file, in seconds, as a clip of its own: its times count from `start`."""

    path: Path
    start: float = 0
    end: float = math.inf

    def __str__(self) -> str:
        """As a media fragment, such as "dawn.wav#t=3,6.5"."""
        times = [self.start, self.end][: 1 + (self.end < math.inf)]
        return f"{self.path.as_posix()}#t={','.join(f'{time:.10g}' for time in times)}"


Audio: TypeAlias = str | os.PathLike[str] | IO[bytes] | Segment | ArrayLike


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
    """A whole decoded file. Long ones wait in an anonymous temporary file, not in memory.

    Attributes:
        path: The file that it was read from, if any.
        source_sr: The rate that it came at; the lowest, if files were joined.
        removed: The share of its energy that resampling took away, as it lay above `sr / 2`.
        notes: Sentences on what was skipped, missing or chosen in reading it.
    """

    def __init__(self, name: str, sr: int, path: Path | None = None) -> None:
        self.name, self.sr, self.path = name, sr, path
        self.source_sr, self.removed, self.n_samples = sr, 0.0, 0
        self.notes: list[str] = []
        self._store = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._lock = threading.Lock()
        self._close = weakref.finalize(self, _discard, self._store)

    def append(self, samples: Floats) -> None:
        what = f"the sound of {self.name!r} ({self.sr * 4 * 3600 / 1e6:.0f} MB an hour)"
        with self._lock, scratch_space(what, self._close):
            self._store.seek(4 * self.n_samples)
            self._store.write(samples.astype(np.float32, copy=False).tobytes())
            self._store.flush()
            self.n_samples += len(samples)

    def read(self, start: int, stop: int) -> Floats:
        out = np.zeros(stop - start, np.float32)
        low, high = max(start, 0), min(stop, self.n_samples)
        if low < high:
            with self._lock:
                self._store.seek(4 * low)
                self._store.readinto(out[low - start : high - start].data)
        return out


@contextmanager
def scratch_space(what: str, free: Callable[[], object] = lambda: None) -> Iterator[None]:
    """Names a temporary folder that is full or missing, after calling `free`."""
    try:
        yield
    except OSError as error:
        # A notebook keeps the traceback, and with it the space.
        free()
        raise StorageError(
            f"Cannot keep {what} in the temporary folder {tempfile.tempdir or ''!r}: "
            f"{error.strerror}. Free some space there, or set TMPDIR to another folder and restart "
            "Python."
        ) from error


def _discard(file: IO[bytes]) -> None:
    # Closing tries again to write what a full disk refused.
    with suppress(OSError):
        file.close()


def _energy(samples: Floats) -> float:
    """Without any constant offset. Not by BLAS, whose threads would cost ten times the decoding."""
    varying = samples - samples.sum() / max(len(samples), 1)
    return float(np.einsum("i,i", varying, varying))


class Balance:
    """The energy so far of each channel, and of the mono sound that was made of them."""

    def __init__(self) -> None:
        self.mono = self._unrelated = 0.0
        self._channels: defaultdict[int, float] = defaultdict(float)

    def add(self, block: Floats, mono: Floats, sr: int) -> None:
        self.mono += _energy(mono) / sr
        for number, samples in enumerate(block.T if block.shape[1] > 1 else ()):
            self._channels[number] += (energy := _energy(samples) / sr)
            self._unrelated += energy / block.shape[1] ** 2

    @property
    def instead(self) -> int | None:
        """The loudest channel, if the channels cancel."""
        cancel = self.mono < _CANCELLED * self._unrelated
        return max(self._channels, key=self._channels.__getitem__) if cancel else None


class Converter:
    """Turns successive (samples, channels) blocks into mono at another rate, as librosa would.

    A stream cannot start again, so it goes over to one channel once its channels are seen to
    cancel. A caller that passes its own `balance` decides that for itself.
    """

    def __init__(
        self, name: str, sr: int, rate: int, channel: int | None, balance: Balance | None = None
    ) -> None:
        self._balance, self._stream = balance or Balance(), balance is None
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
        self._balance.add(block if self._channel is None else mono[:, None], mono, self._sr)
        if self._stream and self._channel is None and self._taken >= _EVIDENT:
            self._channel = self._balance.instead
            mono = mono if self._channel is None else block[:, self._channel]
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
) -> Recording:
    """Decode a path, a binary file, a segment, or an array sampled at `sr`, to mono at `rate` Hz.

    Channels are averaged, unless `channel` (from 0) picks one or they would cancel.
    """
    given: Any = io.BytesIO(audio) if isinstance(audio, bytes) else audio
    path: Path | None
    opened: AbstractContextManager[Source]
    if isinstance(given, Segment):
        opened, path = file_source(given.path, given.start, given.end), given.path
    elif isinstance(given, str | os.PathLike):
        opened, path = file_source(given), Path(given)
    elif hasattr(given, "read"):
        name = getattr(given, "name", None)
        opened, path = file_source(given), Path(name) if isinstance(name, str) else None
    else:
        opened, path = nullcontext(array_source(given, sr)), None
    with opened as source:
        _refuse_overlong(source.name, source.seconds)
        name = Path(str(given)).name if isinstance(given, Segment) else source.name
        recording = Recording(name, rate, path and path.expanduser().absolute())
        loudest = _fill(recording, source, channel)
    if loudest is None:
        return recording
    cancel = f"The channels of {name!r} are in opposite phase, and would cancel if averaged"
    if hasattr(given, "read") and not getattr(given, "seekable", bool)():
        raise AudioError(f"{cancel}. Pass channel={loudest}.")
    recording = open_recording(given, rate, sr=sr, channel=loudest)
    recording.notes.append(f"{cancel}, so channel {loudest} is used.")
    return recording


def _fill(recording: Recording, source: Source, channel: int | None) -> int | None:
    """Decode the source into the recording. Returns the loudest channel if the channels cancel."""
    balance, kept, rates = Balance(), 0.0, []
    for sr, run in groupby(source.blocks, lambda block: block[0]):
        rates.append(sr)
        converter = Converter(recording.name, sr, recording.sr, channel, balance)
        for _, block in chain(run, [(sr, None)]):
            recording.append(
                samples := converter.flush() if block is None else converter.push(block)
            )
            _refuse_overlong(recording.name, recording.n_samples / recording.sr)
            kept += _energy(samples) / recording.sr
    if not rates:
        raise AudioError(f"{recording.name!r} has no samples.")
    recording.source_sr, recording.notes = min(rates), source.notes
    if max(rates) > recording.sr and balance.mono > 0:
        recording.removed = float(np.clip(1 - kept / balance.mono, 0, 1))
    return balance.instead
