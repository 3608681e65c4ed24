"""Every tutorial runs without noise, and shows what its prose says.

A notebook's claims are one function here, which runs in its kernel after the last cell and is given
the notebook's variables by name. The message of each assertion quotes the prose that it checks.
"""

import ast
import inspect
import os
import re
from pathlib import Path

import nbformat
import numpy as np
import pytest
import real_models
import soundfile
from nbclient import NotebookClient

import aebano_widgets as aw
from aebano_widgets.view.export import STATIC

FOLDER = Path(__file__).parents[1] / "notebooks"


def quickstart(aw, explorer, dog, thesis, explanation):
    def share(samples, start, end):
        """How much of the energy lies between those seconds."""
        energy = samples**2
        return energy[round(start * 16e3) : round(end * 16e3)].sum() / energy.sum()

    e, crow, barks = explorer.wait(), (1.45, 3.4), (0, 1.45)
    first, bark = e.sounds.loc[1], int(e.feature_map[20, 30])
    assert e.label == "rooster", "The top class is rooster"
    assert share(e.audio([1]), *crow) > 0.95, "It is the crow"
    assert first.p_alone > 0.5, "by itself it scores over 0.5"
    assert round(e.clip_probabilities[e.coi], 1) == 0.5, "falls from about 0.5"
    assert first.p_without < 0.1, "to under 0.1"
    assert share(e.audio([bark]), *barks) > 0.9, "Now you hear the barks"
    assert e.sounds.share[bark] < -0.05, "They speak against rooster"
    influence = dog.wait().influence
    assert influence[20, 30] > 0.3 > 0.05 > influence[35, 230], "the barks are green, and the crow"
    explorer.rather_than = "dog"
    assert explorer.wait().influence[20, 30] < -0.2, "The barks turn a deeper orange"
    flip = aw.Engine().flip(e)
    assert flip.selection == [1], "Here it is the crow"

    e = thesis.wait()
    assert len(e.patches) == 5, "five patches"
    assert e.probabilities[1, [e.coi, explanation.coi]].min() > 0.3, "torn between them"
    rows = e.to_frame().query("patch == 1").sort_values("npir")
    green, orange = rows.iloc[-1], rows.iloc[0]
    assert share(e.audio([(1, green.feature)]), *crow) > 0.9, "the first notes of the crow"
    assert round(green.p_original, 1) == 0.6, "fall from about 0.6"
    assert green.p_perturbed < 0.2, "to under 0.2"
    assert share(e.audio([(1, orange.feature)]), *barks) > 0.8, "It is the bark"
    assert round(orange.p_perturbed, 1) == 0.9, "rises to about 0.9"
    assert explanation.feature_map[20, [30, 70, 110]].tolist() == [1] * 3, "the barks come first"
    assert Path("dog.html").stat().st_size > 100_000, "It lands beside this notebook"


def how_it_works(engine, four, npir, chosen, methods, spoiled, scores, sounds):
    table = four.to_frame()
    assert [patch.index for patch in four.patches] == [1], "the middle one, patch 1"
    assert table.npir[0] > 0.2, "so the band supports rooster"
    assert abs(table.npir[0] - npir) < 1e-4, "Your figure is the first row's"
    assert table.npir[2:].max() < -0.05, "The two highest bands score below zero"
    assert table.npirp[0] > 0.95, "The lowest band's is near +1"
    pir = (0.9999 - 0.99) * (0.9999 / 0.99 + 0.99 / 0.9999)
    assert round(pir / (1 + pir), 2) == 0.02, "nPIR is only 0.02"
    assert chosen.results[0].k == 2, "Here two bands win"
    half = chosen.to_frame().log_odds_drop[0]
    assert half > 1.5 * table.log_odds_drop[:2].sum(), "more than muting its two quarters"

    rows = {name: e.to_frame().query("patch == 1") for name, e in methods.wait().items()}
    assert rows["frequency_bands"].npir.iloc[0] > 0.5, "strong support in the lower harmonics"
    assert rows["time_bands"].npir.max() < 0.15, "Time bands finds almost none"

    assert spoiled.selected == [(1, 4)], "The highest band is selected"
    assert scores.iloc[0].min() > 0.1, "All three agree that the lowest band supports rooster"
    assert scores.iloc[3, :2].max() < -0.03, "mute and flatten say that it opposes"
    assert scores.noise[3] > 0.2, "noise says that it supports"
    noisy = engine.explain(method="frequency_bands", k=4, perturbation="noise")
    added = (noisy.audio([(1, 4)], "perturbed") - noisy.sound).std() / noisy.audio([(1, 4)]).std()
    assert added > 1, "it adds a loud crackle"

    crow = sounds.iloc[0]
    assert (crow.kind, crow.end_s - crow.start_s > 2.4) == ("event", True), "now one sound"
    assert crow.share > 0.8, "nearly all the `share` of the score"
    assert crow.p_without < 0.2, "rooster collapses"
    assert crow.p_alone > 0.5, "enough by itself"


