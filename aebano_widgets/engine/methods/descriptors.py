"""A stand-in for activations, for models whose layers cannot be read or placed."""

import numpy as np
from scipy.ndimage import gaussian_filter

from ...arrays import Floats
from ...models.geometry import Grid


def describe(cells: Floats) -> list[Grid]:
    """Level, texture and pitch around each cell of (n, frames, bands), at several scales."""

    def blur(x: Floats, frames: float, bands: float) -> Floats:
        blurred: Floats = gaussian_filter(x, (0, frames, bands), mode="nearest")
        return blurred

    fine, steady, broad = blur(cells, 1, 1), blur(cells, 6, 0.5), blur(cells, 0.5, 6)
    levels = [fine, blur(cells, 2, 2), blur(cells, 4, 4), steady, broad]
    # What a blur along one axis removes: onsets for time, partials for frequency.
    textures = [2 * blur(np.abs(fine - smooth), 2, 2) for smooth in (steady, broad)]
    # Without its place in frequency, a hum could not be told from a whistle as loud.
    angle = np.linspace(0, np.pi, cells.shape[2], dtype=np.float32)
    scale = cells.std(axis=(1, 2), keepdims=True)
    pitch = [np.broadcast_to(scale * wave(angle), cells.shape) for wave in (np.cos, np.sin)]
    return [Grid(np.stack([*levels, *textures, *pitch], axis=-1))]
