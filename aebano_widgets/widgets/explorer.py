"""The Explorer: see and hear what a classifier listens to."""

import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ipywidgets
import traitlets

from ..audio.recording import Audio
from ..engine.explanation import Explanation
from ..engine.options import OPTIONS, READING, SETTINGS, split, takes
from ..errors import SettingError
from ..models.classifier import Classifier
from ..view import still
from .bars import FeatureBars
from .clips import Model, entries, is_path
from .controls import Controls
from .display import FIRST_PICTURE_S, Pictured, after_the_cell
from .panel import Panel
from .tree import close_all, free_when_unused, keep_shown

_CONTROLS = Controls.class_trait_names(control=True)
_HEAD_START_S = 0.15
_DRAWN = ("_spectrogram", "_snapshot", "view_range", "score", "_axis")
PICTURED = (*_DRAWN, "selected", "box", "title")
"""The traits of a panel that its picture depends on."""


class _OfPanel(traitlets.Any):
    """A trait of the Explorer that lives in its panel, so that there is one copy of the value."""

    def get(self, obj: Any, cls: Any = None) -> Any:
        return getattr(obj.panel, self.name or "")

    def set(self, obj: Any, value: Any) -> None:
        panel, name = obj.panel, self.name or ""
        if name in SETTINGS and not panel.model and value != self.get(obj):
            raise SettingError(f"This Explorer is closed or has no model, so {name} is fixed.")
        with panel.changing():
            setattr(panel, name, value)


_Traits: Any = type("_Traits", (traitlets.HasTraits,), {name: _OfPanel() for name in _CONTROLS})


class Explorer(Pictured, ipywidgets.VBox, _Traits):  # type: ignore[misc]
    """An explanation to look at, click on and listen to. It computes in the background.

    Args:
        audio: As for `aw.explain`; or a list of clips to step through; or a finished
            `Explanation` or the path of a saved one, which is shown without its model.
        classifier: None is the bundled one, which loads while the clip is already on screen.
        prefetch: If the first explanation takes under a second, compute the other methods
            while nothing else is asked for.
        **options: Those of `aw.explain`, and first values for the attributes below.

    The options that change the explanation, such as `method` and `coi`, are also traits, as are:

    Attributes:
        selected: Sounds by id, or `[(patch, feature), ...]`. A feature stays selected while its
            cells are the same.
        box: None, or `(start_s, end_s, low_hz, high_hz)` in place of a selection.
        top: None, or the share of each patch's most relevant cells, in place of a selection.
        view_range: `(start_s, end_s)` in view, or None for where the clip opens.
        clip: The position in the list of clips.
        overlay: "influence", "features" or "plain".
        opacity: Of the overlay, from 0 to 1.
        score: "auto" paints `Explanation.influence`; "npir" and "log_odds" paint that score.
        picture: The model's input to show: "original", "perturbed" or "enhanced".
        group: Explorers on one page with the same group share their view and playhead.
        title: If not empty, it is shown as a pane of a `Comparison`, which sets this.
        explanation: The last finished `Explanation`; None before the first and after a failure.
    """

    explanation = _OfPanel(read_only=True)

    @takes(*OPTIONS)
    def __init__(
        self,
        audio: Audio | Sequence[Audio] | Explanation | None = None,
        classifier: Classifier | None = None,
        *,
        prefetch: bool = True,
        **options: Any,
    ) -> None:
        reading, controls, _ = split(options, READING, _CONTROLS, ["prefetch"])
        if is_path(audio) and Path(str(audio)).suffix.lower() == ".npz":
            audio = Explanation.load(str(audio))
        if not isinstance(audio, Explanation):
            panel = Panel(entries(audio, reading), Model(classifier), controls, prefetch=prefetch)
        elif classifier is None:
            panel = Panel(audio, None, controls, prefetch=prefetch)
        else:
            raise SettingError("An Explanation is shown as it is. To use a model, pass the audio.")
        self._reading = {name: reading[name] for name in reading.keys() & {"tail"}}
        self.panel = panel
        """The anywidget, which works by itself where bqplot cannot be shown."""
        self.bars = FeatureBars()
        self.bars.select(panel.selected)
        super().__init__([panel, self.bars.figure])
        self.add_class("aw-explorer")
        free_when_unused(self)
        panel.listeners.append(self._follow)
        panel.start()
        if panel.model and not panel.model.loaded:
            after_the_cell(self._load)

    @property
    def classifier(self) -> Classifier | None:
        return self.panel.load_model()

    @property
    def error(self) -> Exception | None:
        """Why the present settings gave no explanation, if they did not."""
        return self.panel.error

    def wait(self, timeout: float | None = None) -> Explanation:
        """Block until the explanation is that of the present settings and model, and return it.

        Raises what the computation raised, or TimeoutError after `timeout` seconds.
        """
        self.panel.load_model()
        if not self.panel.wait(timeout, recheck=True):
            raise TimeoutError(f"The explanation was not ready after {timeout} s.")
        self._send_picture()
        if error := self.error:
            raise error
        explanation: Explanation | None = self.explanation
        if explanation is None:
            raise SettingError("The Explorer was closed before it had an explanation.")
        return explanation

    @takes(*READING)
    def load(self, audio: Audio | Sequence[Audio] | None, **options: Any) -> None:
        """Show another clip, or list of clips, with the same settings.

        Audio that cannot be read raises here, and the present clip stays.
        """
        self.panel.load(entries(audio, self._reading | split(options, READING)[0]))

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str | None:
        """One offline page with this selection and look: written to `path`, or else returned."""
        self.wait()
        return self.panel.page(path)

    def scroll_into_view(self) -> None:
        """Have the page scroll to the Explorer, now or when it is shown."""
        self.panel.publish(_reveal=(self.panel._reveal or 0) + 1)

    def close(self) -> None:
        """Stop the work and the sound, and free every widget. `explanation` can still be read."""
        if getattr(self, "comm", None) is None:
            return
        super().close()
        close_all(self.panel, self.bars.figure, self.layout)

    def __repr__(self) -> str:
        return f"Explorer({self.explanation!r})" if self.explanation else "Explorer()"

    def _load(self) -> None:
        """On the user's thread: TensorFlow deadlocks if two threads import it at once."""
        if self.panel.wait(FIRST_PICTURE_S) and "keras" not in sys.modules:
            # Importing holds Python's lock, which would keep back what was just displayed.
            time.sleep(_HEAD_START_S)
        self.panel.load_model()
        if self._still:
            self.panel.wait(FIRST_PICTURE_S)
            self._send_picture()

    def _picture(self, wait_s: float = 0) -> bytes | None:
        if wait_s:
            self.panel.wait(wait_s)
        panes = self.panel.pane()
        return still.png(panes) if panes else None

    def _display_(self) -> Panel:
        """marimo runs anywidgets, but neither boxes nor bqplot."""
        keep_shown(self)
        return self.panel

    def _follow(self, change: Any) -> None:
        name, panel = change["name"], self.panel
        with panel.changing():
            if name == "selected":
                self.bars.select(panel.selected)
            elif name in _DRAWN:
                self.bars.draw(panel._spectrogram, panel._snapshot, panel.view, panel.score)
        if name in PICTURED:
            self._repicture()
        if isinstance(getattr(type(self), name, None), _OfPanel):
            self.notify_change(traitlets.Bunch({**change, "owner": self}))