def debugging(run, mistakes, drops, flip, without, sweep, bark, nothing, padded, padding, trimmed):
    assert run.report.clip_accuracy > 0.9, "The accuracy looks fine"
    commonest = mistakes.value_counts(["label", "predicted"]).nlargest(2).index
    assert set(commonest) == {("rain", "crackling_fire"), ("dog", "sneezing")}, "two commonest"

    e = drops.wait()
    heard = e.audio(e.supporting)
    assert set(e.sounds.kind[e.supporting]) == {"event"}, "It is the single drops"
    assert np.abs(heard).max() > 10 * heard.std(), "snap like burning wood"
    assert flip.label == without.idxmax() == "rain", "so that rain wins"
    rows = sweep.to_frame()
    assert "rain" in set(rows.top[rows.change == "noise"]), "the answer becomes rain"
    assert sweep.mildest["shift"] is None, "Moving the clip in time changes nothing"

    e = bark.wait()
    assert all(patch.constant for patch in e.patches[1:]), "One clear bark, and then nothing"
    assert "rests on digital silence" in e.headline, "the answer rests on digital silence"
    assert e.sounds.start_s[e.opposing].min() < 0.3, "the bark itself opposes it"
    assert e.curve[1][0] < 0.2 < 0.5 < e.curve[1][-1], "the silent ones outvote the bark"
    assert nothing.idxmax() == "sneezing", "silence is a sneeze"
    right = padded.summary().accuracy
    assert right[2] < right[0] / 2, "most of the dogs are lost"
    assert {*padding.nlargest(2).index} == {"sneezing", "rooster"}, "they have the most padding"
    assert trimmed["dog"] > 0.8, "knows the dog at once"
    bundled = aw.classifiers.esc10().predict(np.zeros(16_000), sr=16_000)
    assert bundled.idxmax() == "background", 'calls it "background"'


def your_own_model(
    baby, heard, explorer, rule, slip, classifier, sound, expected, own, chopped, again
):
    assert heard.sum() > 1.2, "The scores add up to more than 1"
    e = explorer.wait()
    assert e.audio(e.influence > 0.1).var() > 0.6 * e.sound.var(), "most of the cry"

    table = rule.wait().to_frame()
    assert table.query("feature == 1").npir.min() > 0.2, "the lowest band supports rumble"
    assert table.query("low_hz > 500").npir.max() < 0.01, "no band above 500 Hz does"

    assert not slip.check(sound, expected, sr=16_000), "The scores differ"
    assert classifier.check(sound, expected, sr=16_000), "the check passes"
    e = own.wait()
    assert e.label == "crying_baby", "a crying baby"
    assert round(e.frame_edges_s[63] - e.frame_edges_s[0]) == 2, "The patches are now 2 s long"
    assert not e.method_notes, "the clusters come from its own convolutions"
    assert (e.influence < -0.1).mean() > 0.15, "Notice the orange"
    assert classifier.predict(sound, sr=16_000)["crying_baby"] < 0.3, "Rain with gaps is a baby"
    assert chopped["crying_baby"] > 0.8, "Rain with gaps is a baby"
    for method in ("cam", "grad_cam"):
        own.method = method
        assert own.wait().relevance.any(), "CAM and Grad-CAM are on offer"
    assert np.allclose(again.predict(baby), classifier.predict(baby)), "the two stay together"


