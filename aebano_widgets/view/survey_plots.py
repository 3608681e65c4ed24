"""A survey's static figures, and the scales that they share with its widget."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from ..arrays import Floats
from ..engine.methods import find_method
from ..errors import DataError, as_list, one_of, unknown
from ..study.survey.findings import BINS, STRONG
from ..study.survey.result import Survey
from . import confusions as matrix
from .colours import OPPOSES, SUPPORTS, tint
from .figure import Plot
from .labels import hz_ticks, shorten

KINDS = ("distributions", "evidence", "scatter", "bands", "silence", "confusions")
BIN_MIDDLES = (BINS[1:] + BINS[:-1]) / 2
MAX_CLASSES = 50
KIND_COLOURS = ["#7fb2e5", "#f2b84b", "#a9cfb4", "#c9c3d6"]
"""For events, tones, background and silence. Black text can be read on each."""
NPIR_AXIS = "nPIR: how much a feature supports the class"
NPIRP_AXIS = "nPIRP: that class alone"
SCORES = {
    "minimum": "Lowest in each patch",
    "maximum": "Highest in each patch",
    "all": "All features",
}
_TICKS = [-1, -0.5, 0, 0.5, 1], ["-1", "", "0", "", "1"]


def plot(
    survey: Survey, kind: str, methods: list[str], classes: str | Iterable[str] | None
) -> Plot:
    """What `Survey.plot` returns. Only "distributions" shows more than the first method."""
    one_of("kind of plot", kind, KINDS)
    survey.require_clips()
    findings, method, named = (
        survey.findings,
        methods[0],
        [] if classes is None else as_list(classes),
    )
    about = f"{survey.manifest.classifier} on {survey.manifest.data}"
    if kind == "confusions":
        return confusions(confusions_of(survey, named), about)
    known = findings.classes()
    if missing := [name for name in named if name not in known]:
        raise unknown("class", missing[0], known)
    about += f", {', '.join(survey.perturbations)}"
    if kind == "distributions":
        groups: list[str | None] = [*named] or [None]
        rows = [
            (
                find_method(name).title + (f"\n{coi}" if coi else ""),
                findings.histograms(name, coi),
                findings.strong_share(name, coi),
            )
            for name in methods
            for coi in groups
        ]
        return distributions(rows, about)
    shown = named or common_classes(survey)
    about += "" if kind == "evidence" else f", {find_method(method).title}"
    if len(shown) < len(known) and not named:
        about += f"; the {len(shown)} commonest of {len(known)} classes"
    if kind == "evidence":
        return evidence(survey.evidence().reindex(shown).drop(columns="clips"), about)
    if kind == "scatter":
        return scatter({coi: findings.points(method, coi) for coi in shown}, about)
    if kind == "bands":
        mapped = find_method(method).depends_on_coi or find_method(method).whole_range
        unit = "Mean relevance" if mapped else "Mean drop in log-odds"
        return bands(survey.bands(method).loc[shown], unit, about)
    return silence(survey.silence(method).loc[shown], about)


def common_classes(survey: Survey) -> list[str]:
    """The classes that are shown unless others are asked for, by name."""
    return sorted(survey.findings.classes()[:MAX_CLASSES])


def confusions_of(survey: Survey, classes: Sequence[str]) -> pd.DataFrame:
    """Those classes' clips and the clips mistaken for them, or else the busiest confusions."""
    counts = survey.confusions()
    if missing := set(classes) - {*counts.index, *counts.columns, *survey.manifest.labels}:
        raise unknown("class", min(missing), [*dict.fromkeys([*counts.index, *counts.columns])])
    if classes:
        counts = counts * (counts.index.isin(classes)[:, None] | counts.columns.isin(classes))
    rows = counts.sum(axis=1)
    counts = counts.loc[counts.index.isin(rows[rows > 0].nlargest(MAX_CLASSES).index)]
    if counts.empty:
        raise DataError(f"No labelled clip is {classes[0]!r}, or was given that class.")
    diagonal = [label for label in counts.index if label in counts.columns]
    others = counts.drop(columns=diagonal).sum()
    return counts[diagonal + sorted(others[others > 0].nlargest(MAX_CLASSES // 2).index)]


def peak(profile: Floats) -> int | None:
    """The highest band or, as features span several, the middle one of equals. A profile that
    is level, as that of time bands is, or that supports nothing, has none."""
    top = np.flatnonzero(np.isclose(profile, profile.max(), rtol=1e-5, atol=0))
    return int(top[len(top) // 2]) if profile.max() > 0 and len(top) < len(profile) else None


def opacity(counts: Floats) -> Floats:
    """For points that each stand for some number of features."""
    most = max(counts.max(initial=0), 8)
    depth = (np.log(counts) / np.log(most)) ** 2
    return np.asarray(0.45 + 0.55 * depth)


def _figure(width: float, height: float, title: str, about: str) -> Plot:
    figure = Plot(width, height + 0.6)
    figure.suptitle(f"{title}\n{about}", size=10.5)
    return figure


def _quiet(axes: Axes) -> Axes:
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[:].set_color("0.6")
    axes.tick_params(labelsize=8.5, color="0.6")
    return axes


def _panels(names: Sequence[str], height: float, title: str, about: str) -> tuple[Plot, list[Axes]]:
    """A small plot for each class, on the same scales."""
    rows = -(-len(names) // 5)
    columns = -(-len(names) // rows)
    tall = height * rows * (1.5 if columns < 3 else 1)
    figure = _figure(max(2.2 * columns, 7.5), tall + 0.5, title, about)
    # Shared axes take quadratic time, so each plot is given the same limits instead.
    panels = [_quiet(figure.add_subplot(rows, columns, n + 1)) for n in range(len(names))]
    for n, (axes, name) in enumerate(zip(panels, names, strict=True)):
        axes.set_title(shorten(name, 18), loc="left", size=9.5)
        axes.tick_params(labelleft=n % columns == 0, labelbottom=n + columns >= len(names))
    return figure, panels


def distributions(rows: Sequence[tuple[str, Mapping[str, Floats], float]], about: str) -> Plot:
    """For each method: its title, its histograms, and its share of strong features."""
    figure = _figure(11, 0.7 + 1.55 * len(rows), "Distributions of nPIR", about)
    grid = figure.subplots(len(rows), 3, sharex=True, sharey="col", squeeze=False)
    for panels, (title, histograms, strong) in zip(grid, rows, strict=True):
        for axes, score in zip(panels, SCORES, strict=True):
            _quiet(axes).bar(BIN_MIDDLES, histograms[score], 0.088, color=tint(BIN_MIDDLES))
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        panels[0].set_ylabel(title, size=9.5)
        panels[2].axvline(STRONG, color="0.4", linewidth=0.7, linestyle=":")
        if not np.isnan(strong):
            place = {"transform": panels[2].transAxes, "va": "top", "size": 9}
            panels[2].text(0.76, 0.97, f"{strong:.0%} ≥ {STRONG}", **place)
    for top, bottom, title in zip(grid[0], grid[-1], SCORES.values(), strict=True):
        top.set_title(title, loc="left", size=10)
        bottom.set(xlabel="nPIR", xticks=_TICKS[0], xlim=(-1.03, 1.03))
    return figure


def evidence(shares: pd.DataFrame, about: str) -> Plot:
    """By class, the share of each kind of sound."""
    figure = _figure(7.5, 1.1 + 0.28 * len(shares), "Where the evidence lies", about)
    axes, rows, ends = _quiet(figure.add_subplot()), -np.arange(len(shares)), shares.cumsum(axis=1)
    for kind, colour in zip(shares, KIND_COLOURS, strict=True):
        axes.barh(rows, shares[kind], 0.72, ends[kind] - shares[kind], color=colour, label=kind)
    axes.set_yticks(rows, [shorten(name) for name in shares.index])
    axes.set(xlim=(0, 1), ylim=(0.4 - len(rows), 0.6))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside lower center", ncols=4, frameon=False, fontsize=9)
    return figure


def scatter(points: Mapping[str, pd.DataFrame], about: str) -> Plot:
    """For each class: npir, npirp and the count of features that a point stands for."""
    figure, panels = _panels(list(points), 2.1, "Influence against precision", about)
    for axes, own in zip(panels, points.values(), strict=True):
        axes.axhline(0, color="0.85", linewidth=0.7, zorder=0)
        axes.axvline(0, color="0.85", linewidth=0.7, zorder=0)
        colours = np.column_stack([tint(own["npir"]), opacity(own["count"].to_numpy())])
        axes.scatter(own["npir"], own["npirp"], 12, colours, linewidths=0)
        axes.set(xlim=(-1.07, 1.07), ylim=(-1.07, 1.07))
        axes.set_xticks(*_TICKS)
        axes.set_yticks(*_TICKS)
    figure.supxlabel(NPIR_AXIS, size=9.5)
    figure.supylabel(NPIRP_AXIS, size=9.5)
    return figure


def bands(profiles: pd.DataFrame, unit: str, about: str) -> Plot:
    """`profiles` is classes by bands, with the bands' middles in Hz as columns."""
    figure, panels = _panels(list(profiles.index), 1.7, "Influence by frequency band", about)
    values, ticks = profiles.to_numpy(), hz_ticks(profiles.columns, 7)
    low, high = min(values.min(), 0), max(values.max(), 0)
    margin = 0.06 * (high - low) or 1
    edges = np.arange(values.shape[1] + 1) - 0.5
    for axes, profile in zip(panels, values, strict=True):
        axes.stairs(np.maximum(profile, 0), edges, fill=True, color=SUPPORTS)
        axes.stairs(np.minimum(profile, 0), edges, fill=True, color=OPPOSES)
        axes.axhline(0, color="0.5", linewidth=0.6)
        if (top := peak(profile)) is not None:
            axes.set_title(f"{profiles.columns[top]:,.0f} Hz", loc="right", size=8, color="0.35")
            axes.plot(top, profile.max() + margin, "v", color="0.35", markersize=3)
        axes.set(xlim=edges[[0, -1]], ylim=(low - margin, high + 2 * margin))
        axes.set_xticks(list(ticks), list(ticks.values()))
    figure.supxlabel("Hz", size=9.5)
    figure.supylabel(unit, size=9.5)
    return figure


def silence(shares: pd.DataFrame, about: str) -> Plot:
    """By class: the `share` of influence on near-silent cells, and their `area`."""
    shares = shares.sort_values("share", kind="stable")
    figure = _figure(7.5, 1.1 + 0.28 * len(shares), "Influence of near-silent cells", about)
    axes, rows = _quiet(figure.add_subplot()), np.arange(len(shares))
    axes.barh(rows, shares["share"], 0.66, color=SUPPORTS, label="Share of the class's support")
    axes.plot(shares["area"], rows, "D", color="0.15", markersize=4, label="Share of the cells",
              clip_on=False)  # fmt: skip
    axes.set_yticks(rows, [shorten(name) for name in shares.index])
    axes.set(xlim=(0, 1), ylim=(-0.6, len(rows) - 0.4))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="x", color="0.92")
    axes.set_axisbelow(True)
    figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=9, reverse=True)
    return figure


def confusions(counts: pd.DataFrame, about: str) -> Plot:
    """Clips by label (rows) and prediction."""
    rows, columns = matrix.cell_inches(counts) * np.array(counts.shape)
    figure = _figure(max(2.2 + columns, 5), 1.6 + rows, "Confusions", about)
    matrix.draw(figure.add_subplot(), counts)
    return figure
