"""The picture: the probes' evidence, in the sounds whose own scores bear it out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ....arrays import Floats
from ...explanation import Explanation
from ...results import NEUTRAL
from ...target import moved
from .cutting import Cutter, Sound
from .pieces import Pieces
from .scene import Texture
from .trial import Verdict

OPPOSES = -0.1
"""The share below which a sound counts as opposing."""

_SUPPORT = 0.15
_BYSTANDER = 0.04  # of the largest change that any sound makes: a smaller one is not painted
_MATTERS = 0.1  # how much more it takes for full colour
_CONTRARY = 0.6  # the colour left to evidence that goes against its sound's share
_SLIGHT = 0.12  # the colour left to a sound whose share is neutral
_AMBIENCE = 0.4  # the share at which a background outside the supporting set has full colour
_SETTING = 0.08  # the colour left to a background that only sets the stage
_TRACE = 0.015  # what is left of the evidence elsewhere: too little to see
_AT_LEAST = (0.12, 0.5)  # of its share: the colour of support or opposition that the probes missed
_SMALL = 400  # cells: the probes are too coarse to place a sound of fewer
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


def sketch(cutter: Cutter, cells: Floats, most: int, e: Explanation, activity: Floats) -> Cut:
    """A coarse cut by the probes alone, to show while the rest is worked out."""
    pieces, sounds = cutter.pieces, cutter.kinds(most)
    credit = np.array([sound.evidence * sound.mass for sound in sounds])
    shares = credit / (np.abs(credit).sum() + 1e-30)
    evidence = (cells * pieces.scene.shares).sum(axis=0) * _presence(e, activity**2)
    strength = moved(e.target.probability(e.window_scores).max())
    supporting = np.flatnonzero(shares > _SUPPORT).tolist()
    return Cut(pieces, sounds, shares, _colours(evidence) * float(strength), supporting, [])


def painted(
    pieces: Pieces,
    cells: Floats,
    verdicts: Sequence[Verdict],
    shares: Floats,
    supporting: Sequence[int],
    e: Explanation,
) -> Floats:
    """(frames, rows), from the (textures, frames, rows) evidence in `cells`."""
    scene, sounds = pieces.scene, [v.sound.pieces for v in verdicts]
    if np.abs(shares).max() < NEUTRAL:
        return np.zeros_like(scene.peak)
    layers = slice(Texture.FLOOR), slice(Texture.FLOOR, None)
    held = np.stack([scene.shares[textures].sum(axis=0) for textures in layers])
    own = np.stack([(cells * scene.shares)[textures].sum(axis=0) for textures in layers])
    own /= np.abs(own.sum(axis=0)).max() + np.float32(1e-30)
    opposing = [n for n in range(len(shares)) if shares[n] < OPPOSES]
    opposing = [n for n in opposing if verdicts[n].sound.kind != "background"]
    for n in (*supporting, *opposing):
        weights = held * pieces.mask(sounds[n])
        mean = np.vdot(own, weights) / (np.vdot(held, weights) + 1e-9)
        least = _AT_LEAST[int(shares[n] < 0)] * shares[n] / np.abs(shares).max()
        small = np.clip(2 - weights.sum() / (_SMALL * scene.pace), 0, 1)
        if shares[n] < 0:
            # The probes can miss opposition of any size, which the sound's own scores have shown.
            least, small = least * max(small, 0.5), 1
        own += small * (least - mean) * (mean * least < least**2) * weights
    tables = _gates(verdicts, shares, supporting)
    picture = np.zeros_like(scene.peak)
    for values, *gate in zip(own, *(pieces.spread(sounds, x) for x in tables), strict=True):
        picture += values * np.where(values > 0, *(scene.blur(x, 3, 2) for x in gate))
    return _colours(picture * _presence(e, np.max([v.changes for v in verdicts], axis=0)))


def _gates(verdicts: Sequence[Verdict], shares: Floats, supporting: Sequence[int]) -> Floats:
    """(2, sounds): how much shows of the evidence for the class in each, and of that against."""
    most = np.array([v.changes.max() for v in verdicts])
    gates = np.tile(np.clip((most / most.max() - _BYSTANDER) / _MATTERS, 0, 1), (2, 1))
    gates[0] *= np.where(shares < -NEUTRAL, _CONTRARY * np.clip(1 - shares / OPPOSES, 0, 1), 1)
    gates[1, shares > NEUTRAL] *= _CONTRARY
    # One faint tick of many has a neutral share too, but the probes find it as telling as the rest.
    found = np.maximum([v.sound.evidence for v in verdicts], 0)
    telling = np.maximum(np.abs(shares) / NEUTRAL, found / (found.max() + 1e-30))
    slight = np.clip(telling**4, _SLIGHT, 1)
    gates[0] *= np.where(np.isin(range(len(shares)), supporting), 1, slight)
    ambient = any(verdicts[n].sound.kind == "background" for n in supporting)
    for n, v in enumerate(verdicts):
        if v.sound.kind == "background":
            gates[0, n] *= max(v.sufficiency, _SETTING)
            gates[0, n] *= 1 if ambient else np.clip(shares[n] / _AMBIENCE, 0, 1) ** 3
    return np.asarray(_TRACE + (1 - _TRACE) * gates * (shares != 0), np.float32)


def _presence(e: Explanation, values: Floats) -> Floats:
    """(frames, 1): 1 in and next to the windows with a fair value, and a trace far from them."""
    present = ndimage.maximum_filter1d(values / (_ABSENT * values.max() + 1e-30), 3)
    middles = [window.first + window.frames / 2 for window in e.windows]
    frames = np.arange(e.patches[0].frames.start, e.patches[-1].frames.stop)
    return np.asarray(np.interp(frames, middles, np.clip(present, _TRACE, 1)), np.float32)[:, None]


def _colours(picture: Floats) -> Floats:
    return np.asarray(
        np.tanh(1.2 * picture / max(np.abs(picture).max(), 1e-9)) / np.tanh(1.2), "f4"
    )
