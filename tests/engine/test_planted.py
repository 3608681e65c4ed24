import numpy as np
import plain
import planted
import pytest
from planted import BANDS, FRAMES, SR, burst, hiss, sigmoid

import aebano_widgets as aw


def by_energy(x):
    return sigmoid(np.log(np.mean(np.square(x, dtype=np.float64), axis=1) + 1e-9) / 2 + 2)


def hears_a_moment(x):
    return by_energy(x[:, FRAMES.start * 160 : FRAMES.stop * 160])


def hears_a_band(x):
    low, high = aw.frontends.VGGISH.edges_hz[[BANDS.start, BANDS.stop]]
    hz = np.fft.rfftfreq(x.shape[1], 1 / SR)
    return by_energy(
        np.abs(np.fft.rfft(x * np.hanning(x.shape[1]))[:, (hz > low) & (hz < high)]) / 50
    )


def waveform(predict, window_s=0.96, **options):
    return aw.Classifier.from_waveform(
        predict, sr=SR, window_s=window_s, labels=["other", "burst"], **options
    )


@pytest.mark.parametrize("method", ["frequency_bands", "time_bands"])
@pytest.mark.parametrize("k", [None, 10])
def test_bands_that_miss_the_planted_cells_score_exactly_zero(method, k):
    e = aw.explain(burst(), planted.listener(), sr=SR, method=method, coi="burst", k=k)
    holding = np.unique(e.feature_map[planted.cells()])
    frame = e.to_frame()
    assert e.perturbation == "mute"
    assert (frame[~frame.feature.isin(holding)][["npir", "npirp"]] == 0).all(axis=None)
    assert frame.feature[frame.npir.idxmax()] in holding
    cells = e.spectrogram.T.astype(float)
    muted = plain.perturb(cells, (e.heatmap == e.heatmap.max()).T, "mute", 0.01, 0)
    before, after = planted.patch_model(np.array([cells, muted]))[:, 0]
    assert frame.npir.max() == pytest.approx(plain.normalised_pir(before, after), abs=1e-6)


@pytest.mark.parametrize("method", ["single_patch", "spectrogram"])
@pytest.mark.parametrize("k", [None, 8])
def test_the_top_cluster_overlaps_the_planted_cells(method, k):
    e = aw.explain(burst(), planted.listener(), sr=SR, method=method, coi="burst", k=k)
    top = e.heatmap == e.heatmap.max()
    assert top[planted.cells()].mean() > 0.8
    assert top.mean() < 1.5 / e.results[0].k
    assert "no readable layers" in e.notes[0]


def test_a_waveform_model_of_one_moment():
    e = aw.explain(burst(15_360), waveform(hears_a_moment), sr=SR, method=2, coi="burst", k=8)
    frame = e.to_frame()
    missing = (frame.end_s < 0.13) | (frame.start_s > 0.31)
    assert missing.sum() == 6
    assert (frame.npir[missing] == 0).all()
    assert frame.npir[~missing].max() > 0.05


def test_a_waveform_model_of_one_band():
    e = aw.explain(burst(15_360), waveform(hears_a_band), sr=SR, method=1, coi="burst", k=6)
    low, high = aw.frontends.VGGISH.edges_hz[[BANDS.start, BANDS.stop]]
    frame = e.to_frame()
    missing = (frame.high_hz < low - 200) | (frame.low_hz > high + 200)
    assert missing.sum() >= 3
    assert (frame.npir[missing].abs() < 1e-5).all()
    assert frame.npir[~missing].max() > 0.05


@pytest.mark.parametrize("method", ["single_patch", "spectrogram"])
@pytest.mark.parametrize("model", [hears_a_moment, hears_a_band])
def test_a_waveform_models_top_cluster_holds_the_burst(model, method):
    e = aw.explain(burst(15_360), waveform(model), sr=SR, method=method, coi="burst")
    inside = e.box(0.16, 0.28, *aw.frontends.VGGISH.edges_hz[[BANDS.start, BANDS.stop]])
    top = e.heatmap == e.heatmap.max()
    assert top[inside].mean() > 0.8
    assert top.mean() < 0.5


