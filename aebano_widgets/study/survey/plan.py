"""What a survey asks of every clip: checked once, kept in `survey.json`, and never changed."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

from ...audio import signals
from ...engine.engine import Engine
from ...engine.job import resolve
from ...engine.methods import find_method
from ...engine.options import Request
from ...errors import AudioError, DataError, ModelError, SettingError, as_list
from ...models.classifier import Classifier
from ...models.labels import class_index
from ..datasets import Dataset

PREDICTED, TRUE = "predicted", "true"


@dataclass(frozen=True)
class Plan:
    """The options of `survey`, with their defaults resolved."""

    methods: list[str]
    coi: str | int
    """`PREDICTED`, `TRUE`, or the index of one class for every clip."""
    perturbation: str
    max_features: int
    k: int | None
    repeats: int
    seed: int
    layer: str | None
    tail: str
    channel: int | None

    def request(self, method: str, coi: str | int | None) -> Request:
        return {
            "method": method,
            "coi": coi,
            "perturbation": self.perturbation,
            "max_features": self.max_features,
            "k": self.k,
            "repeats": self.repeats,
            "seed": self.seed,
            "layer": self.layer if find_method(method).takes_layer else None,
        }

    def class_for(self, label: str | None) -> str | int | None:
        """The engine's `coi` for a clip with that label."""
        if self.coi == TRUE and label is None:
            raise DataError("The clip has no label, so it has no true class to explain.")
        return None if self.coi == PREDICTED else label if self.coi == TRUE else self.coi

    def difference(self, other: "Plan") -> str | None:
        """The settings of this plan that the other does not share, if there are any."""
        ours, theirs = (vars(plan) | {"methods": sorted(plan.methods)} for plan in (self, other))
        names = [field.name for field in fields(self) if ours[field.name] != theirs[field.name]]
        return "; ".join(f"{n}={ours[n]!r}, not {theirs[n]!r}" for n in names) or None


def trial_length(classifier: Classifier, data: Dataset) -> int:
    """The samples in a sound of one patch that the classifier takes."""
    frontend = classifier.frontend
    if frontend.frames:
        return frontend.n_samples(frontend.frames)
    try:
        classifier.predict(signals.textured(2 * frontend.sr), frontend.sr)
        return 2 * frontend.sr
    except ModelError:
        # A model of whole clips may take only the length that its own clips have.
        for item in data:
            try:
                return classifier.open(item.path).sound.n_samples
            except AudioError:
                continue
        raise


def make_plan(
    classifier: Classifier,
    data: Dataset,
    samples: int,
    methods: str | int | Iterable[str | int],
    coi: str | int | None,
    tail: str,
    channel: int | None,
    request: Request,
) -> Plan:
    """Tries the options on a test sound, so that a fault in them is not blamed on every clip."""
    chosen = list(dict.fromkeys(map(find_method, as_list(methods))))
    if not chosen:
        raise SettingError("methods is empty. Name one or more, such as ['spectrogram'].")
    engine = Engine(signals.textured(samples), classifier, sr=classifier.frontend.sr, tail=tail)
    for method in chosen:
        if reason := method.unavailable(engine.prober):
            raise ModelError(reason)
    request["method"] = max(chosen, key=lambda method: method.takes_layer).name
    settings = resolve(engine.prober, request)
    if not (settings.k is None or isinstance(settings.k, int)):
        raise SettingError("A survey takes one k for every patch, not a k for each.")
    plan = Plan(
        methods=[method.name for method in chosen],
        coi=_coi(classifier, data, PREDICTED if coi is None else coi),
        perturbation=settings.perturbation,
        max_features=settings.max_features,
        k=settings.k,
        repeats=settings.repeats,
        seed=settings.seed,
        layer=settings.layer,
        tail=tail,
        channel=channel,
    )
    for method in chosen:
        if plan.layer and method.takes_layer:
            engine.explain(**plan.request(method.name, None), progress=False)
    return plan


def _coi(classifier: Classifier, data: Dataset, coi: str | int) -> str | int:
    if coi == TRUE and not set(data.labels) & set(classifier.labels):
        raise DataError(
            f"coi='true' needs clips that are labelled with the classifier's classes, such as "
            f"{classifier.labels[:3]}, and {data.name!r} has {data.labels[:3] or 'no labels'}. "
            "Relabel the clips, or use coi='predicted'."
        )
    return coi if coi in (PREDICTED, TRUE) else class_index(classifier.labels, coi)
