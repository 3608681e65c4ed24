"""Where the evidence lies, from probes: windows that keep some of the sound, or all the rest.

The score of a probe is taken to rise with the evidence that it keeps. Evidence is a Gaussian
process over tiles of each texture, alike in tiles that are near each other or sound alike.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from ....arrays import Floats, Mask
from ....audio.clip import Window, joined
from ....audio.separation import Separation, to_power
from ....threads import in_parallel, one_blas_thread
from ...prober import Prober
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
_BLOCK_FRAMES = 384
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
    picked: NDArray[np.uint8]
    """(textures, frames, rows) as packed bits: the cells of the part."""

    @property
    def nbytes(self) -> int:
        return self.amounts.nbytes + self.picked.nbytes


class _Section(NamedTuple):
    tiles: slice
    fade: Floats
    readings: list[int]
    factor: Floats
    """The Cholesky factor of their passes' covariance."""


@dataclass(frozen=True, eq=False)
class Regression:
    readings: Sequence[Reading]
    sections: Sequence[_Section]

    @property
    def nbytes(self) -> int:
        return sum(section.factor.nbytes for section in self.sections)


class _Block(NamedTuple):
    """Some frames of a window, as a long one's textures would not fit the processor's cache."""

    frames: slice
    tiles: slice
    hats: Floats
    """(frames, tiles) weights."""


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
        self._coarse = scene.shares @ self._pitches
        self.mass = self._down(self._coarse)
        self._weights = _SALIENCE / np.sqrt(self.mass + 1)
        self.nbytes = scene.nbytes + self.pieces.nbytes + self.power.nbytes
        peaks = self._down(np.maximum(scene.peak - 0.2, 0)[None] @ self._pitches)[0]
        peaks /= self.mass.sum(axis=0).max()
        self._timbre = peaks / (np.linalg.norm(peaks, axis=1, keepdims=True) + 0.05)

    def probe(self, home: Window, number: int, hop: int, floor_stays: bool) -> Probe:
        """The nth probe near one of the model's windows, most of them a little off it."""
        shift = round(((number * 0.618 + 0.5) % 1 - 0.5) * hop) if number % 3 else 0
        first = max(min(home.first + shift, self.frames.stop - self.window), self.frames.start)
        window = Window(first if len(self.frames) >= self.window else home.first, self.window)
        tile, blocks = self._under(window)
        choice = _draw(np.random.default_rng([home.first, number]), blocks[-1].tiles.stop)
        whole = self._amounts(window, floor_stays)
        choice -= np.vdot(choice, whole) / (whole.sum() + 1e-9)
        shape = len(Texture), blocks[-1].frames.stop, -(-len(self._pitches) // 8)
        picked = np.empty(shape, np.uint8)

        def pick(block: _Block) -> Mask:
            cells: Mask = block.hats @ choice[:, block.tiles] @ self._pitches.T > 0
            picked[:, block.frames] = np.packbits(cells, axis=-1)
            return cells

        amounts = _both(self._amounts(window, floor_stays, pick), whole)
        name = "probe", self.frames, home.first, number, floor_stays
        return Probe(tile, amounts, name, window, picked)

    def reading(self, window: Window, mask: Mask, floor_stays: bool) -> Reading:
        """Of the sound with that (2, frames, rows) layer mask."""
        own = mask[:, self.rows(window)]
        kept = self._amounts(window, floor_stays, lambda block: own[_LAYERS, block.frames])
        return Reading(self._under(window)[0], _both(kept, self._amounts(window, floor_stays)))

    def kept(self, probe: Probe) -> Floats:
        """(2, frames in the range, bands): the layer mask of the probe's part."""
        shares = self.scene.shares[:, self.rows(probe.window)]
        mask = np.empty((2, *shares.shape[1:]), np.float32)

        def block(frames: slice) -> None:
            picked = np.unpackbits(probe.picked[:, frames], axis=-1, count=shares.shape[2])
            events, silent = shares[: Texture.FLOOR, frames], shares[Texture.SILENCE, frames] > 0
            own = (events * picked[: Texture.FLOOR]).sum(axis=0)
            mask[0, frames] = own / (events.sum(axis=0) + 1e-9)
            mask[1, frames] = np.where(silent, picked[Texture.SILENCE], picked[Texture.FLOOR])

        [*in_parallel(block, [b.frames for b in self._under(probe.window)[1]])]
        return self.scene.in_bands(mask)

    def rows(self, window: Window) -> slice:
        """The window's frames that lie in the range, counted from the range's start."""
        first = window.first - self.frames.start
        return slice(max(first, 0), first + window.frames)

    def regression(self, readings: Sequence[Reading]) -> Regression:
        """All of a fit that does not depend on the scores, and so on the class."""
        starts = np.array([reading.tile for reading in readings])
        stops = starts + [reading.amounts.shape[2] for reading in readings]
        sections = []
        for tiles, fade in self._sections():
            inside = np.flatnonzero((starts >= tiles.start) & (stops <= tiles.stop)).tolist()
            if inside:
                kept: Floats = np.zeros(
                    (len(inside), 2, len(Texture), _PITCHES, len(fade)), np.float32
                )
                for row, n in zip(kept, inside, strict=True):
                    _add(row, readings[n].amounts, starts[n] - tiles.start)
                kept = kept.reshape(-1, *kept.shape[2:])
                spread = self._covariance(kept, tiles).reshape(len(kept), -1)
                gram = kept.reshape(len(kept), -1) @ spread.T
                gram[np.diag_indices_from(gram)] += _NOISE
                factor = linalg.cholesky(gram, check_finite=False)
                sections.append(_Section(tiles, fade, inside, factor))
        return Regression(readings, sections)

    def fit(self, regression: Regression, heights: Floats) -> Floats:
        """The evidence in each tile, from the (readings, 2) heights of their passes' scores."""
        heights = heights / (np.sqrt(np.mean(heights**2)) + 1e-9)
        # A window that scores high would otherwise outweigh all the others.
        heights /= np.sqrt(np.abs(heights).sum(axis=1, keepdims=True) + 0.3)
        evidence = np.zeros_like(self.mass)
        for tiles, fade, inside, factor in regression.sections:
            weights = linalg.cho_solve((factor, False), heights[inside].ravel().astype(np.float32))
            total = np.zeros((1, len(Texture), _PITCHES, len(fade)), np.float32)
            for n, (own, rest) in zip(inside, weights.reshape(-1, 2), strict=True):
                tile, amounts = regression.readings[n].tile, regression.readings[n].amounts
                _add(total, own * amounts[0] + rest * amounts[1], tile - tiles.start)
            evidence[:, tiles] += (self._covariance(total, tiles)[0] * fade).swapaxes(1, 2)
        return evidence

    def cells(self, evidence: Floats) -> Floats:
        """(textures, frames, rows) from tiles."""
        rows = evidence @ self._pitches.T
        ramp = (np.arange(self.step, dtype=np.float32) / self.step)[:, None]
        between = rows[:, :-1, None] + ramp * np.diff(rows, axis=1)[:, :, None]
        return np.asarray(between.reshape(len(rows), -1, rows.shape[2])[:, : len(self.frames)])

    def _down(self, cells: Floats) -> Floats:
        """Tiles from (textures, frames, pitches)."""
        pitches = np.pad(cells, ((0, 0), (0, -cells.shape[1] % self.step), (0, 0)))
        pitches = pitches.reshape(len(cells), -1, self.step, _PITCHES)
        later = (np.arange(self.step, dtype=np.float32) / self.step) @ pitches
        tiles = np.pad(pitches.sum(axis=2) - later, ((0, 0), (0, 1), (0, 0)))
        tiles[:, 1:] += later
        return tiles

    def _under(self, window: Window) -> tuple[int, list[_Block]]:
        """The window's first tile, and its frames in the range."""
        rows = self.rows(window)
        tile, phase = divmod(rows.start, self.step)
        return tile, _blocks(rows.stop - rows.start, self.step, phase)

    def _amounts(
        self, window: Window, floor_stays: bool, pick: Callable[[_Block], Mask] | None = None
    ) -> Floats:
        """(textures, tiles, pitches) of the window's sound, or of the cells that `pick` gives."""
        (tile, blocks), rows = self._under(window), self.rows(window)
        shares, coarse = self.scene.shares[:, rows], self._coarse[:, rows]

        def summed(block: _Block) -> Floats:
            at = block.frames
            own = (shares[:, at] * pick(block)) @ self._pitches if pick else coarse[:, at]
            return np.asarray(block.hats.T @ own)

        amounts = np.zeros((len(Texture), blocks[-1].tiles.stop, _PITCHES), np.float32)
        for block, part in zip(blocks, (in_parallel if pick else map)(summed, blocks), strict=True):
            amounts[:, block.tiles] += part
        amounts *= self._weights[:, tile : tile + amounts.shape[1]]
        amounts[Texture.FLOOR] *= not floor_stays
        return amounts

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
        """The prior covariance applied to (n, textures, pitches, tiles)."""
        timbre = self._timbre[tiles]
        lengths = np.square(timbre).sum(axis=1)
        alike = np.exp(-4 * (lengths[:, None] + lengths - 2 * timbre @ timbre.T))
        n, count, pitch = len(kept), len(timbre), 1 + 0.3 * _near_pitch()
        changing = _KINSHIP * _CHANGEABLE * _CHANGEABLE[:, None]
        near = (kept.reshape(-1, count) @ _near(count)).reshape(n, -1, count)
        spread = (np.kron(changing, pitch) @ near).reshape(kept.shape)
        spread += (changing @ (np.einsum("nkpt->nkt", kept) @ (0.5 * alike)))[:, :, None]
        lasting = np.einsum("nkpt->nkp", kept)
        spread += (_KINSHIP @ lasting @ pitch + 0.1 * lasting.sum((1, 2), keepdims=True))[..., None]
        return np.asarray(spread)


def _add(into: Floats, amounts: Floats, tile: int) -> None:
    """In `into` time comes last, so that each product is one of two matrices."""
    into[..., tile : tile + amounts.shape[-2]] += amounts.swapaxes(-1, -2)


def _both(kept: Floats, whole: Floats) -> Floats:
    return np.asarray(np.stack([kept, whole - kept]) / (whole.sum() + 1e-9))


@lru_cache(maxsize=64)
def _blocks(frames: int, step: int, phase: int) -> list[_Block]:
    blocks = []
    for start in range(0, frames, _BLOCK_FRAMES):
        stop = min(start + _BLOCK_FRAMES, frames)
        places = (np.arange(start, stop) + phase) / step
        tiles = slice(int(places[0]), int(places[-1]) + 2)
        hats = np.maximum(1 - np.abs(places[:, None] - np.arange(tiles.start, tiles.stop)), 0)
        blocks.append(_Block(slice(start, stop), tiles, hats.astype(np.float32)))
    return blocks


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
        levels, separation = joined([*map(prober.patch, prober.span)]), prober.separation
        with one_blas_thread():
            return Tiling(prober, separation, levels)

    return prober.cache.memo(("tiling", prober.frames), make)
