"""Questions about a finished explanation that only the model can answer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Floats
from ..errors import SettingError
from ..models.labels import class_index
from ..models.outputs import Scores, pool
from .explanation import Explanation
from .features import Selection
from .perturbations import Remove, find_perturbation
from .prober import Prober
from .results import Effect
from .sentences import probability

_BEAM = 3
# A lead that another machine's rounding cannot undo, in log-odds.
_CLEAR = 0.01


@dataclass(frozen=True)
class Flip:
    """The sounds whose removal changes the model's answer."""

    selection: list[int]
    """Their ids."""
    label: str
    """The class that wins without them."""
    p_before: float
    """Of the explained class."""
    p_after: float
    sentence: str

    def __repr__(self) -> str:
        return self.sentence


def effect(prober: Prober, e: Explanation, selection: Selection) -> Effect:
    touched, s = e.masks(selection), e.settings
    if not touched:
        raise SettingError("The selection holds no cell of the explanation.")
    perturbation = find_perturbation(s.perturbation)
    how = perturbation, s.repeats, s.seed
    removed = isinstance(perturbation, Remove)
    mask = e.listening.layer_mask(selection) if removed else e.mask(selection).T

    def scored(patch: int | None, before: Scores, after: Scores) -> Effect:
        changes: dict[str, Any] = e.target.changes(before, after)._asdict()
        return Effect(patch, **{name: value.item() for name, value in changes.items()})

    patches = [patch for patch, _, _ in touched]
    windows = [patch.window for patch in patches]
    before = prober.predict(windows)
    if e.findings:
        after = prober.perturbed(e.patches, mask[None], windows, *how)[0]
    else:
        # The thesis's methods judge each patch by itself.
        rows = [prober.probe(p, mask[None, ..., e.columns(p), :], *how) for p in patches]
        after = Scores.joined(rows)
    parts = tuple(scored(patch.index, before[n], after[n]) for n, patch in enumerate(patches))
    everywhere = prober.perturbed(e.patches, mask[None], e.windows, *how)[0]
    clip = prober.pooled(everywhere, e.windows)
    if e.findings:
        pooled = scored(None, e.clip_scores, clip)
    else:
        weights = [patch.weight for patch in patches]
        pooled = scored(None, *(pool(scores, weights, e.pool) for scores in (before, after)))
    curve = e.target.probability(everywhere)
    return replace(pooled, parts=parts, probabilities=clip.probabilities, curve=curve)


def flip(prober: Prober, e: Explanation, to: str | int | None) -> Flip | None:
    if not (e.findings and e.separation and e.finished and e.perturbation == Remove.name):
        raise SettingError(
            "A flip removes whole sounds, so it needs a finished explanation with "
            'method="sounds" and perturbation="remove".'
        )
    classifier, before = prober.classifier, e.clip_scores
    answer = classifier.answer(before.probabilities)
    running = classifier.contenders(before.probabilities)
    if to is None:
        wanted = running & ~np.isin(range(len(running)), [answer, *[e.coi] * (not before.binary)])
    else:
        wanted = np.arange(len(running)) == class_index(e.labels, to)
        if wanted[answer]:
            raise SettingError(f"{e.labels[answer]!r} wins already. Name another class as `to`.")
    if not wanted.any():
        wanted[e.coi] = True

    def lead(scores: Scores) -> Floats:
        """In log-odds, of the best class that is wanted over the best that is not."""
        odds = scores.log_odds
        return np.asarray(odds[..., wanted].max(-1) - odds[..., running & ~wanted].max(-1))

    ids = range(1, len(e.findings.sounds) + 1)
    masks = np.stack([e.listening.layer_mask([sound]) for sound in ids])
    energy = {sound: np.square(e.audio([sound]), dtype=np.float64).sum() for sound in ids}

    def leads(sets: Sequence[frozenset[int]]) -> list[float]:
        removed = np.stack([masks[[sound - 1 for sound in one]].any(axis=0) for one in sets])
        scores = prober.perturbed(e.patches, removed, e.windows, Remove())
        return [*map(float, lead(prober.pooled(scores, e.windows)))]

    def confirmed(sounds: frozenset[int]) -> Flip | None:
        heard = e.changed(e.listening.mix(sorted(sounds), False)[0])
        after = prober.pooled(Prober(heard, classifier).predict(e.windows), e.windows)
        if lead(after) <= 0:
            return None
        winner = int(np.where(wanted, after.log_odds, -np.inf).argmax())
        p, q = before.probabilities, after.probabilities
        names = ", ".join(map(str, sorted(sounds)))
        sentence = (
            f"Without sound{'s' * (len(sounds) > 1)} {names}, “{e.labels[winner]}” wins with "
            f"{probability(q[winner])}, and “{e.labels[answer]}” goes from "
            f"{probability(p[answer])} to {probability(q[answer])}."
        )
        return Flip(sorted(sounds), e.labels[winner], float(p[e.coi]), float(q[e.coi]), sentence)

    # Ever larger sets, grown from those that came nearest. Of one size, the faintest is best.
    beam: list[frozenset[int]] = [frozenset()]
    while grown := [
        *dict.fromkeys(one | {sound} for one in beam for sound in ids if sound not in one)
    ]:
        found = dict(zip(grown, leads(grown), strict=True))
        enough = [one for one in grown if found[one] > _CLEAR]
        for one in sorted(enough, key=lambda one: sum(energy[sound] for sound in one)):
            for sound in sorted(one, key=energy.__getitem__, reverse=True):
                if len(one) > 2 and leads([one - {sound}])[0] > _CLEAR:
                    one -= {sound}
            if result := confirmed(one):
                return result
        beam = sorted(grown, key=found.__getitem__, reverse=True)[:_BEAM]
    return None
