"""What else users wait for, on a small and a large input, with the bundled classifier.

python benchmarks/features.py [WORD ...]   # only the rows that hold one of those words
"""

import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
import soxr
import subjects
from measuring import in_turn
from subjects import SR

import aebano_widgets as aw

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import surveyed

classifier = subjects.classifier("esc10")


def level(batch):
    """A model that costs nothing, so that all the time is the engine's."""
    return 1 / (1 + np.exp(-batch.reshape(len(batch), -1)[:, ::64].mean(1) / 50))


def explaining(samples, model, sr=SR, **options):
    return lambda: aw.explain(samples, model, sr=sr, progress=False, **options)


def explanations(patches, folder):
    y = subjects.clip(patches)
    e, saved = aw.explain(y, classifier, sr=SR, progress=False), folder / "e.npz"
    e.save(saved)
    # A copy has none of the maps that an Explanation keeps once they are asked for.
    return {
        "`predict`": lambda: classifier.predict(y, SR),
        "`to_frame`": lambda: replace(e).to_frame(),
        "`audio` of one sound": lambda: replace(e).audio([1]),
        "`audio` of all, perturbed": lambda: replace(e).audio(e.sounds.index, "perturbed"),
        "`top_cells`": lambda: aw.top_cells(replace(e), 0.2),
        "`plot`, drawn": lambda: replace(e).plot().png(),
        "`to_html`": lambda: replace(e).to_html(folder / "e.html"),
        "`save`": lambda: e.save(saved),
        "`load`": lambda: aw.Explanation.load(saved),
        "An Explorer on it": lambda: shown(aw.Explorer(replace(e))),
    }


def shown(widget):
    widget.wait()
    widget._repr_mimebundle_()
    widget.close()


def models(patches, folder):
    y = subjects.clip(patches)
    e = aw.explain(y, classifier, sr=SR, progress=False)
    engine, starts = aw.Engine(y, classifier, sr=SR), iter(np.arange(0, 2, 0.1))
    windows = aw.frontends.LibrosaMel(sr=22_050, frames=173, ref=np.max)
    kinds = {
        "spectrograms": aw.Classifier(level, frontend=aw.frontends.VGGISH),
        "librosa's windows of 4 s": aw.Classifier(level, frontend=windows),
        "the whole clip": aw.Classifier(level, frontend=replace(windows, frames=None)),
        "waveforms": aw.Classifier.from_waveform(level, sr=SR, window_s=1),
    }

    def comparison():
        panes = {m: aw.Explorer(y, classifier, sr=SR, method=m) for m in subjects.METHODS[:2]}
        shown(aw.Comparison(panes))

    return {
        **{f"A free model of {name}": explaining(y, model) for name, model in kinds.items()},
        "`rather_than`": explaining(y, classifier, rather_than="dog"),
        "`effect` of a new box": lambda: engine.effect(e, e.box(next(starts), 3, 200, 4000)),
        "`flip`, from an empty cache": lambda: aw.Engine(y, classifier, sr=SR).flip(e),
        "`robustness`": lambda: aw.robustness(y, classifier, sr=SR, progress=False),
        "A map of one's own": explaining(y, classifier, relevance=e.spectrogram),
        "32 features": explaining(y, classifier, max_features=32),
        "`faithfulness`": lambda: aw.faithfulness(e, classifier, progress=False),
        "A Comparison of two methods": comparison,
    }


def long_windows(patches, folder):
    y = subjects.clip(patches)

    whole = aw.Classifier(level, frontend=aw.frontends.LibrosaMel(sr=SR, frames=None, ref=np.max))
    rows = {
        f"A free model of the whole clip, `{m}`": explaining(y, whole, method=m)
        for m in ("sounds", "spectrogram")
    }
    for sr in (48_000, 256_000) if patches <= 30 else ():
        model = aw.Classifier.from_waveform(level, sr=sr, window_s=30)
        samples = np.resize(soxr.resample(y, SR, sr), 30 * sr)
        rows[f"A free model of 30 s at {sr // 1000} kHz"] = explaining(samples, model, sr)
    return rows


def commands(patches, folder):
    soundfile.write(folder / "clip.wav", subjects.clip(patches), SR)
    (folder / "clips").mkdir()
    for item in aw.datasets.load(subjects.DATA / "esc10").select(per_class=-(-patches // 6)):
        (folder / "clips" / item.path.name).symlink_to(item.path)
    outs = (f"survey-{n}" for n in range(99))

    def run(line):
        command = [Path(sys.executable).with_name("aebano"), *line.format(next(outs)).split()]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    lines = {
        "explain": "explain clip.wav",
        "explain --flip": "explain clip.wav --flip",
        "explain --rather-than": "explain clip.wav --rather-than dog",
        "robustness": "robustness clip.wav",
        "survey": "survey clips --out {}",
    }
    return {f"`aebano {name}`": partial(run, line) for name, line in lines.items()}


def data_sets(clips, folder):
    source = aw.datasets.load(subjects.DATA / "esc10")
    for nth in range(clips):
        item = source[nth % len(source)]
        (folder / "clips" / item.label).mkdir(parents=True, exist_ok=True)
        (folder / "clips" / item.label / f"{nth}.ogg").symlink_to(item.path)
    aw.datasets.load(folder / "clips").to_frame().to_csv(folder / "clips.csv")
    survey = surveyed.synthetic(folder, clips)
    return {
        "`datasets.load` of folders": lambda: aw.datasets.load(folder / "clips"),
        "`datasets.load` of a table": lambda: aw.datasets.load(folder / "clips.csv"),
        "A survey's `to_frame`": survey.to_frame,
        "A survey's `plot`, drawn": lambda: survey.plot().png(),
        "A survey's `view`, shown": lambda: (v := survey.view())._repr_mimebundle_() and v.close(),
    }


TABLES = {
    explanations: {"5 s": 5, "10 min": 625},
    models: {"5 s": 5, "60 s": 62},
    long_windows: {"29 s": 30, "288 s": 300},
    commands: {"5 s, or 10 clips": 5, "60 s, or 110 clips": 62},
    data_sets: {"100 clips": 100, "10,000 clips": 10_000},
}

for make, sizes in TABLES.items():
    rows = {}
    for size in sizes.values():
        with tempfile.TemporaryDirectory() as scratch:
            for name, work in make(size, Path(scratch)).items():
                if any(word in name for word in sys.argv[1:] or [""]):
                    rows.setdefault(name, []).append(in_turn({name: work}, 1.5, most=5)[name])
    print(f"\n| Seconds | {' | '.join(sizes)} |\n|---|---|---|")
    for name, times in rows.items():
        print(f"| {name} | {' | '.join(f'{time:.2g}' for time in times)} |", flush=True)
