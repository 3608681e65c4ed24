"""The anywidget: a whole Explorer but for the bqplot figure."""

import atexit
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import anywidget
import numpy as np
import traitlets

from ..engine.explanation import Explanation
from ..engine.job import resolve
from ..engine.methods import find_method
from ..errors import SettingError
from ..models.classifier import Classifier
from ..view import payloads, protocol
from ..view.page import STATIC
from ..view.protocol import Chosen, FeatureId
from ..view.time_axis import fit
from .controls import SETTINGS, Controls
from .playlist import Entry
from .session import Session, Wish, describe
from .uploads import Uploads
from .worker import Worker

_SELECTION: dict[str, Any] = {"selected": [], "box": None, "top": None}
_WISHES = {*SETTINGS, *_SELECTION, "clip", "view_range", "_axis"}


def _published() -> Any:
    return traitlets.Any().tag(sync=True)


def _cells(e: Explanation, feature: FeatureId) -> Any:
    """The feature's mask within its patch, or None if the explanation has no such feature."""
    nth = feature[0] - e.patches[0].index
    if not (0 <= nth < len(e.results) and feature[1] <= len(e.results[nth].npir)):
        return None
    return e.results[nth].feature_map == feature[1]


class Panel(anywidget.AnyWidget, Controls):  # type: ignore[misc]
    """Holds the traits, and passes between the browser, the user's code and the session.

    Three threads meet here, so every change is made inside `changing`.
    """

    _esm = (STATIC / "explorer.js").read_text("utf-8")
    _css = (STATIC / "explorer.css").read_text("utf-8")

    _status = _published()
    _sheet = _published()
    _snapshot = _published()
    _sound = _published()
    _effect = _published()
    _overview = _published()
    _faithfulness = _published()
    _axis = _published()
    explanation = traitlets.Any()

    def __init__(
        self,
        clips: list[Entry] | Explanation,
        classifier: Classifier | None,
        controls: dict[str, Any],
        *,
        prefetch: bool,
    ) -> None:
        self._lock = threading.RLock()
        self._depth = 0
        self._news: list[Any] = []
        self.listeners: list[Callable[[Any], None]] = []
        """Told of each change once the lock is free, so they may run the user's observers."""
        self._uploads = Uploads()
        self._chosen_in: Explanation | None = None
        self._sources: list[Any]
        self._session: Session | None = None
        self._saved = clips if isinstance(clips, Explanation) else None
        if isinstance(clips, Explanation):
            self._sources, self.classifier = [clips], None
            catalog = payloads.catalog(clips, has_kernel=True)
            controls |= payloads.controls(clips)
        else:
            engine = clips[0].open(classifier)
            self._sources, self.classifier = clips, engine.classifier
            resolve(engine.prober, {n: controls[n] for n in SETTINGS})
            catalog = payloads.live_catalog(engine, self._names())
        # Checked on their own first, as a widget that fails halfway would leave its comm open.
        checked = Controls(_catalog=catalog, **controls)
        if self._saved:
            self._saved.masks(checked.selected)
        status = protocol.Status(request=0, state="working", message="Explaining…", progress=0)
        given = {name: getattr(checked, name) for name in controls}
        super().__init__(_catalog=catalog, _status=status, **given)
        self._reveal()
        self._worker = Worker(self._step)
        prefetch = prefetch and not self._worker.inline
        self._session = Session(self, self._wish(), self.classifier, prefetch=prefetch)
        self.on_msg(self._receive)
        # A thread that is inside TensorFlow when Python exits can abort the process.
        atexit.register(self._halt)

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Change traits as one step. The session hears of it at the end, and then the observers."""
        with self._lock:
            self._depth += 1
            try:
                yield
            finally:
                self._depth -= 1
                news, session = [], self._session
                if not self._depth:
                    news, self._news = self._news, []
                wished = any(change["name"] in _WISHES for change in news)
                if session and wished:
                    session.wish = self._wish()
        if wished:
            self.start()
        for change in news:
            for listener in self.listeners:
                listener(change)

    def start(self) -> None:
        self._worker.wake()

    def wait(self, timeout: float | None = None) -> bool:
        session = self._session
        return not session or self._worker.wait(lambda: session.current, timeout)

    @property
    def error(self) -> Exception | None:
        run = self._session and self._session.run
        return run.error if run else None

    @property
    def shown(self) -> Explanation | None:
        """The explanation of the present settings, as far as it has got."""
        run = self._session and self._session.run
        return run.shown if run else None

    def existing(self, clicked: list[FeatureId]) -> list[FeatureId]:
        """Those features that exist: the browser may still have shown those of earlier settings."""
        e = self._finished()
        return [feature for feature in clicked if not e or _cells(e, feature) is not None]

    def load(self, clips: list[Entry], *, append: bool = False) -> None:
        if not (self.classifier and self._session):
            raise SettingError("This Explorer has no model. Make a new one for another clip.")
        clips[0].open(self.classifier)
        with self.changing():
            kept = self._sources if append else []
            self._sources = [*kept, *clips]
            with self.hold_sync():
                self._catalog = {**self._catalog, "clips": self._names()}
                self.clip = len(kept)
                self._forget_clip()
            self._session.wish = self._wish()
        self.start()

    def close(self) -> None:
        running = getattr(self, "_session", None) is not None
        if running:
            atexit.unregister(self._halt)
            self._halt()
            self._status = protocol.Status(request=0, state="closed", message="", progress=0)
        super().close()
        if running:
            self._sources, self._uploads, self.classifier = [], Uploads(), None
            self._sheet = self._snapshot = self._sound = self._effect = None
            self._saved = self._chosen_in = None

    def _halt(self) -> None:
        session, self._session = self._session, None
        if session:
            session.stop()
            self._worker.close()
            session.release()

    # From the browser.

    def set_state(self, sync_data: dict[str, Any]) -> None:
        with self.changing():
            super().set_state(sync_data)

    def _receive(self, _widget: object, message: dict[str, Any], buffers: list[Any]) -> None:
        session = self._session
        if not session:
            return
        if message["type"] == "parts":
            session.errands.append(partial(session.send_stems, message["keys"]))
        elif message["type"] == "chunk":
            session.errands.append(
                partial(self._reply, message, partial(self._add, message, buffers))
            )
        elif message["type"] == "check":
            session.check()
        elif message["type"] == "html":
            session.errands.append(partial(self._reply, message, self._page))
        self.start()

    def _reply(self, message: dict[str, Any], work: Callable[[], bytes | None]) -> None:
        try:
            data, error = work(), None
        except Exception as failure:
            data, error = None, describe(failure)
        self.send({"type": "reply", "id": message["id"], "error": error}, [data] if data else [])

    def _add(self, message: dict[str, Any], buffers: list[Any]) -> None:
        fields = (message[name] for name in ("id", "name", "size", "offset"))
        if file := self._uploads.add(*fields, chunk=b"".join(buffers)):  # type: ignore[misc]
            self.load([Entry(file)], append=True)

    def _page(self) -> bytes:
        if not (e := self._finished() and self.explanation):
            raise SettingError("There is no finished explanation to export yet.")
        return str(e.to_html()).encode()

    # From the session.

    def publish(self, **traits: Any) -> None:
        with self.changing(), self.hold_sync():
            for name, value in traits.items() if self._session else ():
                setattr(self, name, value)

    def publish_scores(self, explanation: Explanation, **traits: Any) -> None:
        """Publish, and drop from the selection each feature that is no longer the same cells."""
        e = explanation

        def survives(feature: FeatureId) -> bool:
            now = _cells(e, feature)
            if now is None:
                return not e.finished and feature[0] >= e.patches[0].index + len(e.results)
            return before is None or np.array_equal(now, _cells(before, feature))

        with self.changing():
            before = self._chosen_in
            if self.shown is not e:
                # A later wish has come, and the selection may be meant for its features.
                return self.publish(**traits)
            self.publish(selected=[*filter(survives, self.selected)], **traits)
            self._chosen_in = self._saved or (e if e.finished else before)

    def send_part(self, key: str, part: protocol.Part) -> None:
        arrays = {name: value for name, value in part.items() if isinstance(value, dict)}
        described = {**part, **{name: {**array, "data": ""} for name, array in arrays.items()}}
        buffers = [array["data"] for array in arrays.values()]
        self.send({"type": "part", "key": key, "part": described}, buffers)

    def _step(self) -> bool:
        session = self._session
        return bool(session and session.step())

    # Keeping the traits consistent.

    def _selectable(self, features: list[FeatureId]) -> list[FeatureId]:
        if "selected" in self._property_lock:
            features = self.existing(features)
        elif e := self._saved or self._finished():
            e.masks(features)
        return features

    @traitlets.observe(traitlets.All)
    def _changed(self, change: Any) -> None:
        if not self._session:
            return
        self._news.append(change)
        if change.name == "clip":
            self._forget_clip()
        elif change.name == "selected":
            self._chosen_in = self._saved or self._finished()
        if change.name in _SELECTION and change.new:
            self._deselect(but=change.name)
            self._reveal()

    def _reveal(self) -> None:
        """Only what is in view is sent of a long saved explanation, so go to the selection."""
        if not (self._saved and (self.box or self.selected)):
            return
        time = payloads.time_axis(self._saved)
        start = self.box[0] if self.box else time.start_of(min(self.selected)[0])
        if time.patches((start, start)).start not in time.patches(self.view_range):
            low, high = fit(self.view_range, time.axis)
            self.view_range = start, start + high - low

    def _deselect(self, but: str = "") -> None:
        for name in _SELECTION.keys() - {but}:
            setattr(self, name, _SELECTION[name])

    def _finished(self) -> Explanation | None:
        e = self.shown
        return e if e and e.finished else None

    def _forget_clip(self) -> None:
        self._deselect()
        self.view_range = None
        self.k = self.k if isinstance(self.k, int) else None

    def _names(self) -> list[str]:
        return [entry.name(position) for position, entry in enumerate(self._sources)]

    def _wish(self) -> Wish:
        request = {name: getattr(self, name) for name in SETTINGS}
        if not find_method(self.method).takes_layer:
            request["layer"] = None
        source = self._sources[self.clip]
        view = fit(self.view_range, self._axis) if self._axis else self.view_range
        return Wish(source, request, view, Chosen(tuple(self.selected), self.box, self.top))
