"""An explanation's features as a table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy import ndimage

from ..audio.clip import Patch
from ..audio.frontend import Frontend
from .results import PatchResult

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = (
    "patch", "feature", "npir", "npirp", "p_original", "p_perturbed", "log_odds_drop",
    "start_s", "end_s", "low_hz", "high_hz", "area", "silent",
)  # fmt: skip


def features(done: Sequence[tuple[Patch, PatchResult]], frontend: Frontend) -> pd.DataFrame:
    """A row of `COLUMNS` for each feature."""
    import pandas as pd

    rows, hz = [], frontend.edges_hz
    for patch, r in done:
        edges = frontend.seconds(np.arange(patch.frames.start, patch.frames.stop + 1))
        areas = np.bincount(r.feature_map.ravel())[1:] / r.feature_map.size
        for i, (frames, bands) in enumerate(ndimage.find_objects(r.feature_map)):
            scores = r.npir[i], r.npirp[i], r.p_original, r.p_perturbed[i], r.log_odds_drop[i]
            box = edges[frames.start], edges[frames.stop], hz[bands.start], hz[bands.stop]
            rows.append((patch.index, i + 1, *scores, *box, areas[i], r.silent))
    return pd.DataFrame(rows, columns=COLUMNS)
