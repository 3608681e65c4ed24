"""The clip that is open, and what the browser has been sent of it, so that each thing goes once."""

import itertools
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from ..arrays import Floats
from ..audio.clip import Clip, Patch
from ..engine.engine import Engine
from ..engine.explanation import Explanation
from ..view import payloads, protocol
from ..view.time_axis import TimeAxis

_numbers = itertools.count(1)


class Publisher(Protocol):
    """Where a session's results go."""

    def publish(self, **traits: Any) -> None: ...

    def publish_scores(self, explanation: Explanation, **traits: Any) -> None: ...

    def publish_model(self, engine: Engine) -> None: ...

    def send_part(self, key: str, part: protocol.Part) -> None: ...


class Screen:
    """One clip's spectrogram, sound and snapshots, and the scan of a long one."""

    def __init__(
        self,
        publisher: Publisher,
        clip: Clip,
        span: range,
        enhance: Callable[[Floats], Floats] | None = None,
    ) -> None:
        self.clip, self.time = clip, TimeAxis(clip, span)
        self._publisher, self._enhance = publisher, enhance
        self.patches = range(0)
        """Those of the spectrogram that is shown."""
        self.snapshot = 0
        """The number of the last one."""
        self.scanned: list[Floats] = []
        """Batches of (patches, classes) probabilities, from the first patch on."""
        self.sent: set[str] = set()
        self._key = ""
        self._shown: Explanation | None = None
        self._stems: dict[str, int] = {}
        self._sounds: dict[str, Any] = {}
        """The keys of the patches' parts and of whole sounds', with what each stands for."""

    def open(self, patches: Sequence[Patch]) -> None:
        """Show and play those patches, which needs no model."""
        self.patches = range(patches[0].index, patches[-1].index + 1)
        self._key, self.sent = uuid.uuid4().hex, set()
        cells = payloads.spectrogram(self.clip, patches, self._key, self.time, self._enhance)
        self._publisher.publish(_spectrogram=cells)
        self._publisher.publish(_audio=payloads.audio(self.clip, patches, self._key))

    def show(self, e: Explanation, request: int, asked: Mapping[str, Any]) -> None:
        """Paint an explanation of the open patches, as far as it has got."""
        self.snapshot = next(_numbers)
        snapshot = payloads.snapshot(e, self._key, asked, request, self.snapshot)
        doing = f"Explaining patch {len(e.results) + 1} of {len(e.patches)}…"
        if snapshot["by_sounds"]:
            doing = "Testing the sounds…"
        status = protocol.Status(
            request=request,
            state="ready" if e.finished else "working",
            message="" if e.finished else doing,
            progress=e.progress,
        )
        self._shown = e
        self._stems = {p["part"]: p["index"] for p in snapshot["patches"] if p["part"]}
        self._sounds = {f["sound"]["part"]: f["id"] for f in snapshot["features"] if f["sound"]}
        self._publisher.publish_scores(e, _snapshot=snapshot, _status=status)
        self.show_scan()

    def scan(self, engine: Engine) -> bool:
        """Predict one more batch of a long clip. False if there is none left."""
        rest = self.time.span[sum(map(len, self.scanned)) :]
        if not (self.time.long and rest):
            return False
        batch = rest[: engine.classifier.batch_size(engine.clip.window)]
        self.scanned.append(engine.predict(batch).probabilities.astype(np.float32))
        return True

    def show_scan(self) -> None:
        """The explained class over as much of a long clip as has been scanned."""
        if self.time.long and (e := self._shown):
            known = np.concatenate([[], *(batch[:, e.coi] for batch in self.scanned)])
            self._publisher.publish(_overview=self.time.overview(e.label, known))

    def unsent(self) -> list[str]:
        """The keys of the stems that are worth sending unasked."""
        few = len(self._stems) <= protocol.SHARED["patches_sent_ahead"]
        return [key for key in self._stems if few and key not in self.sent]

    def send_stems(self, keys: Iterable[str]) -> None:
        for key in keys:
            if self._shown and key in self._stems:
                part = protocol.pack_part(*self._shown.parts(self._stems[key]))
            elif self._shown and key in self._sounds:
                part = payloads.mixed(self._shown, [self._sounds[key]])
            else:
                continue
            self._publisher.send_part(key, part)
            self.sent.add(key)
