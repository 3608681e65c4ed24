"""A study's results as Markdown."""

import numpy as np

from ..peers import PEERS
from .maps import BLACK_BOX, CONSENSUS, CONTROLS
from .measures import interval

MEASURES = {"area": "Area", "held_out": "Held-out fill", "source": "Source"}
THESIS = ("single_patch", "spectrogram", "frequency_bands", "time_bands")
SEEDED = (
    CONSENSUS,
    "single_patch, mute",
    "spectrogram, mute",
    *(f"{method}, noise" for method in THESIS),
    "LIME",
)


def _table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _difference(values):
    low, high = interval(values)
    return f"{values.mean():+.2f} [{low:+.2f}, {high:+.2f}]"


def scores(study):
    """Each map's means and, in brackets, the paired interval of its gap to consensus."""

    def cell(name, measure):
        own = study.scores(name, measure)
        if name == CONSENSUS:
            return f"**{own.mean():.2f}**"
        low, high = interval(own - study.scores(CONSENSUS, measure))
        return f"{own.mean():.2f} [{low:+.2f}, {high:+.2f}]"

    names = sorted(study.makers, key=lambda name: -study.scores(name, "area").mean())
    return _table(
        ["Map", *MEASURES.values()], [[n, *(cell(n, m) for m in MEASURES)] for n in names]
    )


def leads(study):
    """Consensus against the best peer or control on each measure, and under each fill."""
    rows = []
    for measure in (*MEASURES, "silence", "mean", "blur"):
        best = max([*PEERS, *CONTROLS], key=lambda name: study.scores(name, measure).mean())
        theirs = study.scores(best, measure)
        ours = (study.scores(name, measure) - theirs for name in (CONSENSUS, BLACK_BOX))
        title = MEASURES.get(measure, f"Area, {measure} alone")
        rows.append([title, f"{best}, {theirs.mean():.3f}", *map(_difference, ours)])
    return _table(["Measure", "Best other", "Lead of consensus", "As a black box"], rows)


def perturbations(study):
    """Muting against the others, paired by case and averaged over the thesis's four methods."""

    def mean(perturbation, measure):
        return np.mean([study.scores(f"{m}, {perturbation}", measure) for m in THESIS], axis=0)

    rows = [
        [f"mute - {other}", *(_difference(mean("mute", m) - mean(other, m)) for m in MEASURES)]
        for other in ("noise", "flatten")
    ]
    return _table(["Difference", *MEASURES.values()], rows)


def seeds(study, count):
    """How well the maps for two seeds correlate."""
    found = {name: study.agreement(name, count) for name in SEEDED}
    # Consensus takes no seed, so only a nudge to its input shows how much of it is chance.
    found[f"{CONSENSUS}, sound 1% louder"] = study.steadiness(CONSENSUS, count)
    rows = [[name, f"{r.mean():.2f}", f"{r.min():.2f}"] for name, r in found.items()]
    return _table(["Map", "Mean correlation", "Lowest"], rows)


def costs(study, count):
    """What one window's map costs."""
    found = {name: study.cost(name, count) for name in study.makers if name not in CONTROLS}
    rows = [[name, f"{a:.0f}", f"{b:.0f}", f"{s:.2f}"] for name, (a, b, s) in found.items()]
    return _table(["Map", "Forward passes", "Gradient passes", "Seconds"], rows)
