"""Writing a file so that it is either whole or untouched."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from .audio.decode import holds_sound
from .errors import StorageError

_SCRATCH = ".aebano-saving-"
_NO_LOCK = (OSError, NotImplementedError)


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A scratch path with the same suffix, which replaces `path` if the block succeeds.

    A file that is there keeps its permissions, a link is followed, and a recording is refused.
    """
    given = Path(path).expanduser()
    try:
        target = check_target(given)
        _sweep(target.parent)
        stem = f"{_SCRATCH}{uuid.uuid4().hex}"
        scratch, lock = target.with_name(f"{stem}-{given.suffix}"), target.with_name(f"{stem}.lock")
        with ExitStack() as stack:
            stack.callback(_remove, lock)
            # Where the file system has no locks, nobody can take this one to sweep either.
            with suppress(*_NO_LOCK):
                stack.enter_context(FileLock(lock, timeout=0.5))
            stack.callback(_remove, scratch)
            old = target.stat() if target.exists() else None
            scratch.touch(0o600 if old else 0o666)
            yield scratch
            if old:
                _take_over(scratch, target, old)
            scratch.replace(target)
    except OSError as error:
        raise StorageError(f"Cannot write {str(given)!r}: {error.strerror or error}.") from error


def check_target(path: str | os.PathLike[str]) -> Path:
    """The file that saving to `path` would write, if it may. Call it before long work."""
    target = Path(os.path.realpath(Path(path).expanduser()))
    if not os.path.isdir(target.parent):  # noqa: PTH112
        fault = f"there is no folder {str(target.parent)!r}. Make it first"
    elif not os.access(target.parent, os.W_OK):
        fault = "its folder is read-only. Choose another"
    elif not os.path.lexists(target):
        return target
    elif not target.is_file():
        fault = f"it is {'a folder' if target.is_dir() else 'not a plain file'}. Name a file"
    elif holds_sound(target):
        fault = "it is a recording, which would be lost. Choose another name"
    elif not os.access(target, os.W_OK):
        fault = "it is read-only. Choose another name"
    else:
        return target
    raise StorageError(f"Cannot write {os.fspath(path)!r}: {fault}.")


def _take_over(scratch: Path, target: Path, old: os.stat_result) -> None:
    with scratch.open("r+b") as file:
        # Or a power cut could leave neither the old content nor the new.
        os.fsync(file.fileno())
    # Windows has no owners, some drives have no modes, and only root gives a file away.
    for owner in (-1, old.st_uid):
        with suppress(OSError, AttributeError):
            os.chown(scratch, owner, old.st_gid)
    with suppress(OSError):
        shutil.copymode(target, scratch)


def _sweep(folder: Path) -> None:
    """Remove what killed saves have left. A save that is alive holds its lock."""
    for lock in folder.glob(f"{_SCRATCH}*.lock"):
        with suppress(*_NO_LOCK):
            with FileLock(lock, timeout=0):
                for scratch in folder.glob(f"{lock.stem}-*"):
                    _remove(scratch)
            _remove(lock)


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
