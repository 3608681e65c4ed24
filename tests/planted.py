"""Sounds and models whose right explanation is known."""

import numpy as np

import aebano_widgets as aw

SR = 16_000
ONE_PATCH = 15_600
FRAMES, BANDS = slice(14, 30), slice(42, 52)
"""The cells that the planted models listen to: off centre, so that a flip or a swap shows."""


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def db(samples):
    return 10 * np.log10(np.mean(np.square(samples, dtype=np.float64), -1) + 1e-30)


def hiss(n, seed=0, level=0.02):
    return (level * np.random.default_rng(seed).standard_normal(n)).astype(np.float32)


def burst(n=ONE_PATCH):
    """Faint hiss, with a loud band of noise over the planted cells."""
    edges = aw.frontends.VGGISH.edges_hz
    spectrum = np.fft.rfft(hiss(n, 1, 0.6))
    hz = np.fft.rfftfreq(n, 1 / SR)
    loud = np.fft.irfft(spectrum * (hz > edges[BANDS.start]) * (hz < edges[BANDS.stop]), n)
    during = np.zeros(n)
    during[FRAMES.start * 160 + 120 : FRAMES.stop * 160 + 120] = 1
    return (hiss(n, level=0.004) + loud * during).astype(np.float32)


def cells(shape=(64, 96)):
    mask = np.zeros(shape, bool)
    mask[BANDS, FRAMES] = True
    return mask


def patch_model(x):
    p = sigmoid(x[:, FRAMES, BANDS].mean((1, 2), dtype=np.float64))
    return np.stack([p, 1 - p], 1)


def listener(model=patch_model, **options):
    options = {"labels": ["burst", "other"], "frontend": aw.frontends.VGGISH} | options
    return aw.Classifier(model, **options)


class Counted:
    """Four classes that depend on every cell. It counts the rows that it is given."""

    def __init__(self):
        self.rows = 0
        self.weights = np.random.default_rng(0).standard_normal((4, 96, 64)) / 150

    def __call__(self, x):
        self.rows += len(x)
        odds = np.exp(np.einsum("ntf,ctf->nc", x.astype(np.float64), self.weights))
        return odds / odds.sum(1, keepdims=True)

    def classifier(self, **options):
        return listener(self, labels=["dog", "rain", "rooster", "hush"], **options)


def every_feature(explanation):
    return [(r.index, feature) for r in explanation.results for feature in r.features]


def assert_same(a, b):
    np.testing.assert_array_equal(a.feature_map, b.feature_map)
    assert a.to_frame().equals(b.to_frame())


def by_hand(kernel):
    """An (inputs, 3) kernel with one weight changed, a class scaled or negated, or reordered."""
    single = np.repeat(kernel[None], 3, axis=0)
    single[range(3), [1, 500, 4002], 1] = 0
    scaled = [kernel * np.float32([1, factor, 1]) for factor in (2, -1)]
    return [*single, *scaled, kernel[:, [0, 2, 1]], kernel[::-1].copy()]


def colour(e, start, end, low=0, high=np.inf):
    """The mean of the picture in a box."""
    return e.influence[e.box(start, end, low, high)].mean()
