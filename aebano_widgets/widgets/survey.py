"""The survey view: charts over every clip, above an Explorer on the one that was picked."""

from contextlib import suppress
from html import escape
from typing import Any, cast

import anywidget
import ipywidgets
import traitlets

from ..engine.methods import find_method
from ..errors import AebanoError, one_of
from ..study.survey import Survey
from ..study.survey.findings import Case
from ..view.figure import Plot
from ..view.survey_plots import KINDS
from .display import Pictured
from .explorer import Explorer
from .survey_charts import CHARTS, Chart
from .survey_style import STYLE, box, faint
from .tree import close_all, free_when_unused

# A feature further in than this is brought into view.
_FAR_S = 8.0


class _OwnKeys(anywidget.AnyWidget):  # type: ignore[misc]
    """Keeps the card's keys from JupyterLab, to which the arrows in a menu mean another cell."""

    _esm = """export default { render({ el }) {
      el.style.display = "none";
      const mark = ({ target }) => {
        if (target.matches(".aw-survey-card :is(select, button, audio)"))
          target.setAttribute("data-lm-suppress-shortcuts", "true");
      };
      document.addEventListener("focusin", mark);
      return () => document.removeEventListener("focusin", mark);
    } };"""


class SurveyView(Pictured, ipywidgets.VBox):  # type: ignore[misc]
    """What `Survey.view` returns.

    Attributes:
        kind: The chart: "shortcuts", "gallery", or one of those of `Survey.plot`.
        method: One of the survey's methods.
        coi: A class, or None for all.
        cases: The features behind what is picked, the most telling first.
        explorer: The Explorer on the one that is open, or None.
    """

    kind = traitlets.Unicode("distributions")
    method = traitlets.Unicode()
    coi = traitlets.Unicode(None, allow_none=True)

    def __init__(self, survey: Survey) -> None:
        survey.require_clips()
        self.survey, self.cases = survey, list[Case]()
        self.explorer: Explorer | None = None
        classes = sorted(survey.findings.classes())
        self._controls = {
            "kind": ipywidgets.ToggleButtons(options=[(t, k) for k, (t, _) in CHARTS.items()]),
            "method": self._menu("Method", [(find_method(m).title, m) for m in survey.methods]),
            "coi": self._menu("Class", [("All", -1), *((c, n) for n, c in enumerate(classes))]),
        }
        self._classes = classes
        self._chart: Chart | None = None
        self._figures = box(ipywidgets.HBox, [], "chart")
        self._caption, self._status = ipywidgets.HTML(), ipywidgets.HTML()
        # Whatever can be clicked is in this menu too, which is the keyboard's way in.
        self._spot, self._case = self._menu("Open", []), self._menu("Clip", [])
        self._spot.layout.max_width = self._case.layout.max_width = "44%"
        self._case.layout.display = "none"
        picks = box(ipywidgets.HBox, [self._spot, self._case, self._status], "row")
        controls = box(ipywidgets.HBox, [*self._controls.values()], "row")
        parts = [self._heading(), controls, self._figures, self._caption, picks, _OwnKeys()]
        self._card = box(ipywidgets.VBox, parts, "card")
        method, kind = survey.methods[0], "distributions"
        if find_method(method).whole_range:
            kind = "shortcuts" if survey.confirmed else "evidence"
        super().__init__([self._card], method=method, kind=kind)
        self.add_class("aw-survey")
        for control in self._controls.values():
            control.observe(self._controlled, "value")
        self._spot.observe(self._picked, "value")
        self._case.observe(self._open, "value")
        self.observe(self._draw, [*self._controls])
        self._draw()

    def close(self) -> None:
        """Close the Explorer, and free every widget."""
        if getattr(self, "comm", None) is not None:
            self._show(None)
            super().close()
            close_all(self._card, self.layout)

    def __repr__(self) -> str:
        return f"SurveyView({self.survey!r})"

    def _picture(self, wait_s: float = 0) -> bytes | None:
        stand_in = "evidence" if find_method(self.method).whole_range else "distributions"
        kind = self.kind if self.kind in KINDS else stand_in
        with suppress(AebanoError):
            return cast(Plot, self.survey.plot(kind, method=self.method, classes=self.coi)).png(70)
        return None

    @traitlets.validate("kind", "method", "coi")
    def _check(self, proposal: Any) -> Any:
        choices = {"kind": [*CHARTS], "method": self.survey.methods, "coi": self._classes}
        name, value = proposal.trait.name, proposal.value
        return None if value is None else one_of(name, value, choices[name])

    def _heading(self) -> Any:
        survey, manifest = self.survey, self.survey.manifest
        coi = manifest.plan.coi
        asked = manifest.labels[coi] if isinstance(coi, int) else f"the {coi} class"
        facts = [f"{len(survey):,} clips", manifest.classifier, asked, *survey.perturbations]
        facts += [f"{len(survey.errors):,} failed"] if len(survey.errors) else []
        name = f"<b>{escape(manifest.data)}</b>&ensp;"
        return ipywidgets.HTML(STYLE + name + faint(" · ".join(facts)))

    @staticmethod
    def _menu(name: str, options: list[tuple[str, Any]]) -> Any:
        layout = ipywidgets.Layout(width="max-content")
        return ipywidgets.Dropdown(description=name, options=options, layout=layout)

    def _controlled(self, change: Any) -> None:
        name = next(name for name, control in self._controls.items() if control is change.owner)
        setattr(self, name, [*self._classes, None][change.new] if name == "coi" else change.new)

    def _draw(self, _change: Any = None) -> None:
        self._controls["kind"].value, self._controls["method"].value = self.kind, self.method
        self._controls["coi"].value = -1 if self.coi is None else self._classes.index(self.coi)
        self._pick(None)
        chart = self._chart = Chart(self.survey, self.method, self.coi, self._pick)
        try:
            CHARTS[self.kind][1](chart)
        except AebanoError as error:
            chart.caption = str(error)
        earlier, self._figures.children = self._figures.children, chart.figures
        self._caption.value = faint(chart.caption)
        self._spot.options = [("…", -1), *((spot.title, n) for n, spot in enumerate(chart.spots))]
        self._spot.value = -1
        self._spot.layout.display = None if chart.spots else "none"
        close_all(*earlier)
        free_when_unused(self)
        self._repicture()

    def _pick(self, nth: int | None) -> None:
        """Open a spot of the chart, or close what is open."""
        for value in (-1, -1 if nth is None else nth) if self._spot.options else ():
            # By way of nothing, so that a second click on a spot opens it again.
            self._spot.value = value

    def _picked(self, change: Any) -> None:
        spots = self._chart.spots if self._chart else []
        picked = None if change.new in (None, -1) else spots[change.new]
        for canvas in {spot.canvas for spot in spots if spot.canvas}:
            canvas.outline(*((picked.x, picked.y) if picked and picked.canvas is canvas else ()))
        self._case.options, self.cases = [], picked.cases() if picked else []
        self._case.layout.display = None if self.cases else "none"
        self._case.options = [(_title(case), nth) for nth, case in enumerate(self.cases)]
        if self.cases:
            self._case.index = 0
        else:
            self._status.value = faint("There is nothing here to open." if picked else "")
            self._show(None)

    def _open(self, change: Any) -> None:
        if change.new is None:
            return
        case = self.cases[change.new]
        self._status.value = faint("Opening…")
        try:
            path, options = self.survey.recipe(case.clip, case.method)
            options["selected"] = case.selection
            if case.start_s > _FAR_S:
                options["view_range"] = case.start_s - 4, case.start_s + 6
            self._show(Explorer(path, self.survey.classifier, **options))
            wrong = case.label not in (None, case.predicted)
            status = f"Labelled {case.label}, heard as {case.predicted}." if wrong else ""
        except AebanoError as error:
            self._show(None)
            status = str(error)
        self._status.value = faint(status)

    def _show(self, explorer: Explorer | None) -> None:
        earlier, self.explorer = self.explorer, explorer
        self.children = [self._card] if explorer is None else [self._card, explorer]
        if earlier is not None:
            earlier.close()
        if explorer is not None:
            explorer.scroll_into_view()


def _title(case: Case) -> str:
    if find_method(case.method).whole_range:
        return f"{case.clip}: {case.coi}, sound {case.feature}"
    where = f"patch {case.patch}, feature {case.feature}"
    return f"{case.clip}: {case.coi}, {where}, nPIR {case.npir:+.2f}"
