"""What the axes of figures say."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats


def shorten(label: str, length: int = 22) -> str:
    return label if len(label) <= length else label[: length - 1] + "…"


def hz_ticks(middles: Sequence[float] | Floats, most: int = 8) -> dict[float, str]:
    """Octaves, by their place among bands with those middles, no closer than `most` would be."""
    ticks: dict[float, str] = {}
    for hz in 125 * 2 ** np.arange(11):
        at = float(np.interp(hz, middles, np.arange(len(middles))))
        clear = at - max(ticks, default=-np.inf) >= len(middles) / most
        if middles[0] <= hz <= middles[-1] and clear:
            ticks[at] = f"{hz // 1000}k" if hz >= 1000 else str(hz)
    return ticks
