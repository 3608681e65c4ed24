"""Handing work to an executor. Workers only read; the calling process does all the writing."""

import multiprocessing
import pickle
import threading
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError, Executor, Future
from functools import cache
from queue import SimpleQueue
from typing import Any, TypeVar

import cloudpickle
from cachetools import LRUCache

from ...errors import AebanoError, StorageError
from ...models.classifier import Classifier
from .store import Store

Task = TypeVar("Task")
Result = TypeVar("Result")

# Enough to keep a large cluster fed, and a bound on memory for any number of clips.
_IN_FLIGHT = 1024
# A model can be large, so only this many tasks carry one at a time.
_CARRIERS = 4
_loading = threading.Lock()
_loaded: LRUCache[str, Classifier] = LRUCache(2)


class ExecutorError(AebanoError):
    """The executor stopped working."""


def serially(
    classifier: Classifier,
    work: Callable[[Task, Classifier], Result],
    tasks: Iterable[Task],
    _lost: object,
) -> Generator[Result, None, None]:
    """`Workers.map` in this process."""
    return (work(task, classifier) for task in tasks)


class Workers:
    """Runs `work(task, classifier)` on an executor or, if that is None, in this process.

    Each worker process gets the classifier once: from the survey's folder or, if it cannot be
    saved, pickled over the executor's own channel. No pickle is written to a disk.
    """

    def __init__(self, executor: Executor | None, store: Store, classifier: Classifier) -> None:
        self._executor, self._store, self._classifier = executor, store, classifier
        self._run, self._parcel = uuid.uuid4().hex, b""
        self.obstacle: str | None = None
        """Why the executor cannot be used, if it cannot."""
        if not store.save(classifier) and executor:
            try:
                self._parcel = cloudpickle.dumps(classifier)
            except Exception as error:
                self._executor = None
                self.obstacle = f"The classifier can be neither saved nor pickled: {error}."

    def map(
        self,
        work: Callable[[Task, Classifier], Result],
        tasks: Iterable[Task],
        lost: Callable[[Task, BaseException], Result],
    ) -> Generator[Result, None, None]:
        """The results as they are finished. Closing this cancels what has not started.

        `lost` gives the result of a task that kills its workers.
        """
        if (executor := self._executor) is None:
            yield from serially(self._classifier, work, tasks, lost)
            return
        waiting, returned = deque(tasks), deque[Task]()
        flying: dict[Future[Any], Task] = {}
        carriers: set[Future[Any]] = set()
        landed: SimpleQueue[Future[Any]] = SimpleQueue()

        def submit(task: Task, parcel: bytes | None) -> Future[Any]:
            future = executor.submit(_work, work, task, str(self._store.folder), self._run, parcel)
            flying[future] = task
            future.add_done_callback(landed.put)
            return future

        try:
            while waiting or returned or flying:
                while returned and len(carriers) < _CARRIERS:
                    carriers.add(submit(returned.popleft(), self._parcel))
                while waiting and len(flying) + len(returned) < _IN_FLIGHT:
                    submit(waiting.popleft(), None if self._parcel else b"")
                task = flying.pop(future := landed.get())
                if future in carriers:
                    # One more worker may have the model now, so the rest try without it again.
                    carriers.remove(future)
                    waiting += returned
                    returned.clear()
                # Dask gives up on a task that has killed several workers: that task's fault alone.
                if (error := future.exception()) and type(error).__name__ == "KilledWorker":
                    yield lost(task, error)
                elif (result := future.result()) is None:
                    returned.append(task)
                else:
                    yield result
        except (RuntimeError, OSError, CancelledError) as error:
            raise ExecutorError(
                f"The executor stopped ({type(error).__name__}: {error}). The finished clips are "
                "kept: call survey again with a new one."
            ) from error
        finally:
            for future in flying:
                future.cancel()


def _work(work: Callable[..., Any], task: Any, folder: str, run: str, parcel: bytes | None) -> Any:
    """In a worker. `parcel` is the pickled classifier, or empty if the folder has it. If it is
    None and this process has no classifier yet, so is the result."""
    if type(multiprocessing.current_process()).__name__ == "ForkProcess":
        return _fresh_process().submit(_work, work, task, folder, run, parcel).result()
    with _loading:
        if (classifier := _loaded.get(run)) is None:
            if parcel is None:
                return None
            classifier = _loaded[run] = _load(Store(folder), parcel)
            # Threads share the model, so its first task builds the graphs while they wait.
            return work(task, classifier)
    return work(task, classifier)


def _load(store: Store, parcel: bytes) -> Classifier:
    if not store.begun:
        raise StorageError(f"A worker cannot see {store}. Put `out` on a disk that all share.")
    if not parcel:
        return store.saved_classifier()
    try:
        classifier: Classifier = pickle.loads(parcel)
        if difference := store.manifest().identity.difference(classifier):
            raise ValueError(f"it has other {difference} there")
    except Exception as error:
        raise ExecutorError(
            f"A worker cannot rebuild the classifier: {error}. Give the workers the same packages "
            "and modules as this process, or survey without an executor."
        ) from error
    return classifier


@cache
def _fresh_process() -> Any:
    """The frameworks hang in a forked process, so such a worker hands its tasks to a new one.
    That ends soon after its last task, as the worker waits for it on the way out."""
    import loky

    return loky.ProcessPoolExecutor(1, timeout=2)
