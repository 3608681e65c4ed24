"""The bqplot figure: a ranked bar for each sound, or one for each feature on the time axis."""

from collections.abc import Sequence

import bqplot
import ipywidgets
import numpy as np

from ..view.colours import NEUTRAL, as_hex, tint
from ..view.protocol import SHARED, Feature, FeatureId, Range, Snapshot, Spectrogram

_MARGIN = {"top": 8, "bottom": 8, **SHARED["margins_px"]}
_STYLE = {
    "selected_style": {"stroke": "var(--aw-ink)", "stroke-width": 1.5},
    "unselected_style": {"opacity": 0.55},
    "color_mode": "group",
    "stroke": NEUTRAL,
}


class FeatureBars:
    """Draws snapshots and the selection. The browser's side takes the clicks (parts/bars.ts).

    All bars of one bqplot mark have one width, so a clip's short last patch has a mark of its own.
    """

    def __init__(self) -> None:
        self._time = bqplot.LinearScale(min=0, max=1, allow_padding=False)
        value = bqplot.LinearScale(min=-1, max=1, allow_padding=False)
        self._rank = bqplot.OrdinalScale()
        self._share = bqplot.LinearScale(min=0, max=1, allow_padding=False)
        self.marks = [bqplot.Bars(scales={"x": self._time, "y": value}, **_STYLE) for _ in range(2)]
        self.ranked = bqplot.Bars(
            scales={"x": self._rank, "y": self._share},
            orientation="horizontal",
            padding=0.4,
            **_STYLE,
        )
        self._borders = bqplot.Axis(scale=self._time, tick_style={"display": "none"})
        heights = bqplot.Axis(scale=value, side="left", tick_values=[-1.0, 0, 1], tick_format="d")
        heights.orientation = "vertical"  # bqplot 0.12 needs it; 0.13 warns of it as an argument.
        self.figure = bqplot.Figure(
            marks=[*self.marks, self.ranked],
            axes=[self._borders, heights],
            fig_margin=_MARGIN,
            padding_y=0,
            min_aspect_ratio=0,
            max_aspect_ratio=100,
            # The style sheet sizes it, but bqplot may measure it before that has anything to go by.
            layout=ipywidgets.Layout(height="auto", width="auto", min_width="0", min_height="48px"),
        )
        self.figure.add_class("aw-bars")
        self._ids: list[list[FeatureId]] = [[], [], []]
        self._selected: set[FeatureId] = set()

    def draw(
        self, spectrogram: Spectrogram | None, snapshot: Snapshot | None, view: Range, score: str
    ) -> None:
        """Show the sounds, or the features of the patches in view."""
        if not (spectrogram and snapshot and snapshot["spectrogram"] == spectrogram["id"]):
            for number in range(3):
                self._fill(number, [], [], [], score)
            return
        features, ranked = snapshot["features"], snapshot["by_sounds"]
        self.figure.fig_margin = dict.fromkeys(_MARGIN, 0) if ranked else _MARGIN
        self._draw_sounds(features if ranked else [])
        self._draw_patches([] if ranked else features, spectrogram, view, score)

    def select(self, selected: Sequence[FeatureId]) -> None:
        self._selected = set(selected)
        for mark, ids in zip(self.figure.marks, self._ids, strict=True):
            mark.selected = [i for i, one in enumerate(ids) if one in self._selected] or None

    def _draw_sounds(self, sounds: list[Feature]) -> None:
        shares = [one["sound"]["share"] for one in sounds if one["sound"]]
        # The rows are those of the list of sounds that lies beside the figure.
        self._rank.domain = list(range(max(len(sounds), SHARED["sound_rows"])))[::-1]
        with self._share.hold_sync():
            self._share.min, self._share.max = min([0, *shares]), max([0.1, *shares])
        self._fill(2, sounds, range(len(sounds)), shares, "auto")

    def _draw_patches(
        self, features: list[Feature], spectrogram: Spectrogram, view: Range, score: str
    ) -> None:
        start, step = spectrogram["start_s"], spectrogram["step_s"]
        spans = {
            p["index"]: [start + step * c for c in p["columns"]] for p in spectrogram["patches"]
        }
        spans = {index: s for index, s in spans.items() if s[1] > view[0] and s[0] < view[1]}
        own: dict[int, list[Feature]] = {index: [] for index in spans}
        for feature in features:
            if isinstance(feature["id"], tuple) and feature["id"][0] in own:
                own[feature["id"][0]].append(feature)
        slots = max([8, *(len(some) + 1 for some in own.values())])
        full = max((high - low for low, high in spans.values()), default=0)
        with self._time.hold_sync():
            self._time.min, self._time.max = view
        self._borders.tick_values = [*(low for low, _ in spans.values() if low > view[0]), *view]
        for number, mark in enumerate(self.marks):
            shown, x, slot = [], [], 0.0
            for index, (low, high) in spans.items():
                if (high - low < full - step / 2) == number:
                    slot, count = (high - low) / slots, len(own[index])
                    shown += own[index]
                    x += [(low + high) / 2 + slot * (i - (count - 1) / 2) for i in range(count)]
            with mark.hold_sync():
                # bqplot shares the distance from the first bar to the last evenly among them.
                mark.padding = 1 - 0.8 * slot * len(x) / (x[-1] - x[0]) if len(x) > 1 else 0
                # Where there is room, an outline shows a bar of no height.
                mark.stroke_width = float(slot > (view[1] - view[0]) / 120)
                self._fill(number, shown, x, [one["tint"][score] for one in shown], score)

    def _fill(
        self, number: int, features: list[Feature], x: Sequence[float], y: list[float], score: str
    ) -> None:
        mark = self.figure.marks[number]
        self._ids[number] = ids = [one["id"] for one in features]
        with mark.hold_sync():
            mark.x, mark.y = np.array(x), np.array(y)
            mark.colors = as_hex(tint([one["tint"][score] for one in features] or [0.0]))
            mark.selected = [i for i, one in enumerate(ids) if one in self._selected] or None
