"""A survey finds shortcuts that were planted in a classifier's training data."""

import numpy as np
import pytest
import surveyed
from planted import ONE_PATCH, SR, hiss

import aebano_widgets as aw
from aebano_widgets.audio import signals

TONE_HZ = 3_000
TIME = np.arange(ONE_PATCH) / SR


def texture(seed):
    return 0.15 * signals.textured(ONE_PATCH, seed, 3)


def toned(seed):
    """The same kind of texture, with a tone 10 dB below it."""
    sound = texture(seed)
    return sound + sound.std() * 10 ** (-10 / 20) * np.sqrt(2) * np.sin(2 * np.pi * TONE_HZ * TIME)


def cut(seed):
    """The same again, but for near-silence after its first part."""
    heard = np.random.default_rng(seed).uniform(0.55, 0.75) > TIME
    return texture(seed) * heard + hiss(ONE_PATCH, seed, 2e-5)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A classifier, and clips that it has not heard."""
    folder = tmp_path_factory.mktemp("planted")
    for nth, make in enumerate([texture, toned, cut]):
        for seed in range(40):
            surveyed.write(folder / make.__name__ / f"{seed}.wav", make(100 * nth + seed))
    held = tmp_path_factory.mktemp("held")
    for nth, make in enumerate([texture, toned, cut]):
        for seed in range(6):
            surveyed.write(held / make.__name__ / f"{seed}.wav", make(1000 + 100 * nth + seed))
    options = {"augment": False, "width": 0.25, "epochs": 30, "batch_size": 16, "progress": False}
    run = aw.train(folder, "compact", test=None, out=tmp_path_factory.mktemp("run"), **options)
    return run.classifier, held


@pytest.mark.parametrize("perturbation", ["mute", "flatten"])
def test_the_band_profile_peaks_on_a_planted_tone(trained, out, perturbation):
    classifier, held = trained
    methods = ["frequency_bands", "spectrogram"]
    options = {"methods": methods, "perturbation": perturbation, "progress": False}
    survey = aw.survey(held, classifier, out=out, **options)
    assert np.trace(survey.confusions()) == 18
    for method in methods:
        profile = survey.bands(method).loc["toned"]
        tone = np.abs(profile.index - TONE_HZ).argmin()
        assert abs(profile.argmax() - tone) <= 2, method
        assert profile.iloc[tone] > 3 * profile.iloc[: tone - 16].abs().max(), method


def test_grad_cam_profile_is_its_mean_map_and_covers_the_tone(trained, out):
    """The last layer's cells each hear many bands, so this one is broad."""
    classifier, held = trained
    survey = aw.survey(held / "toned", classifier, out=out, methods="grad_cam", progress=False)
    maps = [survey.explain(clip).relevance for clip in survey.clips["clip"]]
    profile = survey.bands().loc["toned"]
    np.testing.assert_allclose(profile, np.mean(maps, (0, 2)), atol=1e-6)
    assert np.interp(TONE_HZ, profile.index, profile) > 0.9 * profile.max()


@pytest.mark.parametrize("method", ["spectrogram", None])
def test_a_planted_reliance_on_silence_shows_in_the_near_silent_share(trained, out, method):
    classifier, held = trained
    survey = aw.survey(
        held, classifier, out=out, methods=method, perturbation="flatten", progress=False
    )
    shares = survey.silence()
    assert shares.loc["cut", "area"] == pytest.approx(0.33, abs=0.08)
    assert shares.loc["cut", "share"] > 0.5, "a third of the cells should carry most of the support"
    assert (shares.drop("cut")["share"] < 0.02).all()


def test_a_survey_with_no_options_names_both(trained, out):
    survey = aw.survey(trained[1], trained[0], out=out, progress=False)
    found = survey.shortcuts().set_index("label")
    assert found["kind"].to_dict() == {"cut": "silence", "toned": "tone"}
    assert (found["strength"] > 0.8).all()
    assert survey.evidence().loc["toned", "tone"] > 0.5
    assert survey.evidence().loc["cut", "silence"] > 0.5


def test_silence_that_is_there_but_not_used_gets_no_share(trained, out):
    def opening_level(x):
        return 1 / (1 + np.exp(-2 * (x[:, :40].mean((1, 2)) + 2)))

    classifier = aw.Classifier(opening_level, frontend=aw.frontends.VGGISH, labels=["sound"])
    options = {"methods": "time_bands", "perturbation": "flatten", "progress": False}
    shares = aw.survey(trained[1] / "cut", classifier, out=out, **options).silence().loc["sound"]
    assert shares["area"] > 0.25
    assert shares["share"] < 0.05
