"""The survey view's charts. Each is a list of spots, which lead to the features behind them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from html import escape
from typing import Any

import ipywidgets
import numpy as np
import pandas as pd
from matplotlib.colors import to_rgba

from ..engine.results import KINDS
from ..errors import AudioError
from ..study.survey import Survey
from ..study.survey.findings import BINS, STRONG, Case
from ..study.survey.shortcuts import NONE_FOUND
from ..view import survey_gallery
from ..view.colours import ACCENT, OPPOSES, SUPPORTS, as_hex, tint
from ..view.confusions import shades
from ..view.labels import hz_ticks, shorten
from ..view.survey_plots import (
    BIN_MIDDLES,
    KIND_COLOURS,
    NPIR_AXIS,
    NPIRP_AXIS,
    SCORES,
    common_classes,
    confusions_of,
    opacity,
    peak,
)
from .survey_canvas import INK, Canvas, Span, Ticks
from .survey_style import box, faint

_SCORE_TICKS: Ticks = {-1: "-1", -0.5: "-0.5", 0: "0", 0.5: "0.5", 1: "1"}
_SHARE_TICKS: Ticks = {n / 4: f"{n / 4:.0%}" for n in range(5)}
_MOST_NUMBERS = 400
_MOST_CARDS = 10


@dataclass(frozen=True)
class Spot:
    """Something to pick, with a click or from the menu, and where it is drawn."""

    title: str
    cases: Callable[[], list[Case]]
    canvas: Canvas | None = None
    x: Span = (0, 0)
    y: Span = (0, 0)


@dataclass
class Chart:
    """What to draw, and whom to tell which of its spots was clicked. A function below fills it."""

    survey: Survey
    method: str
    coi: str | None
    pick: Callable[[int | None], None]
    spots: list[Spot] = field(default_factory=list)
    figures: list[Any] = field(default_factory=list)
    caption: str = ""

    def classes(self) -> list[str]:
        if self.coi is not None:
            return [self.coi]
        common = common_classes(self.survey)
        if len(common) < len(self.survey.findings.classes()):
            self.caption = f" These are the {len(common)} commonest classes; the menu has all."
        return common

    def say(self, caption: str) -> None:
        self.caption = caption + self.caption

    def canvas(self, x: Span, y: Span, reach: float = 0, **options: Any) -> Canvas:
        """A click picks the nearest spot that is no further away than `reach` of the height."""

        def clicked(across: float, up: float) -> None:
            own = [nth for nth, spot in enumerate(self.spots) if spot.canvas is canvas]
            spans = np.array([(self.spots[n].x, self.spots[n].y) for n in own]).reshape(-1, 2, 2)
            # A plot is about three times as wide as it is high.
            scale = np.array([3 / np.ptp(x), 1 / np.ptp(y)])
            outside = np.abs([across, up] - spans.mean(2)) - np.ptp(spans, axis=2) / 2
            away = np.hypot(*(outside.clip(0) * scale).T)
            middle = np.hypot(*(([across, up] - spans.mean(2)) * scale).T)
            near = away.min(initial=np.inf) <= reach + 1e-9
            self.pick(own[np.lexsort((middle, away))[0]] if near else None)

        canvas = Canvas(x, y, clicked, **options)
        return canvas

    def rows(self, names: list[str], x: Span, height: int, **options: Any) -> Canvas:
        """A row for each name. Row i spans -i - 1 to -i, so that the first is on top."""
        options = {"left": _room(names), "height": height * len(names)} | options
        canvas = self.canvas(x, (-len(names), 0), **options)
        ticks = {-row - 0.5: shorten(name) for row, name in enumerate(names)}
        canvas.axis("y", ticks, grid_lines="none")
        return canvas

    def button(self, text: str, spot: Spot) -> Any:
        button, nth = ipywidgets.Button(description=text, tooltip=spot.title), len(self.spots)
        button.on_click(lambda _: self.pick(nth))
        self.spots.append(spot)
        return button


def _room(names: list[str]) -> int:
    return 20 + 7 * max(len(shorten(name)) for name in names)


def shortcuts(c: Chart) -> None:
    found, rows = c.survey.shortcuts(), []
    for row in found[(found["label"] == c.coi) | (c.coi is None)].itertuples():
        cases = partial(c.survey.findings.in_clips, c.method, row.clips, row.kind)
        button = c.button("Open clips", Spot(f"{row.label}: {row.kind}", cases))
        text = ipywidgets.HTML(f"<b>{row.strength:.2f}</b>&ensp;{escape(row.sentence)}")
        rows.append(box(ipywidgets.HBox, [button, text], "finding"))
    c.figures = [box(ipywidgets.VBox, rows, "findings")]
    c.say(
        "Strongest first. The number is the share of answers that the cue changed, out of 1."
        if rows
        else NONE_FOUND
    )


def evidence(c: Chart) -> None:
    table = c.survey.evidence()
    table = table[table.index.isin(c.classes())]
    if table.empty:
        return c.say("In none of these clips does a sound carry the class.")
    names, shares = list(table.index), table[list(KINDS)].to_numpy()
    canvas, ends = c.rows(names, (0, 1), 26), shares.cumsum(1)
    canvas.axis("x", _SHARE_TICKS, "Share of the evidence")
    rows, kinds = np.nonzero(shares)
    sizes, right = shares[rows, kinds], ends[rows, kinds]
    canvas.boxes(right - sizes, right, -rows - 0.88, -rows - 0.12, [KIND_COLOURS[k] for k in kinds])
    texts = [
        f"{KINDS[kind]} {size:.0%}" if size > 0.13 else f"{size:.0%}" if size > 0.04 else ""
        for kind, size in zip(kinds, sizes, strict=True)
    ]
    canvas.texts(right - sizes / 2, -rows - 0.5, texts, colors=["#111"])
    for row, kind, size, end in zip(rows.tolist(), kinds, sizes, right, strict=True):
        cases = partial(c.survey.findings.in_kind, names[row], KINDS[kind])
        title = f"{names[row]}: {KINDS[kind]}, {size:.0%}"
        c.spots.append(Spot(title, cases, canvas, (end - size, end), (-row - 1, -row)))
    c.figures = [canvas.figure()]
    c.say(
        "From the left: events, steady tones, background and silence. Click a part to open the "
        "clips that lean on it most."
    )


def gallery(c: Chart) -> None:
    survey, cards = c.survey, []
    if c.coi is None:
        labels = sorted(survey.findings.classes()[:_MOST_CARDS])
        sounds = pd.concat([survey.gallery(label, 1)[:1] for label in labels])
    else:
        sounds = survey.gallery(c.coi, _MOST_CARDS // 2)
    for sound in sounds.rename(columns={"class": "label"}).itertuples():
        try:
            html = survey_gallery.card(survey, sound)
        except AudioError as error:
            html = faint(str(error))
        name = sound.label if c.coi is None else sound.role.capitalize()
        cases = partial(survey.findings.in_clips, "sounds", [sound.clip])
        button = c.button(name, Spot(f"{name}: {survey_gallery.describe(sound)}", cases))
        cards.append(box(ipywidgets.VBox, [button, ipywidgets.HTML(html)], "sound"))
    c.figures = [box(ipywidgets.HBox, cards, "sounds")]
    what = "Each class's most typical evidence; choose a class for more, and for its odd ones."
    c.say(
        f"{what if c.coi is None else 'The strongest sound of some clips.'} A player has what is "
        "in the box, turned up, and a button opens the sound as it was scored."
        if cards
        else "In none of these clips does a sound carry the class."
    )


def distributions(c: Chart) -> None:
    findings = c.survey.findings
    for score, shares in findings.histograms(c.method, c.coi).items():
        top = 1.06 * shares.max() or 1
        canvas = c.canvas((-1, 1), (0, top), height=200, left=42, top=40)
        step = next(step for step in (0.02, 0.05, 0.1, 0.25) if top / step < 6)
        canvas.axis("x", _SCORE_TICKS, "nPIR", grid_lines="none")
        canvas.axis("y", {y: f"{y:.0%}" for y in np.arange(0, top, step).tolist()})
        canvas.boxes(BINS[:-1] + 0.006, BINS[1:] - 0.006, 0, shares, as_hex(tint(BIN_MIDDLES)))
        c.figures.append(canvas.figure(SCORES[score]))
        for at in np.flatnonzero(shares):
            title = f"{SCORES[score]}, nPIR {BINS[at]:.1f} to {BINS[at + 1]:.1f} ({shares[at]:.1%})"
            cases = partial(findings.in_bin, c.method, c.coi, score, int(at))
            c.spots.append(Spot(title, cases, canvas, (BINS[at], BINS[at + 1]), (0, top)))
    strong = findings.strong_share(c.method, c.coi)
    share = "" if np.isnan(strong) else f"{strong:.0%} of the features have nPIR ≥ {STRONG}. "
    c.say(share + "Click a bar to open its features.")


def scatter(c: Chart) -> None:
    points = c.survey.findings.points(c.method, c.coi)[::-1]
    x, y, counts = (points[name].to_numpy() for name in ("npir", "npirp", "count"))
    canvas = c.canvas((-1.03, 1.03), (-1.08, 1.08), 0.1, height=300, left=56)
    canvas.axis("x", _SCORE_TICKS, NPIR_AXIS)
    canvas.axis("y", _SCORE_TICKS, NPIRP_AXIS)
    if len(points):
        canvas.points(x, y, colors=as_hex(tint(x)), opacities=opacity(counts), default_size=36)
    for feature, across, up, count in points.itertuples():
        near = f", one of {count:,} features here" if count > 1 else ""
        frame = (across - 0.014, across + 0.014), (up - 0.04, up + 0.04)
        cases = partial(c.survey.findings.cases, [feature])
        c.spots.append(Spot(f"nPIR {across:+.2f}, nPIRP {up:+.2f}{near}", cases, canvas, *frame))
    c.figures = [canvas.figure()]
    c.say(
        f"{counts.sum():,} features; a more solid point stands for more. Those at the top right "
        "matter to this class and no other. Click a point to open it."
    )


def bands(c: Chart) -> None:
    names, edges = c.classes(), c.survey.manifest.edges_hz
    table = c.survey.bands(c.method).loc[names]
    profiles, count = table.to_numpy(), table.shape[1]
    canvas = c.rows(names, (0, count), max(24, min(340 // len(names), 200)))
    canvas.axis("x", {at + 0.5: text for at, text in hz_ticks(table.columns, 16).items()}, "Hz")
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
    for (row, band), value in np.ndenumerate(profiles):
        title = f"{names[row]}, {edges[band]:,.0f} to {edges[band + 1]:,.0f} Hz ({value:+.3g})"
        cases = partial(c.survey.findings.in_band, c.method, names[row], band)
        c.spots.append(Spot(title, cases, canvas, (band, band + 1), (-row - 1, -row)))
    c.figures = [canvas.figure()]
    c.say(
        "Green bands support a class and orange ones oppose it. Each class has its own scale"
        f"{', and a triangle marks its peak' if peaks else ''}. "
        "Click a band to open the clips that use it most."
    )


def silence(c: Chart) -> None:
    table = c.survey.silence(c.method).loc[c.classes()].sort_values("share", ascending=False)
    names, rows = list(table.index), -np.arange(len(table)) - 0.5
    canvas = c.rows(names, (0, 1), 26)
    canvas.axis("x", _SHARE_TICKS, "Near-silent cells")
    canvas.boxes(0, table["share"], rows - 0.32, rows + 0.32, [SUPPORTS] * len(names))
    canvas.points(table["area"].to_numpy(), rows, marker="diamond", colors=[INK], default_size=40)
    for row, (name, share, area, _) in enumerate(table.itertuples()):
        title = f"{name}, {share:.0%} of its support on {area:.0%} of the cells"
        cases = partial(c.survey.findings.in_silence, c.method, name)
        c.spots.append(Spot(title, cases, canvas, (0, 1), (-row - 1, -row)))
    c.figures = [canvas.figure()]
    c.say(
        "A bar is the share of a class's support that falls on near-silent cells, and a diamond "
        "their share of all cells. Click a class to open the clips that lean on silence most."
    )


def confusions(c: Chart) -> None:
    every, table = c.survey.confusions(), confusions_of(c.survey, [] if c.coi is None else [c.coi])
    labels, predicted, counts = list(table.index), list(table.columns), table.to_numpy()
    picture = np.tile(to_rgba(ACCENT), (*counts.shape, 1))
    picture[..., 3] = 0.05 + 0.6 * shades(counts)
    height, bottom = max(16, min(300 // len(labels), 40)), 30 + round(0.62 * _room(predicted))
    canvas = c.rows(labels, (0, len(predicted)), height, bottom=bottom, picture=picture)
    slanted = {"tick_rotate": -40, "tick_style": {"text-anchor": "end"}, "grid_lines": "none"}
    ticks = {column + 0.5: shorten(name) for column, name in enumerate(predicted)}
    canvas.axis("x", ticks, "Predicted", **slanted)
    rows, columns = np.nonzero(counts)
    totals = every.sum(axis=1)
    for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
        label, heard = labels[row], predicted[column]
        title = f"{label} heard as {heard} ({counts[row, column]:,} of {totals[label]:,})"
        cases = partial(c.survey.findings.in_confusion, c.method, label, heard)
        c.spots.append(Spot(title, cases, canvas, (column, column + 1), (-row - 1, -row)))
    # Text is slow to draw. Past a limit the rarest confusions have only their shade.
    most = np.argsort(-counts[rows, columns], kind="stable")[:_MOST_NUMBERS]
    rows, columns = rows[most], columns[most]
    size = 11 if len(predicted) <= 25 else 9
    canvas.texts(columns + 0.5, -rows - 0.5, [*map(str, counts[rows, columns])], default_size=size)
    c.figures = [canvas.figure(max_width=f"{_room(labels) + 20 + max(64 * len(predicted), 120)}px")]
    c.say(f"A row is a label. {_accuracy(every)} Click a cell to open its clips.")


def _accuracy(counts: pd.DataFrame) -> str:
    """Only a clip whose label is one of the model's classes can be right or wrong."""
    known = counts[counts.index.isin(counts.columns)].to_numpy()
    right, total, rest = np.trace(known), known.sum(), counts.to_numpy().sum() - known.sum()
    if not total:
        return "The model's class names are not the data's, so no answer is right or wrong."
    text = f"{right:,} of {total:,} labelled clips were given their label ({right / total:.1%})."
    return text + (f" Another {rest:,} have a label that the model lacks." if rest else "")


CHARTS: dict[str, tuple[str, Callable[[Chart], None]]] = {
    "shortcuts": ("Shortcuts", shortcuts),
    "evidence": ("Evidence", evidence),
    "gallery": ("Gallery", gallery),
    "bands": ("Bands", bands),
    "silence": ("Silence", silence),
    "confusions": ("Confusions", confusions),
    "distributions": ("Scores", distributions),
    "scatter": ("Precision", scatter),
}
