"""Endless variations on the training clips, made from their mel magnitudes."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from ...arrays import Floats, Ints
from ...audio.frontend import Frontend
from ...audio.recording import Excerpt
from .corpus import Example

_BACKGROUND_SHARE = 0.08
_MIXED_SHARE = 0.5
_SMOOTHING = 0.05


def _gain(db: Floats | float) -> Floats:
    return np.asarray(10 ** (db / 20))


def _rms(x: Floats) -> float:
    return float(np.sqrt(np.mean(x**2))) + 1e-9


class Augmenter:
    """Draws patches and their targets, for a front end of magnitudes whose patches don't overlap.

    Args:
        examples: The clips to draw from.
        patches: The corpus's levels, (rows, frames, bands).
        classes: The class index of each row.
        background: The class index for silence and faint noise.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        patches: Floats,
        frontend: Frontend,
        classes: Ints,
        background: int,
    ) -> None:
        self._frontend, self._classes, self._background = frontend, classes, background
        _, self._frames, self._bands = patches.shape
        self._cells = patches.reshape(-1, self._bands)
        self._clips = [self._timeline(example) for example in examples]
        self._clip_of = {
            row: clip for e, clip in zip(examples, self._clips, strict=True) for row in e.rows
        }
        self._rows = np.array(list(self._clip_of))
        white = np.random.default_rng(0).standard_normal(frontend.n_samples(1000), np.float32)
        self._white = frontend.expand(frontend.levels(Excerpt(white), 0, 1000))
        # Faint is 47 dB below full scale, or less if the clips themselves are that quiet.
        quiet = np.percentile([loudness.max() for _, loudness in self._clips], 5)
        self._faint_db = float(np.clip(20 * np.log10(quiet + 1e-9) - 12, -45, -14))

    def draw(self, rows: Ints, random: Generator, outputs: int) -> tuple[Floats, Floats]:
        """A patch from the clip of each row, (n, frames, bands), and targets (n, outputs)."""
        batch = np.zeros((len(rows), self._frames, self._bands))
        targets = np.zeros((len(rows), outputs), np.float32)
        for index, row in enumerate(rows):
            batch[index], shares = self._variation(int(row), random)
            for label, share in shares:
                targets[index, label] += share
        levels = self._frontend.compress(batch.astype(np.float32))
        return levels, targets * np.float32(1 - _SMOOTHING) + np.float32(_SMOOTHING / outputs)

    def _variation(self, row: int, random: Generator) -> tuple[Floats, list[tuple[int, float]]]:
        """Magnitudes, and the share of each class in them."""
        sound, label = self._crop(row, random), self._classes[row]
        if random.random() < _BACKGROUND_SHARE or sound.max() < 1e-6:
            return self._hush(sound, random), [(self._background, 1)]
        if random.random() < _MIXED_SHARE:
            other_row = int(random.choice(self._rows))
            other, share = self._crop(other_row, random), random.random()
            if other.max() >= 1e-6:
                # Both are brought to one loudness, so that the share is what is heard.
                balance = np.sqrt(_rms(other) / _rms(sound))
                mixture = np.hypot(sound * (share * balance), other * ((1 - share) / balance))
                shares = [(label, share), (self._classes[other_row], 1 - share)]
                return mixture / np.hypot(share, 1 - share), shares
        if random.random() < 0.3:
            sound = np.hypot(sound, self._noise(random) / 2)
        return sound, [(label, 1)]

    def _timeline(self, example: Example) -> tuple[Ints, Floats]:
        """Where each frame of the clip is among the cells, and its mean magnitude."""
        frames = np.concatenate(
            [
                np.arange(
                    (row + 1) * self._frames - round(weight * self._frames),
                    (row + 1) * self._frames,
                )
                for row, weight in zip(example.rows, example.weights, strict=True)
            ]
        )
        return frames, self._frontend.expand(self._cells[frames]).mean(1).clip(0)

    def _crop(self, row: int, random: Generator) -> Floats:
        """A sounding stretch of the clip, at another speed, pitch, gain and tone."""
        frames, loudness = self._clip_of[row]
        length = min(int(self._frames * np.exp(random.uniform(-0.2, 0.2))), len(frames))
        last = len(frames) - length
        # Overshooting the ends gives a sound at the very start or end its share of crops.
        starts = [*random.integers(-16, last + 17, 4), loudness.argmax() - random.integers(length)]
        sounding = loudness.max() / 10
        start = next(
            s for s in np.clip(starts, 0, last) if loudness[s : s + length].max() >= sounding
        )
        times = frames[start + np.linspace(0, length - 1, self._frames).round().astype(int)]
        bands = np.clip(np.arange(self._bands) + random.integers(-3, 4), 0, self._bands - 1)
        tone = np.interp(np.linspace(0, 4, self._bands), range(5), random.uniform(-6, 6, 5))
        magnitudes = self._frontend.expand(self._cells[times][:, bands]).clip(0)
        return np.asarray(magnitudes * _gain(random.uniform(-14, 6) + tone))

    def _noise(self, random: Generator) -> Floats:
        """Faint noise, from white to brown."""
        start = random.integers(len(self._white) - self._frames)
        colour = np.linspace(1, 20, self._bands) ** -random.uniform(0, 1.5)
        noise: Floats = self._white[start : start + self._frames] * colour
        return np.asarray(noise * _gain(self._faint_db - random.uniform(0, 50)) / noise.mean())

    def _hush(self, sound: Floats, random: Generator) -> Floats:
        """Digital silence, faint noise, or `sound` too far away to make out."""
        kind = random.random()
        if kind < 0.15:
            return np.zeros_like(sound)
        if kind < 0.75:
            return self._noise(random)
        peak = float(sound.mean(1).max()) + 1e-9
        return sound * _gain(self._faint_db - random.uniform(12, 36)) / peak
