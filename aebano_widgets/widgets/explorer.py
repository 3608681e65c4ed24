"""The Explorer: see and hear what a classifier listens to."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import ipywidgets
import traitlets

from ..audio.recording import Audio
from ..engine.explanation import Explanation
from ..engine.methods import DEFAULT_METHOD
from ..errors import SettingError, unknown
from ..models.classifier import Classifier
from ..view.protocol import FeatureId
from ..view.time_axis import fit
from .bars import FeatureBars
from .controls import SETTINGS, Controls
from .display import mimebundle, still_of
from .panel import Panel
from .playlist import entries
from .tree import close_all


class _OfPanel(traitlets.Any):
    """A trait of the Explorer that lives in its panel, so that there is one copy of the value."""

    def get(self, obj: Any, cls: Any = None) -> Any:
        return getattr(obj.panel, self.name or "")

    def set(self, obj: Any, value: Any) -> None:
        panel, name = obj.panel, self.name or ""
        if name in SETTINGS and not panel.classifier and value != self.get(obj):
            raise SettingError(f"This Explorer is closed or has no model, so {name} is fixed.")
        with panel.changing():
            setattr(panel, name, value)


class Explorer(ipywidgets.VBox):  # type: ignore[misc]
    """An explanation to look at, click on and listen to. It computes in the background.

    Args:
        audio: As for `aw.explain`; or a list of clips to step through; or a finished
            `Explanation`, which is shown without its model.
        prefetch: If the first explanation takes under a second, compute the other methods
            while nothing else is asked for.
        **view: First values for `selected`, `box`, `view_range` and the traits of the look.

    The other arguments are those of `aw.explain`. `method`, `coi`, `max_features`, `k`,
    `perturbation`, `repeats`, `seed` and `layer` are also traits, as are:

    Attributes:
        selected: `[(patch, feature), ...]`. A feature stays selected while its cells are the same.
        box: None, or `(start_s, end_s, low_hz, high_hz)` in place of a selection.
        top: None, or the share of each patch's most relevant cells, in place of a selection.
        view_range: `(start_s, end_s)` in view, or None for where the clip opens.
        clip: The position in the list of clips.
        overlay: "influence", "features" or "plain".
        opacity: Of the overlay, from 0 to 1.
        score: "npir", "log_odds", or "auto" for log-odds in saturated patches only.
        picture: The model's input to show: "original", "perturbed" or "enhanced".
        group: Explorers on one page with the same group share their view and playhead.
        title: If not empty, it is shown as a pane of a `Comparison`, which sets this.
        explanation: The last finished `Explanation`; None before the first and after a failure.
    """

    method = _OfPanel()
    coi = _OfPanel()
    max_features = _OfPanel()
    perturbation = _OfPanel()
    k = _OfPanel()
    repeats = _OfPanel()
    seed = _OfPanel()
    layer = _OfPanel()
    clip = _OfPanel()
    selected = _OfPanel()
    box = _OfPanel()
    top = _OfPanel()
    view_range = _OfPanel()
    overlay = _OfPanel()
    opacity = _OfPanel()
    score = _OfPanel()
    picture = _OfPanel()
    group = _OfPanel()
    title = _OfPanel()
    explanation = _OfPanel(read_only=True)

    def __init__(
        self,
        audio: Audio | Sequence[Audio] | Explanation | None = None,
        classifier: Classifier | None = None,
        *,
        sr: int | None = None,
        channel: int | None = None,
        start: float | None = None,
        end: float | None = None,
        tail: str = "cover",
        method: str | int = DEFAULT_METHOD,
        coi: str | int | None = None,
        max_features: int = 10,
        k: int | Mapping[int, int] | None = None,
        perturbation: str | None = None,
        repeats: int = 1,
        seed: int = 0,
        layer: str | None = None,
        prefetch: bool = True,
        **view: Any,
    ) -> None:
        known = Controls.class_trait_names(control=True)
        if misspelt := view.keys() - known:
            raise unknown("option", min(misspelt), [*known, "prefetch", "sr", "channel", "tail"])
        if isinstance(audio, Explanation) and classifier is not None:
            raise SettingError("An Explanation is shown as it is. To use a model, pass the audio.")
        settings = method, coi, max_features, perturbation, k, repeats, seed, layer
        clips = (
            audio
            if isinstance(audio, Explanation)
            else entries(audio, sr=sr, channel=channel, start=start, end=end, tail=tail)
        )
        controls = dict(zip(SETTINGS, settings, strict=True)) | view
        self._tail = tail
        self.panel = Panel(clips, classifier, controls, prefetch=prefetch)
        """The anywidget, which works by itself where bqplot cannot be shown."""
        self.bars = FeatureBars(self._select)
        self.bars.select(self.panel.selected)
        super().__init__([self.panel, self.bars.figure])
        self.add_class("aw-explorer")
        self.panel.listeners.append(self._follow)
        self.panel.start()

    @property
    def classifier(self) -> Classifier | None:
        return self.panel.classifier

    @property
    def error(self) -> Exception | None:
        """Why the present settings gave no explanation, if they did not."""
        return self.panel.error

    def wait(self, timeout: float | None = None) -> Explanation:
        """Block until the explanation is that of the present settings, and return it.

        Raises what the computation raised, or TimeoutError after `timeout` seconds.
        """
        if not self.panel.wait(timeout):
            raise TimeoutError(f"The explanation was not ready after {timeout} s.")
        if error := self.error:
            raise error
        explanation: Explanation | None = self.explanation
        if explanation is None:
            raise SettingError("The Explorer was closed before it had an explanation.")
        return explanation

    def load(
        self,
        audio: Audio | Sequence[Audio] | None,
        *,
        sr: int | None = None,
        channel: int | None = None,
        start: float | None = None,
        end: float | None = None,
    ) -> None:
        """Show another clip, or list of clips, with the same settings.

        Audio that cannot be read raises here, and the present clip stays.
        """
        self.panel.load(
            entries(audio, sr=sr, channel=channel, start=start, end=end, tail=self._tail)
        )

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str | None:
        """The current explanation as one offline page: written to `path`, or else returned."""
        return self.wait().to_html(path)

    def close(self) -> None:
        """Stop the work and the sound, and free every widget. `explanation` can still be read."""
        if getattr(self, "comm", None) is None:
            return
        super().close()
        close_all(self.panel, self.bars.figure, self.layout)

    def __repr__(self) -> str:
        return f"Explorer({self.explanation!r})" if self.explanation else "Explorer()"

    def _repr_mimebundle_(self, **_options: Any) -> dict[str, Any]:
        return mimebundle(self, lambda: still_of([self.panel]))

    def _display_(self) -> Panel:
        """marimo runs anywidgets, but neither boxes nor bqplot."""
        return self.panel

    def _select(self, features: list[FeatureId]) -> None:
        with self.panel.changing():
            self.selected = self.panel.existing(features)

    def _follow(self, change: Any) -> None:
        name, panel = change["name"], self.panel
        with panel.changing():
            sheet, snapshot = panel._sheet, panel._snapshot
            if name == "selected":
                self.bars.select(panel.selected)
            elif name in ("_snapshot", "view_range", "score", "_axis") and sheet and snapshot:
                view = fit(panel.view_range, panel._axis or sheet)
                self.bars.draw(sheet, snapshot, view, panel.score)
            elif name == "_snapshot":
                self.bars.clear()
        if isinstance(getattr(type(self), name, None), _OfPanel):
            self.notify_change(traitlets.Bunch({**change, "owner": self}))
