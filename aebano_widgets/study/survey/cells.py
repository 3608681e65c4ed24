"""What a survey reads from a clip's cells: which bands matter, and which cells are near-silent."""

import numpy as np

from ...arrays import Floats, Mask
from ...engine.explanation import Explanation
from ...engine.features import feature_masks
from ...engine.methods import find_method
from ...engine.prober import Prober

_BELOW_PEAK_DB = 60
_BELOW_FULL_SCALE_DB = 70


def band_profile(prober: Prober, explanation: Explanation) -> Floats:
    """(bands,): a map's mean over the time that is not silent. It costs no model call.

    A map method has its own map. For the others, a cell has the drop in log-odds of its feature,
    averaged over every k: the chosen k alone is often 2, which would blur a tone over half the
    bands, and nPIR would flatten the peak.
    """
    settings, method = explanation.settings, find_method(explanation.method)
    total, frames = np.zeros(explanation.frontend.bands), 0
    for patch, result in explanation.done:
        if result.silent:
            continue
        frames += patch.shape[0]
        if result.relevance is not None:
            total += result.relevance.sum(0)
            continue
        maps = method.propose(prober, patch, settings).maps.values()
        masks = feature_masks(maps)
        total += prober.drops(patch, masks, settings) @ masks.sum(1, dtype=np.int32) / len(maps)
    return total / max(frames, 1)


def near_silent(explanation: Explanation) -> Mask:
    """(bands, frames): the cells far below the clip's loudest, or fainter than a faint hiss."""
    frontend = explanation.frontend
    levels = explanation.joined(patch.level for patch in explanation.patches)
    far_below = frontend.louder(levels.max(keepdims=True), -_BELOW_PEAK_DB)
    hiss = frontend.compress(frontend.white_noise * frontend.gain(-_BELOW_FULL_SCALE_DB))
    return levels <= np.maximum(far_below, hiss[:, None]).astype(np.float32)
