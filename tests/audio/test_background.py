import numpy as np
import pytest
from planted import SR, db

from aebano_widgets.audio.background import separate
from aebano_widgets.audio.frontends import WaveformGrid


def layers(samples, sr=SR):
    return separate(samples.astype(np.float32), WaveformGrid.fit(sr, None))


def noise(seconds, sr=SR):
    return 0.01 * np.random.default_rng(1).standard_normal(int(seconds * sr))


def sine(hz, seconds, sr=SR):
    return np.sin(2 * np.pi * hz * np.arange(int(seconds * sr)) / sr)


def test_steady_noise_and_an_offset_are_all_background():
    samples = noise(25) + 0.2
    assert db(samples - layers(samples).background) < db(noise(25)) - 20


@pytest.mark.parametrize("sr", [2_000, SR, 384_000])
def test_an_event_gives_way_to_the_floor(sr):
    samples = noise(3, sr)
    samples[sr : sr + sr // 2] += 30 * noise(0.5, sr)[::-1]
    during = layers(samples, sr).background[sr : sr + sr // 2]
    assert db(during) == pytest.approx(db(noise(3, sr)), abs=1.5)


@pytest.mark.parametrize("pitches", [[1000], [50, 100, 150, 200, 250]])
def test_steady_tones_leave_the_background(pitches):
    background = layers(noise(5) + sum(0.1 * sine(hz, 5) for hz in pitches)).background
    assert db(background) == pytest.approx(db(noise(5)), abs=1)
    assert all(abs(background @ sine(hz, 5)) * 2 / len(background) < 1e-3 for hz in pitches)


def test_the_floor_follows_a_long_recording():
    samples = noise(40) * np.repeat([1, 10], 20 * SR)
    assert db((samples - layers(samples).background)[25 * SR :]) < db(samples[25 * SR :]) - 20


def test_digital_silence_stays_zero_and_is_filled_with_the_floor():
    found = layers(np.concatenate([noise(2), np.zeros(SR)]))
    assert not found.background[2 * SR :].any()
    assert not found.fill[: 2 * SR].any()
    assert db(found.fill[2 * SR :]) == pytest.approx(db(noise(2)), abs=1)


def test_a_beep_amid_digital_silence_is_an_event():
    assert db(layers(np.pad(sine(440, 0.2), SR)).background) < -100


@pytest.mark.parametrize("length", [0, 1, 5, 300, 4000])
def test_clips_of_a_few_samples_or_of_zeros(length):
    for samples in (noise(1)[:length], np.zeros(length)):
        found = layers(samples)
        assert found.background.shape == found.fill.shape == (length,)
        assert np.isfinite(found.background).all()
        assert found.fill.any() == (length > 0 and not samples.any())


def cry(seconds):
    """A harmonic call that swells, glides and dies away, with no pause around it."""
    t = np.arange(int(seconds * SR)) / SR
    phase = 2 * np.pi * (500 * t + 60 * t**2)
    breath = 20 * noise(seconds)
    return 0.1 * np.hanning(len(t)) * (breath + sum(np.sin(n * phase) for n in range(1, 9)))


@pytest.mark.parametrize("padding", [0, 3 * SR])
def test_a_closely_trimmed_event_has_no_background(padding):
    assert db(layers(np.pad(cry(1.5), (0, padding))).background) < -100


def test_a_floor_can_be_asked_for_all_the_same():
    found = separate(cry(1.5).astype(np.float32), WaveformGrid.fit(SR, None), always=True)
    assert -60 < db(found.background) < db(cry(1.5)) - 10


def test_a_short_clip_with_pauses_or_of_steady_noise_keeps_its_background():
    for samples in noise(1), noise(2) + np.pad(cry(1), SR // 2):
        assert db(layers(samples).background) == pytest.approx(db(noise(1)), abs=1.5)
