"""`sounds` on models whose right explanation is known, with no options."""

import numpy as np
import planted
import pytest
from planted import SR, colour, hiss, sigmoid

import aebano_widgets as aw
from aebano_widgets.audio import demo

N = 77_040
VGGISH = aw.frontends.VGGISH


def beep(hz, start, seconds=0.25, level=0.2, n=N):
    t = np.arange(n) / SR - start
    envelope = np.clip(np.minimum(t, seconds - t) / 0.01, 0, 1)
    return (level * envelope * np.sin(2 * np.pi * hz * t)).astype(np.float32)


def band(hz):
    return int(np.searchsorted(VGGISH.edges_hz, hz)) - 1


def loudest(x, hz):
    return x[:, :, band(hz)].max(axis=1).astype(np.float64)


def detector(log_odds, **options):
    options = {"frontend": VGGISH, "labels": ["it", "never"], "activation": "sigmoid"} | options
    return aw.Classifier(lambda x: np.stack([log_odds(x), np.full(len(x), -30)], 1), **options)


def explain(samples, classifier, **options):
    return aw.explain(samples, classifier, sr=SR, **options)


def at(e, hz, start, seconds=0.25):
    return colour(e, start + 0.04, start + seconds - 0.04, hz * 0.98 - 20, hz * 1.02 + 20)


def kinds(e):
    return set(e.sounds.kind[e.supporting])


def test_what_is_reported_is_the_models_score_of_what_is_played():
    classifier = planted.Counted().classifier()
    samples = hiss(N) + beep(900, 0.8) + beep(3000, 2.5) + beep(440, 0, 5, 0.05)
    samples[-12_000:] = 0
    e = explain(samples, classifier)
    assert set(e.sounds.kind) == {"event", "tone", "background", "silence"}
    np.testing.assert_allclose(sum(e.audio([n]) for n in e.sounds.index), samples, atol=1e-5)
    f = e.findings
    cases = [([n], row.p_alone, row.p_without) for n, row in e.sounds.iterrows()]
    for ids, *reported in [*cases, (e.supporting, f.p_alone, f.p_without)]:
        heard = [classifier.predict(e.audio(ids, m), SR)[e.label] for m in ("only", "perturbed")]
        np.testing.assert_allclose(reported, heard, rtol=1e-3)


@pytest.mark.parametrize("most", [2, 3, 10])
@pytest.mark.parametrize("n", [9_000, planted.ONE_PATCH, N])
def test_it_keeps_to_max_features_and_to_the_thesiss_passes(most, n):
    model = planted.Counted()
    classifier = model.classifier()
    samples = hiss(n) + sum(beep(300 * 1.4**i, i * n / SR / 9, 0.1, n=n) for i in range(9))
    model.rows = 0
    e = explain(samples, classifier, max_features=most)
    assert 1 < len(e.sounds) <= most
    assert model.rows <= 54 * len(e.patches)


@pytest.mark.parametrize("options", [{}, {"pool": "max"}, {"pool": "max", "hop_s": 0.24}])
def test_a_bystander_in_the_same_band_is_not_painted(options):
    long_beeps = detector(
        lambda x: 12 * (x[:, :, band(2000)] > 1.5).mean(axis=1) / 0.4 - 9, **options
    )
    samples = hiss(N) + beep(2000, 0.3, 0.08) + beep(2000, 2.1, 0.6) + beep(2000, 4.2, 0.08)
    e = explain(samples, long_beeps)
    assert at(e, 2000, 2.1, 0.6) > 0.5
    assert max(abs(at(e, 2000, start, 0.1)) for start in (0.3, 4.2)) < 0.1
    assert abs(colour(e, 0, 5, 3000, 8000)) < 0.05
    (found,) = e.supporting
    assert 2 < e.sounds.start_s[found] < e.sounds.end_s[found] < 2.8


def test_evidence_that_is_held_twice_shows():
    either = detector(lambda x: 4 * np.maximum(loudest(x, 700), loudest(x, 4000)) - 6, pool="max")
    e = explain(hiss(N) + beep(700, 1.2) + beep(4000, 3.2) + beep(1800, 2.2), either)
    both = e.sounds.loc[e.supporting]
    assert len(both) == 2
    assert both.p_without.min() > 0.9
    assert both.share.to_numpy() == pytest.approx(0.5, abs=0.1)
    assert e.findings.p_without < 0.1
    assert min(at(e, 700, 1.2), at(e, 4000, 3.2)) > 0.4
    assert abs(at(e, 1800, 2.2)) < 0.1


