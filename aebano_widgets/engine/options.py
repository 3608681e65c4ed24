"""The options of an explanation, declared once.

The functions' signatures, the Explorer's traits, the command line and a survey's manifest all
follow from `Reading` and `Settings`. To add an option, add a field.
"""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any, TypeAlias, TypeVar

from ..errors import unknown, whole

MAX_FEATURES = 32

Request: TypeAlias = dict[str, Any]
"""Options by name, as users give them. None stands for the default."""

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Option:
    """What every interface needs to know of one option."""

    default: Any
    help: str
    parse: Callable[[str], Any] | None = str
    """From the command line's text, or None if it is not offered there."""
    check: Callable[[str, Any], Any] = lambda name, value: value
    """The value in its normal form, as far as that needs no classifier. It raises if it is bad."""


def _option(default: Any, help: str, **more: Any) -> Any:
    return field(default=default, metadata={"option": Option(default, help, **more)})


def _count(default: int, help: str, low: int, high: int) -> Any:
    return _option(default, help, parse=int, check=partial(whole, low=low, high=high))


def _pins(name: str, k: Any) -> int | dict[int, int] | None:
    if not isinstance(k, Mapping):
        return whole(name, k, 1, MAX_FEATURES)
    pins = k.items()
    return {whole("A patch in k", p, 0): whole(name, n, 1, MAX_FEATURES) for p, n in pins} or None


@dataclass(frozen=True, kw_only=True)
class Reading:
    """Which sound of a file or an array is explained, and what comes with it."""

    sr: int | None = _option(None, "An array's sample rate in Hz.", parse=None)
    channel: int | None = _option(
        None,
        "The channel to use, from 0, in place of their average.",
        parse=int,
        check=partial(whole, low=0),
    )
    start: float | None = _option(
        None, "In seconds. The patch that holds this time comes first.", parse=float
    )
    end: float | None = _option(
        None, "In seconds. The patch that holds this time comes last.", parse=float
    )
    tail: str = _option(
        "cover", '"cover" scores what follows the last whole patch, and "drop" leaves it out.'
    )
    relevance: Any = _option(  # noqa: RUF009
        None,
        "A map of your own to see, hear and check: (bands, frames), or shaped as Engine.inputs(). "
        "An array, or a .npy file.",
    )


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What an explanation was asked for, with names and defaults resolved."""

    method: str = _option(
        "sounds",
        '"sounds", "spectrogram", "single_patch", "frequency_bands", "time_bands", '
        '"consensus", "cam" or '
        '"grad_cam"; or the thesis\'s id, 0 to 3.',
    )
    coi: int = _option(
        None,
        "The class of interest, as a label or an index. By default the top class that is not "
        "background.",
    )
    rather_than: int | None = _option(
        None, "A second class. What speaks for the first against it is then explained."
    )
    max_features: int = _count(
        10, "The most features, up to 32. The thesis's methods try each k from 2.", 2, MAX_FEATURES
    )
    k: int | Mapping[int, int] | None = _option(
        None, "One k for every patch, or {patch: k} for some.", parse=int, check=_pins
    )
    perturbation: str = _option(
        None,
        '"remove", "mute", "flatten" or "noise". By default "remove" under "sounds"; else "mute", '
        'or "flatten" for a model that would not notice muting.',
    )
    repeats: int = _count(1, 'Draws of "noise" to average.', 1, 1000)
    seed: int = _count(0, 'For the clusters and for "noise".', 0, 2**32 - 1)
    layer: str | None = _option(
        None, 'The layer for "cam" and "grad_cam", in place of the last convolution.'
    )

    def __post_init__(self) -> None:
        for name in SETTINGS:
            object.__setattr__(self, name, checked(name, getattr(self, name)))

    def pinned(self, patch: int) -> int | None:
        """The k that the user chose for a patch."""
        return self.k.get(patch) if isinstance(self.k, Mapping) else self.k

    def ks(self, patch: int) -> list[int]:
        """Every k to try. A pin on a single patch leaves the others there to compare with."""
        if isinstance(self.k, int):
            return [self.k]
        return sorted({*range(2, self.max_features + 1), self.pinned(patch) or 2})


READING: dict[str, Option] = {f.name: f.metadata["option"] for f in fields(Reading)}
SETTINGS: dict[str, Option] = {f.name: f.metadata["option"] for f in fields(Settings)}
OPTIONS = READING | SETTINGS


def checked(name: str, value: Any) -> Any:
    """One option's value in its normal form, or its default for None."""
    return OPTIONS[name].default if value is None else OPTIONS[name].check(name, value)


def split(options: Mapping[str, Any], *groups: Iterable[str]) -> list[Request]:
    """The options that belong to each group of names. One that is in none is an error."""
    names = [list(group) for group in groups]
    known = [name for group in names for name in group]
    if misspelt := options.keys() - known:
        raise unknown("option", min(misspelt), known)
    return [{name: options[name] for name in group if name in options} for group in names]


def takes(*names: str) -> Callable[[F], F]:
    """Show those options in the signature and the help of a function that has `**options`."""

    def decorate(function: F) -> F:
        signature = inspect.signature(function)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=OPTIONS[name].default)
            for name in names
            if name not in signature.parameters
        ]
        vars(function)["__signature__"] = signature.replace(parameters=[*own, *added])
        lines = "".join(f"\n    {p.name}: {OPTIONS[p.name].help}" for p in added)
        function.__doc__ = f"{inspect.getdoc(function) or ''}\n\nKeyword Args:{lines}".lstrip()
        return function

    return decorate
