"""The survey view: charts over every clip, above an Explorer on the one that was picked."""

from html import escape
from typing import Any, cast

import ipywidgets
import traitlets

from ..engine.methods import find_method
from ..errors import AebanoError, one_of
from ..study.survey import Survey
from ..study.survey.findings import Case
from ..view.figure import Plot
from ..view.survey_plots import common_classes
from .display import mimebundle
from .explorer import Explorer
from .survey_charts import CHARTS, Subject
from .survey_style import STYLE
from .tree import close_all

# A feature further in than this is brought into view.
_FAR_S = 8.0
_BY_CLASS = ("bands", "silence", "confusions")


def _faint(text: str) -> str:
    return f'<span class="aw-survey-faint">{escape(text)}</span>'


def _box(kind: Any, children: list[Any], name: str) -> Any:
    return kind(children).add_class(f"aw-survey-{name}")


class SurveyView(ipywidgets.VBox):  # type: ignore[misc]
    """What `Survey.view` returns.

    Attributes:
        kind: The chart, as for `Survey.plot`.
        method: One of the survey's methods.
        coi: A class, or None for all.
        cases: The features behind the last click, the most telling first.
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
        self._chart = _box(ipywidgets.HBox, [], "chart")
        self._caption, self._picked, self._status = (ipywidgets.HTML() for _ in range(3))
        self._case = self._menu("Clip", [])
        self._case.layout.max_width = "100%"
        self._picks = _box(ipywidgets.HBox, [self._picked, self._case, self._status], "row")
        self._picks.layout.display = "none"
        controls = _box(ipywidgets.HBox, [*self._controls.values()], "row")
        parts = [self._heading(), controls, self._chart, self._caption, self._picks]
        self._card = _box(ipywidgets.VBox, parts, "card")
        super().__init__([self._card], method=survey.methods[0])
        self.add_class("aw-survey")
        for control in self._controls.values():
            control.observe(self._controlled, "value")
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

    def _repr_mimebundle_(self, **_options: Any) -> dict[str, Any]:
        return mimebundle(self, lambda: cast(Plot, self.survey.plot(method=self.method)).png(70))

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
        return ipywidgets.HTML(STYLE + name + _faint(" · ".join(facts)))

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
        try:
            chart = CHARTS[self.kind][1](Subject(self.survey, self.method, self.coi, self._pick))
            figures, caption = chart.figures, chart.caption
            shown = len(common_classes(self.survey))
            if self.coi is None and shown < len(self._classes) and self.kind in _BY_CLASS:
                caption += f" These are the {shown} commonest classes; the menu has all."
        except AebanoError as error:
            figures, caption = [], str(error)
        earlier, self._chart.children = self._chart.children, figures
        self._caption.value = _faint(caption)
        close_all(*earlier)

    def _pick(self, title: str, cases: list[Case]) -> None:
        self._picked.value = f"<b>{escape(title)}</b>"
        self._picks.layout.display = None
        self._case.layout.display = None if cases else "none"
        self._case.options, self.cases = [], cases
        self._case.options = [
            (f"{c.clip}: {c.coi}, patch {c.patch}, feature {c.feature}, nPIR {c.npir:+.2f}", nth)
            for nth, c in enumerate(cases)
        ]
        if cases:
            self._case.index = 0
        else:
            self._status.value = _faint("There is nothing here to open.")
            self._show(None)

    def _open(self, change: Any) -> None:
        if change.new is None:
            return
        case = self.cases[change.new]
        self._status.value = _faint("Opening…")
        try:
            path, options = self.survey.recipe(case.clip, case.method)
            options["selected"] = [(case.patch, case.feature)]
            if case.start_s > _FAR_S:
                options["view_range"] = case.start_s - 4, case.start_s + 6
            self._show(Explorer(path, self.survey.classifier, **options))
            wrong = case.label not in (None, case.predicted)
            status = f"Labelled {case.label}, heard as {case.predicted}." if wrong else ""
        except AebanoError as error:
            self._show(None)
            status = str(error)
        self._status.value = _faint(status)

    def _show(self, explorer: Explorer | None) -> None:
        earlier, self.explorer = self.explorer, explorer
        self.children = [self._card] if explorer is None else [self._card, explorer]
        if earlier is not None:
            earlier.close()
