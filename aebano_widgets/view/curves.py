"""The figure of a faithfulness check: deletion and insertion curves, and their areas."""

from matplotlib.ticker import PercentFormatter

from ..study.faithfulness import Faithfulness
from .colours import ACCENT
from .figure import Plot

_STYLES = ((ACCENT, "-", 2.2), ("#e69f00", "--", 1.4), ("#808080", ":", 1.4))


def plot(check: Faithfulness) -> Plot:
    """The map under test, and its two controls."""
    shares, lines = check.shares, check.titled(check.method)
    figure = Plot(11, 3.6)
    deletion, insertion, bars = figure.subplots(1, 3, width_ratios=(3, 3, 2))
    insertion.sharey(deletion)
    for row, (name, line) in enumerate(lines.items()):
        colour, dashes, width = _STYLES[row]
        for axes, curve in ((deletion, line.deletion), (insertion, line.insertion)):
            axes.plot(shares, curve, dashes, color=colour, linewidth=width, label=name)
        bars.bar_label(bars.barh(row, line.area, 0.6, color=colour), fmt="%.2f", padding=3, size=9)
    for axes, verb, heading in (
        (deletion, "taken out", "Deletion: should fall fast"),
        (insertion, "kept", "Insertion: should rise fast"),
    ):
        axes.set(xlim=(0, 1), xlabel=f"Top cells {verb}")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.set_title(heading, loc="left", size=10)
    deletion.set_ylim(bottom=0)
    deletion.set_ylabel("Probability")
    deletion.legend(frameon=False, fontsize=8.5)
    bars.set_yticks(range(len(lines)), list(lines))
    bars.invert_yaxis()
    bars.axvline(0, color="0.4", linewidth=0.6)
    bars.margins(x=0.3)
    bars.set_title("Area: higher is better", loc="left", size=10)
    for axes in figure.axes:
        axes.tick_params(labelsize=8.5)
        axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(f"Faithfulness of {check.method} for {check.label}", size=11)
    figure.supxlabel(check.verdict, size=9, color="0.3", wrap=True)
    return figure
