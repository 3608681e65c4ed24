"""From a cut of the range into sounds to an explanation, by the model's own scores of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ....arrays import Floats, Ints
from ...edits import LayerEdits
from ...explanation import Explanation
from ...perturbations import Remove, find_perturbation, is_quiet
from ...prober import Prober
from ...results import Findings, PatchResult, SoundResult
from ...table import bulk


@dataclass(frozen=True, eq=False)
class Cut:
    """Sounds 1 to n, in any order. Each has cells in one layer at least."""

    labels: Ints
    """(2, frames, bands) ids: of each cell's events, which is what is drawn, and its background."""
    kinds: Sequence[str]
    shares: Floats
    influence: Floats
    """(frames, bands), from -1 to 1."""
    supporting: Sequence[int]
    opposing: Sequence[int]


def scored(prober: Prober, e: Explanation, cut: Cut, progress: float = 1) -> Explanation:
    """The explanation, with the sounds renumbered from the strongest support down."""
    order = np.argsort(-cut.shares, kind="stable")
    renumbered = np.concatenate([[0], np.argsort(order) + 1]).astype(np.uint8)
    labels, count = renumbered[cut.labels], len(order)
    supporting, opposing = (
        sorted(renumbered[list(ids)].tolist()) for ids in (cut.supporting, cut.opposing)
    )
    masks = np.stack([*(labels == n for n in range(1, count + 1)), np.isin(labels, supporting)])

    s, target, windows = e.settings, e.target, e.windows
    perturbation = find_perturbation(s.perturbation)
    changed = masks if isinstance(perturbation, Remove) else masks[:, 0]
    heard = [*dict.fromkeys([*windows, *(patch.window for patch in e.patches)])]
    after = prober.perturbed(e.patches, changed, heard, perturbation, s.repeats, s.seed)
    whole = target.changes(e.clip_scores, prober.pooled(after[:, : len(windows)], windows))
    only = prober.score(
        LayerEdits(prober.separation, masks, prober.frames.start, alone=True), windows
    )
    alone = target.probability(prober.pooled(only, windows))

    sounds = tuple(
        SoundResult(
            cut.kinds[was],
            float(cut.shares[was]),
            float(alone[n]),
            float(whole.p_perturbed[n]),
            float(whole.npir[n]),
            float(whole.npirp[n]),
            float(whole.log_odds_drop[n]),
            *bulk(e.patches, masks[n, 0] if masks[n, 0].any() else masks[n, 1]),
        )
        for n, was in enumerate(order)
    )
    figures = whole.p_original[-1], alone[-1], whole.p_perturbed[-1], whole.log_odds_drop[-1]
    findings = Findings(sounds, tuple(supporting), tuple(opposing[::-1]), *map(float, figures))

    results, seen = [], prober.classifier.seen(prober.clip.window)
    places = {window: n for n, window in enumerate(heard)}
    for patch in e.patches:
        own, columns = after[:count, places[patch.window]], e.columns(patch)
        changes = target.changes(prober.predict([patch.window])[0], own)
        relevance = cut.influence[columns] * (seen[patch.skip :] | (len(windows) > len(e.patches)))
        results.append(
            PatchResult(
                index=patch.index,
                k=count,
                spreads={},
                feature_map=labels[0, columns],
                beneath=labels[1, columns],
                relevance=relevance,
                profile=relevance.sum(axis=0),
                target=None
                if isinstance(perturbation, Remove)
                else prober.fill(patch, perturbation, s.seed),
                p_original=float(changes.p_original[0]),
                p_perturbed=changes.p_perturbed,
                npir=changes.npir,
                npirp=changes.npirp,
                log_odds_drop=changes.log_odds_drop,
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
