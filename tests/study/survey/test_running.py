import json
import os
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import planted
import pytest
import surveyed

import aebano_widgets as aw
from aebano_widgets.errors import AudioError, DataError, ModelError, SettingError, StorageError

FIXTURES = Path(__file__).parents[2] / "fixtures"
run = partial(surveyed.run, methods="frequency_bands")


@pytest.mark.parametrize("coi", ["predicted", "true", "other"])
def test_rows_are_those_of_single_explanations(audio, out, coi):
    options = {"perturbation": "noise", "seed": 3, "repeats": 2, "max_features": 4}
    survey = run(audio, out, methods=[3, "time_bands"], coi=coi, **options)
    expected = []
    for item in aw.datasets.load(audio):
        asked = {"predicted": None, "true": item.label}.get(coi, coi)
        for method in ("spectrogram", "time_bands"):
            e = aw.explain(item.path, planted.listener(), method=method, coi=asked, **options)
            keys = {"clip": item.name, "method": method, "class": e.label}
            expected.append(e.to_frame().assign(**keys)[[*keys, *e.to_frame()]])
    pd.testing.assert_frame_equal(survey.to_frame(), pd.concat(expected, ignore_index=True))
    assert aw.Survey.load(out).to_frame().equals(survey.to_frame())
    planted.assert_same(survey.explain(item.name, "time_bands"), e)
    assert sorted(path.name for path in out.glob("[!.]*")) == ["results.parquet", "survey.json"]


def test_progress_shows_the_time_left(audio, out, capsys):
    run(audio, out, progress=True)
    assert "6/6 [00:00<00:00" in capsys.readouterr().err.replace("00:01<", "00:00<")


def test_bad_clips_are_recorded_and_tried_again(audio, out):
    (audio / "burst" / "broken.wav").write_bytes(b"not a sound")
    surveyed.write(audio / "burst" / "loud.wav", planted.hiss(16_000, level=1e4))

    def model(x):
        if x.max() > 10:
            raise ZeroDivisionError("too loud")
        return planted.patch_model(x)

    with pytest.warns(UserWarning, match="2 of 8 clips failed|1 of 8 clips cannot be read"):
        survey = run(audio, out, planted.listener(model))
    assert list(survey.errors["clip"]) == ["burst/broken.wav", "burst/loud.wav"]
    assert "too loud" in survey.errors["error"][1]
    assert len(survey) == survey.to_frame()["clip"].nunique() == 6
    surveyed.write(audio / "burst" / "broken.wav", planted.burst())
    mended = run(audio, out)
    assert (len(mended), len(mended.errors)) == (8, 0)


def test_a_survey_in_which_every_clip_failed(audio, out):
    with pytest.warns(UserWarning, match="6 of 6"):
        survey = run(audio, out, channel=3, methods="sounds")
    assert survey.shortcuts().empty
    assert "burst/0.wav: channel" in survey.report()
    assert survey.to_frame().empty
    assert survey.summary()["features"].item() == 0
    with pytest.raises(DataError, match="errors"):
        survey.plot()


def test_true_class_needs_labels_that_the_classifier_knows(audio, out):
    with pytest.raises(DataError, match="Relabel"):
        run(audio / "burst", out, coi="true")
    surveyed.write(audio / "whale" / "0.wav", planted.burst())
    with pytest.warns(UserWarning, match="Unknown label 'whale'"):
        assert len(run(audio, out, coi="true")) == 6


@pytest.mark.parametrize(
    "options",
    [
        {"methods": []},
        {"methods": ["spectogram"]},
        {"methods": "grad_cam"},
        {"coi": "whale"},
        {"perturbation": "blur"},
        {"max_features": 1},
        {"k": {0: 2}},
        {"layer": "conv"},
        {"tail": "pad"},
        {"channel": -1},
        {"executor": 4},
        {"max_feature": 4},
        {"start": 1},
    ],
    ids=str,
)
def test_bad_options_are_refused_before_anything_is_written(audio, out, options):
    with pytest.raises((SettingError, ModelError)):
        run(audio, out, **options)
    assert not out.exists()


