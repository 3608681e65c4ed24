"""A map that the user brings, such as Captum's."""

import os
from typing import Any

import numpy as np

from ...arrays import Floats
from ...audio.clip import Clip, Patch
from ...errors import SettingError
from ...models.outputs import as_array
from ..options import Settings
from ..prober import Prober
from ..target import Target
from .method import MapMethod, Proposal


class OwnMap(MapMethod):
    name = "map"
    title = "Your map"
    summary = "The map that was passed as relevance."

    def __init__(self, cells: Floats | None = None, first: int = 0) -> None:
        self._cells, self._first = cells, first

    @classmethod
    def fitted(cls, relevance: Any, clip: Clip, span: range) -> "OwnMap":
        """From a map of the whole range or of each patch, in cells or in samples."""
        frames, bands = clip.frames(span), clip.frontend.bands
        windows = clip.tiles(span)
        if isinstance(relevance, str | os.PathLike):
            try:
                relevance = np.load(relevance)
            except (OSError, ValueError, EOFError) as error:
                raise SettingError(f"Cannot read relevance as a .npy file: {error}") from error
        values = np.squeeze(as_array(relevance))
        if values.dtype.kind not in "fiub" or not np.isfinite(values).all():
            raise SettingError("relevance must be an array of real numbers, without NaN.")

        def fits(*shape: int) -> bool:
            return values.shape == tuple(size for size in shape if size != 1)

        def over_time(samples: Floats, count: int) -> Floats:
            frame = np.minimum(np.arange(len(samples)) // clip.frontend.hop, count - 1)
            return np.repeat(np.bincount(frame, samples, count)[:, None], bands, axis=1)

        first, stop = clip.heard(frames)
        length = len(range(*clip.samples(windows[0]))) if clip.takes_samples else 0
        each = len(windows), clip.window, bands
        # Of a square map, only the batch axis tells that time comes first.
        if fits(bands, len(frames)) and not (fits(*each) and np.ndim(relevance) > 2):
            return cls(values.reshape(bands, -1).T.astype(float), frames.start)
        if fits(len(frames), bands):
            return cls(values.reshape(-1, bands).astype(float), frames.start)
        if fits(stop - first):
            return cls(over_time(values, len(frames)), frames.start)
        if fits(*each):
            pieces = list(values.reshape(each))
        elif fits(len(windows), bands, clip.window):
            pieces = list(values.reshape(-1, bands, clip.window).swapaxes(1, 2))
        elif fits(len(windows), length):
            pieces = [over_time(row, clip.window) for row in values.reshape(-1, length)]
        else:
            raise SettingError(
                f"relevance has shape {values.shape}. It must be (bands, frames), "
                f"{(bands, len(frames))}, lowest band first; or have the shape of "
                f"Engine.inputs(), {(len(windows), length) if length else each}."
            )
        cells = np.zeros((frames.stop - windows[0].first, bands))
        for window, piece in reversed([*zip(windows, pieces, strict=True)]):
            cells[window.first - windows[0].first :][: clip.window] = piece
        return cls(cells, windows[0].first)

    def relevance(
        self, prober: Prober, patch: Patch, settings: Settings, target: Target
    ) -> Proposal:
        if self._cells is None:
            raise SettingError("The method 'map' shows a map of your own. Pass it as relevance=.")
        first = patch.frames.start - self._first
        if not 0 <= first <= len(self._cells) - len(patch.frames):
            raise SettingError("The map that was passed as relevance does not cover that time.")
        return Proposal({}, self._cells[first : first + len(patch.frames)])
