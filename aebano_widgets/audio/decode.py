"""Files and arrays as blocks of float samples, shaped (samples, channels)."""

import io
import math
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..arrays import Floats
from ..errors import AudioError, whole

BLOCK = 1 << 16
SUFFIXES = re.compile(
    r"\.(wave?|w64|rf64|flac|og[ga]|opus|mp[234]|m4[ab]|aac|aif[fc]?|caf|au|wma|wv|amr|3gp"
    r"|webm|mk[av]|mov)",
    re.IGNORECASE,
)
_RUN_UP_S = 1.0
"""How far before a range decoding begins, as a lossy codec needs the frames before."""
_TIMED = ("mp3", "aac", "vorbis", "opus")
_JITTER_S = 0.02
"""How far a container's clock may be off with nothing missing."""


@dataclass
class Source:
    """Sound that has yet to be read."""

    name: str
    seconds: float
    """Roughly, and 0 if unknown."""
    blocks: Iterator[tuple[int, Floats]]
    """Each with its sample rate. Rate and channels change where files were joined."""
    notes: list[str] = field(default_factory=list)
    """What was skipped or is missing. Complete once `blocks` is exhausted."""


def sample_rate(sr: object) -> int:
    """The rate of an array, in Hz."""
    if sr is None:
        raise AudioError("An array of samples needs its sample rate: pass sr=, such as sr=44100.")
    return whole("sr", sr, 1_000, 1_000_000)


def as_columns(audio: Any) -> Any:
    """Samples as (samples, channels), taking the shorter axis for the channels."""
    try:
        samples = np.asarray(audio)
    except (ValueError, TypeError, RuntimeError) as error:
        raise AudioError(
            f"Audio must be a path, a binary file or an array of samples with sr= ({error})."
        ) from error
    if samples.dtype.kind not in "fiu" or samples.ndim == 0:
        raise AudioError(
            "Audio must be a path, a binary file or an array of real samples, "
            f"not {type(audio).__name__} of {samples.dtype}."
        )
    if samples.dtype.kind != "f" and samples.itemsize > 4:
        raise AudioError(
            f"The full scale of {samples.dtype} samples is unknown. "
            "Convert them to int16, int32, or floats from -1 to 1."
        )
    samples = samples.squeeze()
    if samples.ndim > 2:
        raise AudioError(f"Audio has one or two axes, samples and channels, not {samples.shape}.")
    if samples.ndim < 2 or not samples.size:
        return samples.reshape(-1, 1)
    return samples.T if samples.shape[0] < samples.shape[1] else samples


def as_floats(samples: Any) -> Floats:
    """Float32 samples, with integers scaled so that full scale is 1."""
    floats = _scaled(samples)
    if samples.dtype.kind == "f":
        # Halves too, as the mean of two channels gives those.
        peak = np.abs(floats).max(initial=0)
        if 128 <= peak < np.inf and not (floats % 0.5).any():
            raise AudioError(
                f"The samples are whole numbers up to {peak:.0f}, so they look like integers "
                "turned into floats, whose full scale is 1. Pass the integer array itself, or "
                "divide by its full scale (32768 for 16 bits)."
            )
    return floats


def _scaled(samples: Any) -> Floats:
    floats: Floats = samples.astype(np.float32, copy=False)
    if samples.dtype.kind == "f":
        return floats
    floats = floats / np.float32(2.0 ** (8 * samples.itemsize - 1))
    return floats - 1 if samples.dtype.kind == "u" else floats


def array_source(audio: Any, sr: object) -> Source:
    """An array of integer or float samples, channels first or last."""
    samples, rate = as_columns(audio), sample_rate(sr)
    blocks = ((rate, as_floats(samples[i : i + BLOCK])) for i in range(0, len(samples), BLOCK))
    return Source("array", len(samples) / rate, blocks)


@contextmanager
def file_source(
    audio: str | os.PathLike[str] | IO[bytes], start: float = 0, end: float = math.inf
) -> Iterator[Source]:
    """The default sound track of any file that FFmpeg reads, from `start` to `end` seconds."""
    import av

    with ExitStack() as stack:
        if isinstance(audio, str | os.PathLike):
            try:
                file: IO[bytes] = stack.enter_context(Path(audio).expanduser().open("rb"))
            except OSError as error:
                raise AudioError(f"Cannot open {os.fspath(audio)!r}: {error.strerror}.") from error
        elif isinstance(audio, io.TextIOBase) or getattr(audio, "closed", False):
            raise AudioError('A file object must be open, and in binary mode ("rb").')
        else:
            file = audio
        path = getattr(file, "name", None)
        name = Path(path).name if isinstance(path, str) else "recording"
        if getattr(file, "seekable", bool)():
            file.seek(0)
        try:
            # A playlist must not make FFmpeg open other files or addresses.
            options: dict[str, Any] = {"container_options": {"protocol_whitelist": "none"}}
            if int(av.__version__.split(".")[0]) < 19:
                # Until then, a tag that is not UTF-8 was an error.
                options["metadata_errors"] = "ignore"
            container = stack.enter_context(av.open(file, "r", buffer_size=BLOCK, **options))
        except (av.FFmpegError, OSError, ValueError) as error:
            raise AudioError(
                f"{name!r} is not audio that can be decoded, or it is empty or truncated. "
                "WAV, FLAC, Ogg, Opus, MP3, M4A, AIFF, WebM and video files are read."
            ) from error
        tracks = [s for s in container.streams.audio if s.codec_context and s.sample_rate]
        if not tracks:
            raise AudioError(f"{name!r} is not audio: it has no sound track that can be decoded.")
        stream = max(tracks, key=lambda track: track.disposition & av.stream.Disposition.default)
        stream.codec_context.thread_count = 1
        if stream.codec_context.codec.lossless:
            # Or a damaged frame would be decoded as a burst of noise.
            stream.codec_context.options = {"err_detect": "crccheck+explode"}
        notes: list[str] = []
        if len(tracks) > 1:
            notes.append(
                f"Of {len(tracks)} sound tracks, track {tracks.index(stream) + 1} is used."
            )
        seconds = max(min((container.duration or 0) / av.time_base, end) - start, 0)
        yield Source(name, seconds, _blocks(_pieces(stream, start, end, notes)), notes)


