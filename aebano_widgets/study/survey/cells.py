"""What a survey reads from a clip's cells: which bands matter, and which cells are near-silent."""

from functools import lru_cache

import numpy as np

from ...arrays import Floats, Mask
from ...audio.frontend import Frontend
from ...engine.explanation import Explanation
from ...engine.methods import find_method
from ...engine.perturbations import find_perturbation
from ...engine.prober import Prober

BELOW_PEAK_DB = 60
BELOW_FULL_SCALE_DB = 70


def band_profile(prober: Prober, explanation: Explanation) -> Floats:
    """(bands,): a map's mean over the time that is not silent. It costs no model call.

    A map method has its own map. For the others, a cell has the drop in log-odds of its feature,
    averaged over every k: the chosen k alone is often 2, which would blur a tone over half the
    bands, and nPIR would flatten the peak.
    """
    settings, coi = explanation.settings, explanation.coi
    method, perturbation = find_method(settings.method), find_perturbation(settings.perturbation)
    total, frames = np.zeros(explanation.frontend.bands), 0
    for patch, result in zip(explanation.patches, explanation.results, strict=True):
        if result.silent:
            continue
        frames += patch.shape[0]
        if result.relevance is not None:
            total += result.relevance.sum(0)
            continue
        maps = method.propose(prober, patch, settings).maps.values()
        masks = np.stack([m == feature for m in maps for feature in range(1, int(m.max()) + 1)])
        after = prober.probe(patch, masks, perturbation, settings.repeats, settings.seed)
        drops = prober.predict([patch]).log_odds[0, coi] - after.log_odds[:, coi]
        total += (drops[:, None] * masks.sum(1, dtype=np.int32)).sum(0) / len(maps)
    return total / max(frames, 1)


def near_silent(explanation: Explanation) -> Mask:
    """(bands, frames): the cells far below the clip's loudest, or fainter than a faint hiss."""
    frontend = explanation.frontend
    levels = np.concatenate([patch.level[patch.skip :] for patch in explanation.patches])
    loudest = frontend.expand(levels.max(keepdims=True))
    far_below = frontend.compress(loudest * 10 ** (-BELOW_PEAK_DB / 20 * frontend.analysis.power))
    silent: Mask = (levels <= np.maximum(far_below, _hiss(frontend)).astype(np.float32)).T
    return silent


@lru_cache(maxsize=4)
def _hiss(frontend: Frontend) -> Floats:
    """(bands,) levels of white noise at -`BELOW_FULL_SCALE_DB` dBFS."""
    a = frontend.analysis
    magnitude = 10 ** (-BELOW_FULL_SCALE_DB / 20) * np.linalg.norm(a.window)
    widths = np.ones(frontend.bands) if a.filters is None else a.filters.sum(0)
    return frontend.compress(magnitude**a.power * widths)
