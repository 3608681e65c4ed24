import numpy as np
import planted
import pytest
import soundfile
from planted import SR, db, hiss, sigmoid

import aebano_widgets as aw
from aebano_widgets import robustness

KINDS = ["gain", "noise", "low_pass", "high_pass", "reverb", "shift", "padding"]


def tone(hz, seconds=1, level=0.1):
    return (level * np.sin(2 * np.pi * hz * np.arange(seconds * SR) / SR)).astype(np.float32)


def waveform(score, labels=("no", "yes"), window_s=None, **options):
    def predict(x):
        return sigmoid(np.clip(score(x), -30, 30))[:, None]

    return aw.Classifier.from_waveform(predict, sr=SR, window_s=window_s, labels=labels, **options)


def band_share(x, low=1400, high=1600):
    power, hz = np.abs(np.fft.rfft(x)) ** 2, np.fft.rfftfreq(x.shape[-1], 1 / SR)
    return power[..., (hz > low) & (hz < high)].sum(-1) / (power.sum(-1) + 1e-9)


def test_a_model_of_loudness_has_the_curves_worked_out_by_hand():
    # The tone is at -23 dB, and the model says yes above -32 dB.
    result = robustness(tone(1500), waveform(lambda x: (db(x) + 32) / 4), SR)
    rows = result.to_frame()
    assert list(rows.change.unique()) == KINDS
    gain, padding = (rows[rows.change == kind] for kind in ("gain", "padding"))
    np.testing.assert_allclose(gain.probability, sigmoid((8.99 + gain.amount) / 4), atol=1e-3)
    diluted = 8.99 - 10 * np.log10(1 + padding.amount)
    np.testing.assert_allclose(padding.probability, sigmoid(diluted / 4), atol=1e-3)
    assert list(gain.top) == ["no"] * 4 + ["yes"] * 5
    found = {"gain": -12, "low_pass": 1000, "high_pass": 2000}
    assert result.mildest == dict.fromkeys(KINDS) | found
    assert result.sentences["gain"] == (
        'Gain: at -12 dB the answer becomes "no", and "yes" has 0.32.'
    )
    assert result.sentences["shift"] == "Time shift: the answer holds from -0.2 s to 0.2 s."


def test_each_planted_weakness_is_found():
    click = np.r_[np.zeros(4000), hiss(800, level=0.3), np.zeros(11_200)].astype(np.float32)
    purity = waveform(lambda x: 40 * (band_share(x) - 0.85))
    assert robustness(tone(1500), purity, SR).mildest["noise"] == 5
    timing = waveform(lambda x: 20 - np.abs(np.abs(x).argmax(1) - np.abs(click).argmax()) / 60)
    assert abs(robustness(click, timing, SR).mildest["shift"]) == 0.1
    dryness = waveform(lambda x: db(x) - db(x[:, 8000:12_000]) - 25)
    assert robustness(click, dryness, SR).mildest["reverb"] in (0.4, 0.8)
    silence = waveform(lambda x: 40 * (0.3 - (x == 0).mean(1)))
    assert robustness(hiss(SR), silence, SR).mildest == dict.fromkeys(KINDS) | {"padding": 0.5}


def test_the_amounts_are_what_they_say():
    impulse = np.eye(1, 2 * SR, 100, np.float32)[0]
    result = robustness(impulse, planted.listener(), SR, changes={"gain": [0]})
    assert db(impulse) - db(result.audio("noise", 7) - impulse) == pytest.approx(7, abs=0.01)
    room = result.audio("reverb", 1)
    assert db(room[200:1800]) - db(room[8200:9800]) == pytest.approx(30, abs=1)
    assert db(room) == pytest.approx(db(impulse), abs=0.01)
    assert result.audio("shift", -0.005).argmax() == 20
    np.testing.assert_array_equal(result.audio("padding", 0.5), np.r_[impulse, np.zeros(8000)])
    for kind, expected in (("low_pass", [1, 0.5, 0]), ("high_pass", [0, 0.5, 1])):
        response = np.abs(np.fft.rfft(result.audio(kind, 2000)))
        np.testing.assert_allclose(response[[2000, 4000, 8000]], expected, atol=1e-3)


def test_ones_own_noise_is_looped_at_the_models_rate(tmp_path):
    soundfile.write(
        tmp_path / "hum.wav", np.sin(2 * np.pi * 300 * np.arange(4410) / 44_100), 44_100
    )
    result = robustness(
        tone(1500), planted.listener(), SR, noise=tmp_path / "hum.wav", changes="noise"
    )
    added = result.audio("noise", 10) - tone(1500)
    assert band_share(added, 290, 310) > 0.99
    assert db(tone(1500)) - db(added) == pytest.approx(10, abs=0.01)


