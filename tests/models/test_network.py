import gc
import warnings
import weakref

import librosa
import networks
import numpy as np
import planted
import pytest
from networks import keras, layers
from planted import SR, hiss

import aebano_widgets as aw
from aebano_widgets.models.backends.keras import graph


def random_network(*, pool_last=False, average=True):
    keras.utils.set_random_seed(0)
    stack = [keras.Input((96, 64, 1))]
    for n in range(1, 6):
        stack += [layers.Conv2D(6, 3, padding="same", name=f"conv{n}"), layers.BatchNormalization()]
        stack += [layers.Activation("swish", name=f"swish{n}")]
        stack += [layers.MaxPool2D(name=f"pool{n}")] if n < 5 or pool_last else []
    stack += [layers.GlobalAveragePooling2D() if average else layers.Flatten()]
    return keras.Sequential([*stack, layers.Dense(2, "softmax", bias_initializer="uniform")])


def dense(shape):
    return keras.Sequential([keras.Input(shape), layers.Dense(2, "softmax")])


def test_dense_models_of_mean_mfcc_and_of_samples_match_and_can_be_saved(tmp_path):
    y, by_mfcc, by_samples = hiss(8000), dense((13,)), dense((8000,))
    mean = librosa.feature.mfcc(y=y, sr=SR, n_mfcc=13).mean(axis=1) / 100
    steps = [aw.steps.MFCC(13), aw.steps.Standardise(0, 100), "average"]
    frontend = aw.frontends.LibrosaMel(sr=SR, frames=None)
    for classifier, expected in [
        (aw.Classifier(by_mfcc, frontend=frontend, prepare=steps), by_mfcc(mean[None])),
        (aw.Classifier.from_waveform(by_samples, sr=SR, window_s=0.5), by_samples(y[None])),
    ]:
        classifier.save(tmp_path)
        loaded = aw.Classifier.load(tmp_path)
        assert loaded.check(y, expected, sr=SR)
        assert aw.explain(y, loaded, sr=SR, k=3).heatmap.any()


def test_hypercolumns_are_the_three_deepest_fine_activations():
    model = random_network()
    classifier = planted.listener(model)
    assert classifier.inside.names(96) == ["conv2", "conv3", "conv4"]
    cells = aw.frontends.VGGISH.spectrogram(hiss(15_600)).T[None]
    reader = keras.Model(model.inputs[0], [model.get_layer(f"swish{n}").output for n in (2, 3, 4)])
    for grid, expected in zip(
        classifier.inside.activations(cells), reader(cells[..., None]), strict=True
    ):
        np.testing.assert_allclose(grid.values, expected, atol=1e-5)


@pytest.mark.parametrize("coi", [0, 1])
def test_cam_averages_to_the_logit_and_grad_cam_is_proportional(coi):
    model = random_network()
    engine = aw.Engine(hiss(15_600), planted.listener(model), sr=SR)
    cam, grad_cam = (engine.explain(method=m, coi=coi) for m in ("cam", "grad_cam"))
    kernel, bias = model.layers[-1].get_weights()
    pooled = keras.Model(model.inputs[0], model.layers[-2].output)(
        cam.spectrogram.T[None, ..., None]
    )
    logit = (np.asarray(pooled) @ kernel + bias)[0, coi]
    assert cam.relevance.mean() + bias[coi] == pytest.approx(logit, abs=1e-5)
    np.testing.assert_allclose(grad_cam.relevance * 6 * 4, cam.relevance, atol=1e-5)
    assert cam.to_frame().area.to_numpy() == pytest.approx(0.1, abs=0.02)


def test_maps_are_signed():
    classifier = planted.listener(networks.sequential(last=networks.head(gain=-30)))
    for method in ("cam", "grad_cam"):
        relevance = aw.explain(planted.burst(), classifier, sr=SR, method=method, coi=0).relevance
        assert relevance.min() < 0 == relevance.max()


