from pathlib import Path

import networks
import pandas as pd
import planted
import pytest
import soundfile

import aebano_widgets as aw
from aebano_widgets.audio import demo
from aebano_widgets.cli import main


@pytest.fixture
def clip(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("my clip.wav", planted.burst(), planted.SR)
    return "my clip.wav"


def test_it_writes_a_page_a_figure_or_the_explanation(clip, tmp_path, capsys):
    assert main(["explain", clip]) == 0
    assert (tmp_path / "my clip.html").read_text().lower().startswith("<!doctype html")
    assert main(["explain", clip, "--out", "a.png"]) == 0
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert main(["explain", clip, "--out", "a.npz", "--method", "2", "--coi", "rain"]) == 0
    planted.assert_same(aw.Explanation.load("a.npz"), aw.explain(clip, method=2, coi="rain"))
    assert capsys.readouterr().out.endswith("Wrote a.npz, which holds 0.00\u20130.96 s\n")


def test_it_answers_the_debugging_questions(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    soundfile.write("farm.wav", demo.scene(), demo.SR, "FLOAT")
    engine = aw.Engine("farm.wav")
    assert main(["explain", "farm.wav", "--out", "a.npz", "--rather-than", "dog", "--flip"]) == 0
    e, said = engine.explain(rather_than="dog"), capsys.readouterr().out
    assert e.headline in said
    assert engine.flip(e).sentence in said
    assert main(["robustness", "farm.wav", "--changes", "gain", "--out", "r.csv"]) == 0
    expected = aw.robustness("farm.wav", engine.classifier, changes="gain").to_frame()
    assert list(pd.read_csv("r.csv").probability) == pytest.approx(list(expected.probability))


@pytest.mark.parametrize(
    "frontend", ["vggish", '{"sr": 16000, "frames": 96, "n_mels": 64, "hop_length": 160}']
)
def test_it_takes_a_models_own_file(clip, frontend):
    model = networks.sequential()
    model.save("mine.keras")
    Path("labels.txt").write_text("\ufeffburst\r\nother\r\n", "utf-8")
    flags = ["--classifier", "mine.keras", "--frontend", frontend, "--labels", "labels.txt"]
    assert main(["explain", clip, "--out", "a.npz", "--method", "grad_cam", *flags]) == 0
    e = aw.Explanation.load("a.npz")
    planted.assert_same(
        e, aw.explain(clip, planted.listener(model, frontend=e.frontend), method="grad_cam")
    )
    assert (e.frontend == aw.frontends.VGGISH) == (frontend == "vggish")


def test_it_surveys_a_data_set(audio, out, capsys):
    assert main(["survey", str(audio), "--out", str(out), "--max-features", "3"]) == 0
    survey = aw.Survey.load(out)
    assert capsys.readouterr().out.splitlines() == survey.report().splitlines()
    assert survey.to_frame().feature.max() <= 3


def test_too_long_a_page_is_refused_before_it_is_explained(clip, monkeypatch, capsys):
    monkeypatch.setattr("aebano_widgets.view.export._MOST_SAMPLES", 8000)
    monkeypatch.delattr(aw.Engine, "explain")
    assert main(["explain", clip]) == 1
    assert "A page holds up to" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--out", "my clip.wav"], "must end in"),
        (["--out", "nowhere/a.html"], "no folder"),
        (["--coi", "\x1b[31m"], "Unknown label"),
        (["--classifier", "."], "not a saved classifier"),
        (["--classifier", "my clip.wav"], "Add --sr"),
        (["--classifier", "mine.onnx", "--sr", "16000"], "no model at"),
        (["--classifier", "mine.onnx", "--frontend", "{sr: 1}"], "--frontend must be like"),
        (["--pool", "max"], "own file"),
        (["--relevance", "my clip.wav"], ".npy"),
    ],
)
def test_an_error_is_one_plain_line(clip, capsys, arguments, cause):
    assert main(["explain", clip, *arguments]) == 1
    error = capsys.readouterr().err
    assert cause in error
    assert error[:-1].isprintable()
