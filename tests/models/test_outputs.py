"""From what a model returns to the clip's score."""

from collections import namedtuple

import networks
import numpy as np
import planted
import pytest
from networks import keras, layers
from planted import BANDS, FRAMES, SR, hiss, listener
from scipy.special import expit, logit, softmax

import aebano_widgets as aw
from aebano_widgets.models.outputs import Scores, pool

CELLS = aw.frontends.VGGISH.spectrogram(planted.burst()).T[None]


def level(x):
    return x[:, FRAMES, BANDS].mean((1, 2), dtype=float)[:, None]


def by_frame(x):
    return x[:, :, BANDS].mean(2, keepdims=True)


@pytest.mark.parametrize("axis", [0, 1, -2])
def test_the_pool_is_of_probabilities(axis):
    scores = Scores.of(np.random.default_rng(0).normal(0, 3, (4, 4, 3)), "softmax")
    p, weights = scores.probabilities, [1, 1, 1, 0.25]
    for how, expected in ("mean", np.average(p, axis, weights)), ("max", p.max(axis)):
        pooled = pool(scores, weights, how, axis)
        np.testing.assert_allclose(pooled.probabilities, expected)
        np.testing.assert_allclose(pooled.log_odds, logit(expected))


def test_pooled_log_odds_survive_saturation():
    pooled = pool(Scores.of(np.array([[900.0], [2000.0]]), "sigmoid"), None, "mean")
    assert pooled.log_odds == pytest.approx([-900 - np.log(2), 900 + np.log(2)])


def test_a_detector_hears_its_sound_wherever_it_lies():
    detector = listener(lambda x: by_frame(x)[:, 30:66].max(1), labels=["x"], activation="sigmoid")
    assert (detector.top_class([0.9, 0.1]), detector.answer([0.9, 0.1])) == (1, 0)
    assert (detector.hop(96), detector.pool) == (24, "max")
    for lead in range(4000, 20_000, 2000):
        p = detector.predict(np.concatenate([hiss(lead, level=0.004), planted.burst(30_000)]), SR)
        assert p["x"] > 0.8
        assert p["not x"] == pytest.approx(1 - p["x"])
    assert aw.explain(hiss(20_000, level=0.004), detector, sr=SR).label == "x"


def test_hop_and_pool_can_be_set():
    y = planted.burst(30_000)
    cells = aw.frontends.VGGISH.spectrogram(y).T
    rows = planted.patch_model(np.stack([cells[at : at + 96] for at in (0, 30, 60, 90)]))
    np.testing.assert_allclose(listener(hop_s=0.3).predict(y, SR), rows.mean(0), 1e-5)
    np.testing.assert_allclose(listener(hop_s=0.3, pool="max").predict(y, SR), rows.max(0), 1e-5)
    for options in {"hop_s": 2}, {"hop_s": 0}, {"hop_s": "1"}, {"pool": "sum"}:
        with pytest.raises(aw.AebanoError, match=next(iter(options))):
            listener(**options)


def test_scores_for_each_frame_are_pooled():
    def three(x):
        return by_frame(x) * [1, 0, -1]

    p = expit(by_frame(CELLS)).max()
    for model, activation in (by_frame, "sigmoid"), (lambda x: expit(by_frame(x)), None):
        one = listener(model, labels=["x"], activation=activation).predict(planted.burst(), SR)
        assert one.to_dict() == pytest.approx({"not x": 1 - p, "x": p}, rel=1e-5)
    assert len(listener(by_frame, labels=None, activation="sigmoid").labels) == 2
    for model in three, lambda x: three(x).swapaxes(1, 2):
        ours = listener(model, labels=list("abc"), activation="softmax").predict(
            planted.burst(), SR
        )
        np.testing.assert_allclose(ours, softmax(three(CELLS)[0], axis=1).mean(0), 1e-5)


def test_a_keras_model_of_frames_has_a_class_map():
    first = networks.over_time(networks.PLANTED_BANDS, 0).layers[0]
    last = layers.Dense(1, "sigmoid", kernel_initializer="ones")
    model = keras.Sequential([keras.Input((96, 64)), first, last])
    detector = listener(model, labels=["burst"])
    assert detector.predict(planted.burst(), SR)["burst"] == pytest.approx(np.max(model(CELLS)))
    e = aw.explain(planted.burst(), detector, sr=SR, method="grad_cam")
    assert FRAMES.start <= e.relevance[0].argmax() < FRAMES.stop


Result = namedtuple("Result", ["embedding", "scores"])


