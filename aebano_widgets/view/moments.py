"""A long recording at a glance: one class's probability over time, and where it peaks."""

import numpy as np

from ..arrays import Floats
from .protocol import Moment, Overview, pack

_BINS = 900
_MOMENTS = 5


def overview(label: str, known: Floats, times_s: Floats, apart_s: float) -> Overview:
    """From the probabilities of the first patches, of all those centred at `times_s`.

    The strongest moments are at least `apart_s` apart, so each one shows something new.
    """
    p = np.zeros(len(times_s))
    p[: len(known)] = known
    starts = np.linspace(0, len(p), min(len(p), _BINS), endpoint=False).astype(int)
    peaks = np.round(255 * np.maximum.reduceat(p, starts)).astype(np.uint8)
    moments: list[Moment] = []
    # What barely rises above the recording's usual level is not a moment.
    floor = 0.8 * np.median(known) + 0.2 * p.max() if len(known) else 0
    while len(moments) < _MOMENTS and p.max() > floor:
        best = p.argmax()
        moments.append(Moment(time_s=float(times_s[best]), p=float(p[best])))
        p[np.abs(times_s - times_s[best]) < apart_s] = 0
    progress = len(known) / len(times_s)
    return Overview(label=label, peaks=pack(peaks, 1 / 255), progress=progress, moments=moments)
