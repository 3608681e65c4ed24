import json
from pathlib import Path

import cloudpickle
import networks
import numpy as np
import planted
import pytest
from planted import SR

import aebano_widgets as aw

steps = aw.steps


def full():
    return aw.Classifier(
        networks.sequential((40, 50, 1), last=networks.head(None, gain=1)),
        frontend=aw.frontends.LibrosaMel(sr=SR, frames=44, n_mels=40, ref=np.max),
        labels=["é</script>", "other"],
        prepare=[steps.Standardise(np.arange(40.0) - 70, 9), "dog", steps.Pad(50), "transpose"],
        activation="softmax",
        background=["other"],
    )


def test_everything_comes_back(tmp_path):
    saved = full()
    saved.save(tmp_path / "a" / "b")
    loaded = aw.Classifier.load(tmp_path / "a" / "b")
    for name in ("labels", "frontend", "background", "name"):
        assert getattr(loaded, name) == getattr(saved, name)
    planted.assert_same(*(aw.explain(planted.burst(), c, sr=SR) for c in (saved, loaded)))


def test_saving_again_replaces_the_model_and_nothing_else(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    full().save(tmp_path)
    planted.listener(networks.sequential()).save(tmp_path)
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".json", ".keras", ".txt"]
    assert aw.Classifier.load(tmp_path).labels == ["burst", "other"]


def test_a_prepare_function_is_asked_for_again(tmp_path):
    saved = planted.listener(networks.sequential(), prepare=np.negative)
    saved.save(tmp_path)
    with pytest.raises(aw.AebanoError, match="prepare="):
        aw.Classifier.load(tmp_path)
    loaded = aw.Classifier.load(tmp_path, prepare=np.negative)
    assert loaded.check(planted.burst(), saved.predict(planted.burst(), SR), sr=SR)


