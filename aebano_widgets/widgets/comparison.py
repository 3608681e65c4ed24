"""Explorers one above another, on one time axis."""

from __future__ import annotations

import uuid
import weakref
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import ipywidgets

from ..errors import SettingError
from ..view import still
from ..view.protocol import Axis
from .display import Pictured
from .explorer import PICTURED, Explorer
from .tree import free_when_unused

if TYPE_CHECKING:
    import pandas as pd

    from ..engine.explanation import Explanation

_SHARED = ["view_range", "overlay", "opacity", "score", "picture"]
_open: weakref.WeakSet[Comparison] = weakref.WeakSet()


class Comparison(Pictured, ipywidgets.VBox):  # type: ignore[misc]
    """One clip under several classifiers, methods or classes.

    The panes share their time axis, zoom, playhead and colour scale, and start from the first
    one's. Their labels and front ends may differ, and each keeps its own settings and selection.

    Args:
        explorers: Two or more, by title. They become its panes, and are closed with it. An
            earlier Comparison of any of them is taken down.
    """

    children: tuple[Explorer, ...]

    def __init__(self, explorers: Mapping[str, Explorer]) -> None:
        panes = list(explorers.values()) if isinstance(explorers, Mapping) else []
        if len(panes) < 2 or not all(isinstance(pane, Explorer) for pane in panes):
            raise SettingError(
                'A Comparison takes two or more Explorers by title: {"first": aw.Explorer(...), '
                '"second": aw.Explorer(...)}. An Explanation can be wrapped as aw.Explorer(e).'
            )
        if len({*map(id, panes)}) < len(panes) or any(pane.comm is None for pane in panes):
            raise SettingError("Each pane needs an open Explorer of its own.")
        for earlier in [other for other in _open if set(other.children) & set(panes)]:
            earlier._dissolve()
        self.explorers = dict(explorers)
        super().__init__(panes)
        self.add_class("aw-comparison")
        same_list = len({len(pane.panel._catalog["clips"]) for pane in panes}) == 1
        self._shared, group = ["clip"] * same_list + _SHARED, uuid.uuid4().hex
        for number, (title, pane) in enumerate(explorers.items(), 1):
            pane.title, pane.group = str(title) or f"Pane {number}", group
            for name in self._shared:
                setattr(pane, name, getattr(panes[0], name))
        for pane in panes:
            pane.observe(self._share, self._shared)
            pane.panel.listeners.append(self._align)
        self._align({"name": "_spectrogram"})
        _open.add(self)
        free_when_unused(self)

    def wait(self, timeout: float | None = None) -> dict[str, Explanation]:
        """Each pane's explanation, by title. See `Explorer.wait`."""
        found = {title: pane.wait(timeout) for title, pane in self.explorers.items()}
        self._send_picture()
        return found

    def to_frame(self) -> pd.DataFrame:
        """A row for each pane: what it explains, that class's probability, and mean nPIRP."""
        import pandas as pd

        columns = "classifier", "label", "method", "perturbation", "probability", "mean_npirp"
        rows = [
            (e.classifier_name, e.label, e.method, e.perturbation, p, e.mean_npirp)
            for e in self.wait().values()
            for p in [e.clip_probabilities[e.coi]]
        ]
        return pd.DataFrame(rows, pd.Index(self.explorers, name="pane"), columns)

    def load(self, audio: Any, **options: Any) -> None:
        """Show another clip in every pane. See `Explorer.load`."""
        start = audio.tell() if hasattr(audio, "read") else None
        for pane in self.explorers.values():
            if start is not None:
                audio.seek(start)
            pane.load(audio, **options)

    def close(self) -> None:
        if getattr(self, "comm", None) is not None:
            _open.discard(self)
            super().close()
            for part in *self.children, self.layout:
                part.close()

    def __repr__(self) -> str:
        return f"Comparison({list(self.explorers)})"

    def _picture(self, wait_s: float = 0) -> bytes | None:
        for pane in self.children if wait_s else ():
            pane.panel.wait(wait_s / len(self.children))
        panes = [shown for pane in self.children for shown in pane.panel.pane()]
        return still.png(panes) if panes else None

    def _dissolve(self) -> None:
        """Close, but leave the Explorers as they were before."""
        panes, self.children = self.children, ()
        for pane in panes:
            pane.unobserve(self._share, self._shared)
            pane.panel.listeners.remove(self._align)
            pane.panel.publish(title="", group="", _axis=None)
        self.close()

    def _share(self, change: Any) -> None:
        value = getattr(change.owner, change.name)
        for pane in self.children:
            # A list of clips may be loading into one pane after another.
            if change.name != "clip" or value < len(pane.panel._catalog["clips"]):
                setattr(pane, change.name, value)

    def _align(self, change: Any) -> None:
        """Give every pane an axis that covers them all, as front ends cut a clip differently."""
        if change["name"] in PICTURED:
            self._repicture()
        for pane in self.children if change["name"] == "_spectrogram" else ():
            with pane.panel.changing():
                axes = [a for other in self.children if (a := other.panel._spectrogram)]
                if axes:
                    limits, home = (
                        (min(s[key][0] for s in axes), max(s[key][1] for s in axes))
                        for key in ("limits", "home")
                    )
                    # Only a long recording limits how much may be in view.
                    caps = [s["max_span"] for s in axes if s["home"] != s["limits"]]
                    most = min(caps, default=limits[1] - limits[0])
                    least = max(s["min_span"] for s in axes)
                    pane.panel._axis = Axis(limits=limits, home=home, min_span=least, max_span=most)
