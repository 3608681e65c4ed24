"""Writing a file so that it is either whole or untouched."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import StorageError


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A scratch path with the same suffix, which replaces `path` if the block succeeds."""
    target = Path(path).expanduser()
    scratch = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        yield scratch
        scratch.replace(target)
    except OSError as error:
        raise StorageError(f"Cannot write {str(target)!r}: {error.strerror}.") from error
    finally:
        if scratch.exists():
            scratch.unlink()
