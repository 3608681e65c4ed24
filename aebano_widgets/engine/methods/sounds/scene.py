"""What can be heard in a range without a model: how much of each cell is of each texture."""

from dataclasses import dataclass
from enum import IntEnum
from typing import cast

import numpy as np
from scipy import ndimage
from scipy.special import expit

from ....arrays import Array, Floats, Ints, Mask
from ....audio.separation import Separation

ROWS = 64
"""A front end's bands are pooled into at most this many rows."""

_FRAME_S = 0.01  # sizes below are in frames of this length, or the front end's if shorter
_RANGE = 1e-8  # of the loudest cell: what is weaker stands out from nothing


class Texture(IntEnum):
    """The first four lie in the events layer, and the last two in the background."""

    PITCHED = 0
    NOISY = 1
    SWELL = 2
    """Wide and slow, as a wave or a passing car."""
    TONE = 3
    FLOOR = 4
    SILENCE = 5


@dataclass(frozen=True, eq=False)
class Scene:
    """Maps are (frames, rows). Levels are in nepers, of 8.7 dB."""

    rows: Ints
    """(bands,) the row of each band."""
    pace: float
    """Frames in 10 ms, at most 1."""
    shares: Floats
    """(textures, frames, rows), which sum to 1."""
    peak: Floats
    """How far a cell stands above the floor, the tones and the swell."""
    swell: Floats
    """How far the swell stands above the floor and the tones."""
    apart: Mask
    """Where the events layer outweighs the floor."""
    silent: Mask
    """(frames,)"""
    bare: Mask
    """(frames,) where there is sound, but no background behind it."""

    @property
    def nbytes(self) -> int:
        return self.shares.nbytes + 2 * self.peak.nbytes

    def in_bands(self, values: Array) -> Array:
        """(..., bands) from (..., rows)."""
        same = len(self.rows) == values.shape[-1]
        return values if same else cast(Array, values.take(self.rows, axis=-1))

    def blur(self, values: Floats, frames: float, rows: float) -> Floats:
        return _blur(values, frames * self.pace, rows)


def listen(separation: Separation, power: Floats) -> Scene:
    """The scene of a range, given the (frames, bands) power of its own sound."""
    frontend, count = separation.frontend, power.shape[1]
    pace = min(1, _FRAME_S / frontend.frame_s)
    # A row of a linear spectrogram widens with its frequency, as a mel band does.
    places = (np.arange(count) / count) ** (0.5 if frontend.analysis.filters is None else 1)
    rows = np.arange(count) if count <= ROWS else (places * ROWS).astype(int)
    _, starts, rows = np.unique(rows, return_index=True, return_inverse=True)
    sound, events, background = (
        np.add.reduceat(x, starts, axis=1) if count > ROWS else x
        for x in (power, separation.power("events"), separation.power("background"))
    )
    silent, bare = _silent_and_bare(separation)
    least = np.float32(_RANGE * sound.max() + 1e-30)

    def blur(values: Floats, frames: float, rows: float) -> Floats:
        return _blur(values, frames * pace, rows)

    def slowly(values: Floats) -> Floats:
        return np.asarray(ndimage.uniform_filter1d(values, round(200 * pace) + 1, axis=0))

    heard = (~silent[:, None]).astype(np.float32)
    floor = np.exp(slowly(np.log(background + least) * heard) / (slowly(heard) + 1e-6))
    tones = _lasting(events, ~(silent | bare), pace)
    tones *= tones > 0.3 * floor
    above = np.log((sound + least) / (floor + tones)) / 2 * heard
    size = round(70 * pace) + 1, round(7 * sound.shape[1] / ROWS) + 1
    swell = np.maximum(blur(ndimage.grey_opening(blur(above, 3, 1), size), 5, 1), 0)
    peak = blur(above, 1.5, 0.7) - swell

    event = expit(5 * (0.6 * peak + 0.4 * blur(peak, 5, 4) - 0.4))
    held = blur(above, 3, 0)
    pitched = expit(20 * (blur(np.abs(held - blur(held, 0, 2)), 3, 3) - 0.2))
    swelling = expit(7 * (swell - 0.3)) * (1 - event)
    rest = 1 - event - swelling
    toned = np.minimum(2 * tones / (tones + floor), 1)
    parts = [event * pitched, event * (1 - pitched), swelling, rest * toned, rest * (1 - toned)]
    shares = np.stack([*(part * heard for part in parts), np.broadcast_to(1 - heard, sound.shape)])
    apart = blur(events, 1, 0) > floor + 3 * tones
    return Scene(rows, pace, shares, peak, swell, apart, silent, bare)


def _blur(values: Floats, frames: float, rows: float) -> Floats:
    sigmas = frames, rows * values.shape[1] / ROWS
    return np.asarray(ndimage.gaussian_filter(values, sigmas, mode="nearest", truncate=3))


def _silent_and_bare(separation: Separation) -> tuple[Mask, Mask]:
    """The frames whose middle is digital silence or past the end, and those with no background."""
    a, sound = separation.frontend.analysis, separation.sound
    middles = np.asarray(separation.frames) * a.hop + a.offset + len(a.window) // 2
    at = np.clip(middles - sound.first, 0, len(separation.fill) - 1)
    silent = (separation.fill[at] != 0) | (middles >= sound.n_samples + a.hop)
    return silent, ~silent & (separation.background[at] == 0)


def _lasting(events: Floats, heard: Mask, pace: float) -> Floats:
    """The power that the events layer holds nearly all the time, in stretches of about 10 s."""
    lasting = np.zeros_like(events)
    count = max(1, round(len(events) / pace / 1000))
    for frames in np.array_split(np.arange(len(events)), count):
        if len(frames := frames[heard[frames]]):
            lasting[frames] = np.quantile(events[frames[:: 1 + len(frames) // 200]], 0.15, axis=0)
    return lasting
