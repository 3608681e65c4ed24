"""Time and peak memory of each method, beside the floor, the plain loop and the peers.

    python benchmarks/speed.py [--models yamnet] [--parts api sounds plain peers cli import]

Each part of each model runs in a process of its own, the peers in `.venv-peers`. The plain loop
and the peers treat every patch alike, so past a few seconds they are timed on fewer patches and
scaled, which "~" marks.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import soundfile
import subjects
from measuring import Peak, in_turn, seconds
from subjects import METHODS, PATCHES, SR

import aebano_widgets as aw

ROOT = Path(__file__).parents[1]
MAP_METHODS = ("grad_cam", "consensus")
SCALE_PAST_S = 4


def report(name, length, time, mb, scaled=False):
    print(json.dumps([name, length, time, mb, scaled]), flush=True)


def api(classifier):
    predict = subjects.bare(classifier)
    warm_up = subjects.clip(2, skip=1)
    cells = classifier.frontend.spectrogram(warm_up).T[:96].copy()

    def explain(y, method):
        aw.explain(y, classifier, sr=SR, method=method, progress=False)

    for method in METHODS:
        explain(warm_up, method)
    subjects.floor(predict, cells, 2)
    for length, patches in PATCHES.items():
        y = subjects.clip(patches)
        runs = {method: partial(explain, y, method) for method in METHODS}
        runs = {"floor": partial(subjects.floor, predict, cells, patches), **runs}
        for name, time in in_turn(runs, budget_s=min(2 * patches, 10)).items():
            report(name, length, time, None)
    for method in MAP_METHODS:
        scaled(method, partial(explain, method=method), weigh=False)


def sounds(classifier):
    """The default method on other clips, against the bare cost of just the passes that it makes."""
    predict, cells = subjects.bare(classifier), np.zeros((54, 96, 64), np.float32)
    aw.explain(subjects.clip(2, skip=1), classifier, sr=SR)

    def first_picture(y, coi):
        next(iter(aw.Engine(y, classifier, sr=SR).start(coi=coi)))

    def bare(passes):
        for left in range(passes, 0, -54):
            predict(cells[:left])

    found = []
    dog = next((label for label in classifier.labels if label.lower() == "dog"), 0)
    for y, coi in [*((y, None) for y in subjects.real_clips()), (subjects.bark_in_rain(), dog)]:
        explain = partial(aw.explain, y, classifier, sr=SR, coi=coi, progress=False)
        with patch.object(classifier, "run", wraps=classifier.run) as run:
            explain()
        passes = sum(len(call.args[0]) for call in run.call_args_list)
        engine = aw.Engine(y, classifier, sr=SR)
        second = int(np.argsort(-engine.explain(coi=coi, progress=False).clip_probabilities)[2])
        again = seconds(lambda engine=engine, c=second: next(iter(engine.start(coi=c))))
        runs = {
            "all": explain,
            "first": partial(first_picture, y, coi),
            "bare": partial(bare, passes),
            "thesis": partial(bare, 55 * len(engine.span)),
        }
        times = in_turn(runs, budget_s=1.5)
        ratios = times["all"] / times["bare"], times["all"] / times["thesis"]
        found.append([passes / len(engine.span), times["all"], *ratios, times["first"], again])
    names = (
        "passes a patch",
        "s",
        "x its passes",
        "x the floor",
        "s to a first picture",
        "s to another class's",
    )
    for title, row in (
        ("ten clips of 5 s", np.median(found[:-1], 0)),
        ("a bark in 60 s of rain", found[-1]),
    ):
        figures = ", ".join(f"{value:.3g} {name}" for value, name in zip(row, names, strict=True))
        print(f"{classifier.name}, sounds on {title}: {figures}", file=sys.stderr)


def memory(classifier, method):
    """The first explanation of a process, so that no earlier one has left its buffers."""
    y = subjects.clip(PATCHES["60 s"])
    with Peak() as peak:
        aw.explain(y, classifier, sr=SR, method=method, progress=False)
    report(method, "memory", None, peak.mb)


def scaled(name, run, weigh=True):
    """Time `run` on each length, or scale the last time if that would take long."""
    with Peak() as peak:
        run(subjects.clip(1, skip=1))
        per_patch = 0
        for length, patches in PATCHES.items():
            too_long = per_patch * patches > SCALE_PAST_S * (3 if patches == 5 else 1)
            if not too_long:
                per_patch = seconds(partial(run, subjects.clip(patches))) / patches
            report(name, length, per_patch * patches, peak.mb if weigh else None, too_long)


def plain_loop(classifier):
    sys.path.append(str(ROOT / "tests"))
    import plain

    from aebano_widgets.models.backends.keras.framework import keras

    model, offset = classifier.model, classifier.frontend.log_offset
    names = classifier.inside.names(96)
    suffix = ".relu" if classifier.name == "YAMNet" else ""
    layers = keras.Model(model.inputs[0], [model.get_layer(n + suffix).output for n in names])
    predict = partial(model.predict, verbose=0)
    for name, method in (("plain, bands", "time_bands"), ("plain, clusters", "single_patch")):
        run = partial(plain.explain, predict=predict, offset=offset, method=method, coi=0)
        scaled(name, partial(run, activations=layers))


def peers(classifier):
    from peers import PEERS

    predict, frontend = subjects.bare(classifier), classifier.frontend
    silence = float(frontend.compress(0.0))

    def run(peer, y):
        for cells in frontend.spectrogram(y).T.reshape(-1, 96, 64):
            peer(predict, cells, 0, silence=silence)

    for name, peer in PEERS.items():
        scaled(name, partial(run, peer))


def cli(classifier):
    with tempfile.TemporaryDirectory() as folder:
        choice = {"ESC-10": "esc10", "YAMNet": subjects.DATA / "yamnet/yamnet.h5"}
        if classifier.name not in choice:
            classifier.save(folder)
        for length, patches in PATCHES.items():
            soundfile.write(f"{folder}/clip.wav", subjects.clip(patches), SR)
            for method in ("sounds", "spectrogram"):
                command = [Path(sys.executable).with_name("aebano"), "explain", "clip.wav"]
                command += ["--classifier", choice.get(classifier.name, folder), "--method", method]
                process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
                with Peak(process.pid) as peak:
                    time = seconds(process.wait)
                assert process.returncode == 0
                report(f"aebano explain, {method}", length, time, peak.mb)


PARTS = {"api": api, "sounds": sounds, "plain": plain_loop, "peers": peers, "cli": cli}
PARTS |= {f"memory-{method}": partial(memory, method=method) for method in METHODS}


def imports():
    commands = {
        module: partial(subprocess.run, [sys.executable, "-c", code], capture_output=True)
        for module, code in (
            ("Python alone", "pass"),
            ("import aebano_widgets", "import aebano_widgets"),
            ("import tensorflow", "import tensorflow"),
        )
    }
    for name, time in in_turn(commands, budget_s=8).items():
        print(f"{name}: {time:.2f} s")


def table(model, parts):
    rows = {}
    for part in parts:
        python = ROOT / ".venv-peers/bin/python" if part == "peers" else sys.executable
        command = [python, __file__, "--child", part, "--models", model]
        output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
        for name, length, *figures in map(json.loads, output.splitlines()):
            rows.setdefault(name, {})[length] = figures
    print(f"\n| {model} | {' | '.join(PATCHES)} | 5 s / floor | Peak MB |\n{'|---' * 6}|")
    for name, row in rows.items():
        times = [f"{'~' * row[n][2]}{row[n][0]:.3g} s" if n in row else "" for n in PATCHES]
        timed = "floor" in rows and "5 s" in row
        ratio = f"{row['5 s'][0] / rows['floor']['5 s'][0]:.2f}" if timed else ""
        mb = max(figures[1] or 0 for figures in row.values())
        print(f"| {name} | {' | '.join(times)} | {ratio} | {f'{mb:.0f}' if mb else ''} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=subjects.MODELS, default=subjects.MODELS)
    parser.add_argument("--parts", nargs="+", default=[*PARTS, "import"])
    parser.add_argument("--child", choices=PARTS, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        PARTS[arguments.child](subjects.classifier(arguments.models[0]))
    else:
        chosen = [part for part in arguments.parts if part != "import"]
        for model in arguments.models if chosen else ():
            table(model, chosen)
        if "import" in arguments.parts:
            imports()
