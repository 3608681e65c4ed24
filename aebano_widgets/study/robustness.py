"""Does a model's answer survive gain, noise, filters, a room, a shift and added silence?"""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from html import escape
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..audio.changes import CHANGES, Original
from ..audio.frontend import Frontend
from ..audio.recording import Audio, open_recording
from ..engine.engine import open_clip
from ..engine.job import progress_bar
from ..engine.options import Reading, checked
from ..errors import AudioError, DataError, ModelError, SettingError, as_list, one_of, unknown
from ..models.classifier import Classifier
from ..models.labels import class_index
from . import datasets
from .datasets.dataset import Dataset, listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_SAMPLES = 1 << 24
"""The longest clip: 17 minutes at 16 kHz."""
_CLIPS = ["clip", "label", "coi", "p_original", "top_original"]
_VERSIONS = ["clip", "change", "amount", "probability", "top"]


@dataclass(frozen=True, eq=False, repr=False)
class Robustness:
    """What `aw.robustness` returns. The *answer* is the top class, or a detector's yes or no.

    Attributes:
        name: Of the clip or the data set.
        sr: The model's sample rate, which is that of `audio`.
        clips: A row for each clip as it is: `label`, `coi`, `p_original` and `top_original`.
        notes: What could not be read or tried.
    """

    name: str
    sr: int
    clips: pd.DataFrame
    notes: list[str]
    _versions: pd.DataFrame
    _originals: Mapping[str, Callable[[], Original]]

    def to_frame(self) -> pd.DataFrame:
        """A row for each version of each clip.

        The columns are `change`, `amount`, the `probability` of the class of interest, the `top`
        class, whether that has `altered`, and those of `clips`.
        """
        rows = self._versions.join(self.clips, on="clip")
        rows["altered"] = rows["top"] != rows["top_original"]
        return rows[[*_VERSIONS[1:], "altered", *_CLIPS]]

    def summary(self) -> pd.DataFrame:
        """A row for each change and amount: the mean `probability`, the share of answers that are
        `altered` and, where labels are the model's class names, the `accuracy`."""
        rows = self.to_frame()
        rows["accuracy"] = (rows["top"] == rows["label"]).where(rows["label"].notna()).astype(float)
        groups = rows.groupby(["change", "amount"], sort=False)
        return groups[["probability", "altered", "accuracy"]].mean().reset_index()

    @property
    def mildest(self) -> dict[str, float | None]:
        """For each change, the mildest amount that alters an answer, or None."""
        found: dict[str, float | None] = {}
        for change, rows in self.summary().groupby("change", sort=False):
            altering = rows.sort_values("probability").query("altered > 0")["amount"]
            found[change] = min(altering, key=CHANGES[change].harshness, default=None)
        return found

    @property
    def sentences(self) -> dict[str, str]:
        """For each change, the same in words."""
        mildest, say = self.mildest, _of_one if len(self.clips) == 1 else _of_many
        return {
            name: f"{CHANGES[name].title}: {say(rows, mildest[name], CHANGES[name].text)}."
            for name, rows in self.to_frame().groupby("change", sort=False)
        }

    @property
    def headline(self) -> str:
        """What was tested, and what the model says of it unchanged."""
        if len(self.clips) > 1:
            return f"{self.name}: {len(self.clips)} clips, each against its own unchanged answer."
        clip = self.clips.iloc[0]
        coi, top = clip["coi"], clip["top_original"]
        other = "" if coi == top else f'the answer is "{top}", and '
        return f'{self.name}: unchanged, {other}"{coi}" has {clip["p_original"]:.2f}.'

    def audio(self, change: str, amount: float, clip: str | None = None) -> Floats:
        """The samples of one version at `sr`, as they are scored. Any amount will do.

        For a data set, name the `clip`.
        """
        names = list(self.clips.index)
        if clip is None and len(names) > 1:
            raise SettingError(f"Name one of the clips, such as clip={names[0]!r}.")
        if clip is not None and clip not in names:
            raise unknown("clip", clip, names)
        (amount,) = _amounts(change, amount, self.sr)
        return _changed(self._originals[clip or names[0]](), change, amount)

    def plot(self) -> Figure:
        """A curve for each change."""
        from ..view.robustness_plot import plot

        return plot(self)

    def __repr__(self) -> str:
        return "\n".join([self.headline, *self.sentences.values(), *self.notes])

    def _repr_html_(self) -> str:
        headline, *lines = (
            escape(line) for line in (self.headline, *self.sentences.values(), *self.notes)
        )
        items = "".join(f"<li>{line}</li>" for line in lines)
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{headline}</p><ul>{items}</ul></div>'


