import numpy as np
import pytest

import aebano_widgets as aw
from aebano_widgets.models.zoo import compact, networks


@pytest.fixture(scope="module")
def bundled():
    return aw.classifiers.esc10()


def test_it_is_small_and_says_what_it_knows(bundled):
    assert compact.WEIGHTS.stat().st_size < 3e6
    assert bundled.labels == [*aw.datasets.ESC10, "background"]
    assert bundled.background == ("background",)
    assert "knows ten sounds" in bundled.description


@pytest.mark.parametrize("rms", [0, 1e-5, 1e-4, 1e-3, 3e-3])
@pytest.mark.parametrize("slope", [0, 0.5, 1], ids=["white", "pink", "brown"])
def test_silence_and_faint_noise_are_background(bundled, rms, slope):
    spectrum = np.fft.rfft(np.random.default_rng(1).standard_normal(32_000))
    noise = np.fft.irfft(spectrum / np.maximum(np.arange(len(spectrum)), 100) ** slope)
    assert bundled.predict(noise * rms / noise.std(), 16_000)["background"] > 0.8


def test_the_shipped_weights_still_know_clips_that_they_were_trained_on(bundled, esc10_clips):
    heard = {
        label: bundled.predict(path).drop("background").idxmax()
        for label, path in esc10_clips.items()
    }
    assert sum(label == said for label, said in heard.items()) >= 9, heard


def test_folding_the_normalisation_away_keeps_the_function():
    random = np.random.default_rng(0)
    trained = networks.trainable_compact(3, 0.25, seed=0)
    for variable in trained.weights:
        if "norm" in variable.path:
            low = 0.3 if variable.name in ("gamma", "moving_variance") else -0.5
            variable.assign(random.uniform(low, 1.5, variable.shape))
    patches = random.normal(0, 4, (4, 96, 64)).astype(np.float32)
    odds = np.exp(np.asarray(trained(patches)))
    np.testing.assert_allclose(
        networks.folded(trained)(patches), odds / odds.sum(1, keepdims=True), rtol=1e-4
    )
