import numpy as np
import pandas as pd
import pytest
from planted import SR, Counted, hiss

import aebano_widgets as aw

CLASSIFIER = Counted().classifier()


@pytest.mark.parametrize(
    ("method", "perturbation", "sr", "seconds"),
    [
        ("single_patch", "mute", SR, 4.3),
        ("time_bands", "noise", 44_100, 4.3),
        ("frequency_bands", "flatten", 8000, 40),
        ("spectrogram", "mute", SR, 34),
        ("single_patch", "mute", SR, 0.03),
    ],
)
def test_a_stream_equals_the_whole(method, perturbation, sr, seconds):
    y = hiss(2 * int(seconds * sr)).reshape(-1, 2)
    y[2 * sr : -sr] = 0
    cuts = np.sort(np.random.default_rng(0).integers(10, len(y), 60))
    chunks = np.split(y, [*cuts, cuts[-1], cuts[-1] + 1])
    options = {
        "sr": sr,
        "method": method,
        "perturbation": perturbation,
        "coi": 2,
        "max_features": 4,
    }
    streamed = list(aw.explain_stream(iter(chunks), CLASSIFIER, **options))
    whole = aw.explain(y, CLASSIFIER, **options)
    joined = pd.concat([e.to_frame() for e in streamed], ignore_index=True)
    pd.testing.assert_frame_equal(joined, whole.to_frame(), atol=1e-6)
    np.testing.assert_allclose(np.concatenate([e.sound for e in streamed]), whole.sound, atol=1e-6)


def test_a_patch_comes_as_soon_as_its_sound_has():
    taken = []
    chunks = (taken.append(i) or hiss(1600, i) for i in range(10**9))
    first = next(aw.explain_stream(chunks, CLASSIFIER, sr=SR))
    assert (first.method, len(taken)) == ("single_patch", 11)


def test_bad_options_are_refused_before_any_sound_is_taken():
    with pytest.raises(aw.AebanoError, match="Unknown label"):
        aw.explain_stream([], CLASSIFIER, sr=SR, coi="cat")
