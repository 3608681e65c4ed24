"""Seeded test sounds, for finding out how a model behaves without the user's recordings."""

import numpy as np
from scipy import fft

from ..arrays import Floats


def textured(n: int, seed: int = 0, depth_db: float = 8.0) -> Floats:
    """`n` samples of loud noise whose level wanders by about `depth_db` in time and frequency."""
    random = np.random.RandomState(seed)
    size = fft.next_fast_len(n, real=True)
    spectrum = fft.rfft(random.standard_normal(size).astype(np.float32))
    band = (np.sqrt(np.linspace(0, 0.999, len(spectrum))) * 12).astype(int)
    sound = np.zeros(n)
    for index in range(12):
        db = np.interp(np.linspace(0, 11, n), np.arange(12), random.normal(0, depth_db, 12))
        sound += fft.irfft(spectrum * (band == index), size)[:n] * 10 ** (db / 20)
    loud: Floats = (0.3 * sound / sound.std()).astype(np.float32)
    return loud


def sweeps(n: int, sr: int) -> Floats:
    """`n` samples of a loud tone that rises through the spectrum four times, over softer noise."""
    hz = 80 * (sr / 170) ** (4 * np.arange(n) / n % 1)
    noise = np.random.RandomState(0).standard_normal(n)
    return np.asarray(30 * np.sin(2 * np.pi * np.cumsum(hz) / sr) + 0.5 * noise, np.float32)


def assorted(n: int, sr: int, index: int) -> Floats:
    """The `index`th of an endless series of unlike sounds: textures, tones, bursts and hush."""
    random = np.random.RandomState(index)
    time = np.arange(n) / sr
    if index % 4 == 0:
        sound = random.standard_normal(n) * (0.3 if index % 8 == 0 else 1e-5)
    elif index % 4 == 1:
        hz = 100 * (sr / 250) ** random.uniform()
        sound = 0.5 * np.sin(2 * np.pi * hz * time) + 1e-3 * random.standard_normal(n)
    elif index % 4 == 2:
        since = (time - random.uniform(0, time[-1])) % random.uniform(0.1, 1)
        sound = random.standard_normal(n) * (0.5 * np.exp(-30 * since) + 1e-4)
    else:
        sound = np.cumsum(random.standard_normal(n)) % 40 / 40 - 0.5
        sound *= 10 ** random.uniform(-2, 0)
    return np.asarray(sound, np.float32)