def test_two_sounds_that_count_only_together_both_support():
    pair = detector(lambda x: 4 * np.minimum(loudest(x, 700), loudest(x, 4000)) - 6, pool="max")
    e = explain(hiss(N) + beep(700, 1.1) + beep(4000, 1.5) + beep(1800, 3.2), pair)
    assert e.findings.p_alone > 0.9
    assert min(at(e, 700, 1.1), at(e, 4000, 1.5)) > 0.4
    assert abs(at(e, 1800, 3.2)) < 0.1


def test_a_sound_that_speaks_against_the_class_opposes():
    classifier = detector(lambda x: 2 * loudest(x, 700) - loudest(x, 4000) - 6, pool="max")
    e = explain(hiss(N) + beep(700, 1.1) + beep(4000, 1.5), classifier)
    assert at(e, 700, 1.1) > 0.4 > -0.2 > at(e, 4000, 1.5)
    assert e.sounds.low_hz[e.opposing[0]] > 3000


@pytest.mark.parametrize("pool", ["mean", "max"])
def test_an_anomaly_supports_and_the_normal_background_is_not_painted(pool):
    normal = VGGISH.spectrogram(hiss(N, 1)).mean(axis=1)
    anomaly = detector(lambda x: 60 * np.square(x - normal).mean(axis=(1, 2)) - 9, pool=pool)
    e = explain(hiss(N) + beep(1500, 2.2, 0.5, 0.5), anomaly)
    assert kinds(e) == {"event"}
    assert not e.opposing
    assert at(e, 1500, 2.2, 0.5) > 0.5
    assert abs(colour(e, 0, 2)) < 0.05


def test_a_hum_is_named_a_tone():
    hum = detector(lambda x: 5 * np.median(x[:, :, band(300)], axis=1) - 2.5)
    e = explain(hiss(N) + beep(300, -1, 9, 0.05) + beep(2500, 1) + beep(1000, 3), hum)
    assert kinds(e) == {"tone"}
    assert "a steady tone" in e.headline
    assert at(e, 300, 0, 4.8) > 0.5
    assert abs(colour(e, 0, 5, 800, 8000)) < 0.05


@pytest.mark.parametrize(("floor", "dither"), [(0.02, 0), (3e-4, 0), (0.02, 2e-5)])
def test_padding_is_named_silence(floor, dither):
    padding = detector(lambda x: 12 * (x.max(axis=2) < -4.2).mean(axis=1) - 6)
    samples = hiss(N, level=floor) + hiss(N, 1, 0.2) * (np.arange(N) % 8000 > 2000)
    samples[32_000:] = hiss(N - 32_000, 2, dither)
    e = explain(samples, padding)
    assert kinds(e) == {"silence"}
    assert "digital silence" in e.headline
    assert colour(e, 2.2, 4.8) > 0.5
    assert colour(e, 0, 1.8) < 0.05


def test_one_band_of_the_background_is_told_from_the_rest():
    high = detector(lambda x: 3 * x[:, :, band(5500) :].mean(axis=(1, 2)) - 0.5)
    e = explain(hiss(N) + beep(600, 2), high)
    assert kinds(e) == {"background"}
    assert colour(e, 0, 5, 5500, 8000) > 0.4
    assert abs(colour(e, 0, 5, 0, 1000)) < 0.1


def test_a_model_with_gain_control_in_each_band_is_not_blind():
    def relative(x):
        return 4 * (loudest(x, 2000) - np.median(x[:, :, band(2000)], axis=1)) - 8

    e = explain(hiss(N) + beep(2000, 2.2) + beep(600, 0.4), detector(relative, pool="max"))
    assert kinds(e) == {"event"}
    assert at(e, 2000, 2.2) > 0.5 > 0.1 > abs(at(e, 600, 0.4))


def test_a_saturated_model_is_read_in_log_odds():
    e = explain(
        hiss(N) + beep(2000, 2.2) + beep(600, 2.5),
        detector(lambda x: 40 + 3 * loudest(x, 2000), pool="max"),
    )
    assert at(e, 2000, 2.2) > 0.5 > 0.1 > abs(at(e, 600, 2.5))
    assert "log-odds" in e.headline


def test_a_model_of_one_place_in_its_window():
    e = explain(planted.burst(), planted.listener(), coi="burst")
    assert e.influence[planted.cells()].mean() > 0.5
    assert np.abs(e.influence[:30]).mean() < 0.05


@pytest.mark.parametrize("p", [0.001, 0.5, 0.9999])
def test_nothing_is_painted_where_nothing_moves_the_score(p):
    constant = aw.Classifier(lambda x: np.full((len(x), 1), p), frontend=VGGISH, labels=["it"])
    e = explain(hiss(N) + beep(900, 1), constant)
    assert not e.influence.any()
    assert e.supporting == e.opposing == []
    assert "moves its score" in e.headline


