"""The demo scene: a dog, a rooster and a clock, synthesised, at known times and frequencies."""

from dataclasses import dataclass

import numpy as np
from numpy.random import RandomState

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


# Patches 1 and 3 hold parts of two sounds, so an explanation has something to tell apart.
EVENTS = (
    Event("dog", 0.2, 1.39, 200, 4000),
    Event("rooster", 1.5, 3.28, 500, 5000),
    Event("clock_tick", 3.55, 4.65, 800, 7000),
)


def scene() -> Floats:
    """4.8 s of mono float32 samples at `SR`, the same every time."""
    random = RandomState(0)
    samples = np.asarray(3e-4 * random.standard_normal(_SAMPLES), np.float32)
    for event, make in zip(EVENTS, (_barks, _crow, _ticks), strict=True):
        first, stop = round(event.start_s * SR), round(event.end_s * SR)
        samples[first:stop] += make(np.arange(stop - first) / SR, event, random)
    return samples


def _barks(time: Floats, event: Event, random: RandomState) -> Floats:
    since = time % 0.4
    pitch = np.interp(since, [0, 0.05, 0.11, 0.24], [250, 440, 490, 250])
    loudness = np.interp(since, [0, 0.055, 0.12, 0.18, 0.24], [0, 1, 0.33, 0.11, 0])
    sound = loudness * _voice(pitch, 0.08, random)
    return 0.7 * _coloured(sound, event, [-22, -4, -9, -3, -12, -19, -27], 0.06, 0.08, random)


def _crow(time: Floats, event: Event, random: RandomState) -> Floats:
    # Cock-a-doodle-doo: three short notes, then a long one that sags. (seconds, Hz, loudness)
    notes = [
        (0.00, 555, 0.00), (0.03, 655, 0.85), (0.15, 655, 0.85), (0.18, 545, 0.14),
        (0.22, 545, 0.14), (0.25, 730, 0.70), (0.37, 730, 0.70), (0.40, 610, 0.14),
        (0.44, 810, 0.90), (0.60, 810, 0.90), (0.64, 675, 0.14), (0.70, 810, 1.00),
        (1.00, 820, 1.00), (1.40, 745, 0.80), (1.55, 685, 0.40), (1.65, 560, 0.00),
    ]  # fmt: skip
    seconds, hz, loudness = np.transpose(notes)
    sound = np.interp(time, seconds, loudness) * _voice(np.interp(time, seconds, hz), 0.04, random)
    return 0.7 * _coloured(sound, event, [-29, -7, -4, -9, -3, -28, -14], 0.1, 0.027, random)


def _ticks(time: Floats, event: Event, random: RandomState) -> Floats:
    beat, since = np.divmod(time, 0.47)
    # Each beat is the escapement's release and then its catch; a tock is softer than a tick.
    strikes = np.interp(since, [0, 0.001, 0.007, 0.008], [0, 0.33, 0.33, 1])
    loudness = strikes * np.exp(-np.maximum(since - 0.008, 0) / 0.007) * np.where(beat % 2, 0.55, 1)
    sound = loudness * random.standard_normal(len(time))
    return 0.3 * _coloured(sound, event, [-7, -16, -27, -6, -16, -26, -2], 0.09, 0.014, random)


def _voice(pitch: Floats, jitter: float, random: RandomState) -> Floats:
    """Eight harmonics of `pitch` (Hz at each sample), made hoarse by `jitter`, with some breath."""
    knots = np.arange(0, len(pitch) + 40, 40)
    wobble = np.interp(np.arange(len(pitch)), knots, random.standard_normal(len(knots)))
    phase = 2 * np.pi * np.cumsum(pitch * (1 + jitter * wobble)) / SR
    harmonics = np.sin(np.arange(1, 9)[:, None] * phase).sum(0)
    return np.asarray(harmonics + 0.5 * random.standard_normal(len(pitch)))


def _coloured(
    sound: Floats, event: Event, db: list[float], echo: float, decay_s: float, random: RandomState
) -> Floats:
    """The sound in a room, with gains of `db` across the event's band, at a peak of 1."""
    size = 36_000
    room = echo * random.standard_normal(6000) * np.exp(-np.arange(6000) / (decay_s * SR))
    room[0] = 1
    low, high = event.low_hz, event.high_hz
    knots = [low / 2, *np.geomspace(low, high, len(db)), high * 1.14]
    gain = 10 ** (np.interp(np.fft.rfftfreq(size, 1 / SR), knots, [-70, *db, -70]) / 20)
    heard = np.fft.irfft(np.fft.rfft(sound, size) * np.fft.rfft(room, size) * gain)[: len(sound)]
    heard *= np.minimum(1, np.arange(len(sound))[::-1] / 800)
    return np.asarray(heard / np.abs(heard).max())
