"""The result: frozen data, with its sound and its settings and without the model."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Floats, Ints, Mask, frozen
from ..audio.clip import Patch
from ..audio.frontend import Frontend
from ..audio.recording import Excerpt
from ..audio.resynthesis import Resynthesis, add_into
from ..errors import one_of, whole
from . import archive, notes, table
from .features import Selected, Selection, feature_masks, split
from .options import Settings
from .results import PatchResult

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Why a classifier gave a class its probability, over a range of patches.

    Patches and times count from the file's start, and features from 1 in each patch. Maps are
    (bands, frames), lowest band first, and read-only.
    """

    name: str
    classifier_name: str
    labels: tuple[str, ...]
    frontend: Frontend
    settings: Settings
    patches: tuple[Patch, ...]
    probabilities: Floats
    """(patches, classes), unperturbed."""
    excerpt: Excerpt
    """The range's sound, with what resynthesis needs on either side."""
    results: tuple[PatchResult, ...] = ()
    """One for each patch; fewer while a job is under way."""
    method_notes: tuple[str, ...] = ()

    @property
    def coi(self) -> int:
        """The index of the class of interest."""
        return self.settings.coi

    @property
    def label(self) -> str:
        return self.labels[self.coi]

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
        return len(self.results) == len(self.patches)

    @property
    def clip_probabilities(self) -> Floats:
        """(classes,): the mean over the patches, each counting for its share of new frames."""
        mean: Floats = np.average(self.probabilities, 0, [patch.weight for patch in self.patches])
        return mean

    @property
    def mean_npirp(self) -> float:
        """Over the features of the patches that are not silent, or 0 if there are none."""
        heard = [(p.weight, r.npirp) for p, r in self.done if not r.silent]
        count = sum(weight * len(scores) for weight, scores in heard)
        return float(sum(weight * scores.sum() for weight, scores in heard) / (count or 1))

    @property
    def notes(self) -> list[str]:
        """What to keep in mind when reading the scores, in sentences."""
        return [*self.method_notes, *notes.describe(self.done, self.label, self.perturbation)]

    @cached_property
    def spectrogram(self) -> Floats:
        """The log-spectrum that the model was given."""
        return frozen(self.joined(patch.cells for patch in self.patches))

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
        """The heatmap, but in saturated patches the drop in log-odds, squashed to [-1, 1]."""
        return self.per_cell(lambda result: result.influence)

    @cached_property
    def relevance(self) -> Floats:
        """A map method's own map, or else the heatmap."""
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
        cells = self.spectrogram.copy()
        for patch, result, mask in self.masks(selection):
            perturbed = patch.replaced(mask[None], result.target)[0, patch.skip :]
            cells[:, self.columns(patch)] = perturbed.T
        return cells

    @property
    def first_sample(self) -> int:
        """Where `sound` begins in the file."""
        first = self.patches[0]
        return (first.frames.start + self.frontend.lag) * self.frontend.hop if first.index else 0

    @cached_property
    def sound(self) -> Floats:
        """The range's mono float32 samples at `sr`."""
        frames, n = self.patches[-1].frames.stop, self.excerpt.n_samples
        if frames < self.frontend.n_frames(n):
            n = (frames + self.frontend.lag) * self.frontend.hop
        return frozen(self.excerpt.read(self.first_sample, n))

    def audio(self, features: Selection = (), mode: str = "only") -> Floats:
        """Float32 samples at `sr` over the whole range. They are not limited to -1 to 1.

        Args:
            features: `[(patch, feature), ...]`, or a (bands, frames) mask.
            mode: "only" for their sound alone, "perturbed" for the clip with them perturbed,
                or "original".
        """
        one_of("mode", mode, ["only", "perturbed", "original"])
        out = np.zeros_like(self.sound) if mode == "only" else self.sound.copy()
        for patch, result, mask in self.masks(features) if mode != "original" else ():
            samples, first = self._render(patch, result, mask[None], mode == "only")
            add_into(out, self.first_sample, samples[0], first)
        return out

    def parts(self, patch: int) -> tuple[int, Floats, Floats]:
        """What `audio` sums for one patch: the first sample, counted from the file's start, then
        (features, samples) stems, and the differences that perturbing each feature makes."""
        first = self.patches[0].index
        cut, result = self.done[whole("patch", patch, first, first + len(self.done) - 1) - first]
        masks = feature_masks([result.feature_map])
        rendered = [self._render(cut, result, masks, stems) for stems in (True, False)]
        start = max(rendered[0][1], self.first_sample)
        stop = min(rendered[0][1] + rendered[0][0].shape[1], self.first_sample + len(self.sound))
        both = np.zeros((2, len(masks), stop - start), np.float32)
        for out, (samples, begins) in zip(both, rendered, strict=True):
            add_into(out, start, samples, begins)
        return start, both[0], both[1]

    def plot(self, kind: str = "all", *, colours: str = "default") -> Figure:
        """The thesis's figures, beside the top five classes.

        Args:
            kind: "features", "visual", "numerical", "relevance" (a map method's own map), or
                "all" for the first three under one time axis.
            colours: "poster" draws support in red and opposition in blue.
        """
        from ..view import explanation_plot

        return explanation_plot.plot(self, kind, colours)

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

    def joined(self, windows: Iterable[Floats]) -> Floats:
        """A map from a (frames, bands) window for each patch."""
        return np.concatenate([x[p.skip :] for x, p in zip(windows, self.patches, strict=True)]).T

    def _paint(self, cells: Callable[[PatchResult], Any], dtype: Any) -> Any:
        out = np.zeros((len(self.frame_edges_s) - 1, self.frontend.bands), dtype)
        for patch, result in self.done:
            out[self.columns(patch)] = cells(result)
        return frozen(out.T)

    def _render(
        self, patch: Patch, result: PatchResult, masks: Mask, stems: bool
    ) -> tuple[Floats, int]:
        if stems:
            # Complete up to the range's ends, so that the stems sum to its sound.
            low = self.first_sample if patch is self.patches[0] else None
            high = self.first_sample + len(self.sound) if patch is self.patches[-1] else None
            synthesis = Resynthesis(self.excerpt, patch, (low, high))
            return synthesis.stems(masks), synthesis.first_sample
        synthesis = Resynthesis.in_file(self.excerpt, patch)
        return synthesis.changes(masks, result.target), synthesis.first_sample