def test_maps_come_before_the_last_pool_unless_a_layer_is_named():
    engine = aw.Engine(hiss(15_600), planted.listener(random_network(pool_last=True)), sr=SR)
    default, before, after = (
        engine.explain(method="cam", layer=layer).relevance for layer in (None, "conv5", "pool5")
    )
    np.testing.assert_array_equal(default, before)
    assert not np.allclose(default, after)
    assert np.ptp(engine.explain(method="grad_cam", layer="conv2").relevance) > 0
    with pytest.raises(aw.AebanoError, match="feeds the global average"):
        engine.explain(method="cam", layer="conv2")
    with pytest.raises(aw.AebanoError, match="Did you mean 'conv"):
        engine.explain(method="grad_cam", layer="conv9")


def test_cam_says_why_it_cannot_apply():
    engine = aw.Engine(hiss(15_600), planted.listener(random_network(average=False)), sr=SR)
    reasons = {choice.name: choice.unavailable for choice in engine.methods()}
    assert "global average" in reasons["cam"]
    assert reasons["grad_cam"] is None


def test_the_model_is_left_as_it_was():
    model = networks.functional()

    def state():
        attributes = [sorted(vars(layer)) for layer in model.layers]
        return model.get_config(), [w.tolist() for w in model.get_weights()], attributes

    model([np.zeros((1, 96, 64))])
    before = state()
    engine = aw.Engine(planted.burst(), planted.listener(model), sr=SR)
    for method in ("spectrogram", "grad_cam"):
        engine.explain(method=method)
    assert state() == before


@pytest.mark.parametrize("frames", [96, None])
def test_new_lengths_k_and_clips_do_not_trace_again(frames, monkeypatch):
    frontend = aw.frontends.AudioSetMel(log_offset=0.01, frames=frames)
    classifier = planted.listener(networks.sequential((frames, 64, 1)), frontend=frontend)
    methods = ("spectrogram", "time_bands", "cam", "grad_cam")
    for method in methods:
        aw.explain(hiss(20_000), classifier, sr=SR, method=method)
    traced = []
    function = classifier.backend.graph(np.zeros((1, 96, 64, 1)))._function
    for owner, name in (graph.Graph, "__init__"), (function, "prune"):
        monkeypatch.setattr(owner, name, lambda *arguments: traced.append(arguments))
    for method, n, top in zip(methods, (9000, 40_001, 17_000, 33_333), (3, 13, 7, 2), strict=True):
        aw.explain(hiss(n), classifier, sr=SR, method=method, max_features=top)
    assert not traced


def test_the_traces_of_earlier_clip_lengths_are_let_go(monkeypatch):
    monkeypatch.setattr("aebano_widgets.models.backends.keras.backend._TRACES", 1)
    monkeypatch.setattr("aebano_widgets.models.inside._LENGTHS", 1)
    whole = aw.frontends.AudioSetMel(log_offset=0.01, frames=None)
    classifier = planted.listener(networks.subclassed(), frontend=whole)
    engine = aw.Engine(planted.burst(), classifier, sr=SR)
    before = engine.explain(k=3, seed=1)
    trace = weakref.ref(classifier.backend.graph(np.zeros((1, 96, 64))))
    for n in range(17_000, 22_000, 1000):
        aw.explain(planted.burst(n), classifier, sr=SR, k=2)
    gc.collect()
    assert trace() is None
    planted.assert_same(aw.explain(planted.burst(), classifier, sr=SR, k=3, seed=1), before)


