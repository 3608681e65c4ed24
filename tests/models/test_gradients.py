"""Gradients equal finite differences, through each front end, step and way of reading outputs."""

import networks
import numpy as np
import planted
import pytest
from networks import keras, layers
from planted import SR
from scipy.special import expit, softmax

import aebano_widgets as aw
from aebano_widgets.models.backends.protocol import Backend

steps = aw.steps
FRAMES, BANDS = 14, 9


class Smooth(Backend):
    """A float64 network with its gradient written out, so that only our part is tested."""

    def __init__(self, outputs=(3,)):
        super().__init__(None)
        self.outputs = outputs

    def kernel(self, x):
        shape = x[0].size, np.prod(self.outputs)
        return np.random.default_rng(0).standard_normal(shape) / 8

    def run(self, x):
        hidden = np.arcsinh(x.astype(float) / 9).reshape(len(x), -1)
        return (hidden @ self.kernel(x)).reshape(-1, *self.outputs)

    def gradient(self, x, weights, layer):
        later = (weights.reshape(len(x), -1) @ self.kernel(x).T).reshape(x.shape)
        return later / np.hypot(x, 9), x, self.run(x)


def mel(**options):
    return aw.frontends.LibrosaMel(sr=SR, frames=FRAMES, n_mels=BANDS, **options)


def assert_matches_differences(classifier):
    # Levels that are well apart, so that no small step changes which is the peak or the median.
    random, shape = np.random.default_rng(1), (2, FRAMES, BANDS)
    levels = (random.permutation(np.prod(shape)).reshape(shape) * 0.13 - 25).astype(np.float32)
    weights = random.standard_normal((2, classifier.n_outputs)).astype(np.float32)
    assert classifier.inside.has_gradients(FRAMES)
    gradient, raw = classifier.inside.gradient(levels, weights)
    np.testing.assert_allclose(raw, classifier.run(classifier.frontend.finish(levels)), atol=1e-5)
    moves = 0.01 * np.eye(FRAMES * BANDS, dtype=np.float32).reshape(-1, FRAMES, BANDS)
    for row, weight, ours in zip(levels, weights, gradient, strict=True):
        up, down = (classifier.run(classifier.frontend.finish(row + m)) for m in (moves, -moves))
        expected = (up - down) @ weight / 0.02
        np.testing.assert_allclose(ours.ravel(), expected, atol=0.004 * np.abs(expected).max())


def smooth(frontend=None, outputs=(3,), **options):
    options = {"activation": "softmax", "prepare": "time_first"} | options
    return aw.Classifier(Smooth(outputs), frontend=frontend or mel(), **options)


@pytest.mark.parametrize("top_db", [None, 20.05])
@pytest.mark.parametrize("ref", [2.0, np.max, np.min, np.median, np.mean])
def test_through_the_front_end(ref, top_db):
    assert_matches_differences(smooth(mel(ref=ref, top_db=top_db)))


@pytest.mark.parametrize(
    "prepare",
    [
        [steps.Standardise(np.arange(BANDS), np.arange(BANDS) + 1)],
        *([steps.Standardise(per=per)] for per in ("patch", "band", "frame")),
        [steps.MFCC(6, lifter=22, first=1)],
        [steps.MFCC(9, dct_type=3, norm=None)],
        [steps.Pad(20, 5)],
        [steps.Pad(10, 12, value=3)],
        [steps.Linear()],
        [steps.Linear(magnitude=True)],
        *([name] for name in ("dog", "sobel", "median", "average")),
        ["flip", steps.MFCC(5), "standardise", steps.Pad(17), "transpose", "channels"],
    ],
    ids=str,
)
def test_through_the_steps(prepare):
    assert_matches_differences(smooth(mel(ref=np.max), prepare=[*prepare, "time_first"]))


@pytest.mark.parametrize("pool", ["mean", "max"])
@pytest.mark.parametrize("activation", ["softmax", "sigmoid", expit])
@pytest.mark.parametrize("outputs", [(4, 3), (3, 4)])
def test_through_the_pool_of_frames(outputs, activation, pool):
    classifier = smooth(outputs=outputs, activation=activation, pool=pool, labels=list("abc"))
    assert_matches_differences(classifier)


@pytest.mark.parametrize("ending", [None, "softmax", "sigmoid"])
def test_through_keras_and_an_activation_function(ending):
    keras.utils.set_random_seed(0)
    stack = [layers.Rescaling(0.1), layers.Conv2D(3, 3, activation="tanh"), layers.Flatten()]
    model = keras.Sequential([keras.Input((BANDS, FRAMES, 1)), *stack, layers.Dense(4, ending)])
    options = {"activation": lambda p: softmax(3 * p[:, :0:-1], axis=1)}
    assert_matches_differences(aw.Classifier(model, frontend=mel(ref=np.max), **options))


def test_a_class_without_a_gradient_leaves_the_others_theirs():
    model = networks.sequential(last=networks.head("sigmoid"))
    model.layers[-1].kernel.assign(model.layers[-1].kernel.numpy()[:, ::-1])
    assert planted.listener(model).inside.has_gradients(96)
    assert not planted.listener(model, prepare=np.abs).inside.has_gradients(96)
    assert not planted.listener().inside.has_gradients(96)
