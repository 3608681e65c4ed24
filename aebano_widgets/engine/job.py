"""The thesis's loop: for each patch and each k, perturb each feature, and keep the best k."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..audio.clip import Patch
from ..audio.recording import Excerpt
from ..audio.resynthesis import overhang
from ..errors import SettingError
from ..models.labels import class_index
from ..models.outputs import Scores
from .default_perturbation import default_perturbation
from .explanation import Explanation
from .features import feature_masks
from .methods import DEFAULT_METHOD, find_method
from .methods.method import Proposal
from .options import SETTINGS, Request, Settings, split
from .perturbations import Mute, find_perturbation, is_quiet
from .prober import Prober
from .results import PatchResult, is_saturated
from .scores import npir, npirp
from .threads import overlapped


def resolve(prober: Prober, request: Request) -> Settings:
    """Checked settings. Where the request names no class, coi is 0 for now."""
    classifier = prober.classifier
    split(request, SETTINGS)
    given: dict[str, Any] = {name: value for name, value in request.items() if value is not None}
    method = find_method(given.pop("method", DEFAULT_METHOD))
    coi = class_index(classifier.labels, given.pop("coi", 0))
    name = given.pop("perturbation", None)
    perturbation = find_perturbation(name or Mute.name).name
    settings = Settings(method=method.name, coi=coi, perturbation=perturbation, **given)
    if settings.layer is not None and not method.takes_layer:
        raise SettingError(
            f"layer= does not apply to {method.name}. For clusters, use Classifier(layers=...)."
        )
    if name is None:
        settings = replace(
            settings, perturbation=default_perturbation(classifier, prober.clip.window)
        )
    return settings


def explain_patch(
    prober: Prober, patch: Patch, original: Scores, settings: Settings
) -> tuple[PatchResult, str | None]:
    """The patch's features and scores, and the method's note on them."""
    perturbation, coi = find_perturbation(settings.perturbation), settings.coi
    target = prober.target(patch, perturbation, settings.seed)
    silent = patch.constant and np.array_equal(target, patch.level)
    if silent:
        proposal = Proposal({1: np.ones(patch.shape, np.uint8)})
    else:
        proposal = find_method(settings.method).propose(prober, patch, settings)

    masks = feature_masks(proposal.maps.values())
    perturbed = prober.probe_as(patch, masks, settings)
    p_original = float(original.probabilities[coi])
    influence = npir(p_original, perturbed.probabilities[:, coi])
    drop = original.log_odds[coi] - perturbed.log_odds[:, coi]

    rows, first = {}, 0
    for k, ids in proposal.maps.items():
        rows[k] = slice(first, first + int(ids.max()))
        first = rows[k].stop
    spreads = {k: float(np.ptp(influence[rows[k]])) for k in rows}
    k = max(spreads, key=lambda k: (spreads[k], -k))
    if not spreads[k] and is_saturated(p_original, influence):
        k = max(spreads, key=lambda k: (np.ptp(drop[rows[k]]), -k))
    if pinned := settings.pinned(patch.index):
        k = min(pinned, max(spreads))

    kept = perturbed.probabilities[rows[k]]
    result = PatchResult(
        index=patch.index,
        k=k,
        spreads=spreads,
        feature_map=proposal.maps[k].copy(),
        relevance=proposal.relevance,
        target=target,
        p_original=p_original,
        p_perturbed=kept[:, coi].copy(),
        npir=influence[rows[k]],
        npirp=npirp(original.probabilities, kept, coi),
        log_odds_drop=drop[rows[k]],
        silent=silent,
        quiet=not patch.constant and is_quiet(patch),
        padded=patch.padding > 0,
    )
    return result, proposal.note


class Job:
    """One explanation in the making. Iterating it computes a patch at a time."""

    def __init__(self, prober: Prober, span: range, request: Request) -> None:
        clip, classifier = prober.clip, prober.classifier
        settings = resolve(prober, request)
        patches = tuple(prober.patch(index) for index in span)
        self._prober, self._original = prober, prober.predict(patches)
        if request.get("coi") is None:
            mean = np.average(self._original.probabilities, 0, [p.weight for p in patches])
            settings = replace(settings, coi=classifier.top_class(mean))
        self.settings = settings
        self._results: list[PatchResult] = []
        self._writes = prober.cache.writes
        self._notes: dict[str, None] = {}

        margin, hop = overhang(clip.frontend), clip.frontend.hop
        first = max(0, patches[0].first * hop - margin)
        stop = min(clip.sound.n_samples, patches[-1].frames.stop * hop + margin)
        self._empty = Explanation(
            name=clip.name,
            classifier_name=classifier.name,
            labels=tuple(classifier.labels),
            frontend=clip.frontend,
            settings=settings,
            patches=patches,
            probabilities=self._original.probabilities,
            excerpt=Excerpt(clip.sound.read(first, stop), first, clip.sound.n_samples),
        )

    @property
    def cached(self) -> bool:
        """Whether every patch so far has come from the cache."""
        return self._prober.cache.writes == self._writes

    def __len__(self) -> int:
        return len(self._empty.patches)

    def __iter__(self) -> Iterator[PatchResult]:
        def compute(nth: int) -> tuple[PatchResult, str | None]:
            self._prober.checkpoint()
            patch, original = self._empty.patches[nth], self._original[nth]
            return explain_patch(self._prober, patch, original, self.settings)

        def alone() -> bool:
            # The first patch that needs the model is then shown early.
            return self.cached or not self._prober.classifier.thread_safe

        rest = range(len(self._results), len(self))
        for result, note in overlapped(compute, rest, alone):
            self._results.append(result)
            if note:
                self._notes[note] = None
            yield result

    def explanation(self) -> Explanation:
        """The explanation so far. Patches that are not done yet have no features."""
        return replace(self._empty, results=tuple(self._results), method_notes=tuple(self._notes))

    def finish(self) -> Explanation:
        for _ in self:
            pass
        return self.explanation()
