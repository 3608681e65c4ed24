"""Telling one classifier from another by what it computes, not by its name or its files."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ...audio import frontends, signals
from ...errors import SettingError
from ...models import steps
from ...models.classifier import Classifier

_SOUNDS = 16
# Another processor moves a probability by a few parts in 100,000; float32 ends 6e-8 short of 1.
_RELATIVE, _NEAR_ONE = 1e-3, 3e-7


@dataclass(frozen=True)
class Identity:
    """Plain data, as `survey.json` holds it."""

    parts: dict[str, str]
    """A digest of each thing that can be read exactly."""
    samples: int
    """The length of the test sounds."""
    outputs: list[list[float]]
    """(sounds, classes) probabilities. They cover what is code: a function, or an architecture."""

    @classmethod
    def of(cls, classifier: Classifier, samples: int) -> "Identity":
        sr = classifier.frontend.sr
        sounds = [signals.assorted(samples, sr, index) for index in range(_SOUNDS - 4)]
        sounds += [signals.textured(samples, seed, 16) / 6**seed for seed in range(4)]
        outputs = [classifier.predict(sound, sr).tolist() for sound in sounds]
        return cls(_parts(classifier), samples, outputs)

    def difference(self, other: "Identity") -> str | None:
        """What sets the two apart, if anything does."""
        if differing := [name for name, part in self.parts.items() if other.parts[name] != part]:
            return " and ".join(differing)
        a, b = np.array(self.outputs), np.array(other.outputs)
        slack = _RELATIVE * np.minimum(a, 1 - a) + np.where(a > 0.5, _NEAR_ONE, 1e-30)
        return None if (np.abs(a - b) <= slack).all() else "scores for test sounds"


def _parts(classifier: Classifier) -> dict[str, str]:
    frontend: object = classifier.frontend.edges_hz.tolist()
    with suppress(SettingError):  # A front end of the user's own shows in the outputs.
        frontend = frontends.to_json(classifier.frontend)
    plain = {
        "front end": frontend,
        "labels": classifier.labels,
        "background labels": sorted(classifier.background),
        "steps": steps.to_json(classifier.prepare),
        "layers": classifier.layers,
    }
    digests = {
        name: hashlib.sha256(json.dumps(value, sort_keys=True, default=float).encode())
        for name, value in plain.items()
    }
    digests["weights"] = hashlib.sha256()
    for weight in classifier.model.weights if classifier.network else ():
        digests["weights"].update(weight.numpy().tobytes())
    return {name: digest.hexdigest()[:24] for name, digest in digests.items()}
