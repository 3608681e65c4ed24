"""The bqplot figure: a bar per feature, on the spectrogram's time axis."""

from collections.abc import Callable, Sequence
from typing import Any

import bqplot
import ipywidgets
import numpy as np

from ..view.colours import NEUTRAL, as_hex, tint
from ..view.protocol import SHARED, FeatureId, Range, Sheet, Snapshot

_MARGIN = {"top": 8, "bottom": 8, **SHARED["margins_px"]}


class FeatureBars:
    """Draws snapshots, and calls `on_select` with the features that a click leaves selected.

    All bars of one bqplot mark have one width, so a clip's short last patch has a mark of its own.
    """

    def __init__(self, on_select: Callable[[list[FeatureId]], None]) -> None:
        self._on_select = on_select
        self._time = bqplot.LinearScale(min=0, max=1, allow_padding=False)
        value = bqplot.LinearScale(min=-1, max=1, allow_padding=False)
        self.marks = [
            bqplot.Bars(
                scales={"x": self._time, "y": value},
                interactions={"click": "select"},
                selected_style={"stroke": "var(--aw-ink)", "stroke-width": 1.5},
                unselected_style={"opacity": 0.55},
                color_mode="group",
                stroke=NEUTRAL,
            )
            for _ in range(2)
        ]
        self._borders = bqplot.Axis(scale=self._time, tick_style={"display": "none"})
        heights = bqplot.Axis(scale=value, side="left", tick_values=[-1.0, 0, 1], tick_format="d")
        heights.orientation = "vertical"  # bqplot 0.12 needs it; 0.13 warns of it as an argument.
        self.figure = bqplot.Figure(
            marks=self.marks,
            axes=[self._borders, heights],
            fig_margin=_MARGIN,
            padding_y=0,
            min_aspect_ratio=0,
            max_aspect_ratio=100,
            layout=ipywidgets.Layout(height="116px", width="auto", min_width="0"),
        )
        self.figure.add_class("aw-bars")
        self._ids: list[list[FeatureId]] = [[], []]
        self._selected: list[FeatureId] = []
        self._showing = False
        for mark in self.marks:
            mark.observe(self._clicked, "selected")

    def draw(self, sheet: Sheet, snapshot: Snapshot, view: Range, score: str) -> None:
        """Show the features of the patches in view."""
        start, step = sheet["start_s"], sheet["step_s"]
        spans = {p["index"]: [start + step * c for c in p["columns"]] for p in sheet["patches"]}
        spans = {index: s for index, s in spans.items() if s[1] > view[0] and s[0] < view[1]}
        patches = [patch for patch in snapshot["patches"] if patch["index"] in spans]
        full = max((high - low for low, high in spans.values()), default=0)
        with self._time.hold_sync():
            self._time.min, self._time.max = view
        self._borders.tick_values = [*(low for low, _ in spans.values() if low > view[0]), *view]
        for number, mark in enumerate(self.marks):
            own = [p for p in patches if (np.ptp(spans[p["index"]]) < full - step / 2) == number]
            slots = max((len(p["features"]) + 1 for p in own), default=0)
            ids, x, y, slot = [], [], [], 0.0
            for patch in own:
                (low, high), features = spans[patch["index"]], patch["features"]
                slot = (high - low) / max(slots, 8)
                for i, feature in enumerate(features):
                    ids.append((patch["index"], i + 1))
                    x.append((low + high) / 2 + slot * (i - (len(features) - 1) / 2))
                    y.append(feature["tint"][score])
            self._ids[number] = ids
            with mark.hold_sync():
                mark.x, mark.y = np.array(x), np.array(y)
                mark.colors = as_hex(tint(y or [0.0]))
                # bqplot shares the distance from the first bar to the last evenly among them.
                mark.padding = 1 - 0.8 * slot * len(x) / (x[-1] - x[0]) if len(x) > 1 else 0
                # Where there is room, an outline leaves a bar of no height something to click.
                mark.stroke_width = float(slot > (view[1] - view[0]) / 120)
                self._mark_selected(number)

    def clear(self) -> None:
        self._ids = [[], []]
        for number, mark in enumerate(self.marks):
            with mark.hold_sync():
                mark.x, mark.y = np.zeros(0), np.zeros(0)
                self._mark_selected(number)

    def select(self, selected: Sequence[FeatureId]) -> None:
        self._selected = list(selected)
        for number in range(len(self.marks)):
            self._mark_selected(number)

    def _mark_selected(self, number: int) -> None:
        chosen = set(self._selected)
        indices = [i for i, feature in enumerate(self._ids[number]) if feature in chosen]
        self._showing = True
        try:
            self.marks[number].selected = indices or None
        finally:
            self._showing = False

    def _clicked(self, change: Any) -> None:
        if self._showing:
            return
        ids = self._ids[self.marks.index(change.owner)]
        clicked = [ids[i] for i in ([] if change.new is None else change.new) if i < len(ids)]
        # bqplot keeps more than one bar only for a click with a modifier.
        others = [f for f in self._selected if f not in ids] if len(clicked) > 1 else []
        self._on_select(others + clicked)
