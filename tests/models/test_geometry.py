"""Layers and class maps lie at the times and frequencies that their cells listen to."""

import matplotlib as mpl
import networks
import numpy as np
import planted
import pytest
from networks import keras, layers
from planted import SR, hiss
from scipy.ndimage import zoom

import aebano_widgets as aw
from aebano_widgets.models.geometry import Axis, Geometry, Slide


def centre(e):
    """The band and the frame in the middle of what is most relevant."""
    top = np.maximum(e.relevance - 0.5 * e.relevance.max(), 0)
    return [np.average(index, weights=top) for index in np.indices(top.shape)]


def blur(**options):
    kernel = keras.initializers.Constant(1 / 36)
    return layers.Conv2D(4, 3, activation="relu", kernel_initializer=kernel, **options)


@pytest.mark.parametrize("frames", [96, None])
@pytest.mark.parametrize("padding", ["same", "both sides"])
def test_strided_layers_are_drawn_where_their_cells_lie(padding, frames):
    body = [networks.detector(activation="relu")]
    for _ in range(3):
        same = [blur(strides=2, padding="same")]
        body += same if padding == "same" else [layers.ZeroPadding2D(1), blur(strides=2)]
    frontend = aw.frontends.AudioSetMel(log_offset=0.01, frames=frames)
    classifier = planted.listener(
        networks.sequential((frames, 64, 1), body=body), frontend=frontend
    )
    e = aw.explain(planted.burst(), classifier, sr=SR, method="cam", coi=0)
    assert centre(e) == pytest.approx([46.5, 21.5], abs=1.5)


def test_branches_and_unreported_pools_follow_from_the_sizes():
    block = [[Slide(3, 2, (1, 1), 50)], [Slide(3, 1, (1, 1), 25)], [Slide(1, 2, (0, 0), 50)]]
    moved, sure = Geometry(Axis(0)).through([*block, [Slide(3, 1, (1, 1), 12)]], [50], [12])
    assert (moved.time.low, moved.time.high) == pytest.approx((0.5 / 48, 50.5 / 48))
    assert not sure


@pytest.mark.parametrize("colours", ["magma", "jet"])
def test_a_picture_scaled_to_its_own_range(colours):
    def picture(x):
        low = x.min((1, 2), keepdims=True)
        scaled = (x - low) / (np.ptp(x, (1, 2), keepdims=True) + 1e-9)
        resized = zoom(scaled.swapaxes(1, 2)[:, ::-1], (1, 2, 128 / 96), order=1)
        return mpl.colormaps[colours](resized)[..., :3]

    model = networks.sequential((128, 128, 3))
    bright = np.array({"magma": [0, 1, 0], "jet": [1, -1, -1]}[colours])
    model.layers[0].set_weights([np.tile(bright[:, None] / 9, (3, 3, 1, 4)), np.full(4, -0.3)])
    classifier = planted.listener(model, prepare=picture)
    e = aw.explain(planted.burst(), classifier, sr=SR, method="grad_cam", coi=0)
    assert centre(e) == pytest.approx([46.5, 21.5], abs=2)


class LinearSpectrogram(layers.Layer):
    """Uncentred, of the lower 6 kHz, highest first, and in dB below the window's peak."""

    def call(self, x):
        real, imaginary = keras.ops.stft(x, 512, 128, 512, center=False)
        db = 10 * keras.ops.log10(real**2 + imaginary**2 + 1e-9)[:, :, 192:0:-1]
        return db - keras.ops.max(db, axis=(1, 2), keepdims=True)


def inside(kind):
    options = {"fft_length": 512, "sequence_stride": 160, "sampling_rate": SR}
    front, threshold = {
        "mel": (layers.MelSpectrogram(num_mel_bins=48, **options), 15),
        "narrow": (
            layers.MelSpectrogram(num_mel_bins=40, min_freq=300, max_freq=5e3, **options),
            15,
        ),
        "linear": (LinearSpectrogram(), -25),
    }[kind]
    shape = front(np.zeros((1, SR), np.float32)).shape[1:]
    before = [front, layers.Reshape((*shape, 1))]
    model = networks.sequential((SR,), before, networks.trunk(threshold=threshold))
    return aw.Classifier.from_waveform(model, sr=SR, window_s=1)


def call(hz, at):
    y, time = hiss(SR, level=0.002), np.arange(2400) / SR
    chord = np.sin(2 * np.pi * np.outer([0.97 * hz, hz, 1.03 * hz], time)).sum(0)
    y[int(at * SR) - 1200 :][:2400] += 0.3 * np.hanning(2400) * chord
    return y


