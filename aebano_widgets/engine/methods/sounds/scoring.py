"""From a cut of the range into sounds to an explanation."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ....arrays import Floats, Ints
from ...edits import LayerEdits
from ...explanation import Explanation
from ...perturbations import Remove, find_perturbation, is_quiet
from ...prober import Prober
from ...results import Findings, PatchResult, SoundResult
from ...table import bulk
from ...target import Changes
from .picture import Cut
from .trial import in_batches, perturbed

_EARLY = 0.2


def scored(prober: Prober, e: Explanation, cut: Cut) -> Explanation:
    """With the model's own scores of each sound, and of the supporting ones together."""
    together = [np.zeros(0, int), *(cut.sounds[n].pieces for n in cut.supporting)]
    sets = [*(sound.pieces for sound in cut.sounds), np.concatenate(together)]
    parts = (_scores(prober, e, cut, batch) for batch in in_batches(prober, sets))
    alone, *changes = (np.concatenate(part) for part in zip(*parts, strict=True))
    return _explanation(prober, e, cut, alone, Changes(*changes), 1)


def estimated(prober: Prober, e: Explanation, cut: Cut) -> Explanation:
    """With scores guessed from the shares, which takes no pass."""
    shares = np.append(cut.shares, cut.shares[list(cut.supporting)].sum())[:, None]
    own = prober.predict([patch.window for patch in e.patches])
    p = np.append(e.target.probability(e.clip_scores), e.target.probability(own))
    before, after = np.broadcast_arrays(p, np.clip(p * (1 - shares), 0, 1))
    changes = Changes(before, after, *np.zeros((3, *after.shape)))
    return _explanation(prober, e, cut, p[0] * np.maximum(shares[:, 0], 0), changes, _EARLY)


def _scores(prober: Prober, e: Explanation, cut: Cut, sets: Sequence[Ints]) -> Iterator[Floats]:
    """Each set's probability alone. Then, as (sets, 1 + patches), each of the `Changes` that
    perturbing it makes to the range and to each patch."""
    target, windows, masks = e.target, e.windows, cut.pieces.masks(sets)
    only = prober.score(LayerEdits.of(prober.separation, masks, prober.frames.start, True), windows)
    yield target.probability(prober.pooled(only, windows))
    own = [patch.window for patch in e.patches]
    places = {window: n for n, window in enumerate(dict.fromkeys([*windows, *own]))}
    after = perturbed(prober, e, masks, [*places])
    whole = target.changes(e.clip_scores, prober.pooled(after[:, : len(windows)], windows))
    each = target.changes(prober.predict(own), after[:, [places[window] for window in own]])
    yield from map(np.column_stack, zip(whole, each, strict=True))


def _explanation(
    prober: Prober, e: Explanation, cut: Cut, alone: Floats, changes: Changes, progress: float
) -> Explanation:
    """The sounds are numbered from the strongest support down."""
    order, scene = np.argsort(-cut.shares, kind="stable"), cut.pieces.scene
    ids = (np.argsort(order) + 1).astype(np.uint8)
    labels = scene.in_bands(cut.pieces.spread([s.pieces for s in cut.sounds], ids))
    p_original, *scores = changes
    sounds = []
    for n in order:
        cells = labels == ids[n]
        box = bulk(e.patches, cells[0] if cells[0].any() else cells[1])
        figures = [*map(float, (cut.shares[n], alone[n], *(x[n, 0] for x in scores))), *box]
        sounds.append(SoundResult(cut.sounds[n].kind, *figures))
    together = p_original[-1, 0], alone[-1], scores[0][-1, 0], scores[-1][-1, 0]
    supporting, opposing = (sorted(ids[list(x)].tolist()) for x in (cut.supporting, cut.opposing))
    findings = Findings(tuple(sounds), (*supporting,), (*opposing[::-1],), *map(float, together))

    s, seen, results = e.settings, prober.classifier.seen(prober.clip.window), []
    perturbation, influence = find_perturbation(s.perturbation), scene.in_bands(cut.influence)
    for nth, patch in enumerate(e.patches, 1):
        columns = e.columns(patch)
        relevance = influence[columns] * (seen[patch.skip :] | (len(e.windows) > len(e.patches)))
        p_perturbed, npir, npirp, log_odds_drop = (x[order, nth] for x in scores)
        results.append(
            PatchResult(
                index=patch.index,
                k=len(order),
                spreads={},
                feature_map=labels[0, columns],
                beneath=labels[1, columns],
                relevance=relevance,
                profile=relevance.sum(axis=0),
                target=None
                if isinstance(perturbation, Remove)
                else prober.fill(patch, perturbation, s.seed),
                p_original=float(p_original[0, nth]),
                p_perturbed=p_perturbed,
                npir=npir,
                npirp=npirp,
                log_odds_drop=log_odds_drop,
                silent=False,
                quiet=not patch.constant and is_quiet(patch),
                padded=patch.padding > 0,
            )
        )
    return replace(
        e,
        results=tuple(results),
        findings=findings,
        separation=prober.separation,
        progress=progress,
    )
