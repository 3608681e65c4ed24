"""The anywidget: a whole Explorer but for the bqplot figure."""

import atexit
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import anywidget
import traitlets

from ..engine.engine import Engine
from ..engine.explanation import Explanation
from ..engine.methods import default_method, find_method
from ..engine.methods.own_map import OwnMap
from ..engine.options import SETTINGS
from ..errors import SettingError
from ..models.classifier import Classifier
from ..view import export, payloads, protocol, still
from ..view.protocol import Chosen, FeatureId, Range
from ..view.time_axis import TimeAxis, fit
from .clips import Entry, Model
from .controls import Controls
from .selection import Anchors
from .session import Query, Session, describe
from .uploads import Uploads
from .worker import Worker

_SELECTION: dict[str, Any] = {"selected": [], "box": None, "top": None}
_QUERY = {*SETTINGS, *_SELECTION, "clip", "view_range", "_axis"}
_CLASSES = ("coi", "rather_than")
_RECENT_SNAPSHOTS = 8

_running: "weakref.WeakSet[Panel]" = weakref.WeakSet()


@atexit.register
def _halt_all() -> None:
    """A thread that is inside TensorFlow when Python exits can abort the process."""
    for panel in list(_running):
        panel._halt()


def _published() -> Any:
    return traitlets.Any().tag(sync=True)


def _require(engine: Engine | None, method: str) -> None:
    if engine and (reason := find_method(method).unavailable(engine.prober)):
        raise SettingError(f"{method} is unavailable. {reason}")


