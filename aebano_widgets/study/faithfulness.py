"""Checking a map against the model: take its top cells out, or keep only those, and ask again."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from .. import errors
from ..arrays import Floats, Mask, frozen
from ..audio.clip import Patch
from ..engine.engine import check_classifier, or_bundled
from ..engine.explanation import Explanation
from ..engine.features import ranks, smooth_field
from ..engine.job import progress_bar
from ..engine.perturbations import FILLS, Fill
from ..engine.prober import Checkpoint, Prober
from ..engine.target import Target
from ..errors import SettingError
from ..models.classifier import Classifier

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


SHARES = frozen(np.linspace(0, 1, 11))
"""The shares of a patch's cells at which the curves are measured."""

_IMPROBABLE = 0.1
_CLEAR = 0.05
_RANDOM_DRAWS = 8
_ranked: WeakKeyDictionary[Explanation, Floats] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Curves:
    """One map's probabilities for the class, (fills, shares)."""

    deletion_by_fill: Floats
    insertion_by_fill: Floats

    @property
    def deletion(self) -> Floats:
        """(shares,) with the top cells taken out, averaged over the fills."""
        return np.asarray(self.deletion_by_fill.mean(axis=0))

    @property
    def insertion(self) -> Floats:
        """(shares,) with only the top cells kept, averaged over the fills."""
        return np.asarray(self.insertion_by_fill.mean(axis=0))

    @property
    def area(self) -> float:
        """The area under insertion minus deletion, over the original probability.

        Chance is 0. It passes 1 only if the top cells alone score higher than the whole patch.
        """
        gap = np.trapezoid(self.insertion - self.deletion, SHARES)
        return float(gap / self.deletion[0]) if self.deletion[0] else 0.0


@dataclass(frozen=True, eq=False, repr=False)
class Faithfulness:
    """How well a map ranks cells by what they do to the model, beside two maps that know nothing
    of it: the loudest cells first, and a random one."""

    method: str
    label: str
    curves: Mapping[str, Curves]
    """For "map", "loudest" and "random"."""

    @property
    def shares(self) -> Floats:
        """0, 0.1 ... 1: the share of each patch's cells at each point of a curve."""
        return SHARES

    @property
    def p_original(self) -> float:
        """The class's mean probability over the patches that are not digital silence."""
        return float(self.deletion[0])

    @property
    def deletion(self) -> Floats:
        return self.curves["map"].deletion

    @property
    def insertion(self) -> Floats:
        return self.curves["map"].insertion

    @property
    def area(self) -> float:
        return self.curves["map"].area

    @property
    def areas(self) -> dict[str, float]:
        """The area of "map", "loudest" and "random"."""
        return {name: curves.area for name, curves in self.curves.items()}

    @property
    def verdict(self) -> str:
        """What the areas say, in a sentence."""
        if self.p_original < _IMPROBABLE:
            return (
                f"The class has a probability of only {self.p_original:.2g} here, and the areas "
                "are divided by it, so they mean little."
            )
        areas = self.areas
        control = max(("loudest", "random"), key=areas.__getitem__)
        rival = "the loudest cells first" if control == "loudest" else "a random map"
        lead = self.area - areas[control]
        how = "better than" if lead > _CLEAR else "worse than" if lead < -_CLEAR else "much like"
        return f"The map does {how} {rival}: {self.area:.2f} against {areas[control]:.2f}."

    def to_frame(self) -> pd.DataFrame:
        """A row for each ranking, fill and share, with the deletion and insertion probability."""
        import pandas as pd

        levels = {"ranking": [*self.curves], "fill": [f.name for f in FILLS], "share": SHARES}
        columns = {
            "deletion": np.ravel([curves.deletion_by_fill for curves in self.curves.values()]),
            "insertion": np.ravel([curves.insertion_by_fill for curves in self.curves.values()]),
        }
        index = pd.MultiIndex.from_product(list(levels.values()), names=list(levels))
        return pd.DataFrame(columns, index).reset_index()

    def plot(self) -> Figure:
        """The curves and the areas, with the controls'."""
        from ..view.curves import plot

        return plot(self)

    def titled(self, title: str) -> dict[str, Curves]:
        """The curves as a legend names them, with that title for the map's."""
        return dict(zip((title, "loudest first", "random"), self.curves.values(), strict=True))

    def _repr_png_(self) -> bytes:
        png: bytes = self.plot()._repr_png_()  # type: ignore[attr-defined]
        return png

    def __repr__(self) -> str:
        areas = self.areas
        return (
            f"<Faithfulness of {self.method} for {self.label!r}: area {self.area:.2f}, "
            f"loudest first {areas['loudest']:.2f}, random {areas['random']:.2f}>"
        )


