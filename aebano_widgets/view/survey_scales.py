"""The bins, ticks and limits that a survey's plots and its widget share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Floats
from .figure import SCALES

if TYPE_CHECKING:
    import pandas as pd

STRONG = 0.5
"""The nPIR from which the thesis counts a feature as influential."""
BINS = np.linspace(-1, 1, 21)
MAX_CLASSES = 50
COUNTS = "#3b6fb6"
SCORES = {
    "minimum": "Lowest in each patch",
    "maximum": "Highest in each patch",
    "all": "All features",
}


def shorten(label: str, length: int = 22) -> str:
    return label if len(label) <= length else label[: length - 1] + "…"


def hz_ticks(middles: Sequence[float], most: int = 8) -> dict[float, str]:
    """Octaves, by their position in bands, no closer together than `most` would be."""
    ticks: dict[float, str] = {}
    for hz in 125 * 2 ** np.arange(11):
        at = float(np.interp(hz, middles, np.arange(len(middles))))
        clear = at - max(ticks, default=-np.inf) >= len(middles) / most
        if middles[0] <= hz <= middles[-1] and clear:
            ticks[at] = f"{hz // 1000}k" if hz >= 1000 else str(hz)
    return ticks


def peak(profile: Floats) -> int:
    """The highest band or, as features span several, the middle one of equals."""
    top = np.flatnonzero(np.isclose(profile, profile.max(), rtol=1e-6, atol=0))
    return int(top[len(top) // 2])


def tint(npir: Floats) -> Floats:
    """(n, 4) colours, which leave grey quickly so that a small score still shows its sign."""
    return np.asarray(SCALES["default"]((np.sign(npir) * np.abs(npir) ** 0.5 + 1) / 2))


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
