"""The Explorer from Python, without a browser."""

import base64
import dataclasses
import gc
import inspect
import io
import sys
import threading
import time
import weakref

import ipywidgets
import numpy as np
import pytest
import traitlets
from PIL import Image
from widgets import toy

import aebano_widgets as aw
from aebano_widgets.engine.options import OPTIONS, SETTINGS
from aebano_widgets.view.protocol import unpack


@pytest.fixture
def make():
    made = []
    yield lambda *args, **options: made.append(toy.explorer(*args, **options)) or made[-1]
    for w in made:
        w.close()


def threads():
    return [thread for thread in threading.enumerate() if thread.name == "aebano-explorer"]


def idle():
    for thread in threads():
        thread.join(60)
    assert not threads()


def hold(w, **changes):
    """Make changes that need the model, and return once the worker is stuck inside it."""
    model = w.classifier.model
    model.open.clear()
    for name, value in changes.items():
        setattr(w, name, value)
    assert model.waiting.wait(30)
    return model


def test_it_gives_what_explain_gives(make):
    request = {"method": 0, "coi": "hum", "max_features": 4, "perturbation": "noise", "seed": 3}
    e = aw.explain(toy.sound(), toy.classifier(), sr=toy.SR, start=1, **request)
    assert make(start=1, **request).wait().to_frame().equals(e.to_frame())


def test_a_range_is_the_same_where_frames_are_not_centred(make):
    frontend = aw.frontends.LibrosaMel(sr=toy.SR, frames=16, center=False, n_mels=64)
    model = aw.Classifier(lambda x: 1 / (1 + np.exp(-x.mean((1, 2)) / 50)), frontend=frontend)
    e = make(model=model, start=1.2, end=2).wait()
    assert e.frame_edges_s[[0, -1]] == pytest.approx([1.056, 2.08])


def test_another_class_or_fewer_features_cost_no_model_call(make):
    w = make(method="spectrogram")
    w.wait()
    calls = w.classifier.model.calls
    w.coi, w.max_features = "hiss", 5
    assert (w.wait().label, w.classifier.model.calls) == ("hiss", calls)


def test_a_cached_change_is_painted_once_however_busy_the_machine(make, monkeypatch):
    w, painted = make(), []
    w.wait()
    monkeypatch.setattr("aebano_widgets.widgets.session._NEARLY_DONE_S", -1)
    w.panel.observe(lambda change: painted.append(change.new), "_snapshot")
    w.coi = "hiss"
    w.wait()
    assert [snapshot["finished"] for snapshot in painted] == [True]


def test_sounds_are_painted_as_they_improve_and_for_a_new_class_before_any_pass(make):
    w, painted = make(method="sounds"), []
    w.wait()
    model = w.classifier.model
    w.panel.observe(lambda change: painted.append((change.new, model.calls)), "_snapshot")
    calls, w.coi = model.calls, "hum"
    w.wait()
    (first, calls_then), (last, _) = painted[0], painted[-1]
    assert (first["label"], first["finished"], calls_then) == ("hum", False, calls)
    assert unpack(first["influence"]).any()
    assert last["finished"]


def test_the_latest_request_wins_and_earlier_ones_are_dropped(make):
    w = make()
    w.wait()
    seen = []
    w.observe(lambda change: seen.append(change.new.method), "explanation")
    calls = w.classifier.model.calls
    model = hold(w, method="single_patch")
    w.method = "spectrogram"
    w.method = "time_bands"
    with pytest.raises(TimeoutError):
        w.wait(0.01)
    model.open.set()
    assert w.wait().method == "time_bands"
    assert seen == ["time_bands"]
    assert model.calls == calls + 1 + 3


