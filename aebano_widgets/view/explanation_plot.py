"""From an Explanation to the plain arrays of its static figures."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from . import plots
from .figure import Plot

if TYPE_CHECKING:
    from ..engine.explanation import Explanation


def plot(e: Explanation, kind: str, colours: str) -> Plot:
    clip = e.clip_probabilities
    picture = plots.Picture(
        title=f"{e.label} in {e.name}: {e.method}, {e.perturbation}, mean nPIRP {e.mean_npirp:.2f}",
        spectrogram=e.spectrogram,
        feature_map=e.feature_map,
        relevance=e.relevance,
        times=e.frame_edges_s,
        hz=e.frontend.edges_hz,
        patches=[
            (e.columns(patch), result.influence, result.saturated) for patch, result in e.done
        ],
        influence=e.influence,
        top=[(e.labels[c], float(clip[c]), c == e.coi) for c in np.argsort(-clip)[:5]],
    )
    return plots.plot(picture, kind, colours)
