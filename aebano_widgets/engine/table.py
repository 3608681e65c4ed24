"""Where an explanation's features lie, and their scores, as tables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Floats, Mask
from ..audio.clip import Patch, joined
from ..audio.frontend import Frontend
from .results import Findings, PatchResult

if TYPE_CHECKING:
    import pandas as pd

Done = Sequence[tuple[Patch, PatchResult]]
Box = tuple[float, float, float, float]
"""start_s, end_s, low_hz, high_hz."""

COLUMNS = (
    "patch", "feature", "npir", "npirp", "p_original", "p_perturbed", "log_odds_drop",
    "start_s", "end_s", "low_hz", "high_hz", "area", "silent",
)  # fmt: skip


def _box(frontend: Frontend, first: int, weights: list[Floats], outer: float = 0) -> Box:
    """From weights over frames and over bands: what is left without `outer` of them each side."""
    ends = []
    for along in weights:
        total = np.cumsum(along, dtype=np.float64)
        low = np.searchsorted(total, outer * total[-1], "right")
        ends.append([low, np.searchsorted(total, (1 - outer) * total[-1]) + 1])
    start, end = frontend.seconds(first + np.array(ends[0])).tolist()
    low_hz, high_hz = frontend.edges_hz[ends[1]].tolist()
    return start, end, low_hz, high_hz


def bounds(frontend: Frontend, first: int, cells: Mask) -> Box:
    """The box that holds the (frames, bands) cells, which begin at frame `first`."""
    return _box(frontend, first, [cells.sum(axis=1), cells.sum(axis=0)])


def bulk(patches: Sequence[Patch], cells: Mask) -> Box:
    """The box that holds most of the sound in some (frames, bands) cells of successive patches.

    A few stray cells would stretch their bounds over everything.
    """
    frontend = patches[0].frontend
    levels = joined(patches)[cells]
    weights = np.zeros(cells.shape, np.float32)
    weights[cells] = (levels - levels.min() + 0.02 * np.ptp(levels) + 1e-6) ** 2
    return _box(frontend, patches[0].frames.start, [weights.sum(1), weights.sum(0)], 0.02)


def features(done: Done, frontend: Frontend) -> pd.DataFrame:
    """A row of `COLUMNS` for each feature of each patch."""
    import pandas as pd

    rows = []
    for patch, r in done:
        for feature in r.features:
            i, cells = feature - 1, r.feature_map == feature
            scores = r.npir[i], r.npirp[i], r.p_original, r.p_perturbed[i], r.log_odds_drop[i]
            # A background may lie wholly under an event here.
            box = bounds(
                frontend,
                patch.frames.start,
                cells if cells.any() else np.asarray(r.beneath == feature),
            )
            rows.append((patch.index, feature, *scores, *box, cells.mean(), r.silent))
    return pd.DataFrame(rows, columns=COLUMNS)


def sounds(findings: Findings) -> pd.DataFrame:
    """A row for each sound, indexed by its id."""
    import pandas as pd

    table = pd.DataFrame([*map(vars, findings.sounds)]).drop(columns="log_odds_drop")
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="feature"))
