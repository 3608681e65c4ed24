"""A training run's learning curves and confusion matrix."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from ..arrays import Floats
from . import confusions
from .figure import Plot


def training_figure(fits: Mapping[str, Floats], confusion: pd.DataFrame, title: str) -> Plot:
    """Each fit is (epochs, 4): loss and accuracy in training, then on the held-out clips."""
    tested = bool(confusion.any(axis=None))
    height = max(4.8, 1.6 + confusions.cell_inches(confusion) * len(confusion))
    figure = Plot(5 + height * tested, height)
    grid = figure.add_gridspec(2, 1 + tested, width_ratios=[5, height][: 1 + tested])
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
    if tested:
        confusions.draw(matrix := figure.add_subplot(grid[:, 1]), confusion)
        # Square cells would push the curves' labels off the figure.
        matrix.set_aspect("auto")
    figure.suptitle(title)
    return figure
