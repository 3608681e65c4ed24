"""The result: frozen data, with its sound and its settings and without the model."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Floats, Ints, Mask, frozen
from ..audio.clip import Clip, Patch, Window, joined
from ..audio.frontend import Frontend
from ..audio.recording import Excerpt
from ..audio.resynthesis import add_into
from ..audio.separation import Separation
from ..errors import SettingError, one_of, whole
from ..models.outputs import Scores, pool
from . import archive, sentences, table
from .features import FeatureId, Selected, Selection, split
from .listening import Listening
from .options import Settings
from .results import NEUTRAL, Findings, PatchResult
from .target import Target

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Why a classifier gave a class its probability, over a range of patches.

    Patches and times count from the file's start, and features from 1: in each patch or, under
    `sounds`, over the whole range. Maps are (bands, frames), lowest band first, and read-only.
    """

    name: str
    classifier_name: str
    labels: tuple[str, ...]
    frontend: Frontend
    settings: Settings
    patches: tuple[Patch, ...]
    probabilities: Floats
    """(patches, classes), unperturbed."""
    windows: tuple[Window, ...]
    """Where the classifier listens. Unless they overlap, they are the patches."""
    window_scores: Scores
    pool: str
    excerpt: Excerpt
    """The range's sound, with what resynthesis needs on either side."""
    results: tuple[PatchResult, ...] = ()
    """One for each patch; fewer while a job is under way."""
    method_notes: tuple[str, ...] = ()
    findings: Findings | None = None
    """What `sounds` found."""
    separation: Separation | None = None
    progress: float = 1.0

    @property
    def coi(self) -> int:
        """The index of the class of interest."""
        return self.settings.coi

    @property
    def label(self) -> str:
        return self.labels[self.coi]

    @property
    def rival(self) -> str | None:
        """The label that was given as `rather_than`."""
        return None if self.settings.rather_than is None else self.labels[self.settings.rather_than]

    @cached_property
    def target(self) -> Target:
        return Target.of(self.coi, self.settings.rather_than, self.probabilities)

    @property
    def subject(self) -> str:
        """What is explained, such as “dog” rather than “rooster”."""
        return f"“{self.label}”" + (f" rather than “{self.rival}”" if self.rival else "")

    @property
    def method(self) -> str:
        return self.settings.method

    @property
    def perturbation(self) -> str:
        return self.settings.perturbation

    @property
    def sr(self) -> int:
        """The front end's sample rate, which is that of all audio here."""
        return self.frontend.sr

    @property
    def span(self) -> range:
        """The numbers of its patches within the recording."""
        return range(self.patches[0].index, self.patches[-1].index + 1)

    @cached_property
    def done(self) -> list[tuple[Patch, PatchResult]]:
        """Each patch that has been explained, with its result."""
        return list(zip(self.patches, self.results, strict=False))

    @property
    def finished(self) -> bool:
        """False only for what a job under way shows."""
        return self.progress >= 1

    @cached_property
    def clip_scores(self) -> Scores:
        return pool(self.window_scores, [window.weight for window in self.windows], self.pool)

    @property
    def clip_probabilities(self) -> Floats:
        """(classes,) pooled over the windows, as `Classifier.predict` gives them."""
        return self.clip_scores.probabilities

    @property
    def curve(self) -> tuple[Floats, Floats]:
        """The time at the middle of each window, and the class's probability there."""
        middles = [window.first + window.frames / 2 for window in self.windows]
        return self.frontend.seconds(middles), self.target.probability(self.window_scores)

    @property
    def sounds(self) -> pd.DataFrame:
        """A row for each sound, indexed by its id, with the strongest support first."""
        if not self.findings:
            raise SettingError(f"Only method='sounds' finds sounds, and this is {self.method!r}.")
        return table.sounds(self.findings)

    @property
    def supporting(self) -> list[FeatureId]:
        """The smallest set of sounds found that carries the class; under another method, every
        feature that is painted as support."""
        return [*self.findings.supporting] if self.findings else self._painted(1)

    @property
    def opposing(self) -> list[FeatureId]:
        """The sounds, or the features, that speak against the class."""
        return [*self.findings.opposing] if self.findings else self._painted(-1)

    @cached_property
    def headline(self) -> str:
        """The main finding, in one sentence."""
        if self.findings:
            return sentences.of_sounds(self.subject, self.findings)
        return sentences.of_patches(self.subject, self.done) if self.finished else ""

    @property
    def mean_npirp(self) -> float:
        """Over the features of the patches that are not silent, or 0 if there are none."""
        if self.findings:
            return float(np.mean([sound.npirp for sound in self.findings.sounds]))
        heard = [(p.weight, r.npirp) for p, r in self.done if not r.silent]
        count = sum(weight * len(scores) for weight, scores in heard)
        return float(sum(weight * scores.sum() for weight, scores in heard) / (count or 1))

    @property
    def notes(self) -> list[str]:
        """What to keep in mind when reading the scores, in sentences."""
        return [*self.method_notes, *sentences.caveats(self.subject, self.done, self.perturbation)]

    @cached_property
    def spectrogram(self) -> Floats:
        """The log-spectrum that the model was given."""
        return frozen(joined(self.patches, (patch.cells for patch in self.patches)).T)

    @cached_property
    def feature_map(self) -> Ints:
        """Each cell's feature."""
        ids: Ints = self._paint(lambda r: r.feature_map, np.int16)
        return ids

    @cached_property
    def heatmap(self) -> Floats:
        """Each cell's nPIR, in [-1, 1]."""
        return self.per_cell(lambda result: result.npir)

    @cached_property
    def influence(self) -> Floats:
        """The picture, in [-1, 1]: the method's own map, or else how far each feature moves the
        probability (in a saturated patch, the log-odds)."""
        if all(result.relevance is None for result in self.results):
            return self.per_cell(lambda result: result.influence)
        own = self.relevance
        return own if self.findings else frozen(own / (np.abs(own).max() or 1))

    @cached_property
    def relevance(self) -> Floats:
        """The method's own map, or else the heatmap."""
        if all(result.relevance is None for result in self.results):
            return self.heatmap
        raw: Floats = self._paint(lambda r: 0 if r.relevance is None else r.relevance, np.float64)
        return raw

    def per_cell(self, score: Callable[[PatchResult], Floats]) -> Floats:
        """A map of any score that a patch has for each feature."""
        cells: Floats = self._paint(lambda r: score(r)[r.feature_map - 1], np.float64)
        return cells

    @cached_property
    def frame_edges_s(self) -> Floats:
        """(frames + 1,) times between the columns of the maps."""
        frames = np.arange(self.patches[0].frames.start, self.patches[-1].frames.stop + 1)
        return frozen(self.frontend.seconds(frames))

    def to_frame(self) -> pd.DataFrame:
        """A row for each feature: its scores, the box that holds it and its share of the patch."""
        return table.features(self.done, self.frontend)

    def masks(self, selection: Selection) -> list[Selected]:
        """The selection within each patch that it touches."""
        return split(selection, self.patches, self.results)

    def mask(self, selection: Selection) -> Mask:
        """(bands, frames): the cells of some features."""
        masks = {part.patch.index: part.mask for part in self.masks(selection)}
        cells: Mask = self._paint(lambda result: masks.get(result.index, False), np.bool_)
        return cells

    def box(self, start_s: float, end_s: float, low_hz: float, high_hz: float) -> Mask:
        """(bands, frames): the cells whose centres lie in a box of time and frequency."""

        def inside(edges: Floats, low: float, high: float) -> Mask:
            centres = (edges[1:] + edges[:-1]) / 2
            return (centres >= low) & (centres <= high)

        bands = inside(self.frontend.edges_hz, low_hz, high_hz)
        return bands[:, None] & inside(self.frame_edges_s, start_s, end_s)

    def perturbed_spectrogram(self, selection: Selection) -> Floats:
        """The spectrogram that the model is given with the selection perturbed."""
        if self.results and self.results[0].target is None:
            # A window reaches a little past the sound that is played, and is changed there too.
            stop = self.excerpt.first + len(self.excerpt.samples)
            clip = self.changed(replace(self.listening, stop=stop).mix(selection, False)[0])
            # A waveform model is not given these cells, so they cannot come from `inputs`.
            levels = (clip.levels(*patch.own[:2]) for patch in self.patches)
            return joined(self.patches, map(self.frontend.finish, levels)).T
        cells = self.spectrogram.copy()
        for patch, result, mask in self.masks(selection):
            assert result.target is not None
            level = np.where(np.pad(mask, ((patch.skip, 0), (0, 0))), result.target, patch.level)
            cells[:, self.columns(patch)] = self.frontend.finish(level)[patch.skip :].T
        return cells

    def changed(self, change: Floats) -> Clip:
        """The recording with those samples added, from `first_sample` on."""
        samples, first = self.excerpt.samples.copy(), self.excerpt.first
        add_into(samples, first, change, self.first_sample)
        return self.clip.with_sound(Excerpt(samples, first, self.excerpt.n_samples))

    @cached_property
    def clip(self) -> Clip:
        """The recording, of which only the range's sound is there."""
        origin = 0 if self.frontend.frames else self.patches[0].first
        return Clip(self.excerpt, self.frontend, name=self.name, origin=origin)

    @property
    def first_sample(self) -> int:
        """Where `sound` begins in the file."""
        return self.listening.start

    @cached_property
    def sound(self) -> Floats:
        """The range's mono float32 samples at `sr`."""
        return frozen(self.excerpt.read(self.listening.start, self.listening.stop))

    @cached_property
    def listening(self) -> Listening:
        start, stop = self.clip.heard(self.clip.frames(self.span))
        return Listening(self.patches, self.results, self.excerpt, self.separation, start, stop)

    def audio(self, features: Selection = (), mode: str = "only") -> Floats:
        """Float32 samples at `sr` over the whole range. They are not limited to -1 to 1.

        Args:
            features: Sounds by id, `[(patch, feature), ...]`, or a (bands, frames) mask.
            mode: "only" for their sound alone, "perturbed" for the clip with them perturbed,
                or "original".
        """
        if one_of("mode", mode, ["only", "perturbed", "original"]) == "original":
            return self.sound.copy()
        mixed: Floats = self.listening.mix(features, mode == "only")[0]
        return mixed if mode == "only" else self.sound + mixed

    def parts(self, patch: int) -> tuple[int, Floats, Floats]:
        """What `audio` sums for one patch: the first sample, counted from the file's start, then
        (features, samples) stems, and the differences that perturbing each feature makes."""
        first = self.patches[0].index
        return self.listening.parts(
            whole("patch", patch, first, first + len(self.done) - 1) - first
        )

    def part(self, patches: range) -> Explanation:
        """Those patches of a finished explanation. Its sounds keep their scores for the whole."""
        if patches == self.span:
            return self
        rows = slice(patches.start - self.span.start, patches.stop - self.span.start)
        frames = self.clip.frames(patches)
        near = [
            n
            for n, w in enumerate(self.windows)
            if frames.start < w.first + w.frames and w.first < frames.stop
        ]
        return replace(
            self,
            patches=self.patches[rows],
            probabilities=self.probabilities[rows],
            results=self.results[rows],
            windows=tuple(self.windows[n] for n in near),
            window_scores=self.window_scores[near],
        )

    def plot(self, kind: str = "all", *, colours: str = "default", score: str = "auto") -> Figure:
        """The features, the picture and the scores, beside the top five classes.

        Args:
            kind: "features", "visual", "numerical", "relevance" (a map method's own map), or
                "all" for the first three.
            colours: "poster" draws support in red and opposition in blue.
            score: "npir" colours by nPIR, as the thesis does, in place of `influence`.
        """
        from ..view.plots import plot

        return plot(self, kind, colours, score)

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str | None:
        """One offline page with the view and playback: written to `path`, or else returned."""
        from ..view.export import to_html

        return to_html(self, path)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write everything, the sound included, to one `.npz` file. Nothing is pickled."""
        archive.write(vars(self), path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Explanation:
        """Read what `save` wrote. The model is not needed."""
        return cls(**archive.read(path))

    def __repr__(self) -> str:
        edges = self.frame_edges_s
        return (
            f"<Explanation of {self.label!r} (p {self.clip_probabilities[self.coi]:.2f}) in "
            f"{self.name!r}, {edges[0]:.2f}-{edges[-1]:.2f} s, {self.method}, {self.perturbation}>"
        )

    def columns(self, patch: Patch) -> slice:
        """The patch's own columns of the maps."""
        first = self.patches[0].frames.start
        return slice(patch.frames.start - first, patch.frames.stop - first)

    def _paint(self, cells: Callable[[PatchResult], Any], dtype: Any) -> Any:
        out = np.zeros((len(self.frame_edges_s) - 1, self.frontend.bands), dtype)
        for patch, result in self.done:
            out[self.columns(patch)] = cells(result)
        return frozen(out.T)

    @cached_property
    def _mean_influence(self) -> dict[FeatureId, float]:
        means: dict[FeatureId, float] = {}
        for patch, result in self.done:
            ids, values = (
                result.feature_map.ravel(),
                self.influence[:, self.columns(patch)].T.ravel(),
            )
            own = np.bincount(ids, values)[1:] / np.bincount(ids)[1:]
            means |= {(patch.index, n): mean for n, mean in enumerate(own.tolist(), 1)}
        return means

    def _painted(self, sign: int) -> list[FeatureId]:
        return [feature for feature, mean in self._mean_influence.items() if sign * mean >= NEUTRAL]
