"""`sounds` on published models and real recordings, with no options."""

import numpy as np
import pytest
import real_models
import soundfile
from planted import colour

import aebano_widgets as aw


@pytest.mark.parametrize("span", [{}, {"start": 3, "end": 6}])
def test_the_trill_and_not_the_rumble_or_the_second_bird(shared, span):
    e = aw.explain(shared / "field/junco.flac", real_models.birdnet(), **span)
    assert e.label == real_models.JUNCO
    found = e.sounds.loc[e.supporting]
    assert set(found.kind) == {"event"}
    assert 2.6 < found.start_s.min() < found.end_s.max() < 4.4
    assert found.low_hz.min() > 2000
    assert colour(e, 3.05, 4, 3500, 6000) > 0.5
    assert abs(colour(e, 3, 6, 0, 1200)) < 0.05
    assert abs(colour(e, 5, 5.7, 2500, 8000)) < 0.1


def test_the_bats_calls(shared):
    e = aw.explain(shared / "field/horseshoe_bat.wav", real_models.batdetect2())
    assert e.label == real_models.BAT
    assert e.sounds.kind[1] == "event"
    assert 60_000 < e.sounds.low_hz[1] < e.sounds.high_hz[1] < 95_000
    assert e.findings.p_without < 0.3 < 0.5 < e.findings.p_alone
    calls = e.box(0, 1, 75_000, 86_000) & (e.spectrogram > np.quantile(e.spectrogram, 0.98))
    assert e.influence[calls].mean() > 0.4
    assert abs(colour(e, 0, 1, 95_000, 128_000)) < 0.05


@pytest.mark.parametrize("start", [0, 0.55, 1.3, 2.04])
def test_the_wake_word_at_every_position(shared, start):
    word, sr = soundfile.read(shared / "field/hey_mycroft.wav", dtype="float32")
    samples = 0.003 * np.random.default_rng(0).standard_normal(3 * sr, np.float32)
    samples[round(start * sr) :][: len(word)] += word
    e = aw.explain(samples, real_models.openwakeword(), sr=sr)
    found = e.sounds.loc[e.supporting]
    assert start - 0.1 < found.start_s.min() < found.end_s.max() < start + 1
    assert e.findings.p_without < 0.01 < 0.99 < e.findings.p_alone
    word = e.box(start, start + 1, 0, sr)
    assert e.influence[word].sum() > 0.9 * np.abs(e.influence).sum()


def test_one_clocks_ticks_have_one_colour(shared, yamnet):
    e = aw.explain(shared / "esc10/audio/1-35687-A-38.ogg", yamnet, coi="Tick")
    loudness = e.spectrogram[20:].mean(axis=0)
    ticks = np.flatnonzero(loudness > np.quantile(loudness, 0.97))
    assert len(set(ticks // 96)) >= 4
    assert e.influence[20:, ticks].mean(axis=0).min() > 0.2
