"""Files and arrays as blocks of float samples, shaped (samples, channels)."""

import io
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..arrays import Floats
from ..errors import AudioError, whole
from . import truncation

BLOCK = 1 << 16


@dataclass
class Source:
    """Sound that has yet to be read. `truncated` is settled once `blocks` is exhausted."""

    name: str
    sr: int
    seconds: float
    """Roughly, and 0 if unknown."""
    blocks: Iterator[Floats]
    truncated: bool = False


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
    floats: Floats = samples.astype(np.float32, copy=False)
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
    floats = floats / np.float32(2.0 ** (8 * samples.itemsize - 1))
    return floats - 1 if samples.dtype.kind == "u" else floats


def array_source(audio: Any, sr: object) -> Source:
    """An array of integer or float samples, channels first or last."""
    samples, rate = as_columns(audio), sample_rate(sr)
    blocks = (as_floats(samples[i : i + BLOCK]) for i in range(0, len(samples), BLOCK))
    return Source("array", rate, len(samples) / rate, blocks)


@contextmanager
def file_source(audio: str | os.PathLike[str] | IO[bytes]) -> Iterator[Source]:
    """The first audio track of any file that FFmpeg reads."""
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
        cut = truncation.ends_early(file)
        try:
            # A playlist must not make FFmpeg open other files or addresses.
            options: dict[str, Any] = {"container_options": {"protocol_whitelist": "none"}}
            if int(av.__version__.split(".")[0]) < 19:
                # Until then, a tag that is not UTF-8 was an error.
                options["metadata_errors"] = "ignore"
            container = av.open(file, "r", buffer_size=BLOCK, **options)
        except (av.FFmpegError, OSError, ValueError) as error:
            raise AudioError(
                f"{name!r} is not audio that can be decoded, or it is empty or truncated. "
                "WAV, FLAC, Ogg, Opus, MP3, M4A, AIFF, WebM and video files are read."
            ) from error
        stack.enter_context(container)
        if not container.streams.audio or not container.streams.audio[0].codec_context:
            raise AudioError(f"{name!r} is not audio: it has no sound track that can be decoded.")
        stream = container.streams.audio[0]
        promised = truncation.promised_seconds(container, stream)

        def blocks() -> Iterator[Floats]:
            to_float = av.AudioResampler(format="flt", frame_size=BLOCK)
            count = 0
            for frame in chain(frames(), [None]):
                try:
                    converted = to_float.resample(frame)
                except ValueError as error:
                    raise AudioError(
                        f"{name!r} changes its sample rate or channels midway. Export it again."
                    ) from error
                for block in converted:
                    count += block.samples
                    yield np.asarray(block.to_ndarray(), np.float32).reshape(block.samples, -1)
            source.truncated = cut or truncation.falls_short(count / source.sr, promised)

        def frames() -> Iterator[av.AudioFrame]:
            nonlocal cut
            damaged = False
            try:
                for packet in container.demux(stream):
                    try:
                        decoded = packet.decode()
                    except av.InvalidDataError:
                        # Tags after the last frame fail like this too, and lose no sound.
                        damaged = True
                        continue
                    if damaged and decoded and packet.size and packet.pts:
                        cut = True
                        return
                    yield from (f for f in decoded if isinstance(f, av.AudioFrame))
            except av.FFmpegError:
                cut = True

        source = Source(
            name, stream.codec_context.sample_rate, (container.duration or 0) / 1e6, blocks()
        )
        if not source.sr:
            raise AudioError(f"{name!r} is not audio: it has no samples that can be decoded.")
        yield source
