"""A box's own `close` frees only the box, so its parts have to be found."""

from collections.abc import Iterator
from typing import Any

import ipywidgets


def tree(value: Any) -> Iterator[Any]:
    """Every widget that `value` holds, itself included."""
    if isinstance(value, ipywidgets.Widget):
        yield value
        value = [getattr(value, name) for name in value.keys]
    if isinstance(value, dict | list | tuple):
        for child in value.values() if isinstance(value, dict) else value:
            yield from tree(child)
