"""A training run's learning curves and confusion matrix."""

from matplotlib.ticker import MaxNLocator

from ..study.training import Report
from . import confusions
from .figure import Plot


def plot(report: Report) -> Plot:
    confusion = report.confusion
    tested = bool(confusion.any(axis=None))
    height = max(4.8, 1.6 + confusions.cell_inches(confusion) * len(confusion))
    figure = Plot(5 + height * tested, height)
    grid = figure.add_gridspec(2, 1 + tested, width_ratios=[5, height][: 1 + tested])
    losses, accuracies = figure.add_subplot(grid[0, 0]), figure.add_subplot(grid[1, 0])
    for measure, axes in (("loss", losses), ("accuracy", accuracies)):
        for number, (fit, rows) in enumerate(report.curves.groupby("fit", sort=False)):
            curves, style = rows.drop(columns="fit").astype(float), f"C{number % 10}"
            axes.plot(curves["epoch"], curves[measure], style + ".-", markersize=3, label=fit)
            axes.plot(curves["epoch"], curves[f"held_out_{measure}"], style + ".--", markersize=3)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    losses.set_ylabel("loss")
    losses.legend(title="solid: training; dashed: held out", fontsize="small", ncols=3)
    accuracies.set(xlabel="epoch", ylabel="patch accuracy", ylim=(0, 1.02))
    if tested:
        confusions.draw(matrix := figure.add_subplot(grid[:, 1]), confusion)
        # Square cells would push the curves' labels off the figure.
        matrix.set_aspect("auto")
    figure.suptitle(report.headline)
    return figure
