"""An explanation's static figures, with time to the right and low frequencies at the bottom."""

import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps, patheffects
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import ListedColormap, Normalize
from scipy import ndimage

from ..arrays import Floats
from ..engine.explanation import Explanation
from ..engine.sentences import pitches, times
from ..engine.target import squash
from ..errors import one_of
from .colours import ACCENT, NEUTRAL, SCALES, tint
from .figure import Plot
from .labels import hz_ticks, shorten

# Beyond this many patches, outlines and numbers would hide the picture.
_DETAILED = 16
_MAX_COLUMNS = 4000


@dataclass(frozen=True)
class _Panels:
    e: Explanation
    colours: str
    score: str

    @property
    def step(self) -> int:
        return -(-len(self.e.frame_edges_s) // _MAX_COLUMNS)

    @property
    def detailed(self) -> bool:
        return len(self.e.patches) <= _DETAILED

    def features(self, axes: Axes) -> None:
        e = self.e
        self._backdrop(axes, "Sounds" if e.findings else "Features map")
        ids = e.feature_map[:, :: self.step]
        colours = colormaps["tab20"]((2 * (ids - 1) + (ids - 1) // 10) % 20)
        colours[..., 3] = 0.55 * (ids > 0)
        self._image(axes, colours, interpolation="nearest")
        if e.findings:
            self._number(axes, slice(0, None), self.step)
        for patch, _ in e.done if self.detailed and not e.findings else ():
            self._number(axes, e.columns(patch), 1)

    def visual(self, axes: Axes) -> None:
        e = self.e
        self._backdrop(axes, "Visual explanation")
        if self.score == "npir":
            self._tint(axes, e.heatmap, "nPIR", 1)
        else:
            self._tint(axes, e.influence, "opposes / supports", 1)
        if e.findings:
            middles, p = e.curve
            line = axes.plot(middles, 0.3 * p * e.frontend.bands, ".-", c="white", lw=1.2, ms=4)
            line[0].set_path_effects([patheffects.withStroke(linewidth=2.6, foreground="black")])
            axes.set(xlim=e.frame_edges_s[[0, -1]], ylim=(0, e.frontend.bands))
            axes.set_title(f"Line: the score over time, up to {p.max():.2f}", loc="right", size=8)

    def relevance(self, axes: Axes) -> None:
        self._backdrop(axes, "Relevance")
        self._tint(axes, self.e.relevance, "relevance", float(np.abs(self.e.relevance).max()) or 1)

    def numerical(self, axes: Axes) -> None:
        axes.set_title("Numerical explanation", loc="left", size=10)
        if self.e.findings:
            return self._ranked(axes)
        e, edges, bars, heights = self.e, self.e.frame_edges_s, [], []
        for patch, result in e.done:
            start, stop = edges[e.columns(patch).start], edges[e.columns(patch).stop]
            scores = squash(result.log_odds_drop) if result.saturated else result.npir
            width = (stop - start) / (len(scores) + 0.6)
            for i, score in enumerate(scores):
                left, right = start + (i + 0.36) * width, start + (i + 1.24) * width
                bars.append([(left, 0), (left, score), (right, score), (right, 0)])
                if width > (edges[-1] - edges[0]) / 70:
                    axes.text(
                        (left + right) / 2, -1.03, str(i + 1), size=6.5, ha="center", c="0.35"
                    )
            heights += [*(scores if self.score == "npir" else result.influence)]
            if self.detailed:
                axes.axvline(start, color="0.85", linewidth=0.8)
            if result.saturated:
                axes.text(start, 1.03, " *", va="top")
        colours = tint(heights, self.colours)
        axes.add_collection(PolyCollection(bars, facecolors=colours, linewidths=0))
        axes.axhline(0, color="0.4", linewidth=0.6)
        unit = "nPIR (* log-odds)" if any(result.saturated for result in e.results) else "nPIR"
        axes.set(xlim=edges[[0, -1]], ylim=(-1.08, 1.08), ylabel=unit)

    def top(self, axes: Axes) -> None:
        e, p = self.e, self.e.clip_probabilities
        for row, c in enumerate(np.argsort(-p)[:5]):
            weight = "bold" if c == e.coi else "normal"
            axes.barh(row + 0.3, p[c], height=0.25, color=ACCENT if c == e.coi else NEUTRAL)
            axes.text(0, row, shorten(e.labels[c]), size=8.5, va="center", weight=weight)
            axes.text(p[c] + 0.03, row + 0.32, f"{p[c]:.2f}", size=7.5, va="center", color="0.3")
        axes.set(xlim=(0, 1.2), ylim=(4.7, -0.4))
        axes.set_title("Top classes", loc="left", size=10)
        axes.set_axis_off()

    def _ranked(self, axes: Axes) -> None:
        assert self.e.findings
        sounds = self.e.findings.sounds
        shares = np.array([sound.share for sound in sounds])
        axes.barh(range(len(sounds)), shares, 0.7, color=tint(shares.clip(-1, 1), self.colours))
        for row, s in enumerate(sounds):
            text = (
                f"{pitches(s.low_hz, s.high_hz)} at {times(s.start_s, s.end_s)}: "
                f"{s.p_without:.2f} without it, {s.p_alone:.2f} alone"
            )
            axes.text(max(s.share, 0) + 0.01, row, text, size=7.5, va="center", color="0.25")
        axes.set_yticks(range(len(sounds)), [f"{n} {s.kind}" for n, s in enumerate(sounds, 1)])
        axes.axvline(0, color="0.4", linewidth=0.6)
        axes.set(xlim=(min(shares.min(), 0) - 0.05, max(shares.max(), 1) + 0.8))
        axes.set(ylim=(len(sounds) - 0.4, -0.6), xlabel="Share of the score")

    def _image(self, axes: Axes, values: Any, **style: Any) -> None:
        edges = self.e.frame_edges_s
        extent = edges[0], edges[-1], 0, self.e.frontend.bands
        axes.imshow(values, origin="lower", aspect="auto", extent=extent, **style)

    def _backdrop(self, axes: Axes, title: str) -> None:
        e = self.e
        cells, hz, ids, t = (
            e.spectrogram[:, :: self.step],
            e.frontend.edges_hz,
            e.feature_map,
            e.frame_edges_s,
        )
        self._image(axes, cells, cmap="gray", vmin=cells.min(), vmax=cells.max() + 1e-6)
        ticks = hz_ticks((hz[1:] + hz[:-1]) / 2, 12)
        axes.set_yticks([at + 0.5 for at in ticks], list(ticks.values()))
        axes.set_ylabel("Hz")
        axes.set_title(title, loc="left", size=10)
        # The levels of a map would draw as marbling.
        levels = not e.findings and e.relevance is not e.heatmap and title != "Features map"
        if not self.detailed or levels:
            return
        band, frame = np.nonzero(ids[:, 1:] != ids[:, :-1])
        upright = np.stack([t[frame + 1], band, t[frame + 1], band + 1], -1)
        band, frame = np.nonzero(ids[1:] != ids[:-1])
        level = np.stack([t[frame], band + 1, t[frame + 1], band + 1], -1)
        segments = list(np.concatenate([upright, level]).reshape(-1, 2, 2))
        axes.add_collection(LineCollection(segments, colors="white", linewidths=0.4, alpha=0.6))
        for patch in () if e.findings else e.patches[1:]:
            axes.axvline(t[e.columns(patch).start], color="white", linewidth=1.2)

    def _tint(self, axes: Axes, values: Floats, label: str, top: float) -> None:
        shares = values[:, :: self.step] / top
        overlay = np.dstack([tint(shares, self.colours), 0.7 * np.abs(shares) ** 0.4])
        self._image(axes, overlay, interpolation="nearest")
        ramp = ListedColormap(tint(np.linspace(-1, 1, 255), self.colours))
        bar = axes.inset_axes((1.01, 0, 0.015, 1))
        axes.figure.colorbar(ScalarMappable(Normalize(-top, top), ramp), cax=bar, label=label)

    def _number(self, axes: Axes, columns: slice, step: int) -> None:
        ids = self.e.feature_map[:, columns][:, ::step]
        halo = [patheffects.withStroke(linewidth=1.8, foreground="black")]
        for feature in np.unique(ids[ids > 0]):
            # The deepest cell, as the centre of a scattered feature may lie outside it.
            depth = ndimage.distance_transform_edt(np.pad(ids == feature, 1))
            depth = ndimage.gaussian_filter(depth, 1)
            deepest = np.argwhere(depth >= depth.max() - 1e-6)
            band, frame = deepest[len(deepest) // 2] - 1
            time = self.e.frame_edges_s[columns.start + frame * step :][:2].mean()
            style: dict[str, Any] = {"ha": "center", "va": "center", "path_effects": halo}
            axes.text(time, band + 0.5, str(feature), color="white", size=7, clip_on=True, **style)


def plot(e: Explanation, kind: str, colours: str, score: str) -> Plot:
    """One panel, or for "all" the thesis's three, beside the top classes."""
    kinds = ["features", "visual", "numerical"]
    kinds = kinds if one_of("kind of plot", kind, ["all", *kinds, "relevance"]) == "all" else [kind]
    draw = _Panels(e, one_of("colours", colours, SCALES), one_of("score", score, ["auto", "npir"]))
    figure = Plot(11, 1.1 + 2.2 * len(kinds))
    grid = figure.add_gridspec(len(kinds), 2, width_ratios=(5, 1))
    timed: list[Axes] = []
    for row, name in enumerate(kinds):
        over_time = not (e.findings and name == "numerical")
        axes = figure.add_subplot(grid[row, 0], sharex=timed[0] if timed and over_time else None)
        getattr(draw, name)(axes)
        axes.tick_params(labelsize=8.5, labelbottom=not over_time)
        timed += [axes] if over_time else []
    for axes in timed[-1:]:
        axes.tick_params(labelbottom=True)
        axes.set_xlabel("Seconds")
    draw.top(figure.add_subplot(grid[0, 1]))
    figure.suptitle(
        f"{e.subject} in {e.name}, {times(*e.frame_edges_s[[0, -1]])}: {e.method}, "
        f"{e.perturbation}, mean nPIRP {e.mean_npirp:.2f}\n{textwrap.fill(e.headline, 130)}",
        size=10,
    )
    return figure