def robustness(
    audio: Audio | Dataset | pd.DataFrame | None,
    classifier: Classifier,
    sr: int | None = None,
    coi: str | int | None = None,
    *,
    changes: str | Iterable[str] | Mapping[str, Iterable[float] | None] | None = None,
    noise: Audio | None = None,
    channel: int | None = None,
    start: float | None = None,
    end: float | None = None,
    seed: int = 0,
    progress: bool = True,
    checkpoint: Callable[[], object] = lambda: None,
) -> Robustness:
    """Score changed versions of a clip, or of each clip of a data set.

    Args:
        audio: A clip, None for the demo scene, a data set, or its folder or table.
        classifier: Of any kind: only its scores are used.
        sr: An array's sample rate in Hz.
        coi: The class whose probability is followed. By default each clip's top class.
        changes: Some of "gain", "noise", "low_pass", "high_pass", "reverb", "shift" and
            "padding", or your own amounts for them: `{"noise": [20, 10], "gain": None}`.
        noise: A recording to add in place of white noise. It is looped.
        channel: The channel to use, from 0, in place of their average.
        start, end: The seconds of each clip to use.
        seed: For the white noise and the room.
        checkpoint: Called before each version is scored. What it raises ends the work.
    """
    if not isinstance(classifier, Classifier):
        raise SettingError(
            f"classifier must be an aw.Classifier, not {type(classifier).__name__}. Wrap a model "
            "with aw.Classifier(...), or use aw.classifiers.esc10()."
        )
    frontend, data = classifier.frontend, _data_set(audio)
    reading, sweeps = (
        Reading(sr=sr, channel=channel, start=start, end=end),
        _sweeps(changes, frontend.sr),
    )
    added = None if noise is None else _noise(noise, frontend.sr, sr)
    read = partial(_read, frontend, reading, added, checked("seed", seed))
    sources: dict[str, Callable[[], Original]]
    if data is None:
        name, only, notes = read(audio)
        sources, truths = {name: lambda: only}, {}
    else:
        name, notes, truths = data.name, [], {item.name: item.label for item in data}
        sources = {item.name: partial(lambda audio: read(audio)[1], item.audio) for item in data}

    clips, versions, unreadable, refused = [], [], {}, {}
    points: list[tuple[str, float]] = []
    with progress_bar("Robustness", progress, len(sources)) as bar:
        for clip, source in sources.items():
            try:
                original = source()
            except AudioError as error:
                unreadable[clip] = str(error)
                continue
            before, labels = (
                classifier.predict(original.samples, original.sr).to_numpy(),
                classifier.labels,
            )
            followed = classifier.top_class(before) if coi is None else class_index(labels, coi)
            label = truths[clip] if truths.get(clip) in labels else None
            clips.append(
                (clip, label, labels[followed], before[followed], labels[classifier.answer(before)])
            )
            running = classifier.contenders(before)
            points = points or _points(sweeps, frontend, original)
            for change, amount in points:
                checkpoint()
                samples = _changed(original, change, amount)
                try:
                    same = np.array_equal(samples, original.samples)
                    p = before if same else classifier.predict(samples, original.sr).to_numpy()
                    top = labels[np.where(running, p, -1).argmax()]
                    versions.append((clip, change, amount, p[followed], top))
                except (ModelError, AudioError) as error:
                    # A model of whole clips may take only one length.
                    refused[change] = f"{CHANGES[change].title} could not always be tried. {error}"
                bar.update(min(1 / len(points), bar.total - bar.n))
    if not clips:
        raise DataError(f"No clip of {name!r} can be read.{listed(unreadable)}")
    if unreadable:
        notes.append(f"{len(unreadable)} of the clips cannot be read.{listed(unreadable)}")
        warnings.warn(notes[-1], stacklevel=2)
    table, rows = pd.DataFrame(clips, columns=_CLIPS), pd.DataFrame(versions, columns=_VERSIONS)
    return Robustness(
        name, frontend.sr, table.set_index("clip"), [*notes, *refused.values()], rows, sources
    )


