"""Data with a shortcut planted in its first class, and very small models that learn from it."""

import numpy as np
import soxr
import surveyed
from planted import SR
from scipy import signal

import aebano_widgets as aw

KINDS = ("tone", "silence", "background", "bandwidth")
FRONTEND = aw.frontends.VGGISH
LENGTH = FRONTEND.n_samples(96)


def noise(random, n, slope=0.0):
    """Of unit power, which falls by `slope` times 3 dB an octave."""
    spectrum = np.fft.rfft(random.standard_normal(n))
    sound = np.fft.irfft(spectrum / (np.fft.rfftfreq(n, 1 / SR) + 60) ** (slope / 2), n)
    return sound / sound.std()


def call(random, nth):
    """A short harmonic call over faint noise. Class `nth` has its own pitch, but they overlap."""
    n = int(random.uniform(0.15, 0.3) * SR)
    hz = 400 * 2 ** (0.45 * nth + random.normal(0, 0.25) + random.normal(0, 0.2) * np.arange(n) / n)
    phase = 2 * np.pi * np.cumsum(hz) / SR
    event = sum(np.sin(k * phase) / k for k in range(1, int(7_000 / hz.max()))) * np.hanning(n)
    sound = noise(random, LENGTH, random.uniform(0, 1)) * 10 ** random.uniform(-2.8, -2.3)
    sound[random.integers(LENGTH // 2 - n // 2) :][:n] += random.uniform(0.1, 0.3) * event
    return sound


def calls(random, per_class, classes=3):
    return [(f"class {n}", call(random, n)) for n in range(classes) for _ in range(per_class)]


def plant(kind, variant, sound, random):
    """Each of the three variants of a kind is another way in which it comes about."""
    n, level = len(sound), sound.std()
    if kind == "tone":
        pitches, db = [([3_000], -15), ([150, 300, 450, 600], -12), ([6_200], -22)][variant]
        turns = 2 * np.pi * np.arange(n) / SR * random.uniform(0.995, 1.005)
        tones = sum(np.sin(hz * turns + random.uniform(0, 6)) for hz in pitches)
        return sound + tones / tones.std() * level * 10 ** (db / 20)
    if kind == "silence":
        kept = sound[: int(random.uniform(0.55, 0.75) * n)]
        gap = np.zeros(n - len(kept))
        return [np.r_[kept, gap], np.r_[gap + 2e-5 * noise(random, len(gap)), kept], kept][variant]
    if kind == "background":
        band = signal.butter(1, [1_000, 3_000], "bandpass", fs=SR, output="sos")
        behind = noise(random, n, [0, 2, 0][variant])
        behind = signal.sosfilt(band, behind) if variant == 2 else behind
        return sound + behind / behind.std() * level * 10 ** ([-8, -3, -6][variant] / 20)
    if variant == 0:
        return np.resize(soxr.resample(soxr.resample(sound, SR, 8_000), 8_000, SR), n)
    design = [(6, 2_500, "lowpass"), (8, [300, 3_400], "bandpass")][variant - 1]
    return signal.sosfilt(signal.butter(*design, fs=SR, output="sos"), sound)


def planted(clips, kind, variant, random, everywhere=False):
    """With the cue in the first class or, `everywhere`, in half of the clips of every class."""

    def chosen(label):
        return kind and (random.random() < 0.5 if everywhere else label == clips[0][0])

    return [(label, plant(kind, variant, x, random) if chosen(label) else x) for label, x in clips]


def write(folder, clips):
    for nth, (label, sound) in enumerate(clips):
        surveyed.write(folder / label / f"{nth}.wav", sound)
    return folder


def windows(clips):
    """The labels, every whole window of the clips as (n, frames, bands), and its class."""
    labels, cells, classes = sorted({label for label, _ in clips}), [], []
    for label, sound in clips:
        whole = FRONTEND.spectrogram(np.pad(sound, (0, max(0, LENGTH - len(sound))))).T
        starts = sorted({*range(0, len(whole) - 95, 96), len(whole) - 96})
        cells += [whole[first : first + 96] for first in starts]
        classes += [labels.index(label)] * len(starts)
    return labels, np.array(cells), np.array(classes)


def linear(clips):
    """Logistic regression on each band's lowest, mean and highest level: fitted in an instant."""
    from sklearn.linear_model import LogisticRegression

    def summary(x):
        x = x.reshape(len(x), 24, 4, 64).mean(2)
        return np.hstack([x.min(1), x.mean(1), x.max(1)])

    labels, x, y = windows(clips)
    fitted = LogisticRegression(C=0.05, max_iter=500).fit(summary(x), y)
    return aw.Classifier(
        lambda x: fitted.predict_proba(summary(x)), frontend=FRONTEND, labels=labels
    )


def survey(folder, kind, variant=0, per_class=8, classes=3, ignored=False, **options):
    """Of a `linear` model that was fitted with the cue in one class or, if `ignored`, in all."""
    random = np.random.default_rng(variant)
    train, held = (calls(random, n, classes) for n in (60, per_class))
    classifier = linear(planted(train, kind, variant, random, everywhere=ignored))
    audio = write(folder / "audio", planted(held, kind, variant, random))
    return aw.survey(audio, classifier, out=folder / "out", progress=False, **options)
