"""What an Explorer's worker does: bring what is shown into line with what is wanted.

The browser and the user's code only ever replace the `Wish`. Each `step` does a little of the
most urgent thing that is out of date, so the latest request wins without any queue.
"""

import logging
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from ..engine.explanation import Explanation
from ..engine.options import Request
from ..errors import AebanoError
from ..models.classifier import Classifier
from ..view.protocol import Chosen, Faithfulness, Range, Status
from . import answers
from .playlist import Entry
from .screen import Outlet, Screen
from .timeline import Timeline, within

_NEARLY_DONE_S = 0.04
# The server drops messages that come much faster than this.
_PAINT_EVERY_S = 0.1
_PREFETCH_UNDER_S = 1.0

_log = logging.getLogger("aebano_widgets")


@dataclass(frozen=True)
class Wish:
    source: Entry | Explanation
    request: Request
    view: Range | None
    chosen: Chosen


@dataclass
class _Run:
    """One request, from its start until another takes its place."""

    number: int
    wish: Wish
    patches: range | None = None
    shown: Explanation | None = None
    error: Exception | None = None
    done: bool = False
    answered: Chosen = field(default_factory=Chosen)
    to_check: bool = False


class _Opened(NamedTuple):
    source: Entry | Explanation
    timeline: Timeline
    screen: Screen


class _SupersededError(Exception):
    """Raised between model batches, to drop work that is no longer the most urgent."""


def describe(error: Exception) -> str:
    """An error as the widget shows it."""
    if isinstance(error, AebanoError):
        return str(error)
    _log.debug("The Explorer's work failed", exc_info=error)
    return f"{type(error).__name__}: {error}"


