"""What a notebook is given for a widget: the live one, and a picture to save."""

import base64
import time
from collections.abc import Callable, Sequence
from typing import Any

from ..view import still
from .panel import Panel

_PICTURE_WAIT_S = 1.0


def mimebundle(widget: Any, picture: Callable[[], bytes | None]) -> dict[str, Any]:
    bundle: dict[str, Any] = {"text/plain": repr(widget)}
    if widget.comm is None:
        return bundle
    view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
    bundle["application/vnd.jupyter.widget-view+json"] = view
    if png := picture():
        bundle["image/png"] = base64.b64encode(png).decode()
    return bundle


def still_of(panels: Sequence[Panel]) -> bytes | None:
    # A saved notebook keeps only the picture, so it is worth a short wait.
    deadline, shown = time.monotonic() + _PICTURE_WAIT_S, []
    for panel in panels:
        panel.wait(deadline - time.monotonic())
        with panel.changing():
            if panel._sheet and panel._snapshot:
                shown.append((panel.title, panel._sheet, panel._snapshot))
    return still.png(shown) if shown else None
