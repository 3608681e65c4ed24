"""What `survey.json` holds: the questions that a survey asks, and the model that answers them."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ...audio import frontends, signals
from ...engine.engine import Engine
from ...engine.job import resolve
from ...engine.methods import applicable, default_method, find_method
from ...engine.options import READING, SETTINGS, Request, checked, split
from ...errors import AudioError, DataError, ModelError, SettingError, as_list
from ...models import steps
from ...models.classifier import Classifier
from ...models.labels import class_index
from ..datasets import Dataset

FORMAT = 2
PREDICTED, TRUE = "predicted", "true"
# A data set says which sound each clip is, and a survey has its own words for method and class.
OF_READING = [name for name in READING if READING[name].parse and name not in ("start", "end")]
OF_SETTINGS = [name for name in SETTINGS if name not in ("method", "coi")]

_SOUNDS = 16
# Another processor moves a probability by a few parts in 100,000; float32 ends 6e-8 short of 1.
_RELATIVE, _NEAR_ONE = 1e-3, 3e-7


@dataclass(frozen=True)
class Plan:
    """The options of `survey`, with their defaults resolved."""

    coi: str | int
    """`PREDICTED`, `TRUE`, or the index of one class for every clip."""
    reading: Request
    methods: dict[str, Request]
    """Each method's settings."""

    @classmethod
    def of(
        cls,
        classifier: Classifier,
        data: Dataset,
        samples: int,
        asked: Mapping[str, Any],
        kept: "Plan | None",
    ) -> "Plan":
        """What is `asked`, and for the rest what is `kept` from an earlier call, or the default.

        It is tried on a test sound, so that a fault in an option is not blamed on every clip.
        """
        own, reading, settings = (
            {name: value for name, value in group.items() if value is not None}
            for group in split(asked, ["methods", "coi"], OF_READING, OF_SETTINGS)
        )
        kept = kept or cls(PREDICTED, {}, {default_method(settings): {}})
        methods = [*map(find_method, as_list(own.get("methods", kept.methods)))]
        if not methods:
            raise SettingError("methods is empty. Name one or more, such as ['sounds'].")
        if isinstance(settings.get("k"), Mapping):
            raise SettingError("A survey takes one k for every patch, not a k for each.")
        reading = _complete(kept.reading | reading, OF_READING)
        mono: Request = reading | {"channel": None, "sr": classifier.frontend.sr}
        engine = Engine(signals.textured(samples), classifier, **mono)
        usable = [applicable(settings | {"method": method.name}) for method in methods]
        # An option is for the methods that can use it. If none can, the engine says so.
        useless = {name: settings[name] for name in settings.keys() - set().union(*usable)}
        resolved = {}
        for method, given in zip(methods, usable, strict=True):
            if reason := method.unavailable(engine.prober):
                raise ModelError(reason)
            request: Request = kept.methods.get(method.name, {}) | given | useless
            resolved[method.name] = _complete(vars(resolve(engine.prober, request)), OF_SETTINGS)
            if request.get("layer"):
                engine.explain(**request, progress=False)
        return cls(_coi(classifier, data, own.get("coi", kept.coi)), reading, resolved)

    def request(self, method: str, coi: str | int | None) -> Request:
        return {"method": method, "coi": coi, **self.methods[method]}

    def class_for(self, label: str | None) -> str | int | None:
        """The engine's `coi` for a clip with that label."""
        if self.coi == TRUE and label is None:
            raise DataError("The clip has no label, so it has no true class to explain.")
        return None if self.coi == PREDICTED else label if self.coi == TRUE else self.coi

    def difference(self, other: "Plan") -> str | None:
        """The options of this plan that the other does not share, if there are any."""
        a, b = (
            {"methods": sorted(plan.methods), "coi": plan.coi} | plan.reading
            for plan in (self, other)
        )
        pairs = [(a, b)] + [(ours, other.methods.get(m, ours)) for m, ours in self.methods.items()]
        found = (f"{n}={a[n]!r}, not {b[n]!r}" for a, b in pairs for n in a if a[n] != b[n])
        return "; ".join(dict.fromkeys(found)) or None


def _complete(options: Mapping[str, Any], names: list[str]) -> Request:
    """Those options, checked. One that is newer than the survey has its default."""
    return {name: checked(name, options.get(name)) for name in names}


def _coi(classifier: Classifier, data: Dataset, coi: str | int) -> str | int:
    if coi == TRUE and not set(data.labels) & set(classifier.labels):
        raise DataError(
            f"coi='true' needs clips that are labelled with the classifier's classes, such as "
            f"{classifier.labels[:3]}, and {data.name!r} has {data.labels[:3] or 'no labels'}. "
            "Relabel the clips, or use coi='predicted'."
        )
    return coi if coi in (PREDICTED, TRUE) else class_index(classifier.labels, coi)


def trial_length(classifier: Classifier, data: Dataset) -> int:
    """The samples in a sound of one patch that the classifier takes."""
    frontend = classifier.frontend
    if frontend.frames:
        window = frontend.n_samples(frontend.frames)
        # A model that takes short clips as they are is spared a long window's cost.
        return min(window, 2 * frontend.sr) if classifier.backend.pads else window
    try:
        classifier.predict(signals.textured(2 * frontend.sr), frontend.sr)
        return 2 * frontend.sr
    except ModelError:
        # A model of whole clips may take only the length that its own clips have.
        for item in data:
            with suppress(AudioError):
                return classifier.open(item.audio).sound.n_samples
        raise


@dataclass(frozen=True)
class Identity:
    """Tells one classifier from another by what it computes, not by its name or its files."""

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

    def difference(self, classifier: Classifier) -> str | None:
        """What sets that classifier apart from this one, if anything does."""
        other = self.of(classifier, self.samples)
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
        "hop or pool": [classifier.hop(classifier.frontend.frames or 1), classifier.pool],
    }
    digests = {
        name: hashlib.sha256(json.dumps(value, sort_keys=True, default=float).encode())
        for name, value in plain.items()
    }
    digests["weights"] = hashlib.sha256()
    for weight in classifier.weights():
        digests["weights"].update(weight)
    return {name: digest.hexdigest()[:24] for name, digest in digests.items()}


@dataclass(frozen=True)
class Manifest:
    data: str
    classifier: str
    labels: list[str]
    edges_hz: list[float]
    plan: Plan
    identity: Identity

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT} | asdict(self))

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Manifest":
        plan = saved["plan"]
        if saved.pop("format") == 1:
            # It had one flat set of options for all its methods.
            own = {name: applicable(plan | {"method": name}) for name in plan["methods"]}
            plan = plan | {"reading": plan, "methods": own}
            # It could not read the weights of every kind of model.
            if saved["identity"]["parts"]["weights"] == hashlib.sha256().hexdigest()[:24]:
                del saved["identity"]["parts"]["weights"]
        methods = {name: _complete(given, OF_SETTINGS) for name, given in plan["methods"].items()}
        saved["plan"] = Plan(plan["coi"], _complete(plan["reading"], OF_READING), methods)
        saved["identity"] = Identity(**saved["identity"])
        return cls(**saved)
