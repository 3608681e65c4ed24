import functools
import http.server
import zipfile

import numpy as np
import pandas as pd
import pytest
import soundfile

import aebano_widgets as aw
from aebano_widgets.audio.recording import open_recording
from aebano_widgets.study.datasets import esc50

TABLE = "path,label,fold\na/1.wav,dog,1\nb/2.wav,café,2\n"
ROWS = [("a/1.wav", "dog", 1), ("b/2.wav", "café", 2)]


def write(root, *names, seconds=0.01):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(
            root / name, np.arange(int(seconds * 16_000)) / 1e6, 16_000, "FLOAT", format="WAV"
        )


def put(root, texts):
    for name, text in texts.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def rows(data):
    return [(item.name, item.label, item.fold) for item in data]


@pytest.fixture
def table(tmp_path):
    write(tmp_path, "a/1.wav", "b/2.wav", seconds=4)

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
    put(tmp_path, lists)
    development, evaluation = (aw.datasets.load(tmp_path / part) for part in ("dev", "eval"))
    assert rows(development) == [("audio/a.wav", "cafe/restaurant", 1), ("audio/b.wav", "bus", 2)]
    assert development[0].recording == "a001"
    assert rows(evaluation) == [("audio/a.wav", "bus", "evaluation")]
    both = development + evaluation
    assert both.folds == [1, 2, "evaluation"]
    assert len({item.name for item in both}) == 3
    (tmp_path / "eval/evaluation_setup/evaluate.txt").unlink()
    assert rows(aw.datasets.load(tmp_path / "eval")) == [("audio/a.wav", None, "evaluation")]


def test_tau_has_its_one_split(tmp_path):
    write(tmp_path, "audio/a.wav", "audio/b.wav", "audio/c.wav")
    meta = "filename\tscene_label\tidentifier\tsource_label\n" + "".join(
        f"audio/{name}.wav\t{scene}\tlyon-{name}\ta\n"
        for name, scene in zip("abc", ("bus", "park", "tram"), strict=True)
    )
    put(tmp_path, {"meta.csv": meta})
    assert aw.datasets.load(tmp_path).labels == ["bus", "park", "tram"]
    lists = {
        "fold1_train.csv": "filename\tscene_label\naudio/a.wav\tbus\n",
        "fold1_test.csv": "filename\naudio/b.wav\n",
        "fold1_evaluate.csv": "filename\tscene_label\naudio/b.wav\tpark\n",
    }
    put(tmp_path / "evaluation_setup", lists)
    assert [(item.label, item.fold, item.recording) for item in aw.datasets.load(tmp_path)] == [
        ("bus", "train", "lyon-a"),
        ("park", "test", "lyon-b"),
        ("tram", "unused", "lyon-c"),
    ]


def test_speech_commands_has_its_lists_and_no_class_of_noise(tmp_path):
    names = ["go/a1_nohash_0.wav", "go/b2_nohash_0.wav", "up/c3_nohash_1.wav"]
    write(tmp_path, *names, "_background_noise_/pink_noise.wav")
    put(tmp_path, {"testing_list.txt": f"{names[1]}\n", "validation_list.txt": names[2]})
    assert [(item.label, item.fold, item.recording) for item in aw.datasets.load(tmp_path)] == [
        ("go", "train", "a1"),
        ("go", "test", "b2"),
        ("up", "validation", "c3"),
    ]


@pytest.mark.parametrize(
    ("audio", "name", "inside"),
    [("train_audio", "train.csv", "{}/"), ("train_short_audio", "train_metadata.csv", "")],
)
def test_birdclef_has_species_for_classes(tmp_path, audio, name, inside):
    write(tmp_path, f"{audio}/jay/1.ogg", f"{audio}/owl/2.ogg", "test_soundscapes/3.ogg")
    with pytest.raises(aw.AebanoError, match=f"'test_soundscapes' and '{audio}'"):
        aw.datasets.load(tmp_path)
    lines = [
        f"{bird},\"['a', 'b']\",{inside.format(bird)}{n}.ogg"
        for bird, n in (("jay", 1), ("owl", 2))
    ]
    put(tmp_path, {name: "\n".join(["primary_label,class_name,filename", *lines])})
    for source in (tmp_path, tmp_path / name):
        assert rows(aw.datasets.load(source)) == [
            ("jay/1.ogg", "jay", None),
            ("owl/2.ogg", "owl", None),
        ]


