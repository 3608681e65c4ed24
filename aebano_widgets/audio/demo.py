"""The demo scene: a dog, a rooster and a clock, synthesised, at known times and frequencies."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats

SR = 16_000
_SAMPLES = 5 * 15_360 + 240  # five whole patches of VGGish or YAMNet


@dataclass(frozen=True)
class Event:
    """A sound of the scene, by the bundled classifier's label, and the box that holds it."""

    label: str
    start_s: float
    end_s: float
    low_hz: float
    high_hz: float


EVENTS = (
    Event("dog", 0.1, 0.9, 250, 2500),
    Event("rooster", 1.1, 2.85, 450, 4000),
    Event("clock_tick", 3.05, 4.7, 1500, 7000),
)


def scene() -> Floats:
    """4.8 s of mono float32 samples at `SR`, the same every time."""
    random = np.random.RandomState(0)
    samples: Floats = 3e-4 * random.standard_normal(_SAMPLES)
    for event, make, peak in zip(EVENTS, (_barks, _crow, _ticks), (0.7, 0.5, 0.3), strict=True):
        first, stop = round(event.start_s * SR), round(event.end_s * SR)
        sound = _in_room(make(np.arange(stop - first) / SR, random), event, random)
        samples[first:stop] += peak * sound / np.abs(sound).max()
    return samples.astype(np.float32)


def _barks(time: Floats, random: np.random.RandomState) -> Floats:
    since = time % 0.4
    pitch = np.interp(since, [0, 0.03, 0.08, 0.2], [300, 520, 500, 280])
    loudness = np.interp(since, [0, 0.015, 0.07, 0.13, 0.2], [0, 1, 0.8, 0.2, 0])
    formants = [(550, 200, 1.0), (1100, 250, 0.8), (1800, 300, 0.3)]
    return loudness * _voice(pitch, formants, 0.1, 0.5, random)


def _crow(time: Floats, random: np.random.RandomState) -> Floats:
    # Cock-a-doodle-doo: three short notes, then a long one that sags. (seconds, Hz, loudness)
    notes = [
        (0.00, 430, 0.0), (0.03, 520, 0.5), (0.13, 540, 0.5), (0.17, 470, 0.03),
        (0.21, 580, 0.7), (0.33, 610, 0.7), (0.37, 520, 0.05), (0.41, 640, 0.9),
        (0.56, 680, 0.9), (0.60, 570, 0.15), (0.66, 690, 1.0), (1.00, 700, 1.0),
        (1.35, 660, 0.8), (1.52, 580, 0.4), (1.62, 450, 0.0),
    ]  # fmt: skip
    seconds, hz, loudness = np.transpose(notes)
    formants = [(700, 250, 0.4), (1400, 300, 1.0), (2100, 300, 0.7), (3200, 500, 0.25)]
    voice = _voice(np.interp(time, seconds, hz), formants, 0.012, 0.08, random)
    return np.interp(time, seconds, loudness) * voice


def _ticks(time: Floats, random: np.random.RandomState) -> Floats:
    beat, since = np.divmod(time, 0.48)
    tone = np.where(beat % 2, 0.82, 1.0)  # the tock is lower than the tick
    ring = sum(np.sin(2 * np.pi * hz * tone * since) for hz in (2300, 3400, 4900, 6100))
    strike = random.standard_normal(len(time)) * np.exp(-since / 0.004)
    return np.asarray(strike + 0.2 * ring * np.exp(-since / 0.01))


def _voice(
    pitch: Floats,
    formants: Sequence[tuple[float, float, float]],
    jitter: float,
    rasp: float,
    random: np.random.RandomState,
) -> Floats:
    """Harmonics of an unsteady `pitch`, through formants of (Hz, width in Hz, gain)."""

    def wobble(every: int) -> Floats:
        knots = np.arange(0, len(pitch) + every, every)
        return np.interp(np.arange(len(pitch)), knots, random.standard_normal(len(knots)))

    numbers = np.arange(1, 9)[:, None]
    phase = 2 * np.pi * np.cumsum(pitch * (1 + jitter * wobble(40))) / SR
    gains = sum(gain / (1 + ((numbers * pitch - hz) / width) ** 2) for hz, width, gain in formants)
    return np.asarray((gains * np.sin(numbers * phase)).sum(0) * (1 + rasp * wobble(16)))


def _in_room(sound: Floats, event: Event, random: np.random.RandomState) -> Floats:
    """The sound with a short echo, kept to the event's band and faded out by its end."""
    size = 1 << 15
    echo = 0.03 * random.standard_normal(4000) * np.exp(-np.arange(4000) / 700)
    echo[0] = 1
    corners = np.array([0.8, 1, 1, 1.1]) * np.repeat([event.low_hz, event.high_hz], 2)
    band = np.interp(np.fft.rfftfreq(size, 1 / SR), corners, [0, 1, 1, 0])
    heard = np.fft.irfft(np.fft.rfft(sound, size) * np.fft.rfft(echo, size) * band)[: len(sound)]
    return heard * np.minimum(1, np.arange(len(sound))[::-1] / 400)
