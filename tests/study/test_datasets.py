import functools
import http.server
import zipfile

import numpy as np
import pandas as pd
import pytest
import soundfile

import aebano_widgets as aw
from aebano_widgets.study.datasets import esc50

TABLE = "path,label,fold\na/1.wav,dog,1\nb/2.wav,café,2\n"
ROWS = [("a/1.wav", "dog", 1), ("b/2.wav", "café", 2)]


def write(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(root / name, np.zeros(160), 16_000, format="WAV")


def rows(data):
    return [(item.name, item.label, item.fold) for item in data]


@pytest.fixture
def table(tmp_path):
    write(tmp_path, "a/1.wav", "b/2.wav")

    def load(text, saved_as="utf-8", **options):
        (tmp_path / "clips.csv").write_bytes(text.encode(saved_as))
        return aw.datasets.load(tmp_path / "clips.csv", **options)

    return load


def test_esc10_has_its_official_folds(shared):
    data = aw.datasets.load(shared / "esc10")
    assert data.labels == list(aw.datasets.ESC10)
    assert data.to_frame().groupby(["fold", "label"]).size().tolist() == [8] * 40
    assert rows(data)[0] == ("1-100032-A-0.ogg", "dog", 1)
    assert data[0].recording == "100032"
    assert aw.datasets.load(shared / "esc10/meta/esc50.csv").items == data.items


def test_urbansound8k_has_its_official_folds(shared):
    data = aw.datasets.load(shared / "urbansound8k-sample")
    assert rows(data)[0] == ("fold5/100032-3-0-0.wav", "dog_bark", 5)
    assert (len(data.labels), data.folds, data.unreadable) == (10, [1, 3, 5, 7, 10], {})


def test_tut_development_and_evaluation_sets(tmp_path):
    lists = {
        "dev/meta.txt": "audio/a.wav\tcafe/restaurant\ta001\r\naudio/b.wav\tbus\tb002\r\n",
        "dev/evaluation_setup/fold1_train.txt": "audio/b.wav\tbus\n",
        "dev/evaluation_setup/fold1_test.txt": "audio/a.wav\n",
        "dev/evaluation_setup/fold1_evaluate.txt": "audio/a.wav\tcafe/restaurant\n",
        "dev/evaluation_setup/fold2_test.txt": "audio/b.wav\n",
        "eval/evaluation_setup/test.txt": "audio/a.wav\n",
        "eval/evaluation_setup/evaluate.txt": "audio/a.wav\tbus\n",
    }
    write(tmp_path, "dev/audio/a.wav", "dev/audio/b.wav", "eval/audio/a.wav")
    for name, text in lists.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    development, evaluation = (aw.datasets.load(tmp_path / part) for part in ("dev", "eval"))
    assert rows(development) == [("audio/a.wav", "cafe/restaurant", 1), ("audio/b.wav", "bus", 2)]
    assert development[0].recording == "a001"
    assert rows(evaluation) == [("audio/a.wav", "bus", "evaluation")]
    both = development + evaluation
    assert both.folds == [1, 2, "evaluation"]
    assert len({item.name for item in both}) == 3
    (tmp_path / "eval/evaluation_setup/evaluate.txt").unlink()
    assert rows(aw.datasets.load(tmp_path / "eval")) == [("audio/a.wav", None, "evaluation")]


@pytest.mark.parametrize(
    "expected",
    [
        [("1.wav", None, None), ("2.WAV", None, None)],
        [("cat/1.wav", "cat", None), ("dog/day 2/1.wav", "dog", None)],
        [("Test/dog/1.wav", "dog", "test"), ("train/cat/1.wav", "cat", "train")],
        [("bus/1.wav", "bus", None), ("train/1.wav", "train", None)],
        [("fold1/1.wav", None, 1), ("fold2/1.wav", None, 2)],
        [("TestData/a/1.wav", "a", "test"), ("audio_train/a/1.wav", "a", "train")],
        [("test_tone/1.wav", "test_tone", None), ("train_horn/1.wav", "train_horn", None)],
        [("stray.wav", None, None), ("test/a/1.wav", "a", "test"), ("train/a/1.wav", "a", "train")],
    ],
    ids=["plain", "classes", "splits", "a train", "folds", "longer names", "split words", "stray"],
)
def test_folders(tmp_path, expected):
    write(tmp_path, *(name for name, *_ in expected), "._1.wav", ".git/1.wav", "notes.txt")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert rows(aw.datasets.load(tmp_path)) == expected


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeff" + TABLE.replace(",", ";").replace("\n", "\r\n"),
        TABLE.replace(",", "\t"),
        "sep=;\nFile\nMy clips, by label;;\n;;\n" + TABLE.replace(",", ";").replace("\n", "\n\n"),
        ',FOLD, "File Name" ,Label\n0,1.0,a\\1.wav, dog\n1,Fold 2,./b/2.wav,"cafe\u0301"',
        "path,label,fold\na/1.wav,dog,1,,\npath,label,fold\nb/2.wav,café,2\n",
    ],
)
def test_a_table_as_people_save_it_gives_the_same_clips(table, text):
    assert rows(table(text)) == ROWS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no 'path' column"),
        ("a/1.wav,dog\n", "no 'path' column"),
        ("path,species\na/1.wav,dog\n", "no 'label' column.*species"),
        ("path,label\n", "holds no recordings"),
        ("path,label,Label\na/1.wav,dog,cat\n", "two columns"),
        ("path,label\na/1.wav,Chicken, rooster\n", "Line 2.*quotes"),
        ('path,label\na/1.wav,"dog\nb/2.wav,cat\n', "close every quote"),
        ("path,label\n,dog\n", "Line 2.*no path"),
        ("path,label\na/1.wav,dog\n./a/1.wav,cat\n", "Lines 2 and 3.*both name"),
        ("path,label\na/1.wav,dog\nb/2.wav,Dog\n", "'dog' and 'Dog'"),
        ("path,fold\na/1.wav,1\nb/2.wav,#DIV/0!\n", "Line 3.*among numbered"),
        ("path,label\nelsewhere.wav,dog\n", "pass root="),
    ],
)
def test_a_table_that_cannot_be_trusted_is_refused_with_the_cause(table, text, cause):
    with pytest.raises(aw.AebanoError, match=cause):
        table(text)


