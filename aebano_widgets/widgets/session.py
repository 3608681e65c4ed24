"""What an Explorer's worker does: bring what is shown into line with what is asked for.

The browser and the user's code only ever replace the `Query`. Each `step` does a little of the
most urgent thing that is out of date, so the latest request wins without any queue.
"""

import logging
import re
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ..audio.changes import CHANGES
from ..engine.engine import Engine
from ..engine.explanation import Explanation
from ..engine.methods import applicable, find_method
from ..engine.options import Request
from ..errors import AebanoError, ModelChangedError, SettingError
from ..study.robustness import Robustness, robustness
from ..view import protocol
from ..view.protocol import Chosen, Range
from . import answers
from .clips import Entry, Model
from .screen import Publisher, Screen

_NEARLY_DONE_S = 0.04
# The server drops messages that come much faster than this.
_PAINT_EVERY_S = 0.1
_PREFETCH_UNDER_S = 1.0
_CHECKS_KEPT = 4
_RESTARTS = 3

_log = logging.getLogger("aebano_widgets")


@dataclass(frozen=True)
class Query:
    """All that the controls ask for."""

    source: Entry | Explanation
    position: int
    request: Request
    view: Range | None
    chosen: Chosen


@dataclass
class _Run:
    """One request, from its start until another takes its place."""

    number: int
    query: Query
    patches: range | None = None
    shown: Explanation | None = None
    error: Exception | None = None
    done: bool = False
    answered: tuple[Chosen, int] | None = None
    """The selection whose effect was sent, and the snapshot that it lay in."""
    questions: dict[str, None] = field(default_factory=dict)


@dataclass
class _Opened:
    """What lasts for as long as one clip is shown."""

    source: Entry | Explanation
    screen: Screen
    engine: Engine | None = None
    version: int | None = None
    coi: int | None = None
    """The class that was first explained, which panning must not change."""
    quick: bool | None = None
    computed: set[object] = field(default_factory=set)
    """What was explained to the end, on request or ahead of it."""
    checks: list[protocol.Check] = field(default_factory=list)
    robustness: Robustness | None = None
    swept: object = None
    """What that is of: the patches, the class and the model's version."""


class _SupersededError(Exception):
    """Raised between model batches, to drop work that is no longer the most urgent."""


def describe(error: Exception) -> str:
    """An error as the widget shows it, where no option can be typed."""
    if not isinstance(error, AebanoError):
        _log.debug("The Explorer's work failed", exc_info=error)
        return f"{type(error).__name__}: {error}"
    if re.search(r"\b(channel=|start=|end=|start and end)", str(error)):
        return f"{error} Such options go in a cell: aw.Explorer(path, classifier, ...)."
    return str(error)


