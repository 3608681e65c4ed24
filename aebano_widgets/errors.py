"""The errors that a user can cause, each naming its remedy, and the checks that raise them."""

import difflib
import math
from collections.abc import Collection, Iterable
from numbers import Real
from typing import Any, cast


class AebanoError(Exception):
    """Base of every error that comes from the input and not from a bug."""


class AudioError(AebanoError, ValueError):
    """The audio cannot be read or used."""


class ModelError(AebanoError, ValueError):
    """The model, its front end or its labels do not fit together."""


class ModelChangedError(ModelError):
    """The model is not, or is no longer, the one that an explanation was made with."""


class SettingError(AebanoError, ValueError):
    """An option has a value that is not allowed."""


class DataError(AebanoError, ValueError):
    """A data set or its table cannot be read or used."""


class StorageError(AebanoError):
    """Something cannot be saved, loaded or downloaded."""


def unknown(kind: str, given: object, choices: Iterable[str]) -> SettingError:
    """The error for a name that is not among `choices`, with the nearest ones."""
    names = list(choices)
    text = str(given).casefold()
    folded = {name.casefold(): name for name in names}
    close = difflib.get_close_matches(text, folded, n=3)
    containing = [name for name in folded if text and text in name]
    nearest = [folded[name] for name in dict.fromkeys(close[:1] + containing + close)][:3]
    message = f"Unknown {kind} {given!r}."
    if nearest:
        message += f" Did you mean {' or '.join(map(repr, nearest))}?"
    if len(names) <= 12:
        message += f" Choose from {', '.join(map(repr, names))}."
    elif not nearest:
        message += f" There are {len(names)}, such as {', '.join(map(repr, names[:3]))}."
    return SettingError(message)


def as_list(given: Any) -> list[Any]:
    """The values of an option that takes one or several."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def one_of(kind: str, given: object, choices: Collection[str]) -> str:
    """`given`, if it is among `choices`."""
    if not (isinstance(given, str) and given in choices):
        raise unknown(kind, given, choices)
    return given


def whole(name: str, value: object, low: int, high: int | None = None) -> int:
    """`value` as an int, if it is a whole number from `low` to `high`."""
    number = isinstance(value, Real) and not isinstance(value, bool)
    amount = float(cast(float, value)) if number else math.nan
    if not amount.is_integer() or amount < low or (high is not None and amount > high):
        allowed = f"of at least {low}" if high is None else f"from {low} to {high}"
        raise SettingError(f"{name} must be a whole number {allowed}, not {value!r}.")
    return int(cast(float, value))


def share(name: str, value: object) -> float:
    """`value` as a float, if it is from 0 to 1."""
    if not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise SettingError(f"{name} must be from 0 to 1, such as 0.2 for 20%, not {value!r}.")
    return float(value)


def check_format(path: object, found: int, known: int) -> None:
    """Refuse what a later release has saved."""
    if found > known:
        raise StorageError(f"{str(path)!r} has a newer format, {found}. Upgrade aebano_widgets.")
