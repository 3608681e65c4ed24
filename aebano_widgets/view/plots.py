"""An explanation's static figures, with time to the right and low frequencies at the bottom."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps, patheffects
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import ListedColormap, Normalize
from scipy import ndimage

from ..arrays import Floats, Ints
from ..errors import one_of
from .colours import ACCENT, NEUTRAL, SCALES, tint
from .figure import Plot
from .labels import hz_ticks, shorten

# Beyond this many patches, outlines and numbers would hide the picture.
_DETAILED = 16
_MAX_COLUMNS = 4000


@dataclass(frozen=True, eq=False)
class Picture:
    """What the figures show. Maps are (bands, frames)."""

    title: str
    spectrogram: Floats
    feature_map: Ints
    relevance: Floats
    times: Floats
    hz: Floats
    patches: Sequence[tuple[slice, Floats, bool]]
    """Each patch's columns, its features' influence, and whether that is in log-odds."""
    influence: Floats
    top: Sequence[tuple[str, float, bool]]
    """Label, probability, and whether it is the class of interest."""

    @property
    def step(self) -> int:
        return -(-len(self.times) // _MAX_COLUMNS)


def _image(axes: Axes, picture: Picture, values: Any, **style: Any) -> None:
    extent = (picture.times[0], picture.times[-1], 0, len(picture.hz) - 1)
    axes.imshow(values, origin="lower", aspect="auto", extent=extent, **style)


def _backdrop(axes: Axes, picture: Picture) -> None:
    cells = picture.spectrogram[:, :: picture.step]
    _image(axes, picture, cells, cmap="gray", vmin=cells.min(), vmax=cells.max() + 1e-6)
    ticks = hz_ticks((picture.hz[1:] + picture.hz[:-1]) / 2, 12)
    axes.set_yticks([at + 0.5 for at in ticks], list(ticks.values()))
    axes.set_ylabel("Hz")
    if len(picture.patches) <= _DETAILED:
        _outline(axes, picture)


def _outline(axes: Axes, picture: Picture) -> None:
    ids, t = picture.feature_map, picture.times
    band, frame = np.nonzero(ids[:, 1:] != ids[:, :-1])
    upright = np.stack([t[frame + 1], band, t[frame + 1], band + 1], -1)
    band, frame = np.nonzero(ids[1:] != ids[:-1])
    level = np.stack([t[frame], band + 1, t[frame + 1], band + 1], -1)
    segments = np.concatenate([upright, level]).reshape(-1, 2, 2)
    axes.add_collection(LineCollection(list(segments), colors="white", linewidths=0.4, alpha=0.6))
    for columns, _, _ in picture.patches[1:]:
        axes.axvline(t[columns.start], color="white", linewidth=1.2)


def _tint(axes: Axes, picture: Picture, values: Floats, scale: str, label: str, top: float) -> None:
    shares = values[:, :: picture.step] / top
    overlay = np.dstack([tint(shares, scale), 0.7 * np.abs(shares) ** 0.3])
    _image(axes, picture, overlay, interpolation="nearest")
    ramp = ListedColormap(tint(np.linspace(-1, 1, 255), scale))
    legend = ScalarMappable(Normalize(-top, top), ramp)
    bar = axes.inset_axes((1.01, 0, 0.015, 1))
    axes.figure.colorbar(legend, cax=bar, label=label)


def _unit(picture: Picture) -> str:
    return "nPIR (* log-odds)" if any(log_odds for *_, log_odds in picture.patches) else "nPIR"


def _features(axes: Axes, picture: Picture, scale: str) -> None:
    _backdrop(axes, picture)
    ids = picture.feature_map[:, :: picture.step]
    colours = colormaps["tab20"]((2 * (ids - 1) + (ids - 1) // 10) % 20)
    colours[..., 3] = 0.55 * (ids > 0)
    _image(axes, picture, colours, interpolation="nearest")
    halo = [patheffects.withStroke(linewidth=1.8, foreground="black")]
    for columns, scores, _ in picture.patches if len(picture.patches) <= _DETAILED else ():
        for feature in range(1, len(scores) + 1):
            inside = np.pad(picture.feature_map[:, columns] == feature, 1)
            # The deepest cell, as the centre of a scattered feature may lie outside it.
            depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(inside), 1)
            deepest = np.argwhere(depth >= depth.max() - 1e-6)
            band, frame = deepest[len(deepest) // 2] - 1
            time = picture.times[columns.start + frame : columns.start + frame + 2].mean()
            style: dict[str, Any] = {"ha": "center", "va": "center", "path_effects": halo}
            axes.text(time, band + 0.5, str(feature), color="white", size=7, clip_on=True, **style)
    axes.set_title("Features map", loc="left", size=10)


def _visual(axes: Axes, picture: Picture, scale: str) -> None:
    _backdrop(axes, picture)
    _tint(axes, picture, picture.influence, scale, _unit(picture), 1)
    for columns, _, log_odds in picture.patches:
        if log_odds:
            axes.text(picture.times[columns.start], len(picture.hz) - 2, " *", c="white", va="top")
    axes.set_title("Visual explanation", loc="left", size=10)


def _relevance(axes: Axes, picture: Picture, scale: str) -> None:
    _backdrop(axes, picture)
    top = float(np.abs(picture.relevance).max()) or 1.0
    _tint(axes, picture, picture.relevance, scale, "relevance", top)
    axes.set_title("Relevance", loc="left", size=10)


def _numerical(axes: Axes, picture: Picture, scale: str) -> None:
    bars, heights = [], []
    for columns, scores, log_odds in picture.patches:
        start, stop = picture.times[columns.start], picture.times[columns.stop]
        width = (stop - start) / (len(scores) + 0.6)
        for i, score in enumerate(scores):
            left, right = start + (i + 0.36) * width, start + (i + 1.24) * width
            bars.append([(left, 0), (left, score), (right, score), (right, 0)])
            heights.append(score)
            if width > (picture.times[-1] - picture.times[0]) / 70:
                axes.text((left + right) / 2, -1.03, str(i + 1), size=6.5, ha="center", c="0.35")
        if len(picture.patches) <= _DETAILED:
            axes.axvline(start, color="0.85", linewidth=0.8)
        if log_odds:
            axes.text(start, 1.03, " *", va="top")
    colours = tint(np.sign(heights), scale)
    axes.add_collection(PolyCollection(bars, facecolors=colours, linewidths=0))
    axes.axhline(0, color="0.4", linewidth=0.6)
    axes.set(xlim=picture.times[[0, -1]], ylim=(-1.08, 1.08), ylabel=_unit(picture))
    axes.set_title("Numerical explanation", loc="left", size=10)


def _top(axes: Axes, picture: Picture) -> None:
    for row, (label, p, chosen) in enumerate(picture.top):
        text = shorten(label)
        axes.barh(row + 0.3, p, height=0.25, color=ACCENT if chosen else NEUTRAL)
        axes.text(0, row, text, size=8.5, va="center", weight="bold" if chosen else "normal")
        axes.text(p + 0.03, row + 0.32, f"{p:.2f}", size=7.5, va="center", color="0.3")
    axes.set(xlim=(0, 1.2), ylim=(4.7, -0.4))
    axes.set_title("Top classes", loc="left", size=10)
    axes.set_axis_off()


_PANELS = {
    "features": _features,
    "visual": _visual,
    "numerical": _numerical,
    "relevance": _relevance,
}


def plot(picture: Picture, kind: str, colours: str) -> Plot:
    """One panel, or for "all" the thesis's three, beside the top classes."""
    one_of("kind of plot", kind, ["all", *_PANELS])
    one_of("colours", colours, SCALES)
    kinds = ["features", "visual", "numerical"] if kind == "all" else [kind]
    figure = Plot(11, 0.9 + 2.2 * len(kinds))
    grid = figure.add_gridspec(len(kinds), 2, width_ratios=(5, 1))
    panels: list[Axes] = []
    for row, name in enumerate(kinds):
        panels.append(figure.add_subplot(grid[row, 0], sharex=panels[0] if panels else None))
        _PANELS[name](panels[-1], picture, colours)
        panels[-1].tick_params(labelsize=8.5, labelbottom=row == len(kinds) - 1)
    panels[-1].set_xlabel("Seconds")
    _top(figure.add_subplot(grid[0, 1]), picture)
    figure.suptitle(picture.title, size=11)
    return figure
