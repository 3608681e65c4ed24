"""The life of a tree of widgets. ipywidgets keeps each until it is closed, and a box's own `close`
frees only the box."""

import gc
import weakref
from collections.abc import Iterator
from functools import cache
from typing import Any

import ipywidgets
from IPython.core.getipython import get_ipython


def close_all(*widgets: Any) -> None:
    """Close those widgets, and every widget that they hold."""
    for part in list(_tree(widgets)):
        part.close()


def free_when_unused(widget: Any) -> None:
    """Let the widget and its parts be collected, and so closed, once nothing refers to them.

    ipywidgets has no public way: its register and each comm hold on to the widget.
    """
    module = ipywidgets.widgets.widget
    register = module._instances if hasattr(module, "_instances") else ipywidgets.Widget.widgets
    for part in _tree(widget):
        if part.comm is not None:
            register[part.model_id], handle = (
                weakref.proxy(part),
                weakref.WeakMethod(part._handle_msg),
            )
            part.comm.on_msg(lambda message, handle=handle: (alive := handle()) and alive(message))


def keep_shown(widget: Any) -> None:
    """Keep a widget that is on screen, until the cell that shows it is run again."""
    _outputs().fresh.append(widget)


class _Outputs:
    """The widgets that each cell shows, where the host tells its cells apart."""

    def __init__(self, shell: Any) -> None:
        self.fresh: list[Any] = []
        self._shell = shell
        self._by_cell: dict[str, tuple[int, list[Any]]] = {}
        self._elsewhere: list[Any] = []
        if shell:
            shell.events.register("pre_run_cell", self._before)
            shell.events.register("post_run_cell", self._after)

    def _before(self, _info: Any) -> None:
        kept = [*self._elsewhere, *self.fresh]
        self._elsewhere, self.fresh = [w for w in kept if w.comm is not None], []

    def _after(self, result: Any) -> None:
        if not (cell := getattr(result and result.info, "cell_id", None)):
            return
        count, earlier = self._by_cell.pop(cell, (0, []))
        if self.fresh:
            self._by_cell[cell], self.fresh = (result.execution_count, self.fresh), []
        if earlier:
            # The history of results would keep what the cell showed before.
            for names in self._shell.user_ns, self._shell.user_ns_hidden:
                names.pop(f"_{count}", None)
            self._shell.history_manager.output_hist.pop(count, None)
            del earlier
            gc.collect()


@cache
def _outputs() -> _Outputs:
    find_shell: Any = get_ipython
    return _Outputs(find_shell())


def _tree(value: Any) -> Iterator[Any]:
    if isinstance(value, ipywidgets.Widget):
        yield value
        value = [getattr(value, name) for name in value.keys]
    if isinstance(value, dict | list | tuple):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _tree(child)
