"""Model files, and what holds for every backend: its imports, its absence and its workers."""

import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import exported
import numpy as np
import planted
import pytest
import surveyed
import torch_networks
from distributed import Client, LocalCluster
from exported import write_litert, write_onnx
from planted import SR

import aebano_widgets as aw

SUM = """sum (float[N, 3] x, float[N, 1] state, float gain) => (float[N, 1] p, float[N, 1] total)
    { a = ReduceMax<axes = [1]>(x)  b = Mul(a, gain)  total = Add(b, state)
      p = Identity(total) }"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    return exported.onnx_network(folder), exported.litert_network(folder)


def test_each_runtime_gives_the_scores_of_the_module(files, tmp_path):
    outside = {"save_as_external_data": True, "size_threshold": 0}
    paths = [*files, exported.onnx_network(tmp_path, 4, **outside)]
    module = torch_networks.kinds(None)["sequential"]()
    sound = 0.3 * np.r_[planted.burst(), planted.burst(SR), planted.hiss(SR)]
    expected = aw.explain(sound, module, sr=SR, method="time_bands", k=3).to_frame().p_perturbed
    assert expected.nunique() > 2
    for path in paths:
        exported.classifier(path).save(tmp_path / "saved")
        e = aw.explain(sound, aw.Classifier.load(tmp_path / "saved"), sr=SR, method=2, k=3)
        np.testing.assert_allclose(e.to_frame().p_perturbed, expected, atol=1e-3)


@pytest.mark.parametrize("shape", [(1, 8000), (1, None), (None,), (2, 1, 8000)], ids=str)
def test_a_file_of_waveforms_tells_its_window(shape, tmp_path):
    from aebano_widgets.models.backends.keras.framework import tf

    def peak(x):
        return tf.reshape(tf.reduce_max(x, -1), [-1, 1])

    path = write_litert(tmp_path / "peak.tflite", peak, shape)
    classifier = aw.Classifier.from_file(path, sr=SR, labels=["loud"], activation="sigmoid")
    assert classifier.frontend.samples == shape[-1]
    for sound in planted.burst(), planted.hiss(3 * SR):
        assert classifier.predict(sound, SR)["loud"] == pytest.approx(planted.sigmoid(sound.max()))


def test_state_is_carried_through_a_window_and_no_further(tmp_path):
    path = write_onnx(tmp_path / "sum.onnx", SUM)
    streaming = {"chunk": 2, "context": 1, "inputs": {"gain": 2}}
    model = aw.open_model(path, **streaming)
    x = [[1, 2, 0, 0, 3], [0, 0, 0, 5, 0]]
    assert model(x)[..., 0].tolist() == model(x)[..., 0].tolist() == [[4, 8, 14], [0, 10, 20]]

    options = {"sr": SR, "window_s": 0.01, "labels": ["up"], "activation": "sigmoid"}
    classifier = aw.Classifier.from_file(path, **streaming, **options)
    classifier.save(tmp_path / "saved")
    for each in (classifier, aw.Classifier.load(tmp_path / "saved")):
        p = each.predict(np.full(160, 0.01), SR)["up"]
        assert p == pytest.approx(planted.sigmoid(80 * 2 * 0.01))


def test_a_file_that_cannot_be_used_says_why(files, tmp_path):
    def refused(path, cause, **options):
        with pytest.raises(aw.AebanoError, match=cause):
            aw.Classifier.from_file(path, **{"sr": SR} | options)

    path = write_onnx(tmp_path / "sum.onnx", SUM)
    refused(path, r"'state'.*'gain'.*inputs=.*chunk=")
    refused(path, "Did you mean 'gain'", inputs={"gian": 1})
    for path in files:
        refused(path, "frontend=")
        (cut := tmp_path / f"cut{path.suffix}").write_bytes(path.read_bytes()[:200])
        refused(cut, "file is whole")
    (tmp_path / "model.pt").write_bytes(b"")
    refused(tmp_path / "model.pt", "Pickles")


@pytest.mark.parametrize(
    ("package", "module", "file", "command"),
    [
        ("onnxruntime", "onnx", "a.onnx", "pip install onnx onnxruntime"),
        ("ai_edge_litert.interpreter", "litert", "a.tflite", "pip install ai-edge-litert"),
        ("transformers", "huggingface", None, 'pip install torch "transformers'),
    ],
)
def test_a_missing_framework_names_the_command(
    package, module, file, command, tmp_path, monkeypatch
):
    monkeypatch.setitem(sys.modules, package, None)
    monkeypatch.delitem(sys.modules, f"aebano_widgets.models.backends.{module}", raising=False)
    (path := tmp_path / (file or "folder")).touch()
    with pytest.raises(aw.AebanoError, match=command):
        (aw.Classifier.from_file if file else aw.Classifier.from_pretrained)(path, sr=SR)


def test_only_keras_models_import_tensorflow(files, tmp_path):
    code = """if True:
        import sys, aebano_widgets as aw, exported, pathlib, planted
        def explain(classifier):
            aw.explain(planted.burst(), classifier, sr=16_000)
        for path in sys.argv[2:]:
            explain(exported.classifier(pathlib.Path(path)))
        assert "torch" not in sys.modules
        import torch_networks
        for kind in ("sequential", "ast"):
            explain(torch_networks.kinds(sys.argv[1])[kind]())
        assert not {"tensorflow", "keras"} & set(sys.modules)"""
    tests = Path(planted.__file__).parent
    subprocess.run([sys.executable, "-c", code, tmp_path, *files], cwd=tests, check=True)


@pytest.fixture(scope="module", params=["processes", "dask"])
def executor(request, tmp_path_factory):
    if request.param == "processes":
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            yield pool
        return
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 2}
    folder = tmp_path_factory.mktemp("dask")
    with (
        LocalCluster(n_workers=1, local_directory=folder, **local) as cluster,
        Client(cluster) as c,
    ):
        yield c.get_executor()


@pytest.mark.filterwarnings("error:The survey runs serially")
@pytest.mark.parametrize("kind", ["onnx", "litert", "module", "wav2vec2"])
def test_workers_give_the_serial_survey(kind, executor, files, tmp_path):
    nn = torch_networks.nn
    classifier = {
        "onnx": lambda: exported.classifier(files[0]),
        "litert": lambda: exported.classifier(files[1]),
        "module": lambda: planted.listener(
            nn.Sequential(torch_networks.sequential(), nn.Softmax(1))
        ),
        "wav2vec2": lambda: aw.Classifier.from_pretrained(
            torch_networks.wav2vec2(tmp_path / "model"), window_s=1.1
        ),
    }[kind]()
    audio = surveyed.bursts(tmp_path / "audio", 2)
    serial, parallel = (
        surveyed.run(audio, tmp_path / str(bool(each)), classifier, executor=each, methods=2)
        for each in (None, executor)
    )
    a, b = (s.to_frame().sort_values(["clip", "patch", "feature"]) for s in (serial, parallel))
    assert a["clip"].nunique() == 4
    np.testing.assert_allclose(a.p_perturbed, b.p_perturbed, atol=1e-5)
