"""How each architecture is trained, and the options that change it."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from ...audio import frontends
from ...audio.edges import FILTERS
from ...audio.frontend import Frontend
from ...errors import SettingError, one_of, whole


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Everything about a run but its data."""

    architecture: str
    frontend: Frontend
    epochs: int
    learning_rate: float
    link: str = "softmax"
    backbone: str | None = None
    anneal: bool = True
    weight_decay: float = 0.0
    standardise: bool = False
    augment: bool = False
    enhance: str | None = None
    fine_tune: bool = False
    batch_size: int = 32
    width: float = 1.0
    seed: int = 0

    @property
    def frozen(self) -> bool:
        """Whether only a head is trained, on embeddings that are computed once."""
        return self.backbone is not None and not self.fine_tune


_HEAD: dict[str, Any] = {"epochs": 30, "learning_rate": 1.5e-4, "link": "sigmoid", "anneal": False}
_SCENE: dict[str, Any] = {"epochs": 30, "learning_rate": 2e-3, "standardise": True}
_RECIPES = {
    recipe.architecture: recipe
    for recipe in (
        Recipe(architecture="yamnet_head", frontend=frontends.YAMNET, backbone="yamnet", **_HEAD),
        Recipe(architecture="vggish_head", frontend=frontends.VGGISH, backbone="vggish", **_HEAD),
        Recipe(architecture="cnn_fc", frontend=frontends.SCENE, **_SCENE),
        Recipe(architecture="cnn_gap", frontend=frontends.SCENE, **_SCENE),
        Recipe(
            architecture="compact",
            frontend=frontends.VGGISH,
            epochs=40,
            learning_rate=4e-3,
            weight_decay=0.05,
            augment=True,
        ),
    )
}
_ONLY_FOR = {
    "weights": ("yamnet_head", "vggish_head"),
    "fine_tune": ("yamnet_head", "vggish_head"),
    "enhance": ("cnn_fc", "cnn_gap"),
    "augment": ("compact",),
}


def choose(architecture: str, **options: Any) -> Recipe:
    """The architecture's recipe, with each option that is not None in place of its default."""
    one_of("architecture", architecture, _RECIPES)
    given = {name: value for name, value in options.items() if value is not None}
    for name, architectures in _ONLY_FOR.items():
        if given.get(name) and architecture not in architectures:
            raise SettingError(
                f"{name}= is for {' and '.join(architectures)}, not {architecture}. Leave it out."
            )
    given.pop("weights", None)
    if "enhance" in given:
        one_of("edge filter", given["enhance"], FILTERS)
    for name, low in {"epochs": 1, "batch_size": 2, "seed": 0}.items():
        if name in given:
            given[name] = whole(name, given[name], low)
    for name, high in {"learning_rate": 1, "width": 4}.items():
        if name in given:
            value = float(given[name]) if isinstance(given[name], Real) else math.nan
            if not 0 < value <= high:
                raise SettingError(
                    f"{name} must be above 0 and at most {high}, not {given[name]!r}."
                )
            given[name] = value
    return replace(_RECIPES[architecture], **given)
