"""The curves of a robustness test, a panel for each change."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ..audio.changes import CHANGES
from ..study.robustness import Robustness
from .colours import ACCENT, OPPOSES, SUPPORTS
from .figure import Plot
from .labels import shorten

_COLUMNS = 4


def plot(result: Robustness) -> Plot:
    """Amounts are evenly spaced, as each change has its own scale."""
    curves = list(result.summary().groupby("change", sort=False))
    one, mildest = len(result.clips) == 1, result.mildest
    columns = min(len(curves) + 1, _COLUMNS)
    rows = len(curves) // columns + 1
    figure = Plot(max(2.9 * columns, 7), 0.5 + 2.3 * rows)
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    tops = result.to_frame().set_index(["change", "amount"])["top"]
    followed = result.clips["coi"].unique()
    followed_name = f'"{shorten(followed[0])}"' if len(followed) == 1 else "each clip's class"
    key: dict[str, Line2D] = {}
    for axes, (name, curve) in zip(panels, curves, strict=False):
        x, p = np.arange(len(curve)), curve["probability"].to_numpy()
        (key[f"{'Probability' if one else 'Mean probability'} of {followed_name}"],) = axes.plot(
            x, p, "o-", color=ACCENT, markersize=4
        )
        unchanged = result.clips["p_original"].mean()
        key["Unchanged"] = axes.axhline(unchanged, color="0.55", linestyle=":", linewidth=1)
        altered = curve["altered"].to_numpy()
        if one:
            (key["Another answer"],) = axes.plot(x[altered > 0], p[altered > 0], "X", color=OPPOSES)
        else:
            (key["Share of answers altered"],) = axes.plot(x, altered, "x--", color=OPPOSES)
            if curve["accuracy"].notna().any():
                (key["Accuracy"],) = axes.plot(x, curve["accuracy"], ".-.", color=SUPPORTS)
        verdict = "holds"
        if (amount := mildest[name]) is not None:
            new = f'"{shorten(tops[name, amount], 14)}"' if one else "first altered"
            verdict = f"{new} at {CHANGES[name].text(amount)}"
        _label(axes, name, curve["amount"].tolist(), verdict)
    for axes in panels[len(curves) :]:
        axes.set_axis_off()
    legend = panels[len(curves)].legend(key.values(), key, loc="center", frameon=False, fontsize=9)
    legend.set_in_layout(False)
    figure.suptitle(result.headline, size=11)
    return figure


def _label(axes: Axes, name: str, amounts: list[float], verdict: str) -> None:
    change = CHANGES[name]
    kilo = change.unit == "Hz"
    ticks = [f"{a / 1000:g}k" if kilo and a >= 1000 else f"{a:g}" for a in amounts]
    step = -(-len(ticks) // 9)
    axes.set_xticks(range(0, len(ticks), step), ticks[::step])
    axes.set_xlabel(f"{change.title} ({change.unit})", size=9.5)
    axes.set_title(verdict, loc="left", size=9, color="0.35" if verdict == "holds" else OPPOSES)
    axes.set_ylim(-0.03, 1.03)
    axes.tick_params(labelsize=7.5)
    axes.spines[["top", "right"]].set_visible(False)
