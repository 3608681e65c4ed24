"""The sounds that maps are judged on: single windows of ESC-10 clips, and sums of two."""

from dataclasses import dataclass

import numpy as np

import aebano_widgets as aw
from aebano_widgets.audio.recording import open_recording

SR = 16_000
WINDOW = 15_600
RMS = 0.08

YAMNET_LABELS = {
    "dog": "Dog",
    "rain": "Rain",
    "sea_waves": "Ocean",
    "crying_baby": "Baby cry, infant cry",
    "clock_tick": "Tick",
    "sneezing": "Sneeze",
    "helicopter": "Helicopter",
    "chainsaw": "Chainsaw",
    "rooster": "Chicken, rooster",
    "crackling_fire": "Fire",
}


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    samples: np.ndarray
    coi: int
    source: np.ndarray | None = None
    """For a mixture, the (frames, bands) cells in which the target is the louder."""


def loudest_window(path):
    """The clip's loudest `WINDOW` samples, scaled to `RMS`."""
    recording = open_recording(path, SR)
    samples = recording.read(0, max(recording.n_samples, WINDOW))
    energy = np.concatenate([[0], np.cumsum(np.square(samples, dtype=np.float64))])
    sums = energy[WINDOW:] - energy[:-WINDOW]
    start = sums.argmax()
    return samples[start : start + WINDOW] * np.float32(RMS / np.sqrt(sums[start] / WINDOW))


def read(folder, folds, classifier):
    """One case for each ESC-10 clip of those folds, in a folder laid out as ESC-50."""
    labels = classifier.labels
    return [
        Case(
            item.name,
            loudest_window(item.path),
            labels.index(item.label if item.label in labels else YAMNET_LABELS[item.label]),
        )
        for item in aw.datasets.load(folder).select(folds=folds, labels=aw.datasets.ESC10)
    ]


def cells(classifier, case):
    """The case's one (frames, bands) patch."""
    return classifier.frontend.spectrogram(case.samples).T


def probability(classifier, case):
    raw = classifier.run(cells(classifier, case)[None])
    return classifier.scores(raw).probabilities[0, case.coi]


def recognised(clips, classifier, count=None):
    """The windows whose class has p >= 0.3, or a seeded choice of `count` of them."""
    kept = [case for case in clips if probability(classifier, case) >= 0.3]
    return [kept[i] for i in np.random.RandomState(0).permutation(len(kept))[:count]]


def mixtures(clips, classifier, count):
    """Seeded sums of two windows of different classes, in which the first one's class has
    p >= 0.25 and is the louder in 10-70% of the cells."""
    found = []
    for pair in np.random.RandomState(0).permutation(len(clips) ** 2):
        if len(found) == count:
            break
        target, other = (clips[i] for i in divmod(pair, len(clips)))
        source = cells(classifier, target) > cells(classifier, other)
        if target.coi != other.coi and 0.1 <= source.mean() <= 0.7:
            samples = target.samples + other.samples
            case = Case(f"{target.name}+{other.name}", samples, target.coi, source)
            if probability(classifier, case) >= 0.25:
                found.append(case)
    return found


def stranger(clips, case):
    """The window of another class that fills in for the case's cells."""
    others = [clip for clip in clips if clip.coi != case.coi]
    return others[np.random.RandomState(list(case.name.encode())).randint(len(others))]