@pytest.mark.parametrize("kind", ["mel", "narrow", "linear"])
def test_a_front_end_inside_the_model(kind):
    classifier = inside(kind)
    assert classifier.inside.names(100)
    for hz, at in (700, 0.2), (2000, 0.55), (4300, 0.85):
        band = np.interp(hz, classifier.frontend.analysis.centres_hz, range(64))
        for method in "cam", "grad_cam":
            e = aw.explain(call(hz, at), classifier, sr=SR, method=method, coi=0)
            assert centre(e) == pytest.approx([band, 100 * at - 0.5], abs=1.5)
    if kind != "mel":
        assert not e.relevance[classifier.frontend.analysis.centres_hz > 6300].any()
    assert not any("layers" in n for n in aw.explain(call(700, 0.2), classifier, sr=SR, k=3).notes)


def test_a_whole_clip_keeps_the_frequency_scale_of_its_front_end():
    front = layers.MelSpectrogram(512, 160, min_freq=300, max_freq=5e3, num_mel_bins=40)
    before = [front, layers.Reshape((40, -1, 1))]
    model = networks.sequential((None,), before, networks.trunk(threshold=15))
    classifier = aw.Classifier.from_waveform(model, sr=SR, window_s=None)
    y = np.concatenate([hiss(4 * SR, level=0.002), call(4300, 0.5)])
    e = aw.explain(y, classifier, sr=SR, method="cam", coi=0)
    band = np.interp(4300, classifier.frontend.analysis.centres_hz, range(64))
    assert centre(e) == pytest.approx([band, 449.5], abs=1.5)


def test_keras_mel_layer_scores_a_window_as_it_does_alone():
    stack = [layers.MelSpectrogram(), layers.Flatten(), layers.Rescaling(0.002), layers.Dense(2)]
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((SR,)), *stack])
    classifier = aw.Classifier.from_waveform(model, sr=SR, window_s=1, activation="softmax")
    batch = np.stack([hiss(SR, level=1e-5), call(1000, 0.5)])
    assert not np.allclose(model(batch)[0], model(batch[:1])[0], atol=0.01)
    np.testing.assert_allclose(classifier.run(batch)[0], model(batch[:1])[0], atol=1e-5)


def test_convolutions_of_samples_give_a_map_over_time():
    ones = {"kernel_initializer": "ones", "activation": "relu"}
    stack = [layers.Conv1D(4, 3, 2, **ones), layers.MaxPool1D(40), layers.Conv1D(4, 5, 2, **ones)]
    average = layers.GlobalAveragePooling1D()
    model = keras.Sequential([keras.Input((None, 1)), *stack, average, networks.head(gain=0.01)])
    classifier = aw.Classifier.from_waveform(model, sr=SR, window_s=None)
    assert classifier.inside.names(100)
    e = aw.explain(call(700, 0.7), classifier, sr=SR, method="cam", coi=0)
    assert centre(e)[1] == pytest.approx(69.5, abs=1)


def test_an_activation_function_keeps_each_class_its_own_map():
    plain = aw.classifiers.esc10()
    options = {"labels": plain.labels[::-1], "activation": lambda p: p[:, ::-1]}
    reverse = aw.Classifier(plain.model, frontend=plain.frontend, **options)
    for method in "cam", "grad_cam":
        for rival in None, "rain":
            ours, expected = (
                aw.explain(None, c, method=method, coi="dog", rather_than=rival, end=1).relevance
                for c in (reverse, plain)
            )
            np.testing.assert_allclose(ours, expected, atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize("bias", [-2, 70])
def test_a_saturated_activation_function_still_has_its_map(bias):
    model = networks.sequential(last=networks.head(None, bias=bias))
    ours, expected = (
        planted.listener(model, activation=activation).inside.class_map(
            aw.frontends.VGGISH.spectrogram(planted.burst()).T[None], np.eye(1, 2), None, False
        )
        for activation in (planted.sigmoid, "sigmoid")
    )
    assert expected.values.any()
    np.testing.assert_allclose(ours.values, expected.values, 1e-4)


@pytest.mark.parametrize(
    ("prepare", "frames", "bands"),
    [
        (["standardise", aw.steps.Pad(40)], slice(40), slice(64)),
        (["flip", aw.steps.Pad(200, 50)], slice(96), slice(14, 64)),
        ([aw.steps.MFCC(20), aw.steps.Pad(41, 13), "transpose"], slice(41), slice(64)),
        (lambda x: x[:, 7:90, :60], slice(7, 90), slice(60)),
        (["average"], slice(96), slice(64)),
    ],
)
def test_cropped_cells_are_known_to_be_unseen(prepare, frames, bands):
    def model(x):
        return planted.sigmoid(x.reshape(len(x), -1).mean(1))

    expected = np.zeros((96, 64), bool)
    expected[frames, bands] = True
    np.testing.assert_array_equal(planted.listener(model, prepare=prepare).seen(96), expected)
