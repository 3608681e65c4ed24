import subprocess
import sys

import numpy as np
import plain
import planted
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import SR, Counted, assert_same, every_feature, hiss

import aebano_widgets as aw

METHODS = ["single_patch", "frequency_bands", "time_bands", "spectrogram"]
CLASSIFIER = Counted().classifier()
WITNESSES = 2
"""The passes that tell whether a function has changed."""

requests = st.fixed_dictionaries(
    {
        "method": st.sampled_from(METHODS),
        "perturbation": st.sampled_from(["remove", "mute", "flatten", "noise"]),
        "max_features": st.integers(2, 12),
        "coi": st.integers(0, 3),
        "seed": st.integers(0, 1),
        "repeats": st.integers(1, 2),
    }
)


@st.composite
def sounds(draw):
    y = hiss(draw(st.integers(1, 40_000)), draw(st.integers(0, 9)))
    y[draw(st.integers(0, 40_000)) :][: draw(st.sampled_from([0, 3000, 20_000]))] = 0
    return y


@given(sounds(), requests)
def test_features_partition_the_clip_and_its_sound(y, request):
    e = aw.explain(y, CLASSIFIER, sr=SR, **request)
    frame = e.to_frame()
    assert e.feature_map.shape == e.spectrogram.shape == (64, max(96, (len(y) - 240) // 160))
    for result in e.results:
        assert list(np.unique(result.feature_map)) == list(range(1, len(result.npir) + 1))
    np.testing.assert_allclose(frame.groupby("patch").area.sum(), 1)
    assert np.isfinite(frame.to_numpy(float)).all()
    assert frame[["npir", "npirp"]].abs().max(axis=None) <= 1
    assert abs(e.mean_npirp) <= 1
    np.testing.assert_allclose(sum(e.audio([f]) for f in every_feature(e)), y, atol=1e-6)


@given(st.lists(requests, min_size=2, max_size=3))
def test_cached_uncached_and_reordered_requests_agree(sequence):
    y = hiss(20_000)
    forwards, backwards = (aw.Engine(y, CLASSIFIER, sr=SR) for _ in range(2))
    cached = [forwards.explain(**request) for request in sequence]
    reordered = [backwards.explain(**request) for request in sequence[::-1]][::-1]
    for request, a, b in zip(sequence, cached, reordered, strict=True):
        assert_same(a, b)
        assert_same(a, aw.Engine(y, CLASSIFIER, sr=SR, cache_mb=0.05).explain(**request))


@pytest.mark.parametrize("method", METHODS)
def test_another_class_or_fewer_features_make_no_model_call(method):
    model = Counted()
    engine = aw.Engine(hiss(77_040), model.classifier(), sr=SR)
    model.rows = 0
    first = engine.explain(method=method, perturbation="mute")
    # Features that two values of k share are scored once.
    assert 5 * 25 < model.rows <= 5 * 55 + 2 * WITNESSES
    model.rows = 0
    other = engine.explain(method=method, perturbation="mute", coi=(first.coi + 1) % 4)
    engine.explain(method=method, perturbation="mute", max_features=4)
    engine.explain(method=method, perturbation="mute", k={2: 3})
    assert model.rows == 3 * WITNESSES
    assert not np.array_equal(first.heatmap, other.heatmap)


def test_ids_are_the_thesis_methods():
    engine = aw.Engine(hiss(8000), CLASSIFIER, sr=SR)
    assert [engine.explain(method=number).method for number in range(4)] == METHODS


def test_the_widest_spread_wins_unless_k_is_pinned():
    engine = aw.Engine(hiss(32_000), CLASSIFIER, sr=SR)
    for result in engine.explain(method="frequency_bands").results:
        assert list(result.spreads) == list(range(2, 11))
        assert np.ptp(result.npir) == max(result.spreads.values())
    assert [r.k for r in engine.explain(method="time_bands", k=12).results] == [12, 12, 6]
    assert engine.explain(method="single_patch", k={1: 3}).results[1].k == 3


def test_a_tie_goes_to_the_smaller_k():
    deaf = planted.listener(lambda x: np.tile([0.3, 0.7], (len(x), 1)))
    (result,) = aw.explain(hiss(15_600), deaf, sr=SR, method="spectrogram").results
    assert (result.k, list(result.npir), list(result.npirp)) == (2, [0, 0], [0, 0])


def test_the_last_patch_counts_for_its_new_frames():
    y = hiss(15_600 + 24 * 160)
    e = aw.explain(y, CLASSIFIER, sr=SR, method="frequency_bands")
    expected = (e.probabilities[0] + e.probabilities[1] / 4) / 1.25
    np.testing.assert_allclose(e.clip_probabilities, expected)
    np.testing.assert_allclose(CLASSIFIER.predict(y, sr=SR), expected)
    frame = e.to_frame()
    assert e.mean_npirp == pytest.approx(np.average(frame.npirp, weights=0.25**frame.patch))
    assert (frame.start_s.max(), frame.end_s.max()) == (0.96, 1.2)
    assert len(aw.explain(y, CLASSIFIER, sr=SR, tail="drop").results) == 1


def test_digital_silence_is_one_feature_that_costs_no_call_and_is_left_out_of_means():
    model = Counted()
    y = np.concatenate([hiss(15_000), np.zeros(15_960, np.float32)])
    engine = aw.Engine(y, model.classifier(), sr=SR)
    for perturbation in ("mute", "noise"):
        engine.explain(method="frequency_bands", perturbation=perturbation, end=0.5)
        engine.predict()
        model.rows = 0
        e = engine.explain(method="frequency_bands", perturbation=perturbation)
        assert model.rows == 2 * WITNESSES
        assert [r.silent for r in e.results] == [False, True]
        assert list(e.results[1].npir) == [0]
        assert e.mean_npirp == pytest.approx(e.results[0].npirp.mean())
        assert "Patch 1 is digital silence" in e.notes[0]
    assert aw.explain(hiss(15_600, level=1e-5), CLASSIFIER, sr=SR, k=2).results[0].quiet
    assert not aw.explain(hiss(15_600), CLASSIFIER, sr=SR, k=2).results[0].quiet


def test_the_default_class_is_not_background():
    y = hiss(15_600)
    ranked = CLASSIFIER.predict(y, sr=SR).sort_values(ascending=False).index
    assert aw.explain(y, CLASSIFIER, sr=SR).label == ranked[0]
    assert aw.explain(y, Counted().classifier(background=[ranked[0]]), sr=SR).label == ranked[1]


def test_repeats_average_the_probabilities_of_several_draws():
    engine = aw.Engine(hiss(15_600), CLASSIFIER, sr=SR)
    cells, mask = engine.clip.patch(0).cells, planted.cells()
    fields = [np.random.RandomState([7, 0, d]).normal(0, cells.std(), (96, 64)) for d in range(3)]
    expected = Counted()(cells + np.array(fields) * mask.T).mean(0)
    got = engine.probe(0, [mask], "noise", repeats=3, seed=7)[0]
    np.testing.assert_allclose(got, expected, atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_a_range_is_that_part_of_the_whole(method):
    y = hiss(35 * 15_360) * np.linspace(0.1, 3, 35 * 15_360, dtype=np.float32)
    options = {"sr": SR, "method": method, "coi": 1, "max_features": 3, "perturbation": "noise"}
    part = aw.explain(y, CLASSIFIER, start=30, end=31.68, **options)
    whole = aw.explain(y, CLASSIFIER, **options).to_frame().query("patch in (31, 32)")
    assert part.to_frame().equals(whole.reset_index(drop=True))
    np.testing.assert_allclose(part.audio(every_feature(part)), y[476_160:506_880], atol=1e-6)


def test_one_long_patch_does_not_need_the_thirty_one_around_it(monkeypatch):
    frontend = aw.frontends.AudioSetMel(log_offset=0.01, frames=3000)
    classifier = aw.Classifier(lambda x: planted.sigmoid(x.mean((1, 2))), frontend=frontend)
    engine, cut = aw.Engine(hiss(300 * SR), classifier, sr=SR, start=100, end=110), []
    patch = engine.clip.patch
    monkeypatch.setattr(engine.clip, "patch", lambda index: cut.append(index) or patch(index))
    engine.explain(k=2, perturbation="mute")
    assert sorted(cut) == [3, 4, 5]


def test_a_joint_effect_is_asked_of_the_model():
    engine = aw.Engine(hiss(30_960), CLASSIFIER, sr=SR)
    e = engine.explain(method="frequency_bands", k=4, perturbation="mute")
    single = engine.effect(e, [(1, 2)])
    assert (single.npir, single.npirp) == pytest.approx(
        (e.results[1].npir[1], e.results[1].npirp[1])
    )
    selection = [(0, 1), (0, 3), (1, 2)]
    joint = engine.effect(e, selection)
    expected = Counted()(e.perturbed_spectrogram(selection).T.reshape(2, 96, 64))[:, e.coi]
    assert [part.p_perturbed for part in joint.parts] == pytest.approx(expected)
    assert joint.npir == pytest.approx(plain.normalised_pir(joint.p_original, expected.mean()))
    assert engine.effect(e, e.mask(selection)) == joint


def test_a_job_can_be_abandoned_and_keeps_its_work():
    model = Counted()
    engine = aw.Engine(hiss(46_320), model.classifier(), sr=SR)
    stop = []
    job = engine.start(method="time_bands", checkpoint=lambda: 1 / (not stop))
    next(iter(job))
    assert (job.explanation().feature_map > 0).mean() == pytest.approx(1 / 3)
    stop.append(True)
    with pytest.raises(ZeroDivisionError):
        job.finish()
    model.rows = 0
    engine.explain(method="time_bands")
    assert model.rows == 2 * 54 + 2 * WITNESSES


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"coi": "roster"}, "Did you mean 'rooster'"),
        ({"coi": 4}, "0 to 3"),
        ({"method": "time_band"}, "Did you mean 'time_bands'"),
        ({"method": 4}, "Unknown method"),
        ({"method": "cam"}, "layers"),
        ({"layer": "conv"}, "layer="),
        ({"perturbation": "blur"}, "Unknown perturbation"),
        ({"max_features": 1}, "2 to 32"),
        ({"max_features": 33}, "2 to 32"),
        ({"max_features": 2.5}, "whole number"),
        ({"k": 0}, "k must"),
        ({"k": {2: 3}}, "patch in k.*0 to 1"),
        ({"k": {1: 3}, "method": "sounds"}, "does not apply to sounds"),
        ({"coi": "dog", "rather_than": 0}, "another class"),
        ({"method": "map"}, "relevance="),
        ({"relevance": np.ones((3, 3))}, r"\(64, 98\)"),
        ({"repeats": 0}, "repeats"),
        ({"seed": -1}, "seed"),
        ({"tail": "pad"}, "Unknown tail"),
        ({"start": 5}, "past the clip's end"),
        ({"start": 0.5, "end": 0.2}, "after start"),
        ({"end": float("nan")}, "end must"),
    ],
)
def test_bad_options_name_the_cause(options, cause):
    with pytest.raises(aw.AebanoError, match=cause):
        aw.explain(hiss(16_000), CLASSIFIER, sr=SR, **options)


