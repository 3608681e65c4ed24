"""The sound of an explanation's features: alone, or as the change that perturbing them makes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Mask
from ..audio.clip import Patch
from ..audio.recording import Excerpt
from ..audio.resynthesis import Resynthesis, add_into
from ..audio.separation import Separation
from .features import Selection, by_patch, is_mask, split
from .results import PatchResult


@dataclass(frozen=True, eq=False)
class Listening:
    """Renders selections of successive patches, whose sound is samples `start` to `stop`."""

    patches: Sequence[Patch]
    results: Sequence[PatchResult]
    excerpt: Excerpt
    separation: Separation | None
    start: int
    stop: int

    def mix(self, selection: Selection, *alone: bool) -> Floats:
        """A row for each of `alone`: the selection's stem for True, and for False what perturbing
        it adds to the sound."""
        if is_mask(selection) and self.separation:
            selection = self._whole(selection) or selection
        # Alone, cells that are no whole features are played as they are.
        layered = [a for a in alone if self._in_layers(a) and not (a and is_mask(selection))]
        mask = self.layer_mask(selection) if layered else None
        rows = self._of_layers(mask, self.patches[0], self.start, self.stop, layered)
        for side in {*alone} - {*rows}:
            rows[side] = np.zeros(self.stop - self.start, np.float32)
            for patch, result, cells in split(selection, self.patches, self.results):
                add_into(
                    rows[side][None], self.start, *self._of_cells(patch, result, cells[None], side)
                )
        return np.stack([rows[side] for side in alone])

    def parts(self, nth: int) -> tuple[int, Floats, Floats]:
        """The nth patch's first sample, and the stem and the difference of each of its features."""
        patch, result = self.patches[nth], self.results[nth]
        ids = np.arange(1, len(result.npir) + 1)
        reach = self._synthesis(patch, alone=True)
        start = max(reach.first_sample, self.start)
        stop = min(reach.first_sample + reach.n_samples, self.stop)
        both = {side: np.zeros((len(ids), stop - start), np.float32) for side in (True, False)}
        layered = [side for side in both if self._in_layers(side)]
        for row, mask in enumerate(self._layer_masks(nth, ids.tolist()) if layered else ()):
            for side, samples in self._of_layers(mask, patch, start, stop, layered).items():
                both[side][row] = samples
        for side in both.keys() - layered:
            cells = result.feature_map == ids[:, None, None]
            add_into(both[side], start, *self._of_cells(patch, result, cells, side))
        return start, both[True], both[False]

    def layer_mask(self, selection: Selection) -> Mask:
        """(2, frames, bands): the events and the background that removing the selection takes."""
        assert self.separation
        first = self.patches[0].frames.start
        if is_mask(selection):
            cells = np.asarray(selection)
            if not (selection := self._whole(cells)):
                return np.asarray(self.separation.layer_masks(cells.T[None], first)[0])
        shape = 2, self.patches[-1].frames.stop - first, self.patches[0].shape[1]
        mask = np.zeros(shape, bool)
        for nth, ids in by_patch(selection, self.results, self.patches[0].index).items():
            own = self.patches[nth].frames
            mask[:, own.start - first : own.stop - first] = self._layer_masks(nth, ids).any(axis=0)
        return mask

    def _in_layers(self, alone: bool) -> bool:
        """Whether it is a sum of events and background, and not of the clip's own cells."""
        if not self.results:
            return False
        return self.results[0].beneath is not None if alone else self.results[0].target is None

    def _whole(self, cells: Selection) -> list[int] | list[tuple[int, int]]:
        """The sounds, or else the features, whose cells are exactly those; if there are such."""
        pieces = split(cells, self.patches, self.results)
        held = [np.unique(result.feature_map[mask]).tolist() for _, result, mask in pieces]
        pairs = [(p.patch.index, n) for p, ids in zip(pieces, held, strict=True) for n in ids]
        sounds = sorted({n for _, n in pairs}) if pieces and self._in_layers(alone=True) else []
        for features in (sounds, pairs):
            found = split(features, self.patches, self.results)
            if sum(part.mask.sum() for part in found) == sum(part.mask.sum() for part in pieces):
                return features
        return []

    def _layer_masks(self, nth: int, ids: list[int]) -> Mask:
        assert self.separation
        result, numbers = self.results[nth], np.array(ids)[:, None, None]
        if result.beneath is None:
            first = self.patches[nth].frames.start
            return self.separation.layer_masks(result.feature_map == numbers, first)
        return np.stack([result.feature_map == numbers, result.beneath == numbers], axis=1)

    def _synthesis(self, patch: Patch, *, alone: bool) -> Resynthesis:
        if not alone:
            return Resynthesis.in_file(self.excerpt, patch)
        # Complete up to the range's ends, so that the stems sum to its sound.
        low = self.start if patch is self.patches[0] else None
        high = self.stop if patch is self.patches[-1] else None
        return Resynthesis(self.excerpt, patch, (low, high))

    def _of_layers(
        self, mask: Mask | None, patch: Patch, start: int, stop: int, alone: list[bool]
    ) -> dict[bool, Floats]:
        """By side, for a layer mask that begins with that patch."""
        if mask is None or self.separation is None:
            return {}
        rows = self.separation.render(mask, patch.frames.start, start, stop, alone)
        return dict(zip(alone, rows, strict=True))

    def _of_cells(
        self, patch: Patch, result: PatchResult, masks: Mask, alone: bool
    ) -> tuple[Floats, int]:
        synthesis = self._synthesis(patch, alone=alone)
        if alone:
            return synthesis.stems(masks), synthesis.first_sample
        assert result.target is not None
        return synthesis.changes(result.target)(masks), synthesis.first_sample
