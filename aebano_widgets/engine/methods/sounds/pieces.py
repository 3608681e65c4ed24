"""The smallest parts of a scene, of which sounds are made."""

from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property
from typing import cast

import numpy as np
from scipy import ndimage

from ....arrays import Array, Floats, Ints, Mask
from .scene import ROWS, Scene, Texture

_FOREGROUND = 0.25
_SWELLING = 0.25
_SKIRT = 0.5
_CORE = 0.5  # of the height of the highest peak nearby
_LEAST_EVENT = 10.0  # in cells times nepers: less is a flicker of the background
_BACKGROUND_PARTS = 8
_STRETCH_FRAMES = 500


class Form(IntEnum):
    PEAK = 0
    SWELL = 1
    TONE = 2
    FLOOR = 3
    SILENCE = 4


class Pieces:
    """The peaks of the events, the swells, each tone, parts of the background, and silence.

    Each has a `form`, an `event`, a `mass` for how much sound it is, a `time` in 10 ms, and a
    `pitch` and a `tonality` from 0 to 1.
    """

    def __init__(self, scene: Scene) -> None:
        self.scene, maps, shares = scene, _maps(scene), scene.shares
        starts = np.cumsum([0, *(ids.max() + 1 for ids in maps)])
        self.form = np.repeat(list(Form), np.diff(starts))
        self.labels = np.empty((2, *scene.peak.shape), np.int32)
        """(2, frames, rows): the piece of each cell's events, and of its background."""
        for form in reversed(Form):
            into = self.labels if form >= Form.FLOOR else self.labels[0]
            np.copyto(into, maps[form] + starts[form], where=maps[form] >= 0)
        self.labels[1, scene.bare] = self.labels[0, scene.bare]

        sharp = shares[Texture.PITCHED] + shares[Texture.NOISY]
        self._pitched = shares[Texture.PITCHED] / (sharp + 1e-9)
        swell, tone, floor, silence = shares[Texture.SWELL :]
        weights = [sharp * np.maximum(scene.peak, 0.1), swell / 2, tone, 0.15 * floor, silence]
        self._weights = self._by_form([weight + 1e-6 for weight in weights])
        self.mass = self._sum(self._weights)
        frames, rows = np.indices(sharp.shape, np.float32, sparse=True)
        self.time, self.pitch = self._mean(frames / scene.pace), self._mean(rows / rows.size)
        self.tonality = self._mean(self._pitched)
        self.event = _events(self.labels[0], self.form, scene)
        boxes = ndimage.find_objects(self.labels + 1, len(self.form))
        self._edges = np.array([(box[1].start, box[1].stop) if box else (0, 0) for box in boxes]).T
        self.nbytes = 5 * self.labels[0].nbytes

    def means(self, cells: Floats) -> Floats:
        """(pieces,) from (textures, frames, rows)."""
        peaks = cells[Texture.NOISY] + self._pitched * (
            cells[Texture.PITCHED] - cells[Texture.NOISY]
        )
        return self._mean(self._by_form([peaks, *cells[Texture.SWELL :]]))

    def spread(self, sets: Sequence[Ints], values: Array) -> Array:
        """(2, frames, rows) with each set's value in the cells of its pieces."""
        table = np.zeros(len(self.form), values.dtype)
        for pieces, value in zip(sets, values, strict=True):
            table[pieces] = value
        return cast(Array, table.take(self.labels))

    def mask(self, pieces: Ints) -> Mask:
        """(2, frames, rows)"""
        return self.spread([pieces], np.ones(1, np.uint8)).view(bool)

    def masks(self, sets: Sequence[Ints]) -> Mask:
        """(n, 2, frames, bands) for n sets of pieces."""
        return self.scene.in_bands(np.stack([*map(self.mask, sets)]))

    def frames(self, pieces: Ints) -> Mask:
        """(frames,) where they have any cell."""
        size = self.labels.shape[1] + 1
        starts, stops = (np.bincount(edge, minlength=size) for edge in self._edges[:, pieces])
        return np.cumsum((starts - stops)[:-1]) > 0

    def contact(self, a: Ints, b: Ints) -> float:
        """The share of the border of the pieces `a` along which they touch the pieces `b`."""
        in_a, in_b = (np.isin(self._neighbours, pieces, kind="table") for pieces in (a, b))
        border = in_a[0] != in_a[1]
        return float((in_b[0] | in_b[1])[border].mean()) if border.any() else 0

    @cached_property
    def _neighbours(self) -> Ints:
        """(2, n): the pieces on either side of each edge between cells of two."""
        ids = self.labels[0]
        pairs = np.hstack([[x[1:].ravel(), x[:-1].ravel()] for x in (ids, ids.T)])
        return np.asarray(pairs[:, pairs[0] != pairs[1]])

    def _by_form(self, maps: Sequence[Floats]) -> Floats:
        """(2, frames, rows): each cell from the map of its piece's form, in that form's layer."""
        forms = self.form.astype(np.uint8).take(self.labels)
        both = np.zeros(forms.shape, np.float32)
        for form, values in zip(Form, maps, strict=True):
            layer = int(form >= Form.FLOOR)
            np.copyto(both[layer], values, where=forms[layer] == form)
        return both

    def _mean(self, values: Floats) -> Floats:
        return self._sum(self._weights * values) / np.maximum(self.mass, 1e-30)

    def _sum(self, values: Floats) -> Floats:
        return np.bincount(self.labels.ravel(), values.ravel(), len(self.form)).astype(float)


def _maps(scene: Scene) -> list[Ints]:
    """(frames, rows) ids from 0, or -1: for each `Form`."""
    shares, heard = scene.shares, ~scene.silent[:, None]
    count, rows = scene.peak.shape
    standing = (scene.blur(shares[0] + shares[1], 1, 0.7) > _FOREGROUND) & heard
    swelling = ((scene.swell > _SWELLING) & heard) | scene.bare[:, None]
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


def _events(labels: Ints, form: Ints, scene: Scene) -> Ints:
    """(pieces,) numbers, shared by the pieces of one event: peaks around one loud core, whose
    harmonics count as touching, or swells that touch."""
    events, forms, rows = np.arange(len(form)), form[labels], labels.shape[1] / ROWS
    height = scene.peak + scene.swell
    around = ndimage.maximum_filter(height, (round(40 * scene.pace) + 1, round(16 * rows) + 1))
    peaks, swells = forms == Form.PEAK, forms == Form.SWELL
    for cells, core in ((peaks, peaks & (height > _CORE * around)), (swells, swells)):
        if core.any():
            ids = ndimage.label(ndimage.maximum_filter1d(core, 1 + 2 * round(2 * rows), axis=1))[0]
            nearest = ndimage.distance_transform_edt(~core, (1, 0.3), False, True)
            ids = ids[tuple(nearest)] + events.max()
            for part in (cells, core):
                events[labels[part]] = ids[part]
    return events
