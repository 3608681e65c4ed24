"""From a survey to the tables that its static plots draw."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...engine.methods import find_method
from ...errors import unknown
from ...view import survey_plots
from ...view.figure import Plot
from ...view.survey_scales import busiest

if TYPE_CHECKING:
    from .result import Survey


def plot(survey: Survey, kind: str, methods: list[str], classes: list[str]) -> Plot:
    findings, method = survey.findings, methods[0]
    known = list(survey.confusions().index) if kind == "confusions" else findings.classes()
    if missing := [name for name in classes if name not in known]:
        raise unknown("class", missing[0], known)
    shown = classes or survey.common_classes
    about = f"{survey.manifest.classifier} on {survey.manifest.data}"
    if kind == "confusions":
        counts = survey.confusions()
        return survey_plots.confusions(busiest(counts.loc[classes or known]), about)
    about += f", {survey.manifest.plan.perturbation}"
    if kind == "distributions":
        groups: list[str | None] = [*classes] if classes else [None]
        rows = [
            (
                find_method(name).title + (f"\n{coi}" if coi else ""),
                findings.histograms(name, coi),
                findings.strong_share(name, coi),
            )
            for name in methods
            for coi in groups
        ]
        return survey_plots.distributions(rows, about)
    about += f", {find_method(method).title}"
    if len(shown) < len(known) and not classes:
        about += f"; the {len(shown)} commonest of {len(known)} classes"
    if kind == "scatter":
        return survey_plots.scatter({coi: findings.points(method, coi) for coi in shown}, about)
    if kind == "bands":
        return survey_plots.bands(survey.bands(method).loc[shown], unit(method), about)
    return survey_plots.silence(survey.silence(method).loc[shown], about)


def unit(method: str) -> str:
    """What a band profile of that method measures."""
    return "Mean relevance" if find_method(method).depends_on_coi else "Mean drop in log-odds"
