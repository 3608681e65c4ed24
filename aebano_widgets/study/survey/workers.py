"""Handing clips to an executor. Workers only read; the calling process does all the writing."""

import threading
import uuid
from collections.abc import Generator, Iterable
from concurrent.futures import CancelledError, Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from queue import SimpleQueue
from typing import Any

from ...errors import AebanoError, StorageError
from ...models.classifier import Classifier
from ..datasets import Item
from .identity import Identity
from .plan import Plan
from .records import Row, examine, failure
from .store import Store

# Enough to keep a large cluster fed, and a bound on memory for any number of clips.
_IN_FLIGHT = 1024
_loading = threading.Lock()


class ExecutorError(AebanoError):
    """The executor stopped working."""


def saved_classifier(store: Store) -> Classifier:
    """The classifier under a survey's folder, if it is still the one that was surveyed."""
    expected, classifier = store.manifest().identity, Classifier.load(store.classifier)
    if difference := expected.difference(Identity.of(classifier, expected.samples)):
        raise StorageError(
            f"The classifier in {store} is not the one that was surveyed: it has other "
            f"{difference}. Delete that folder's `classifier`, and pass the right one."
        )
    return classifier


@dataclass
class _Loaded:
    classifier: Classifier
    plan: Plan
    traced: bool = False


@lru_cache(maxsize=2)
def _load(folder: str, run: str) -> _Loaded:
    """Keyed by the run too, as a folder may be deleted and used for another model."""
    store = Store(folder)
    if not store.begun:
        raise StorageError(f"A worker cannot see {store}. Put `out` on a disk that all share.")
    return _Loaded(saved_classifier(store), store.manifest().plan)


def examine_remotely(folder: str, run: str, item: Item) -> list[Row]:
    with _loading:
        loaded = _load(folder, run)
        if not loaded.traced:
            # Threads share the model, so its first clip builds the graphs while they wait.
            rows = examine(item, loaded.classifier, loaded.plan)
            loaded.traced = "error" not in rows[0]
            return rows
    return examine(item, loaded.classifier, loaded.plan)


def distribute(
    executor: Executor, store: Store, items: Iterable[Item]
) -> Generator[list[Row], None, None]:
    """Each clip's rows, as they are finished. Closing this cancels what has not started."""
    run, waiting = uuid.uuid4().hex, iter(items)
    flying: dict[Future[list[Row]], Item] = {}
    landed: SimpleQueue[Future[list[Row]]] = SimpleQueue()
    with _without_fork(executor) as pool:
        try:
            while True:
                for item in islice(waiting, _IN_FLIGHT - len(flying)):
                    future = pool.submit(examine_remotely, str(store.folder), run, item)
                    flying[future] = item
                    future.add_done_callback(landed.put)
                if not flying:
                    return
                future = landed.get()
                yield _outcome(future, flying.pop(future))
        except (RuntimeError, OSError, CancelledError) as error:
            raise ExecutorError(
                f"The executor stopped ({type(error).__name__}: {error}). The finished clips are "
                "kept: call survey again with a new one."
            ) from error
        finally:
            for future in flying:
                future.cancel()


def _outcome(future: Future[list[Row]], item: Item) -> list[Row]:
    error = future.exception()
    # Dask gives up on a task that has killed several workers. That is this clip's fault alone.
    if error and type(error).__name__ == "KilledWorker":
        return failure(item, error)
    return future.result()


@contextmanager
def _without_fork(executor: Any) -> Generator[Executor, None, None]:
    """TensorFlow hangs in a forked process, and Python's pool forks by default on Linux until
    3.14. Fresh processes, as many and with the same initializer, stand in for such a pool's."""
    context = getattr(executor, "_mp_context", None)
    if context is None or context.get_start_method() != "fork":
        yield executor
        return
    import loky

    pool = loky.ProcessPoolExecutor(
        executor._max_workers, initializer=executor._initializer, initargs=executor._initargs
    )
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)
