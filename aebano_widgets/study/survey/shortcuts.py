"""Confirming a cue by intervention: out of a class's clips, into others', and count the answers.

An edit harms a clip in more ways than one, so a changed answer counts only if the opposite edit,
made on top, changes it back.
"""

import hashlib
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from itertools import cycle, islice
from typing import Any, TypeAlias

import pandas as pd

from ...audio.recording import open_recording
from ...engine.job import progress_bar
from ...errors import AudioError
from ...models.classifier import Classifier
from ..datasets import Item
from .cues import SHORTEST, Background, Bandwidth, Cue, Silence, Take, Tone
from .findings import Findings
from .manifest import Plan
from .records import Row, item_of

STRONG = 0.5
NONE_FOUND = (
    "No shortcut was found: no tone, silence, background or band limit both sets a class's clips "
    "apart and changes answers. A class needs three clips, and others to compare with."
)
_WEAK, _WEAK_ONE_WAY = 0.25, 0.4
_CLIPS = 16  # from the class, and as many from the others
_FEWEST = 3
_LONGEST_S = 30

Found: TypeAlias = list[tuple[Cue, Row]]


@dataclass(frozen=True)
class Inquiry:
    """One class, with clips that the model gave it and clips that it gave other classes."""

    label: str
    own: list[Row]
    others: list[Row]
    channel: int | None
    known: tuple[Cue, ...] | None = None
    """None to try the narrow cues; else the background, with these confirmed ones held still."""


def key(rows: pd.DataFrame) -> str:
    """Changes when the clips do."""
    clips = rows[["clip", "sha256", "start", "end"]].to_csv(index=False)
    return hashlib.sha256(clips.encode()).hexdigest()[:24]


def table(found: list[Row]) -> pd.DataFrame:
    columns = ["label", "kind", "strength", "sentence", "clips"]
    return pd.DataFrame(found, columns=columns).astype({"strength": float})


def find(
    findings: Findings, plan: Plan, run: Callable[..., Iterable[Found]], progress: bool
) -> list[Row]:
    """Every shortcut, strongest first. `run` is `Workers.map`."""
    inquiries = _inquiries(findings, plan)
    found: Found = []
    with progress_bar("Trying shortcuts", progress, 2 * len(inquiries)) as bar:
        # A background carries any tone, silence or band limit with it, so those come first.
        for broad in (False, True):
            known = tuple(cue for cue, _ in found) if broad else None
            for more in run(investigate, [replace(i, known=known) for i in inquiries], _nothing):
                found += more
                bar.update()
            found.sort(key=lambda pair: (-pair[1]["strength"], pair[1]["label"], pair[1]["kind"]))
    _take.cache_clear()
    # Where one class is known by a background, it is no news that others are by its absence.
    quiet = [cue.quiet if isinstance(cue, Background) else None for cue, _ in found]
    return [row for (_, row), q in zip(found, quiet, strict=True) if not (q and False in quiet)]


def _nothing(*_: object) -> Found:
    return []


def _inquiries(findings: Findings, plan: Plan) -> list[Inquiry]:
    clips = findings.rows.drop_duplicates("clip")
    # Shuffled, as neighbours by name often come from one recording.
    clips = clips.sample(frac=1, random_state=0).groupby("predicted").head(_CLIPS)
    cases = findings.in_clips(next(iter(plan.methods)), list(clips["clip"]))
    rows = clips[["clip", "path", "sha256", "start", "end", "predicted"]].assign(
        at=[case.start_s for case in cases], turn=clips.groupby("predicted").cumcount()
    )
    # In turns, so that the other classes are heard alike.
    every: list[Row] = rows.sort_values("turn", kind="stable").to_dict("records")
    return [
        Inquiry(
            label,
            own.to_dict("records"),
            [*islice((row for row in every if row["predicted"] != label), _CLIPS)],
            plan.reading["channel"],
        )
        for label, own in rows.groupby("predicted")
        if len(own) >= _FEWEST and len(own) < len(rows)
    ]


def investigate(inquiry: Inquiry, classifier: Classifier) -> Found:
    frontend, label = classifier.frontend, inquiry.label

    def heard(take: Take) -> bool:
        p = classifier.predict(take.samples, frontend.sr).to_numpy()
        return classifier.labels[classifier.answer(p)] == label

    def read(rows: list[Row], expected: bool) -> dict[Take, str]:
        """The clips that are still there. Of part of a clip the model may have another opinion."""
        takes, gone = {}, 0
        for row in rows:
            try:
                take, whole = _take(
                    item_of(row), row["sha256"], row["at"], inquiry.channel, classifier
                )
            except AudioError:
                # With few clips left, finding nothing would be no news.
                if (gone := gone + 1) > len(rows) / 2:
                    raise
            else:
                if len(take.samples) >= SHORTEST and (whole or heard(take) == expected):
                    takes[take] = row["clip"]
        return takes

    names = read(inquiry.own, True)
    own, others = list(names), list(read(inquiry.others, False))
    if len(own) < _FEWEST or not others:
        return []
    if inquiry.known is None:
        cues: list[Any] = [kind.find(own, others) for kind in (Tone, Silence, Bandwidth)]
        trials = [_Trial(cue, heard, own, others) for cue in cues if cue]
    else:
        trials = _Exchange.of(heard, own, others, inquiry.known)
    return [(trial.cue, row) for trial in trials if (row := trial.verdict(label, names))]


