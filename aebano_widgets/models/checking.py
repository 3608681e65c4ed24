"""Comparing a Classifier's scores with those of the user's own pipeline."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Floats
from ..errors import SettingError
from . import outputs

_TOLERANCE = 2e-3
# A confident model agrees to many decimals on quite different input; its log-odds do not.
_LOG_ODDS_TOLERANCE = 0.1


@dataclass(frozen=True)
class Check:
    """True if the scores agree."""

    ok: bool
    difference: float
    """The largest difference in probability."""
    message: str

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return self.message


def _agree(ours: Floats, theirs: Floats) -> bool:
    a, b = (np.clip(p, 1e-7, 1 - 1e-5) for p in (ours, theirs))
    log_odds = np.log(a / (1 - a) * (1 - b) / b)
    close = np.abs(ours - theirs).max() <= _TOLERANCE
    return bool(close and np.abs(log_odds).max() <= _LOG_ODDS_TOLERANCE)


def _rows(expected: Any, labels: Sequence[str]) -> Floats:
    if hasattr(expected, "to_dict") and set(map(str, expected.keys())) == set(labels):
        expected = expected.to_dict() if expected.ndim == 1 else expected.to_dict("records")
    listed = [expected] if isinstance(expected, Mapping) else expected
    if isinstance(listed, list) and listed and isinstance(listed[0], Mapping):
        listed = [listed] if "label" in listed[0] else listed
    if named := outputs.named_rows(listed):
        return outputs.in_label_order(named, labels)
    rows = np.atleast_2d(outputs.as_array(expected))
    widths = (1, 2) if len(labels) == 2 else (len(labels),)
    if rows.dtype.kind not in "fiu" or rows.ndim != 2 or rows.shape[1] not in widths:
        raise SettingError(
            f"expected must hold your pipeline's {len(labels)} scores for this audio, or a row "
            f"of them for each window, not {rows.dtype} of shape {rows.shape}."
        )
    return np.asarray(rows, np.float64)


def compare(
    windows: Floats,
    weights: Sequence[float],
    pooled: Floats,
    labels: Sequence[str],
    expected: Any,
    to_probabilities: Callable[[Floats], Floats],
) -> Check:
    """Check our (windows, classes) probabilities against `expected`."""
    theirs = to_probabilities(_rows(expected, labels))
    ours = pooled[None]
    if len(theirs) > 1:
        # A pipeline may drop what follows the last whole window, or pad it.
        whole = sum(weight == 1 for weight in weights)
        if len(theirs) not in (whole, len(windows)):
            counts = f"Your pipeline gave {len(theirs)} windows and this one {len(windows)}"
            return Check(False, np.nan, f"No match. {counts}: check frames, the hop and sr.")
        ours, theirs = windows[:whole], theirs[:whole]
    gaps = np.abs(ours - theirs)
    row, column = np.unravel_index(gaps.argmax(), gaps.shape)
    gap = float(gaps.max())
    if _agree(ours, theirs):
        return Check(True, gap, f"Match: the probabilities differ by at most {gap:.1e}.")
    if len(theirs) == 1 and _agree(windows[:1], theirs):
        return Check(
            True,
            float(np.abs(windows[0] - theirs).max()),
            f"Match on the first window. Your pipeline stops there; this one scores all "
            f"{len(windows)} and pools them.",
        )
    hint = (
        "The same scores come in another order: check labels."
        if _agree(np.sort(ours), np.sort(theirs))
        else "Compare sr, n_fft, hop_length, n_mels, ref and top_db with your training code, "
        "then `prepare`: any scaling, and whether time or frequency comes first."
    )
    found = (
        f"{labels[int(column)]!r} is {ours[row, column]:.6g} here, {theirs[row, column]:.6g} there"
    )
    return Check(False, gap, f"No match: {found}. {hint}")
