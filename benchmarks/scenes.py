"""Whole clips with a known answer: python -m benchmarks.scenes [MODEL:METHOD ...]

Each scene is the sum of two ESC-10 clips, and the class is that of one. scenes.md has the results
and defines the measures. The peers need the environment of `peers-requirements.txt`.
"""

import argparse
import csv

import numpy as np
from cachetools import LRUCache
from sklearn.metrics import roc_auc_score

import aebano_widgets as aw
from aebano_widgets.audio.recording import open_recording

from . import peers, subjects
from .faithfulness.cases import YAMNET_LABELS
from .subjects import DATA, SR

SAMPLES, PATCHES, LATER = 77_040, 5, 37
PEERS = {"lime": peers.lime, "occlusion": peers.xplique_occlusion}
ROWS = ["yamnet:sounds", "black_box:sounds", "yamnet:spectrogram", "esc10:sounds"]
MEASURES = ["Source", "Steadiness", "Purity, dB", "Carry", "Passes a patch"]


def source(name, db=0):
    """The clip, with an RMS of 0.08 in its loudest second, and then louder by `db`."""
    y = open_recording(DATA / "esc10/audio" / name, SR).read(0, SAMPLES)
    energy = np.append(0, np.cumsum(np.square(y, dtype=np.float64)))
    return y * np.float32(0.08 * 10 ** (db / 20) / np.sqrt(np.max(energy[SR:] - energy[:-SR]) / SR))


def scenes(split):
    """The target, the other sound and the target's category, for each scene."""
    with (DATA / "scenes.csv").open(newline="") as table:
        rows = [row for row in csv.DictReader(table) if row["split"] == split]
    for row in rows:
        yield source(row["target"]), source(row["other"], float(row["other_db"])), row["category"]


class Subject:
    """A model and a method, with a count of the model's passes."""

    def __init__(self, model, method):
        inner = subjects.classifier("yamnet" if model == "black_box" else model)
        self.classifier, self.method, self.passes, run = inner, method, 0, inner.run
        if model == "black_box":
            options = {"frontend": inner.frontend, "labels": inner.labels, "activation": inner.link}
            self.classifier = aw.Classifier(lambda batch: inner.run(batch), **options)

        def counted(batch):
            self.passes += len(batch)
            return run(batch)

        inner.run = counted

    def explain(self, samples, label):
        """The explanation, and the passes that its picture took."""
        options, before = {"sr": SR, "coi": label, "progress": False}, self.passes
        if self.method == "first_picture":
            job = aw.Engine(samples, self.classifier, sr=SR).start(coi=label)
            next(iter(job))
            return job.explanation(), self.passes - before
        if self.method not in PEERS:
            e = aw.explain(samples, self.classifier, method=self.method, **options)
            return e, self.passes - before
        frontend, coi = self.classifier.frontend, self.classifier.labels.index(label)
        cells, silence = frontend.spectrogram(samples).T, float(frontend.compress(np.zeros(1))[0])
        picture = PEERS[self.method](self._whole_clip(coi), cells, 0, silence=silence).T
        passes = self.passes - before
        return aw.explain(samples, self.classifier, relevance=picture, **options), passes

    def _whole_clip(self, coi):
        """The class's mean over the patches of each spectrogram. A known patch is not run again."""
        known, classifier = LRUCache(4096), self.classifier

        def predict(batch):
            starts = np.minimum(np.arange(PATCHES) * 96, batch.shape[1] - 96)
            patches = [np.float32(x[at : at + 96]) for x in batch for at in starts]
            keys = [hash(patch.tobytes()) for patch in patches]
            found = {key: known[key] for key in keys if key in known}
            if new := {key: x for key, x in zip(keys, patches, strict=True) if key not in found}:
                scores = classifier.scores(classifier.run(np.stack([*new.values()])))
                found |= dict(zip(new, scores.probabilities[:, coi], strict=True))
            known.update(found)
            return np.reshape([found[key] for key in keys], (-1, PATCHES)).mean(1, keepdims=True)

        return predict


def measure(subject, target, other, category):
    classifier, both = subject.classifier, target + other
    label = category if category in classifier.labels else YAMNET_LABELS[category]
    frontend = classifier.frontend
    e, passes = subject.explain(both, label)
    later = subject.explain(both[LATER * frontend.hop :], label)[0].influence
    shared = e.influence[:, LATER:]
    steadiness = np.corrcoef(shared.flat, later.flat)[0, 1] if shared.any() and later.any() else 0
    evidence = e.audio(e.supporting)
    ours, theirs, total, kept = (
        np.maximum(frontend.expand(frontend.spectrogram(y)), 1e-7) ** 2
        for y in (target, other, both, evidence)
    )
    passed = np.minimum(kept / total, 1)
    ratio = np.vdot(passed, ours) / np.vdot(passed, theirs) * theirs.sum() / ours.sum()
    purity = np.clip(10 * np.log10(ratio), -20, 20) if e.supporting else 0
    p, alone, without = (
        classifier.predict(y, SR)[label] for y in (both, evidence, both - evidence)
    )
    carry = (min(alone, p) - min(without, p)) / p
    found = roc_auc_score((ours > theirs).ravel(), e.influence.ravel())
    return found, steadiness, purity, carry, passes / PATCHES


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=ROWS, help="such as yamnet:lime")
    parser.add_argument("--split", default="report", choices=["tune", "report"])
    parser.add_argument("--first", type=int, help="only so many scenes")
    options = parser.parse_args()
    chosen = list(scenes(options.split))[: options.first]
    print("| Model | Method |", " | ".join(MEASURES), "| Most |\n" + "|---" * 8 + "|")
    for row in options.rows:
        subject = Subject(*row.split(":"))
        values = np.array([measure(subject, *scene) for scene in chosen])
        means, errors = values.mean(axis=0), values.std(axis=0, ddof=1) / np.sqrt(len(values))
        cells = map("{0:.{2}f} ± {1:.{2}f}".format, means, errors, (3, 3, 1, 2, 0))
        most = f"{values[:, -1].max():.0f}"
        print("|", " | ".join([*row.split(":"), *cells, most]), "|", flush=True)


if __name__ == "__main__":
    main()
