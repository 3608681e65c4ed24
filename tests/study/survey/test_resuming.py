import dataclasses
import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import planted
import pytest
import surveyed

import aebano_widgets as aw
from aebano_widgets.errors import StorageError
from aebano_widgets.study.datasets import Dataset, Item
from aebano_widgets.study.survey import run as running

run = partial(surveyed.run, max_features=3)


@pytest.fixture
def examined(monkeypatch):
    """The names of the clips that are explained."""
    names, examine = [], running.examine

    def spy(item, *rest, **named):
        names.append(item.name)
        return examine(item, *rest, **named)

    monkeypatch.setattr(running, "examine", spy)
    return names


# The process kills itself at the nth call of a method: before a rename, or within a merge.
KILLED = """
import os, pathlib, signal, sys
import planted, aebano_widgets as aw
from aebano_widgets.study.survey import run

audio, out, name, nth = sys.argv[1:]
run._MERGE_AFTER, calls, real = 3, [], getattr(pathlib.Path, name)
def fatal(*arguments, **named):
    if name == "replace" or not arguments[0].name.startswith("."):
        calls.append(None)
    if len(calls) == int(nth):
        os.kill(os.getpid(), signal.SIGKILL)
    return real(*arguments, **named)
setattr(pathlib.Path, name, fatal)
aw.survey(audio, planted.listener(), out=out, methods=["sounds", 2], max_features=3)
"""


@pytest.mark.parametrize(
    ("name", "nth", "done"), [("replace", 5, 3), ("unlink", 2, 3), ("replace", 7, 4)]
)
def test_killed_and_resumed_equals_uninterrupted(audio, out, examined, name, nth, done):
    command = [sys.executable, "-c", KILLED, audio, out, name, str(nth)]
    environment = os.environ | {"PYTHONPATH": str(Path(planted.__file__).parent)}
    killed = subprocess.run(command, env=environment, capture_output=True)
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    kept = set(aw.Survey.load(out).clips["clip"])
    assert len(kept) == done
    resumed = aw.survey(audio, planted.listener(), out=out, progress=False)
    assert sorted([*examined, *kept]) == [item.name for item in aw.datasets.load(audio)]
    whole = run(audio, out.with_name("whole"), methods=["sounds", 2])
    assert resumed.to_frame().equals(whole.to_frame())
    assert resumed.clips.equals(whole.clips)
    assert resumed.bands().equals(whole.bands())
    assert resumed.sounds.equals(whole.sounds)
    assert resumed.shortcuts().equals(whole.shortcuts())
    assert [path.name for path in out.rglob("*.parquet")] == ["results.parquet"]


