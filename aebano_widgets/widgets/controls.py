"""The traits that both the user's code and the browser set, and what they may hold."""

import math
from collections.abc import Iterable
from numbers import Real
from typing import Any

import traitlets

from ..engine.features import as_features
from ..engine.methods import DEFAULT_METHOD, find_method
from ..engine.options import Settings
from ..engine.perturbations import find_perturbation
from ..errors import SettingError, one_of, share, whole
from ..models.labels import class_index
from ..view.protocol import DISPLAY, Catalog, FeatureId

SETTINGS = ("method", "coi", "max_features", "perturbation", "k", "repeats", "seed", "layer")
"""The traits that change the explanation."""

_CHOICES = {
    "overlay": ["influence", "features", "plain"],
    "score": ["auto", "npir", "log_odds"],
    "picture": ["original", "perturbed", "enhanced"],
}


def _pins_from_json(k: Any, _widget: object) -> Any:
    return {int(patch): value for patch, value in k.items()} if isinstance(k, dict) else k


def _pins_to_json(k: Any, _widget: object) -> Any:
    return {str(patch): value for patch, value in k.items()} if isinstance(k, dict) else k


def _control(default: Any = None, **tags: Any) -> Any:
    return traitlets.Any(default).tag(**{"sync": True, "control": True, **tags})


def _increasing(name: str, value: Any, form: str) -> tuple[float, ...] | None:
    """Finite numbers in pairs, each with its lower end first."""
    if value is None:
        return None
    numbers = list(value) if isinstance(value, Iterable) else []
    finite = all(isinstance(n, Real) and math.isfinite(n) for n in numbers)
    complete = finite and len(numbers) == form.count(",") + 1
    if not complete or any(numbers[i] >= numbers[i + 1] for i in range(0, len(numbers), 2)):
        raise SettingError(f"{name} must be None or a rising ({form}), not {value!r}.")
    return tuple(map(float, numbers))


class Controls(traitlets.HasTraits):
    """See `Explorer` for the meaning of each. A bad value raises and changes nothing."""

    method = _control(DEFAULT_METHOD)
    coi = _control()
    max_features = _control(10)
    perturbation = _control()
    k = _control(to_json=_pins_to_json, from_json=_pins_from_json)
    repeats = _control(1)
    seed = _control(0)
    layer = _control()
    clip = _control(0)
    selected = traitlets.Any([]).tag(sync=True, control=True)
    box = _control()
    top = _control(echo_update=False)
    # An echo would arrive mid-gesture, and pull the view back to where it was a moment ago.
    view_range = _control(echo_update=False)
    opacity = _control(DISPLAY["opacity"], echo_update=False)
    overlay = _control(DISPLAY["overlay"])
    score = _control(DISPLAY["score"])
    picture = _control(DISPLAY["picture"])
    group = traitlets.Unicode("").tag(sync=True, control=True)
    title = traitlets.Unicode("").tag(sync=True, control=True)

    _catalog: Catalog = traitlets.Dict().tag(sync=True)  # type: ignore[assignment]

    @traitlets.validate(*SETTINGS)
    def _check_setting(self, proposal: Any) -> Any:
        name, value = proposal.trait.name, proposal.value
        if name == "method":
            value = find_method(value).name
            for method in self._catalog["methods"]:
                if method["name"] == value and method["unavailable"]:
                    raise SettingError(f"{value} is unavailable. {method['unavailable']}")
        elif name == "coi" and value is not None:
            index = class_index(self._catalog["labels"], value)
            value = str(value) if isinstance(value, str) else index
        elif name == "perturbation" and value is not None:
            value = find_perturbation(value).name
        elif name in ("max_features", "k", "repeats", "seed"):
            value = getattr(Settings(**{name: value}), name)
        return value

    @traitlets.validate("selected")
    def _check_selected(self, proposal: Any) -> list[FeatureId]:
        return self._selectable([] if proposal.value is None else as_features(proposal.value))

    def _selectable(self, features: list[FeatureId]) -> list[FeatureId]:
        """Whoever has an explanation can check them against it."""
        return features

    @traitlets.validate("clip")
    def _check_clip(self, proposal: Any) -> int:
        return whole("clip", proposal.value, 0, len(self._catalog["clips"]) - 1)

    @traitlets.validate("box")
    def _check_box(self, proposal: Any) -> Any:
        return _increasing("box", proposal.value, "start_s, end_s, low_hz, high_hz")

    @traitlets.validate("view_range")
    def _check_view(self, proposal: Any) -> Any:
        return _increasing("view_range", proposal.value, "start_s, end_s")

    @traitlets.validate("opacity", "top")
    def _check_share(self, proposal: Any) -> float | None:
        name, value = proposal.trait.name, proposal.value
        if name == "top" and value in (None, 0):
            return None
        return share(name, value)

    @traitlets.validate(*_CHOICES)
    def _check_choice(self, proposal: Any) -> Any:
        name = proposal.trait.name
        return one_of(name, proposal.value, _CHOICES[name])