def train_and_compare(head, scratch, comparison, profiles, accuracy):
    for report in (head.report, scratch.report):
        assert (report.splits.role == "train").sum() == 48, "these 48 clips"
        assert len(report.predictions) == 24, "With 24 test clips"
        assert report.clip_accuracy > 0.6, "far above the third that guessing would get"
    a, b = comparison.wait().values()
    assert np.array_equal(a.feature_map, b.feature_map), "give both models the same features"
    for e in (a, b):
        assert e.clip_probabilities.argmax() == e.coi, "Both say crying baby"
    pretrained, small = profiles["YAMNet head"], profiles["From scratch"]
    assert pretrained.min() > 1, "loses ground whichever band is muted"
    assert small.abs().mean() < 0.75 * pretrained.mean(), "The small network moves less"
    assert small.min() < 0.5, "does not depend on every band"
    doubts = [1 - e.clip_probabilities[e.coi] for e in (a, b)]
    assert doubts[0] < doubts[1] / 5, "it starts from far higher odds"
    assert (accuracy.loc[500] < accuracy.loc[6000] - 0.1).all(), "do worse behind the thickest wall"


def cam_and_edges(pair, cam, agreement, levels, by_level, texture):
    def is_baby(seconds):
        return (seconds > 0.5) & (seconds < 1.5)

    assert len(pair) == 16, "on sixteen clips"
    over_time, middle = cam.relevance.mean(axis=0), is_baby(cam.frame_edges_s[:-1])
    assert np.corrcoef(over_time, middle)[0, 1] > 0.7, "in the middle, where we put it"
    assert over_time[~middle].mean() < 0, "the rain on either side counts against"
    assert agreement > 0.999, "the same picture, up to a scale"
    areas = levels.wait().to_frame().groupby("patch").area
    assert (areas.max() - areas.min()).max() < 0.02, "levels of equal area"
    drops = levels.wait().to_frame().groupby("feature").log_odds_drop.mean()
    assert drops[1] > drops[4] + 0.5, "muting the top is worse for the baby"

    moved = by_level.max() - by_level.min()
    assert moved["log-mel"] > 0.05, "moves with the volume"
    assert moved["edges"] < 0.01, "the edge network's stays put"
    e = texture.wait()
    assert e.perturbation == "flatten", "has chosen Flatten"
    best = e.to_frame().nlargest(1, "log_odds_drop").iloc[0]
    assert is_baby((best.start_s + best.end_s) / 2), "still lies in the baby's second"


def survey_and_faithfulness(
    first, survey, found, mistake, why, trimmed, run, whine, good, poor, consensus
):
    assert first.report.clip_accuracy > 0.8, "The accuracy is good"
    evidence = survey.evidence()
    assert evidence["event"][["dog", "crying_baby"]].min() > 0.5, "known by their events"
    assert evidence["background"]["chainsaw"] > 0.5, "by their steady drone"
    assert evidence["silence"]["sneezing"] > 0.5, "most of the evidence for a sneeze is silence"
    assert list(found.iloc[0, :2]) == ["sneezing", "silence"], "falls silent is a sneeze"
    assert mistake.label == "dog", "It is a dog"
    assert why.sounds.kind[1] == "silence", "rests on the silence"
    assert trimmed.idxmax() == "dog", "the model knows the dog"

    assert run.report.clip_accuracy > 0.9, "the model is excellent"
    assert "tone at 3,000 Hz" in whine.sentence[0], "names the tone and its pitch"
    assert whine.strength[0] > 0.7, "a whine detector"

    assert good.area > good.areas["random"] + 0.3, "far better than the random one"
    assert abs(good.area - good.areas["loudest"]) < 0.2, "about as well as loudest first"
    assert poor.area < min(good.area / 2, 0.2), "little better than random"
    e = consensus.wait()
    peak = e.frontend.edges_hz[e.relevance.mean(axis=1).argmax()]
    assert abs(peak - 3000) < 500, "you need not guess which one suits the sound"


