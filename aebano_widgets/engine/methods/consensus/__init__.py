"""A map pooled from the thesis's segmentations, then refined against the model."""

import numpy as np
from scipy.ndimage import gaussian_filter

from ....arrays import Floats, Ints
from ....audio.clip import Patch
from ...features import feature_masks
from ...options import Settings
from ...perturbations import default_perturbation, find_perturbation
from ...prober import Prober
from ...target import Target
from ..bands import FrequencyBands, TimeBands
from ..clusters import SinglePatch
from ..method import MapMethod, Proposal
from .refining import Gradients, Trials, refine
from .smoothing import Smoother, loudness

_VOTES = {SinglePatch(): 1.5, FrequencyBands(): 1.0, TimeBands(): 1.0}
_LOUD_SHARE = 0.3
_NO_GRADIENTS = (
    "No gradients reach the spectrogram, so the map was refined by trial, which finds less."
)


class Consensus(MapMethod):
    """The map depends on the class alone. The other settings only cut and score its levels."""

    name = "consensus"
    title = "Consensus"
    summary = "The cells that the class needs most, however they are taken out."

    def relevance(
        self, prober: Prober, patch: Patch, settings: Settings, target: Target
    ) -> Proposal:
        differentiable = prober.classifier.inside.has_gradients(prober.clip.window)
        relevance = prober.cache.memo(
            (self.name, patch.index, target),
            lambda: _consensus(prober, patch, target, differentiable),
        )
        return Proposal({}, relevance, None if differentiable else _NO_GRADIENTS)


def _consensus(prober: Prober, patch: Patch, target: Target, differentiable: bool) -> Floats:
    if patch.constant:
        # The fills leave digital silence as it is, so there is nothing to put in order.
        return np.zeros(patch.shape)
    # The thesis's methods at their defaults, so that they and this share their model passes.
    name = default_perturbation(prober.classifier)
    settings = Settings(method=Consensus.name, perturbation=name)
    cuts = [[*method.propose(prober, patch, settings, target).maps.values()] for method in _VOTES]
    votes = [_vote(prober, patch, maps, name, target) for maps in cuts]
    pooled = gaussian_filter(np.average(votes, axis=0, weights=[*_VOTES.values()]), 1.5)
    # Of what a feature does, for or against, a little more is put down to its louder cells.
    pooled *= 1 + _LOUD_SHARE * (2 * loudness(patch) - 1)

    smooth = Smoother(patch, cuts[0])
    guide = (
        Gradients(prober, patch, target)
        if differentiable
        else Trials(prober, patch, target, smooth)
    )
    order = np.argsort(refine(pooled, guide, smooth), axis=None)
    # The pooled values in the refined order: the map keeps its unit and its zero.
    relevance = np.empty(pooled.size)
    relevance[order] = np.sort(pooled, axis=None)
    return relevance.reshape(pooled.shape)


def _vote(prober: Prober, patch: Patch, maps: list[Ints], name: str, target: Target) -> Floats:
    """The mean, over the features that hold a cell, of their drop in log-odds divided by the root
    of their share of the patch."""
    masks = feature_masks(maps)
    after = prober.probe(patch, masks, find_perturbation(name))
    drops = target.changes(prober.predict([patch.window]), after).log_odds_drop
    weights = drops / np.sqrt(masks.mean(axis=(1, 2))) / len(maps)
    vote: Floats = np.einsum("n,ntf->tf", weights, masks)
    return vote
