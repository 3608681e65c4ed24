"""From pieces to sounds: those that sound alike, and hold like evidence, stay together."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ....arrays import Floats, Ints, Mask
from ...results import KINDS
from .pieces import Form, Pieces

_KINDS = ("event", *KINDS)  # of each form
_PITCH = np.array([2, 2, 3, 0.1, 0])  # how much pitch sets apart the pieces of each form
_TOGETHER = 0.3  # how far a piece takes on the evidence of its whole event
_SUPPORTS = 0.45  # of the strongest event's evidence
_EVENT_SPREAD = 50  # in time, of an event of nearly 2 s
_DULL = 0.15  # how much a split counts where there is no evidence
_ALIKE = 0.25


@dataclass(frozen=True, eq=False)
class Sound:
    kind: str
    pieces: Ints
    mass: float
    evidence: float
    """Its pieces' mean, with 1 for the range's strongest."""


class Cutter:
    """Groups and splits pieces, given the (textures, frames, rows) evidence in `cells`."""

    def __init__(self, pieces: Pieces, cells: Floats) -> None:
        self.pieces, self._mass, form = pieces, pieces.mass, pieces.form
        self._events = pieces.event
        value = pieces.means(cells)
        value += _TOGETHER * (self._of_event(value) - value)
        solid = pieces.mass >= min(
            pieces.mass.sum() / max(pieces.time.max(), 500), pieces.mass.max()
        )
        self._evidence = evidence = value / max(np.abs(value[solid]).max(), 1e-9)
        self._supports = evidence > _SUPPORTS * evidence[solid & (form < Form.TONE)].max(
            initial=0.4
        )
        # Two sources that touch are told apart by their evidence.
        self._events = 2 * pieces.event + self._supports
        spread = np.sqrt(self._of_event((pieces.time - self._of_event(pieces.time)) ** 2))
        # What goes on for seconds is more likely several sources than one.
        whole = 1 / (1 + (spread / _EVENT_SPREAD) ** 4)
        source, tonality = (
            x + whole * (self._of_event(x) - x) for x in (evidence, pieces.tonality)
        )
        self._timbre = np.stack(
            [
                self._of_event(pieces.pitch) * _PITCH[form],
                0.6 * tonality * (form == Form.PEAK),
                0.25 * np.log(spread + 5) * (form == Form.PEAK),
                0.8 * (form == Form.SWELL),
            ]
        )
        self._traits = [1.5 * source, 0.4 * evidence, *self._timbre]

    def kinds(self, most: int) -> list[Sound]:
        """The coarsest cut: by kind, with the events that seem to support apart from the rest."""
        kind = np.maximum(self.pieces.form, Form.SWELL)
        keys = np.where(self._mass > 0, 2 * kind + (self._supports & (kind == Form.SWELL)), -1)
        sounds = [self._sound(np.flatnonzero(keys == key)) for key in np.unique(keys[keys >= 0])]
        sounds.sort(key=lambda sound: -sound.evidence)
        if len(sounds) > most:
            sounds[most - 1 :] = [self.joined(sounds[most - 1 :])]
        return sounds

    def unlike(self, sound: Sound) -> tuple[float, list[Sound]]:
        """How much it is worth to cut the sound in the two parts that differ most, and those."""
        mass = self._mass[sound.pieces]
        gain, side = max((_halve(x[sound.pieces], mass) for x in self._traits), key=lambda x: x[0])
        if not gain:
            return 0, []
        parts = [self._sound(sound.pieces[part]) for part in (side, ~side)]
        interest = _DULL + max(abs(part.evidence) for part in parts)
        return interest * gain / np.sqrt(sound.mass * self._mass.sum()), parts

    def suspect(self, sound: Sound) -> list[Sound]:
        """The sound's separate events with the least evidence, and then the rest; or nothing."""
        gain, low = _halve(self._of_event(self._evidence)[sound.pieces], self._mass[sound.pieces])
        return [self._sound(sound.pieces[part]) for part in (low, ~low)] if gain else []

    def alike(self, a: Sound, b: Sound) -> bool:
        """Whether a listener would give them one name: they sound alike, or are one event."""
        a, b = sorted((a, b), key=lambda sound: sound.mass)
        shared = np.isin(self.pieces.event[a.pieces], self.pieces.event[b.pieces])
        means = [self._timbre[:, x.pieces] @ self._mass[x.pieces] / x.mass for x in (a, b)]
        near = np.linalg.norm(np.subtract(*means)) < _ALIKE
        return a.kind == b.kind and bool(near or self._mass[a.pieces] @ shared > a.mass / 2)

    def contact(self, a: Sound, b: Sound) -> float:
        """Of two events, the share of the smaller one's border along which they touch."""
        a, b = sorted((a, b), key=lambda sound: sound.mass)
        return self.pieces.contact(a.pieces, b.pieces) if a.kind == b.kind == "event" else 0

    def joined(self, sounds: Iterable[Sound]) -> Sound:
        return self._sound(np.concatenate([sound.pieces for sound in sounds]))

    def _sound(self, pieces: Ints) -> Sound:
        mass = self._mass[pieces]
        kind = _KINDS[np.bincount(self.pieces.form[pieces], mass).argmax()]
        return Sound(kind, pieces, mass.sum(), float(mass @ self._evidence[pieces] / mass.sum()))

    def _of_event(self, values: Floats) -> Floats:
        """For each piece, the mean over its event."""
        sums, totals = (np.bincount(self._events, self._mass * x) for x in (values, 1))
        return np.asarray((sums / (totals + 1e-30))[self._events])


def _halve(values: Floats, mass: Floats) -> tuple[float, Mask]:
    """The threshold that explains most of the values' variance: how much, and what lies below."""
    order = np.argsort(values, kind="stable")
    values_, weights = values[order], mass[order]
    below = np.cumsum(weights)[:-1]
    lead = np.cumsum(weights * (values_ - weights @ values_ / weights.sum()))[:-1]
    gains = lead**2 * weights.sum() / (below * np.maximum(weights.sum() - below, 1e-9))
    gains *= np.diff(values_) > 1e-6
    if not gains.any():
        return 0, np.zeros(len(values), bool)
    return float(gains.max()), values <= values_[gains.argmax()]
