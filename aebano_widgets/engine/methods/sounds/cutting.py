"""From a scene to sounds: pieces that are never divided, and a tree that groups the like ones."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
from scipy import ndimage

from ....arrays import Array, Floats, Ints, Mask
from .scene import ROWS, Scene, Texture

_FOREGROUND = 0.25
_CORE = 0.5  # of the height of the highest peak nearby
_ALIKE = 0.25
_SKIRT = 0.5
_SWELLING = 0.25
_LEAST_EVENT = 10.0  # in cells times nepers: less is a flicker of the background
_BACKGROUND_PARTS = 8
_STRETCH_FRAMES = 500
_SUPPORTS = 0.45
_KINDS = ("event", "event", "tone", "background", "silence")
_TOGETHER = 0.3  # how far a piece takes on the evidence of its whole event
_PITCH = np.array([2, 2, 3, 0.1, 0])  # how much pitch sets apart the pieces of each map
_EVENT_FRAMES = 50  # the spread in time of an event of nearly 2 s
_DULL = 0.15  # how much a split counts where there is no evidence


@dataclass(frozen=True, eq=False)
class Sound:
    kind: str
    pieces: Ints
    mass: float
    evidence: float
    """Its pieces' mean, with 1 for the range's strongest."""


class Pieces:
    """The peaks of the events, the swells, each tone, parts of the background, and silence."""

    def __init__(self, scene: Scene, evidence: Floats) -> None:
        """`evidence` is (textures, frames, rows)."""
        self.scene = scene
        maps = _maps(scene)
        starts = np.cumsum([0, *(ids.max() + 1 for ids in maps)])
        self._layer = np.repeat(np.arange(len(maps)), np.diff(starts))
        self.labels = np.empty((2, *scene.peak.shape), np.int32)
        """(2, frames, rows): the piece of each cell's events, and of its background."""
        for layer in reversed(range(len(maps))):
            into = self.labels if layer >= 3 else self.labels[0]
            np.copyto(into, maps[layer] + starts[layer], where=maps[layer] >= 0)

        shares, weighed = scene.shares, evidence * scene.shares
        sharp = shares[0] + shares[1]
        owned = [sharp * np.maximum(scene.peak, 0.1), *shares[2:]]
        owned[1] = owned[1] * 0.5
        owned[3] = (owned[3] + 0.05) * 0.15
        values = [(weighed[0] + weighed[1]) / (sharp + 1e-9), *evidence[2:]]
        frames, rows = np.indices(sharp.shape, np.float32)
        pitched = shares[Texture.PITCHED] / (sharp + 1e-9)
        columns = []
        for layer, (weight, value) in enumerate(zip(owned, values, strict=True)):
            ids = self.labels[int(layer >= 3)] - starts[layer]
            count = starts[layer + 1] - starts[layer]
            at = (ids >= 0) & (ids < count)
            ids, weight = ids[at], weight[at] + 1e-9
            sums = [weight * x[at] for x in (value, frames, rows / rows.shape[1], pitched)]
            columns.append([np.bincount(ids, x, count) for x in (weight, *sums)])
        self.mass, *sums = np.concatenate(columns, axis=1)
        value, time, pitch, tonal = sums / np.maximum(self.mass, 1e-30)

        events = _events(self.labels[0], self._layer, scene)

        def of_event(x: Floats) -> Floats:
            totals = np.bincount(events, self.mass)
            return np.asarray((np.bincount(events, self.mass * x) / (totals + 1e-30))[events])

        value = _TOGETHER * of_event(value) + (1 - _TOGETHER) * value
        solid = self.mass > 0.002 * self.mass.sum() / max(1, len(sharp) / scene.pace / 500)
        scale = max(np.abs(value[solid] if solid.any() else value).max(), 1e-9)
        self.cells, self.evidence = evidence / np.float32(scale), value / scale
        is_event = (self._layer < 2) & (self.mass > 0)
        best = self.evidence[is_event & solid].max(initial=0.4)
        self._supports = self.evidence > _SUPPORTS * best
        # Two sources that touch are told apart by their evidence.
        events = 2 * events + self._supports
        length = np.sqrt(of_event((time - of_event(time)) ** 2)) / scene.pace
        # What goes on for seconds is more likely several sources than one.
        whole = 1 / (1 + (length / _EVENT_FRAMES) ** 4)

        def of_source(x: Floats) -> Floats:
            return np.asarray(whole * of_event(x) + (1 - whole) * x)

        self._traits = np.stack(
            [
                1.5 * of_source(self.evidence),
                0.4 * self.evidence,
                of_event(pitch) * _PITCH[self._layer],
                0.6 * of_source(tonal) * (self._layer == 0),
                0.8 * (self._layer == 1),
                0.25 * np.log(length + 5) * (self._layer == 0),
            ]
        )
        self._events = events

    def sound(self, pieces: Ints) -> Sound:
        mass = self.mass[pieces]
        kind = _KINDS[np.bincount(self._layer[pieces], mass).argmax()]
        return Sound(kind, pieces, mass.sum(), float(mass @ self.evidence[pieces] / mass.sum()))

    def kinds(self, most: int) -> list[Sound]:
        """The coarsest cut: by kind, with the events that seem to support apart from the rest."""
        kind = np.maximum(self._layer, 1)
        keys = np.where(self.mass > 0, 2 * kind + (self._supports & (kind == 1)), -1)
        sounds = [self.sound(np.flatnonzero(keys == key)) for key in np.unique(keys[keys >= 0])]
        sounds.sort(key=lambda sound: -sound.evidence)
        if len(sounds) > most:
            sounds[most - 1 :] = [self.joined(sounds[most - 1 :])]
        return sounds

    def unlike(self, sound: Sound) -> tuple[float, list[Sound]]:
        """The sound in two parts that differ most, and how much that is worth."""
        mass = self.mass[sound.pieces]
        gain, side = max((_halve(x[sound.pieces], mass) for x in self._traits), key=lambda x: x[0])
        if not gain:
            return 0, []
        parts = [self.sound(sound.pieces[part]) for part in (side, ~side)]
        interest = _DULL + max(abs(part.evidence) for part in parts)
        return interest * gain / np.sqrt(sound.mass * self.mass.sum()), parts

    def suspect(self, sound: Sound) -> list[Sound]:
        """The sound's separate events with the least evidence, and then the rest; or nothing."""
        _, events = np.unique(self._events[sound.pieces], return_inverse=True)
        mass, evidence = self.mass[sound.pieces], self.evidence[sound.pieces]
        means = np.bincount(events, mass * evidence) / np.bincount(events, mass)
        gain, low = _halve(means[events], mass)
        return [self.sound(sound.pieces[part]) for part in (low, ~low)] if gain else []

    def alike(self, a: Sound, b: Sound) -> bool:
        """Whether a listener would give them one name: they sound alike, or are one event."""
        if a.kind != b.kind:
            return False
        a, b = sorted((a, b), key=lambda sound: sound.mass)
        shared = np.isin(self._events[a.pieces] // 2, self._events[b.pieces] // 2)
        means = [self._traits[2:, x.pieces] @ self.mass[x.pieces] / x.mass for x in (a, b)]
        near = np.linalg.norm(np.subtract(*means)) < _ALIKE
        return bool(near or self.mass[a.pieces] @ shared > a.mass / 2)

    def joined(self, sounds: Iterable[Sound]) -> Sound:
        return self.sound(np.concatenate([sound.pieces for sound in sounds]))

    def spread(self, sounds: Sequence[Sound], values: Array) -> Array:
        """(2, frames, rows) with each sound's value in its cells."""
        table = np.zeros(len(self.mass), values.dtype)
        for sound, value in zip(sounds, values, strict=True):
            table[sound.pieces] = value
        return cast(Array, table.take(self.labels))

    @property
    def floor(self) -> Ints:
        """The pieces of the background."""
        return np.flatnonzero(self._layer == 3)

    def mask(self, sound: Sound) -> Mask:
        """(2, frames, rows)"""
        return self.spread([sound], np.ones(1, bool))

    def masks(self, sets: Sequence[Ints]) -> Mask:
        """(n, 2, frames, bands) for n sets of pieces."""
        table = np.zeros((len(sets), len(self.mass)), bool)
        for row, pieces in zip(table, sets, strict=True):
            row[pieces] = True
        return self.scene.in_bands(table.take(self.labels, axis=1))

    def frames(self, sound: Sound) -> Mask:
        """(frames,) where the sound has any cell."""
        edges = self._edges[:, sound.pieces]
        size = self.labels.shape[1] + 1
        steps = np.bincount(edges[0], minlength=size) - np.bincount(edges[1], minlength=size)
        return np.cumsum(steps[:-1]) > 0

    @cached_property
    def _edges(self) -> Ints:
        boxes = ndimage.find_objects(self.labels + 1, len(self.mass))
        return np.array([(box[1].start, box[1].stop) if box else (0, 0) for box in boxes]).T


def _halve(values: Floats, mass: Floats) -> tuple[float, Mask]:
    """The threshold that explains most of the values' variance: how much, and what lies below."""
    order = np.argsort(values, kind="stable")
    values_, weights = values[order], mass[order]
    below = np.cumsum(weights)[:-1]
    lead = np.cumsum(weights * (values_ - weights @ values_ / weights.sum()))[:-1]
    gains = lead**2 * weights.sum() / (below * np.maximum(weights.sum() - below, 1e-9))
    gains *= np.diff(values_) > 1e-6
    if not gains.any():
        return 0, np.zeros(len(values), bool)
    return float(gains.max()), values <= values_[gains.argmax()]


def _maps(scene: Scene) -> list[Ints]:
    """(frames, rows) ids from 0, or -1: of peaks, swells, tones, background and silence."""
    shares, heard = scene.shares, ~scene.silent[:, None]
    count, rows = scene.peak.shape
    standing = (scene.blur(shares[0] + shares[1], 1, 0.7) > _FOREGROUND) & heard
    swelling = (scene.swell > _SWELLING) & heard
    standing |= scene.apart & heard & ~swelling
    blobs = ndimage.label(standing)[0]
    weights = np.bincount(blobs.ravel(), (scene.peak * (standing & scene.apart)).ravel())
    standing &= weights[blobs] > _LEAST_EVENT * scene.pace * rows / ROWS
    toned = shares[Texture.TONE] > shares[Texture.FLOOR]
    # A swell that is mostly peaks is their skirt, and no sound of its own.
    blobs = ndimage.label(swelling)[0]
    covered = np.bincount(blobs.ravel(), standing.ravel()) / np.bincount(blobs.ravel()).clip(1)
    standing |= swelling & (covered[blobs] > _SKIRT)
    peaks = _basins(scene.blur(scene.peak, 2, 3), standing)
    swells = _basins(scene.blur(scene.swell, 4, 4), swelling & ~standing)
    runs = ndimage.label(toned.any(axis=0))[0] - 1
    stretches = max(1, round(count / scene.pace / _STRETCH_FRAMES))
    parts = np.arange(count)[:, None] * stretches // count * _BACKGROUND_PARTS
    return [
        peaks,
        swells,
        np.where(toned, runs, -1),
        np.where(heard, parts + np.arange(rows) * _BACKGROUND_PARTS // rows, -1),
        np.broadcast_to(-heard.astype(int), (count, rows)),
    ]


def _basins(height: Floats, where: Mask) -> Ints:
    """For each cell of `where`, a number for the summit that it climbs to; -1 elsewhere."""
    padded = np.pad(np.where(where, height, -np.inf), 1, constant_values=-np.inf)
    cells = np.flatnonzero(np.pad(where, 1))
    steps = (np.arange(-1, 2)[:, None] * padded.shape[1] + np.arange(-1, 2)).ravel()
    uphill = cells + steps[padded.ravel()[cells[:, None] + steps].argmax(axis=1)]
    to = np.searchsorted(cells, uphill)
    while not np.array_equal(further := to[to], to):
        to = further
    ids = np.full(where.shape, -1, np.int32)
    ids[where] = (np.cumsum(to == np.arange(len(to))) - 1)[to]
    return ids


def _events(labels: Ints, layer: Ints, scene: Scene) -> Ints:
    """(pieces,) numbers, shared by the pieces of one event: peaks around one loud core, whose
    harmonics count as touching, or swells that touch."""
    events, layers, rows = np.arange(len(layer)), layer[labels], labels.shape[1] / ROWS
    height = scene.peak + scene.swell
    around = ndimage.maximum_filter(height, (round(40 * scene.pace) + 1, round(16 * rows) + 1))
    peaks, swells = layers == 0, layers == 1
    for cells, core in ((peaks, peaks & (height > _CORE * around)), (swells, swells)):
        if core.any():
            ids = ndimage.label(ndimage.maximum_filter1d(core, 1 + 2 * round(2 * rows), axis=1))[0]
            nearest = ndimage.distance_transform_edt(~core, (1, 0.3), False, True)
            ids = ids[tuple(nearest)] + events.max()
            for part in (cells, core):
                events[labels[part]] = ids[part]
    return events
