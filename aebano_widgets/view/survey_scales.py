"""The bins and limits that a survey's plots and its widget share."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Floats

if TYPE_CHECKING:
    import pandas as pd

STRONG = 0.5
"""The nPIR from which the thesis counts a feature as influential."""
BINS = np.linspace(-1, 1, 21)
BIN_MIDDLES = (BINS[1:] + BINS[:-1]) / 2
MAX_CLASSES = 50
NPIR_AXIS = "nPIR: how much a feature supports the class"
NPIRP_AXIS = "nPIRP: that class alone"
SCORES = {
    "minimum": "Lowest in each patch",
    "maximum": "Highest in each patch",
    "all": "All features",
}


def peak(profile: Floats) -> int:
    """The highest band or, as features span several, the middle one of equals."""
    top = np.flatnonzero(np.isclose(profile, profile.max(), rtol=1e-6, atol=0))
    return int(top[len(top) // 2])


def opacity(counts: Floats) -> Floats:
    """For points that each stand for some number of features."""
    most = max(counts.max(initial=0), 8)
    depth = (np.log(counts) / np.log(most)) ** 2
    return np.asarray(0.45 + 0.55 * depth)


def busiest(counts: pd.DataFrame) -> pd.DataFrame:
    """Confusions, cut down to the labels and predictions with the most clips."""
    rows = counts.index.isin(counts.sum(axis=1).nlargest(MAX_CLASSES).index)
    counts = counts.loc[rows]
    totals = counts.sum()
    others = totals[~totals.index.isin(counts.index) & (totals > 0)].nlargest(MAX_CLASSES // 2)
    # A label that was never predicted keeps its column only if others are on the diagonal.
    diagonal = list(counts.index) if totals[counts.index].any() else []
    return counts[diagonal + sorted(others.index)]
