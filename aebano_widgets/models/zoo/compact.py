"""The bundled classifier, which needs no download."""

from pathlib import Path

import numpy as np

from ...audio.frontends import VGGISH
from ...files import atomic
from ..classifier import Classifier

WEIGHTS = Path(__file__).with_name("weights") / "esc10.npz"
BACKGROUND = "background"
FRONTEND = VGGISH


def labels() -> list[str]:
    """Its classes, without the wait for TensorFlow."""
    with np.load(WEIGHTS) as stored:
        return list(stored["labels"].tolist())


def esc10() -> Classifier:
    """A small VGGish-shaped network that knows the ten sounds of ESC-10, and "background"."""
    from .networks import compact

    names = labels()
    model = compact(len(names))
    with np.load(WEIGHTS) as stored:
        model.set_weights([stored[f"arr_{index}"] for index in range(len(model.weights))])
    sounds = ", ".join(label.replace("_", " ") for label in names if label != BACKGROUND)
    return Classifier(
        model,
        frontend=FRONTEND,
        labels=names,
        background=(BACKGROUND,),
        name="ESC-10",
        description=f"It knows ten sounds ({sounds}) and calls any other by the nearest of them.",
    )


def bundle(classifier: Classifier) -> None:
    """Make a "compact" classifier the one that `esc10` loads.

    It is kept as plain arrays because a .keras file need not load in an older Keras.
    """
    with atomic(WEIGHTS) as path:
        np.savez(path, *classifier.model.get_weights(), labels=classifier.labels)
