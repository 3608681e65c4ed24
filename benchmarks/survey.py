"""What a survey costs, and the thesis's shares in docs/survey.md.

    python benchmarks/survey.py esc10 DATA OUT [--minutes M]   # cost, memory, the thesis's shares
    python benchmarks/survey.py memory OUT                     # what a run holds, clip by clip
    python benchmarks/survey.py view OUT                       # 10,000 clips of synthetic rows

`esc10` stops after M minutes, and goes on when it is called again.
"""

import argparse
import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import aebano_widgets as aw
from aebano_widgets.study.survey import run
from aebano_widgets.view.survey_plots import KINDS

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from planted import hiss, listener
from surveyed import synthetic, write

THESIS = {"single_patch": 0.37, "frequency_bands": 0.44, "time_bands": 0.35, "spectrogram": 0.22}
OPTIONS = {"perturbation": "noise", "tail": "drop", "progress": False}


def clocks():
    return np.array([time.perf_counter(), time.process_time()])


def esc10(data, out, minutes):
    """One survey, paused at each clip to time its four single explanations.

    Alternating which goes first gives both the same load on the machine. All else that the call
    takes, start-up and writing included, counts against the survey.
    """
    data, classifier = aw.datasets.load(data), aw.classifiers.esc10()
    log = out / "timings.json"
    pieces = json.loads(log.read_text()) if log.exists() else []
    singles, resident, examine = np.zeros(2), [], run.examine

    def single(item):
        start = clocks()
        for method in THESIS:
            aw.explain(item.path, classifier, method=method, **OPTIONS)
        return clocks() - start

    def paired(item, *rest, **named):
        if time.perf_counter() - began[0] > 60 * minutes:
            raise KeyboardInterrupt
        before = len(resident) % 2
        singles[:] += single(item) if before else 0
        rows = examine(item, *rest, **named)
        singles[:] += 0 if before else single(item)
        resident.append(psutil.Process().memory_info().rss / 1e6)
        return rows

    single(data[0])
    run.examine, began = paired, clocks()
    try:
        survey = aw.survey(data, classifier, out=out, methods=THESIS, **OPTIONS)
    except KeyboardInterrupt:
        survey = aw.Survey.load(out)
    if resident:
        spent = clocks() - began - singles
        pieces.append({"survey": [*spent], "singles": [*singles], "resident_mb": resident})
        log.write_text(json.dumps(pieces))

    print(survey, survey.summary().assign(thesis=pd.Series(THESIS)).round(3).to_string(), sep="\n")
    ours, theirs = (np.sum([piece[key] for piece in pieces], 0) for key in ("survey", "singles"))
    for clock, a, b in zip(("Wall", "CPU"), ours, theirs, strict=True):
        print(f"{clock}: survey {a:.0f} s, single explanations {b:.0f} s, ratio {a / b:.3f}")
    for piece in pieces:
        quarters = [f"{np.median(q):.0f}" for q in np.array_split(piece["resident_mb"], 4)]
        print(f"Resident MB by quarter of {len(piece['resident_mb'])} clips:", *quarters)


def memory(out, clips=3000):
    """A model that costs nothing, so that any growth is the survey's own."""
    for nth in range(clips):
        write(out / "audio" / f"{nth}.wav", hiss(16_000, nth))
    resident, examine = [], run.examine

    def watched(*arguments, **named):
        resident.append(psutil.Process().memory_info().rss / 1e6)
        return examine(*arguments, **named)

    run.examine, start = watched, time.process_time()
    aw.survey(out / "audio", listener(), out=out / "survey", methods=1, k=6, progress=False)
    print(f"{1000 * (time.process_time() - start) / clips:.1f} ms of CPU a clip")
    print("Resident MB by tenth:", *(f"{np.median(q):.0f}" for q in np.array_split(resident, 10)))


def view(out):
    classifier = synthetic(out).classifier
    start = time.perf_counter()
    survey = aw.Survey.load(out / "out", classifier)
    print(f"{survey}: {len(survey.findings.row):,} features in {time.perf_counter() - start:.2f} s")
    widget, times = survey.view(), {kind: [] for kind in KINDS}
    for _ in range(5):
        for kind in KINDS[::-1]:
            start = time.perf_counter()
            widget.kind = kind
            times[kind].append(1000 * (time.perf_counter() - start))
    for kind, taken in times.items():
        print(f"{kind}: {np.median(taken):.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("what", choices=["esc10", "memory", "view"])
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--minutes", type=float, default=np.inf)
    given = parser.parse_args()
    extra = [given.minutes] if given.what == "esc10" else []
    {"esc10": esc10, "memory": memory, "view": view}[given.what](*given.folders, *extra)
