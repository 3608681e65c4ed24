"""The Explorer's colours of influence, as in js/src/draw/colours.ts."""

import numpy as np

from ..arrays import Floats

_OPPOSES, _NEUTRAL, _SUPPORTS = np.array([[213, 94, 0], [150, 154, 160], [0, 158, 115]])


def tint(influence: Floats) -> Floats:
    """(..., 3) red, green and blue, 0 to 255, for values from -1 to 1."""
    value = influence[..., None]
    colours: Floats = _NEUTRAL + (np.where(value < 0, _OPPOSES, _SUPPORTS) - _NEUTRAL) * np.sqrt(
        abs(value)
    )
    return colours
