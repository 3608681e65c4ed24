"""Every map that is compared, as a function from a case to (frames, bands) relevance."""

import zlib
from functools import partial

import numpy as np

import aebano_widgets as aw
from aebano_widgets.engine.methods import METHODS
from aebano_widgets.engine.perturbations import PERTURBATIONS
from aebano_widgets.study.faithfulness import controls

from ..peers import PEERS
from .cases import SR, cells

CONSENSUS = "consensus"
BLACK_BOX = "consensus, black box"
CONTROLS = {"Loudest first": "loudest", "Random": "random"}


def predictor(classifier):
    """The engine's own compiled forward pass, which every tool gets."""
    return lambda batch: classifier.scores(classifier.run(batch)).probabilities


def makers(classifier):
    """{name: function(case, seed=0)}. Each call starts from an empty cache."""
    black_box = aw.Classifier(
        lambda batch: classifier.run(batch),
        frontend=classifier.frontend,
        labels=classifier.labels,
        activation=classifier.link,
    )

    def ours(model, options, case, seed=0):
        explanation = aw.explain(
            case.samples, model, sr=SR, coi=case.coi, seed=seed, progress=False, **options
        )
        return explanation.relevance.T

    def peer(tool, case, seed=0):
        silence = float(classifier.frontend.compress(np.zeros(1))[0])
        patch = cells(classifier, case)
        return tool(predictor(classifier), patch, case.coi, silence=silence, seed=seed)

    def control(name, case, seed=0):
        patch = classifier.open(case.samples, sr=SR).patch(0)
        return controls(patch, zlib.crc32(case.name.encode(), seed))[name]

    found = {BLACK_BOX: partial(ours, black_box, {"method": CONSENSUS})}
    for name, method in METHODS.items():
        # A map method's own map does not depend on the perturbation that scores its levels.
        own = method.depends_on_coi or method.whole_range
        for perturbation in [None] if own else PERTURBATIONS:
            options = {"method": name, "perturbation": perturbation}
            found[", ".join(filter(None, options.values()))] = partial(ours, classifier, options)
    found |= {name: partial(peer, tool) for name, tool in PEERS.items()}
    return found | {title: partial(control, name) for title, name in CONTROLS.items()}
