import base64
import gc
import html
import io
import re
import weakref
from functools import partial

import ipywidgets
import numpy as np
import planted
import plantings
import pytest
import soundfile
import surveyed

import aebano_widgets as aw
from aebano_widgets.errors import SettingError
from aebano_widgets.view.survey_plots import KINDS


def click(view, x, y, figure=0):
    surface = view._figures.children[figure].marks[0]
    surface._handle_custom_msg({"event": "element_click", "data": {"click_x": x, "click_y": y}}, [])


run = partial(surveyed.run, perturbation="flatten", max_features=10)


def assert_open(view):
    """The Explorer shows the very feature of the survey's row."""
    case, e = view.cases[view._case.index], view.explorer.wait()
    assert (e.method, e.label) == (case.method, case.coi)
    assert case.clip.endswith(e.name)
    assert view.explorer.selected == case.selection
    assert e.to_frame().set_index(["patch", "feature"]).npir[case.patch, case.feature] == case.npir
    return case


def test_every_chart_leads_to_a_feature_and_closing_frees_all(audio, out):
    before = set(ipywidgets.widget._instances)
    view = run(audio, out, seed=4, max_features=7, tail="drop").view()
    click(view, 0.05, 0, figure=2)
    assert 0 <= assert_open(view).npir < 0.1
    view.kind, view.method = "scatter", "time_bands"
    click(view, 0, 0)
    assert assert_open(view).method == "time_bands"
    view.kind, view.method = "bands", "frequency_bands"
    click(view, 46.5, -0.5)
    assert assert_open(view).coi == "burst"
    view._case.index = 2
    assert_open(view)
    view.kind = "silence"
    click(view, 0.5, -0.5)
    assert_open(view)
    view.kind = "confusions"
    click(view, 0.5, -1.5)
    assert assert_open(view).clip == "other/2.wav"
    click(view, 1.5, -0.5)
    assert (view.cases, view.explorer) == ([], None)
    view.close()
    assert set(ipywidgets.widget._instances) <= before  # Earlier tests' widgets may be freed too.


@pytest.mark.parametrize("change", [{"method": "time_bands"}, {"coi": "other"}, {"kind": "bands"}])
def test_another_chart_closes_the_pick(audio, out, change):
    view = run(audio, out, max_features=2).view()
    view._spot.index = 1
    assert_open(view)
    view.set_trait(*change.popitem())
    assert (view.cases, view.explorer, view._spot.index) == ([], None, 0)
    view.close()


def test_the_advice_for_a_deleted_clip_works(audio, out):
    view = run(audio, out, max_features=2).view()
    view.kind = "confusions"
    moved = (audio / "other/2.wav").rename(audio.parent / "2.wav")
    click(view, 0.5, -1.5)
    assert "Put it back" in view._status.value
    moved.rename(audio / "other/2.wav")
    click(view, 0.5, -1.5)
    assert assert_open(view).clip == "other/2.wav"
    view.close()


def test_shortcuts_evidence_and_gallery_lead_to_whole_sounds(tmp_path):
    view = plantings.survey(tmp_path, "tone", per_class=6).view()
    assert view.kind == "shortcuts"
    view._figures.children[0].children[0].children[0].click()
    assert view.explorer.wait().sounds["kind"][view.explorer.selected].item() == "tone"
    assert {case.label for case in view.cases} == {"class 0"}

    view.kind, view.coi = "evidence", "class 0"
    shares = view.survey.evidence().loc["class 0"]
    click(view, shares["event"] + shares["tone"] / 2, -0.5)
    assert view.explorer.wait().sounds["kind"][view.explorer.selected].item() == "tone"

    view.kind = "gallery"
    nth = list(view.survey.gallery("class 0", 5)["kind"]).index("tone")
    button, card = view._figures.children[0].children[nth].children
    wav = base64.b64decode(re.search(r"audio/wav;base64,([^\"]+)", card.value)[1])
    samples, sr = soundfile.read(io.BytesIO(wav))
    power = np.abs(np.fft.rfft(samples)) ** 2
    assert power[abs(np.fft.rfftfreq(len(samples), 1 / sr) - 3000) < 50].sum() > 0.5 * power.sum()
    button.click()
    assert view.explorer.selected == [1]
    view.close()


def test_a_view_that_nothing_refers_to_is_freed(audio, out):
    view = run(audio, out, max_features=2).view()
    view.kind = "bands"
    alive = weakref.ref(view)
    del view
    gc.collect()
    assert alive() is None


def test_a_feature_far_into_a_long_clip_is_brought_into_view(tmp_path, out):
    sound = planted.hiss(75 * 15_360, level=0.004)
    sound[70 * 15_360 :][: planted.ONE_PATCH] = 3 * planted.burst()
    path = surveyed.write(tmp_path / "audio/long.wav", sound)
    view = run(path.parent, out, methods=1, max_features=3, coi="burst", perturbation="mute").view()
    view.kind = "bands"
    click(view, 46.5, -0.5)
    assert assert_open(view).patch == 70
    view.close()


def test_what_cannot_be_shown_is_said(audio, out):
    survey = run(audio / "burst", out, perturbation="mute")
    view = aw.Survey.load(survey.out).view()
    for kind, words in (("silence", "flatten"), ("confusions", "no labels")):
        view.kind = kind
        assert words in view._caption.value
    view.kind = "bands"
    click(view, 46, -0.5)
    assert "pass it" in view._status.value
    with pytest.raises(SettingError, match="Unknown coi"):
        view.coi = "whale"
    view.close()


@pytest.mark.parametrize(
    ("labels", "words"),
    [(["Pop", "Hush"], "names are not the data's"), (["burst", "Hush"], "3 of 3 labelled")],
)
def test_only_a_label_that_the_model_has_can_be_right(audio, out, labels, words):
    view = run(audio, out, planted.listener(labels=labels), methods=1, max_features=2).view()
    view.kind = "confusions"
    assert words in html.unescape(view._caption.value)
    view.close()


def test_what_is_sent_does_not_grow_with_the_survey(tmp_path):
    view = surveyed.synthetic(tmp_path, clips=2_000, classes=60).view()
    for view.kind in set(KINDS) - {"evidence"}:
        for view.coi in (None, "class 59"):
            marks = [mark for figure in view._figures.children for mark in figure.marks]
            assert 0 < sum(mark.x.size for mark in marks) < 14_000
    view.close()
