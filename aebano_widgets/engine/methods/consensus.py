"""A map pooled from many segmentations."""

import numpy as np
from scipy.ndimage import gaussian_filter

from ...arrays import Floats
from ...audio.clip import Patch
from ..default_perturbation import default_perturbation
from ..perturbations import find_perturbation
from ..prober import Prober
from ..settings import Settings
from .bands import FrequencyBands, TimeBands
from .clusters import SinglePatch
from .method import MapMethod, Proposal


class Consensus(MapMethod):
    name = "consensus"
    title = "Consensus"
    summary = "The cells that the class needs most, however they are taken out. The most faithful."

    def relevance(self, prober: Prober, patch: Patch, settings: Settings) -> Proposal:
        key = (self.name, patch.index, settings.coi, settings.seed)
        return Proposal({}, prober.cache.memo(key, lambda: _pooled(prober, patch, settings)))


def _pooled(prober: Prober, patch: Patch, settings: Settings) -> Floats:
    name = default_perturbation(prober.classifier, prober.clip.window)
    plain = Settings(settings.method, settings.coi, name, seed=settings.seed)
    methods = SinglePatch(), FrequencyBands(), TimeBands()
    maps = [m for method in methods for m in method.propose(prober, patch, plain).maps.values()]
    masks = np.stack([m == feature for m in maps for feature in range(1, m.max() + 1)])
    after = prober.probe(patch, masks, find_perturbation(name)).log_odds[:, settings.coi]
    drops = prober.predict([patch]).log_odds[0, settings.coi] - after
    weights = drops / np.sqrt(masks.mean(axis=(1, 2))) / len(maps)
    pooled: Floats = gaussian_filter(np.einsum("n,ntf->tf", weights, masks), 1.5)
    return pooled
