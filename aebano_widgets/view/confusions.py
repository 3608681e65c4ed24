"""A confusion matrix, for a training run and for a survey."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from ..arrays import Floats, Ints
from .colours import ACCENT
from .labels import shorten


def shades(counts: Ints) -> Floats:
    """From 0 to 1, by each count's share of its row."""
    return np.asarray(np.sqrt(counts / np.maximum(counts.sum(1, keepdims=True), 1)))


def cell_inches(counts: pd.DataFrame) -> float:
    return float(min(0.42, 11 / max(counts.shape)))


def draw(axes: Axes, counts: pd.DataFrame) -> None:
    """Clips by label (rows) and prediction."""
    values = counts.to_numpy(int)
    depth, scale = shades(values), LinearSegmentedColormap.from_list("counts", ["#f6f7f9", ACCENT])
    axes.imshow(depth, cmap=scale, vmin=0, vmax=1)
    size = min(8.5, 27 * cell_inches(counts))
    style: dict[str, Any] = {"ha": "center", "va": "center", "size": size}
    # With more classes than this, the counts could not be read.
    for row, column in np.argwhere(values) if max(values.shape) <= 75 else ():
        ink = "white" if depth[row, column] > 0.7 else "0.15"
        axes.text(column, row, str(values[row, column]), color=ink, **style)
    names = [shorten(name) for name in counts.columns]
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(values)), [shorten(name) for name in counts.index])
    axes.set(xlabel="Predicted", ylabel="Label")
    axes.tick_params(labelsize=8.5, length=0)
    axes.spines[:].set_visible(False)
