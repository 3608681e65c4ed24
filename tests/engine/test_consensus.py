import numpy as np
import planted
import pytest
from planted import BANDS, FRAMES, ONE_PATCH, SR, Counted, burst, hiss, listener
from scipy.stats import spearmanr

import aebano_widgets as aw
from aebano_widgets.engine.methods.consensus.refining import Gradients
from aebano_widgets.engine.target import Target


def consensus(sound, classifier, **options):
    return aw.explain(sound, classifier, sr=SR, method="consensus", **options)


def found(explanation, cells):
    """The share of those cells that are among twice as many of the most relevant."""
    return aw.top_cells(explanation, 2 * cells.mean())[cells].mean()


def linear(weights, prepare=None):
    """A Keras softmax over (classes, ...) weights on the prepared input."""
    import keras

    dense = keras.layers.Dense(len(weights), activation="softmax")
    model = keras.Sequential([keras.Input(weights.shape[1:]), keras.layers.Flatten(), dense])
    dense.set_weights([weights.reshape(len(weights), -1).T, np.zeros(len(weights))])
    return aw.Classifier(model, frontend=aw.frontends.VGGISH, prepare=prepare)


def planted_weights():
    weights = np.zeros((2, 96, 64), np.float32)
    weights[0, FRAMES, BANDS] = 1 / planted.cells().sum()
    return weights


@pytest.mark.parametrize("gradients", [True, False])
def test_finds_the_cells_that_the_model_uses_and_not_the_loud_ones(gradients):
    classifier = linear(planted_weights()) if gradients else listener()
    decoy = 0.8 * np.sin(2 * np.pi * 400 * np.arange(ONE_PATCH) / SR, dtype=np.float32)
    e = consensus(0.4 * burst() + decoy, classifier, coi=0)
    assert e.spectrogram.argmax() not in np.flatnonzero(planted.cells())
    assert found(e, planted.cells()) > 0.85
    assert e.relevance[planted.cells()].min() > 0
    assert any("by trial" in note for note in e.notes) != gradients


def test_the_opposite_class_gets_the_opposite_sign():
    e = consensus(burst(), listener(), coi="other")
    assert e.relevance[planted.cells()].max() < 0
    assert not aw.top_cells(e, 0.8)[planted.cells()].any()


def test_a_model_that_ignores_its_input_gets_an_empty_map():
    e = consensus(burst(), listener(lambda x: np.full((len(x), 2), 0.5)))
    assert not e.relevance.any()


def test_one_map_whatever_the_seed_perturbation_and_order_of_asking():
    classifier = Counted().classifier()
    engine = aw.Engine(burst(), classifier, sr=SR)
    engine.explain(method="single_patch", seed=5)
    other = engine.explain(method="consensus", coi=1, seed=5, perturbation="noise", max_features=4)
    np.testing.assert_array_equal(other.relevance, consensus(burst(), classifier, coi=1).relevance)
    assert other.feature_map.max() == 4


def test_shares_its_passes_with_the_other_methods_and_itself():
    model = Counted()
    engine = aw.Engine(burst(), model.classifier(), sr=SR)
    engine.explain(method="time_bands")
    model.rows = 0
    engine.explain(method="consensus")
    assert 0 < model.rows < 1000 - 54
    model.rows = 0
    for method in ("consensus", "single_patch", "frequency_bands"):
        engine.explain(method=method)
    assert model.rows == 3 * 2  # Two passes tell that a function is still the same.


@pytest.mark.parametrize("gradients", [True, False])
def test_can_be_abandoned_while_it_refines_and_then_asked_again(gradients):
    classifier = linear(planted_weights()) if gradients else listener()
    engine, calls = aw.Engine(burst(), classifier, sr=SR), []

    def checkpoint():
        calls.append(None)
        if len(calls) == 20:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        engine.start(method="consensus", checkpoint=checkpoint).finish()
    again = engine.explain(method="consensus")
    np.testing.assert_array_equal(again.relevance, consensus(burst(), classifier).relevance)


@pytest.mark.parametrize("gradients", [True, False])
def test_silence_and_a_tail_of_one_frame(gradients):
    classifier = linear(planted_weights()) if gradients else listener()
    sound = np.concatenate([np.zeros(ONE_PATCH, np.float32), hiss(96 * 160 + 160)])
    e = consensus(sound, classifier, coi=0)
    assert [patch.shape[0] for patch in e.patches] == [96, 96, 1]
    assert np.isfinite(e.relevance).all()
    assert not e.relevance[:, :96].any()
    assert e.relevance[:, 96:].max() > 0
    np.testing.assert_allclose(e.audio(planted.every_feature(e)), e.sound, atol=1e-4)


