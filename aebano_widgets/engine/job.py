"""From a request to an explanation in the making."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from ..audio.clip import Patch
from ..errors import SettingError
from ..models.labels import class_index
from .explanation import Explanation
from .methods import applicable, default_method, find_method
from .methods.own_map import OwnMap
from .options import SETTINGS, Request, Settings, split
from .perturbations import Remove, find_perturbation
from .prober import Prober

_PATIENCE_S = 3
_BETTER_HEARD = 0.1


def resolve(prober: Prober, request: Request) -> Settings:
    """Checked settings. Where the request names no class, coi is still None."""
    split(request, SETTINGS)
    given = {name: value for name, value in request.items() if value is not None}
    method = find_method(given.setdefault("method", default_method(given)))
    for name in given.keys() - applicable(given).keys():
        hint = " For clusters, use Classifier(layers=...)." if name == "layer" else ""
        raise SettingError(f"{name}={given[name]!r} does not apply to {method.name}.{hint}")
    for name in given.keys() & {"coi", "rather_than"}:
        given[name] = class_index(prober.classifier.labels, given[name])
    settings = replace(Settings(**given), method=method.name)
    name = given.get("perturbation") or method.perturbation(prober)
    return replace(settings, perturbation=find_perturbation(name).name)


def progress_bar(title: str, show: bool, total: float = 1) -> "tqdm":
    """A bar that appears only if the work takes a few seconds."""
    # A notebook paints stderr as an error, and a bar of widgets would outlive each quick call.
    stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr
    look = {"bar_format": "{l_bar}{bar}| {elapsed}<{remaining}", "leave": False, "file": stream}
    return tqdm(desc=title, total=total, delay=_PATIENCE_S, disable=not show, **look)


class Job:
    """One explanation in the making. Iterating it yields its progress, up to 1, whenever there
    is more to show. `verify` is called before the last step, and may raise."""

    def __init__(
        self,
        prober: Prober,
        request: Request,
        own_map: OwnMap | None = None,
        verify: Callable[[], object] = lambda: None,
    ) -> None:
        clip, classifier, settings = prober.clip, prober.classifier, resolve(prober, request)
        patches = [prober.patch(index) for index in prober.span]
        is_own = settings.method == OwnMap.name
        self._method = own_map if own_map and is_own else find_method(settings.method)
        scores = prober.predict(prober.windows)
        p = prober.pooled(scores, prober.windows).probabilities
        rival = settings.rather_than
        if request.get("coi") is None:
            others = np.where(np.arange(len(p)) == rival, -1, p)
            settings = replace(settings, coi=classifier.top_class(others))
        if settings.coi == rival:
            label = classifier.labels[settings.coi]
            raise SettingError(f"rather_than must be another class than {label!r}, the coi.")
        if classifier.pool == "max":
            heard = scores.probabilities[:, settings.coi].tolist()
            patches = [_best_heard(prober, patch, settings.coi, heard) for patch in patches]
        self.settings, self._prober, self._verify = settings, prober, verify
        self._latest = Explanation(
            name=clip.name,
            classifier_name=classifier.name,
            labels=tuple(classifier.labels),
            frontend=clip.frontend,
            settings=settings,
            patches=tuple(patches),
            probabilities=prober.predict([patch.window for patch in patches]).probabilities,
            windows=tuple(prober.windows),
            window_scores=scores,
            pool=classifier.pool,
            excerpt=prober.excerpt,
            method_notes=clip.notes,
            progress=0,
        )
        self._writes = prober.cache.writes

    @property
    def cached(self) -> bool:
        """Whether everything so far has come from the cache."""
        return self._prober.cache.writes == self._writes

    @property
    def progress(self) -> float:
        return self._latest.progress

    def __iter__(self) -> Iterator[float]:
        return self._steps(previews=True)

    def _steps(self, *, previews: bool) -> Iterator[float]:
        e = self._latest
        if e.finished:
            return
        if e.perturbation == Remove.name:
            e = replace(e, separation=self._prober.separation)
        for better in self._method.explain(self._prober, e, previews):
            if better.finished and not self.cached:
                self._verify()
            self._latest = better
            yield better.progress

    def explanation(self) -> Explanation:
        """The explanation so far. Patches that are not done yet have no features."""
        return self._latest

    def finish(self, *, progress: bool = False) -> Explanation:
        with progress_bar("Explaining", progress) as bar:
            for share in self._steps(previews=False):
                bar.update(share - bar.n)
        return self._latest


def _best_heard(prober: Prober, patch: Patch, coi: int, heard: list[float]) -> Patch:
    """Under a maximum, a sound that straddles two patches is judged where the model hears it."""
    windows, hop = prober.windows, prober.classifier.hop(prober.clip.window)
    first = max(0, (patch.frames.start - prober.clip.window - windows[0].first) // hop + 1)
    near = range(first, min(len(windows), -(-(patch.frames.stop - windows[0].first) // hop)))
    best = max(near, key=heard.__getitem__)
    own = prober.predict([patch.own]).probabilities[0, coi]
    return (
        replace(patch, heard_at=windows[best].first) if heard[best] > own + _BETTER_HEARD else patch
    )
