"""The clip explained by its sounds."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from ...edits import LayerEdits
from ...explanation import Explanation
from ...perturbations import Remove
from ...prober import Prober
from ...results import NEUTRAL
from ..method import Method
from .scoring import Cut, scored


class Sounds(Method):
    name = "sounds"
    title = "Sounds"
    summary = "The events, tones and background of the clip, and what each does to the score."
    whole_range = True

    def perturbation(self, prober: Prober) -> str:
        return Remove.name

    def explain(self, prober: Prober, e: Explanation) -> Iterator[Explanation]:
        most = e.settings.k if isinstance(e.settings.k, int) else e.settings.max_features
        events, background = prober.separation._power
        parts = min(3, max(most - 1, 1))
        beneath = np.broadcast_to(
            1 + np.arange(events.shape[1]) * parts // events.shape[1], events.shape
        )
        blobs, count = ndimage.label(ndimage.binary_dilation(events > 2 * background, iterations=2))
        order = np.argsort(-ndimage.sum_labels(events, blobs, range(1, count + 1)))
        groups = np.zeros(count + 1, int)
        groups[order + 1] = np.minimum(parts + 1 + np.arange(count), most)
        labels = np.stack([np.where(blobs, groups[blobs], beneath), beneath]).astype(np.uint8)
        ids = np.arange(1, labels.max() + 1)
        masks, target = labels == ids[:, None, None, None], e.target
        without, alone = (
            target.probability(
                prober.pooled(
                    prober.score(
                        LayerEdits(prober.separation, masks, prober.frames.start, only), e.windows
                    ),
                    e.windows,
                )
            )
            for only in (False, True)
        )
        p = float(target.probability(e.clip_scores))
        shares = (p - without + alone - alone.min()) / (2 * max(p, NEUTRAL))
        kinds = ["background" if n <= parts else "event" for n in ids]
        supporting, opposing = ids[shares >= 0.2].tolist(), ids[shares <= -0.2].tolist()
        influence = np.clip(shares, -1, 1)[labels[0] - 1]
        yield scored(prober, e, Cut(labels, kinds, shares, influence, supporting, opposing))
