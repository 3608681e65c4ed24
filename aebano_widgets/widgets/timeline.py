"""The clip that is open: explained a view at a time, or cut from a finished explanation."""

from dataclasses import replace

import numpy as np

from ..arrays import Floats
from ..engine.engine import Engine
from ..engine.explanation import Explanation
from ..view import payloads
from ..view.protocol import Overview
from ..view.time_axis import TimeAxis


class Timeline:
    def __init__(self, source: Engine | Explanation) -> None:
        self.engine = source if isinstance(source, Engine) else None
        self.coi: int | None = None
        """The class that was first explained, which panning must not change."""
        self._scanned: list[Floats] = []
        if isinstance(source, Explanation):
            self.time, self._scanned = payloads.time_axis(source), [source.probabilities]
        else:
            clip, span = source.clip, source.span
            self.time = TimeAxis(clip.frontend, span, clip.window, clip.frames(span).stop)

    def scan(self) -> bool:
        """Predict one more batch of a long clip. False if there is none left."""
        rest = self.time.span[sum(map(len, self._scanned)) :]
        if not (self.engine and self.time.long and rest):
            return False
        batch = rest[: self.engine.classifier.batch_size(self.engine.clip.window)]
        self._scanned.append(self.engine.predict(batch).probabilities.astype(np.float32))
        return True

    def overview(self, e: Explanation) -> Overview:
        """The explanation's class over as much as has been scanned."""
        known = np.concatenate([[], *(batch[:, e.coi] for batch in self._scanned)])
        return self.time.overview(e.label, known)


def within(e: Explanation, patches: range) -> Explanation:
    """That part of a finished explanation."""
    if len(patches) == len(e.patches):
        return e
    rows = slice(patches.start - e.patches[0].index, patches.stop - e.patches[0].index)
    return replace(
        e, patches=e.patches[rows], probabilities=e.probabilities[rows], results=e.results[rows]
    )