def test_only_slow_work_shows_a_progress_bar(monkeypatch, capsys):
    engine = aw.Engine(hiss(40_000), CLASSIFIER, sr=SR)
    quick = engine.explain(k=2)
    monkeypatch.setattr("aebano_widgets.engine.job._PATIENCE_S", 0)
    engine.explain(k=2, progress=False)
    assert not any(capsys.readouterr())
    assert_same(engine.explain(k=2), quick)
    assert "Explaining" in "".join(capsys.readouterr())


def test_a_misspelt_option_or_a_bare_model_is_an_error():
    with pytest.raises(aw.AebanoError, match="Did you mean 'max_features'"):
        aw.Engine(hiss(100), CLASSIFIER, sr=SR).explain(max_feature=3)
    with pytest.raises(aw.AebanoError, match="Wrap the model"):
        aw.explain(hiss(100), planted.patch_model, sr=SR)


def test_a_plain_function_does_not_load_tensorflow():
    code = (
        "import sys, aebano_widgets as aw; assert 'numpy' not in sys.modules;"
        "c = aw.Classifier(lambda x: 1 / (1 + 2 ** x[:, 0, :2]), frontend=aw.frontends.VGGISH);"
        "aw.explain(None, c, max_features=2); aw.classifiers;"
        "assert not {'tensorflow', 'keras', 'librosa', 'ipywidgets'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("waveform", [False, True])
def test_a_range_of_an_overlong_clip_is_all_that_a_model_of_whole_clips_hears(
    waveform, monkeypatch
):
    monkeypatch.setattr("aebano_widgets.audio.clip.MAX_CELLS", 64 * 500)
    sizes = []

    def model(batch):
        sizes.append(batch[0].size)
        return np.tanh(batch.reshape(len(batch), -1).std(axis=1))

    if waveform:
        classifier = aw.Classifier.from_waveform(model, sr=SR, window_s=None)
    else:
        classifier = aw.Classifier(
            model, frontend=aw.frontends.AudioSetMel(log_offset=0.01, frames=None)
        )
    engine, largest = aw.Engine(planted.hiss(20 * SR), classifier, sr=SR), max(sizes)
    with pytest.raises(aw.AebanoError, match="start and end"):
        engine.explain()
    engine.effect(e := engine.explain(start=5, end=6), [1])
    assert e.frame_edges_s[[0, -1]] == pytest.approx([5, 6], abs=0.03)
    assert max(sizes) == largest


def test_chance_that_the_test_sounds_hide_is_refused_on_the_clip():
    random, burst = np.random.default_rng(0), planted.burst()
    own = aw.frontends.VGGISH.spectrogram(burst).T[:96]

    def model(batch):
        near = np.abs(batch - own).mean(axis=(1, 2)) < 0.1
        return near * random.uniform(0.5, 1, len(batch))

    classifier = aw.Classifier(model, frontend=aw.frontends.VGGISH)
    with pytest.raises(aw.AebanoError, match="dropout"):
        aw.explain(burst, classifier, sr=SR)