@pytest.mark.parametrize(
    ("wrap", "output"),
    [
        (lambda p, e: {"embedding": e, "scores": p}, "scores"),
        (lambda p, e: {"embedding": e, "logits": p}, None),
        (lambda p, e: (e, p), 1),
        (lambda p, e: [e, p], -1),
        (lambda p, e: [p], None),
        (lambda p, e: Result(e, p), "scores"),
        (lambda p, e: (e, {"deep": p}), lambda result: result[1]["deep"]),
    ],
)
def test_the_scores_are_picked_from_several_outputs(wrap, output):
    classifier = listener(lambda x: wrap(planted.patch_model(x), x[:, 0]), output=output)
    assert classifier.check(planted.burst(), planted.patch_model(CELLS), sr=SR)


def test_outputs_are_listed_when_none_is_picked():
    for wrap in tuple, list:
        with pytest.raises(aw.AebanoError, match=r"2 outputs: 0 \(\d, 2\), 1 \(\d, 2\).*output="):
            listener(lambda x, wrap=wrap: wrap([planted.patch_model(x)] * 2))


def test_two_outputs_do_not_pass_for_the_two_rows_of_a_batch_of_long_windows():
    with pytest.raises(aw.AebanoError, match="output="):
        aw.Classifier.from_waveform(lambda x: (expit(x[:, :2]),) * 2, sr=SR, window_s=40)


def test_an_output_of_a_keras_model_is_picked_and_saved(tmp_path):
    given = keras.Input((96, 64, 1))
    pooled = layers.GlobalAveragePooling2D()(networks.detector(activation="relu")(given))
    scores = layers.Softmax(name="scores")(networks.head(None)(pooled))
    expected = keras.Model(given, scores)(CELLS[..., None])
    for outputs in [pooled, scores], {"pooled": pooled, "scores": scores}:
        listener(keras.Model(given, outputs), output="scores").save(tmp_path)
        loaded = aw.Classifier.load(tmp_path)
        assert loaded.check(planted.burst(), expected, sr=SR)
        assert loaded.inside.why_no_map(96, True) is None


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("gain", [1, 12])
def test_the_last_step_to_0_or_1_is_a_small_change(dtype, gain):
    def pair(p):
        return np.hstack([1 - p, p]).astype(dtype)

    classifier = listener(lambda x: pair(expit(gain * level(x)).astype(np.float32)))
    last = np.array([[np.nextafter(np.float32(1), 0)], [1]], np.float32)
    assert np.abs(np.diff(classifier.scores(pair(last)).log_odds, axis=0)).max() < 1


def test_other_labels_do_not_move_a_saturated_one():
    classifier = listener(lambda x: expit(9 * np.hstack([level(x), level(x) - 1])).astype("f"))
    odds = classifier.scores(np.array([[1, 1e-10], [1, 1e-20]], np.float32)).log_odds
    assert odds[0, 0] == odds[1, 0]


@pytest.mark.parametrize("gain", [0.01, 1, 12])
@pytest.mark.parametrize("seed", range(4))
def test_dropout_left_on_is_refused(seed, gain):
    random = np.random.default_rng(seed)

    def model(x):
        logits = gain * (9 + level(x * (random.random(x.shape) < 0.9)))
        return softmax(np.hstack([logits, -logits / 9]), axis=1).astype(np.float32)

    with pytest.raises(aw.AebanoError, match="inference mode"):
        listener(model)


@pytest.mark.parametrize("where", ["model", "squeezing model", "prepare"])
def test_a_window_is_scored_as_it_is_alone(where):
    def floored(x):
        return np.maximum(x, x.max() - 4)

    options = {
        "model": {"model": lambda x: planted.patch_model(floored(x))},
        "squeezing model": {"model": lambda x: planted.patch_model(floored(x)).squeeze()},
        "prepare": {"prepare": floored},
    }[where]
    classifier, batch = listener(**options), np.concatenate([CELLS, CELLS + 9])
    np.testing.assert_allclose(classifier.run(batch)[0], planted.patch_model(floored(CELLS))[0])


def test_other_models_are_given_whole_batches():
    sizes = []
    listener(lambda x: sizes.append(len(x)) or planted.patch_model(x)).run(CELLS.repeat(7, 0))
    assert sizes[-1] == 7


def test_stereo_is_refused_for_that_reason():
    def stereo(x):
        return expit(np.einsum("ncs,c->n", x**2, [1.0, 2.0]))

    declared = keras.Sequential([keras.Input((8000, 2)), layers.Flatten(), networks.head()])
    for model, axis in (stereo, 1), (declared, 2):
        with pytest.raises(aw.AebanoError, match=f"two channels.*axis={axis}"):
            aw.Classifier.from_waveform(model, sr=SR, window_s=0.5)
