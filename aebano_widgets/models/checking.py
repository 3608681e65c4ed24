"""Comparing a Classifier's scores with those of the user's own pipeline."""

import os
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Floats
from ..audio.clip import Clip
from ..audio.frontend import Frontend
from ..audio.recording import Audio, open_recording
from ..errors import SettingError
from . import outputs, readout
from .outputs import Scores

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


def as_rows(expected: Any, labels: Sequence[str]) -> Floats:
    """(rows, outputs) from the forms in which pipelines give their scores."""
    if hasattr(expected, "to_dict") and set(map(str, expected.keys())) == set(labels):
        expected = expected.to_dict() if expected.ndim == 1 else expected.to_dict("records")
    listed = [expected] if isinstance(expected, Mapping) else expected
    if isinstance(listed, list) and listed and isinstance(listed[0], Mapping):
        listed = [listed] if "label" in listed[0] else listed
    if named := readout.named_rows(listed):
        return readout.in_label_order(named, labels)
    rows = np.atleast_2d(outputs.as_array(expected))
    widths = (1, 2) if len(labels) == 2 else (len(labels),)
    if rows.dtype.kind not in "fiu" or rows.ndim != 2 or rows.shape[1] not in widths:
        raise SettingError(
            f"expected must hold your pipeline's {len(labels)} scores for this audio, or a row "
            f"of them for each window, not {rows.dtype} of shape {rows.shape}."
        )
    return np.asarray(rows, np.float64)


def compare(
    ours: Iterable[tuple[Scores, list[float]]], pool: str, labels: Sequence[str], theirs: Floats
) -> Check:
    """Check their probabilities against our windows' scores and weights, at each hop in turn."""
    results = []
    for scores, weights in ours:
        pooled = outputs.pool(scores, weights, pool).probabilities
        results.append(_compare(scores.probabilities, weights, pooled[None], labels, theirs))
        if results[-1]:
            return results[-1]
    return results[0]


def with_padding_advice(result: Check, clip: Clip) -> Check:
    """Pipelines often agree on whole windows, and differ in how they fill a short clip's."""
    frames = clip.frontend.frames
    advice = (
        "Here silence is added to the audio. If your pipeline pads its features with zeros "
        f"instead, add aw.steps.Pad({frames}) to `prepare`, at the same point."
    )
    if frames and result and clip.n_frames > frames / 2:
        untried = "The padding of a short clip was not tried: check one too."
        return replace(result, message=f"{result.message} {untried} {advice}")
    if frames and not result and clip.n_frames < frames:
        likely = "The clip is shorter than the window, so padding is a likely cause."
        return replace(result, message=f"{result.message} {likely} {advice}")
    return result


def against_pipeline(
    check: Callable[[Audio, Any], Check],
    audio: Any,
    sr: int | None,
    pipeline: Callable[[Any], Any],
    frontend: Frontend,
) -> Check:
    """Check the audio, and then a third of a window of it, in the form in which it came."""
    from scipy.io import wavfile

    result = check(audio, pipeline(audio))
    if not result:
        return result
    rate = sr or frontend.sr
    sound = open_recording(audio, rate, sr=sr)
    window = frontend.n_samples(frontend.frames) * rate // frontend.sr if frontend.frames else None
    short: Any = sound.read(0, min(window or sound.n_samples, sound.n_samples) // 3 + 1)
    with tempfile.TemporaryDirectory() as folder:
        if isinstance(audio, str | os.PathLike):
            wavfile.write(path := Path(folder, "short.wav"), rate, short)
            short = str(path) if isinstance(audio, str) else path
        try:
            expected = pipeline(short)
        except Exception:  # It takes only whole windows, so it has no padding to differ in.
            return result
        again = check(short, expected)
    if not again:
        return replace(again, message=f"The clip matches, but its start alone does not. {again}")
    gap = max(result.difference, again.difference)
    return Check(True, gap, f"Match, on a short clip too: they differ by at most {gap:.1e}.")


def _compare(
    windows: Floats, weights: Sequence[float], ours: Floats, labels: Sequence[str], theirs: Floats
) -> Check:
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
