"""A sound and a plain-function classifier whose reasons are known, for tests of the widget."""

import io
import threading
import time

import numpy as np
import soundfile

import aebano_widgets as aw

SR = 16_000
LABELS = ["whistle", "hum", "hiss"]


def sound(seconds=2.895, whistles=(1.1,)):
    """A hum of 300 Hz over faint noise, and whistles of 3 kHz for 0.6 s. Three patches."""
    t = np.arange(round(seconds * SR)) / SR
    samples = 0.1 * np.sin(2 * np.pi * 300 * t) + np.random.default_rng(0).normal(0, 0.004, len(t))
    for start in whistles:
        inside = (t >= start) & (t < start + 0.6)
        envelope = np.sin(np.pi * (t[inside] - start) / 0.6)
        samples[inside] += 0.3 * envelope * np.sin(2 * np.pi * 3000 * t[inside])
    return samples.astype(np.float32)


def wav(samples):
    file = io.BytesIO()
    soundfile.write(file, samples, SR, "FLOAT", format="WAV")
    return file.getvalue()


class Model:
    """Listens to three ranges of bands. It counts its calls, and can be held up or broken."""

    def __init__(self, classes=3):
        self.classes = classes
        self.calls = 0
        self.bias = 2.5
        self.pause = 0
        self.broken = False
        self.open = threading.Event()
        self.open.set()
        self.waiting = threading.Event()
        self.limit = None
        """The number of calls after which it holds itself up."""

    def __call__(self, batch):
        # The engine sends a window and its mirror image to see whether a function has changed.
        if len(batch) != 2 or not np.array_equal(batch[1], np.flip(batch[0])):
            self._count()
        if self.broken:
            raise RuntimeError("The model is out of order")
        bands = slice(39, 44), slice(2, 7), slice(52, 64)
        levels = np.stack([batch[:, :, b].mean(axis=(1, 2), dtype=float) for b in bands], axis=1)
        logits = np.full((len(batch), self.classes), -9.0)
        logits[:, :3] = levels * [1.6, 0.5, 0.3] + [self.bias, 0, -0.5]
        return np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)

    def _count(self):
        self.calls += 1
        if self.limit is not None and self.calls > self.limit:
            self.limit = None
            self.open.clear()
        if not self.open.is_set():
            self.waiting.set()
            assert self.open.wait(60)
        time.sleep(self.pause)


def classifier(labels=LABELS, **options):
    options = {"frontend": aw.frontends.VGGISH, "name": "toy", **options}
    return aw.Classifier(Model(len(labels)), labels=labels, **options)


def by_peaks():
    """It hears a whistle by how loud that gets, so the noise around it does not matter."""

    def predict(batch):
        whistle, hum = (batch[:, :, b].max(axis=(1, 2)) for b in (slice(39, 44), slice(2, 7)))
        return np.stack([1.5 * np.maximum(whistle, 0), 0.5 * hum, 0 * hum], axis=1)

    options = {"frontend": aw.frontends.VGGISH, "labels": LABELS, "activation": "softmax"}
    return aw.Classifier(predict, name="peaks", **options)


def explorer(audio=None, model=None, **options):
    options = {"sr": SR, "method": "frequency_bands", "coi": 0, "prefetch": False, **options}
    return aw.Explorer(sound() if audio is None else audio, model or classifier(), **options)


def by_waveform(sr=8000, window_s=0.7):
    """Another model altogether: other labels, another rate and other windows."""

    def predict(batch):
        loud = np.tanh(5 * batch.std(axis=1))
        return np.stack([loud, 1 - loud], axis=1)

    options = {
        "sr": sr,
        "window_s": window_s,
        "labels": ["loud", "soft"],
        "activation": lambda p: p,
    }
    return aw.Classifier.from_waveform(predict, name="loudness", **options)
