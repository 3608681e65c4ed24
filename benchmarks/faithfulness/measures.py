"""What a map scores on a case, and how sure the means are."""

from dataclasses import dataclass, field

import numpy as np
from sklearn.metrics import roc_auc_score

import aebano_widgets as aw
from aebano_widgets.engine.features import ranks
from aebano_widgets.engine.perturbations import FILLS
from aebano_widgets.engine.target import Target
from aebano_widgets.study.faithfulness import Curves, measure

from .cases import SR


@dataclass(frozen=True)
class OtherClip:
    """The held-out fill: another clip's log-mel, which no method is ever given."""

    cells: np.ndarray = field(repr=False)
    random = False

    def target(self, patch, earlier, seed, draw):
        return self.cells


def score(classifier, case, relevance, other):
    """`source` for a mixture; else `area`, and `held_out`, the area under the fill `other`."""
    if case.source is not None:
        return {"source": roc_auc_score(case.source.ravel(), relevance.ravel())}
    prober = aw.Engine(case.samples, classifier, sr=SR).prober
    fills = [*FILLS, OtherClip(other)]
    (curves,) = measure(prober, prober.patch(0), Target(case.coi), [ranks(relevance)], fills)
    areas = [Curves(*curves[:, [row]]).area for row in range(len(fills))]
    by_fill = {fill.name: area for fill, area in zip(FILLS, areas, strict=False)}
    return {"area": np.mean(areas[:-1]), "held_out": areas[-1], **by_fill}


def interval(values):
    """The 95% bootstrap interval of the mean. Given differences by case, it is the paired one."""
    draws = np.random.RandomState(0).choice(values, (10_000, len(values)))
    return np.quantile(draws.mean(axis=1), [0.025, 0.975])
