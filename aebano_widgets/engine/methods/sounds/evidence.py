"""Where the evidence lies, from probes: windows that keep some of the sound, or all the rest.

The score of a probe is taken to rise with the evidence that it keeps. Evidence is a Gaussian
process over tiles of each texture, alike in tiles that are near each other or sound alike.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import linalg

from ....arrays import Floats, Mask
from ....audio.clip import Window
from ....audio.separation import Separation, to_power
from ...prober import Prober
from ...threads import one_blas_thread
from .. import resize
from .pieces import Pieces
from .scene import Texture, listen

_TILE_FRAMES = 12
_TILES = (8, 128)  # the fewest and the most in a window
_PITCHES = 8
_KINSHIP = np.array(
    [
        [1.0, 0.4, 0.1, 0.1, 0.0, 0.0],
        [0.4, 1.0, 0.2, 0.0, 0.0, 0.0],
        [0.1, 0.2, 1.0, 0.2, 0.7, 0.0],
        [0.1, 0.0, 0.2, 1.0, 0.2, 0.0],
        [0.0, 0.0, 0.7, 0.2, 1.0, 0.0],
        [0.0, 0.0, 0.0, 0.0, 0.0, 1.0],
    ],
    np.float32,
)
"""How far two textures tend to be one source."""
_CHANGEABLE = np.array([1, 1, 0.85, 0.3, 0.7, 0.3], np.float32)
"""How much each texture's evidence varies in time."""
_SALIENCE = np.array([1, 1, 0.4, 1, 1, 1], np.float32)[:, None, None]
_LAYERS = (np.arange(len(Texture)) >= Texture.FLOOR).astype(int)
_MEMORY_TILES = 10
_SECTION_TILES = 64
_NOISE = 2.5  # the variance of a pass's height about what the evidence predicts


@dataclass(frozen=True, eq=False)
class Reading:
    """Two passes of one window: with a part of its sound, and with everything else."""

    tile: int
    """The first of its tiles."""
    amounts: Floats
    """(2, textures, tiles, pitches): the share of the window's sound that each pass keeps."""


@dataclass(frozen=True, eq=False)
class Probe(Reading):
    """A reading of a random part."""

    name: Hashable
    window: Window
    choice: Floats
    """(textures, tiles, pitches), positive for what is picked."""

    @property
    def nbytes(self) -> int:
        return 3 * self.choice.nbytes


