"""The sounds put to the model, as the very audio that is played: alone, and removed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import TypeVar

import numpy as np

from ....arrays import Floats, Mask
from ....audio.clip import Window
from ....models.outputs import Scores
from ...edits import LayerEdits
from ...explanation import Explanation
from ...perturbations import Remove, find_perturbation
from ...prober import Prober
from ...results import NEUTRAL
from ...target import NEGLIGIBLE, moved, squash
from .cutting import Cutter, Sound
from .pieces import Form
from .probing import Probing

T = TypeVar("T")

_CELLS_AT_ONCE = 1 << 22
_FIRST_CUT = 0.55  # of the passes; the rest go to bystanders and to the supporting set
_WORTH = 0.003
_BYSTANDER = 0.25  # of the credit that its size would earn it
_CARRIES = 0.6
_PRICE = 0.12  # the carry that one more supporting sound has to add
_RANK = 0.3
_DROWNED = 0.25
_MEETING, _TOUCHING, _INSIDE = 0.1, 0.25, 0.5  # of a sound's border


def in_batches(prober: Prober, items: Sequence[T]) -> Iterator[Sequence[T]]:
    """As many at a time as keeps their masks small."""
    step = max(1, _CELLS_AT_ONCE // (len(prober.frames) * prober.clip.frontend.bands))
    return (items[at : at + step] for at in range(0, len(items), step))


def perturbed(prober: Prober, e: Explanation, masks: Mask, windows: Sequence[Window]) -> Scores:
    """(n, windows, classes) with the sound of each layer mask perturbed as the settings say."""
    s, perturbation = e.settings, find_perturbation(e.perturbation)
    cells = masks if isinstance(perturbation, Remove) else masks[:, 0]
    return prober.perturbed(e.patches, cells, windows, perturbation, s.repeats, s.seed)


@dataclass(frozen=True, eq=False)
class Verdict:
    """What a sound does to the pooled score."""

    sound: Sound
    drop: float
    """When it is removed."""
    gain: float
    """When it is all that is heard. Evidence that is held twice has a gain and no drop."""
    changes: Floats
    """(windows,) the larger of those two in each."""
    heights: Floats
    """(2, windows): alone, and without it."""
    drowned: bool
    """Whether it scores only where the clip itself does not, and is not missed when it goes."""

    @property
    def credit(self) -> float:
        """Nothing opposes but what raises the score by going."""
        return max((self.drop + self.gain) / 2, min(self.drop, 0))

    @property
    def sufficiency(self) -> float:
        """Under 1 if the evidence needs it, but by itself it says next to nothing."""
        return min(self.gain / max(0.1 * self.drop, 1e-30), 1) if self.drop > 0 else 1

    @property
    def is_setting(self) -> bool:
        """A background that only sets the stage."""
        return self.sound.kind == "background" and self.sufficiency < 1


def _grouped(items: list[T], belongs: Callable[[T, list[T]], bool]) -> list[list[T]]:
    """Each item in the first group that it belongs to, or else in a new one."""
    groups: list[list[T]] = []
    for item in items:
        if group := next((group for group in groups if belongs(item, group)), None):
            group.append(item)
        else:
            groups.append([item])
    return groups


class Trial:
    """Spends about `budget` passes. Scores are probabilities or, where those cannot move or two
    classes are compared, log-odds."""

    def __init__(
        self, prober: Prober, e: Explanation, cutter: Cutter, probing: Probing, budget: float
    ) -> None:
        self._prober, self._target, self._cutter = prober, probing.target, cutter
        self._probing, self._floor_stays, self._budget = probing, probing.floor_stays, budget - 1
        self._e, self._pieces = e, cutter.pieces
        ends = np.array([[w.first - 4, w.first + w.frames + 4] for w in e.windows])
        self._ends = np.clip(ends - prober.frames.start, 0, len(prober.frames)).T
        self._each_costs = 3 if probing.floor_stays else 2
        self._reserve = self._each_costs * max(
            int(np.sum(probing.activity > 0.3)), min(len(e.windows), 6)
        )
        self.judged: list[Verdict] = []
        self._contrast, self._in_odds = e.target.rival is not None, False
        nothing = self._only(self._pieces.masks([np.zeros(0, int)]))
        own, empty = probing.own(e.window_scores), probing.own(prober.score(nothing, e.windows))[0]
        self._in_odds = self._contrast or all(self._values(x)[0] > 0.9 for x in (own, empty))
        self._whole, self._each = self._values(own)
        self._nothing, self._each_nothing = self._values(empty)
        self._held = float(self._gain(self._whole, self._nothing, prober.pooled(own, e.windows)))
        self._unheard = self._contrast and own.probabilities.max() < NEGLIGIBLE

    def cut(self, most: int) -> list[Sound]:
        """As many unlike sounds as are worth telling apart, with room left for bystanders."""
        sounds = self._cutter.kinds(most)
        splits = {sound: self._cutter.unlike(sound) for sound in sounds}
        while splits and len(sounds) < (most - 2 if most > 6 else most):
            sound = max(splits, key=lambda sound: splits[sound][0])
            worth, parts = splits.pop(sound)
            finer = [*(other for other in sounds if other is not sound), *parts]
            if worth > _WORTH and self._cost(finer) <= _FIRST_CUT * self._budget:
                sounds = finer
                splits |= {part: self._cutter.unlike(part) for part in parts}
        return sounds

    def judge(self, sounds: Sequence[Sound]) -> list[Verdict]:
        self._budget -= self._cost(sounds)
        verdicts = [v for batch in in_batches(self._prober, sounds) for v in self._judge(batch)]
        self.judged += verdicts
        return verdicts

    def without_bystanders(self, verdicts: list[Verdict], most: int) -> list[Verdict]:
        """Splits the events that do nothing off each group that supports."""
        tried: set[Verdict] = set()
        while len(verdicts) < most:
            shares = self.shares(verdicts)
            left = [v for v, s in zip(verdicts, shares, strict=True) if s > 0.25 and v not in tried]
            if not left:
                break
            tried.add(group := max(left, key=lambda v: v.credit))
            parts = self._cutter.suspect(group.sound)
            if not parts or self._cost(parts) > self._budget - 3 * self._reserve:
                continue
            suspect = self.judge(parts[:1])[0]
            if suspect.credit < _BYSTANDER * group.credit * parts[0].mass / group.sound.mass:
                others = [v for v in verdicts if v is not group]
                verdicts = [*others, suspect, *self.judge(parts[1:])]
        return verdicts

    def rejoined(self, verdicts: list[Verdict]) -> list[Verdict]:
        """Joins the sounds that are alike and turned out to play the same part."""
        shares, cutter = self.shares(verdicts), self._cutter
        roles = dict(zip(verdicts, np.digitize(shares, [-NEUTRAL, NEUTRAL / 2]), strict=True))

        def belongs(v: Verdict, group: list[Verdict]) -> bool:
            first = group[0]
            if roles[first] < 2:
                contact = cutter.contact(v.sound, first.sound)
                # A scrap of a bark may sound like a crow once it is cut out. That is no evidence.
                if contact > (
                    _INSIDE if v.drowned else _TOUCHING if roles[v] == roles[first] else 1
                ):
                    return True
            weak = v.credit / v.sound.mass < _BYSTANDER * first.credit / first.sound.mass
            same = roles[v] == roles[first] and not (weak and roles[v] > 1)
            return same and cutter.alike(v.sound, first.sound)

        ranked = sorted(verdicts, key=lambda v: (v.drowned, -v.credit))
        return self._joined(_grouped(ranked, belongs), self._budget - self._reserve)

    def united(
        self, verdicts: list[Verdict], supporting: list[int]
    ) -> tuple[list[Verdict], list[int]]:
        """Joins the supporting sounds that are parts of one, and gives their new places."""
        cutter = self._cutter

        def belongs(v: Verdict, group: list[Verdict]) -> bool:
            whole = cutter.joined(other.sound for other in group)
            return cutter.contact(v.sound, whole) > _MEETING or cutter.alike(v.sound, whole)

        ranked = sorted((verdicts[n] for n in supporting), key=lambda v: -v.sound.mass)
        groups = _grouped(ranked, belongs)
        # All of them together have been judged already.
        united = self._joined(groups, np.inf if len(groups) == 1 else self._budget)
        rest = [v for n, v in enumerate(verdicts) if n not in supporting]
        return [*united, *rest], [*range(len(united))]

    def shares(self, verdicts: Sequence[Verdict]) -> Floats:
        """Of the score for those that support, and of what it would be for those that oppose."""
        credit = np.array([v.credit * self._counts(v) for v in verdicts])
        drops = np.array([v.drop * self._counts(v) for v in verdicts])
        if self._contrast and np.maximum(drops, 0).sum() > self._held / 2:
            # Sounds that are alone score erratically, and nothing here is held twice.
            credit = drops
        total, held = np.maximum(credit, 0).sum(), max(self._held, drops.max(), 0)
        unit = max(held, total) if self._in_odds else self._whole
        explained = 1 if self._in_odds else min(held / (unit + 1e-30), 1)
        lost = np.maximum(-np.minimum(drops, credit), 1e-30)
        support = credit * explained / (total + 1e-30)
        return np.asarray(np.where(credit < 0, -lost / (unit + lost), support))

    def supporting(self, verdicts: Sequence[Verdict], shares: Floats) -> list[int]:
        """The places of the fewest sounds found that carry the class."""
        if shares.max() < NEUTRAL:
            return []
        merit = shares + _RANK * np.array([v.sound.evidence for v in verdicts])
        merit[shares.argmax()] += 3
        merit -= [2 * v.is_setting for v in verdicts]
        ranked = [int(n) for n in np.argsort(-merit) if shares[n] > -NEUTRAL]
        ranked.sort(key=lambda n: bool(shares[n] < NEUTRAL / 2))
        useful = int(np.sum(shares >= NEUTRAL / 2))
        carried = {1: self._carry(verdicts[ranked[0]])}
        # The search starts where the shares add up to most of the score.
        reached = np.cumsum(shares[ranked[:useful]])
        count = max(2, int(np.searchsorted(reached, 0.8 * reached[-1])) + 1)
        while carried[1] < _CARRIES and count <= len(ranked):
            # Sounds that do nothing by themselves may be needed, and are tried all at once.
            if (count := count if count <= useful else len(ranked)) in carried:
                break
            together = [self._cutter.joined(verdicts[n].sound for n in ranked[:count])]
            if len(carried) > 1 and self._cost(together) > self._budget:
                break
            carried[count] = self._carry(self.judge(together)[0])
            count += -1 if carried[count] >= _CARRIES else 1

        def merit_of(count: int) -> float:
            # A background that says little by itself is a lot of sound to add, and counts twice.
            added = (verdicts[n] for n in ranked[1:count])
            filler = any(v.sound.kind == "background" and v.gain < self._held / 4 for v in added)
            return min(carried[count], _CARRIES + 0.15) - _PRICE * (count + filler)

        return ranked[: max(carried, key=merit_of)]

    def size(self, change: float) -> float:
        """A change in the score on the scale of colours."""
        return float((squash if self._in_odds else moved)(np.array(change)))

    def _joined(self, groups: list[list[Verdict]], budget: float) -> list[Verdict]:
        """Each group as one sound, as far as the passes go."""
        kept, wholes = list[Verdict](), list[Sound]()
        for group in groups:
            whole = self._cutter.joined(v.sound for v in group)
            if len(group) > 1 and self._cost([*wholes, whole]) <= budget:
                wholes.append(whole)
            else:
                kept += group
        return [*kept, *self.judge(wholes)]

    def _cost(self, sounds: Sequence[Sound]) -> int:
        """The most passes that judging them takes: a window without a sound is not run."""
        counts = (np.append(0, np.cumsum(self._pieces.frames(sound.pieces))) for sound in sounds)
        touched = sum(int(np.count_nonzero(np.subtract(*count[self._ends]))) for count in counts)
        return self._each_costs * touched

    def _carry(self, verdict: Verdict) -> float:
        """1 if the class is all there with the sound alone, and gone without it."""
        held = self._held
        if held <= 0.1 * abs(verdict.drop):
            return float(verdict.drop > 0)
        gain = held if self._contrast else verdict.gain
        return min(gain / held, 1) + min(max(verdict.drop / held, 0), 1) - 1

    def _counts(self, verdict: Verdict) -> bool:
        if self._floor_stays and verdict.sound.kind == "background" and verdict.drop < 0:
            return False
        most = verdict.changes.max()
        enough = not self._unheard if self._in_odds else most > 0.03 * self._each.max()
        return bool(enough and self.size(most) >= NEUTRAL)

    def _judge(self, sounds: Sequence[Sound]) -> Iterator[Verdict]:
        prober, masks = self._prober, self._pieces.masks([sound.pieces for sound in sounds])
        only = self._only(masks)
        if self._e.perturbation == Remove.name:
            # As one edit, so that the two share the model's batches and, mostly, their rendering.
            both_masks = np.concatenate([only.masks, masks]) if self._floor_stays else masks
            removed = ((len(both_masks) - len(masks) + n, False) for n in range(len(masks)))
            versions = [*chain(*zip(only.versions, removed, strict=True))]
            scores = prober.score(
                replace(only, masks=both_masks, versions=versions), prober.windows
            )
            pair = scores[::2], scores[1::2]
        else:
            after = perturbed(prober, self._e, masks, prober.windows)
            pair = prober.score(only, prober.windows), after
        both = [*map(self._probing.own, pair)]
        (alone, each_alone), (without, each_without) = map(self._values, both)
        gains = self._gain(alone, self._nothing, prober.pooled(both[0], prober.windows))
        each_gain = self._gain(each_alone, self._each_nothing, both[0])
        changes = np.maximum(np.abs(self._each - each_without), np.abs(each_gain))
        heights = np.stack([*map(self._probing.height, both)], axis=1)
        drops = self._whole - without
        if prober.classifier.pool == "max":
            # What happens in a window that never gives the score is of no account.
            changes = np.minimum(changes, np.maximum(np.abs(drops), np.abs(gains))[:, None])
        audible = np.minimum(each_gain, self._each).sum(axis=1)
        drowned = (audible < _DROWNED * each_gain.sum(axis=1)) & (drops < NEUTRAL * self._whole)
        drowned &= not self._in_odds
        figures = drops.tolist(), gains.tolist(), changes, heights, drowned.tolist()
        return map(Verdict, sounds, *figures)

    def _gain(self, alone: Floats, nothing: Floats, scores: Scores) -> Floats:
        if not self._contrast:
            return np.maximum(alone - nothing, 0)
        # Which of two absent classes is the less absent may mean nothing. So a gain is one over
        # both that and even odds.
        gain = alone - np.clip(alone, np.minimum(nothing, 0), np.maximum(nothing, 0))
        return np.asarray(gain * self._probing.heard(scores))

    def _only(self, masks: Mask) -> LayerEdits:
        """Nothing but the sound of each mask, and the floor if it stays."""
        prober = self._prober
        if self._floor_stays:
            masks = ~(masks | self._pieces.masks([np.flatnonzero(self._pieces.form == Form.FLOOR)]))
        return LayerEdits.of(prober.separation, masks, prober.frames.start, not self._floor_stays)

    def _values(self, scores: Scores) -> tuple[Floats, Floats]:
        """Pooled, and in each window."""
        read = self._target.log_odds if self._in_odds else self._target.probability
        return read(self._prober.pooled(scores, self._prober.windows)), read(scores)
