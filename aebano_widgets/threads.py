"""Keeping the cores on the model while the engine does its own work."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")

_lock = threading.RLock()


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (it brings a BLAS of its own)

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's idle threads spin after each call, on the cores that the model needs next.

    One thread enters at a time: the setting is global, and two threads of small NumPy calls
    would spend their time handing each other the GIL. So wait for nothing else inside.
    """
    with _lock, _blas().limit(limits=1):
        yield


def overlapped(compute: Callable[[int], T], items: range, alone: Callable[[], bool]) -> Iterator[T]:
    """`map`, two items at a time: one's NumPy work then runs during the other's model call.

    For as long as `alone` holds, no thread is used. Nothing is still running once this ends.
    """
    while items and alone():
        done, items = compute(items[0]), items[1:]
        yield done
    with ThreadPoolExecutor(2, "aebano-patch") as pool:
        running = deque(pool.submit(compute, item) for item in items[:2])
        for item in items[2:]:
            done = running.popleft().result()
            running.append(pool.submit(compute, item))
            yield done
        yield from (future.result() for future in running)