def faithfulness(
    explanation: Explanation,
    classifier: Classifier | None = None,
    *,
    checkpoint: Checkpoint = None,
    progress: bool = True,
) -> Faithfulness:
    """Check `explanation.relevance` against the model, at 166 model passes a patch, and more
    in a clip of under eight, as the random control is a mean of at least eight maps.

    In each patch, 0, 10 ... 100% of the cells are taken out, most relevant first (deletion) or
    last (insertion), and replaced by silence, by the patch's mean and by a blur. The curves are
    means over the patches that are not digital silence.

    Args:
        explanation: From any method; a loaded one will do.
        classifier: The one that it explains. None is the bundled one.
        checkpoint: Called before each model batch. It may raise, to abandon the check.
        progress: Show a progress bar if the work takes more than three seconds.

    Raises:
        AebanoError: If the classifier is not the explanation's.
    """
    places = cell_ranks(explanation)
    prober = _prober(explanation, or_bundled(classifier), checkpoint)
    patches = [patch for patch in explanation.patches if not patch.constant] or explanation.patches
    measured = []
    # One random map is a matter of luck, so there are at least eight, shared among the patches.
    draws = -(-_RANDOM_DRAWS // len(patches))
    with progress_bar("Checking", progress) as bar:
        for patch in patches:
            maps = [
                controls(patch)["loudest"],
                *(controls(patch, n)["random"] for n in range(draws)),
            ]
            rankings = [places[:, explanation.columns(patch)].T, *map(ranks, maps)]
            own, loudest, *random = measure(prober, patch, explanation.target, rankings)
            measured.append([own, loudest, np.mean(random, axis=0)])
            bar.update(1 / len(patches))
    mean = np.average(measured, axis=0, weights=[patch.weight for patch in patches])
    curves = {n: Curves(*pair) for n, pair in zip(("map", "loudest", "random"), mean, strict=True)}
    return Faithfulness(explanation.method, explanation.label, curves)


def controls(patch: Patch, seed: int = 0) -> dict[str, Floats]:
    """Two (new frames, bands) maps that know nothing of the model."""
    random = smooth_field(patch.shape, 1, seed, patch.index)
    return {"loudest": patch.cells[patch.skip :], "random": random}


def measure(
    prober: Prober,
    patch: Patch,
    target: Target,
    rankings: Sequence[Floats],
    fills: Sequence[Fill] = FILLS,
) -> Floats:
    """(rankings, deletion then insertion, fills, shares) probabilities for (new frames, bands)
    results of `ranks`."""
    top = np.stack(rankings)[:, None] < SHARES[:, None, None]
    masks = np.stack([top, ~top], axis=1).reshape(-1, *patch.shape)
    rows = np.array([target.probability(prober.probe(patch, masks, fill)) for fill in fills])
    return rows.reshape(len(fills), len(rankings), 2, len(SHARES)).transpose(1, 2, 0, 3)


def cell_ranks(explanation: Explanation) -> Floats:
    """(bands, frames): each cell's place in its patch, from near 0 for the most relevant to near
    1. Equal cells are ordered by a fixed smooth field."""
    if not isinstance(explanation, Explanation):
        raise SettingError(
            f"Expected an aw.Explanation, not {type(explanation).__name__}. Pass what aw.explain "
            "returned, or an Explorer's .explanation."
        )
    if not explanation.finished:
        raise SettingError("The explanation is not finished. Call the Explorer's wait() first.")
    if explanation not in _ranked:
        maps = (explanation.relevance[:, explanation.columns(p)].T for p in explanation.patches)
        _ranked[explanation] = frozen(np.concatenate([ranks(cells) for cells in maps]).T)
    return _ranked[explanation]


def top_cells(explanation: Explanation, share: float) -> Mask:
    """(bands, frames): the most relevant `share`, from 0 to 1, of each patch's cells.

    `Explanation.audio` plays the mask, and `Engine.effect` scores it.
    """
    return errors.share("share", share) > cell_ranks(explanation)


def _prober(e: Explanation, classifier: Classifier, checkpoint: Checkpoint) -> Prober:
    """A prober of the explanation's own sound, if the classifier reproduces its scores."""
    if classifier.frontend == e.frontend:
        classifier.meet(e.clip)
    prober = Prober(e.clip, classifier, e.span, checkpoint=checkpoint)
    check_classifier(prober, e)
    return prober