@pytest.mark.parametrize("perturbation", ["mute", "flatten", "noise"])
@pytest.mark.parametrize("window_s", [0.96, 0.50006, None])
def test_what_is_heard_is_what_a_waveform_model_scored(perturbation, window_s):
    given = []
    classifier = waveform(lambda x: given.extend(x.copy()) or by_energy(x), window_s)
    y = np.concatenate([burst(), np.zeros(3000, np.float32), hiss(2001)])
    e = aw.explain(y, classifier, sr=SR, method="time_bands", k=3, perturbation=perturbation)
    length = round((window_s or len(y) / SR) * SR)
    for patch, result in zip(e.patches, e.results, strict=True):
        start = min(patch.first * e.frontend.hop, len(y) - length)
        heard = e.audio([(patch.index, 1)], "perturbed")[start : start + length]
        assert min(np.abs(row - heard).max() for row in given if len(row) == length) < 1e-6
        p = by_energy(heard[None])[0]
        assert result.p_perturbed[0] == pytest.approx(p if e.coi else 1 - p, abs=1e-6)


def test_flatten_exposes_a_model_that_relies_on_silence():
    classifier = planted.listener(lambda x: planted.patch_model(-x - 2))
    y = np.concatenate([hiss(15_000, level=0.3), np.zeros(15_960, np.float32)])
    engine = aw.Engine(y, classifier, sr=SR)
    muted, flattened = (
        engine.explain(method="time_bands", coi="burst", perturbation=name, start=1)
        for name in ("mute", "flatten")
    )
    assert not muted.heatmap.any()
    assert "scores 0.93 for “burst”, which is 100% of its score" in muted.notes[-1]
    assert flattened.heatmap[planted.cells()].min() > 0.5
    assert not flattened.heatmap[:, 48:].any()
    filled = flattened.audio(flattened.heatmap > 0, "perturbed")[2400:4600]
    assert 0.1 < filled.std() < 0.6


@pytest.mark.parametrize(
    ("prepare", "expected"),
    [
        (None, "mute"),
        (aw.steps.Standardise(), "mute"),
        (aw.steps.Standardise(per="frame"), "flatten"),
        (aw.steps.Standardise(per="band"), "flatten"),
        ("dog", "flatten"),
    ],
)
def test_the_default_perturbation_is_one_that_the_model_notices(prepare, expected):
    classifier = planted.Counted().classifier(prepare=prepare)
    assert aw.explain(hiss(15_600), classifier, sr=SR, k=2).perturbation == expected


@pytest.mark.parametrize("axis", [1, 2])
def test_normalising_is_found_wherever_the_model_listens(axis):
    def corner(x):
        return sigmoid(x[:, :12, 54:].mean((1, 2)))

    def normalising(x):
        return corner(x - x.mean(axis, keepdims=True))

    for model, expected in ((corner, "mute"), (normalising, "flatten")):
        assert aw.explain(burst(), planted.listener(model), sr=SR, k=2).perturbation == expected


def test_a_maximum_is_not_taken_for_normalising_and_an_idle_tone_detector_is():
    def tone(x):
        z = (x - x.mean(2, keepdims=True)) / (x.std(2, keepdims=True) + 1e-6)
        return sigmoid(40 * np.maximum(z[:, :, 19] - 2.5, 0).mean(1) - 3)

    for model, expected in (
        (lambda x: sigmoid(x[:, :, :8].max((1, 2))), "mute"),
        (tone, "flatten"),
    ):
        assert aw.explain(burst(), planted.listener(model), sr=SR, k=2).perturbation == expected


def test_probabilities_rounded_to_one_say_what_to_pass():
    sure = planted.listener(lambda x: sigmoid(x.mean((1, 2)) + 60))
    assert "return logits" in aw.explain(burst(), sure, sr=SR, k=2).notes[-1]


