"""A training run's learning curves and confusion matrix."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..arrays import Floats, Ints
from .figure import Plot

_NUMBERED = 20  # with more classes, the counts would not fit in their cells


def training_figure(
    fits: Mapping[str, Floats], confusion: Ints, labels: Sequence[str], title: str
) -> Plot:
    """Each fit is (epochs, 4): loss and accuracy in training, then on the held-out clips."""
    height = max(4.8, 0.16 * min(len(labels), 100))
    figure = Plot(5 + height * bool(confusion.any()), height)
    grid = figure.add_gridspec(2, 2 if confusion.any() else 1)
    losses, accuracies = figure.add_subplot(grid[0, 0]), figure.add_subplot(grid[1, 0])
    for column, axes in enumerate((losses, accuracies)):
        for number, (fit, curves) in enumerate(fits.items()):
            epochs, style = np.arange(1, len(curves) + 1), f"C{number % 10}"
            axes.plot(epochs, curves[:, column], style + ".-", markersize=3, label=fit)
            axes.plot(epochs, curves[:, column + 2], style + ".--", markersize=3)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    losses.set_ylabel("loss")
    losses.legend(title="solid: training; dashed: held out", fontsize="small", ncols=3)
    accuracies.set(xlabel="epoch", ylabel="patch accuracy", ylim=(0, 1.02))
    if confusion.any():
        _confusion(figure.add_subplot(grid[:, 1]), confusion, labels)
    figure.suptitle(title)
    return figure


def _confusion(axes: Axes, counts: Ints, labels: Sequence[str]) -> None:
    axes.imshow(counts, cmap="Blues")
    axes.set_xticks(range(len(labels)), labels, rotation=90, fontsize="small")
    axes.set_yticks(range(len(labels)), labels, fontsize="small")
    axes.set(xlabel="predicted", ylabel="true")
    if len(labels) <= _NUMBERED:
        for row, column in np.argwhere(counts):
            colour = "white" if counts[row, column] > counts.max() / 2 else "black"
            axes.text(column, row, str(counts[row, column]), c=colour, ha="center", va="center")