@lru_cache(maxsize=3 * _CLIPS)
def _take(
    item: Item, _digest: str, at: float, channel: int | None, classifier: Classifier
) -> tuple[Take, bool]:
    """A clip or, if it is long, the part around that time; and whether that is all of it.
    Remembered with its measures, as most classes are compared with the same clips."""
    frontend = classifier.frontend
    sound = open_recording(item.audio, frontend.sr, channel=channel)
    n = sound.n_samples
    if frontend.frames:
        n = min(n, max(_LONGEST_S * frontend.sr, frontend.n_samples(frontend.frames)))
    first = max(0, min(int(at * frontend.sr) - n // 2, sound.n_samples - n))
    return Take(sound.read(first, first + n), frontend), n == sound.n_samples


@dataclass
class _Trial:
    """One cue's interventions. `heard` says whether the model gives a take the class."""

    cue: Cue
    heard: Callable[[Take], bool]
    own: list[Take]
    others: list[Take]

    def sides(self) -> tuple[list[Take], list[Take], float]:
        """The class's clips that have the cue, the others that lack it, and the share of the
        others that have it too."""
        lacking = [take for take in self.others if not self.cue.has(take)]
        return [*filter(self.cue.has, self.own)], lacking, 1 - len(lacking) / len(self.others)

    def lost(self, take: Take, plain: Take, fellow: Take) -> bool:
        without = self.cue.remove(take)
        return not self.heard(without) and self.heard(self.cue.add(without, take))

    def gained(self, plain: Take, donor: Take, fellow: Take) -> bool:
        given = self.cue.add(plain, donor)
        return self.heard(given) and not self.heard(self.cue.remove(given))

    def least(self, lost: bool, gained: bool) -> float:
        """The strength that is worth reporting, given which ways answers changed."""
        return _WEAK if lost and gained else _WEAK_ONE_WAY

    def verdict(self, label: str, names: dict[Take, str]) -> Row | None:
        having, lacking, elsewhere = self.sides()
        if (
            min(len(having), len(lacking)) < _FEWEST - 1
            or len(having) / len(self.own) < elsewhere + 0.3
        ):
            return None
        lost = [*map(self.lost, having, cycle(lacking), _next(having))]
        gained = [*map(self.gained, lacking, cycle(having), _next(lacking))]
        strength = (sum(lost) / len(lost) + sum(gained) / len(gained)) / 2
        if strength < self.least(any(lost), any(gained)) or sum(lost + gained) < _FEWEST:
            return None
        out, into = self.cue.edits
        sentence = (
            f'"{label}" {"relies" if strength >= STRONG else "partly relies"} on {self.cue.words}. '
            f"{out} changed the answer for {sum(lost)} of {len(lost)} of its clips. {into} turned "
            f'{sum(gained)} of {len(gained)} other clips into "{label}".'
        )
        clips = [
            names[take]
            for _, take in sorted(zip(lost, having, strict=True), key=lambda x: not x[0])
        ]
        found = {"label": label, "kind": self.cue.kind, "strength": strength}
        return found | {"sentence": sentence, "clips": clips}


def _next(takes: list[Take]) -> list[Take]:
    return takes[1:] + takes[:1]


@dataclass
class _Exchange(_Trial):
    """The background's interventions: events go into the background of a clip from the other side
    and, as the control, into that of a `fellow` from their own."""

    known: Sequence[Cue] = ()

    @classmethod
    def of(
        cls,
        heard: Callable[[Take], bool],
        own: list[Take],
        others: list[Take],
        known: Sequence[Cue],
    ) -> list[_Trial]:
        def plain(take: Take) -> Take:
            return reduce(lambda t, cue: cue.remove(t) if cue.has(t) else t, known, take)

        ours, theirs = ([take for take in takes if take.eventful] for takes in (own, others))
        # A class that mostly has no events is an ambience, and rightly known by its background.
        if len(ours) < 0.6 * len(own) or not theirs:
            return []
        cue = Background.find([*map(plain, ours)], [*map(plain, theirs)])
        return [cls(cue, heard, ours, theirs, known)] if cue else []

    def sides(self) -> tuple[list[Take], list[Take], float]:
        def enough(take: Take) -> bool:
            return self.heard(take.edited(take.background))

        lacking = [take for take in self.others if not enough(take)]
        return [*filter(enough, self.own)], lacking, 1 - len(lacking) / len(self.others)

    def lost(self, take: Take, plain: Take, fellow: Take) -> bool:
        return not self._moved(take, plain) and self._moved(take, fellow)

    def gained(self, plain: Take, donor: Take, fellow: Take) -> bool:
        return self._moved(plain, donor) and not self._moved(plain, fellow)

    def least(self, lost: bool, gained: bool) -> float:
        # Answers are also lost when a louder background merely masks the events.
        return super().least(lost, gained) if gained else math.inf

    def _moved(self, take: Take, host: Take) -> bool:
        moved = self.cue.add(take, host)
        for cue in self.known:
            if cue.has(take) != cue.has(moved):
                moved = cue.add(moved, take) if cue.has(take) else cue.remove(moved)
        return self.heard(moved)
