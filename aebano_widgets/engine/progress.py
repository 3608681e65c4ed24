"""A progress bar for work that turns out to be slow."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

_PATIENCE_S = 3


def slow_bar(items: Iterable[T], total: int, title: str, show: bool = True) -> Iterator[T]:
    """The items, one for each patch. No bar is made at all unless they take a few seconds."""
    rest, due = iter(items), time.monotonic() + _PATIENCE_S
    for done, item in enumerate(rest, 1):
        yield item
        if show and done < total and time.monotonic() > due:
            from tqdm.auto import tqdm

            yield from tqdm(rest, title, total, leave=False, unit="patch", initial=done)