def test_a_failure_is_raised_by_wait_and_passes(make):
    w = make()
    w.wait()
    w.classifier.model.broken, w.method = True, "time_bands"
    with pytest.raises(aw.AebanoError, match="out of order"):
        w.wait()
    assert w.explanation is None
    w.classifier.model.broken, w.coi = False, 1
    assert (w.wait().label, w.error) == ("hum", None)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("method", "time_band", "time_bands"),
        ("method", "grad_cam", "unavailable"),
        ("coi", "whistel", "whistle"),
        ("coi", 3, "0 to 2"),
        ("max_features", 33, "2 to 32"),
        ("perturbation", "blur", "flatten"),
        ("k", {1: 99}, "1 to 32"),
        ("selected", (1, 2), "like"),
        ("selected", [(0, 0)], "feature"),
        ("box", (1, 0, 100, 200), "box"),
        ("view_range", (0, float("nan")), "view_range"),
        ("opacity", 2, "0 to 1"),
        ("overlay", "feature", "features"),
        ("clip", 1, "clip"),
    ],
)
def test_a_bad_value_raises_and_changes_nothing(make, name, value, cause):
    w = make()
    before, widgets = getattr(w, name), set(ipywidgets.widget._instances)
    with pytest.raises(aw.AebanoError, match=cause):
        setattr(w, name, value)
    assert getattr(w, name) == before
    with pytest.raises(aw.AebanoError, match=cause):
        make(**{name: value})
    assert set(ipywidgets.widget._instances) <= widgets


def test_bad_arguments(make):
    with pytest.raises(aw.AebanoError, match="no samples"):
        make([])
    with pytest.raises(aw.AebanoError, match="Unknown option 'overlays'"):
        make(overlays="plain")
    w = make()
    w.wait()
    with pytest.raises(aw.AebanoError, match="feature of patch 1"):
        w.selected = [(1, 5)]
    with pytest.raises(aw.AebanoError, match="missing"):
        w.load("missing.wav")
    assert w.wait().name == "array"


def test_a_first_selection_shows_in_the_bars(make):
    w = make(k=4, selected=[(1, 3)])
    w.wait()
    assert list(w.bars.marks[0].selected) == [6]


def test_a_selection_lasts_while_its_cells_are_the_same(make):
    w = make(k=4)
    w.wait()
    w.selected = [(0, 1), (1, 3)]
    w.perturbation = "flatten"
    w.wait()
    assert w.selected == [(0, 1), (1, 3)]
    w.k = {0: 4, 1: 5}
    w.wait()
    assert w.selected == [(0, 1)]


def test_a_selection_made_after_a_change_is_meant_for_its_result(make):
    w = make()
    w.wait()
    model = hold(w, method="time_bands", k=9)
    w.selected = [(2, 9), (2, 10)]
    model.open.set()
    w.wait()
    assert w.selected == [(2, 9)]


def test_traits_link_and_observers_may_wait(make):
    w, menu = make(), ipywidgets.Dropdown(options=["frequency_bands", "time_bands"])
    traitlets.link((w, "method"), (menu, "value"))
    seen = []
    w.observe(lambda change: seen.append((change.owner, w.wait(30).method)), "method")
    menu.value = "time_bands"
    w.panel.set_state({"method": "frequency_bands"})
    assert seen == [(w, "time_bands"), (w, "frequency_bands")]
    assert menu.value == "frequency_bands"


def test_other_methods_are_computed_ahead_unless_turned_off(make):
    for prefetch in True, False:
        w = make(toy.sound(1, ()), prefetch=prefetch, max_features=3)
        idle()
        calls = w.classifier.model.calls
        for method in range(4):
            w.method = method
            w.wait()
        assert (w.classifier.model.calls == calls) == prefetch


def test_a_slow_model_is_not_run_ahead(make):
    classifier = toy.classifier()
    classifier.model.pause = 0.3
    w = make(model=classifier, prefetch=True, perturbation="mute")
    w.wait()
    calls = classifier.model.calls
    idle()
    assert classifier.model.calls == calls


def test_computing_ahead_gives_way_to_a_request(make):
    classifier = toy.classifier()
    model = classifier.model
    model.limit = model.calls + 4
    w = make(model=classifier, prefetch=True, perturbation="mute")
    assert model.waiting.wait(30)
    calls, served = model.calls, []
    w.observe(lambda _: served.append(model.calls), "explanation")
    w.coi = 1
    model.open.set()
    w.wait()
    assert served == [calls]