@pytest.mark.parametrize("options", [{}, {"hop_s": 0.3, "pool": "max"}])
def test_every_row_is_the_prediction_for_the_audio_that_is_given(options):
    classifier = planted.Counted().classifier(**options)
    result = robustness(planted.burst(30_000), classifier, SR, "rain", start=0.25, end=1.75)
    np.testing.assert_array_equal(result.audio("gain", 0), planted.burst(30_000)[4000:28_000])
    for row in result.to_frame().itertuples():
        p = classifier.predict(result.audio(row.change, row.amount), result.sr)
        assert (row.probability, row.top) == (p["rain"], p.idxmax())


def test_a_detector_answers_yes_or_no():
    detector = waveform(lambda x: db(x) + 32, ["beep"], window_s=0.5)
    result = robustness(tone(1500), detector, SR, changes={"gain": [-20, 0]})
    assert list(result.to_frame().top) == detector.labels
    assert set(result.to_frame().coi) == {"beep"}


def test_a_data_set_counts_altered_answers_and_accuracy(tmp_path):
    for name, level in {"<b>yes/a": 0.1, "<b>yes/b": 0.5, "no/c": 0.001}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        soundfile.write(tmp_path / f"{name}.wav", tone(1500, level=level), SR)
    (tmp_path / "no/bad.wav").touch()
    classifier = waveform(lambda x: db(x) + 32, ["no", "<b>yes"])
    with pytest.warns(UserWarning, match="bad.wav"):
        result = robustness(tmp_path, classifier, changes={"gain": [-30, -12, 0], "shift": None})
    gain = result.summary().query("change == 'gain'")
    np.testing.assert_allclose(gain[["altered", "accuracy"]].T * 3, [[2, 1, 0], [1, 2, 3]])
    assert result.sentences["gain"] == "Gain: -12 dB alters 1 of 3 answers, and -30 dB alters 2."
    assert db(result.audio("gain", -20, "<b>yes/a.wav")) == pytest.approx(-43, abs=0.1)
    assert result.plot().png().startswith(b"\x89PNG")
    one = robustness(tmp_path / "<b>yes/a.wav", classifier, changes="gain")
    assert "&lt;b&gt;yes" in one._repr_html_()
    assert one.plot().png().startswith(b"\x89PNG")


def test_silence_a_very_short_clip_and_a_model_of_one_length():
    for audio in (np.zeros(SR, np.float32), hiss(5)):
        assert robustness(audio, planted.listener(), SR).to_frame().probability.notna().all()
    result = robustness(tone(1500), waveform(lambda x: x @ tone(1500)), SR)
    assert list(result.to_frame().query("change == 'padding'").amount) == [0]
    assert "Silence added could not" in result.notes[0]


def test_a_checkpoint_ends_the_work():
    model = planted.Counted()
    classifier = model.classifier()
    model.rows, calls = 0, iter(range(3))
    with pytest.raises(StopIteration):
        robustness(planted.burst(), classifier, SR, checkpoint=lambda: next(calls))
    assert 4 <= model.rows <= 8


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"changes": "lowpass"}, "Did you mean 'low_pass'"),
        ({"changes": {"low_pass": [9000]}}, "below half"),
        ({"changes": {"gain": [np.nan]}}, "-120 to 120"),
        ({"changes": []}, "nothing to try"),
        ({"noise": np.zeros(100)}, "silent"),
        ({"coi": "brust"}, "Did you mean 'burst'"),
        ({"start": 5}, "past the clip's end"),
    ],
)
def test_bad_options_name_the_cause(options, cause):
    with pytest.raises(aw.AebanoError, match=cause):
        robustness(planted.burst(), planted.listener(), SR, **options)


def test_an_answer_that_is_lost_to_a_background_class_does_not_hold():
    def model(batch):
        level = np.tanh(30 * batch.std(axis=1))
        return np.stack([0.8 * level, 0.2 * level, 1 - level], axis=1)

    labels = {"labels": ["tone", "other", "silence"], "background": "silence"}
    classifier = aw.Classifier.from_waveform(model, sr=SR, window_s=1, **labels)
    loud, faint = (level * np.sin(np.arange(SR)) for level in (0.1, 0.001))
    rows = robustness(loud, classifier, SR, changes={"gain": [-40, 0]}).to_frame()
    assert rows["top"].tolist() == ["silence", "tone"]
    # Where silence leads from the start, it is not the answer before or after.
    assert robustness(faint, classifier, SR, changes="gain").mildest == {"gain": None}


def test_a_shift_adds_no_click():
    low = np.sin(2 * np.pi * 100.25 * np.arange(SR) / SR).astype(np.float32)
    shifted = robustness(low, planted.listener(), SR, changes={"gain": [0]}).audio("shift", 0.3)
    assert np.abs(np.diff(shifted)).max() < 1.2 * np.abs(np.diff(low)).max()
