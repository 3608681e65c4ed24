import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from sklearn import metrics

import aebano_widgets as aw
from aebano_widgets.models.backends.keras.fitting import Fitter
from aebano_widgets.models.zoo import networks, yamnet
from aebano_widgets.study.training import Report, corpus, splits

BEEPS = {"<b>low</b> $x$": (300, 0.2), "middle": (1200, 0.1), "high": (4000, 0.05)}  # Hz, seconds
SMALL = {"width": 0.25, "batch_size": 8, "progress": False}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("AEBANO_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="module")
def tones(tmp_path_factory):
    """Three classes of beeps, each with two clips in each of three folds."""
    root, random = tmp_path_factory.mktemp("tones"), np.random.default_rng(0)
    lines = ["path,label,fold"]
    for label, (hz, period) in BEEPS.items():
        for take in range(6):
            time = np.arange(14_000 + 1000 * take) / 16_000
            tone = np.sin(2 * np.pi * hz * random.uniform(0.95, 1.05) * time)
            sound = 0.3 * tone * (time % period < period / 3) + random.normal(0, 0.003, len(time))
            soundfile.write(root / f"{hz}-{take}.wav", sound, 16_000)
            lines.append(f"{hz}-{take}.wav,{label},{take % 3 + 1}")
    (root / "clips.csv").write_text("\n".join(lines))
    return aw.datasets.load(root / "clips.csv")


@pytest.fixture(scope="module")
def yamnet_weights(shared):
    return shared / "yamnet/yamnet.h5"


def assert_report_describes_classifier(run, data):
    paths = {item.name: item.audio for item in data}
    assert len(run.report.predictions)
    for row in run.report.predictions.itertuples():
        scores = run.classifier.predict(paths[row.clip])[data.labels]
        assert scores.idxmax() == row.predicted
        assert scores.max() == pytest.approx(row.probability, abs=1e-4)


@pytest.mark.parametrize(
    ("architecture", "options"),
    [
        ("compact", {"epochs": 50, "width": 0.5}),
        ("cnn_fc", {"epochs": 10, "width": 1 / 16}),
        ("cnn_gap", {"epochs": 15, "width": 1 / 16, "enhance": "median", "learning_rate": 0.01}),
    ],
)
def test_a_network_learns_and_can_be_saved_and_explained(
    tones, tmp_path, cache, architecture, options
):
    run = aw.train(tones, architecture, **SMALL | options)
    assert run.report.clip_accuracy == 1
    assert not list(cache.glob("training/*"))
    run.classifier.save(tmp_path / "saved")
    loaded = aw.Classifier.load(tmp_path / "saved")
    assert_report_describes_classifier(replace(run, classifier=loaded), tones)
    method = "grad_cam" if architecture == "cnn_fc" else "cam"
    explanation = aw.explain(tones[5].path, loaded, method=method, max_features=2)
    assert explanation.label == tones[5].label
    assert explanation.perturbation == ("flatten" if "enhance" in options else "mute")
    if architecture == "compact":
        assert loaded.predict(np.zeros(16_000), 16_000).idxmax() == "background"


@pytest.mark.parametrize("fine_tune", [False, True])
def test_the_backbone_changes_only_when_fine_tuned(tones, yamnet_weights, fine_tune):
    run = aw.train(tones, weights=yamnet_weights, fine_tune=fine_tune, epochs=2, **SMALL)
    assert_report_describes_classifier(run, tones)
    original = yamnet.backbone(yamnet_weights)
    for name, changes in {"layer1.conv": fine_tune, "layer1.conv.bn": False}.items():
        before, after = (m.get_layer(name).get_weights() for m in (original, run.classifier.model))
        assert all(map(np.array_equal, before, after)) != changes


def test_cross_validation_on_real_clips(shared, yamnet_weights, tmp_path):
    esc10 = aw.datasets.load(shared / "esc10")
    data = esc10.select(folds=1, per_class=3) + esc10.select(folds=2, per_class=3)
    run = aw.train(
        data, weights=yamnet_weights, cross_validate=True, epochs=20, out=tmp_path, progress=False
    )
    report = Report.load(tmp_path / "report.json")
    assert repr(report) == repr(run.report)
    assert report.folds["clips"].to_dict() == {"fold 1": 30, "fold 2": 30}
    assert set(report.splits.query("fit == 'final'")["role"]) == {"train"}
    true, said = report.predictions["label"], report.predictions["predicted"]
    assert 0.7 < report.clip_accuracy == metrics.accuracy_score(true, said)
    np.testing.assert_array_equal(report.confusion, metrics.confusion_matrix(true, said))
    expected = metrics.precision_recall_fscore_support(true, said, zero_division=np.nan)
    np.testing.assert_allclose(report.per_class.T, expected)
    assert aw.Classifier.load(tmp_path / "classifier").labels == data.labels


def test_an_interrupted_run_ends_as_an_unbroken_one(tones, tmp_path, monkeypatch):
    def train(**options):
        return aw.train(tones, "compact", validation=2, epochs=4, **SMALL | options)

    unbroken = train(out=tmp_path / "run")
    step, calls = Fitter.step, []

    def failing_once(*arguments):
        calls.append(None)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return step(*arguments)

    monkeypatch.setattr(Fitter, "step", failing_once)
    with pytest.raises(KeyboardInterrupt):
        train()
    resumed = train()
    # An epoch is two batches here, and only the interrupted batch is done again.
    assert len(calls) == 4 * 2 + 1
    assert resumed.report.curves.equals(unbroken.report.curves)
    for ours, theirs in zip(
        *(r.classifier.model.weights for r in (resumed, unbroken)), strict=True
    ):
        np.testing.assert_array_equal(ours, theirs)
    with pytest.raises(aw.AebanoError, match="different seed"):
        train(out=tmp_path / "run", seed=1)


def test_validation_keeps_the_epoch_of_least_loss(tones, yamnet_weights):
    # With the validation labels wrong, every epoch after the first few makes things worse.
    wrong = dict(zip(tones.labels, np.roll(tones.labels, 1).tolist(), strict=True))
    items = [replace(i, label=wrong[i.label]) if i.fold == 2 else i for i in tones]
    options = SMALL | {"weights": yamnet_weights, "validation": 2, "learning_rate": 0.003}
    data = replace(tones, items=tuple(items))
    long = aw.train(data, epochs=15, **options).report
    best = int(long.curves["held_out_loss"].idxmin()) + 1
    assert best < 15
    assert aw.train(data, epochs=best, **options).report.predictions.equals(long.predictions)


def divided(data, test="auto", cross_validate=False, seed=0):
    examples = corpus.read(data, aw.frontends.VGGISH, []).examples
    return splits.divide(data, examples, splits.plan(data, test, "auto", cross_validate), seed)


@pytest.mark.parametrize("seed", range(3))
def test_dealt_folds_test_each_clip_once_and_never_split_a_recording(tones, seed):
    items = [replace(item, fold=None, recording=str(n // 2)) for n, item in enumerate(tones)]
    items += [replace(item, name=f"copy of {item.name}", recording=None) for item in items[:4]]
    data = replace(tones, items=tuple(items))
    *folds, final = divided(data, cross_validate=True, seed=seed)
    tested = [example.item.name for split in folds for example in split.test]
    assert sorted(tested) == sorted(item.name for item in data)
    assert len(final.train) == len(data)
    spared = divided(data, cross_validate="only", seed=seed)
    assert [split.roles() for split in spared] == [split.roles() for split in folds]
    for split in folds:
        for key in (lambda item: item.recording or item.name, lambda item: item.path):
            assert not {key(e.item) for e in split.train} & {key(e.item) for e in split.test}


def test_given_folds_that_split_a_recording_lose_its_training_clips(tones):
    items = [replace(item, recording="one") if n < 3 else item for n, item in enumerate(tones)]
    (split,) = divided(replace(tones, items=tuple(items)))
    assert [example.item.name for example in split.withheld] == ["300-0.wav", "300-1.wav"]
    assert {example.item.fold for example in split.test} == {3}
    assert (len(split.train), len(split.test)) == (10, 6)


def test_named_splits_are_used_as_named(tones):
    names = {1: "test", 2: "val", 3: "train"}
    (split,) = divided(replace(tones, items=tuple(replace(i, fold=names[i.fold]) for i in tones)))
    parts = (split.train, split.validation, split.test)
    assert [{e.item.fold for e in part} for part in parts] == [{"train"}, {"val"}, {"test"}]


@pytest.mark.parametrize("test", ["auto", "val"])
def test_with_only_train_and_val_the_report_is_on_val(tones, test):
    items = tuple(replace(i, fold="val" if i.fold == 1 else "train") for i in tones)
    (split,) = divided(replace(tones, items=items), test)
    assert (len(split.train), len(split.validation), len(split.test)) == (12, 0, 6)


def test_clips_of_a_single_fold_are_dealt(tones):
    (split,) = divided(tones.select(folds=2))
    for part in split.train, split.test:
        assert sorted(example.label for example in part) == tones.labels


@pytest.mark.parametrize("seed", range(3))
def test_a_class_of_one_recording_is_trained_on(tones, seed):
    items = [replace(item, fold=None) for item in tones.items[:13]]
    (split,) = divided(replace(tones, items=tuple(items)), seed=seed)
    assert {example.label for example in split.train} == set(tones.labels)
    assert {example.label for example in split.test} == {tones[0].label, tones[6].label}


def test_segments_are_learnt_by_their_own_sound_and_their_files_kept_apart(tones, tmp_path):
    lines = ["path,start,end,label"]
    for take in range(5):
        parts = [tones[6 * ((take + n) % 3) + take] for n in range(3)]
        sound = np.concatenate([np.resize(soundfile.read(p.path)[0], 16_000) for p in parts])
        soundfile.write(tmp_path / f"{take}.wav", sound, 16_000)
        lines += [f"{take}.wav,{n},{n + 1},{part.label}" for n, part in enumerate(parts)]
    (tmp_path / "marks.csv").write_text("\n".join(lines))
    data = aw.datasets.load(tmp_path / "marks.csv")
    data += replace(data, items=(replace(tones[0], name="x", fold="unused"),))
    run = aw.train(data, "cnn_fc", **SMALL | {"epochs": 10, "width": 1 / 16})
    assert run.report.clip_accuracy == 1
    assert_report_describes_classifier(run, data)
    roles = run.report.splits.groupby(run.report.splits["clip"].str[0])["role"].agg(set)
    assert sorted(map(sorted, roles)) == [["test"]] + [["train"]] * 4


def test_unreadable_clips_are_reported_and_labels_stay_text(tones, tmp_path):
    cut = Path(shutil.copy(tones[0].path, tmp_path / "cut.wav"))
    cut.write_bytes(cut.read_bytes()[:30])
    (short := tmp_path / "short.wav").write_bytes(tones[0].path.read_bytes()[:5000])
    more = (replace(tones[0], name=path.name, path=path) for path in (cut, short))
    data = replace(tones, items=(*tones, *more))
    with pytest.warns(UserWarning, match=r"cut.wav|short.wav: The sound stops") as caught:
        run = aw.train(data, "compact", augment=False, epochs=1, **SMALL)
    assert sum(".wav" in str(warning.message) for warning in caught) == 2
    assert run.classifier.labels == tones.labels
    assert "truncated" in run.report.unreadable["cut.wav"]
    assert "could not be read" in repr(run.report)
    assert "&lt;b&gt;low" in run.report._repr_html_()
    assert "<b>" not in run.report._repr_html_()
    assert run.report.plot().png().startswith(b"\x89PNG")


def test_a_report_in_format_1_loads(tmp_path):
    fixture = Path(__file__).parents[1] / "fixtures/training-report-1.json"
    report = Report.load(fixture)
    assert (report.clip_accuracy, report.patch_accuracy) == (0.5, 0.6)
    (tmp_path / "new.json").write_text(json.dumps(json.loads(fixture.read_text()) | {"format": 2}))
    with pytest.raises(aw.AebanoError, match="newer format"):
        Report.load(tmp_path / "new.json")


@pytest.mark.parametrize(("gap", "pools", "dense"), [(True, 3, [15]), (False, 4, [128, 128, 15])])
def test_the_posters_networks_have_its_layers(gap, pools, dense):
    layers = networks.scene((100, 128), 15, 1 / 16, 0, gap=gap).layers
    assert [layer.filters for layer in layers if hasattr(layer, "filters")] == [4, 12, 24, 16, 16]
    assert sum(hasattr(layer, "pool_size") for layer in layers) == pools
    assert [layer.units for layer in layers if hasattr(layer, "units")] == dense


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"architecture": "cnn-gap"}, "Did you mean 'cnn_gap'"),
        ({"enhance": "dog"}, "is for cnn_fc and cnn_gap"),
        ({"architecture": "cnn_fc", "enhance": "canny"}, "edge filter"),
        ({"epochs": 0}, "epochs"),
        ({"width": float("nan")}, "width"),
        ({"test": 9}, "Unknown fold"),
        ({"cross_validate": 3}, "True, False"),
        ({"test": 1, "validation": [1, 2]}, "both test and validation"),
        ({"test": 1, "cross_validate": True}, "Leave out test="),
        ({"architecture": "compact", "test": [1, 2, 3]}, "left to train on"),
        ({"weights": "no such file.h5"}, "does not exist"),
    ],
)
def test_bad_options_are_refused(tones, options, cause):
    with pytest.raises(aw.AebanoError, match=cause):
        aw.train(tones, progress=False, **options)


def test_data_that_cannot_be_learnt_from_is_refused(tones):
    with pytest.raises(aw.AebanoError, match="two classes"):
        aw.train(tones.select(labels="high"))
    with pytest.raises(aw.AebanoError, match="no label"):
        aw.train(replace(tones, items=(replace(tones[0], label=None), *tones.items[1:])))


def test_a_folder_with_someone_elses_report_is_left_alone(tones, tmp_path):
    (tmp_path / "report.json").write_text("mine")
    with pytest.raises(aw.AebanoError, match="already holds"):
        aw.train(tones, out=tmp_path)
    assert (tmp_path / "report.json").read_text() == "mine"