class Session:
    def __init__(
        self, publisher: Publisher, query: Query, model: Model | None, *, prefetch: bool
    ) -> None:
        self.query = query
        self.errands: deque[Callable[[], None]] = deque()
        """Short jobs that come before all else."""
        self._publisher, self._model, self._prefetch = publisher, model, prefetch
        self._run: _Run | None = None
        self._count = self._restarts = 0
        self._explaining: Iterator[None] = iter(())
        self._idling: Iterator[None] | None = None
        self._opened: _Opened | None = None
        self._closed = self._doubted = False

    @property
    def run(self) -> _Run | None:
        """The work on the present query, unless it has yet to start."""
        run, query, opened = self._run, self.query, self._opened
        if not run or run.query.source is not query.source or run.query.request != query.request:
            return None
        if opened and opened.source is query.source and run.patches is not None:
            wanted = opened.screen.time.patches(query.view)
            if wanted.start < run.patches.start or wanted.stop > run.patches.stop:
                return None
        return run

    @property
    def current(self) -> bool:
        """Whether all that was asked for is done, or has failed."""
        run = self.run
        return bool(run and run.done and not self._doubted and not self._unanswered(run))

    @property
    def awaits_model(self) -> bool:
        """Whether the clip is on screen, and nothing more can be done until the model is loaded."""
        run = self.run
        return bool(self._model and not self._model.loaded and run and run.patches is not None)

    def step(self) -> bool:
        """Do a little work. False once there is none."""
        run = self.run
        try:
            if self._urgent(run):
                return True
            if run is None:
                self._count += 1
                self._run = _Run(self._count, self.query)
                self._explaining, self._idling = self._explain(self._run), None
            elif not run.done:
                if self.awaits_model:
                    return False
                next(self._explaining, None)
            elif run.questions and not run.error:
                self._answer_question(run)
            else:
                self._idling = self._idling or self._idle(run)
                return not run.error and next(self._idling, False) is None
        except _SupersededError:
            self._idling = None
            if run and not run.done:
                self._run = None
        except Exception as error:
            # A model that is being trained would change for ever.
            self._restarts += 1
            if isinstance(error, ModelChangedError) and self._restarts <= _RESTARTS:
                self._run = None
            else:
                self._fail(error)
        return True

    def send_stems(self, keys: list[str]) -> None:
        if self._opened:
            self._opened.screen.send_stems(keys)

    def ask(self, question: str) -> None:
        """Answer "check", "flip" or "robustness" for the present explanation, once finished."""
        if run := self.run:
            run.questions[question] = None

    def version(self, change: str, amount: float) -> Entry:
        """A point of the robustness curves as a clip."""
        opened = self._opened
        if not (opened and opened.robustness):
            raise SettingError("Those curves were of another clip. Click a point of the new ones.")
        found, kind = opened.robustness, CHANGES[change]
        title = f"{opened.screen.clip.name}, {kind.title.lower()} {kind.text(amount)}"
        return Entry(found.audio(change, amount), {"sr": found.sr}, title)

    def doubt(self) -> None:
        """Have a finished explanation made again if the model has changed since."""
        run = self.run
        self._doubted = bool(run and run.done and not run.error)

    def stop(self) -> None:
        """Make the work in hand end at its next batch."""
        self._closed = True

    def release(self) -> None:
        """Drop unfinished jobs, and with them their threads."""
        self._explaining, self._idling = iter(()), None

    def _urgent(self, run: _Run | None) -> bool:
        """Do one short thing that the user is waiting for, if there is any."""
        opened = self._opened
        if self.errands:
            self.errands.popleft()()
        elif self._doubted:
            try:
                if run and opened and opened.engine and opened.engine.version() != opened.version:
                    self._run = None
            finally:
                self._doubted = False
        elif run and run.shown and opened and self._unanswered(run):
            chosen, number = self.query.chosen, opened.screen.snapshot
            self._publisher.publish(
                _effect=answers.effect(run.shown, number, chosen, opened.engine)
            )
            run.answered = chosen, number
        else:
            return False
        return True

    def _unanswered(self, run: _Run) -> bool:
        """Whether the selection or the picture has changed, and it lies in what is done."""
        chosen, e, opened = self.query.chosen, run.shown, self._opened
        if run.error or not (e and opened and any(chosen)):
            return False
        changed = run.answered != (chosen, opened.screen.snapshot)
        return changed and (run.done or answers.reached(e, chosen))

    def _stay_current(self, run: _Run) -> None:
        if self._closed or self.run is not run:
            raise _SupersededError

    def _say(self, run: _Run, state: str, message: str, **traits: object) -> None:
        status = protocol.Status(request=run.number, state=state, message=message, progress=0)
        self._publisher.publish(_status=status, **traits)

    def _fail(self, error: Exception) -> None:
        if run := self._run:
            run.error, run.done = error, True
            self._say(run, "error", describe(error), explanation=None)

    def _open(self, run: _Run) -> _Opened:
        source, model = run.query.source, self._model
        if self._opened and self._opened.source is source:
            return self._opened
        self._opened = None
        stale = "spectrogram", "snapshot", "audio", "effect", "overview", "checks", "robustness"
        self._say(run, "working", "Opening…", explanation=None, **{f"_{n}": None for n in stale})
        if isinstance(source, Explanation):
            screen = Screen(self._publisher, source.clip, source.span)
            screen.scanned = [source.probabilities]
        else:
            assert model
            clip, enhance = source.take(model), model.loaded.enhance if model.loaded else None
            screen = Screen(self._publisher, clip, source.span(clip), enhance)
        self._opened = _Opened(source, screen)
        return self._opened

    def _explain(self, run: _Run) -> Iterator[None]:
        opened = self._open(run)
        source, screen = opened.source, opened.screen
        run.patches = screen.time.patches(self.query.view)
        if isinstance(source, Explanation):
            result, e = source, source.part(run.patches)
            screen.open(e.patches)
        else:
            if screen.patches != run.patches:
                screen.open([*map(screen.clip.patch, run.patches)])
            assert self._model
            if not self._model.loaded:
                self._say(run, "working", "Loading the model…")
                yield
            opened.engine = opened.engine or source.engine(screen.clip, self._model)
            result = e = yield from self._compute(run, opened, opened.engine)
        self._show(run, screen, e)
        self._publisher.publish(explanation=result)
        run.done, self._restarts = True, 0

    def _compute(
        self, run: _Run, opened: _Opened, engine: Engine
    ) -> Generator[None, None, Explanation]:
        """The explanation, painted along the way if it takes a while."""
        self._say(run, "working", "Explaining…")
        began, request = time.perf_counter(), applicable(run.query.request)
        if (version := engine.version()) != opened.version:
            if opened.version is None:
                self._publisher.publish_model(engine)
            opened.version, opened.coi, opened.screen.scanned = version, None, []
            opened.computed, opened.checks = set(), []
            self._publisher.publish(_checks=None)
        # The top class that is not the rival may be another than the top class.
        automatic = request["coi"] is None and request["rather_than"] is None
        if automatic:
            request["coi"] = opened.coi
        checkpoint = partial(self._stay_current, run)
        job = engine.start(patches=run.patches, checkpoint=checkpoint, **request)
        if automatic:
            opened.coi = job.settings.coi
        if opened.swept != (subject := (run.patches, job.settings.coi, version)):
            opened.robustness, opened.swept = None, subject
            self._publisher.publish(_robustness=None)
        if not opened.screen.snapshot:
            self._show(run, opened.screen, job.explanation())
        # The first picture of the sounds may come from the cache, while the last needs the model.
        key = run.patches, repr(job.settings)
        refines = find_method(job.settings.method).whole_range and key not in opened.computed
        started = due = time.perf_counter()
        for progress in job:
            now = time.perf_counter()
            # A part is worth painting only if the rest will take a while.
            rest_s = (now - started) * (1 - progress) / max(progress, 1e-3)
            slow = refines or (not job.cached and rest_s > _NEARLY_DONE_S)
            if slow and now >= due and progress < 1:
                self._show(run, opened.screen, job.explanation())
                due = time.perf_counter() + _PAINT_EVERY_S
                yield
        opened.computed.add(key)
        if opened.quick is None:
            opened.quick = time.perf_counter() - began < _PREFETCH_UNDER_S
        return job.explanation()

    def _show(self, run: _Run, screen: Screen, e: Explanation) -> None:
        run.shown = e
        screen.show(e, run.number, {**run.query.request, "clip": run.query.position})

    def _answer_question(self, run: _Run) -> None:
        def checkpoint() -> None:
            # These cannot be resumed, so clicks are served from within them.
            self._stay_current(run)
            self._urgent(run)

        e, opened, publish = run.shown, self._opened, self._publisher.publish
        assert e
        assert opened
        assert opened.engine
        question = next(iter(run.questions))
        if question == "flip":
            waiting = "Looking for the least to take out…"
            publish(_flip=protocol.Flip(request=run.number, selected=[], message=waiting))
            flip = answers.flip(e, run.number, opened.engine, checkpoint)
            publish(selected=flip["selected"], box=None, top=None, _flip=flip)
        elif question == "check":
            title = answers.check_title(e)
            others = [one for one in opened.checks if one["title"] != title][: _CHECKS_KEPT - 1]
            publish(_checks=[protocol.Check(title=title, message="Checking…", curves=[]), *others])
            try:
                opened.checks = [answers.check(e, opened.engine, checkpoint), *others]
            finally:
                publish(_checks=opened.checks)
        elif not opened.robustness:
            waiting = "Trying the clip louder, noisier, filtered, moved and in a room…"
            publish(_robustness=protocol.Robustness(label=e.label, message=waiting, sweeps=[]))
            how: dict[str, Any] = {
                "sr": e.sr,
                "coi": e.coi,
                "checkpoint": checkpoint,
                "progress": False,
            }
            curves = None
            try:
                opened.robustness = robustness(e.sound, opened.engine.classifier, **how)
                curves = answers.sweeps(opened.robustness, e.label)
            except AebanoError as error:
                curves = protocol.Robustness(label=e.label, message=str(error), sweeps=[])
            finally:
                publish(_robustness=curves)
        del run.questions[question]

    def _idle(self, run: _Run) -> Iterator[None]:
        """What can wait: the stems, the scan of a long clip, and the other methods."""
        opened = self._opened
        assert opened
        screen, engine = opened.screen, opened.engine
        for key in screen.unsent():
            screen.send_stems([key])
            yield
        due = 0.0
        while engine and screen.scan(engine):
            if time.perf_counter() >= due:
                screen.show_scan()
                due = time.perf_counter() + 3 * _PAINT_EVERY_S
            yield
        screen.show_scan()
        if engine and self._prefetch and opened.quick:
            yield from self._other_methods(run, engine, opened.computed)

    def _other_methods(self, run: _Run, engine: Engine, done: set[object]) -> Iterator[None]:
        def checkpoint() -> None:
            self._stay_current(run)
            if self.errands or run.questions or not self.current:
                raise _SupersededError

        for method in engine.methods():
            key = method.name, run.patches, run.query.request["perturbation"]
            if method.unavailable or method.depends_on_coi or key in done:
                continue
            request = applicable({**run.query.request, "method": method.name})
            try:
                for _ in engine.start(patches=run.patches, checkpoint=checkpoint, **request):
                    yield
            except _SupersededError:
                raise
            except Exception as error:
                # Nobody asked for this method yet. Whoever does will see the failure.
                describe(error)
            done.add(key)
