"""A box's own `close` frees only the box, so its parts have to be found."""

from collections.abc import Iterator
from typing import Any

import ipywidgets


def close_all(*widgets: Any) -> None:
    """Close those widgets, and every widget that they hold."""
    for part in list(_tree(widgets)):
        part.close()


def _tree(value: Any) -> Iterator[Any]:
    if isinstance(value, ipywidgets.Widget):
        yield value
        value = [getattr(value, name) for name in value.keys]
    if isinstance(value, dict | list | tuple):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _tree(child)