def test_folders_that_may_not_be_the_classes_are_named(tmp_path):
    write(tmp_path, *(f"{site}/{kind}/1.wav" for site in ("east", "west") for kind in ("a", "b")))
    with pytest.warns(UserWarning, match="'east' and 'west'") as caught:
        aw.datasets.load(tmp_path)
    assert caught[0].filename == __file__
    with pytest.raises(aw.AebanoError, match="is for a table"):
        aw.datasets.load(tmp_path, columns={"label": "kind"})


def test_numbered_classes_sort_by_value(table):
    data = table("path,label\na/1.wav,10\nb/2.wav,9\n")
    assert (data.labels, len(data.select(labels=9))) == (["9", "10"], 1)


def test_other_encodings_and_headings_are_named_not_guessed(table):
    with pytest.raises(aw.AebanoError, match="encoding="):
        table(TABLE, "cp1252")
    assert rows(table(TABLE, "cp1252", encoding="cp1252")) == ROWS
    own = TABLE.replace("path,label", "wav,species")
    assert rows(table(own, columns={"path": "wav", "label": "Species"})) == ROWS
    assert table(own, columns={"path": "wav", "label": None}).labels == []


def test_labels_stay_text(table):
    assert table("path,label\na/1.wav,NA\nb/2.wav,007\n").labels == ["007", "NA"]


def test_a_frame_gives_the_same_clips(table, tmp_path):
    frame = pd.DataFrame(ROWS, columns=["path", "label", "fold"])
    assert rows(aw.datasets.load(frame, root=tmp_path)) == ROWS
    assert rows(aw.datasets.load(table(TABLE).to_frame(), root=tmp_path)) == ROWS


def test_unreadable_clips_are_kept_and_listed(table, tmp_path):
    (tmp_path / "text.wav").write_text("not audio")
    with pytest.warns(UserWarning, match="2 of 4 clips"):
        data = table(TABLE + "text.wav,dog,1\ngone.wav,dog,2\n")
    assert len(data) == 4
    assert "not audio" in data.unreadable["text.wav"]
    assert list(data.select(folds=2).unreadable) == ["gone.wav"]


def test_selecting_and_naming_recordings(tmp_path):
    write(tmp_path, "cat/x_1.wav", "cat/x_2.wav", "dog/y_1.wav")
    data = aw.datasets.load(tmp_path, recording=r"(\w+)_\d")
    assert [item.recording for item in data] == ["x", "x", "y"]
    assert aw.datasets.load(aw.datasets.load(tmp_path), recording=r"(\w+)_\d") == data
    assert [item.name for item in data.select(per_class=1)] == ["cat/x_1.wav", "dog/y_1.wav"]
    assert len(data.select(labels="cat")) == 2
    with pytest.raises(aw.AebanoError, match="Did you mean 'dog'"):
        data.select(labels=["dgo"])
    with pytest.raises(aw.AebanoError, match="finds nothing"):
        aw.datasets.load(tmp_path, recording="z")


def test_fetching_esc50(serve, tmp_path, monkeypatch, capsys):
    served = tmp_path / "served"
    write(served, "1.wav")
    (served / "master.zip").write_text("an error page")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=served)
    monkeypatch.setattr(esc50, "URL", f"{serve(handler).address}/master.zip")
    monkeypatch.setenv("AEBANO_CACHE", str(tmp_path / "cache"))
    with pytest.raises(aw.AebanoError, match="damaged"):
        aw.datasets.fetch_esc50()
    with zipfile.ZipFile(served / "master.zip", "w") as archive:
        archive.write(served / "1.wav", "ESC-50-master/audio/1.wav")
        archive.writestr("ESC-50-master/meta/esc50.csv", "filename,fold,category\n1.wav,3,cow")
    with pytest.raises(aw.AebanoError, match="holds something else"):
        aw.datasets.fetch_esc50(served)
    data = aw.datasets.fetch_esc50()
    assert rows(data) == [("1.wav", "cow", 3)]
    shown = capsys.readouterr()
    assert "NonCommercial" in shown.out
    assert "100%" in shown.err
    assert aw.datasets.fetch_esc50() == data
