"""Choosing the perturbation that a model can notice."""

from weakref import WeakKeyDictionary

import numpy as np

from ..models.classifier import Classifier
from .perturbations import Flatten, Mute
from .prober import Prober

# Models that normalise score under 0.1 here, and others over 0.4.
_DEAF_BELOW = 0.2
_ROUNDING = 1e-3
_chosen: WeakKeyDictionary[Classifier, str] = WeakKeyDictionary()


def default_perturbation(classifier: Classifier, frames: int) -> str:
    """Muting, unless the model takes edges or normalises each frame or band, which undoes it."""
    if classifier not in _chosen:
        deaf = classifier.enhance is not None or _ignores_muting(classifier, frames)
        _chosen[classifier] = Flatten.name if deaf else Mute.name
    return _chosen[classifier]


def _ignores_muting(classifier: Classifier, frames: int) -> bool:
    prober = Prober(classifier.example(frames), classifier)
    patch = prober.patch(0)
    frames, bands = patch.shape
    masks = np.zeros((2, frames, bands), bool)
    masks[0, frames // 4 : frames - frames // 4] = True
    masks[1, :, bands // 4 : bands - bands // 4] = True
    original = prober.predict([patch]).log_odds
    # Each is (middle or outer half, frames or bands).
    muted, flattened = (
        np.abs(prober.probe(patch, np.concatenate([masks, ~masks]), each).log_odds - original)
        .max(axis=1)
        .reshape(2, 2)
        for each in (Mute(), Flatten())
    )
    # A model may listen only outside the middle, or be stirred by nothing that is flattened here.
    stirred = np.maximum(flattened.max(axis=0), muted.max() / 4)
    pairs = (muted[0], flattened[0]), (muted.max(axis=0), stirred)
    return any(((by < _DEAF_BELOW * than) & (than > _ROUNDING)).any() for by, than in pairs)
