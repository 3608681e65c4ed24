"""Choosing the perturbation that a model can notice."""

from weakref import WeakKeyDictionary

import numpy as np

from ..arrays import Floats
from ..audio import signals
from ..audio.clip import Clip
from ..audio.recording import Excerpt
from ..models.classifier import Classifier
from ..models.outputs import Scores
from .perturbations import Flatten, Mute
from .prober import Prober

# Models that normalise score under 0.1 here, and others over 0.4.
_DEAF_BELOW = 0.2
_ROUNDING = 1e-3
_chosen: WeakKeyDictionary[Classifier, tuple[object, str]] = WeakKeyDictionary()


def default_perturbation(classifier: Classifier, frames: int) -> str:
    """Muting, unless the model takes edges or normalises each frame or band, which undoes it."""
    stamp = classifier.stamp()
    if classifier not in _chosen or _chosen[classifier][0] != stamp:
        deaf = classifier.undoes_muting or _ignores_muting(classifier, frames)
        _chosen[classifier] = stamp, Flatten.name if deaf else Mute.name
    return _chosen[classifier][1]


def _ignores_muting(classifier: Classifier, frames: int) -> bool:
    frontend = classifier.frontend
    muted, flattened = _responses(Prober(classifier.example(frames), classifier))
    if (unstirred := flattened.max(axis=0) <= _ROUNDING + muted.max() / 10).any():
        # A detector of tones or onsets may lie idle on noise.
        sweep = Excerpt(signals.sweeps(frontend.n_samples(frames), frontend.sr))
        again = _responses(Prober(Clip(sweep, frontend), classifier))
        muted[:, unstirred], flattened[:, unstirred] = (each[:, unstirred] for each in again)
    # The middle halves decide, and then all parts, for a model that listens only elsewhere.
    pairs = (muted[0], flattened[0]), (muted.max(axis=0), flattened.max(axis=0))
    return any(((by < _DEAF_BELOW * than) & (than > _ROUNDING)).any() for by, than in pairs)


def _responses(prober: Prober) -> tuple[Floats, Floats]:
    """The largest change in log-odds from muting, and from flattening, parts of the patch.

    Rows are the middle half, the outer half and (muting only) all; columns are frames and bands.
    """
    patch = prober.patch(0)
    frames, bands = patch.shape
    middle = np.zeros((2, frames, bands), bool)
    middle[0, frames // 4 : frames - frames // 4] = True
    middle[1, :, bands // 4 : bands - bands // 4] = True
    masks = np.concatenate([middle, ~middle, np.ones_like(middle)])
    original = prober.predict([patch.window]).log_odds

    def largest(scores: Scores) -> Floats:
        change: Floats = np.abs(scores.log_odds - original).max(axis=1).reshape(-1, 2)
        return change

    muted, flattened = prober.probe(patch, masks, Mute()), prober.probe(patch, masks[:4], Flatten())
    return largest(muted), largest(flattened)
