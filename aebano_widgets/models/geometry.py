"""Where in a network's grid each time and frequency ends up, found with local bumps."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats

_PLACES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])


@dataclass(frozen=True)
class Shift:
    """Position x along a grid is `offset + scale * x` along an earlier one, in cells.

    The grid also sees `reach` of those earlier cells beyond each of its ends.
    """

    scale: float = 1.0
    offset: float = 0.0
    reach: float = 0.0

    def through(self, earlier: "Shift") -> "Shift":
        return Shift(
            earlier.scale * self.scale,
            earlier.scale * self.offset + earlier.offset,
            earlier.scale * self.reach + earlier.reach,
        )


@dataclass(frozen=True)
class Axis:
    """A patch's axis runs along grid axis `dim`, from the fraction `low` of it to `high`.

    The grid sees as far as `margin`, a fraction of itself, beyond its ends.
    """

    dim: int
    low: float = 0.0
    high: float = 1.0
    margin: float = 0.0

    def onto(self, shift: Shift, cells: int, later_cells: int) -> "Axis":
        """The same axis in a later grid."""
        span = shift.scale * later_cells
        low, high = ((end * cells - shift.offset) / span for end in (self.low, self.high))
        return Axis(self.dim, low, high, shift.reach / span)


@dataclass(frozen=True, eq=False)
class Grid:
    """Values on a network's grid, (n, time, frequency, channels), and where the patch lies in it.

    An extent is the fractions of the grid at which the patch begins and ends; (1, 0) is flipped.
    """

    values: Floats
    time: tuple[float, float] = (0.0, 1.0)
    frequency: tuple[float, float] = (0.0, 1.0)
    margins: tuple[float, float] = (0.0, 0.0)
    """How far it sees beyond its ends in time and in frequency, as fractions of itself."""
    only: str | None = None
    """ "time" or "frequency" if it follows just that axis, and has one cell along the other."""


@dataclass(frozen=True)
class Geometry:
    """An axis is None where the grid has no such direction, as with MFCC or Conv1D."""

    time: Axis | None
    frequency: Axis | None

    def orient(self, values: Floats) -> Grid:
        """(n, *grid, channels) with time first, averaged over directions that mean nothing."""
        axes = (self.time, self.frequency)
        kept = [1 + axis.dim for axis in axes if axis]
        rest = [dim for dim in range(1, values.ndim - 1) if dim not in kept]
        sizes = [values.shape[1 + axis.dim] if axis else 1 for axis in axes]
        values = values.transpose(0, *kept, *rest, -1)
        values = values.reshape(len(values), *sizes, -1, values.shape[-1])
        extents = [(axis.low, axis.high) if axis else (0.0, 1.0) for axis in axes]
        time, frequency = (axis.margin if axis else 0.0 for axis in axes)
        only = None if all(axes) else "time" if self.time else "frequency"
        values = values.mean(3) if rest else values[:, :, :, 0]
        return Grid(values, extents[0], extents[1], (time, frequency), only)


def _blocks(size: int) -> list[slice]:
    width = max(1, size // 24)
    starts = np.clip(np.round(_PLACES * size - width / 2), 0, size - width).astype(int)
    return [slice(start, start + width) for start in starts]


def bumps(cells: Floats, frames: int) -> Floats:
    """(11, frames, bands): the patch, then with a bump at five times, then at five frequencies.

    All lie within its first `frames` frames.
    """
    times, bands = _blocks(frames), _blocks(cells.shape[1])
    places = [(time, bands[2]) for time in times] + [(times[2], band) for band in bands]
    batch = np.repeat(cells[None], 11, axis=0)
    for bumped, place in zip(batch[1:], places, strict=True):
        bumped[place] = cells.max() + cells.std()
    return batch


def locate(responses: Floats, shape: tuple[int, ...], frames: int) -> Geometry:
    """The geometry that (11, *grid, channels) responses to `bumps` of such a patch show."""
    change = np.nan_to_num(np.square(responses[1:] - responses[0], dtype=np.float64).sum(-1))
    peaks = change.max(axis=tuple(range(1, change.ndim)), keepdims=True)
    # Normalisation spreads a little of the bump everywhere.
    change[change < 0.1 * peaks] = 0
    time, frequency = _axis(change[:5], shape[0], frames), _axis(change[5:], shape[1], shape[1])
    return Geometry(time, None if time and frequency and time.dim == frequency.dim else frequency)


def _axis(change: Floats, size: int, bumped: int) -> Axis | None:
    places = np.array([(block.start + block.stop) / 2 / size for block in _blocks(bumped)])
    seen = change.reshape(5, -1).any(axis=1)
    if len(set(places[seen])) < min(max(bumped, 2), 3):
        return None
    change, places = change[seen], places[seen]
    for dim, cells in enumerate(change.shape[1:]):
        profiles = np.moveaxis(change, 1 + dim, 1).reshape(len(change), cells, -1).sum(-1)
        profiles /= profiles.sum(1, keepdims=True)
        positions = (np.arange(cells) + 0.5) / cells
        centres = profiles @ positions
        width = np.sqrt((profiles * (positions - centres[:, None]) ** 2).sum(1)).mean()
        slope, low = np.polyfit(places, centres, 1)
        misfit = np.abs(low + slope * places - centres).max()
        travel = abs(slope) * bumped / size
        if travel * cells > 1.5 and max(misfit, width / 1.5) < 0.1 * travel:
            # An end this close to the grid's is the grid's: bumps are not more exact than that.
            slack = max(0.02, 0.5 / cells)
            ends = [round(e) if abs(e - round(e)) < slack else e for e in (low, low + slope)]
            return Axis(dim, *map(float, ends))
    return None
