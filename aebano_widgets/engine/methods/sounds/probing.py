"""Which probes are run: most where the class is, and no more than change the answer."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import expit

from ....arrays import Floats, Ints, Mask
from ....audio.clip import Clip, Window
from ....audio.resynthesis import add_into
from ....audio.separation import LOWERED_DB
from ....models.outputs import Scores
from ....threads import one_blas_thread
from ...edits import LayerEdits, Pass
from ...explanation import Explanation
from ...prober import Prober
from .evidence import Probe, Reading, Tiling

PAIRS = 15
"""Probes for each patch in which the class is heard."""

_ROUNDS = (0.26, 0.63, 1.0)
_MOST_PAIRS = 28
_FEW_PATCHES = 6
_SETTLED = 0.99
_DEPTH = 5.3  # log-odds below the best window's, or below even, at which a class counts as gone
_CHUNK = 256


@dataclass(frozen=True, eq=False)
class _Asked:
    counts: Ints
    floor_stays: bool


class Probing:
    """The probes of one range for one target."""

    def __init__(self, prober: Prober, e: Explanation, tiling: Tiling) -> None:
        self._prober, self._tiling = prober, tiling
        self.target = replace(e.target, coi=0, rival=None if e.target.rival is None else 1)
        self._hop = prober.classifier.hop(prober.clip.window)
        self._classes = classes = [e.coi, *([] if e.target.rival is None else [e.target.rival])]
        heard = e.window_scores.log_odds[:, classes].max(axis=1)
        self._floor = max(min(heard.max(), 0) - _DEPTH, -9)
        lifted = np.logaddexp(0, np.minimum(heard, 0) - self._floor)
        self.activity: Floats = lifted / max(lifted.max(), 1)
        """(windows,) from 0 to 1: how far the class is heard in each."""
        self._best = int(heard.argmax())
        self._original = self.own(e.window_scores[self._best])
        self.floor_stays = False
        """Whether the background is what sounds are judged against, and not one of them."""
        self.passes, self._empty = 0, 0.0
        self._readings: Sequence[Reading] = ()
        self._heights: Floats = np.zeros((0, 2))

    def rounds(self) -> Iterator[Floats]:
        """Ever better evidence in each tile. The first needs no pass if another class has been
        explained, and the last does not depend on that."""
        cache, key = self._prober.cache, ("probes", self._prober.frames)
        if earlier := cache.find([key])[0]:
            yield self._evidence(earlier, None)
        empty = self._find_ground()
        wanted, before, weights = self._wanted(), None, np.sqrt(self._tiling.mass).ravel()
        for share in _ROUNDS:
            writes = cache.writes
            asked = _Asked(np.diff(np.round(np.cumsum([0, *wanted * share]))), self.floor_stays)
            evidence = self._evidence(asked, empty)
            self.passes = 2 + 2 * int(asked.counts.sum())
            if cache.writes > writes:
                cache.keep(key, asked)
            yield evidence
            now = evidence.ravel() * weights
            now /= np.linalg.norm(now) + 1e-30
            if not now.any() or (before is not None and now @ before > _SETTLED):
                return
            before = now

    def revised(self, sounds: Iterable[tuple[Mask, Floats]]) -> Floats:
        """The evidence once the sounds' own scores count as probes too. Each is a layer mask, and
        its (2, windows) heights alone and removed."""
        windows, tiling = self._prober.windows, self._tiling
        stride = max(1, self._prober.clip.window // self._hop)
        readings, heights = [*self._readings], [*self._heights]
        with one_blas_thread():
            for mask, both in sounds:
                for n in range(self._best % stride, len(windows), stride):
                    if mask[:, tiling.rows(windows[n])].any():
                        readings.append(tiling.reading(windows[n], mask, self.floor_stays))
                        heights.append(both[:, n] - self._empty)
            return tiling.fit(tiling.regression(readings), np.array(heights))

    def own(self, scores: Scores) -> Scores:
        """Of the class and its rival only, which is all that `target` and the rest here read."""
        return Scores(scores.probabilities[..., self._classes], scores.log_odds[..., self._classes])

    def heard(self, scores: Scores) -> Floats:
        """From 0 to 1: whether the class, or its rival, is there at all."""
        return np.asarray(expit(scores.log_odds.max(axis=-1) - self._floor))

    def height(self, scores: Scores) -> Floats:
        """The target's log-odds, levelled off where they are too low to mean anything."""
        log_odds = self.target.log_odds(scores)
        if self.target.rival is None:
            return np.logaddexp(log_odds, self._floor)
        return log_odds * self.heard(scores)

    def _find_ground(self) -> float:
        """An anomaly score, or a model that mistakes silence for a class, is high with every
        sound removed. Its sounds are then judged against the background. Returns the height of
        the one or the other."""
        prober, tiling = self._prober, self._tiling
        window = prober.windows[self._best]
        rows = tiling.rows(window)
        masks = np.ones((3, 2, *tiling.power[rows].shape), bool)
        masks[1, 1, ~tiling.scene.silent[rows]] = masks[2] = False
        versions = [(0, False), (1, False), (2, True)]
        edits = LayerEdits(tiling.separation, masks, tiling.frames.start + rows.start, versions)
        empty, floor, zeros = self.height(self.own(prober.score(edits, [window])))[:, 0]
        whole, nothing = self.height(self._original), min(empty, zeros)
        unexplained = whole - floor > max(0.5, 2 * (whole - nothing))
        self.floor_stays = bool(unexplained and self.target.rival is None)
        return float(floor if self.floor_stays else empty)

    def _wanted(self) -> Floats:
        """(windows,) how many probes go near each."""
        prober, activity = self._prober, self.activity
        patches = len(activity) * self._hop / prober.clip.window if len(activity) > 1 else 1
        patches = min(patches, len(prober.span))
        # Even where the class is not heard, another sound may be covering it.
        need = activity**2 + min(1, _FEW_PATCHES / patches) ** 2
        need *= [window.weight for window in prober.windows] if len(activity) > 1 else 1
        patch_tiles = prober.clip.window / self._tiling.step
        pairs = PAIRS * min(1, patch_tiles / 6)
        total = pairs * (min(patches, 3 + need.mean() * patches) - 0.2)
        return np.asarray(np.minimum(total * need / need.sum(), _MOST_PAIRS))

    def _evidence(self, asked: _Asked, empty: float | None) -> Floats:
        prober, tiling = self._prober, self._tiling
        with one_blas_thread():
            probes = [
                prober.cache.memo(
                    ("probe", tiling.frames, home.first, n, asked.floor_stays),
                    partial(tiling.probe, home, n, self._hop, asked.floor_stays),
                )
                for home, count in zip(prober.windows, asked.counts, strict=True)
                for n in range(int(count))
            ]
        if not probes:
            return np.zeros_like(tiling.mass)
        edits = ProbeEdits(tiling, probes, asked.floor_stays)
        passes = [(row, probes[row // 2].window) for row in range(len(edits))]
        heights = np.concatenate(
            [
                self.height(
                    self.own(prober.classifier.scores(prober.run(edits, passes[at : at + _CHUNK])))
                )
                for at in range(0, len(passes), _CHUNK)
            ]
        )
        # A faint background may still score, and what scores less is no evidence against.
        low = float(np.quantile(heights, 0.1))
        self._empty = (
            low if empty is None else min(empty, low) if self.target.rival is None else empty
        )
        heights -= self._empty
        self._readings, self._heights = probes, heights.reshape(-1, 2)
        with one_blas_thread():
            name = "regression", tiling.frames, asked.counts.tobytes(), asked.floor_stays
            regression = prober.cache.memo(name, partial(tiling.regression, probes))
            return tiling.fit(regression, self._heights)


@dataclass(frozen=True, eq=False)
class ProbeEdits:
    """Versions 2n and 2n + 1 are the passes of probe n. A spectrogram is mixed from the layers'
    power, which is close to that of the audio and several times cheaper."""

    tiling: Tiling
    probes: Sequence[Probe]
    floor_stays: bool

    def __len__(self) -> int:
        return 2 * len(self.probes)

    def key(self, row: int, window: Window) -> Hashable:
        return self.probes[row // 2].name, row % 2

    def inputs(self, clip: Clip, passes: Sequence[Pass]) -> Floats:
        make = self._samples if clip.takes_samples else self._cells
        pairs = {n: make(clip, self.probes[n]) for n in {row // 2 for row, _ in passes}}
        if len(pairs) == 1 and len(passes) == 2:
            return pairs.popitem()[1]
        return np.stack([pairs[row // 2][row % 2] for row, _ in passes])

    def _samples(self, clip: Clip, probe: Probe) -> Floats:
        t, (start, stop), rows = (
            self.tiling,
            clip.samples(probe.window),
            self.tiling.rows(probe.window),
        )
        removed, separation = 1 - t.kept(probe), t.separation
        if self.floor_stays:
            removed[1, ~t.scene.silent[rows]] = 0
        pair = separation.render(removed, t.frames.start + rows.start, start, stop, [False, False])
        # Changes add, so the other pass is the clip without everything, less the same change.
        pair[1] *= -1
        pair[:, clip.sound.n_samples - start :] = 0
        rest = separation.layer("filled" if self.floor_stays else "emptied")
        for samples, sound in zip(pair, (separation.sound, rest), strict=True):
            add_into(samples, start, sound.samples, sound.first)
        return pair

    def _cells(self, clip: Clip, probe: Probe) -> Floats:
        t, frontend, rows = self.tiling, clip.frontend, self.tiling.rows(probe.window)
        events, background = (np.stack([x, 1 - x]) for x in t.kept(probe))
        if self.floor_stays:
            background[:, ~t.scene.silent[rows]] = 1
        alone, floor = (t.separation.power(name)[rows] for name in ("events", "background"))
        lowered = floor * np.float32(10 ** (-LOWERED_DB / 10))
        if t.scene.silent[rows].any():
            lowered += t.separation.power("fill")[rows]
        # The share of a cell's events that is kept is one of amplitude.
        events = events**2
        power = np.where(
            background > 0, floor + events * (t.power[rows] - floor), lowered + events * alone
        )
        levels = frontend.compress(power ** np.float32(frontend.analysis.power / 2))
        if before := probe.window.frames - levels.shape[1]:
            levels = np.concatenate([[clip.levels(probe.window.first, before)] * 2, levels], axis=1)
        return frontend.finish(levels.astype(np.float32))