def test_what_cannot_be_saved_is_refused_before_anything_is_written(tmp_path):
    with_lambda = networks.sequential(before=[networks.layers.Lambda(lambda x: x + 1)])
    for classifier, cause in [
        (planted.listener(), "a function is code"),
        (planted.listener(networks.sequential(), activation=np.sqrt), "activation"),
        (planted.listener(with_lambda), "safe mode"),
        (planted.listener(networks.subclassed()), "register_keras_serializable"),
    ]:
        with pytest.raises(aw.AebanoError, match=cause):
            classifier.save(tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "classifier.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(aw.AebanoError, match="Upgrade"):
        aw.Classifier.load(tmp_path)


def test_format_1_opens():
    loaded = aw.Classifier.load(Path(__file__).parents[1] / "fixtures/classifier-1")
    assert loaded.background == ("other",)
    assert loaded.check(planted.burst(), full().predict(planted.burst(), SR), sr=SR)


def test_format_2_opens():
    loaded = aw.Classifier.load(Path(__file__).parents[1] / "fixtures/classifier-2")
    assert (loaded.labels, loaded.detector) == (["not burst", "burst"], True)
    assert (loaded.hop(96), loaded.pool, loaded.backend.output) == (50, "mean", 0)
    assert loaded.check(planted.burst(), detector().predict(planted.burst(), SR), sr=SR)


def detector(**options):
    last = networks.layers.Dense(1, "sigmoid", kernel_initializer="ones")
    return planted.listener(networks.sequential(last=last), labels=["burst"], **options)


def test_format_1_keeps_its_tiles_its_mean_and_its_time_first(tmp_path):
    square = aw.frontends.AudioSetMel(log_offset=0.01, frames=96)
    model = networks.sequential((None, None, 1), last=networks.layers.Dense(1, "sigmoid"))
    aw.Classifier(model, frontend=square, prepare="time_first").save(tmp_path)
    manifest = json.loads((tmp_path / "classifier.json").read_text())
    manifest = {k: v for k, v in manifest.items() if k not in ("hop_s", "pool", "output")}
    manifest |= {"format": 1, "prepare": [], "labels": ["not burst", "burst"]}
    (tmp_path / "classifier.json").write_text(json.dumps(manifest))
    loaded = aw.Classifier.load(tmp_path)
    assert (loaded.detector, loaded.hop(96), loaded.pool) == (False, 96, "mean")
    assert loaded.check(planted.burst(), model(square.spectrogram(planted.burst()).T[None]), sr=SR)


def test_a_classifier_reaches_another_process_whole():
    one_row = aw.Classifier.from_waveform(lambda y: y.std(), sr=SR, window_s=0.5, batched=False)
    for saved in full(), detector(hop_s=0.1), one_row:
        y, copy = planted.burst(30_000), cloudpickle.loads(cloudpickle.dumps(saved))
        assert copy.predict(y, SR).equals(saved.predict(y, SR))


def test_a_damaged_folder_is_named_as_such(tmp_path):
    def error(folder=tmp_path):
        with pytest.raises(aw.AebanoError) as caught:
            aw.Classifier.load(folder)
        return str(caught.value)

    classifier = full()
    classifier.save(tmp_path)
    (model,), manifest = tmp_path.glob("*.keras"), tmp_path / "classifier.json"
    assert "no saved classifier" in error(tmp_path / "missing")
    assert "from_file" in error(model)
    with pytest.raises(aw.AebanoError, match="Name a folder"):
        classifier.save(model)
    model.write_bytes(model.read_bytes()[:999])
    assert "cut short" in error()
    model.unlink()
    assert "lacks its model" in error()
    manifest.write_text(manifest.read_text().replace('"prepare"', '"other"'))
    assert "damaged" in error()
    manifest.write_text("{}")
    with pytest.raises(aw.AebanoError, match="not replaced"):
        classifier.save(tmp_path)


@pytest.mark.parametrize("batch", [None, 1, 3])
def test_a_keras_file_opens_whatever_its_batch_size(tmp_path, batch):
    def model(batch):
        pool = networks.layers.GlobalAveragePooling2D()
        given = networks.keras.Input((96, 64, 1), batch_size=batch)
        return networks.keras.Sequential([given, *networks.trunk(), pool, networks.head()])

    model(batch).save(tmp_path / "mine.keras")
    opened = aw.Classifier.from_file(tmp_path / "mine.keras", frontend=aw.frontends.VGGISH)
    assert opened.name == "mine"
    for method in "time_bands", "cam":
        ours, expected = (
            aw.explain(planted.burst(), c, sr=SR, method=method, coi=0).influence
            for c in (opened, planted.listener(model(None)))
        )
        np.testing.assert_allclose(ours, expected, atol=1e-3)


def test_a_file_of_keras_2_opens_unless_it_holds_code(tmp_path):
    import tf_keras

    old, path = tf_keras.layers, tmp_path / "old.h5"
    stack = [old.Reshape((40, 100, 1), input_shape=(4000,)), old.Conv2D(3, 3, activation="relu")]
    stack += [old.BatchNormalization(), old.DepthwiseConv2D(3), old.SeparableConv2D(2, 3)]
    stack += [old.LeakyReLU(0.1), old.Reshape((34, -1)), old.Bidirectional(old.GRU(3))]
    model = tf_keras.Sequential([*stack, old.Dense(2, "softmax")])
    model.save(path)
    y = planted.hiss(4000, level=1)
    opened = aw.Classifier.from_file(path, sr=SR)
    assert opened.frontend.samples == 4000
    assert opened.check(y, model(y[None]), sr=SR).difference < 1e-5
    model.save_weights(path)
    with pytest.raises(aw.AebanoError, match="only weights"):
        aw.Classifier.from_file(path, sr=SR)
    tf_keras.Sequential([model, old.Lambda(lambda x: x)]).save(path)
    with pytest.raises(aw.AebanoError, match="Lambda"):
        aw.Classifier.from_file(path, sr=SR)
    with pytest.raises(aw.AebanoError, match="not among the model files"):
        aw.Classifier.from_file(path.rename(tmp_path / "model.pkl"), sr=SR)
