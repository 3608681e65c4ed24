"""The picture: the probes' evidence, in the sounds whose own scores bear it out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ....arrays import Floats
from ...explanation import Explanation
from ...results import NEUTRAL
from ...target import moved
from .cutting import Pieces, Sound
from .scene import Texture

_SUPPORT = 0.15  # the share at which a sound takes its full colour
_OPPOSITION = 0.4
_TRACE = 0.03  # what is left of the evidence elsewhere: too little to see
_AT_LEAST = 0.5  # of its share of the strongest's colour, where the probes missed a sound
_ABSENT = 0.05


@dataclass(frozen=True, eq=False)
class Cut:
    """The sounds of a range, in any order, and what is known of them."""

    pieces: Pieces
    sounds: Sequence[Sound]
    shares: Floats
    influence: Floats
    """(frames, rows), from -1 to 1."""
    supporting: Sequence[int]
    """Places in `sounds`."""
    opposing: Sequence[int]


def sketch(pieces: Pieces, most: int, e: Explanation, activity: Floats) -> Cut:
    """A coarse cut by the probes alone, to show while the rest is worked out."""
    sounds = pieces.kinds(most)
    credit = np.array([sound.evidence * sound.mass for sound in sounds])
    shares = credit / (np.abs(credit).sum() + 1e-30)
    evidence = (pieces.cells * pieces.scene.shares).sum(axis=0) * _presence(e, activity**2)
    strength = moved(e.target.probability(e.window_scores).max())
    supporting = np.flatnonzero(shares > _SUPPORT).tolist()
    return Cut(pieces, sounds, shares, _colours(evidence) * float(strength), supporting, [])


def painted(
    pieces: Pieces, sounds: Sequence[Sound], shares: Floats, e: Explanation, changes: Floats
) -> Floats:
    """(frames, rows). `changes` are the most that any sound moves each window's score."""
    scene, shares = pieces.scene, shares * (np.abs(shares) >= NEUTRAL / 2)
    if not shares.any():
        return np.zeros_like(scene.peak)
    gates = np.clip([shares / _SUPPORT, -shares / _OPPOSITION], 0, 1)
    signs, strongest = np.sign(shares), max(shares.max(), -shares.min())
    evidence = np.array([sound.evidence for sound in sounds])
    lacking = np.maximum(_AT_LEAST * np.abs(shares) / strongest - signs * evidence, 0)
    tables = np.array([*(_TRACE + (1 - _TRACE) * gates), signs * lacking], np.float32)
    maps = np.stack([pieces.spread(sounds, table) for table in tables], axis=1)
    picture = np.zeros_like(scene.peak)
    layers = slice(Texture.FLOOR), slice(Texture.FLOOR, None)
    for textures, values, width in zip(layers, maps, (1, 3), strict=True):
        rising, falling, missed = (scene.blur(x, width, width) for x in values)
        held = scene.shares[textures]
        own = (pieces.cells[textures] * held).sum(axis=0) + missed * held.sum(axis=0)
        picture += own * np.where(own > 0, rising, falling)
    return _colours(picture * _presence(e, changes))


def _presence(e: Explanation, values: Floats) -> Floats:
    """(frames, 1): 1 in and next to the windows with a fair value, and a trace far from them."""
    present = ndimage.maximum_filter1d(values / (_ABSENT * values.max() + 1e-30), 3)
    middles = [window.first + window.frames / 2 for window in e.windows]
    frames = np.arange(e.patches[0].frames.start, e.patches[-1].frames.stop)
    return np.asarray(np.interp(frames, middles, np.clip(present, _TRACE, 1)), np.float32)[:, None]


def _colours(picture: Floats) -> Floats:
    return np.asarray(
        np.tanh(1.5 * picture / max(np.abs(picture).max(), 1e-9)) / np.tanh(1.5), "f4"
    )
