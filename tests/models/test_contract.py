"""Every method over every kind of model: the burst must be drawn where it is."""

import functools

import exported
import networks
import numpy as np
import planted
import pytest
import torch_networks
from planted import BANDS, FRAMES, SR

import aebano_widgets as aw
from aebano_widgets.engine.methods import METHODS

READER = (planted.cells().T.reshape(-1, 1) / planted.cells().sum()).astype(np.float32)


def scikit_learn():
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression().fit([[-2], [-1], [1], [2]], ["other", "other", "burst", "burst"])
    return planted.listener(
        lambda x: model.predict_proba(x.reshape(len(x), -1) @ READER), labels=model.classes_
    )


def keras_2():
    import tf_keras

    dense = tf_keras.layers.Dense(1, "sigmoid", use_bias=False)
    model = tf_keras.Sequential([tf_keras.layers.Flatten(input_shape=(96, 64)), dense])
    dense.set_weights([READER])
    return binary(model)


def waveform():
    def one(samples):
        cells = aw.frontends.VGGISH.spectrogram(samples)
        p = planted.patch_model(cells.T[None])[0]
        ranked = sorted(zip(p, ["burst", "other"], strict=True), reverse=True)
        return [{"label": label, "score": float(score)} for score, label in ranked]

    return aw.Classifier.from_waveform(one, sr=SR, window_s=0.975, batched=False)


def binary(model, **options):
    return planted.listener(model, labels=["burst"], **options)


FUNCTIONS = {make.__name__: make for make in (scikit_learn, keras_2, waveform)}
SOURCES = {"keras": networks.keras_kinds, "torch": torch_networks.kinds, "file": exported.kinds}
KINDS = [f"{source} {kind}" for source, kinds in SOURCES.items() for kind in kinds(None)]
OPAQUE = {*FUNCTIONS, *(kind for kind in KINDS if kind.startswith("file"))}
IN_TIME = {"torch samples", "torch wav2vec2"}
"""Their hypercolumns follow only time. Those of a spectrogram would tell more than these."""
MAPPED_IN_TIME = IN_TIME | {"keras conv1d", "keras mfcc"}
NO_CAM = {"torch frames", "torch ast"}


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    @functools.cache
    def engine(kind):
        source, _, name = kind.partition(" ")
        make = FUNCTIONS.get(kind) or SOURCES[source](tmp_path_factory.mktemp("model"))[name]
        return aw.Engine(planted.burst(), make(), sr=SR)

    return engine


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", [*KINDS, *FUNCTIONS])
def test_the_burst_is_drawn_where_it_is(engine, kind, method):
    engine = engine(kind)
    reason = next(choice.unavailable for choice in engine.methods() if choice.name == method)
    if (kind in OPAQUE and "cam" in method) or (kind in NO_CAM and method == "cam"):
        cause = "Keras or PyTorch" if kind in OPAQUE else "global average"
        assert cause in reason
        with pytest.raises(aw.AebanoError, match=cause):
            engine.explain(method=method)
        return
    assert reason is None
    e = engine.explain(method=method, coi="burst", k=8)
    if method != "sounds":
        assert e.perturbation == ("flatten" if kind == "keras normalised per frame" else "mute")
    assert e.influence.max() > 0.05

    shown = e.relevance if METHODS[method].depends_on_coi else e.influence
    hz = aw.frontends.VGGISH.edges_hz
    burst = e.box(FRAMES.start / 100, FRAMES.stop / 100, hz[BANDS.start], hz[BANDS.stop])
    top = shown >= 0.8 * shown.max()
    assert (top & burst).any()
    clustered = method in ("spectrogram", "single_patch")
    in_time = (kind in MAPPED_IN_TIME and "cam" in method) or (kind in IN_TIME and clustered)
    for axis, drawn in enumerate(
        (method != "time_bands" and not in_time, method != "frequency_bands")
    ):
        if drawn:
            low, high = np.nonzero(burst)[axis].min(), np.nonzero(burst)[axis].max()
            assert low - 3 <= np.median(np.nonzero(top)[axis]) <= high + 3
    if method == "spectrogram":
        described = any("no readable layers" in note for note in e.notes)
        assert described == (kind in OPAQUE | MAPPED_IN_TIME - IN_TIME)
    if "cam" in method:
        assert any("in time only" in note for note in e.notes) == (kind in MAPPED_IN_TIME)
