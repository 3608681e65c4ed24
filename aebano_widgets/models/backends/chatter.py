"""Keeping what a runtime prints as it starts out of the notebook."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_lock = threading.RLock()


@contextmanager
def silenced() -> Iterator[None]:
    """Native libraries write to the descriptor, and before they read any setting."""
    with _lock, Path(os.devnull).open("w") as null:
        sys.stderr.flush()
        stderr = os.dup(2)
        os.dup2(null.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