def test_a_model_of_whole_clips_that_takes_one_length(tmp_path, out):
    for seed in range(2):
        surveyed.write(tmp_path / "audio" / f"{seed}.wav", planted.hiss(8_000, seed))

    def classifier():
        def predict(x):
            return planted.sigmoid(np.square(x) @ np.linspace(-1, 1, 8_000))[:, None]

        return aw.Classifier.from_waveform(predict, sr=16_000, window_s=None)

    first = run(tmp_path / "audio", out, classifier())
    assert len(first) == 2
    assert run(tmp_path / "audio", out, classifier()).to_frame().equals(first.to_frame())


def test_a_name_that_is_not_unicode(audio, out):
    shutil.copy(audio / "burst/0.wav", audio / "burst" / os.fsdecode(b"caf\xe9.wav"))
    assert len(run(audio, out)) == len(run(audio, out)) == 7


def test_a_folder_that_holds_something_else_is_left_alone(audio, out):
    (out / "classifier").mkdir(parents=True)
    with pytest.raises(StorageError, match="not a survey"):
        run(audio, out)
    with pytest.raises(StorageError, match="not a survey"):
        aw.Survey.load(out)


def test_opening_a_clip_needs_the_same_model_and_file(audio, out):
    run(audio, out)
    with pytest.raises(ModelError, match="pass it"):
        aw.Survey.load(out).explain("burst/0.wav")
    with pytest.raises(ModelError, match="not the classifier"):
        aw.Survey.load(out, planted.listener(lambda x: planted.patch_model(x + 1)))
    survey = aw.Survey.load(out, planted.listener())
    assert survey.explain("burst/0.wav").label == "burst"
    surveyed.write(audio / "burst/0.wav", planted.hiss(16_000))
    with pytest.raises(AudioError, match="changed"):
        survey.explain("burst/0.wav")


def test_a_model_that_has_changed_never_disagrees_with_the_rows(audio, out):
    network, bias = surveyed.network(), [0]
    function = planted.listener(lambda x: planted.patch_model(x + bias[0]))
    saved, unsaved = run(audio, out, network), run(audio, out.with_name("function"), function)
    before = saved.explain("burst/0.wav")
    unsaved.explain("burst/0.wav")
    network.model.weights[-1].assign_add([3, 0])
    bias[0] = 1
    planted.assert_same(saved.explain("burst/0.wav"), before)
    with pytest.raises(ModelError, match="has changed since"):
        unsaved.explain("burst/0.wav")


def test_format_1_still_loads_and_resumes(audio, out):
    """The fixture is `run` on `surveyed.bursts`, stopped with its last clip still pending."""
    fresh = run(audio, out.with_name("fresh"))
    shutil.copytree(FIXTURES / "survey-1", out)
    pd.testing.assert_frame_equal(aw.Survey.load(out).to_frame(), fresh.to_frame(), atol=1e-4)
    pd.testing.assert_frame_equal(aw.Survey.load(out).bands(), fresh.bands(), atol=1e-4)
    surveyed.write(audio / "other/new.wav", planted.burst())
    resumed = aw.survey(audio, planted.listener(), out=out, progress=False)
    fresh = run(audio, fresh.out)
    assert resumed.clips["path"].equals(fresh.clips["path"])
    pd.testing.assert_frame_equal(resumed.to_frame(), fresh.to_frame(), atol=1e-4)
    assert json.loads((out / "survey.json").read_text())["format"] == 2


def test_format_2_loads_with_no_model_or_audio():
    """The fixture is `plantings.survey` of a tone, with three clips in each of two classes."""
    survey = aw.Survey.load(FIXTURES / "survey-2")
    assert (len(survey), survey.methods) == (6, ["sounds"])
    assert survey.shortcuts().iloc[0, :2].tolist() == ["class 0", "tone"]
    assert survey.evidence()["tone"].idxmax() == "class 0"
    assert list(survey.gallery("class 0")["role"][:2]) == ["typical", "typical"]


def test_negligible_probabilities_count_for_nothing(shared, yamnet, out):
    """Where these clips are padded, YAMNet gives Dog about 1e-128."""
    dogs = aw.datasets.load(shared / "esc10").select(labels="dog", per_class=8)
    survey = run(dogs, out, yamnet, coi="Dog", perturbation="flatten", max_features=4)
    profile = survey.bands().loc["Dog"]
    assert profile.max() > 0.3
    assert profile.min() > -1


def test_a_later_format_is_refused(out):
    shutil.copytree(FIXTURES / "survey-1", out)
    (out / "survey.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(StorageError, match="Upgrade"):
        aw.Survey.load(out)
