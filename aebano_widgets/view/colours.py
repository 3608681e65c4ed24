"""The colours that every figure shares."""

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats
from .protocol import SHARED

SCALES = {
    # Vermilion and bluish green, which colour-blind readers can tell apart.
    "default": np.array([*SHARED["colours"].values()]) / 255,
    "poster": np.array([(31, 79, 216), SHARED["colours"]["neutral"], (215, 25, 28)]) / 255,
}
"""Red, green and blue from 0 to 1, for an influence of -1, 0 and 1."""


def tint(influence: ArrayLike, scale: str = "default") -> Floats:
    """(..., 3) colours, which leave grey quickly so that a small score still shows its sign."""
    value, (opposes, neutral, supports) = np.asarray(influence)[..., None], SCALES[scale]
    full = np.where(value < 0, opposes, supports)
    return np.asarray(neutral + (full - neutral) * np.sqrt(np.abs(value)))


def as_hex(colours: Floats) -> list[str]:
    """(n, 3) colours as CSS writes them."""
    return [f"#{colour.tobytes().hex()}" for colour in np.round(255 * colours).astype(np.uint8)]


OPPOSES, NEUTRAL, SUPPORTS = as_hex(SCALES["default"])
ACCENT = "#3b6fb6"
