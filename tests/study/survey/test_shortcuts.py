"""A quick part of benchmarks/shortcuts.py, with linear models, and the edits behind a finding."""

import re
import shutil

import numpy as np
import planted
import plantings
import pytest
import soundfile
import surveyed
from plantings import FRONTEND, KINDS, LENGTH, SR, noise

import aebano_widgets as aw
from aebano_widgets.errors import AudioError, SettingError
from aebano_widgets.study.survey.cues import Bandwidth, Silence, Take, Tone
from aebano_widgets.study.survey.shortcuts import STRONG

# Shortcuts do not depend on the method, and this one is the cheapest.
QUICK = {"methods": "frequency_bands", "k": 2}


@pytest.fixture(scope="module")
def toned(tmp_path_factory):
    """A survey with no options."""
    return plantings.survey(tmp_path_factory.mktemp("toned"), "tone", per_class=6)


@pytest.mark.parametrize("variant", range(3))
@pytest.mark.parametrize("kind", KINDS)
def test_a_planted_shortcut_comes_first_and_alone(tmp_path, kind, variant):
    found = plantings.survey(tmp_path, kind, variant, 6, 2 + variant % 2, **QUICK).shortcuts()
    assert found.loc[found["strength"] >= STRONG, ["label", "kind"]].to_numpy().tolist() == [
        ["class 0", kind]
    ]


@pytest.mark.parametrize("kind", [*KINDS, None])
def test_a_cue_that_the_model_ignores_is_not_reported(tmp_path, kind):
    """Nor is anything strong, when there is no cue at all."""
    found = plantings.survey(tmp_path, kind, ignored=True, **QUICK).shortcuts()
    assert kind not in list(found["kind"])
    assert not (found["strength"] >= STRONG).any()


def test_an_ambience_is_not_a_background_shortcut(tmp_path):
    random = np.random.default_rng(0)

    def clips(n):
        swell = 1.4 + np.sin(np.linspace(0, 4, LENGTH))
        surf = [("surf", 0.03 * swell * noise(random, LENGTH, 1)) for _ in range(n)]
        return surf + plantings.calls(random, n, 1)

    audio = plantings.write(tmp_path / "audio", clips(6))
    survey = surveyed.run(audio, tmp_path / "out", plantings.linear(clips(20)), **QUICK)
    assert np.trace(survey.confusions()) == 12
    assert survey.shortcuts().empty
    assert "No shortcut was found" in survey.report()


@pytest.mark.parametrize("share", [0.7, 1])
def test_a_class_that_is_a_note_is_not_a_tone_shortcut(tmp_path, share):
    random = np.random.default_rng(0)
    note = 0.1 * np.sin(2 * np.pi * np.arange(LENGTH) / 8) * (np.arange(LENGTH) < share * LENGTH)

    def clips(n):
        notes = [("note", note + 0.004 * noise(random, LENGTH)) for _ in range(n)]
        return notes + plantings.calls(random, n, 1)

    audio = plantings.write(tmp_path / "audio", clips(5))
    survey = surveyed.run(audio, tmp_path / "out", plantings.linear(clips(20)), **QUICK)
    assert "tone" not in list(survey.shortcuts()["kind"])


def test_a_detector_is_tried_where_it_fires(tmp_path):
    random = np.random.default_rng(0)
    band = np.searchsorted(FRONTEND.edges_hz, 3000) - 1

    def fires(x):
        return planted.sigmoid(4 * (x[:, :, band] - x[:, :, band - 4]).mean(1) - 3)[:, None]

    clips = plantings.planted(plantings.calls(random, 5, 2), "tone", 0, random)
    classifier = planted.listener(fires, labels=["alarm"])
    survey = surveyed.run(
        plantings.write(tmp_path / "a", clips), tmp_path / "out", classifier, **QUICK
    )
    assert survey.clips["predicted"].value_counts()["alarm"] == 5
    assert survey.shortcuts().iloc[:, :3].to_numpy().tolist() == [["alarm", "tone", 1]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("sr", "window_s"), [(2_000, 1), (48_000, None), (256_000, 0.1)])
def test_any_rate_and_clips_with_nothing_to_measure(tmp_path, sr, window_s):
    random, n, hz = np.random.default_rng(0), round(sr * (window_s or 0.5)), sr / 5
    tone = 0.02 * np.sin(2 * np.pi * hz * np.arange(n) / sr)
    sounds = [random.normal(0, 0.02, n) + tone * (nth < 4) for nth in range(8)]
    sounds += [np.zeros(n), np.full(n, 0.1), np.eye(1, n, 9)[0], random.normal(0, 0.02, 3)]
    (tmp_path / "audio").mkdir()
    for nth, sound in enumerate(sounds):
        soundfile.write(tmp_path / f"audio/{nth}.wav", sound, sr, "FLOAT")

    def model(x):
        size = np.abs(x @ np.exp(2j * np.pi * hz * np.arange(x.shape[1]) / sr)) / n
        return planted.sigmoid(1_000 * size - 5)[:, None]

    classifier = aw.Classifier.from_waveform(model, sr=sr, window_s=window_s, labels=["no", "yes"])
    survey = surveyed.run(tmp_path / "audio", tmp_path / "out", classifier, **QUICK)
    assert survey.shortcuts().iloc[0, :2].tolist() == ["yes", "tone"]


