"""Sharing the cores between the model and our own work."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
T = TypeVar("T")

_MOST_THREADS = 4  # more would wait for Python's lock
_lock = threading.RLock()


@cache
def _physical_cores() -> int:
    from loky import cpu_count

    return int(cpu_count(only_physical_cores=True))


def cores() -> int:
    """Those that this process may use: a survey's worker is given a share of them."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    return int(share) if share.isdigit() and int(share) else _physical_cores()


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


def in_parallel(
    compute: Callable[[Item], T], blocks: Sequence[Item], fewest: int = 8
) -> Iterator[T]:
    """`map` for blocks of NumPy work, on several cores if each gets at least `fewest` of them."""
    count = len(blocks) // fewest
    if count < 2 or (count := min(count, cores(), _MOST_THREADS)) < 2:
        yield from map(compute, blocks)
        return
    with one_blas_thread():
        yield from _ahead(compute, blocks, count, 4 * count)


def overlapped(compute: Callable[[int], T], items: range, alone: Callable[[], bool]) -> Iterator[T]:
    """`map`, two items at a time: one's NumPy work then runs during the other's model call.

    For as long as `alone` holds, no thread is used. Nothing is still running once this ends.
    """
    while items and alone():
        done, items = compute(items[0]), items[1:]
        yield done
    yield from _ahead(compute, items, 2, 2)


def _ahead(
    compute: Callable[[Item], T], items: Sequence[Item], threads: int, most: int
) -> Iterator[T]:
    """The results in order, with at most `most` under way or waiting."""
    with ThreadPoolExecutor(threads, "aebano-part") as pool:
        running = deque(pool.submit(compute, item) for item in items[:most])
        for item in items[most:]:
            done = running.popleft().result()
            running.append(pool.submit(compute, item))
            yield done
        yield from (future.result() for future in running)