def test_a_waveform_model():
    def tone_level(batch):
        power = np.abs(np.fft.rfft(batch[:, :1600])[:, 280:320]).mean(axis=1)
        return power / (power + 1)

    classifier = aw.Classifier.from_waveform(tone_level, sr=SR, window_s=0.3)
    e = consensus(hiss(4800, level=0.1), classifier, coi=1)
    assert found(e, e.box(0, 0.1, 2800, 3200)) > 0.6


def test_a_model_that_does_not_notice_muting():
    def texture(x):
        spread = x[:, FRAMES, BANDS].std(axis=2).mean(axis=1, dtype=np.float64)
        return spread / (spread + 0.2)

    e = consensus(hiss(ONE_PATCH, level=0.3), listener(texture), coi=1)
    assert e.perturbation == "flatten"
    assert found(e, planted.cells()) > 0.6


def test_a_targets_gradient_is_that_of_its_log_odds():
    random = np.random.default_rng(0)
    scale = aw.steps.Standardise(random.normal(size=64), random.uniform(1, 3, 64))
    prepare = [scale, "flip", "transpose", aw.steps.Channels(2)]
    classifier = linear(random.normal(0, 0.01, (3, 64, 96, 2)).astype(np.float32), prepare)
    x, nudge = random.normal(size=(2, 1, 96, 64)).astype(np.float32)
    at, up, down = (classifier.scores(classifier.run(x + t * nudge)) for t in (0, 0.01, -0.01))
    prober = aw.Engine(burst(), classifier, sr=SR).prober
    for target in (Target(2), Target(2, 0, exclusive=True)):
        slope = (prober.gradient(x, target, at.probabilities)[0] * nudge).sum()
        rise = target.log_odds(up) - target.log_odds(down)
        assert slope == pytest.approx(rise[0] / 0.02, rel=0.01)


def test_gradients_count_for_little_where_the_class_is_ruled_out():
    def pull(bias):
        classifier = linear(0.01 * planted_weights())
        dense = classifier.model.layers[-1]
        dense.set_weights([dense.get_weights()[0], np.array([bias, 0])])
        prober = aw.Engine(burst(), classifier, sr=SR).prober
        guide = Gradients(prober, prober.clip.patch(0), Target(0))
        return np.abs(guide.direction(np.full((96, 64), 0.5, np.float32), 0)).sum()

    # The slopes are the same, at probabilities of 3e-4 and of 1e-11.
    assert pull(-25) < 0.1 * pull(-8)


def loudest(path, classifier):
    e = aw.explain(path, classifier, method="time_bands", k=2)
    start = np.convolve(e.sound[::40] ** 2, np.ones(ONE_PATCH // 40), "valid").argmax() * 40
    window = e.sound[start : start + ONE_PATCH]
    return window * 0.08 / window.std()


def test_beats_both_controls_on_yamnet(yamnet, esc10_clips):
    e = consensus(loudest(esc10_clips["crying_baby"], yamnet), yamnet, coi="Baby cry, infant cry")
    areas = aw.faithfulness(e, yamnet).areas
    assert areas["map"] > 1.3 * max(areas["loudest"], areas["random"])


def test_each_class_of_a_mixture_gets_its_own_source(esc10_clips):
    classifier = aw.classifiers.esc10()
    rooster, rain = (loudest(esc10_clips[name], classifier) for name in ("rooster", "rain"))
    crows = classifier.frontend.spectrogram(rooster) > classifier.frontend.spectrogram(rain)
    a, b = (consensus(rooster + rain, classifier, coi=c).relevance for c in ("rooster", "rain"))
    assert a[crows].mean() > a[~crows].mean()
    assert b[crows].mean() < b[~crows].mean()
    assert spearmanr(a.ravel(), b.ravel()).statistic < 0


def test_random_weights_give_another_map(esc10_clips):
    import keras

    trained = aw.classifiers.esc10()
    model, random = keras.models.clone_model(trained.model), np.random.default_rng(0)
    shuffled = aw.Classifier(model, frontend=trained.frontend, labels=trained.labels)
    sound = loudest(esc10_clips["rooster"], trained)
    before = consensus(sound, trained, coi="rooster").relevance.ravel()
    agreement = []
    for _ in range(4):
        weights = trained.model.get_weights()
        model.set_weights([random.permutation(w.ravel()).reshape(w.shape) for w in weights])
        after = consensus(sound, shuffled, coi="rooster").relevance.ravel()
        agreement.append(spearmanr(before, after).statistic)
    # Any network reacts most where the sound is loud, but a random one in either direction.
    assert abs(np.mean(agreement)) < 0.4
    assert max(agreement) < 0.8