def test_a_long_clip_keeps_its_class_and_explains_the_view(make):
    audio = toy.sound(100, [80.7, 81.7])
    w = make(audio, coi=None, max_features=3)
    assert w.wait().label == "hum"
    w.view_range = (80.7, 82.5)
    e = w.wait()
    assert ([patch.index for patch in e.patches], e.label) == ([84, 85], "hum")
    assert e.labels[e.clip_probabilities.argmax()] == "whistle"
    w.view_range = (81, 82)
    assert w.wait() is e
    w.view_range = (0, 1e6)
    assert len(w.wait().patches) == 66


def test_a_window_too_long_for_its_stems_is_mixed_in_the_kernel(make, monkeypatch):
    monkeypatch.setattr("aebano_widgets.view.payloads._MOST_STEM_SAMPLES", 1000)
    w = make(selected=[(1, 3)])
    e, part = w.wait(), w.panel._effect["part"]
    assert [patch["part"] for patch in w.panel._snapshot["patches"]] == [""] * 3
    stem = np.frombuffer(part["stems"]["data"], np.float32)
    np.testing.assert_array_equal(stem, e.audio([(1, 3)])[part["first"] :][: len(stem)])


def test_a_saved_explanation_keeps_its_settings(make):
    e = make(max_features=4).wait()
    w = aw.Explorer(e)
    assert (w.wait(), w.max_features, w.coi) == (e, 4, "whistle")
    with pytest.raises(aw.AebanoError, match="no model"):
        w.method = "time_bands"
    w.close()


def test_a_long_saved_explanation_is_sent_a_view_at_a_time():
    e = aw.explain(toy.sound(100, [80.7]), toy.classifier(), sr=toy.SR, method=1, coi=0, k=4)
    w = aw.Explorer(e, view_range=(0, 1.5), selected=[(84, 3)])
    assert w.wait() is e
    assert [patch["index"] for patch in w.panel._spectrogram["patches"]] == [84, 85]
    assert w.panel._snapshot["features"][2]["npir"] == e.results[84].npir[2]
    assert w.panel._overview["moments"][0]["time_s"] == pytest.approx(84.5 * 0.96)
    assert w.selected == [(84, 3)]
    assert w.panel.page().count('id="part-') == len(e.patches)
    w.selected = [(30, 1)]
    w.wait()
    assert (w.selected, w.panel._spectrogram["patches"][0]["index"]) == ([(30, 1)], 30)
    w.box = 60, 61, 100, 4000
    w.wait()
    assert w.panel._effect["part"]
    w.close()


def test_the_mimebundle_has_a_picture_of_the_influence(make):
    w = make()
    w.wait()
    bundle = w._repr_mimebundle_()
    assert bundle["application/vnd.jupyter.widget-view+json"]["model_id"] == w.model_id
    image = np.array(
        Image.open(io.BytesIO(base64.b64decode(bundle["image/png"]))).convert("RGB"), int
    )
    rows = np.nonzero(image[..., 1] > image[..., 0] + 20)[0]
    assert 0.35 < np.median(rows) / len(image) < 0.55


def test_close_frees_widgets_thread_and_clip():
    idle()
    widgets = set(ipywidgets.widget._instances)
    w = toy.explorer()
    e = w.wait()
    engine = weakref.ref(w.panel._session._opened.engine)
    model = hold(w, method="time_bands")
    threading.Timer(0.1, model.open.set).start()
    w.close()
    w.close()
    gc.collect()
    assert set(ipywidgets.widget._instances) <= widgets
    assert not threads()
    assert engine() is None
    assert w.explanation is e


def test_an_explorer_that_nothing_refers_to_is_freed():
    idle()
    gc.collect()
    widgets = set(ipywidgets.widget._instances)
    w = toy.explorer()
    w.wait()
    idle()
    panel, engine = w.panel, weakref.ref(w.panel._session._opened.engine)
    del w
    gc.collect()
    assert panel.comm is not None
    del panel
    gc.collect()
    assert engine() is None
    assert set(ipywidgets.widget._instances) <= widgets