def _read(
    frontend: Frontend, reading: Reading, noise: Floats | None, seed: int, audio: Any
) -> tuple[str, Original, list[str]]:
    """A clip's name, its sound in the range, and the notes on its file."""
    clip = open_clip(audio, frontend, reading)
    first = min(round((reading.start or 0) * clip.sr), clip.sound.n_samples - 1)
    stop = max(round(min(reading.end or np.inf, clip.duration) * clip.sr), first + 1)
    if stop - first > MAX_SAMPLES:
        raise AudioError(
            f"{clip.name!r} is past the limit of {MAX_SAMPLES / clip.sr:.0f} s for this test. "
            "Name a range with start and end."
        )
    return clip.name, Original(clip.sound.read(first, stop), clip.sr, noise, seed), [*clip.notes]


def _data_set(given: Any) -> Dataset | None:
    if isinstance(given, str | os.PathLike):
        path = Path(given).expanduser()
        many = os.path.isdir(path) or path.suffix.lower() in (".csv", ".tsv")  # noqa: PTH112
    else:
        many = isinstance(given, Dataset | pd.DataFrame)
    data = datasets.load(given) if many else None
    if data is not None and not len(data):
        raise DataError(f"{data.name!r} has no clips. Select others.")
    return data


def _sweeps(changes: Any, sr: int) -> dict[str, list[float] | None]:
    """The amounts of each change, or None for its defaults."""
    if not isinstance(changes, Mapping):
        changes = dict.fromkeys(CHANGES if changes is None else as_list(changes))
    sweeps = {
        one_of("change", name, CHANGES): None if given is None else _amounts(name, given, sr)
        for name, given in changes.items()
    }
    if not sweeps or [] in sweeps.values():
        raise SettingError("changes names nothing to try. Leave it out to try every change.")
    return sweeps


def _amounts(name: str, given: Any, sr: int) -> list[float]:
    change = CHANGES[one_of("change", name, CHANGES)]
    for amount in (amounts := as_list(given)):
        if not (isinstance(amount, Real) and change.allowed(float(amount), sr)):
            raise SettingError(f"An amount of {name} must be {change.limits}, not {amount!r}.")
    return [float(amount) for amount in amounts]


def _points(
    sweeps: Mapping[str, list[float] | None], frontend: Frontend, original: Original
) -> list[tuple[str, float]]:
    """Each change with its amounts in order, by default suited to the model's range and window."""
    points = []
    window_s = (frontend.frames or 0) * frontend.frame_s or len(original.samples) / original.sr / 2
    for name, given in sweeps.items():
        change = CHANGES[name]
        amounts = given or change.amounts(min(frontend.edges_hz[-1], original.sr / 2), window_s)
        points += [(name, a + 0.0) for a in sorted(set(amounts), reverse=change.falls)]
    return points


def _noise(noise: Audio, rate: int, sr: int | None) -> Floats:
    recording = open_recording(noise, rate, sr=sr)
    samples = recording.read(0, min(recording.n_samples, MAX_SAMPLES))
    if samples.min() == samples.max():
        raise AudioError(f"The noise {recording.name!r} is silent. Give another, or leave it out.")
    return samples


def _changed(original: Original, change: str, amount: float) -> Floats:
    return CHANGES[change].apply(original, amount).astype(np.float32)


def _of_one(rows: pd.DataFrame, mildest: float | None, text: Callable[[float], str]) -> str:
    named = rows if mildest is None else rows[rows["amount"] == mildest]
    row = named.loc[named["probability"].idxmin()]
    at, now = text(row["amount"]), f'"{row["coi"]}" has {row["probability"]:.2f}'
    if mildest is not None:
        score = f"with {row['probability']:.2f}" if row["top"] == row["coi"] else f"and {now}"
        return f'at {at} the answer becomes "{row["top"]}", {score}'
    holds = f"the answer holds {_range(rows, text)}"
    fell = row["p_original"] - row["probability"] > max(row["p_original"] / 4, 0.02)
    return f"{holds}, but at {at} {now}" if fell else holds


def _of_many(rows: pd.DataFrame, mildest: float | None, text: Callable[[float], str]) -> str:
    if mildest is None:
        return f"every answer holds {_range(rows, text)}"
    altered = rows.groupby("amount", sort=False)["altered"].sum()
    first = f"{text(mildest)} alters {altered[mildest]} of {rows['clip'].nunique()} answers"
    worst = f"{text(altered.idxmax())} alters {altered.max()}"
    return f"{first}, and {worst}" if altered.max() > altered[mildest] else first


def _range(rows: pd.DataFrame, text: Callable[[float], str]) -> str:
    first, last = (text(amount) for amount in rows["amount"].iloc[[0, -1]])
    return f"at {first}" if first == last else f"from {first} to {last}"