def test_fsd50k_needs_a_choice_among_its_labels(tmp_path):
    write(tmp_path, "FSD50K.dev_audio/1.wav", "FSD50K.dev_audio/2.wav", "FSD50K.eval_audio/3.wav")
    truth = {
        "dev.csv": 'fname,labels,mids,split\n1,"Dog,Animal","/m/a,/m/b",train\n2,Bell,/m/c,val\n',
        "eval.csv": 'fname,labels,mids\n3,"Cat,Animal","/m/d,/m/b"\n',
    }
    put(tmp_path / "FSD50K.ground_truth", truth)
    dev = tmp_path / "FSD50K.ground_truth/dev.csv"
    for source in (tmp_path, dev):
        with pytest.raises(aw.AebanoError, match=r"Line 2.*several labels.*multi_label"):
            aw.datasets.load(source)
    data = aw.datasets.load(tmp_path, multi_label="first")
    assert [row[1:] for row in rows(data)] == [("Dog", "train"), ("Bell", "val"), ("Cat", "eval")]
    assert aw.datasets.load(dev, multi_label="joined").labels == ["Bell", "Dog,Animal"]


@pytest.mark.parametrize("cell", ["dog;cat", "dog|cat", "['dog', 'cat']", "dog, hen"])
def test_other_lists_of_labels_are_noticed(table, cell):
    text = f'path,label\na/1.wav,"{cell}"\nb/2.wav,hen\n'
    with pytest.raises(aw.AebanoError, match="several labels"):
        table(text)
    assert table(text, multi_label="first").labels == ["dog", "hen"]


def test_a_name_may_hold_a_comma_and_a_cell_a_new_line(table):
    text = 'path,"my\nnotes",label\na/1.wav,"x\ny","Chicken, rooster"\nb/2.wav,,"big\ndog"\n'
    assert table(text).labels == ["Chicken, rooster", "big\ndog"]


@pytest.mark.parametrize(
    "text",
    [
        "path,start,end,label\na/1.wav,0.5,1.25,dog\na/1.wav,2,3,hen\n",
        "File;Start (s);End (s);Label\na/1.wav;0,5;1,250;dog\na/1.wav;2;3;hen\n",
        "filename\tonset\toffset\tevent_label\na/1.wav\t0:00.5\t0:01.25\tdog\na/1.wav\t2\t3\then",
        "audio_filepath,offset,duration,label\na/1.wav,0.5,0.75,dog\na/1.wav,2,1,hen\n",
    ],
)
def test_a_table_of_segments_gives_each_its_own_sound(table, tmp_path, text):
    data = table(text)
    assert rows(data) == [("a/1.wav#t=0.5,1.25", "dog", None), ("a/1.wav#t=2,3", "hen", None)]
    sound = open_recording(data[1].audio, 16_000)
    np.testing.assert_allclose(
        sound.read(0, sound.n_samples) * 1e6, range(32_000, 48_000), atol=0.1
    )
    assert aw.datasets.load(data.to_frame(), root=tmp_path).items == data.items
    assert len(data + data.select(labels="dog") + table(TABLE)) == 4


def test_times_can_be_named_or_ignored(table):
    text = "path,label,from,to,start\na/1.wav,dog,1,2,30\n"
    assert table(text, columns={"start": "from", "end": "to"})[0].name == "a/1.wav#t=1,2"
    assert table(text, columns={"start": None})[0].name == "a/1.wav"
    assert table("path,label,duration,start_date\na/1.wav,dog,4,2020-01-02\n")[0].end is None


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
        [("audio/1.wav", None, None)],
        [("audio/cat/1.wav", "cat", None), ("audio/set/1.wav", "set", None)],
        [("test/audio/a/1.wav", "a", "test"), ("train/audio/b/1.wav", "b", "train")],
    ],
    ids=lambda expected: expected[0][0],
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
        ('path,label,notes\na/1.wav,dog,"loud\nb/2.wav,cat,\n', "Line 2.*close every quote"),
        ("path,label,start,end\na/1.wav,dog,30,40\n", "past the end.*'start': None"),
        ("path,label,start,end\na/1.wav,dog,0,1500\n", "past the end.*seconds"),
        ("path,label,start,end\na/1.wav,dog,2,1\n", "Line 2.*starts at 2"),
        ("path,label,start,end\na/1.wav,dog,1,\n", "Line 2.*the end ''"),
        ('path,label,start,end\na/1.wav,dog,"1,200","1,300"\n', "Line 2.*'1,200'"),
        ("path,label,start_ms,end_ms\na/1.wav,dog,0,900\n", "'start_ms'.*may be segments"),
        ("path,label,start\na/1.wav,dog,1\n", "'start'.*may be segments"),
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


def test_splits_are_not_taken_for_classes_and_a_table_is_not_overlooked(tmp_path):
    write(tmp_path, "train/a/1.wav", "test/a/1.wav", "extra/1.wav")
    with pytest.raises(aw.AebanoError, match="'test' and 'train' may be a part"):
        aw.datasets.load(tmp_path)
    put(tmp_path, {"extra/truth.csv": "file,class\n1.wav,dog\n"})
    with pytest.warns(UserWarning, match="no labels.*truth.csv") as caught:
        aw.datasets.load(tmp_path / "extra")
    assert caught[0].filename == __file__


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