def test_every_option_of_explain_is_an_argument_and_every_setting_a_trait(make):
    assert set(OPTIONS) <= set(inspect.signature(aw.Explorer).parameters)
    assert set(SETTINGS) <= set(make().trait_names())


def test_a_hung_model_leaves_the_clip_on_screen(make):
    classifier = toy.classifier()
    classifier.model.open.clear()
    w = make(model=classifier, method=None)
    assert classifier.model.waiting.wait(30)
    np.testing.assert_array_equal(unpack(w.panel._audio["samples"]), toy.sound())
    assert (w.panel._spectrogram["levels"]["shape"], w.panel._snapshot) == ((64, 288), None)
    classifier.model.open.set()
    assert w.wait().method == "sounds"


def test_a_changed_model_is_explained_again(make):
    w = make()
    first = w.wait()
    assert w.wait() is first
    w.classifier.model.bias = 1
    fresh = aw.explain(toy.sound(), w.classifier, sr=toy.SR, method=1, coi=0)
    assert w.wait().to_frame().equals(fresh.to_frame())
    w.classifier.model.bias = 2.5
    w.selected = [(1, 1), (1, 3)]
    assert w.panel.wait(30)
    assert w.explanation.to_frame().equals(first.to_frame())
    assert w.panel._effect["joint"]["p_original"] == first.results[1].p_original


def test_a_range_of_a_whole_clip_model_says_which_seconds_it_holds(make):
    frontend = dataclasses.replace(aw.frontends.VGGISH, frames=None)
    w = make(toy.sound(30, [20.5]), toy.classifier(frontend=frontend), start=20, end=22)
    w.wait()
    shown = w.panel._spectrogram
    assert shown["limits"] == pytest.approx((20, 22), abs=0.03)
    assert (shown["whole"], w.panel._audio["first"]) == (False, 20 * toy.SR)
    assert "<title>whistle in array, 20.00&#8211;21.9" in w.to_html()


def test_a_selected_sound_is_followed_when_the_sounds_are_ranked_anew(make):
    w = make(model=toy.by_peaks(), method="sounds", selected=[1])
    cells = w.wait().mask([1])
    w.coi = "hum"
    e = w.wait()
    assert w.selected == [len(e.sounds)]
    assert (e.mask(w.selected) == cells).mean() > 0.97
    w.method = "time_bands"
    w.wait()
    assert w.selected == []


def test_a_click_in_an_earlier_picture_never_lands_on_other_cells(make):
    w = make(k=4)
    w.wait()
    seen = w.panel._snapshot["id"]
    for change, survivors in ({"perturbation": "flatten"}, [(1, 3)]), ({"method": 2}, []):
        w.panel.set_state({"selected": [], **change})
        w.wait()
        w.panel.set_state({"_seen": seen, "selected": [[1, 3]]})
        assert w.selected == survivors


def test_each_clip_of_a_list_is_found_where_it_was_left(make):
    w = make([toy.sound(), toy.sound(1, ())], view_range=(1, 2))
    w.clip = 1
    assert w.view_range is None
    w.clip = 0
    assert w.view_range == (1, 2)


def test_a_map_of_ones_own_and_a_saved_file_are_painted(make, tmp_path):
    own = np.outer(np.linspace(-1, 1, 64), np.ones(288))
    make(method=None, relevance=own).wait().save(tmp_path / "saved.npz")
    w = aw.Explorer(tmp_path / "saved.npz")
    assert (w.wait().method, w.method) == ("map", "map")
    np.testing.assert_allclose(unpack(w.panel._snapshot["influence"]), own, atol=0.005)


def test_in_colab_the_work_is_done_in_the_handler(make, monkeypatch):
    monkeypatch.setitem(sys.modules, "google.colab", time)
    monkeypatch.setattr("anywidget.widget.in_colab", lambda: False)
    monkeypatch.setattr(threading.Thread, "start", lambda _: pytest.fail("started a thread"))
    w = make()
    w.panel.set_state({"method": "time_bands"})
    assert w.explanation.method == "time_bands"
    assert w.wait() is w.explanation
