"""A recording's patches in time: what may be in view, and where a long one peaks."""

import numpy as np

from ..arrays import Floats
from ..audio.clip import Clip
from .protocol import Axis, Moment, Overview, Range, pack

_WHOLE_S = 64.0
_MOST_PATCHES = 128
_HOME_S = 10.0
_FEWEST_FRAMES = 12
_BINS = 900
_MOMENTS = 5
# Keeps a time that is a patch's border, but for rounding, on that border.
_SLACK_S = 1e-6


class TimeAxis:
    """The patches `span` of a clip.

    A short recording is shown whole. A `long` one opens on its start, and is never all in view.
    """

    def __init__(self, clip: Clip, span: range) -> None:
        frontend, frames, self.span = clip.frontend, clip.frames(span), span
        self.whole = frames.start == 0 and frames.stop >= clip.n_frames
        """Whether that is all of the recording."""
        self._borders = frontend.seconds([*frames[:: clip.window], frames.stop])
        patch_s, times = clip.patch_s, self._borders.tolist()
        most = min(max(int(_WHOLE_S / patch_s), 2), _MOST_PATCHES)
        self.long = len(span) > most
        first = min(max(round(_HOME_S / patch_s), 1), most) if self.long else len(span)
        self.axis = Axis(
            limits=(times[0], times[-1]),
            home=(times[0], times[first]),
            min_span=_FEWEST_FRAMES * frontend.frame_s,
            max_span=most * patch_s,
        )

    def patches(self, view: Range | None) -> range:
        """The patches to show for a view."""
        if not self.long:
            return self.span
        start, end = fit(view, self.axis)
        first, stop = np.searchsorted(self._borders, [start + _SLACK_S, end - _SLACK_S])
        return self.span[first - 1 : stop]

    def start_of(self, patch: int) -> float:
        return float(self._borders[self.span.index(patch)])

    def overview(self, label: str, known: Floats) -> Overview:
        """From a class's probability in the first patches, or in all."""
        times = (self._borders[1:] + self._borders[:-1]) / 2
        p = np.zeros(len(times))
        p[: len(known)] = known
        starts = np.linspace(0, len(p), min(len(p), _BINS), endpoint=False).astype(int)
        peaks = np.round(255 * np.maximum.reduceat(p, starts)).astype(np.uint8)
        moments: list[Moment] = []
        # What barely rises above the recording's usual level is not a moment.
        floor = 0.8 * np.median(known) + 0.2 * p.max() if len(known) else 0
        while len(moments) < _MOMENTS and p.max() > floor:
            best = p.argmax()
            moments.append(Moment(time_s=float(times[best]), p=float(p[best])))
            # Each moment should show something new.
            p[np.abs(times - times[best]) < _HOME_S] = 0
        progress = len(known) / len(times)
        return Overview(label=label, peaks=pack(peaks, 1 / 255), progress=progress, moments=moments)


def fit(view: Range | None, axis: Axis) -> Range:
    """The seconds that are shown when `view` is asked for, as in js/src/viewport.ts."""
    (start, end), (low, high) = view or axis["home"], axis["limits"]
    span = min(max(end - start, axis["min_span"]), high - low, axis["max_span"])
    start = min(max(start, low), high - span)
    return start, start + span