def _blocks(pieces: Iterator[tuple[int, Any]]) -> Iterator[tuple[int, Floats]]:
    """Joined and scaled here: PyAV's resampler starts threads, on which a forked child hangs."""
    for (sr, *_), run in groupby(pieces, lambda p: (p[0], p[1].shape[1], p[1].dtype)):
        held, count = [], 0
        for _, samples in run:
            held.append(samples)
            count += len(samples)
            if count >= BLOCK:
                yield sr, _scaled(np.concatenate(held))
                held, count = [], 0
        if count:
            yield sr, _scaled(np.concatenate(held))


def _pieces(stream: Any, start: float, end: float, notes: list[str]) -> Iterator[tuple[int, Any]]:
    """The rate and (samples, channels) of each frame in the range. Adds to `notes` at the end."""
    import av

    tick = float(stream.time_base)
    origin = (stream.start_time or 0) * tick
    sought = False
    codec = stream.codec_context.codec
    # In others, such as ADPCM, FFmpeg only estimates where a seek has landed.
    if start > _RUN_UP_S and (codec.lossless or codec.canonical_name in _TIMED):
        with suppress(av.FFmpegError, OverflowError):
            stream.container.seek(int((origin + start - _RUN_UP_S) / tick), stream=stream)
            sought = True
    # Time by the file's clock, and by the count of samples, which is exact but misses a seek.
    clock = counted = 0.0
    gaps: list[tuple[float, float]] = []
    damaged = False
    for frame in _frames(stream):
        if frame is None:
            damaged = True
            continue
        sr, at = frame.sample_rate, clock if frame.pts is None else frame.pts * tick - origin
        if sought:
            counted, sought = at, False
        elif counted > start and (damaged or at - clock > _JITTER_S):
            gaps.append((counted - start, max(at - clock, 0)))
        samples = frame.to_ndarray()
        samples = samples.T if frame.format.is_planar else samples.reshape(frame.samples, -1)
        low, high = (round(min(max(t - counted, 0) * sr, len(samples))) for t in (start, end))
        yield sr, samples[low:high]
        clock, counted, damaged = at + len(samples) / sr, counted + len(samples) / sr, False
        if counted >= end:
            break
    if gaps:
        lost = sum(seconds for _, seconds in gaps)
        places = (
            ", ".join(f"{at:.2f}" for at, _ in gaps[:3]) + " s" + " and later" * (len(gaps) > 3)
        )
        notes.append(
            f"The file has a gap or damage at {places}, which was skipped"
            + (
                f": {lost:.2f} s is missing, so what follows comes earlier."
                if lost >= 0.01
                else "."
            )
        )
    if counted < end and (damaged or _stated_seconds(stream) - clock > 0.25):
        notes.append(
            f"The sound stops at {counted - start:.2f} s, earlier than the file says it should. "
            "It may be truncated."
        )


def _frames(stream: Any) -> Iterator[Any]:
    """Decoded frames, and None for a packet that is damaged or incomplete."""
    import av

    try:
        for packet in stream.container.demux(stream):
            try:
                frames = [frame for frame in packet.decode() if frame.samples]
            except av.FFmpegError:
                frames = [None]
            yield from frames + [None] * packet.is_corrupt
    except av.FFmpegError:
        yield None


def _stated_seconds(stream: Any) -> float:
    """The track's length, or 0 where FFmpeg only guesses it from the bit rate."""
    container = stream.container
    kind = container.format.name.split(",")[0]
    # Only an MP3 with an encoder's header has a start time, and only that header counts frames.
    if kind not in ("flac", "aiff", "mov", "matroska") and not (
        kind == "mp3" and stream.start_time
    ):
        return 0
    if stream.duration:
        return float(stream.duration * stream.time_base)
    alone = len(container.streams) == 1
    return float(alone * ((container.duration or 0) - max(container.start_time or 0, 0)) / 1e6)


def holds_sound(path: Path) -> bool:
    """Whether a file is a recording, by its name or by what is in it."""
    with suppress(AudioError), file_source(path) as source:
        if next(source.blocks, None):
            return True
    return bool(SUFFIXES.fullmatch(path.suffix))