class Tiling:
    """A range's scene on a coarse grid of (textures, tiles, pitches), and its probes.

    A probe depends on the sound alone, so its passes serve every class.
    """

    def __init__(self, prober: Prober, separation: Separation, levels: Floats) -> None:
        self.separation, self.frames, self.window = separation, prober.frames, prober.clip.window
        self.power = to_power(separation.frontend, levels)
        self.scene = scene = listen(separation, self.power)
        self.pieces = Pieces(scene)
        step = min(_TILE_FRAMES * scene.pace, self.window / _TILES[0])
        self.step = max(round(step), -(-self.window // _TILES[1]), 2)
        self._pitches = resize.matrix(scene.peak.shape[1], _PITCHES, (0, 1)).toarray()
        self.mass = self._down(scene.shares)
        self._weights = _SALIENCE / np.sqrt(self.mass + 1)
        self.nbytes = scene.nbytes + self.pieces.nbytes + self.power.nbytes
        peaks = self._down(np.maximum(scene.peak - 0.2, 0)[None])[0] / self.mass.sum(axis=0).max()
        self._timbre = peaks / (np.linalg.norm(peaks, axis=1, keepdims=True) + 0.05)

    def probe(self, home: Window, number: int, hop: int, floor_stays: bool) -> Probe:
        """The nth probe near one of the model's windows, most of them a little off it."""
        shift = round(((number * 0.618 + 0.5) % 1 - 0.5) * hop) if number % 3 else 0
        first = max(min(home.first + shift, self.frames.stop - self.window), self.frames.start)
        window = Window(first if len(self.frames) >= self.window else home.first, self.window)
        tile, times, shares = self._under(window)
        choice = _draw(np.random.default_rng([home.first, number]), times.shape[1])
        whole = self._amounts(tile, times, shares, floor_stays)
        choice -= np.vdot(choice, whole) / (whole.sum() + 1e-9)
        kept = self._amounts(tile, times, shares * self._picked(choice, times), floor_stays)
        name = "probe", self.frames, home.first, number, floor_stays
        return Probe(tile, _both(kept, whole), name, window, choice)

    def reading(self, window: Window, mask: Mask, floor_stays: bool) -> Reading:
        """Of the sound with that (2, frames, rows) layer mask."""
        tile, times, shares = self._under(window)
        picked = mask[:, self.rows(window)][_LAYERS]
        kept, whole = (
            self._amounts(tile, times, x, floor_stays) for x in (shares * picked, shares)
        )
        return Reading(tile, _both(kept, whole))

    def kept(self, probe: Probe, floor_stays: bool) -> Floats:
        """(2, 2, frames in the range, bands): the layer masks that the two passes keep."""
        _, times, shares = self._under(probe.window)
        picked = self._picked(probe.choice, times)
        events = shares[: Texture.FLOOR]
        silent = shares[Texture.SILENCE] > 0
        masks = np.empty((2, 2, *silent.shape), np.float32)
        masks[0, 1] = np.where(silent, picked[Texture.SILENCE], picked[Texture.FLOOR])
        masks[0, 0] = (events * picked[: Texture.FLOOR]).sum(axis=0) / (events.sum(axis=0) + 1e-9)
        masks[1] = 1 - masks[0]
        if floor_stays:
            masks[:, 1, ~silent] = 1
        return self.scene.in_bands(masks)

    def rows(self, window: Window) -> slice:
        """The window's frames that lie in the range, counted from the range's start."""
        first = window.first - self.frames.start
        return slice(max(first, 0), first + window.frames)

    def fit(self, probes: Sequence[Reading], heights: Floats) -> Floats:
        """The evidence in each tile, from the (probes, 2) heights of their passes' scores."""
        heights = heights / (np.sqrt(np.mean(heights**2)) + 1e-9)
        # A window that scores high would otherwise outweigh all the others.
        heights /= np.sqrt(np.abs(heights).sum(axis=1, keepdims=True) + 0.3)
        evidence = np.zeros_like(self.mass)
        starts = np.array([probe.tile for probe in probes])
        stops = starts + [probe.amounts.shape[2] for probe in probes]
        for tiles, fade in self._sections():
            inside = np.flatnonzero((starts >= tiles.start) & (stops <= tiles.stop))
            if not len(inside):
                continue
            kept = np.zeros((len(inside), 2, *self.mass[:, tiles].shape), np.float32)
            for row, n in zip(kept, inside.tolist(), strict=True):
                row[:, :, starts[n] - tiles.start : stops[n] - tiles.start] = probes[n].amounts
            kept = kept.reshape(-1, *kept.shape[2:])
            spread = self._covariance(kept, tiles).reshape(len(kept), -1)
            gram = kept.reshape(len(kept), -1) @ spread.T
            gram[np.diag_indices_from(gram)] += _NOISE
            weights = linalg.solve(gram, heights[inside].ravel().astype(np.float32), assume_a="pos")
            evidence[:, tiles] += (weights @ spread).reshape(kept.shape[1:]) * fade[:, None]
        return evidence

    def cells(self, evidence: Floats) -> Floats:
        """(textures, frames, rows) from tiles."""
        rows = evidence @ self._pitches.T
        ramp = (np.arange(self.step, dtype=np.float32) / self.step)[:, None]
        between = rows[:, :-1, None] + ramp * np.diff(rows, axis=1)[:, :, None]
        return np.asarray(between.reshape(len(rows), -1, rows.shape[2])[:, : len(self.frames)])

    def _down(self, cells: Floats) -> Floats:
        """The transpose of `cells`."""
        pitches = np.pad(cells @ self._pitches, ((0, 0), (0, -cells.shape[1] % self.step), (0, 0)))
        pitches = pitches.reshape(len(cells), -1, self.step, _PITCHES)
        later = (np.arange(self.step, dtype=np.float32) / self.step) @ pitches
        tiles = np.pad(pitches.sum(axis=2) - later, ((0, 0), (0, 1), (0, 0)))
        tiles[:, 1:] += later
        return tiles

    def _under(self, window: Window) -> tuple[int, Floats, Floats]:
        """The window's first tile, the (frames, tiles) weights of its tiles, and its shares."""
        rows = self.rows(window)
        tile, phase = divmod(rows.start, self.step)
        return tile, _hats(rows.stop - rows.start, self.step, phase), self.scene.shares[:, rows]

    def _amounts(self, tile: int, times: Floats, shares: Floats, floor_stays: bool) -> Floats:
        amounts = (
            times.T @ (shares @ self._pitches) * self._weights[:, tile : tile + times.shape[1]]
        )
        amounts[Texture.FLOOR] *= not floor_stays
        return np.asarray(amounts)

    def _picked(self, choice: Floats, times: Floats) -> Mask:
        return np.asarray(times @ choice @ self._pitches.T > 0)

    def _sections(self) -> Iterator[tuple[slice, Floats]]:
        """Overlapping runs of tiles, fitted one at a time so that the time taken stays linear,
        with weights that sum to 1."""
        count, size = self.mass.shape[1], max(_SECTION_TILES, self.window // self.step + 2)
        centres = np.linspace(0, count - 1, max(count // size, 1) + 1)
        if len(centres) == 2:
            yield slice(0, count), np.ones(count, np.float32)
            return
        for centre in centres:
            reach = 0.75 * centres[1] + self.window / self.step + 2
            tiles = np.arange(max(int(centre - reach), 0), min(int(centre + reach) + 2, count))
            fade = np.clip(0.5 + 2 * (0.5 - np.abs(tiles - centre) / centres[1]), 0, 1)
            yield slice(tiles[0], tiles[-1] + 1), fade.astype(np.float32)

    def _covariance(self, kept: Floats, tiles: slice) -> Floats:
        """The prior covariance applied to (n, textures, tiles, pitches)."""
        timbre = self._timbre[tiles]
        lengths = np.square(timbre).sum(axis=1)
        alike = np.exp(-4 * (lengths[:, None] + lengths - 2 * timbre @ timbre.T))
        near, pitch = _near(len(timbre)), _near_pitch()
        # Time comes last, so that each product is one of two matrices.
        kept = kept.swapaxes(2, 3)
        flat = kept.reshape(-1, len(timbre))
        local = (1 + 0.3 * pitch) @ (flat @ near).reshape(kept.shape)
        local += (kept.sum(axis=2) @ (0.5 * alike))[:, :, None]
        local = np.tensordot(_KINSHIP * _CHANGEABLE * _CHANGEABLE[:, None], local, (1, 1))
        lasting = kept.sum(axis=3)
        lasting = _KINSHIP @ lasting @ (1 + 0.3 * pitch) + 0.1 * lasting.sum((1, 2), keepdims=True)
        return np.asarray(local.transpose(1, 0, 3, 2) + lasting[:, :, None])


def _both(kept: Floats, whole: Floats) -> Floats:
    return np.asarray(np.stack([kept, whole - kept]) / (whole.sum() + 1e-9))


@lru_cache(maxsize=64)
def _hats(frames: int, step: int, phase: int) -> Floats:
    places = (np.arange(frames) + phase) / step
    tiles = np.arange(int(places[-1]) + 2)
    return np.asarray(np.maximum(1 - np.abs(places[:, None] - tiles), 0), np.float32)


def _near(tiles: int) -> Floats:
    return np.asarray(linalg.toeplitz(np.exp(-np.arange(tiles) / _MEMORY_TILES)), np.float32)


def _near_pitch() -> Floats:
    steps = np.arange(_PITCHES) / (_PITCHES - 1)
    return np.asarray(linalg.toeplitz(np.exp(-0.5 * (steps / 0.3) ** 2)), np.float32)


@lru_cache(maxsize=8)
def _roots(tiles: int) -> list[Floats]:
    pitch = 1 + 0.3 * _near_pitch() + 1e-4 * np.eye(_PITCHES)
    return [np.linalg.cholesky(x).astype(np.float32) for x in (_KINSHIP, _near(tiles), pitch)]


def _draw(random: np.random.Generator, tiles: int) -> Floats:
    """(textures, tiles, pitches), much as the prior expects evidence to lie."""
    kinship, near, pitch = _roots(tiles)
    noise = random.standard_normal((len(Texture), (tiles + 1) * _PITCHES), np.float32)
    field = (kinship @ noise).reshape(len(Texture), -1, _PITCHES) @ pitch.T
    return np.asarray(field[:, :1] + 1.2 * _CHANGEABLE[:, None, None] * (near @ field[:, 1:]))


def tiling(prober: Prober) -> Tiling:
    def make() -> Tiling:
        patches, separation = map(prober.patch, prober.span), prober.separation
        levels = np.concatenate([patch.level[patch.skip :] for patch in patches])
        with one_blas_thread():
            return Tiling(prober, separation, levels)

    return prober.cache.memo(("tiling", prober.frames), make)