class Panel(anywidget.AnyWidget, Controls):  # type: ignore[misc]
    """Holds the traits, and passes between the browser, the user's code and the session.

    Three threads meet here, so every change is made inside `changing`.
    """

    _esm = (export.STATIC / "explorer.js").read_text("utf-8")
    _css = (export.STATIC / "explorer.css").read_text("utf-8")

    _status = _published()
    _spectrogram = _published()
    _snapshot = _published()
    _audio = _published()
    _effect = _published()
    _overview = _published()
    _checks = _published()
    _flip = _published()
    _robustness = _published()
    _axis = _published()
    _reveal = _published()
    _seen = traitlets.Any().tag(sync=True, echo_update=False)
    explanation = traitlets.Any()

    def __init__(
        self,
        clips: list[Entry] | Explanation,
        model: Model | None,
        controls: dict[str, Any],
        *,
        prefetch: bool,
    ) -> None:
        self._lock = threading.RLock()
        self._depth = 0
        self._news: list[Any] = []
        self.listeners: list[Callable[[Any], None]] = []
        """Told of each change once the lock is free, so they may run the user's observers."""
        self.model = model
        self._uploads = Uploads()
        self._recent: dict[int, Explanation] = {}
        self._sources: list[Any]
        self._session: Session | None = None
        self._saved = clips if isinstance(clips, Explanation) else None
        self._opening: Engine | None = None
        """Tells which methods apply, until the session has put that in the catalog."""
        if isinstance(clips, Explanation):
            self._sources = [clips]
            catalog = payloads.catalog(clips, has_kernel=True)
            controls |= payloads.controls(clips)
        else:
            assert model
            self._sources, self._opening = clips, clips[0].open(model)
            own_map = clips[0].options.get("relevance") is not None
            catalog = model.catalog(self._names(), own_map=own_map)
            if controls.get("method") is None:
                controls["method"] = OwnMap.name if own_map else default_method(controls)
        # Checked on their own first, as a widget that fails halfway would leave its comm open.
        checked = Controls(_catalog=catalog, **controls)
        _require(self._opening, checked.method)
        if self._saved:
            self._saved.masks(checked.selected)
        status = protocol.Status(request=0, state="working", message="Opening…", progress=0)
        given = {name: getattr(checked, name) for name in controls}
        super().__init__(_catalog=catalog, _status=status, **given)
        self._anchors = Anchors(self.selected, None)
        self._coded = {name: getattr(self, name) for name in _CLASSES}
        """The classes that the user's code chose. One that was clicked is not for the next file."""
        self._left = self._sources[self.clip]
        self._go_to_selection()
        self._worker = Worker(self._step)
        prefetch = prefetch and not self._worker.inline
        self._session = Session(self, self._query(), model, prefetch=prefetch)
        self.on_msg(self._receive)
        _running.add(self)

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
                asked = any(change["name"] in _QUERY for change in news)
                if session and asked:
                    session.query = self._query()
        if asked:
            self.start()
        for change in news:
            for listener in self.listeners:
                listener(change)

    def start(self) -> None:
        self._worker.wake()

    def load_model(self) -> Classifier | None:
        """The classifier. If it has yet to be loaded, that is done here."""
        if not self.model:
            return None
        try:
            classifier = self.model.load()
        except Exception as error:
            self.publish(_status={**self._status, "state": "error", "message": describe(error)})
            raise
        self.start()
        return classifier

    def wait(self, timeout: float | None = None, *, recheck: bool = False) -> bool:
        """Block until all is done that can be. `recheck` asks whether the model is the same."""
        session = self._session
        if session and recheck and not self._worker.is_caller:
            session.doubt()
            self.start()
        return not session or self._worker.wait(
            lambda: session.current or session.awaits_model, timeout
        )

    @property
    def error(self) -> Exception | None:
        run = self._session and self._session.run
        return run.error if run else None

    @property
    def shown(self) -> Explanation | None:
        """The explanation of the present settings, as far as it has got."""
        run = self._session and self._session.run
        return run.shown if run else None

    @property
    def view(self) -> Range:
        """The seconds on screen."""
        axis = self._axis or self._spectrogram
        return fit(self.view_range, axis) if axis else (0, 1)

    def pane(self) -> list[still.Pane]:
        """What is on screen, if there is anything."""
        with self.changing():
            cells, snapshot = self._spectrogram, self._snapshot
            if not cells:
                return []
            snapshot = snapshot if snapshot and snapshot["spectrogram"] == cells["id"] else None
            return [still.Pane(self.title, cells, snapshot, self.view, self._chosen())]

    def page(self, path: str | os.PathLike[str] | None = None) -> str | None:
        """The finished explanation as a page that opens with this selection and look."""
        with self.changing():
            if not (e := self.explanation) or (self._session and not self._finished()):
                raise SettingError("There is no finished explanation to export yet.")
            view = {name: getattr(self, name) for name in [*protocol.DISPLAY, "view_range"]}
            view["selected"], effect = self.selected, self._effect
            answered = effect and Chosen(tuple(effect["selected"]), effect["box"], effect["top"])
            if answered == self._chosen() and self.shown is e:
                view |= {"box": self.box, "top": self.top, "_effect": {**effect, "snapshot": 0}}
        return export.to_html(e, path, view)

    def load(self, clips: list[Entry], *, append: bool = False) -> None:
        if not (self.model and self._session):
            raise SettingError("This Explorer has no model. Make a new one for another clip.")
        clips[0].open(self.model)
        with self.changing():
            kept = self._sources if append else []
            self._sources = [*kept, *clips]
            with self.hold_sync():
                self._catalog = {**self._catalog, "clips": self._names()}
                self.clip = len(kept)
                self._change_clip()
            self._session.query = self._query()
        self.start()

    def close(self) -> None:
        running = getattr(self, "_session", None) is not None
        if running:
            self._halt()
            self._status = protocol.Status(request=0, state="closed", message="", progress=0)
        super().close()
        if running:
            self._sources, self._uploads, self._recent = [], Uploads(), {}
            self._spectrogram = self._snapshot = self._audio = self._effect = None
            self._saved = self.model = self._left = self._opening = None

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
        session, kind = self._session, message["type"]
        calls: dict[str, Callable[[], bytes | None]] = {
            "chunk": partial(self._add_chunk, message, buffers),
            "hear": partial(self._hear, message),
            "explain": partial(self._add_version, message),
            "html": lambda: str(self.page()).encode(),
        }
        if not session:
            return
        if kind == "ping":
            return self._reply(message, lambda: None)
        if kind == "parts":
            session.errands.append(partial(session.send_stems, message["keys"]))
        elif kind in calls:
            session.errands.append(partial(self._reply, message, calls[kind]))
        else:
            session.ask(kind)
        self.start()

    def _reply(self, message: dict[str, Any], work: Callable[[], bytes | None]) -> None:
        try:
            data, error = work(), None
        except Exception as failure:
            data, error = None, describe(failure)
        self.send({"type": "reply", "id": message["id"], "error": error}, [data] if data else [])

    def _add_chunk(self, message: dict[str, Any], buffers: list[Any]) -> None:
        fields = (message[name] for name in ("file", "name", "size", "offset"))
        if file := self._uploads.add(*fields, chunk=b"".join(buffers)):  # type: ignore[misc]
            self.load([Entry(file)], append=True)
            self.publish(**self._coded)

    def _hear(self, message: dict[str, Any]) -> bytes:
        assert self._session
        return self._session.version(message["change"], message["amount"]).audio.tobytes()  # type: ignore[no-any-return]

    def _add_version(self, message: dict[str, Any]) -> None:
        assert self._session
        self.load([self._session.version(message["change"], message["amount"])], append=True)

    # From the session.

    def publish(self, **traits: Any) -> None:
        with self.changing(), self.hold_sync():
            for name, value in traits.items() if self._session else ():
                setattr(self, name, value)

    def publish_scores(self, explanation: Explanation, **traits: Any) -> None:
        """Publish, and keep the selection on its cells."""
        with self.changing():
            self._recent[traits["_snapshot"]["id"]] = explanation
            self._recent = dict([*self._recent.items()][-_RECENT_SNAPSHOTS:])
            anchors = self._anchors
            # If a later query has come, the selection may be meant for its features.
            if self.shown is explanation and not self._saved:
                traits["selected"] = anchors.follow(explanation)
            self.publish(**traits)
            self._anchors = anchors

    def publish_model(self, engine: Engine) -> None:
        classifier = engine.classifier
        methods = [payloads.choice(method, method.unavailable) for method in engine.methods()]
        about = {"classifier": classifier.name, "description": classifier.description}
        with self.changing():
            self.publish(_catalog={**self._catalog, **about, "methods": methods})
            self._opening = None

    def send_part(self, key: str, part: protocol.Part) -> None:
        arrays = {name: value for name, value in part.items() if isinstance(value, dict)}
        described = {**part, **{name: {**array, "data": ""} for name, array in arrays.items()}}
        buffers = [array["data"] for array in arrays.values()]
        self.send({"type": "part", "key": key, "part": described}, buffers)

    def _step(self) -> bool:
        session = self._session
        return bool(session and session.step())

    # Keeping the traits consistent.

    def _usable(self, method: str) -> str:
        if "method" in self._property_lock:
            return method
        _require(self._opening, method)
        for known in self._catalog["methods"]:
            if known["name"] == method and known["unavailable"]:
                raise SettingError(f"{method} is unavailable. {known['unavailable']}")
        return method

    def _selectable(self, features: list[FeatureId]) -> list[FeatureId]:
        e = self._saved or self._finished()
        if "selected" in self._property_lock and not self._saved:
            # The browser may still have shown the features of earlier settings.
            seen = self._recent.get(self._seen)
            self._anchors = Anchors(features if seen else [], seen)
            return self._anchors.follow(self.shown) if self.shown else features if seen else []
        super()._selectable(features)
        if e:
            e.masks(features)
        self._anchors = Anchors([] if self._saved else features, e)
        return features

    @traitlets.observe(traitlets.All)
    def _changed(self, change: Any) -> None:
        if not self._session:
            return
        self._news.append(change)
        if change.name == "clip":
            self._change_clip()
        elif change.name in _CLASSES and change.name not in self._property_lock:
            self._coded[change.name] = change.new
        if change.name in _SELECTION and change.new:
            self._deselect(but=change.name)
            self._go_to_selection()

    def _go_to_selection(self) -> None:
        """Only what is in view is sent of a long saved explanation."""
        e = self._saved
        if not (e and (self.box or self.selected)):
            return
        time = TimeAxis(e.clip, e.span)
        touched = [part.patch.index for part in e.masks(self.selected)]
        if set(touched) & set(time.patches(self.view_range)):
            return
        start = self.box[0] if self.box else time.start_of(touched[0])
        if time.patches((start, start)).start not in time.patches(self.view_range):
            low, high = fit(self.view_range, time.axis)
            self.view_range = start, start + high - low

    def _deselect(self, but: str = "") -> None:
        for name in _SELECTION.keys() - {but}:
            setattr(self, name, _SELECTION[name])

    def _finished(self) -> Explanation | None:
        e = self.shown
        return e if e and e.finished else None

    def _change_clip(self) -> None:
        """Each clip is found where it was left."""
        entry = self._sources[self.clip]
        if entry is not self._left:
            self._left.view_range, self._left = self.view_range, entry
            self._deselect()
            self.view_range = entry.view_range
            if isinstance(self._query().request["k"], dict):
                self.k = None

    def _names(self) -> list[str]:
        return [entry.name(position) for position, entry in enumerate(self._sources)]

    def _chosen(self) -> Chosen:
        return Chosen(tuple(self.selected), self.box, self.top)

    def _query(self) -> Query:
        request = {name: getattr(self, name) for name in SETTINGS}
        view = self.view if self._axis else self.view_range
        return Query(self._sources[self.clip], self.clip, request, view, self._chosen())