def test_the_sentence_has_the_numbers(toned):
    row = toned.shortcuts().iloc[0]
    assert abs(int(re.search(r"at ([\d,]+) Hz", row.sentence)[1].replace(",", "")) - 3000) <= 20
    (lost, own), (gained, others) = np.array(re.findall(r"(\d+) of (\d+)", row.sentence), int)
    assert (own, others) == (6, 12)
    assert row.strength == pytest.approx((lost / own + gained / others) / 2)
    assert sorted(row.clips) == [f"class 0/{n}.wav" for n in range(6)]
    assert row.sentence in toned.report()


def test_a_reopened_survey_needs_no_model(toned):
    assert aw.Survey.load(toned.out).shortcuts().equals(toned.shortcuts())
    assert aw.Survey.load(toned.out).evidence().equals(toned.evidence())


def test_shortcuts_follow_the_clips(tmp_path):
    survey = plantings.survey(tmp_path, "tone", per_class=4, **QUICK)
    audio, classifier = tmp_path / "audio", survey.classifier
    hidden = audio.rename(tmp_path / "hidden")
    with pytest.raises(AudioError, match="gone"):
        survey.shortcuts()
    shutil.move(hidden, audio)
    assert list(survey.shortcuts()["kind"]) == ["tone"]
    plantings.write(audio, plantings.calls(np.random.default_rng(5), 4))
    assert aw.survey(audio, classifier, out=survey.out, progress=False).shortcuts().empty


def test_evidence_is_the_mean_share_of_each_kind(toned):
    rows = []
    for clip in toned.clips.query("`class` == 'class 0'")["clip"]:
        sounds = toned.explain(clip).sounds
        kept = toned.sounds.query("clip == @clip").set_index("feature")[sounds.columns]
        assert kept.to_dict() == sounds.to_dict()
        support = sounds["share"].clip(lower=0)
        rows.append(support[sounds["kind"] == "tone"].sum() / support.sum())
    evidence = toned.evidence()
    assert evidence.loc["class 0", "tone"] == pytest.approx(np.mean(rows))
    assert evidence.loc["class 0", "tone"] > 0.33 > 0.1 > evidence["tone"].drop("class 0").max()
    np.testing.assert_allclose(evidence.drop(columns="clips").sum(axis=1), 1)
    assert toned.plot("evidence").png(30).startswith(b"\x89PNG")


def test_the_gallery_sets_the_odd_one_apart(tmp_path, out):
    for nth, hz in enumerate([1000, 1050, 4000, 950, 1020]):
        beep = 0.3 * np.sin(2 * np.pi * hz * np.arange(3000) / SR) * np.hanning(3000)
        surveyed.write(
            tmp_path / f"a/{nth}.wav", planted.hiss(LENGTH, nth, 0.003) + np.pad(beep, 6300)
        )
    loud = planted.listener(
        lambda x: planted.sigmoid(2 * x.max((1, 2)) - 1)[:, None], labels=["hush", "beep"]
    )
    survey = aw.survey(tmp_path / "a", loud, out=out, progress=False)
    typical, odd = survey.gallery("beep", 1).itertuples()
    assert (typical.role, typical.kind, odd.role, odd.clip) == ("typical", "event", "odd", "2.wav")
    assert typical.low_hz < 1000 < typical.high_hz < odd.low_hz < 4000 < odd.high_hz
    with pytest.raises(SettingError, match="sounds"):
        surveyed.run(tmp_path / "a", tmp_path / "thesis", loud).evidence()


@pytest.mark.parametrize("variant", range(3))
@pytest.mark.parametrize("finder", [Tone, Silence, Bandwidth])
def test_taking_a_cue_out_comes_close_to_never_having_planted_it(finder, variant):
    random = np.random.default_rng(1)
    plain = [0.02 * noise(random, LENGTH, 0.3) for _ in range(6)]
    others, own = (
        [Take(sound.astype(np.float32), FRONTEND) for sound in sounds]
        for sounds in (plain, [plantings.plant(finder.kind, variant, x, random) for x in plain])
    )
    cue = finder.find(own, others)
    found = [nth for nth, take in enumerate(own) if cue.has(take)]
    # Two of the tones are near the limit of what one second shows.
    assert len(found) >= (4 if finder is Tone and variant else 6)
    take, never = own[found[0]], others[found[0]]
    assert not any(map(cue.has, others))

    def levels(take):
        return FRONTEND.spectrogram(np.pad(take.samples, (0, LENGTH - len(take.samples)))).mean(1)

    gap = np.abs(levels(take) - levels(never)).max()
    assert np.abs(levels(cue.remove(take)) - levels(never)).max() < max(0.3 * gap, 0.25)
    assert cue.has(cue.add(others[-1], take))
    assert not cue.has(cue.remove(take))
