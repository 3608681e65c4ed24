"""The options of an explanation, as users give them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypedDict

from ..errors import SettingError, unknown
from ..models.labels import class_index
from .default_perturbation import default_perturbation
from .methods import DEFAULT_METHOD, find_method
from .perturbations import Mute, find_perturbation
from .prober import Prober
from .settings import Settings


class Request(TypedDict, total=False):
    """See `aw.explain`. None stands for the default."""

    method: str | int
    coi: str | int | None
    max_features: int
    k: int | Mapping[int, int] | None
    perturbation: str | None
    repeats: int
    seed: int
    layer: str | None


def resolve(prober: Prober, request: Request) -> Settings:
    """Checked settings. Where the request names no class, coi is 0 for now."""
    classifier = prober.classifier
    if misspelt := request.keys() - Request.__annotations__.keys():
        raise unknown("option", min(misspelt), Request.__annotations__)
    given: dict[str, Any] = {name: value for name, value in request.items() if value is not None}
    method = find_method(given.pop("method", DEFAULT_METHOD))
    coi = class_index(classifier.labels, given.pop("coi", 0))
    name = given.pop("perturbation", None)
    settings = Settings(method.name, coi, find_perturbation(name or Mute.name).name, **given)
    if settings.layer is not None and not method.takes_layer:
        raise SettingError(
            f"layer= does not apply to {method.name}. For clusters, use Classifier(layers=...)."
        )
    if name is None:
        settings = replace(
            settings, perturbation=default_perturbation(classifier, prober.clip.window)
        )
    return settings
