"""What the world does to a recording: the changes that `aw.robustness` sweeps."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy  # which loads scipy.signal, half a second's work, only when it is used

from ..arrays import Floats

_FILTER_ORDER = 8
_JOIN_S = 0.005
_EVEN_S = 0.5
"""The reverberation time at which a room's tail has as much energy as the direct sound."""
_OCTAVES = [125 * 2.0**n for n in range(-5, 12)]
_HALF_OCTAVES = sorted(_OCTAVES + [1.5 * hz for hz in _OCTAVES])
_SECONDS = [float(f"{digit}e{power}") for power in range(-3, 4) for digit in (1, 2, 5)]


@dataclass(frozen=True, eq=False)
class Original:
    """A clip, and what is needed to change it."""

    samples: Floats
    sr: int
    noise: Floats | None = None
    """To add in place of white noise."""
    seed: int = 0


@dataclass(frozen=True)
class Change:
    """One kind of change, by an amount in `unit`."""

    title: str
    unit: str
    apply: Callable[[Original, float], Floats]
    amounts: Callable[[float, float], list[float]]
    """The default ones, for a model's highest frequency in Hz and its window in seconds."""
    allowed: Callable[[float, int], bool]
    """Whether an amount makes sense at a sample rate."""
    limits: str
    falls: bool = False
    """Whether a lower amount is the harsher."""

    def harshness(self, amount: float) -> float:
        return -amount if self.falls else abs(amount)

    def text(self, amount: float) -> str:
        """Such as "2 kHz" or "-6 dB"."""
        if self.unit == "Hz" and amount >= 1000:
            return f"{amount / 1000:g} kHz"
        sign = "+" if self.unit == "dB" and amount > 0 else ""
        return f"{sign}{amount:g} {self.unit}"


def _rms(samples: Floats) -> float:
    return float(samples.std(dtype=np.float64))


def _gain(original: Original, db: float) -> Floats:
    return np.asarray(original.samples * 10 ** (db / 20))


def _noise(original: Original, snr_db: float) -> Floats:
    n = len(original.samples)
    if original.noise is None:
        noise: Floats = np.random.default_rng(original.seed).standard_normal(n, np.float32)
    else:
        # From its first sound, or a short clip might get only the silence that leads up to it.
        noise = np.resize(original.noise[(original.noise != original.noise[0]).argmax() - 1 :], n)
    scale = _rms(original.samples) / (_rms(noise) or 1) * 10 ** (-snr_db / 20)
    return np.asarray(original.samples + (noise - noise.mean()) * scale)


def _filter(kind: str, original: Original, hz: float) -> Floats:
    # Run both ways, so that nothing is delayed.
    sections = scipy.signal.butter(_FILTER_ORDER, hz, kind, fs=original.sr, output="sos")
    settling = min(len(original.samples) - 1, int(10 * original.sr / hz))
    return np.asarray(scipy.signal.sosfiltfilt(sections, original.samples, padlen=settling))


def _reverb(original: Original, rt60: float) -> Floats:
    n = int(rt60 * original.sr)
    if n < 2:
        return original.samples
    response = np.random.default_rng(original.seed).standard_normal(n) * 10 ** (
        -3 * np.arange(n) / n
    )
    # A short tail colours a sound most, so it must be faint for the amounts to be in order.
    response *= rt60 / _EVEN_S / np.sqrt(np.sum(response**2))
    response[0] = 1
    # An offset is the recorder's, not the room's.
    offset = original.samples.mean()
    wet = scipy.signal.oaconvolve(original.samples - offset, response)[: len(original.samples)]
    return np.asarray(wet * _rms(original.samples) / (_rms(wet) or 1) + offset)


def _shift(original: Original, seconds: float) -> Floats:
    samples, steps = original.samples, round(seconds * original.sr)
    if not steps % len(samples):
        return samples
    # The end comes to lie against the start. Both fade to their common level, or that would click.
    edges = np.minimum(np.arange(len(samples)), np.arange(len(samples))[::-1])
    fade = np.sin(np.pi / 2 * np.minimum(edges / (_JOIN_S * original.sr), 1)) ** 2
    joined: Floats = samples + (1 - fade) * (samples.mean() - samples)
    return np.roll(joined, steps)


def _padding(original: Original, seconds: float) -> Floats:
    return np.pad(original.samples, (0, round(seconds * original.sr)))


def _last(count: int, ladder: list[float], below: float) -> list[float]:
    return [step for step in ladder if step < below][-count:]


def _cutoffs(octaves: int, halves: int, top_hz: float, _window_s: float) -> list[float]:
    return [*_last(octaves, _OCTAVES, 0.9 * top_hz), *_last(halves, _HALF_OCTAVES, 0.9 * top_hz)]


def _audible(hz: float, sr: int) -> bool:
    return 1 <= hz < sr / 2


_BAND = "from 1 Hz to below half the model's sample rate"
CHANGES = {
    "gain": Change(
        "Gain",
        "dB",
        _gain,
        lambda *_: [-40, -30, -20, -12, -6, 0, 6, 12, 20],
        lambda db, _: abs(db) <= 120,
        "from -120 to 120 dB",
    ),
    "noise": Change(
        "Noise",
        "dB SNR",
        _noise,
        lambda *_: [40, 30, 20, 10, 5, 0, -10],
        lambda db, _: abs(db) <= 120,
        "from -120 to 120 dB",
        falls=True,
    ),
    "low_pass": Change(
        "Low pass", "Hz", partial(_filter, "low"), partial(_cutoffs, 6, 4), _audible, _BAND, True
    ),
    "high_pass": Change(
        "High pass", "Hz", partial(_filter, "high"), partial(_cutoffs, 7, 2), _audible, _BAND
    ),
    "reverb": Change(
        "Reverberation",
        "s",
        _reverb,
        lambda *_: [0, 0.1, 0.2, 0.4, 0.8, 1.5, 3],
        lambda seconds, _: 0 <= seconds <= 30,
        "from 0 to 30 s",
    ),
    "shift": Change(
        "Time shift",
        "s",
        _shift,
        lambda _, window_s: [
            way * step for step in _last(4, _SECONDS, 0.7 * window_s) for way in (-1, 0, 1)
        ],
        lambda seconds, _: abs(seconds) <= 3600,
        "from -3600 to 3600 s",
    ),
    "padding": Change(
        "Silence added",
        "s",
        _padding,
        lambda _, window_s: [0, *_last(5, _SECONDS, 5.5 * window_s)],
        lambda seconds, _: 0 <= seconds <= 3600,
        "from 0 to 3600 s",
    ),
}