def test_keras_models_that_do_not_fit_say_what_to_pass():
    two = keras.Input((96, 64, 1))
    flat = layers.Flatten()(two)
    causes = [
        (networks.sequential((128, 128, 1)), {}, r"\(128, 128, 1\).*\(96, 64\)"),
        (networks.sequential((96, 64, 3)), {}, "channels"),
        (networks.sequential(last=networks.head(None, 0.5, 0)), {}, 'activation="softmax"'),
        (networks.sequential(), {"activation": "sigmoid"}, "already ends in softmax"),
        (networks.sequential(), {"layers": ["missing"]}, "Unknown convolutional layer"),
        (keras.Model(two, [networks.head()(flat), flat]), {}, "2 outputs"),
        (dense((64,)), {}, "average"),
        (dense((16_000,)), {}, "from_waveform"),
        (dense((96 * 64,)), {}, "reshape"),
        (networks.sequential(), {"prepare": "linear"}, "decibels"),
        (networks.Subclassed(), {}, "no weights"),
    ]
    for model, options, cause in causes:
        with pytest.raises(aw.AebanoError, match=cause):
            planted.listener(model, **options)


def test_a_square_patch_is_not_silently_taken_as_time_first():
    square = aw.frontends.AudioSetMel(log_offset=0.01, frames=64)
    for prepare in (None, [aw.steps.Standardise(0, 1)]):
        with pytest.raises(aw.AebanoError, match="transpose"):
            planted.listener(networks.sequential((64, 64, 1)), frontend=square, prepare=prepare)
    with pytest.raises(aw.AebanoError, match="transpose"):
        planted.listener(networks.sequential((None, None, 1)))
    with warnings.catch_warnings(action="error"):
        planted.listener(networks.sequential((None, None, 1)), prepare="time_first")


def test_a_clip_that_happens_to_be_square_keeps_the_models_order():
    model = networks.sequential((64, None, 1))
    model.layers[0].kernel.assign(np.arange(36).reshape(3, 3, 1, 4) / 200 - 0.1)
    whole = aw.frontends.AudioSetMel(log_offset=0.01, frames=None)
    y = planted.burst(240 + 64 * 160)
    expected = model(whole.spectrogram(y)[None, ..., None])
    assert planted.listener(model, frontend=whole).check(y, expected, sr=SR)


def test_a_step_that_works_in_place_changes_no_patch():
    def shift(x):
        x -= 1
        return x

    classifier = planted.listener(networks.sequential(), prepare=shift)
    e = aw.explain(planted.burst(), classifier, sr=SR, method="grad_cam")
    np.testing.assert_array_equal(e.spectrogram, e.frontend.spectrogram(planted.burst()))


@pytest.mark.parametrize("causal", [False, True])
def test_an_unpadded_or_causal_map_peaks_on_the_event(causal):
    def smoothing(n):
        options = {"kernel_initializer": keras.initializers.Constant(0.1), "activation": "relu"}
        return layers.Conv1D(
            2, 5, dilation_rate=n, padding="causal" if causal else "valid", **options
        )

    first = networks.over_time(networks.PLANTED_BANDS, 0).layers[0]
    average = layers.GlobalAveragePooling1D()
    stack = [first, smoothing(1), smoothing(2), layers.MaxPool1D(), average, networks.head(gain=1)]
    classifier = planted.listener(keras.Sequential([keras.Input((96, 64)), *stack]))
    over_time = aw.explain(planted.burst(), classifier, sr=SR, method="cam", coi=0).relevance[0]
    assert np.average(np.arange(96), weights=over_time) == pytest.approx(21.5, abs=1)


def test_the_stamp_follows_the_weights_of_many_models_quietly(caplog):
    for _ in range(7):
        classifier = planted.listener(networks.sequential())
        before = classifier.stamp()
        assert classifier.stamp() == before
        classifier.model.layers[-1].bias.assign([0, 1])
        assert classifier.stamp() != before
    assert "retracing" not in caplog.text


def test_the_stamp_shows_weights_that_are_set_by_hand():
    model = keras.Sequential([keras.Input((96, 64)), layers.Flatten(), layers.Dense(3, "softmax")])
    classifier, kernel = aw.Classifier(model, frontend=aw.frontends.VGGISH), model.weights[0]
    edited = planted.by_hand(kernel.numpy())
    stamps = {classifier.stamp()}
    for values in edited:
        kernel.assign(values)
        stamps.add(classifier.stamp())
    assert len(stamps) == 1 + len(edited)
