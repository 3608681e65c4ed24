"""The engine on real clips and real networks, beside the slow implementation."""

import numpy as np
import plain
import pytest

import aebano_widgets as aw
from aebano_widgets.audio.recording import open_recording
from aebano_widgets.models.backends.keras.framework import keras, tf


@pytest.fixture(scope="module")
def ready_made(shared):
    model = keras.saving.load_model(shared / "yamnet/yamnet.keras")
    return aw.Classifier(model, frontend=aw.frontends.YAMNET)


def samples(path, n):
    return open_recording(path, 16_000).read(0, n)


@pytest.mark.parametrize(
    ("method", "perturbation"),
    [("frequency_bands", "mute"), ("time_bands", "flatten"), ("time_bands", "noise")],
)
@pytest.mark.parametrize("network", ["yamnet", "esc10"])
def test_band_methods_agree(network, method, perturbation, ready_made, esc10_clips):
    classifier = ready_made if network == "yamnet" else aw.classifiers.esc10()
    y = samples(esc10_clips["crying_baby"], 32_000)
    e = aw.explain(y, classifier, sr=16_000, method=method, perturbation=perturbation)
    twice = tf.function(lambda x: classifier.model(tf.concat([x, x], 0)))
    shape = classifier.model.input_shape[1:]

    def predict(x):
        return twice(x.reshape(1, *shape)).numpy()

    expected = plain.explain(
        y, predict, classifier.frontend.log_offset, method, e.coi, perturbation
    )
    assert len(e.results) == len(expected) == 3
    for result, probabilities, (tried, original) in zip(
        e.results, e.probabilities, expected, strict=True
    ):
        spreads = {k: np.ptp(scores) for k, (_, _, scores) in tried.items()}
        assert spreads[result.k] >= max(spreads.values()) - 1e-4
        features, after, scores = tried[result.k]
        np.testing.assert_array_equal(result.feature_map, features)
        np.testing.assert_allclose(probabilities, original, atol=1e-5)
        np.testing.assert_allclose(result.p_perturbed, after, atol=1e-5)
        np.testing.assert_allclose(result.npir, scores, atol=1e-4)


@pytest.mark.parametrize(("method", "patches"), [("single_patch", 1), ("spectrogram", 2)])
def test_clusters_are_as_tight_as_scikit_learns(method, patches, yamnet, esc10_clips):
    layers = [yamnet.model.get_layer(f"layer{n}.pointwise_conv.relu").output for n in (4, 5, 6)]
    activations = keras.Model(yamnet.model.input, layers)
    ratios = []
    for label in ("crying_baby", "sea_waves", "clock_tick"):
        y = samples(esc10_clips[label], 240 + 15_360 * patches)
        batch = plain.log_mel(y, 0.001).reshape(patches, 96, 64).astype(np.float32)
        vectors = plain.hypercolumns(activations(batch), strided=True)
        engine = aw.Engine(y, yamnet, sr=16_000)
        for k in (2, 4, 7, 10):
            ours = engine.explain(method=method, k=k).feature_map.T.reshape(patches, -1)
            labels = rejoined(ours, vectors, k)
            ratios.append(
                plain.inertia(vectors, labels) / plain.inertia(vectors, plain.clusters(vectors, k))
            )
    assert np.mean(ratios) < 1.03


def rejoined(features, vectors, k):
    """One label for each cluster across patches, whose features are numbered patch by patch."""
    from sklearn.cluster import KMeans

    pieces = (features + 100 * np.arange(len(features))[:, None]).ravel()
    _, piece, sizes = np.unique(pieces, return_inverse=True, return_counts=True)
    centres = np.array([vectors[piece == i].mean(0) for i in range(len(sizes))])
    return KMeans(k, n_init=10, random_state=0).fit_predict(centres, sample_weight=sizes)[piece]


def test_real_clips_run_with_both_classifiers(ready_made, yamnet, esc10_clips, shared):
    urban = sorted((shared / "urbansound8k-sample").rglob("*.wav"))
    assert len(urban) == 10
    for path in [*esc10_clips.values(), *urban]:
        e = aw.explain(path, method="spectrogram", max_features=4)
        assert np.abs(e.heatmap).max() <= 1
        assert e.feature_map.min() == 1
        assert path in urban or esc10_clips[e.label] == path
    rooster = yamnet.labels.index("Chicken, rooster")
    e = aw.explain(esc10_clips["rooster"], ready_made, method="spectrogram", coi=rooster)
    assert e.probabilities.shape == (6, 521)
    assert e.heatmap.max() > 0.5
    assert e.perturbation == aw.explain(k=2).perturbation == "mute"
