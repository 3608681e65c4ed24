"""Every method over every kind of model: the burst must be drawn where it is."""

import functools

import networks
import numpy as np
import planted
import pytest
from planted import BANDS, FRAMES, SR

import aebano_widgets as aw
from aebano_widgets.engine.methods import METHODS

READER = (planted.cells().T.reshape(-1, 1) / planted.cells().sum()).astype(np.float32)


def pytorch():
    torch = pytest.importorskip("torch", reason="needs PyTorch: pip install torch")
    model = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(96 * 64, 1, bias=False))
    model[1].weight.data = torch.from_numpy(READER.T.copy())
    return binary(lambda x: model(torch.from_numpy(x)), activation="sigmoid")


def onnx():
    import onnxruntime
    from onnx import numpy_helper, parser

    model = parser.parse_model("""<ir_version: 9, opset_import: ["" : 17]>
        planted (float[N, 96, 64] x) => (float[N, 1] p)
        { flat = Flatten(x)  z = MatMul(flat, reader)  p = Sigmoid(z) }""")
    model.graph.initializer.append(numpy_helper.from_array(READER, "reader"))
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return binary(lambda x: session.run(None, {"x": x}))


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


FUNCTIONS = {make.__name__: make for make in (pytorch, onnx, scikit_learn, keras_2, waveform)}
TIME_ONLY = {"conv1d", "mfcc"}


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    kinds = networks.keras_kinds(tmp_path_factory.mktemp("models")) | FUNCTIONS
    return functools.cache(lambda kind: aw.Engine(planted.burst(), kinds[kind](), sr=SR))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", [*networks.keras_kinds(None), *FUNCTIONS])
def test_the_burst_is_drawn_where_it_is(engine, kind, method):
    engine = engine(kind)
    reason = next(choice.unavailable for choice in engine.methods() if choice.name == method)
    if kind in FUNCTIONS and "cam" in method:
        assert "Keras" in reason
        with pytest.raises(aw.AebanoError, match="Keras"):
            engine.explain(method=method)
        return
    assert reason is None
    e = engine.explain(method=method, coi="burst", k=8)
    assert e.perturbation == ("flatten" if kind == "normalised per frame" else "mute")
    assert e.influence.max() > 0.05

    shown = e.relevance if METHODS[method].depends_on_coi else e.influence
    hz = aw.frontends.VGGISH.edges_hz
    burst = e.box(FRAMES.start / 100, FRAMES.stop / 100, hz[BANDS.start], hz[BANDS.stop])
    top = shown >= 0.8 * shown.max()
    assert (top & burst).any()
    time_only = method == "time_bands" or (kind in TIME_ONLY and "cam" in method)
    for axis, drawn in enumerate((not time_only, method != "frequency_bands")):
        if drawn:
            low, high = np.nonzero(burst)[axis].min(), np.nonzero(burst)[axis].max()
            assert low - 3 <= np.median(np.nonzero(top)[axis]) <= high + 3
    if method == "spectrogram":
        described = any("no readable layers" in note for note in e.notes)
        assert described == (kind in TIME_ONLY or kind in FUNCTIONS)
    if "cam" in method:
        assert any("in time only" in note for note in e.notes) == (kind in TIME_ONLY)
