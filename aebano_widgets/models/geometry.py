"""Where in a layer's grid each time and frequency of a window ends up.

Local bumps in the input find that out for an early grid, the anchor. From there on it follows
from the strides and paddings.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..arrays import Floats
from ..audio.frontend import Frontend, hann

_PLACES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])


@dataclass(frozen=True, eq=False)
class Grid:
    """Values on a layer's grid, (n, time, frequency, channels), and where the window lies in it.

    An extent is the fractions of the grid at which the window begins and ends; (1, 0) is flipped.
    """

    values: Floats
    time: tuple[float, float] = (0.0, 1.0)
    frequency: tuple[float, float] = (0.0, 1.0)
    margins: tuple[float, float] = (0.0, 0.0)
    """How far it sees beyond its ends in time and in frequency, as fractions of itself."""
    only: str | None = None
    """The axis, "time" or "frequency", if it follows just one. The other has a single cell."""

    @property
    def nbytes(self) -> int:
        return self.values.nbytes


@dataclass(frozen=True)
class Slide:
    """How a convolution, a pool or a padding goes along one axis."""

    span: float = 1
    """The cells that the kernel covers, dilation included."""
    stride: float = 1
    padding: tuple[float, float] | None = (0, 0)
    """Before and after; negative crops. None is TensorFlow's "same"."""
    size: int | None = None
    """The cells that it was given, if known. That reveals branches, and what went unreported."""

    def pads(self, size: int) -> tuple[float, float]:
        total = max((-(-size // self.stride) - 1) * self.stride + self.span - size, 0)
        return self.padding or (total // 2, total - total // 2)

    def after(self, size: int) -> int:
        """The cells that it makes of that many."""
        return max(int((size + sum(self.pads(size)) - self.span) // self.stride) + 1, 1)


Move = Sequence[Slide | None]
"""A slide for each axis of the grid. None is an axis that was joined from several pieces."""


@dataclass(frozen=True)
class _Shift:
    """Position x along a grid is `offset + scale * x` along the anchor's, in cells.

    The grid also sees `reach` of the anchor's cells beyond each of its ends.
    """

    scale: float = 1.0
    offset: float = 0.0
    reach: float = 0.0

    def then(self, scale: float, offset: float = 0.0, reach: float = 0.0) -> "_Shift":
        own = self.scale
        return _Shift(own * scale, self.offset + own * offset, self.reach + own * reach)


def _compose(slides: Sequence[Slide], size: int, last: int) -> tuple[_Shift, bool]:
    """The shift from a grid of `size` cells to one of `last`, and whether the slides told all."""
    known, told = {size: _Shift()}, True
    for slide in [*slides, Slide(size=last)]:
        if slide.size and slide.size not in known:
            pooled = max(round(size / slide.size), 1)
            scale = pooled if size // pooled == slide.size else size / slide.size
            known[slide.size], told = known[size].then(scale), False
        size = slide.size or size
        spare = (slide.span - slide.stride) / 2
        shift = known[size].then(slide.stride, spare - slide.pads(size)[0], max(spare, 0))
        size = slide.after(size)
        known[size] = shift
    return shift, told


@dataclass(frozen=True)
class Axis:
    """A window's axis runs along grid axis `dim`, from the fraction `low` of it to `high`.

    The grid sees as far as `margin`, a fraction of itself, beyond its ends.
    """

    dim: int
    low: float = 0.0
    high: float = 1.0
    margin: float = 0.0
    bands: Floats | None = field(default=None, compare=False)
    """For a model with a frequency scale of its own: where between `low` (0) and `high` (1) each
    of the window's bands lies, or NaN if the model does not hear it."""

    def resample(self, values: Floats) -> Floats:
        """(n, time, cells, channels) to the window's own bands."""
        assert self.bands is not None
        cells = values.shape[2]
        at = np.clip((self.low + self.bands * (self.high - self.low)) * cells - 0.5, 0, cells - 1)
        weights = np.nan_to_num(np.maximum(1 - np.abs(at[:, None] - np.arange(cells)), 0))
        return np.asarray(weights.astype(np.float32) @ values)


@dataclass(frozen=True)
class Geometry:
    """An axis is None where the grid has no such direction, as with MFCC or Conv1D."""

    time: Axis | None = None
    frequency: Axis | None = None

    def through(
        self, moves: Sequence[Move], cells: Sequence[int], later: Sequence[int]
    ) -> tuple["Geometry", bool]:
        """The geometry of a later grid, and whether the moves account for its size."""
        axes: list[Axis | None] = []
        sure = True
        for axis in self.time, self.frequency:
            slides = [slide for move in moves if axis and (slide := move[axis.dim])]
            if axis is None or len(slides) < len(moves):
                axes.append(None)
                continue
            size, last = cells[axis.dim], later[axis.dim]
            shift, told = _compose(slides, size, last)
            span, sure = shift.scale * last, sure and told
            low, high = ((end * size - shift.offset) / span for end in (axis.low, axis.high))
            axes.append(replace(axis, low=low, high=high, margin=shift.reach / span))
        return Geometry(*axes), sure

    def orient(self, values: Floats) -> Grid:
        """(n, *grid, channels) with time first, averaged over directions that mean nothing."""
        axes = (self.time, self.frequency)
        kept = [1 + axis.dim for axis in axes if axis]
        rest = [dim for dim in range(1, values.ndim - 1) if dim not in kept]
        sizes = [values.shape[1 + axis.dim] if axis else 1 for axis in axes]
        values = values.transpose(0, *kept, *rest, -1)
        values = values.reshape(len(values), *sizes, -1, values.shape[-1])
        values = values.mean(3) if rest else values[:, :, :, 0]
        time, bands = (axis or Axis(0) for axis in axes)
        if bands.bands is not None:
            values, bands = bands.resample(values), Axis(0)
        only = None if all(axes) else "time" if self.time else "frequency"
        extents = (time.low, time.high), (bands.low, bands.high)
        return Grid(values, *extents, (time.margin, bands.margin), only)


def pinned(cells: Floats) -> Floats:
    """A window whose extremes lie in a corner, so that a bump leaves its range as it is."""
    cells = cells.copy()
    cells[0, :2] = cells.min(), cells.max() + cells.std()
    return cells


def bumps(cells: Floats, frames: int) -> Floats:
    """(11, frames, bands): a window, then with a bump at five times, then at five frequencies.

    All lie within its first `frames` frames.
    """
    times, bands = _blocks(frames), _blocks(cells.shape[1])
    places = [(time, bands[2]) for time in times] + [(times[2], band) for band in bands]
    batch = np.repeat(pinned(cells)[None], 11, axis=0)
    for bumped, place in zip(batch[1:], places, strict=True):
        bumped[place] = batch[0].max()
    return batch


def bursts(frontend: Frontend, samples: int, span: int, tones: bool) -> Floats:
    """(n, samples): soft noise, then with a chord at five times, then with a tone in each band.

    All lie within the first `span` samples.
    """
    hz = frontend.analysis.centres_hz
    parts = [(block, hz[len(hz) // 16 :: max(len(hz) // 8, 1)]) for block in _blocks(span)]
    middle = slice(span // 3, span - span // 3)
    parts += [(middle, hz[[band]]) for band in range(len(hz) * tones)]
    noise = 0.003 * np.random.RandomState(0).standard_normal(samples).astype(np.float32)
    batch = np.repeat(noise[None], 1 + len(parts), axis=0)
    for row, (block, pitches) in zip(batch[1:], parts, strict=True):
        phases = 2 * np.pi * np.outer(pitches, np.arange(block.stop - block.start)) / frontend.sr
        row[block] += 0.1 * hann(phases.shape[1]) * np.sin(phases).sum(0)
    return batch


def locate(responses: Floats, shape: tuple[int, ...], span: int) -> Geometry:
    """The geometry that (n, *grid, channels) responses to `bumps` or `bursts` show.

    `shape` is that of one row of those, and `span` how much of its first axis they lay in.
    """
    change = np.stack([_change(response, responses[0]) for response in responses[1:]])
    time = _axis(change[:5], shape[0], span, 2 if len(shape) == 2 else 0.5)
    if len(shape) == 2:
        frequency = _axis(change[5:], shape[1], shape[1], 2)
    else:
        frequency = _scale(change[5:], time.dim) if time and len(change) > 5 else None
    return Geometry(time, None if time and frequency and time.dim == frequency.dim else frequency)


def _blocks(size: int) -> list[slice]:
    width = max(1, size // 24)
    starts = np.clip(np.round(_PLACES * size - width / 2), 0, size - width).astype(int)
    return [slice(start, start + width) for start in starts]


def _change(response: Floats, base: Floats) -> Floats:
    """The squared change in each cell, less what normalising the whole has spread everywhere."""
    change = np.nan_to_num(np.subtract(response, base, dtype=np.float64))
    if np.count_nonzero(change) > change.size / 2:
        centred = np.nan_to_num(base - base.mean(dtype=np.float64))
        change -= change.mean() + centred * (change * centred).sum() / (np.sum(centred**2) or 1)
    squares: Floats = np.square(change).sum(-1)
    return np.where(squares < 0.1 * squares.max(), 0, squares)


def _centres(change: Floats, dim: int) -> tuple[Floats, Floats]:
    """The centre and width of each of (n, *grid) changes along one axis, as fractions of it."""
    cells = change.shape[1 + dim]
    profiles = np.moveaxis(change, 1 + dim, 1).reshape(len(change), cells, -1).sum(-1)
    profiles /= np.maximum(profiles.sum(1, keepdims=True), 1e-300)
    positions = (np.arange(cells) + 0.5) / cells
    centres = profiles @ positions
    return centres, np.sqrt((profiles * (positions - centres[:, None]) ** 2).sum(1))


def _axis(change: Floats, size: int, bumped: int, snap: float) -> Axis | None:
    """An end within `snap` cells of the grid's is the grid's: bumps are not more exact."""
    places = np.array([(block.start + block.stop) / 2 / size for block in _blocks(bumped)])
    seen = change.reshape(5, -1).any(axis=1)
    if len(set(places[seen])) < min(max(bumped, 2), 3):
        return None
    change, places = change[seen], places[seen]
    for dim, cells in enumerate(change.shape[1:]):
        centres, widths = _centres(change, dim)
        slope, low = np.polyfit(places, centres, 1)
        misfit = np.abs(low + slope * places - centres).max()
        travel = abs(slope) * bumped / size
        if travel * cells > 1.5 and max(misfit, widths.mean() / 1.5) < 0.1 * travel:
            slack = max(min(0.02, snap / cells), 0.5 / cells)
            ends = [round(e) if abs(e - round(e)) < slack else e for e in (low, low + slope)]
            return Axis(dim, float(ends[0]), float(ends[1]))
    return None


def _scale(change: Floats, time: int) -> Axis | None:
    """The frequency axis of a front end inside the model, from a tone in each band."""
    dim, peaks = 1 - time, change.reshape(len(change), -1).max(1)
    centres, widths = _centres(change**2, dim)
    heard = (peaks > 0.1 * np.quantile(peaks, 0.9)) & (widths < 0.08)
    if heard.sum() < 4 or np.ptp(centres[heard]) < 0.25:
        return None
    steps = np.diff(centres[heard])
    if abs(steps.sum()) < 0.8 * np.abs(steps).sum():
        return None
    bands = np.arange(len(heard))
    return Axis(dim, bands=np.interp(bands, bands[heard], centres[heard], np.nan, np.nan))
