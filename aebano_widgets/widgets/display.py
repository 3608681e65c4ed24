"""What a notebook is given for a widget: the live one, and a picture of it that is kept current."""

import base64
import threading
import uuid
import weakref
from collections.abc import Callable
from typing import Any

import IPython.display
from IPython.core.getipython import get_ipython

from .tree import keep_shown
from .worker import runs_inline

FIRST_PICTURE_S = 1.0
_SETTLE_S = 0.4

# JupyterLab never falls back on the other forms in a widget's own output, so the picture has an
# output to itself. It hides while the widget is there, and else hides "model not found".
_HTML = """<style>
body:has(.{name}-live) :is(.{name}, .jp-OutputArea-child:has(.{name})) {{ display: none; }}
.jp-OutputArea-child:has(+ * .{name}) .jp-OutputArea-output:not(:has(*)) {{ font-size: 0; }}
</style><figure class="{name}" style="margin: 0"><img alt="The view as it was last seen"
src="data:image/png;base64,{png}">
<figcaption>Run the cell to click and listen.</figcaption></figure>"""


def mimebundle(widget: Any, picture: Callable[[], bytes | None]) -> dict[str, Any]:
    bundle: dict[str, Any] = {"text/plain": repr(widget)}
    if widget.comm is None:
        return bundle
    view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
    bundle["application/vnd.jupyter.widget-view+json"] = view
    if png := picture():
        bundle["image/png"] = base64.b64encode(png).decode()
    return bundle


def after_the_cell(work: Callable[[], object]) -> None:
    """Do that once the running cell has shown its output, or now if no cell is running."""
    find_shell: Any = get_ipython
    shell = find_shell()
    if not hasattr(shell, "kernel") or threading.current_thread() is not threading.main_thread():
        work()
        return

    def once() -> None:
        shell.events.unregister("post_execute", once)
        work()

    shell.events.register("post_execute", once)


class Pictured:
    """Goes before the widget among a class's bases, and gives it a picture that a saved notebook
    shows in its place. Define `_picture`, and call `_repicture` when that has changed."""

    _still = ""
    _timer: threading.Timer | None = None

    def _picture(self, wait_s: float = 0) -> bytes | None:
        """A PNG of what is on screen, after up to `wait_s` for work under way."""
        raise NotImplementedError

    def _repicture(self) -> None:
        if not self._still or self._timer:
            return
        # ipykernel keeps the threads that have run, and a timer keeps its function.
        send = weakref.WeakMethod(self._send_picture)
        self._timer = threading.Timer(_SETTLE_S, lambda: (alive := send()) and alive())
        self._timer.daemon = True
        if runs_inline():
            self._send_picture()
        else:
            self._timer.start()

    def _send_picture(self) -> None:
        """Bring the picture up to date now, if it is not."""
        timer, self._timer = self._timer, None
        if timer and (bundle := self._still_bundle()):
            timer.cancel()
            _display(bundle, raw=True, display_id=self._still, update=True)

    def _still_bundle(self, wait_s: float = 0) -> dict[str, str]:
        if not (png := self._picture(wait_s)):
            return {}
        text = base64.b64encode(png).decode()
        return {"text/html": _HTML.format(name=self._still, png=text), "image/png": text}

    def _repr_mimebundle_(self, **_options: Any) -> dict[str, Any]:
        return mimebundle(self, lambda: self._picture(FIRST_PICTURE_S))

    def _ipython_display_(self) -> None:
        widget: Any = self
        if widget.comm is not None and not self._still:
            self._still = f"aw-still-{uuid.uuid4().hex}"
            widget.add_class(f"{self._still}-live")
        _display(mimebundle(self, lambda: None), raw=True)
        if widget.comm is not None:
            keep_shown(self)
            # A notebook that is run without a browser keeps only this, so it is worth a wait.
            bundle = self._still_bundle(FIRST_PICTURE_S) or {"text/plain": ""}
            _display(bundle, raw=True, display_id=self._still)


def _display(bundle: dict[str, Any], **options: Any) -> None:
    display: Any = IPython.display.display
    display(bundle, **options)
