"""A recording as two layers: its steady background, and the events and tones in front of it."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft, ndimage

from ..arrays import Floats, Mask
from ..threads import in_parallel
from .frontend import Frontend, hann
from .resynthesis import offset_of

_STRETCH_S = 10.0  # the floor is taken to be steady for about this long
_FADE_S = 1.0
_FRAME_S = 0.032
_TONE_FRAMES = 8  # as one frame, long enough to see between the harmonics of mains hum
_OVERLAP = 3
_QUANTILE = 0.2
_SMOOTHING = (5, 3)  # frames and bins
_NOISE_QUANTILE = 0.665  # that quantile of noise's smoothed power, over its mean
_FOREGROUND_DB = (4.0, 7.0)  # over the floor: where a cell begins to be foreground, and is wholly
_TONE = 6.0  # how many times its neighbours' power a steady bin needs to be a tone
_RIDGE = 0.1  # of its frequency: a narrower rise in the floor is foreground
_SILENCE = 1e-6  # of the peak: what is left of zeros after decoding and resampling
_DITHER = 5e-5
_SILENCE_S = 0.03
_ISLAND_S = 0.4  # a shorter sound amid digital silence has no background to measure
_BRIEF_S = 3.5  # so little sound may be one event from end to end
_CALM = 0.8  # of the spectrum: this much is at the floor in a pause, if there are pauses
_FILL_DB = -30.0  # the least that fills silence, against the rest of the clip
_FILL_OF_ZEROS = 3e-3


@dataclass(frozen=True)
class Backdrop:
    """Waveforms as long as the clip. Its events and tones are the clip minus `background`."""

    background: Floats
    """The clip with its foreground replaced by noise of the recording's own floor."""
    fill: Floats
    """What digital silence becomes when it is removed: that floor, continued. Zero elsewhere."""


