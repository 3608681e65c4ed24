"""A memory-bound cache that threads can share."""

import threading
from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from cachetools import LRUCache

T = TypeVar("T")

_ENTRY_BYTES = 600


class _Turn:
    """Lives for as long as some thread computes its key, or waits for it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()


class Cache:
    """Drops what was used longest ago. Values, or a list's, tell their size through `nbytes`."""

    def __init__(self, megabytes: float) -> None:
        self._entries: LRUCache[Hashable, Any] = LRUCache(megabytes * 2**20, _size)
        self._lock = threading.Lock()
        self._turns: WeakValueDictionary[Hashable, _Turn] = WeakValueDictionary()
        self.writes = 0
        """How many values have been computed, which tells real work from looking things up."""

    def find(self, keys: Iterable[Hashable]) -> list[Any]:
        """The value for each key, or None."""
        with self._lock:
            return [self._entries.get(key) for key in keys]

    def keep(self, key: Hashable, value: object) -> None:
        with self._lock:
            self.writes += 1
            if _size(value) <= self._entries.maxsize:
                self._entries[key] = value

    def memo(self, key: Hashable, compute: Callable[[], T]) -> T:
        """The value for `key`, computed by one thread if it is not there."""
        with self._lock:
            value: T | None = self._entries.get(key)
            if value is not None:
                return value
            turn = self._turns.setdefault(key, _Turn())
        with turn.lock:
            value = self.find([key])[0]
            if value is None:
                self.keep(key, value := compute())
        return value


def _size(value: object) -> int:
    if isinstance(value, list):
        return sum(map(_size, value)) + _ENTRY_BYTES
    return int(getattr(value, "nbytes", 0)) + _ENTRY_BYTES