@pytest.mark.parametrize("as_logits", [True, False])
def test_a_saturated_model_does_not_look_indifferent(as_logits):
    def logits(x):
        return np.stack([50 + 3 * x[:, FRAMES, BANDS].mean((1, 2)), np.zeros(len(x))], 1)

    def softmax(x):
        return sigmoid(logits(x) - logits(x)[:, ::-1]).astype(np.float32)

    classifier = (
        planted.listener(logits, activation="softmax") if as_logits else planted.listener(softmax)
    )
    e = aw.explain(burst(), classifier, sr=SR, method="frequency_bands")
    assert not e.heatmap.any()
    assert e.results[0].saturated
    assert "saturated" in e.notes[0]
    assert e.results[0].log_odds_drop.max() == pytest.approx(3 * np.log(10**1.5), rel=0.1)
    assert e.influence[planted.cells()].min() > 0.8
    assert not e.influence[:30].any()


@pytest.mark.parametrize("offset", [0, 0.03])
def test_a_recorders_offset_is_not_perturbed(offset):
    loud = waveform(lambda x: np.log(x.std(axis=1) + 1e-6) + 3, 1.0, activation="sigmoid")
    y = 0.01 * np.sin(np.arange(SR) / 3) + offset
    e = aw.explain(y, loud, sr=SR, method="time_bands", k=4, coi="burst", perturbation="mute")
    np.testing.assert_allclose(e.results[0].log_odds_drop, -np.log(0.75) / 2, atol=0.015)


@pytest.mark.parametrize("method", ["sounds", "frequency_bands", "consensus"])
@pytest.mark.parametrize("rounded", [False, True])
def test_a_change_among_negligible_probabilities_counts_for_nothing(method, rounded):
    def unlikely(x):
        p = sigmoid(4 * x[:, FRAMES, BANDS].mean((1, 2), dtype=np.float64) - 21)
        return 1 - (1 - p).astype(np.float32) if rounded else p

    e = aw.explain(burst(), planted.listener(unlikely), sr=SR, method=method, coi=1)
    assert 0 < e.clip_probabilities[1] < 1e-3
    assert not e.to_frame().log_odds_drop.any()
    assert np.abs(e.influence).max() < 0.01
    assert not e.supporting


def test_the_headline_names_silence_where_that_is_most_of_the_score():
    def sneeze(x):
        return sigmoid(
            np.where(np.ptp(x, axis=(1, 2)) == 0, 4, x[:, FRAMES, BANDS].mean((1, 2)) - 3)
        )

    y = np.concatenate([burst(15_000), np.zeros(60_000, np.float32)])
    e = aw.explain(y, planted.listener(sneeze), sr=SR, method="frequency_bands", coi=1)
    assert e.supporting
    assert e.headline.startswith("Digital silence")


@pytest.mark.parametrize("method", ["sounds", "spectrogram", "frequency_bands"])
def test_frames_that_the_model_never_sees_are_not_painted(method):
    whole = aw.frontends.AudioSetMel(log_offset=0.01, frames=None)
    classifier = planted.listener(frontend=whole, prepare=[aw.steps.Pad(40)])
    e = aw.explain(np.tile(burst(), 2), classifier, sr=SR, method=method, coi="burst")
    assert e.influence[planted.cells(e.influence.shape)].mean() > 0.2
    assert not e.influence[:, 40:].any()


@pytest.mark.parametrize("method", ["sounds", "time_bands"])
def test_the_headline_says_what_where_and_how_much(method):
    y = np.concatenate([np.zeros(3748 * 15_360, np.float32), burst()])
    e = aw.explain(y, planted.listener(), sr=SR, method=method, coi=0, start=3748 * 0.96)
    assert e.headline.startswith("“burst” ")
    assert " at 59:58." in e.headline
    falls_to = e.findings.p_without if e.findings else e.results[0].p_perturbed.min()
    assert f"{falls_to:.2f}" in e.headline