def birdnet(species, start, e, song, explorer):
    assert (species, start) == ("Dark-eyed Junco", 15), "Take the strongest"
    first = e.sounds.loc[1]
    assert first.p_without < 0.3, "it falls without the sound"
    assert first.p_alone > 0.5, "stands on that sound alone"
    assert first.share == e.sounds.share.max(), "Sound 1 has the largest share"
    assert song[: 3 * e.sr // 2].var() > 20 * song[3 * e.sr // 2 :].var(), "a song or a call"
    assert explorer.wait().headline == e.headline, "The Explorer shows the same window"
    assert Path("detection.html").stat().st_size > 100_000, "It lands beside this notebook"


CLAIMS = {
    "01_quickstart": quickstart,
    "02_how_it_works": how_it_works,
    "03_debugging": debugging,
    "04_your_own_model": your_own_model,
    "05_train_and_compare": train_and_compare,
    "06_cam_and_edges": cam_and_edges,
    "07_survey_and_faithfulness": survey_and_faithfulness,
    "08_birdnet": birdnet,
}
each_notebook = pytest.mark.parametrize("name", sorted(p.stem for p in FOLDER.glob("*.ipynb")))


def read(name):
    return nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)


def prose(notebook):
    text = " ".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    return " ".join(text.replace("*", "").split())


@each_notebook
def test_it_runs_quietly_and_its_claims_hold(name, request, tmp_path):
    environment = os.environ | {"AEBANO_CACHE": str(tmp_path / "cache"), "TMPDIR": str(tmp_path)}
    # Another test may have silenced TensorFlow in this process, which a new user has not.
    environment.pop("TF_CPP_MIN_LOG_LEVEL", None)
    # ipykernel shows what native code prints in the notebook, unless it finds itself under pytest.
    environment.pop("PYTEST_CURRENT_TEST")
    if name != "01_quickstart":
        shared = request.getfixturevalue("shared")
        environment["ESC10_FOLDER"] = str(shared / "esc10")
        environment["YAMNET_WEIGHTS"] = str(shared / "yamnet/yamnet.h5")
    if name == "08_birdnet":
        garden, sr = soundfile.read(shared / "field/junco.flac")
        others = np.tile(np.r_[garden[: 3 * sr], garden[6 * sr :]], 2)
        soundfile.write(tmp_path / "dawn.wav", np.r_[others, garden, others], sr)
        environment["BIRDNET_MODEL"] = str(real_models.find(real_models.BIRDNET))

    notebook, claims = read(name), CLAIMS[name]
    call = f"{claims.__name__}({', '.join(inspect.signature(claims).parameters)})"
    check = f"from pathlib import Path\nimport numpy as np\n{inspect.getsource(claims)}\n{call}"
    notebook.cells.append(nbformat.v4.new_code_cell(check))
    NotebookClient(notebook, timeout=900).execute(cwd=tmp_path, env=environment)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert not [output.text for output in outputs if output.get("name") == "stderr"]
    printed = "".join(output.get("text", "") for output in outputs)
    assert not re.search(r"(?i)warning|cuda|onednn|absl", printed), printed


@each_notebook
def test_each_claim_quotes_the_prose(name):
    nodes = ast.walk(ast.parse(inspect.getsource(CLAIMS[name])))
    quotes = [node.msg.value for node in nodes if isinstance(node, ast.Assert)]
    assert quotes
    assert not [quote for quote in quotes if quote not in prose(read(name))]


@each_notebook
def test_the_controls_that_the_prose_names_exist(name):
    text = " ".join(cell.source for cell in read(name).cells if cell.cell_type == "markdown")
    named = re.findall(r"(?:[Pp]ress|under|slide|with|compare)\s+\*\*([A-Z][^*]+)\*\*", text)
    bundle = (STATIC / "explorer.js").read_text()
    assert named
    assert not [control for control in named if f'"{" ".join(control.split())}"' not in bundle]


@each_notebook
def test_it_is_stored_clean(name):
    notebook = read(name)
    nbformat.validate(notebook)
    assert "widgets" not in notebook.metadata
    for cell in notebook.cells:
        assert not any(cell.get(key) for key in ("outputs", "execution_count", "attachments"))
