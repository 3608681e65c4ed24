"""The one way in which the engine asks the model anything, and remembers the answer."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from ..arrays import Floats, Mask
from ..audio.background import separate
from ..audio.clip import Clip, Patch, Window
from ..audio.recording import Excerpt
from ..audio.separation import Separation
from ..models.classifier import Classifier
from ..models.geometry import Grid
from ..models.outputs import Scores, pool
from ..threads import one_blas_thread
from .cache import Cache
from .edits import NOTHING, Edits, LayerEdits, LevelEdits, Pass
from .perturbations import MEMORY, Fill, Remove
from .target import Target

Checkpoint = Callable[[], object] | None
"""Called before each batch. It may raise, to abandon the work."""

CACHE_MB = 256
# A range that is cut closely around an event does not show the background by itself.
_CONTEXT_S = 5


class Prober:
    """The patches `span` of one clip, under one classifier.

    The cache holds the model's raw output for each edit and window, so what it holds does not
    depend on the class of interest or on who asked first.
    """

    def __init__(
        self,
        clip: Clip,
        classifier: Classifier,
        span: range | None = None,
        *,
        cache: Cache | None = None,
        checkpoint: Checkpoint = None,
    ) -> None:
        self.clip, self.classifier, self.cache = clip, classifier, cache or Cache(CACHE_MB)
        self.span = span or range(clip.n_patches)
        self.checkpoint = checkpoint or (lambda: None)

    @property
    def frames(self) -> range:
        return self.clip.frames(self.span)

    @cached_property
    def windows(self) -> list[Window]:
        """Where the classifier listens in the range, as in `Classifier.predict`."""
        return self.clip.windows(self.classifier.hop(self.clip.window), self.frames)

    @cached_property
    def excerpt(self) -> Excerpt:
        """The range's sound, with what resynthesis needs on either side."""
        return self.clip.excerpt(self.span)

    @cached_property
    def separation(self) -> Separation:
        """The range as events over a background."""
        return self.cache.memo(("separation", self.frames), self._separate)

    def patch(self, index: int) -> Patch:
        def cut() -> Patch:
            with one_blas_thread():
                return self.clip.patch(index)

        return self.cache.memo(("patch", index), cut)

    def batches(self, count: int) -> Iterator[slice]:
        """Even slices of `count` rows, each small enough for one model call."""
        n = -(-count // self.classifier.batch_size(self.clip.window))
        for index in range(n):
            self.checkpoint()
            yield slice(index * count // n, (index + 1) * count // n)

    def run(self, edits: Edits, passes: Sequence[Pass]) -> Floats:
        """(passes, outputs) raw outputs, each of one version of the clip in one window.

        This is the primitive. A window that its edit leaves as it is costs no model call.
        """
        keys = [edits.key(*one) for one in passes]
        plain = [window for key, (_, window) in zip(keys, passes, strict=True) if key is None]
        edited = [(key, one) for key, one in zip(keys, passes, strict=True) if key is not None]
        names = [key if key == NOTHING else (key, window[:2]) for key, (_, window) in edited]
        originals = iter(self._originals(plain))
        raw = iter(
            self._rows(names, lambda rows: self._edited(edits, [edited[i][1] for i in rows]))
        )
        return np.array([next(originals if key is None else raw) for key in keys])

    def predict(self, windows: Sequence[Window]) -> Scores:
        """(windows, classes) scores of the clip itself."""
        return self.classifier.scores(self._originals(windows))

    def score(self, edits: Edits, windows: Sequence[Window]) -> Scores:
        """(versions, windows, classes) scores."""
        # Two versions at a time, as those may be a sound and the clip without it.
        passes = sorted(
            product(range(len(edits)), range(len(windows))), key=lambda p: (p[0] // 2, p[1])
        )
        raw = self.run(edits, [(row, windows[nth]) for row, nth in passes])
        raw = raw[np.argsort([row for row, _ in passes], kind="stable")]
        return self.classifier.scores(raw.reshape(len(edits), len(windows), -1))

    def pooled(self, scores: Scores, windows: Sequence[Window]) -> Scores:
        """(..., classes) from (..., windows, classes), by the classifier's pool."""
        return pool(scores, [window.weight for window in windows], self.classifier.pool, axis=-2)

    def perturbed(
        self,
        patches: Sequence[Patch],
        masks: Mask,
        windows: Sequence[Window],
        perturbation: Fill | Remove,
        repeats: int = 1,
        seed: int = 0,
    ) -> Scores:
        """(n, windows, classes) scores with each mask over successive patches perturbed.

        Masks are (n, new frames, bands) or, for `remove`, may be (n, 2, new frames, bands).
        """
        first = patches[0].frames.start
        if isinstance(perturbation, Remove):
            layers = masks if masks.ndim == 4 else self.separation.layer_masks(masks, first)
            return self.score(LayerEdits.of(self.separation, layers, first, False), windows)
        passes = [(row, window) for window in windows for row in range(len(masks))]
        draws = []
        for draw in range(repeats if perturbation.random else 1):
            targets = [self.fill(patch, perturbation, seed, draw) for patch in patches]
            name = repr(perturbation), (seed, draw) if perturbation.random else None
            raw = self.run(LevelEdits(patches, masks, targets, name), passes)
            draws.append(raw.reshape(len(windows), len(masks), -1).swapaxes(0, 1))
        return pool(self.classifier.scores(np.stack(draws)), None, "mean")

    def probe(
        self,
        patch: Patch,
        masks: Mask,
        perturbation: Fill | Remove,
        repeats: int = 1,
        seed: int = 0,
    ) -> Scores:
        """(n, classes): the thesis's case, one patch and its own window."""
        return self.perturbed([patch], masks, [patch.window], perturbation, repeats, seed)[:, 0]

    def fill(self, patch: Patch, perturbation: Fill, seed: int, draw: int = 0) -> Floats:
        """(frames, bands) levels that the perturbation gives the cells of a mask."""
        back = range(patch.index - 1, max(patch.index - MEMORY, 0) - 1, -1)
        key = "fill", patch.index, repr(perturbation), (seed, draw) if perturbation.random else None
        return self.cache.memo(
            key, lambda: perturbation.target(patch, map(self.patch, back), seed, draw)
        )

    def activations(self, patches: Sequence[Patch]) -> list[Grid]:
        """The layers for hypercolumns in each patch's own window, if the model has any."""
        if not self.classifier.inside.names(self.clip.window):
            return []
        batches = [
            self.classifier.inside.activations(self._inputs([patch.own for patch in patches[rows]]))
            for rows in self.batches(len(patches))
        ]
        return [
            Grid(np.concatenate([part.values for part in parts]), parts[0].time, parts[0].frequency)
            for parts in zip(*batches, strict=True)
        ]

    def class_map(self, patch: Patch, target: Target, layer: str | None, averaged: bool) -> Grid:
        """Grad-CAM or, if `averaged`, CAM in the patch's own window."""
        self.checkpoint()
        weights = target.weights(self.classifier.n_outputs)
        return self.classifier.inside.class_map(self._inputs([patch.own]), weights, layer, averaged)

    def gradient(self, levels: Floats, target: Target, near: Floats) -> tuple[Floats, Scores]:
        """The slope of the target at each of (n, frames, bands) levels, and their scores.

        `near` are (n, classes) probabilities close to theirs, which saves a pass to find them.
        """
        classifier = self.classifier
        weights = target.weights(
            classifier.n_outputs, near if classifier.link == "softmax" else None
        )
        slopes, raw = classifier.inside.gradient(
            levels, np.broadcast_to(weights, (len(levels), weights.shape[1]))
        )
        return slopes, classifier.scores(raw)

    def _separate(self) -> Separation:
        clip, own = self.clip, self.excerpt
        start = max(own.first - _CONTEXT_S * clip.sr, clip.first_sample(clip.origin))
        stop = min(own.first + len(own.samples) + _CONTEXT_S * clip.sr, clip.sound.n_samples)
        with one_blas_thread():
            layers = separate(clip.sound.read(start, stop), clip.frontend)
            background, fill = (
                Excerpt(layer, start).read(own.first, own.first + len(own.samples))
                for layer in (layers.background, layers.fill)
            )
            if fill.any() and len(fill) < stop - start:
                # A fill may repeat the sound, and none from outside the range may be kept.
                fill = separate(own.samples, clip.frontend).fill
        return Separation(clip.frontend, self.frames, own, background, fill)

    def _input(self, window: Window) -> Floats:
        """A row of `Clip.inputs`, but a patch that has been cut is not analysed again."""
        clip = self.clip
        (patch,) = self.cache.find([("patch", -((clip.origin - window.first) // clip.window))])
        if patch and patch.first == window.first and not clip.takes_samples:
            return np.asarray(patch.cells)
        return np.asarray(clip.inputs([window])[0])

    def _inputs(self, windows: Sequence[Window]) -> Floats:
        with one_blas_thread():
            return np.stack([*map(self._input, windows)])

    def _originals(self, windows: Sequence[Window]) -> Floats:
        def run(rows: list[int]) -> Floats:
            return self.classifier.run(self._inputs([windows[row] for row in rows]))

        return self._rows([window[:2] for window in windows], run)

    def _edited(self, edits: Edits, passes: list[Pass]) -> Floats:
        with one_blas_thread():
            batch = edits.inputs(self.clip, passes)
        heard = [window for _, window in passes]
        # Of a window whose own score is known, an edit may turn out to change nothing.
        cached = zip(heard, self.cache.find(window[:2] for window in heard), strict=True)
        known = {window: raw for window, raw in cached if raw is not None}
        with one_blas_thread():
            plain = {window: self._input(window) for window in known}
        changed = [
            w not in plain or not np.array_equal(x, plain[w])
            for x, w in zip(batch, heard, strict=True)
        ]
        fresh = iter(
            self.classifier.run(batch if all(changed) else batch[changed]) if any(changed) else ()
        )
        rows = [next(fresh) if new else known[w] for new, w in zip(changed, heard, strict=True)]
        raw = np.array(rows)
        # A difference in the last bits is rounding, which nPIRP would magnify to 1 or -1.
        before = np.array([known.get(w, row) for w, row in zip(heard, rows, strict=True)])
        close = (np.abs(raw - before) <= 4 * np.finfo(raw.dtype).eps * np.abs(before)).all(axis=1)
        return np.where(close[:, None], before, raw)

    def _rows(self, keys: Sequence[Hashable], run: Callable[[list[int]], Floats]) -> Floats:
        """The cached row for each key; `run` gives those at the positions that are missing."""
        found: dict[Hashable, Any] = dict(zip(keys, self.cache.find(keys), strict=True))
        missing = list({key: row for row, key in enumerate(keys) if found[key] is None}.values())
        for batch in self.batches(len(missing)):
            for row, raw in zip(missing[batch], run(missing[batch]), strict=True):
                found[keys[row]] = raw = raw.copy()
                self.cache.keep(keys[row], raw)
        return np.array([found[key] for key in keys])
