"""Which patches of a clip are explained for a view, and the scan of a long one."""

import numpy as np

from ..arrays import Floats
from ..engine.engine import Engine
from ..view import moments
from ..view.protocol import Axis, Overview, Range

WHOLE_S = 64.0
"""A clip up to this long is explained whole, and no view of a longer one is wider."""
_MOST_PATCHES = 128
_HOME_S = 10.0


class Timeline:
    """One clip on the view's time axis."""

    def __init__(self, engine: Engine) -> None:
        self.engine, clip, span = engine, engine.clip, engine.span
        self._patch_s = clip.patch_s
        self._frame_s = clip.frontend.hop / clip.sr
        self._lag_s = clip.frontend.lag * self._frame_s
        most = min(max(int(WHOLE_S / self._patch_s), 2), _MOST_PATCHES)
        self.long = len(span) > most
        first = min(max(round(_HOME_S / self._patch_s), 1), most)
        home = self._times(span[:first] if self.long else span)
        self.axis = Axis(limits=self._times(span), home=home, max_span=most * self._patch_s)
        self.coi: int | None = None
        """The class that was first explained, which panning must not change."""
        self._scanned: list[Floats] = []

    def patches(self, view: Range | None) -> range:
        """The patches to explain for a view."""
        span = self.engine.span
        if not self.long:
            return span
        shown = fit(view, self.axis)
        start, end = ((time - self._lag_s) / self._patch_s for time in shown)
        first = min(int(start + 1e-6), span.stop - 1)
        return range(first, min(max(int(np.ceil(end - 1e-6)), first + 1), span.stop))

    def seconds(self, patches: range) -> dict[str, float]:
        """`start` and `end` that make the engine explain these patches."""
        return {"start": patches.start * self._patch_s, "end": patches.stop * self._patch_s}

    def scan(self) -> bool:
        """Predict one more batch of a long clip. False if there is none left."""
        done = sum(map(len, self._scanned))
        size = self.engine.classifier.batch_size(self.engine.clip.window)
        batch = self.engine.span[done : done + size] if self.long else range(0)
        if batch:
            self._scanned.append(self.engine.predict(batch).probabilities.astype(np.float32))
        return bool(batch)

    def overview(self, coi: int) -> Overview:
        known = np.concatenate([[], *(batch[:, coi] for batch in self._scanned)])
        centres = (np.array(self.engine.span) + 0.5) * self._patch_s + self._lag_s
        label = self.engine.classifier.labels[coi]
        return moments.overview(label, known, centres, _HOME_S)

    def _times(self, patches: range) -> Range:
        clip = self.engine.clip
        stop = min(patches.stop * clip.window, max(clip.n_frames, clip.window))
        return patches.start * self._patch_s + self._lag_s, stop * self._frame_s + self._lag_s


def fit(view: Range | None, axis: Axis) -> Range:
    """The seconds that are shown when `view` is asked for, as in js/src/viewport.ts."""
    (start, end), (low, high) = view or axis["home"], axis["limits"]
    span = min(end - start, high - low, axis["max_span"])
    start = min(max(start, low), high - span)
    return start, start + span
