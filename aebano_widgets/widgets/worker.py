"""One thread that works while there is work, and exits when there is none."""

import sys
import threading
from collections.abc import Callable

_NAME = "aebano-explorer"


def runs_inline() -> bool:
    """Colab drops updates that are sent from threads."""
    return "google.colab" in sys.modules


class Worker:
    """Calls `step` until it returns False, and starts again at each `wake`.

    Where threads are of no use, `wake` does the work itself.
    """

    def __init__(self, step: Callable[[], bool]) -> None:
        self.inline = runs_inline()
        self._step = step
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._woken = self._closed = False

    def wake(self) -> None:
        with self._changed:
            self._woken = True
            if self._thread or self._closed:
                return
            if not self.inline:
                # Started under the lock, as `close` cannot join a thread that has yet to start.
                self._thread = threading.Thread(target=self._run, name=_NAME, daemon=True)
                return self._thread.start()
            self._thread = threading.current_thread()
        self._run()

    @property
    def is_caller(self) -> bool:
        return self._thread is threading.current_thread()

    def wait(self, done: Callable[[], bool], timeout: float | None = None) -> bool:
        """Block until `done()`, which is tried after each step. False if time ran out."""
        if self.is_caller and not done():
            raise RuntimeError("An observer of an Explorer's results cannot wait for them.")
        with self._changed:
            return self._changed.wait_for(lambda: self._closed or done(), timeout)

    def close(self, timeout: float = 5.0) -> None:
        """Stop after the step in hand, which cannot be cut short within a model call."""
        with self._changed:
            self._closed, thread = True, self._thread
            self._changed.notify_all()
        if thread and thread is not threading.current_thread():
            thread.join(timeout)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._woken = False
            try:
                more = not self._closed and self._step()
            except BaseException:
                with self._changed:
                    self._thread = None
                    self._changed.notify_all()
                raise
            with self._changed:
                self._changed.notify_all()
                if self._closed or not (more or self._woken):
                    self._thread = None
                    return
