import base64
import io

import ipywidgets
import pytest
from PIL import Image
from widgets import toy

import aebano_widgets as aw


@pytest.fixture
def both():
    first, second = toy.explorer(overlay="features"), toy.explorer(model=toy.by_waveform())
    comparison = aw.Comparison({"patches": first, "waveform": second})
    yield comparison
    comparison.close()


def test_the_look_is_shared_and_the_settings_are_not(both):
    first, second = both.explorers.values()
    assert second.overlay == "features"
    second.view_range, second.score, second.method = (1, 2), "log_odds", "time_bands"
    assert (first.view_range, first.score, first.method) == ((1, 2), "log_odds", "frequency_bands")


def test_the_table_and_the_picture_hold_every_pane(both):
    e = aw.explain(toy.sound(), toy.by_waveform(), sr=toy.SR, method=1, coi=0)
    row = both.to_frame().loc["waveform"]
    assert (row.label, row.probability) == ("loud", e.clip_probabilities[0])
    assert row.mean_npirp == e.mean_npirp
    whole, one = (
        Image.open(io.BytesIO(base64.b64decode(w._repr_mimebundle_()["image/png"])))
        for w in (both, both.children[0])
    )
    assert whole.height == 2 * one.height


def test_clips_change_together(both):
    both.load([toy.sound(1, ()), toy.sound(2, ())], sr=toy.SR)
    both.children[1].clip = 1
    assert [len(e.sound) / e.sr for e in both.wait().values()] == [2, 2]


def test_long_recordings_explain_the_same_view():
    audio = toy.sound(100, [80])
    panes = [toy.explorer(audio, model, max_features=2) for model in (None, toy.by_waveform())]
    both = aw.Comparison(dict(zip("ab", panes, strict=True)))
    panes[0].view_range = (79, 83)
    for e in both.wait().values():
        assert 77 < e.frame_edges_s[0] <= 79 < 83 <= e.frame_edges_s[-1] < 85
    both.close()


def test_what_is_not_two_explorers_is_refused():
    w = toy.explorer()
    for panes in (
        [w, w],
        {"a": w},
        {"a": w, "b": 3},
        {"a": w, "b": w},
    ):
        with pytest.raises(aw.AebanoError, match="Explorer"):
            aw.Comparison(panes)
    assert w.title == ""
    w.close()


def test_a_new_comparison_takes_its_panes_from_an_earlier_one(both):
    first, second = both.children
    again = aw.Comparison({"a": first, "b": toy.explorer()})
    assert (both.comm, first.title, second.title, second.panel._axis) == (None, "a", "", None)
    first.view_range = (1, 2)
    assert (again.children[1].view_range, second.view_range) == ((1, 2), None)
    assert second.wait().label == "loud"
    again.close()


def test_close_frees_every_widget():
    before = set(ipywidgets.widget._instances)
    aw.Comparison({"a": toy.explorer(), "b": toy.explorer()}).close()
    assert set(ipywidgets.widget._instances) <= before