@pytest.mark.parametrize("samples", [np.zeros(N), hiss(5), beep(440, -1, 9), np.full(N, 0.5)])
@pytest.mark.parametrize("sr", [2_000, 48_000])
def test_odd_clips_under_a_waveform_model(samples, sr):
    def loud(x):
        return sigmoid(30 * np.abs(x).mean(axis=1, keepdims=True) - 2)

    classifier = aw.Classifier.from_waveform(loud, sr=sr, window_s=1, labels=["loud"])
    e = aw.explain(samples, classifier, sr=sr)
    assert np.abs(e.influence).max() <= 1
    assert np.isfinite(e.sounds.select_dtypes("number")).all(axis=None)
    np.testing.assert_allclose(e.audio(list(e.sounds.index)), e.sound, atol=1e-5)


def test_the_answer_depends_neither_on_a_seed_nor_on_what_was_asked_before():
    model = planted.Counted()
    samples, classifier = hiss(N) + beep(900, 0.8) + beep(3000, 2.5), model.classifier()
    engine = aw.Engine(samples, classifier, sr=SR)
    engine.explain(coi="dog")
    job = engine.start(coi="rain", seed=5)
    model.rows = 0
    assert next(iter(job)) < 1
    assert model.rows == 0
    assert job.explanation().influence.any()
    after, fresh = job.finish(), explain(samples, classifier, coi="rain")
    np.testing.assert_allclose(after.influence, fresh.influence, atol=1e-5)
    planted.assert_same(after, fresh)


def test_the_first_picture_comes_after_a_fifth_of_the_passes():
    rows = []
    classifier = detector(lambda x: rows.append(len(x)) or 4 * loudest(x, 700) - 6)
    rows.clear()
    job = aw.Engine(hiss(N) + beep(700, 1.2) + beep(4000, 3.2), classifier, sr=SR).start()
    next(iter(job))
    assert sum(rows) <= 54 * 5 / 5
    assert at(job.explanation(), 700, 1.2) > 0.5


def test_passes_and_colour_go_where_the_class_is():
    rows, n = [], 60 * SR
    classifier = detector(lambda x: rows.append(len(x)) or 4 * loudest(x, 700) - 8)
    others = sum(beep(3000, start, n=n) for start in range(2, 60, 5))
    rows.clear()
    e = explain(hiss(n) + beep(700, 40.5, n=n) + others, classifier)
    assert sum(rows) <= 54 * len(e.patches) / 4
    assert at(e, 700, 40.5) > 0.5
    assert np.abs(e.influence[:, :3900]).max() < 0.06


@pytest.mark.parametrize("coi", ["rooster", "dog"])
def test_a_sound_that_opposes_is_not_painted_as_support(coi):
    e = aw.explain(coi=coi)
    against = e.opposing
    assert len(against)
    for sound in against:
        assert e.influence[e.mask([sound])].mean() < 0


@pytest.mark.parametrize("padding", [0, 3 * SR])
def test_a_trimmed_crow_is_one_event(padding):
    e = aw.explain(np.pad(demo.scene()[24_000:52_000], (0, padding)), sr=SR, coi="rooster")
    assert e.sounds.kind[e.supporting].tolist() == ["event"]
    assert "background" not in set(e.sounds.kind)
    np.testing.assert_allclose(e.audio(e.sounds.index), e.sound, atol=1e-5)


def test_no_scrap_of_a_bark_supports_the_crow():
    e = aw.explain(coi="rooster")
    assert (e.sounds.share[e.sounds.end_s < 1.5] < 0).all()
    assert colour(e, 0.2, 1.3, 300, 4000) < 0


def test_a_class_that_is_drowned_out_is_not_said_to_rest_on_anything():
    model = detector(lambda x: 2 * loudest(x, 1000) - 6 * np.maximum(loudest(x, 3000), 0) - 3)
    e = explain(hiss(N) + beep(1000, 1.2) + beep(3000, 1.2), model, coi="it")
    assert e.clip_probabilities[0] < 0.01
    assert "drowns out" in e.headline


def test_a_long_window_gives_the_same_on_several_cores(monkeypatch):
    n = 70 * SR
    samples = hiss(n) + beep(1000, 12, n=n) + beep(3000, 50, n=n)
    classifier = aw.Classifier.from_waveform(
        lambda x: np.tanh(4 * np.abs(x[:, : n // 2]).max(axis=1)), sr=SR, window_s=70
    )
    found = []
    for cores in "1", "3":
        monkeypatch.setenv("OMP_NUM_THREADS", cores)
        found.append(explain(samples, classifier, coi=1))
    assert found[0].sounds.start_s[1] == pytest.approx(12, abs=0.1)
    np.testing.assert_array_equal(found[0].influence, found[1].influence)
    np.testing.assert_array_equal(found[0].audio([1]), found[1].audio([1]))
