"""The traits that both the user's code and the browser set, and what they may hold."""

import math
from collections.abc import Iterable
from numbers import Real
from typing import Any

import traitlets

from ..engine.features import as_features
from ..engine.methods import find_method
from ..engine.options import SETTINGS, checked
from ..engine.perturbations import find_perturbation
from ..errors import SettingError, one_of, share, whole
from ..models.labels import class_index
from ..view.protocol import DISPLAY, Catalog, FeatureId

_CHOICES = {
    "overlay": ["influence", "features", "plain"],
    "score": ["auto", "npir", "log_odds"],
    "picture": ["original", "perturbed", "enhanced"],
}


def _from_json(value: Any, _widget: object) -> Any:
    """JSON has only text for keys, and those of an option are patches."""
    return {int(key): one for key, one in value.items()} if isinstance(value, dict) else value


def _to_json(value: Any, _widget: object) -> Any:
    return {str(key): one for key, one in value.items()} if isinstance(value, dict) else value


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


_Settings: Any = type(
    "_Settings",
    (traitlets.HasTraits,),
    {n: _control(o.default, to_json=_to_json, from_json=_from_json) for n, o in SETTINGS.items()},
)


class Controls(_Settings):  # type: ignore[misc]
    """See `Explorer` for the meaning of each. A bad value raises and changes nothing."""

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
        if value is None or name not in ("method", "coi", "rather_than", "perturbation"):
            return checked(name, value)
        if name == "perturbation":
            return find_perturbation(value).name
        if name == "method":
            return self._usable(find_method(value).name)
        index = class_index(self._catalog["labels"], value)
        return str(value) if isinstance(value, str) else index

    def _usable(self, method: str) -> str:
        """Whoever has the model can check the method against it."""
        return method

    @traitlets.validate("selected")
    def _check_selected(self, proposal: Any) -> list[FeatureId]:
        return self._selectable([] if proposal.value is None else as_features(proposal.value))

    def _selectable(self, features: list[FeatureId]) -> list[FeatureId]:
        """Whoever has an explanation can check them against it too."""
        if (
            any(isinstance(one, int) for one in features)
            and not find_method(self.method).whole_range
        ):
            raise SettingError(
                f"Under {self.method!r} features are (patch, feature) pairs, like [(0, 1), (2, 3)]."
            )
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
