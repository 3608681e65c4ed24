"""What an Explorer's worker does: bring what is shown into line with what is wanted.

The browser and the user's code only ever replace the `Wish`. Each `step` does a little of the
most urgent thing that is out of date, so the latest request wins without any queue.
"""

import logging
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

from ..engine import presenting
from ..engine.explanation import Explanation
from ..engine.request import Request
from ..errors import AebanoError
from ..models.classifier import Classifier
from ..study.faithfulness import faithfulness, top_cells
from ..view import protocol
from ..view.protocol import Chosen, Range, Status
from .playlist import Entry
from .timeline import Timeline

# Patches that come sooner than this came from the cache, and so will the rest.
_FIRST_PAINT_S = 0.008
_NEARLY_DONE_S = 0.04
# The server drops messages that come much faster than this.
_PAINT_EVERY_S = 0.1
_PREFETCH_UNDER_S = 1.0
_STEMS_AHEAD = 12

_log = logging.getLogger("aebano_widgets")


class Outlet(Protocol):
    """Where a session's results go."""

    def publish(self, **traits: Any) -> None: ...

    def publish_scores(self, explanation: Explanation, **traits: Any) -> None: ...

    def send_part(self, key: str, part: protocol.Part) -> None: ...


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
    stems: dict[str, int] = field(default_factory=dict)
    """The patch of each key that the browser may ask for."""
    error: Exception | None = None
    done: bool = False
    answered: Chosen = field(default_factory=Chosen)
    to_check: bool = False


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
        self._opened: tuple[Entry, Timeline] | None = None
        self._sheet: tuple[object, str] = (None, "")
        self._sound_of = ""
        self._sent: set[str] = set()
        self._quick: bool | None = None
        self._prefetched: set[object] = set()
        self._closed = False

    @property
    def run(self) -> _Run | None:
        """The work on the present wish, unless it has yet to start."""
        run, wish, timeline = self._run, self.wish, self._timeline
        if not run or run.wish.source is not wish.source or run.wish.request != wish.request:
            return None
        if timeline and run.patches is not None:
            wanted = timeline.patches(wish.view)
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
        run = self._run
        for key in keys:
            if run and run.shown and key in run.stems:
                self._outlet.send_part(key, protocol.pack_part(*run.shown.parts(run.stems[key])))
                self._sent.add(key)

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

    @property
    def _timeline(self) -> Timeline | None:
        opened = self._opened
        return opened[1] if opened and opened[0] is self.wish.source else None

    def _status(self, run: _Run, state: str, message: str = "", progress: float = 0) -> Status:
        return Status(request=run.number, state=state, message=message, progress=progress)

    def _fail(self, error: Exception) -> None:
        run = self._run
        assert run
        run.error, run.done = error, True
        self._outlet.publish(_status=self._status(run, "error", describe(error)), explanation=None)

    def _explain(self, run: _Run) -> Iterator[None]:
        source = run.wish.source
        if isinstance(source, Explanation):
            return self._show(run, source, None)
        timeline = self._open(run, source)
        self._outlet.publish(_status=self._status(run, "working", "Explaining…"))
        began = time.perf_counter()
        run.patches, request = timeline.patches(self.wish.view), run.wish.request.copy()
        if request["coi"] is None:
            request["coi"] = timeline.coi

        seconds, checkpoint = timeline.seconds(run.patches), partial(self._stay_current, run)
        job = timeline.engine.start(checkpoint=checkpoint, **seconds, **request)
        if run.wish.request["coi"] is None:
            timeline.coi = job.settings.coi
        if self._sheet[0] != (timeline, run.patches):
            self._show(run, job.explanation(), timeline)
        started = time.perf_counter()
        due = started + _FIRST_PAINT_S
        for count, _ in enumerate(job, 1):
            now = time.perf_counter()
            # A part is worth painting only if the rest will take a while.
            if now >= due and (now - started) * (len(job) - count) / count > _NEARLY_DONE_S:
                self._show(run, job.explanation(), timeline)
                due = time.perf_counter() + _PAINT_EVERY_S
                yield
        if self._quick is None:
            self._quick = time.perf_counter() - began < _PREFETCH_UNDER_S
        self._show(run, job.explanation(), timeline)

    def _open(self, run: _Run, entry: Entry) -> Timeline:
        if not self._opened or self._opened[0] is not entry:
            self._opened, self._quick, self._sheet = None, None, (None, "")
            self._prefetched.clear()
            blank = dict.fromkeys(["_sheet", "_snapshot", "_sound", "_effect", "_overview"])
            blank["explanation"] = None
            self._outlet.publish(_status=self._status(run, "working", "Opening…"), **blank)
            self._opened = entry, Timeline(entry.take(self._classifier))
        return self._opened[1]

    def _show(self, run: _Run, e: Explanation, timeline: Timeline | None) -> None:
        traits: dict[str, Any] = {}
        if self._sheet[0] != (timeline, run.patches):
            self._sheet = (timeline, run.patches), uuid.uuid4().hex
            self._sent.clear()
            enhance = self._classifier.enhance if self._classifier else None
            sheet = presenting.sheet(e, self._sheet[1], enhance)
            traits["_sheet"] = {**sheet, **timeline.axis} if timeline else sheet
        key, done, total = self._sheet[1], len(e.results), len(e.patches)
        snapshot = presenting.snapshot(e, key, run.number)
        if timeline and timeline.long and (done == total or "_sheet" in traits):
            traits["_overview"] = timeline.overview(e.coi)
        status = self._status(
            run, "working", f"Explaining patch {done + 1} of {total}…", done / total
        )
        if done == total:
            status = self._status(run, "ready", progress=1)
        run.shown, run.stems = e, {p["part"]: p["index"] for p in snapshot["patches"] if p["part"]}
        self._outlet.publish_scores(e, **traits, _snapshot=snapshot, _status=status)
        # The sound follows the paint.
        if done and self._sound_of != key:
            self._sound_of = key
            self._outlet.publish(_sound=presenting.sound(e, key))
        if done == total:
            self._outlet.publish(explanation=e)
            run.done = True

    def _unanswered(self, run: _Run) -> bool:
        """Whether the selection has changed, and lies in patches that are done."""
        chosen, e = self.wish.chosen, run.shown
        if run.error or not e or run.answered == chosen:
            return False
        if run.done or chosen.top or not e.results:
            return run.done
        reached = e.frame_edges_s[e.columns(e.patches[len(e.results) - 1]).stop]
        if chosen.box:
            return bool(chosen.box[1] <= reached)
        return all(patch <= e.results[-1].index for patch, _ in chosen.selected)

    def _answer(self, run: _Run) -> None:
        chosen, e = self.wish.chosen, run.shown
        ask = self._opened[1].engine.effect if self._opened else None
        assert e
        try:
            if chosen.top:
                cells = top_cells(e, chosen.top)
            else:
                cells = e.box(*chosen.box) if chosen.box else e.mask(chosen.selected)
            answer = presenting.effect(e, run.number, chosen, cells, ask)
        except AebanoError as error:
            answer = presenting.no_effect(run.number, chosen, str(error))
        self._outlet.publish(_effect=answer)
        run.answered = chosen

    def _check(self, run: _Run) -> None:
        def publish(message: str, *curves: protocol.Curve) -> None:
            found = protocol.Faithfulness(request=run.number, message=message, curves=[*curves])
            self._outlet.publish(_faithfulness=found)

        def checkpoint() -> None:
            # The check cannot be resumed, so clicks are served from within it.
            self._stay_current(run)
            self._urgent(run)

        assert run.shown
        publish("Checking…")
        try:
            found = faithfulness(run.shown, self._classifier, checkpoint=checkpoint, progress=False)
        except AebanoError as error:
            publish(str(error))
        else:
            names = {"map": "This map", "loudest": "Loudest first", "random": "Random"}
            curves = (
                protocol.Curve(
                    name=names[name],
                    deletion=curve.deletion.tolist(),
                    insertion=curve.insertion.tolist(),
                    area=curve.area,
                )
                for name, curve in found.curves.items()
            )
            publish(found.verdict, *curves)
        run.to_check = False

    def _idle(self, run: _Run) -> Iterator[None]:
        """What can wait: the stems, the scan of a long clip, and the other methods."""
        for key in run.stems if len(run.stems) <= _STEMS_AHEAD else ():
            if key not in self._sent:
                self.send_stems([key])
                yield
        timeline, e = self._timeline, run.shown
        if not (timeline and e and run.patches):
            return
        due = 0.0
        while timeline.scan():
            if time.perf_counter() >= due:
                self._outlet.publish(_overview=timeline.overview(e.coi))
                due = time.perf_counter() + 3 * _PAINT_EVERY_S
            yield
        if timeline.long:
            self._outlet.publish(_overview=timeline.overview(e.coi))
        if self._prefetch and self._quick:
            yield from self._other_methods(run, timeline, e)

    def _other_methods(self, run: _Run, timeline: Timeline, e: Explanation) -> Iterator[None]:
        def checkpoint() -> None:
            self._stay_current(run)
            if self.errands or run.to_check or not self.current:
                raise _SupersededError

        assert run.patches
        for method in timeline.engine.methods():
            key = method.name, run.patches, e.perturbation
            if method.unavailable or method.depends_on_coi or key in self._prefetched:
                continue
            request: Request = {**run.wish.request, "method": method.name, "layer": None}
            try:
                seconds = timeline.seconds(run.patches)
                for _ in timeline.engine.start(checkpoint=checkpoint, **seconds, **request):
                    yield
            except _SupersededError:
                raise
            except Exception as error:
                # Nobody asked for this method yet. Whoever does will see the failure.
                describe(error)
            self._prefetched.add(key)
