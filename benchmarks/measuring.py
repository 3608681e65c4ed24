"""Time and memory of a function."""

import statistics
import threading
import time

import psutil


def seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def in_turn(functions, budget_s, most=15):
    """The median time of each, taking turns so that a slow spell of the machine hits all alike."""
    times = {name: [] for name in functions}
    start = time.perf_counter()
    for _ in range(most):
        for name, function in functions.items():
            times[name].append(seconds(function))
        if time.perf_counter() - start > budget_s:
            break
    return {name: statistics.median(values) for name, values in times.items()}


class Peak:
    """The most resident memory of a process, in MB above what it has now."""

    def __init__(self, pid=None):
        self._process = psutil.Process(pid)
        self._base = self._most = 0 if pid else self._process.memory_info().rss
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()

    @property
    def mb(self):
        return (self._most - self._base) / 2**20

    def _watch(self):
        while not self._done.wait(0.01):
            try:
                self._most = max(self._most, self._process.memory_info().rss)
            except psutil.NoSuchProcess:
                return
