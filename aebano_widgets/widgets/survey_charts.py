"""The survey view's charts. Each turns a click into the features behind that spot."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgba

from ..study.survey import Survey
from ..study.survey.findings import BINS, STRONG, Case
from ..view.colours import ACCENT, OPPOSES, SUPPORTS, as_hex, tint
from ..view.confusions import shades
from ..view.labels import hz_ticks, shorten
from ..view.survey_plots import (
    BIN_MIDDLES,
    NPIR_AXIS,
    NPIRP_AXIS,
    SCORES,
    common_classes,
    confusions_of,
    opacity,
    peak,
)
from .survey_canvas import INK, Canvas, Ticks

_SCORE_TICKS: Ticks = {-1: "-1", -0.5: "-0.5", 0: "0", 0.5: "0.5", 1: "1"}
_MOST_NUMBERS = 400


@dataclass(frozen=True)
class Subject:
    """What to draw, and whom to tell of a click."""

    survey: Survey
    method: str
    coi: str | None
    pick: Callable[[str, list[Case]], None]

    @property
    def classes(self) -> list[str]:
        return common_classes(self.survey) if self.coi is None else [self.coi]


@dataclass(frozen=True)
class Chart:
    figures: list[Any]
    caption: str


def _cell(position: float, count: int) -> int:
    return min(max(int(position), 0), count - 1)


def _rows(names: list[str]) -> Ticks:
    """Row i spans -i - 1 to -i, so that the first is on top."""
    return {-row - 0.5: shorten(name) for row, name in enumerate(names)}


def _room(names: list[str]) -> int:
    return 20 + 7 * max(len(shorten(name)) for name in names)


def distributions(s: Subject) -> Chart:
    findings, canvases = s.survey.findings, list[Canvas]()

    def histogram(score: str, shares: Any) -> Any:
        top = 1.06 * shares.max() or 1

        def clicked(x: float, _y: float) -> None:
            at = _cell(int(np.searchsorted(BINS, x)) - 1, len(shares))
            for other in canvases:
                other.outline((BINS[at], BINS[at + 1]) if other is canvas else None, (0, top))
            title = f"{SCORES[score]}, nPIR {BINS[at]:.1f} to {BINS[at + 1]:.1f}"
            s.pick(f"{title} ({shares[at]:.1%})", findings.in_bin(s.method, s.coi, score, at))

        canvas = Canvas((-1, 1), (0, top), clicked, height=200, left=42, top=40)
        canvases.append(canvas)
        step = next(step for step in (0.02, 0.05, 0.1, 0.25) if top / step < 6)
        canvas.axis("x", _SCORE_TICKS, "nPIR", grid_lines="none")
        canvas.axis("y", {y: f"{y:.0%}" for y in np.arange(0, top, step).tolist()})
        colours = as_hex(tint(BIN_MIDDLES))
        canvas.boxes(BINS[:-1] + 0.006, BINS[1:] - 0.006, 0, shares, colours)
        return canvas.figure(SCORES[score])

    strong = findings.strong_share(s.method, s.coi)
    share = "" if np.isnan(strong) else f"{strong:.0%} of the features have nPIR ≥ {STRONG}. "
    figures = [histogram(*pair) for pair in findings.histograms(s.method, s.coi).items()]
    return Chart(figures, share + "Click a bar to open its features.")


def scatter(s: Subject) -> Chart:
    points = s.survey.findings.points(s.method, s.coi)
    x, y, counts = (points[name].to_numpy() for name in ("npir", "npirp", "count"))

    def choose(at: int) -> None:
        canvas.outline((x[at] - 0.014, x[at] + 0.014), (y[at] - 0.04, y[at] + 0.04))
        near = f", one of {counts[at]:,} features here" if counts[at] > 1 else ""
        title = f"nPIR {x[at]:+.2f}, nPIRP {y[at]:+.2f}{near}"
        s.pick(title, s.survey.findings.cases([points.index[at]]))

    def nearest(across: float, up: float) -> None:
        # The plot is about three times as wide as it is high.
        distances = np.hypot(3 * (x - across), y - up)
        if distances.min(initial=np.inf) < 0.25:
            choose(int(distances.argmin()))

    canvas = Canvas((-1.03, 1.03), (-1.08, 1.08), nearest, height=300, left=56)
    canvas.axis("x", _SCORE_TICKS, NPIR_AXIS)
    canvas.axis("y", _SCORE_TICKS, NPIRP_AXIS)
    if len(points):
        style = {"colors": as_hex(tint(x)), "opacities": opacity(counts), "default_size": 36}
        mark = canvas.points(x, y, **style)
        mark.on_element_click(lambda _, event: choose(event["data"]["index"]))
    return Chart(
        [canvas.figure()],
        f"{counts.sum():,} features; a darker point stands for more. Those at the top right matter "
        "to this class and no other. Click a point to open it.",
    )


def bands(s: Subject) -> Chart:
    names, edges = s.classes, s.survey.manifest.edges_hz
    table = s.survey.bands(s.method).loc[names]
    profiles, count = table.to_numpy(), table.shape[1]

    def clicked(x: float, y: float) -> None:
        row, band = _cell(-y, len(names)), _cell(x, count)
        canvas.outline((band, band + 1), (-row - 1, -row))
        title = f"{names[row]}, {edges[band]:,.0f} to {edges[band + 1]:,.0f} Hz"
        cases = s.survey.findings.in_band(s.method, names[row], band)
        s.pick(f"{title} ({profiles[row, band]:+.3g})", cases)

    height = len(names) * max(24, min(340 // len(names), 200))
    canvas = Canvas((0, count), (-len(names), 0), clicked, height=height, left=_room(names))
    canvas.axis("x", {at + 0.5: text for at, text in hz_ticks(table.columns, 16).items()}, "Hz")
    canvas.axis("y", _rows(names), grid_lines="none")
    low = np.minimum(profiles.min(1, keepdims=True), 0)
    span = np.maximum(profiles.max(1, keepdims=True), 0) - low
    scale = 0.8 / np.where(span > 0, span, 1)
    zero = -np.arange(len(names))[:, None] - 0.94 - low * scale
    steps = np.tile(np.arange(count + 1.0).repeat(2), (len(names), 1))
    for side, colour in ((np.maximum, SUPPORTS), (np.minimum, OPPOSES)):
        heights = np.pad(side(profiles, 0).repeat(2, axis=1), ((0, 0), (1, 1)))
        canvas.shapes(steps, zero + heights * scale, [colour] * len(names), 0.7)
    if peaks := {row: top for row, top in enumerate(map(peak, profiles)) if top is not None}:
        at = [top + 0.5 for top in peaks.values()], [-row - 0.14 for row in peaks]
        canvas.points(*at, marker="triangle-down", colors=[INK], default_size=18)
    return Chart(
        [canvas.figure()],
        "Green bands support a class and orange ones oppose it. Each class has its own scale"
        f"{', and a triangle marks its peak' if peaks else ''}. "
        "Click a band to open the clips that use it most.",
    )


def silence(s: Subject) -> Chart:
    table = s.survey.silence(s.method).loc[s.classes].sort_values("share", ascending=False)
    names, rows = list(table.index), -np.arange(len(table)) - 0.5
    share, area = table["share"].to_numpy(), table["area"].to_numpy()

    def clicked(_x: float, y: float) -> None:
        row = _cell(-y, len(names))
        canvas.outline((0, 1), (-row - 1, -row))
        title = f"{names[row]}, {share[row]:.0%} of its support on {area[row]:.0%} of the cells"
        s.pick(title, s.survey.findings.in_silence(s.method, names[row]))

    canvas = Canvas((0, 1), (-len(names), 0), clicked, height=26 * len(names), left=_room(names))
    canvas.axis("x", {n / 4: f"{n / 4:.0%}" for n in range(5)}, "Near-silent cells")
    canvas.axis("y", _rows(names), grid_lines="none")
    canvas.boxes(0, share, rows - 0.32, rows + 0.32, [SUPPORTS] * len(names))
    canvas.points(area, rows, marker="diamond", colors=[INK], default_size=40)
    return Chart(
        [canvas.figure()],
        "A bar is the share of a class's support that falls on near-silent cells, and a diamond "
        "their share of all cells. Click a class to open the clips that lean on silence most.",
    )


def confusions(s: Subject) -> Chart:
    every = s.survey.confusions()
    table = confusions_of(s.survey, [] if s.coi is None else [s.coi])
    labels, predicted, counts = list(table.index), list(table.columns), table.to_numpy()

    def clicked(x: float, y: float) -> None:
        row, column = _cell(-y, len(labels)), _cell(x, len(predicted))
        canvas.outline((column, column + 1), (-row - 1, -row))
        pair = labels[row], predicted[column]
        total = every.loc[pair[0]].sum()
        title = f"{pair[0]} heard as {pair[1]} ({counts[row, column]:,} of {total:,})"
        s.pick(title, s.survey.findings.in_confusion(s.method, *pair))

    picture = np.tile(to_rgba(ACCENT), (*counts.shape, 1))
    picture[..., 3] = 0.05 + 0.6 * shades(counts)
    left, cell = _room(labels) + 20, max(16, min(300 // len(labels), 40))
    canvas = Canvas(
        (0, len(predicted)),
        (-len(labels), 0),
        clicked,
        height=cell * len(labels),
        left=left,
        bottom=30 + round(0.62 * _room(predicted)),
        picture=picture,
    )
    slanted = {"tick_rotate": -40, "tick_style": {"text-anchor": "end"}, "grid_lines": "none"}
    canvas.axis("x", {-at: name for at, name in _rows(predicted).items()}, "Predicted", **slanted)
    canvas.axis("y", _rows(labels), "Label", grid_lines="none")
    rows, columns = np.nonzero(counts)
    # Text is slow to draw. Past a limit the rarest confusions have only their shade.
    most = np.argsort(-counts[rows, columns], kind="stable")[:_MOST_NUMBERS]
    rows, columns = rows[most], columns[most]
    size = 11 if len(predicted) <= 25 else 9
    canvas.texts(columns + 0.5, -rows - 0.5, [*map(str, counts[rows, columns])], default_size=size)
    return Chart(
        [canvas.figure(max_width=f"{left + 20 + max(64 * len(predicted), 120)}px")],
        _accuracy(every) + " Click a cell to open its clips.",
    )


def _accuracy(counts: pd.DataFrame) -> str:
    """Only a clip whose label is one of the model's classes can be right or wrong."""
    known = counts[counts.index.isin(counts.columns)].to_numpy()
    right, total, rest = np.trace(known), known.sum(), counts.to_numpy().sum() - known.sum()
    if not total:
        return "The model's class names are not the data's, so no answer is right or wrong."
    text = f"{right:,} of {total:,} labelled clips were given their label ({right / total:.1%})."
    return text + (f" Another {rest:,} have a label that the model lacks." if rest else "")


CHARTS: dict[str, tuple[str, Callable[[Subject], Chart]]] = {
    "distributions": ("Scores", distributions),
    "scatter": ("Precision", scatter),
    "bands": ("Bands", bands),
    "silence": ("Silence", silence),
    "confusions": ("Confusions", confusions),
}
