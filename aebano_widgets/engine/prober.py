"""The one way in which the engine asks the model anything, and remembers the answer."""

import copy
import hashlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from ..arrays import Floats, Mask
from ..audio.clip import Clip, Patch
from ..models.classifier import Classifier
from ..models.outputs import Scores
from .cache import Cache
from .options import Settings
from .perturbations import MEMORY, Fill, find_perturbation
from .threads import one_blas_thread

CACHE_MB = 256


def _setting(patch: Patch, perturbation: Fill, seed: int, draw: int) -> Hashable:
    return patch.index, repr(perturbation), (seed, draw) if perturbation.random else None


class Prober:
    """One clip under one classifier.

    The cache holds the model's whole output for each patch, mask, perturbation and draw, so
    what it holds does not depend on the class of interest or on who asked first.
    """

    def __init__(self, clip: Clip, classifier: Classifier, cache_mb: float = CACHE_MB) -> None:
        self.clip, self.classifier, self.cache = clip, classifier, Cache(cache_mb)
        self.checkpoint: Callable[[], object] = lambda: None
        """Called before each batch. It may raise, to abandon the work."""

    def with_checkpoint(self, checkpoint: Callable[[], object] | None) -> "Prober":
        """A prober that shares this one's cache."""
        other = copy.copy(self)
        other.checkpoint = checkpoint or self.checkpoint
        return other

    def patch(self, index: int) -> Patch:
        return self.cache.memo(("patch", index), lambda: self._cut(index))

    def batches(self, count: int) -> Iterator[slice]:
        """Even slices of `count` rows, each small enough for one model call."""
        n = -(-count // self.classifier.batch_size(self.clip.window))
        for index in range(n):
            self.checkpoint()
            yield slice(index * count // n, (index + 1) * count // n)

    def predict(self, patches: Sequence[Patch] | range) -> Scores:
        """(patches, classes) scores, unperturbed. Patches given by number are not kept."""
        return self.classifier.scores(self._originals(patches))

    def target(self, patch: Patch, perturbation: Fill, seed: int, draw: int = 0) -> Floats:
        """(frames, bands) levels that the perturbation gives the cells of a mask."""
        back = range(patch.index - 1, max(patch.index - MEMORY, 0) - 1, -1)
        key = ("target", _setting(patch, perturbation, seed, draw))
        return self.cache.memo(
            key, lambda: perturbation.target(patch, map(self.patch, back), seed, draw)
        )

    def probe(
        self, patch: Patch, masks: Mask, perturbation: Fill, repeats: int = 1, seed: int = 0
    ) -> Scores:
        """(n, classes) scores with the cells of each (new frames, bands) mask perturbed."""
        packed = np.packbits(masks.reshape(len(masks), -1), axis=1)
        digests = [hashlib.sha256(row.data).digest() for row in packed]
        draws = range(repeats if perturbation.random else 1)
        raw = np.stack([self._draw(patch, masks, digests, perturbation, seed, d) for d in draws])
        scores = self.classifier.scores(raw)
        if len(draws) > 1:
            # The mean of equal numbers may round to another, and no change must stay no change.
            same = (raw == self._originals([patch])).all(axis=(0, 2))
            original = self.predict([patch])
            scores.probabilities[same] = original.probabilities
            scores.log_odds[same] = original.log_odds
        return scores

    def drops(self, patch: Patch, masks: Mask, settings: Settings) -> Floats:
        """(n,) how far perturbing each mask lowers the log-odds of the class of interest."""
        after = self.probe_as(patch, masks, settings).log_odds
        drops: Floats = (self.predict([patch]).log_odds - after)[:, settings.coi]
        return drops

    def probe_as(self, patch: Patch, masks: Mask, settings: Settings) -> Scores:
        """`probe`, with the perturbation and the draws of those settings."""
        perturbation = find_perturbation(settings.perturbation)
        return self.probe(patch, masks, perturbation, settings.repeats, settings.seed)

    def _cut(self, index: int) -> Patch:
        with one_blas_thread():
            return self.clip.patch(index)

    def _originals(self, patches: Sequence[Patch] | range) -> Floats:
        def run(rows: list[int]) -> Floats:
            given = [patches[row] for row in rows]
            cut = [p if isinstance(p, Patch) else self._cut(p) for p in given]
            return self.classifier.run(self.classifier.listener.original(self.clip.sound, cut))

        return self._rows([p.index if isinstance(p, Patch) else p for p in patches], run)

    def _draw(
        self,
        patch: Patch,
        masks: Mask,
        digests: list[bytes],
        perturbation: Fill,
        seed: int,
        draw: int,
    ) -> Floats:
        listener, sound = self.classifier.listener, self.clip.sound

        def run(rows: list[int]) -> Floats:
            original = self._originals([patch])
            target = self.target(patch, perturbation, seed, draw)
            with one_blas_thread():
                batch = listener.perturbed(sound, patch, masks[rows], target)
            changed = (batch != listener.original(sound, [patch])).reshape(len(rows), -1).any(1)
            raw = np.repeat(original, len(rows), axis=0)
            if changed.any():
                raw[changed] = self.classifier.run(batch if changed.all() else batch[changed])
            # A difference in the last bits is rounding, which nPIRP would magnify to 1 or -1.
            noise = 4 * np.finfo(raw.dtype).eps * np.abs(original)
            raw[(np.abs(raw - original) <= noise).all(axis=1)] = original
            return raw

        setting = _setting(patch, perturbation, seed, draw)
        return self._rows([(setting, digest) for digest in digests], run)

    def _rows(self, keys: Sequence[Hashable], run: Callable[[list[int]], Floats]) -> Floats:
        """The cached row for each key; `run` gives those at the positions that are missing."""
        found: dict[Hashable, Any] = dict(zip(keys, self.cache.find(keys), strict=True))
        missing = list({key: row for row, key in enumerate(keys) if found[key] is None}.values())
        for batch in self.batches(len(missing)):
            for row, raw in zip(missing[batch], run(missing[batch]), strict=True):
                found[keys[row]] = raw = raw.copy()
                self.cache.keep(keys[row], raw)
        return np.array([found[key] for key in keys])
