"""What the browser has been sent, so that each thing goes once."""

import uuid
from collections.abc import Callable, Iterable
from typing import Any, Protocol

from ..arrays import Floats
from ..engine.explanation import Explanation
from ..view import payloads, protocol
from .timeline import Timeline


class Outlet(Protocol):
    """Where a session's results go."""

    def publish(self, **traits: Any) -> None: ...

    def publish_scores(self, explanation: Explanation, **traits: Any) -> None: ...

    def send_part(self, key: str, part: protocol.Part) -> None: ...


class Screen:
    """One clip's sheets, snapshots and sound."""

    def __init__(
        self, outlet: Outlet, timeline: Timeline, enhance: Callable[[Floats], Floats] | None
    ) -> None:
        self._outlet, self._timeline, self._enhance = outlet, timeline, enhance
        self.patches = range(0)
        """Those of the sheet that is shown."""
        self._sheet = self._sound_of = ""
        self._shown: Explanation | None = None
        self._stems: dict[str, int] = {}
        self.sent: set[str] = set()

    def show(self, e: Explanation, request: int) -> None:
        """Paint an explanation, as far as it has got."""
        traits: dict[str, Any] = {}
        patches, time = e.span, self._timeline.time
        if patches != self.patches:
            self.patches, self._sheet, self.sent = patches, uuid.uuid4().hex, set()
            traits["_sheet"] = payloads.sheet(e, self._sheet, time, self._enhance)
        if time.long and (e.finished or traits):
            traits["_overview"] = self._timeline.overview(e)
        snapshot, done = payloads.snapshot(e, self._sheet, request), len(e.results)
        status = protocol.Status(
            request=request,
            state="ready" if e.finished else "working",
            message="" if e.finished else f"Explaining patch {done + 1} of {len(patches)}…",
            progress=done / len(patches),
        )
        self._shown = e
        self._stems = {p["part"]: p["index"] for p in snapshot["patches"] if p["part"]}
        self._outlet.publish_scores(e, **traits, _snapshot=snapshot, _status=status)
        # The sound follows the paint.
        if done and self._sound_of != self._sheet:
            self._sound_of = self._sheet
            self._outlet.publish(_sound=payloads.sound(e, self._sheet))

    def unsent(self) -> list[str]:
        """The keys of the stems that are worth sending unasked."""
        few = len(self._stems) <= protocol.SHARED["patches_sent_ahead"]
        return [key for key in self._stems if few and key not in self.sent]

    def send_stems(self, keys: Iterable[str]) -> None:
        for key in keys:
            if self._shown and key in self._stems:
                part = protocol.pack_part(*self._shown.parts(self._stems[key]))
                self._outlet.send_part(key, part)
                self.sent.add(key)
