import numpy as np
import pandas as pd
import planted
import pytest
import surveyed

import aebano_widgets as aw
from aebano_widgets.errors import DataError, SettingError
from aebano_widgets.study.survey.records import near_silent
from aebano_widgets.view.survey_plots import KINDS, confusions_of

METHOD = "frequency_bands"


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    folder = tmp_path_factory.mktemp("findings")
    audio = surveyed.bursts(folder / "audio")
    surveyed.write(audio / "other/late.wav", np.r_[np.zeros(16_000), planted.hiss(20_000)])
    classifier = planted.listener(name="$x^$ <b>")
    options = {"methods": [METHOD, 3], "perturbation": "flatten", "progress": False}
    return aw.survey(audio, classifier, out=folder / "out", **options)


@pytest.fixture(scope="module")
def explanations(survey):
    return [survey.explain(clip) for clip in survey.clips["clip"].unique()]


def test_scores_by_a_plain_count(survey, explanations):
    patches = [
        (patch.weight, result.npir)
        for e in explanations
        for patch, result in zip(e.patches, e.results, strict=True)
        if not result.silent
    ]
    assert len(patches) == sum(len(e.patches) for e in explanations) - 1
    weights = [weight for weight, _ in patches]
    strong = sum(w * (n >= 0.5).sum() for w, n in patches) / sum(w * len(n) for w, n in patches)
    summary = survey.summary().loc[METHOD]
    assert summary["strong_share"] == pytest.approx(strong)
    assert strong > 0
    histograms = survey.findings.histograms(METHOD)
    for name, pick in (("minimum", min), ("maximum", max)):
        values = [pick(npir) for _, npir in patches]
        assert summary[f"mean_{name[:3]}_npir"] == pytest.approx(np.average(values, 0, weights))
        counts = np.histogram(values, np.arange(-10, 11) / 10, weights=weights)[0]
        np.testing.assert_allclose(histograms[name], counts / counts.sum(), atol=1e-6)


def test_bands_are_the_mean_drop_over_every_k(survey):
    def mean_map(path):
        engine = aw.Engine(path, survey.classifier)
        each = (engine.explain(method=METHOD, k=k, perturbation="flatten") for k in range(2, 11))
        return np.mean([one.per_cell(lambda r: r.log_odds_drop) for one in each], (0, 2))

    bursts = survey.clips[survey.clips["class"] == "burst"]["path"].unique()
    expected = np.mean([*map(mean_map, bursts)], 0)
    np.testing.assert_allclose(survey.bands().loc["burst"], expected, atol=1e-6)
    assert survey.bands().loc["burst"].argmax() in range(64)[planted.BANDS]


def test_a_band_leads_to_a_feature_that_covers_it(survey):
    cases = survey.findings.in_band(METHOD, "burst", 46)
    assert len(cases) == 4
    for case in cases:
        e = survey.explain(case.clip)
        assert e.mask([(case.patch, case.feature)])[46].any()
        assert case.npir == e.heatmap[46].max()


def test_thinned_points_are_features_and_stand_for_all(survey):
    points, frame = survey.findings.points(METHOD), survey.to_frame()
    heard = frame[(frame["method"] == METHOD) & ~frame["silent"]]
    assert points["count"].sum() == len(heard) > len(points)
    assert points[["npir", "npirp"]].equals(heard.loc[points.index, ["npir", "npirp"]])
    for npir, npirp in zip(heard["npir"], heard["npirp"], strict=True):
        assert np.hypot(points["npir"] - npir, points["npirp"] - npirp).min() < 0.08


def test_confusions(survey):
    assert survey.confusions().to_dict("index") == {
        "burst": {"burst": 3, "other": 0},
        "other": {"burst": 1, "other": 3},
    }
    [case] = survey.findings.in_confusion(METHOD, "other", "burst")
    assert case.clip == "other/2.wav"


@pytest.mark.parametrize(
    "frontend", [aw.frontends.VGGISH, aw.frontends.LibrosaMel(sr=16_000, frames=32)]
)
@pytest.mark.parametrize(
    ("loud", "faint", "silent"),
    [(0.5, 5e-2, False), (5, 1e-3, True), (1e-2, 1e-3, False), (1e-2, 3e-5, True), (0.1, 0, True)],
)
def test_near_silence_is_far_below_the_peak_or_very_faint(frontend, loud, faint, silent):
    sound = np.r_[planted.hiss(16_000, 0, loud), planted.hiss(16_000, 1, faint)]
    classifier = aw.Classifier(lambda x: planted.sigmoid(x.mean((1, 2)) / 50), frontend=frontend)
    cells = near_silent(aw.explain(sound, classifier, sr=16_000, method=1, k=2))
    first, _, last = np.array_split(cells, 3, axis=1)
    assert first.mean() < 0.02
    assert last.mean() == pytest.approx(int(silent), abs=0.05)


@pytest.mark.parametrize("kind", sorted(set(KINDS) - {"evidence"}))
def test_plots_draw_names_as_text(survey, kind):
    assert survey.plot(kind).png(30).startswith(b"\x89PNG")
    figure = survey.plot(kind, method=3, classes="burst")
    assert "$x^$ <b>" in figure.get_suptitle()
    assert len(figure.axes) == (3 if kind == "distributions" else 1)


def test_time_bands_have_no_frequency_peak(audio, out):
    survey = surveyed.run(audio, out, coi="burst")
    titles = [survey.plot("bands", method=m).axes[0].get_title("right") for m in (1, 2)]
    assert titles[0].endswith("Hz")
    assert titles[1] == ""


def test_a_class_shows_the_mistakes_made_towards_it(survey):
    assert confusions_of(survey, ["burst"]).to_numpy().tolist() == [[3, 0], [1, 0]]
    assert confusions_of(survey, ["other"]).to_numpy().tolist() == [[3, 1]]


def test_what_a_survey_cannot_show_is_refused(audio, out):
    survey = aw.survey(audio / "burst", planted.listener(), out=out, methods=1, progress=False)
    with pytest.raises(SettingError, match="flatten"):
        survey.plot("silence")
    with pytest.raises(DataError, match="no labels"):
        survey.plot("confusions")
    for options in ({"kind": "pie"}, {"method": 2}, {"classes": ["whale"]}):
        with pytest.raises(SettingError, match="Unknown"):
            survey.plot(**options)
    assert pd.isna(survey.clips["label"]).all()