def separate(samples: Floats, frontend: Frontend, *, always: bool = False) -> Backdrop:
    """The layers of mono samples at the front end's rate. A short sound with no pause has no
    background, unless its faintest level is `always` to be taken for one."""
    sr, n = frontend.sr, len(samples)
    samples = np.asarray(samples, np.float32)
    silent, islands = _silence(samples, sr)
    steady = ~(silent | islands)
    random = np.random.default_rng(0)
    noise = random.standard_normal(n, np.float32)
    background, fill = np.zeros((2, n), np.float32)
    # A front end with short frames is meant for quick sounds.
    length = min(round(_FRAME_S * sr), max(4 * frontend.hop, len(frontend.analysis.window), 96))
    length = _OVERLAP * fft.next_fast_len(length // _OVERLAP, real=True)
    borders = np.linspace(0, n, max(1, round(n / sr / _STRETCH_S)) + 1).astype(int)
    half = int(_FADE_S * sr / 2)
    parts = [slice(max(start - half, 0), min(stop + half, n)) for start, stop in pairwise(borders)]

    def stretch(part: slice) -> tuple[NDArray[np.complex64], tuple[Floats, Floats] | None]:
        hiss = _stft(noise[part], length)
        heard = steady[part].any()
        return hiss, _behind(
            samples[part], steady[part], hiss, length, sr, always
        ) if heard else None

    floor: Floats = np.zeros(length // 2 + 1, np.float32)
    for part, (hiss, found) in zip(parts, in_parallel(stretch, parts, fewest=1), strict=True):
        fade = np.ones(part.stop - part.start, np.float32)
        if part.start:
            fade[: 2 * half] = np.linspace(0, 1, 2 * half)
        if part.stop < n:
            fade[-2 * half :] = np.linspace(1, 0, 2 * half)
        if found:
            behind, floor = found
            background[part] += fade * behind
        if silent[part].any():
            fill[part] += fade * _istft(hiss * np.sqrt(floor), length, len(fade))
    background[islands] = 0
    background[silent] = samples[silent]
    if silent.any():
        power = np.square(samples).sum(dtype=np.float64) / max(n - silent.sum(), 1)
        fill += noise * np.float32(power**0.5 * 10 ** (_FILL_DB / 20) or _FILL_OF_ZEROS)
        fill *= silent
    return Backdrop(background, fill)


def _silence(samples: Floats, sr: int) -> tuple[Mask, Mask]:
    """Which samples are digital silence, and which are short sounds that border on it."""
    size = np.abs(samples)
    quiet = size <= _SILENCE * size.max(initial=0)
    if quiet.all():
        return quiet, ~quiet
    # A noise gate, or dither over zeros, leaves a step or two of 16-bit sound.
    block = max(round(_SILENCE_S * sr / 3), 1)
    starts = np.arange(0, len(samples), block)
    levels = np.sqrt(np.add.reduceat(np.square(samples), starts) / block)
    quiet |= np.repeat(levels < min(_DITHER, levels.max() / 100), block)[: len(samples)]
    silent = quiet & ~_short_runs(quiet, _SILENCE_S * sr)
    return silent, _short_runs(~silent, _ISLAND_S * sr if silent.any() else 0)


def _short_runs(mask: Mask, limit: float) -> Mask:
    """The mask's runs of fewer than `limit` samples."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
    steps = np.zeros(len(mask) + 1, np.int8)
    steps[edges[edges[:, 1] - edges[:, 0] < limit]] = [1, -1]
    return np.cumsum(steps[:-1], dtype=np.int8).astype(bool)


def _behind(
    samples: Floats, steady: Mask, hiss: NDArray[np.complex64], length: int, sr: int, always: bool
) -> tuple[Floats, Floats] | None:
    """One stretch's background, and the power of its floor in each bin; None if it has none."""
    offset = samples[steady].mean()
    samples = samples - offset * steady
    spectrum = _stft(samples, length)
    power = _smooth(spectrum.real**2 + spectrum.imag**2)
    covered = _frames(steady, length).mean(axis=1)
    whole = ndimage.minimum_filter1d(covered, _SMOOTHING[0], mode="nearest")
    rows = np.flatnonzero(whole >= whole.max())
    floor = np.quantile(power[rows[:: 1 + len(rows) // 256]], _QUANTILE, axis=0) / _NOISE_QUANTILE
    brief = steady.sum() < _BRIEF_S * sr and not offset_of(samples[steady] + offset)
    if brief and not always and _calm(power[rows], floor) < _CALM:
        return None
    floor, tones = _under_tones(samples[steady], floor, length, sr)
    floor = _without_ridges(floor)
    low, high = _FOREGROUND_DB
    over = 10 * np.log10((power + np.float32(1e-30)) / (floor + np.float32(1e-30)))
    kept = np.clip((high - over) / (high - low), 0, 1)
    kept[:, tones] = 0
    spectrum *= kept
    spectrum += hiss * np.sqrt(floor * (1 - kept**2))
    return _istft(spectrum, length, len(samples)) + offset, floor


def _calm(power: Floats, floor: Floats) -> float:
    """The share of the spectrum, by octaves, that is at the floor in the calmest frames."""
    weights = (floor > 1e-7 * floor.max()) / (np.arange(len(floor)) + 10)
    reach = 10 ** (_FOREGROUND_DB[0] / 10)
    near = (power < floor * reach) & (power > floor / reach)
    return float(np.quantile(near @ weights, 0.85) / (weights.sum() or 1))


def _under_tones(samples: Floats, floor: Floats, length: int, sr: int) -> tuple[Floats, Mask]:
    """The floor without steady tones, and the bins that those tones reach."""
    factor = min(_TONE_FRAMES, len(samples) // (6 * length))
    if factor < 1:
        return floor.astype(np.float32), np.zeros(len(floor), bool)
    frames = sliding_window_view(samples, factor * length)[:: factor * length // 2]
    power = np.abs(fft.rfft(frames * _window(factor * length))) ** 2
    lasting = np.quantile(power, 0.25, axis=0)
    around = ndimage.median_filter(lasting, 17, mode="mirror")
    peaks = np.where(lasting > _TONE * around, lasting, 0)
    peaks[: int(30 * factor * length / sr) + 1] = 0  # below hearing it is drift
    bins = np.rint(np.arange(len(lasting)) / factor).astype(int).clip(max=len(floor) - 1)
    # A quarter of noise's values lie below 0.288 of its mean.
    between = np.bincount(bins, around) / np.bincount(bins) / 0.288
    leakage = 1 / (1 + np.abs(np.arange(-32, 33) / 1.1) ** 6)
    reach = ndimage.convolve1d(np.bincount(bins, peaks) / factor, leakage, mode="constant")
    tones = reach > between
    if tones.any() and not tones.all():
        beside = np.interp(np.arange(len(floor)), np.flatnonzero(~tones), floor[~tones])
        between = np.minimum(between, beside)
    return np.where(tones, np.minimum(between, floor), floor).astype(np.float32), tones


def _without_ridges(floor: Floats) -> Floats:
    """Calls at one pitch, with their echoes, can fill nearly all the time at that pitch."""
    bins = np.arange(len(floor))
    around = np.rint(bins[:, None] * np.linspace(1 - _RIDGE, 1 + _RIDGE, 15)).astype(int)
    usual = np.median(floor[around.clip(max=bins[-1])], axis=1)
    return np.asarray(np.minimum(floor, 1.2 * usual))


def _smooth(power: Floats) -> Floats:
    # Not a running sum, whose rounding would leak loud cells into quiet ones.
    for axis, size in enumerate(_SMOOTHING):
        power = ndimage.correlate1d(power, np.full(size, 1 / size), axis, mode="nearest")
    return power


def _window(length: int) -> Floats:
    """Scaled so that white noise has its variance as the mean power of every bin."""
    window = hann(length)
    return np.asarray(window / np.linalg.norm(window), np.float32)


def _frames(samples: Floats | Mask, length: int) -> Floats:
    hop = length // _OVERLAP
    padded = np.pad(samples, (length - hop, length - hop + -len(samples) % hop))
    return np.asarray(sliding_window_view(padded, length)[::hop])


def _stft(samples: Floats, length: int) -> NDArray[np.complex64]:
    return np.asarray(fft.rfft(_frames(samples, length) * _window(length)))


def _istft(spectrum: NDArray[np.inexact], length: int, n_samples: int) -> Floats:
    hop = length // _OVERLAP
    thirds = (fft.irfft(spectrum, length) * (_window(length) * hop)).reshape(-1, _OVERLAP, hop)
    count = len(thirds) - _OVERLAP + 1
    samples = sum(thirds[_OVERLAP - 1 - i :, i][:count] for i in range(_OVERLAP))
    return np.ravel(samples)[:n_samples]