def test_only_changed_clips_are_done_again(audio, out, examined):
    run(audio, out)
    changed = audio / "other/0.wav"
    before = changed.stat()
    surveyed.write(changed, planted.hiss(surveyed.LENGTH, 9))
    os.utime(changed, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert changed.stat().st_size == before.st_size
    (audio / "burst/0.wav").touch()
    surveyed.write(audio / "other/new.wav", planted.burst())
    table = aw.datasets.load(audio).to_frame()
    examined.clear()
    resumed = run(audio, out)
    assert examined == ["other/0.wav", "other/new.wav"]
    assert resumed.to_frame().equals(run(audio, out.with_name("fresh")).to_frame())

    data = aw.datasets.load(audio)
    relabelled = dataclasses.replace(data, items=(dataclasses.replace(data[0], label="other"),))
    labels = run(relabelled, out).clips.drop_duplicates("clip")["label"]
    assert list(labels) == ["other", *table["label"][1:]]


def test_clips_that_moved_or_went_keep_their_results(audio, out, examined):
    first = run(audio, out)
    moved = audio.rename(audio.with_name("elsewhere"))
    data = aw.datasets.load(moved)
    (moved / "other/0.wav").unlink()
    examined.clear()
    resumed = run(data, out)
    assert not examined
    assert resumed.to_frame().equals(first.to_frame())
    assert resumed.explain("burst/1.wav").label == "burst"


def test_a_clip_that_is_moved_to_another_class_counts_once(audio, out):
    run(audio, out)
    (audio / "other/2.wav").rename(audio / "burst/9.wav")
    assert run(audio, out).clips.equals(run(audio, out.with_name("fresh")).clips)


def test_another_data_set_with_the_same_names_is_refused(audio, out):
    first = run(audio, out)
    other = surveyed.write(audio.with_name("second") / "burst/0.wav", planted.hiss(16_000))
    surveyed.write(audio.with_name("second") / "other/9.wav", planted.hiss(16_000))
    with pytest.raises(StorageError, match=r"another 'burst/0\.wav'"):
        run(other.parents[1], out)
    assert aw.Survey.load(out).to_frame().equals(first.to_frame())


@pytest.mark.parametrize(
    "options",
    [
        {"methods": [1]},
        {"coi": "true"},
        {"perturbation": "noise"},
        {"max_features": 4},
        {"k": 2},
        {"repeats": 2},
        {"seed": 1},
        {"tail": "drop"},
        {"channel": 0},
    ],
    ids=str,
)
def test_other_settings_are_refused(audio, out, options):
    run(audio / "burst" if "coi" not in options else audio, out)
    with pytest.raises(StorageError, match=f"other settings: {next(iter(options))}="):
        run(audio, out, **options)


def test_options_that_a_later_call_does_not_name_stay(audio, out):
    options = {"coi": "true", "perturbation": "noise", "seed": 5, "tail": "drop"}
    run(aw.datasets.load(audio).select(per_class=1), out, **options)
    resumed = aw.survey(audio, planted.listener(), out=out, seed=5, progress=False)
    assert resumed.to_frame().equals(run(audio, out.with_name("fresh"), **options).to_frame())


def test_the_same_settings_in_other_words_are_not(audio, out, examined):
    run(audio, out)
    renamed = planted.listener(lambda x: planted.patch_model(x) * (1 - 1e-7), name="new")
    run(audio, out, renamed, methods=["time_bands", "frequency_bands"], perturbation="mute")
    assert len(examined) == 6


@pytest.mark.parametrize(
    ("difference", "options"),
    [
        ("scores for test sounds", {"model": lambda x: planted.patch_model(x + 0.01)}),
        ("scores for test sounds", {"prepare": lambda x: x[:, ::-1]}),
        ("labels", {"labels": ["other", "burst"]}),
        ("background labels", {"background": "other"}),
        ("front end", {"frontend": aw.frontends.YAMNET}),
    ],
)
def test_another_function_is_refused(audio, out, difference, options):
    run(audio, out, planted.listener(prepare=lambda x: x))
    with pytest.raises(StorageError, match=f"another model .* other {difference}"):
        run(audio, out, planted.listener(**{"prepare": lambda x: x} | options))


def test_a_keras_model_is_known_by_its_weights_and_architecture(audio, out, examined):
    classifier = surveyed.network()
    run(audio, out, classifier)
    run(audio, out, aw.Classifier.load(out / "classifier"))
    assert len(examined) == 6
    with pytest.raises(StorageError, match="other scores"):
        run(audio, out, surveyed.network(activation="tanh"))
    with pytest.raises(StorageError, match="other steps"):
        run(audio, out, planted.listener(classifier.model, prepare=["flip"]))
    classifier.model.weights[-1].assign_add([1e-6, 0])
    with pytest.raises(StorageError, match="other weights"):
        run(audio, out, classifier)
    classifier.save(out / "classifier")
    with pytest.raises(StorageError, match="not the one that was surveyed"):
        aw.Survey.load(out).explain("burst/0.wav")


def test_a_running_survey_can_be_read_but_not_joined(audio, out, monkeypatch):
    counts, examine = [], running.examine

    def meddle(*arguments, **named):
        counts.append(len(aw.Survey.load(out)))
        with pytest.raises(StorageError, match="another survey is running"):
            run(audio, out)
        return examine(*arguments, **named)

    monkeypatch.setattr(running, "examine", meddle)
    monkeypatch.setattr(running, "_MERGE_AFTER", 2)
    run(audio, out)
    assert counts == [*range(6)]


def test_results_that_pandas_saved_again(audio, out, examined):
    first, path = run(audio, out), out / "results.parquet"
    table = pd.read_parquet(path).sample(frac=1, random_state=0).iloc[:, ::-1]
    table.assign(mine=1).astype({"label": "category"}).to_parquet(path)
    assert aw.Survey.load(out).to_frame().equals(first.to_frame())
    assert aw.Survey.load(out).bands().equals(first.bands())
    pd.read_parquet(path).query("clip != 'burst/1.wav' or method == 'time_bands'").to_parquet(path)
    examined.clear()
    assert run(audio, out).to_frame().equals(first.to_frame())
    assert examined == ["burst/1.wav"]
    pd.read_parquet(path).drop(columns="features").to_parquet(path)
    with pytest.raises(StorageError, match="lacks the column 'features'"):
        aw.Survey.load(out)


def test_segments_of_one_file_are_clips_of_their_own(tmp_path, out, examined):
    parts = [planted.hiss(16_000, level=0.004), 3 * planted.burst(16_000)] * 2
    path = surveyed.write(tmp_path / "a/long.wav", np.concatenate(parts))

    def data(path, seconds):
        items = [Item(f"part {n}", path, None, start=s, end=s + 1) for n, s in enumerate(seconds)]
        return Dataset("long", tuple(items))

    survey = run(data(path, [0, 1, 2]), out, methods=1)
    assert list(survey.clips["class"]) == ["other", "burst", "other"]
    alone = aw.explain(parts[1], planted.listener(), sr=planted.SR, method=1, max_features=3)
    planted.assert_same(survey.explain("part 1"), alone)
    examined.clear()
    survey = run(data(path.rename(tmp_path / "moved.wav"), [0, 1, 3]), out, methods=1)
    assert examined == ["part 2"]
    assert list(survey.clips["class"]) == ["other", "burst", "burst"]


def test_damage_is_reported(audio, out):
    run(audio, out)
    (out / "results.parquet").write_bytes(b"PAR1")
    with pytest.raises(StorageError, match="damaged"):
        run(audio, out)
