"""Telling a file that was cut short, which decoders play without complaint."""

import os
from typing import IO, Any, Literal

# Elsewhere FFmpeg guesses the duration from the bit rate or the file's size.
_STATED = {"flac", "mov", "matroska", "mp3"}
_LONGEST_OGG_PAGE = 65_307


def promised_seconds(container: Any, stream: Any) -> float | None:
    """The duration that the file's header states, if it states one."""
    kind = container.format.name.split(",")[0]
    # Only an MP3 with an encoder's header has a start time, and only that header counts frames.
    if kind not in _STATED or (kind == "mp3" and not stream.start_time):
        return None
    if stream.duration:
        return float(stream.duration * stream.time_base)
    if container.duration and len(container.streams) == 1:
        return float(container.duration - max(container.start_time or 0, 0)) / 1e6
    return None


def falls_short(seconds: float, promised: float | None) -> bool:
    """Whether more is missing than a lossy codec's padding accounts for."""
    return promised is not None and promised - seconds > 0.25 + 0.002 * promised


def ends_early(file: IO[bytes]) -> bool:
    """Whether a WAV, AIFF or Ogg file stops inside a chunk. Leaves the file at its start."""
    if not getattr(file, "seekable", bool)():
        return False
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(36)
    cut = False
    if head[:4] == b"OggS":
        file.seek(max(size - _LONGEST_OGG_PAGE, 0))
        page = b"".join(file.read().rpartition(b"OggS\0")[1:])
        cut = len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])
    elif head[:4] == b"RF64":
        cut = int.from_bytes(head[28:36], "little") > size
    elif head[:4] in (b"RIFF", b"FORM"):
        order: Literal["little", "big"] = "little" if head[:4] == b"RIFF" else "big"
        stated = int.from_bytes(head[4:8], order)
        # Programs that write to a pipe leave a placeholder near 2 or 4 GiB.
        placeholder = any(abs(stated - mark) < 1 << 25 for mark in (1 << 31, 1 << 32))
        cut = stated > size and not placeholder
    file.seek(0)
    return cut
