"""What a method is, and the thesis's loop: perturb each feature of each k, and keep the best k."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ...arrays import Floats, Ints
from ...audio.clip import Clip, Patch
from ...threads import overlapped
from ..explanation import Explanation
from ..features import feature_masks, renumber
from ..options import Settings
from ..perturbations import Remove, default_perturbation, find_perturbation, is_quiet
from ..prober import Prober
from ..results import PatchResult, is_saturated
from ..target import Target


class Method(ABC):
    name: ClassVar[str]
    title: ClassVar[str]
    summary: ClassVar[str]
    depends_on_coi: ClassVar[bool] = False
    takes_layer: ClassVar[bool] = False
    whole_range: ClassVar[bool] = False
    """Whether its features span the patches."""

    def block(self, clip: Clip) -> int:
        """How many patches, counted from the file's start, share one segmentation."""
        return 1

    def unavailable(self, prober: Prober) -> str | None:
        """Why the method cannot be used with this classifier, if it cannot."""
        return None

    def perturbation(self, prober: Prober) -> str:
        """The one to use unless another is named."""
        return default_perturbation(prober.classifier)

    @abstractmethod
    def explain(self, prober: Prober, e: Explanation, previews: bool) -> Iterator[Explanation]:
        """Ever fuller versions of `e`, which has no features yet. The last is finished, and
        without `previews` the others need only tell the progress."""


@dataclass(frozen=True, eq=False)
class Proposal:
    """Candidate feature maps for a patch."""

    maps: dict[int, Ints]
    """By k."""
    relevance: Floats | None = None
    note: str | None = None
    """What the user should know about how they were made."""

    @property
    def nbytes(self) -> int:
        return 0 if self.relevance is None else self.relevance.nbytes


class PatchMethod(Method):
    """A method that cuts each patch by itself."""

    @abstractmethod
    def propose(
        self, prober: Prober, patch: Patch, settings: Settings, target: Target
    ) -> Proposal: ...

    def explain(self, prober: Prober, e: Explanation, previews: bool) -> Iterator[Explanation]:
        writes, count, target = prober.cache.writes, len(e.patches), e.target

        def compute(nth: int) -> tuple[PatchResult, str | None]:
            prober.checkpoint()
            return self.explain_patch(prober, e.patches[nth], e.settings, target)

        def alone() -> bool:
            # The first patch that needs the model is then shown early.
            return prober.cache.writes == writes or not prober.classifier.thread_safe

        for result, note in overlapped(compute, range(len(e.results), count), alone):
            notes = tuple(dict.fromkeys([*e.method_notes, *([note] if note else [])]))
            results = (*e.results, result)
            e = replace(e, results=results, method_notes=notes, progress=len(results) / count)
            yield e

    def explain_patch(
        self, prober: Prober, patch: Patch, settings: Settings, target: Target
    ) -> tuple[PatchResult, str | None]:
        """The patch's features and scores, and the method's note on them."""
        perturbation = find_perturbation(settings.perturbation)
        fill = None
        if not isinstance(perturbation, Remove):
            fill = prober.fill(patch, perturbation, settings.seed)
        silent = patch.constant and fill is not None and np.array_equal(fill, patch.level)
        proposal = Proposal({1: np.ones(patch.shape, np.uint8)})
        if not silent:
            proposal = self.propose(prober, patch, settings, target)

        if not (seen := prober.classifier.seen(len(patch.level))[patch.skip :]).all():
            # Cells that never reach the model must not take the colour of their cluster.
            maps = {
                k: renumber(np.where(seen, ids, ids.max() + 1)) for k, ids in proposal.maps.items()
            }
            proposal = replace(proposal, maps=maps)
        masks = feature_masks(proposal.maps.values())
        before = prober.predict([patch.window])[0]
        after = prober.probe(patch, masks, perturbation, settings.repeats, settings.seed)
        changes = target.changes(before, after)
        p_original, drop = float(changes.p_original[0]), changes.log_odds_drop

        ends = np.cumsum([int(ids.max()) for ids in proposal.maps.values()])
        rows = dict(zip(proposal.maps, map(slice, [0, *ends], ends), strict=True))
        spreads = {k: float(np.ptp(changes.npir[rows[k]])) for k in rows}
        k = max(spreads, key=lambda k: (spreads[k], -k))
        if not spreads[k] and is_saturated(p_original, changes.npir):
            k = max(spreads, key=lambda k: (np.ptp(drop[rows[k]]), -k))
        if pinned := settings.pinned(patch.index):
            k = min(pinned, max(spreads))

        if (relevance := proposal.relevance) is None:
            profile = drop @ np.einsum("ntf->nf", masks.view(np.uint8), dtype=np.int32) / len(rows)
        else:
            profile = relevance.sum(axis=0)
        result = PatchResult(
            index=patch.index,
            k=k,
            spreads=spreads,
            feature_map=proposal.maps[k].copy(),
            relevance=relevance,
            target=fill,
            profile=profile,
            p_original=p_original,
            p_perturbed=changes.p_perturbed[rows[k]],
            npir=changes.npir[rows[k]],
            npirp=changes.npirp[rows[k]],
            log_odds_drop=drop[rows[k]],
            silent=silent,
            quiet=not patch.constant and is_quiet(patch),
            padded=patch.padding > 0,
        )
        return result, proposal.note


class MapMethod(PatchMethod):
    """A method that gives each cell a relevance. Its features are levels of equal area."""

    depends_on_coi = True

    @abstractmethod
    def relevance(
        self, prober: Prober, patch: Patch, settings: Settings, target: Target
    ) -> Proposal:
        """A proposal with no maps yet."""

    def propose(self, prober: Prober, patch: Patch, settings: Settings, target: Target) -> Proposal:
        raw = self.relevance(prober, patch, settings, target)
        assert raw.relevance is not None
        relevance = raw.relevance * prober.classifier.seen(len(patch.level))[patch.skip :]
        k = settings.pinned(patch.index) or settings.max_features
        # Feature 1 is the most relevant. Equal cells stay together, even at the cost of a level.
        falling = np.sort(-relevance, axis=None)
        borders = falling[np.arange(1, k) * len(falling) // k]
        levels = np.searchsorted(borders, -relevance, side="right")
        return Proposal({k: renumber(levels)}, relevance, raw.note)