class Session:
    def __init__(
        self, outlet: Outlet, wish: Wish, classifier: Classifier | None, *, prefetch: bool
    ) -> None:
        self.wish = wish
        self.errands: deque[Callable[[], None]] = deque()
        """Short jobs that come before all else."""
        self._outlet, self._classifier, self._prefetch = outlet, classifier, prefetch
        self._run: _Run | None = None
        self._count = 0
        self._explaining: Iterator[None] = iter(())
        self._idling: Iterator[None] | None = None
        self._opened: _Opened | None = None
        self._quick: bool | None = None
        self._prefetched: set[object] = set()
        self._closed = False

    @property
    def run(self) -> _Run | None:
        """The work on the present wish, unless it has yet to start."""
        run, wish, opened = self._run, self.wish, self._opened
        if not run or run.wish.source is not wish.source or run.wish.request != wish.request:
            return None
        if opened and opened.source is wish.source and run.patches is not None:
            wanted = opened.timeline.time.patches(wish.view)
            if wanted.start < run.patches.start or wanted.stop > run.patches.stop:
                return None
        return run

    @property
    def current(self) -> bool:
        """Whether all that was asked for is done, or has failed."""
        run = self.run
        return bool(run and run.done and not self._unanswered(run))

    def step(self) -> bool:
        """Do a little work. False once there is none."""
        run = self.run
        try:
            if self._urgent(run):
                return True
            if run is None:
                self._count += 1
                self._run = _Run(self._count, self.wish)
                self._explaining, self._idling = self._explain(self._run), None
            elif not run.done:
                next(self._explaining, None)
            elif run.to_check and not run.error:
                self._check(run)
            else:
                self._idling = self._idling or self._idle(run)
                return not run.error and next(self._idling, False) is None
        except _SupersededError:
            self._idling = None
            if run and not run.done:
                self._run = None
        except Exception as error:
            self._fail(error)
        return True

    def send_stems(self, keys: list[str]) -> None:
        if self._opened:
            self._opened.screen.send_stems(keys)

    def check(self) -> None:
        """Measure the faithfulness of the present explanation, once it is finished."""
        if run := self.run:
            run.to_check = True

    def stop(self) -> None:
        """Make the work in hand end at its next batch."""
        self._closed = True

    def release(self) -> None:
        """Drop unfinished jobs, and with them their threads."""
        self._explaining, self._idling = iter(()), None

    def _urgent(self, run: _Run | None) -> bool:
        """Do one short thing that the user is waiting for, if there is any."""
        if self.errands:
            self.errands.popleft()()
        elif run and self._unanswered(run):
            self._answer(run)
        else:
            return False
        return True

    def _stay_current(self, run: _Run) -> None:
        if self._closed or self.run is not run:
            raise _SupersededError

    def _say(self, run: _Run, state: str, message: str, **traits: object) -> None:
        status = Status(request=run.number, state=state, message=message, progress=0)
        self._outlet.publish(_status=status, **traits)

    def _fail(self, error: Exception) -> None:
        run = self._run
        assert run
        run.error, run.done = error, True
        self._say(run, "error", describe(error), explanation=None)

    def _open(self, run: _Run) -> _Opened:
        source = run.wish.source
        if not self._opened or self._opened.source is not source:
            self._opened, self._quick = None, None
            self._prefetched.clear()
            stale = "_sheet", "_snapshot", "_sound", "_effect", "_overview", "explanation"
            self._say(run, "working", "Opening…", **dict.fromkeys(stale))
            taken = source.take(self._classifier) if isinstance(source, Entry) else source
            timeline = Timeline(taken)
            enhance = self._classifier.enhance if self._classifier else None
            self._opened = _Opened(source, timeline, Screen(self._outlet, timeline, enhance))
        return self._opened

    def _explain(self, run: _Run) -> Iterator[None]:
        source, timeline, screen = self._open(run)
        run.patches = timeline.time.patches(self.wish.view)
        if isinstance(source, Explanation):
            result, e = source, within(source, run.patches)
        else:
            result = e = yield from self._compute(run, timeline, screen)
        self._show(run, screen, e)
        self._outlet.publish(explanation=result)
        run.done = True

    def _compute(
        self, run: _Run, timeline: Timeline, screen: Screen
    ) -> Generator[None, None, Explanation]:
        """The explanation, painted along the way if it takes a while."""
        assert timeline.engine
        self._say(run, "working", "Explaining…")
        began, request = time.perf_counter(), run.wish.request.copy()
        if request["coi"] is None:
            request["coi"] = timeline.coi
        checkpoint = partial(self._stay_current, run)
        job = timeline.engine.start(patches=run.patches, checkpoint=checkpoint, **request)
        if run.wish.request["coi"] is None:
            timeline.coi = job.settings.coi
        if screen.patches != run.patches:
            self._show(run, screen, job.explanation())
        started = due = time.perf_counter()
        for count, _ in enumerate(job, 1):
            now = time.perf_counter()
            # A part is worth painting only if the rest will take a while.
            rest_s = (now - started) * (len(job) - count) / count
            if not job.cached and now >= due and rest_s > _NEARLY_DONE_S:
                self._show(run, screen, job.explanation())
                due = time.perf_counter() + _PAINT_EVERY_S
                yield
        if self._quick is None:
            self._quick = time.perf_counter() - began < _PREFETCH_UNDER_S
        return job.explanation()

    def _show(self, run: _Run, screen: Screen, e: Explanation) -> None:
        run.shown = e
        screen.show(e, run.number)

    def _unanswered(self, run: _Run) -> bool:
        """Whether the selection has changed, and lies in patches that are done."""
        chosen, e = self.wish.chosen, run.shown
        if run.error or not e or run.answered == chosen:
            return False
        return run.done or answers.reached(e, chosen)

    def _answer(self, run: _Run) -> None:
        assert run.shown
        assert self._opened
        chosen, engine = self.wish.chosen, self._opened.timeline.engine
        self._outlet.publish(_effect=answers.effect(run.shown, run.number, chosen, engine))
        run.answered = chosen

    def _check(self, run: _Run) -> None:
        def checkpoint() -> None:
            # The check cannot be resumed, so clicks are served from within it.
            self._stay_current(run)
            self._urgent(run)

        assert run.shown
        waiting = Faithfulness(request=run.number, message="Checking…", curves=[])
        self._outlet.publish(_faithfulness=waiting)
        found = answers.check(run.shown, run.number, self._classifier, checkpoint)
        self._outlet.publish(_faithfulness=found)
        run.to_check = False

    def _idle(self, run: _Run) -> Iterator[None]:
        """What can wait: the stems, the scan of a long clip, and the other methods."""
        assert self._opened
        assert run.shown
        (_, timeline, screen), e = self._opened, run.shown
        for key in screen.unsent():
            screen.send_stems([key])
            yield
        due = 0.0
        while timeline.scan():
            if time.perf_counter() >= due:
                self._outlet.publish(_overview=timeline.overview(e))
                due = time.perf_counter() + 3 * _PAINT_EVERY_S
            yield
        if timeline.time.long:
            self._outlet.publish(_overview=timeline.overview(e))
        if self._prefetch and self._quick:
            yield from self._other_methods(run, timeline, e)

    def _other_methods(self, run: _Run, timeline: Timeline, e: Explanation) -> Iterator[None]:
        def checkpoint() -> None:
            self._stay_current(run)
            if self.errands or run.to_check or not self.current:
                raise _SupersededError

        assert timeline.engine
        for method in timeline.engine.methods():
            key = method.name, run.patches, e.perturbation
            if method.unavailable or method.depends_on_coi or key in self._prefetched:
                continue
            request: Request = {**run.wish.request, "method": method.name, "layer": None}
            try:
                job = timeline.engine.start(patches=run.patches, checkpoint=checkpoint, **request)
                for _ in job:
                    yield
            except _SupersededError:
                raise
            except Exception as error:
                # Nobody asked for this method yet. Whoever does will see the failure.
                describe(error)
            self._prefetched.add(key)
