import json
from pathlib import Path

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
