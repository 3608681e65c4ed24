"""What a feature's cells become. To add a perturbation, write a class and list it below."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from ..arrays import Floats
from ..audio.clip import Patch
from ..errors import unknown

MEMORY = 32
"""How many earlier patches a perturbation may look at."""


class Perturbation(Protocol):
    """Its repr must show its settings, as that is part of the cache's key."""

    name: ClassVar[str]
    title: ClassVar[str]
    summary: ClassVar[str]
    random: ClassVar[bool]
    """Whether the target depends on the seed and the draw."""

    def target(self, patch: Patch, earlier: Iterable[Patch], seed: int, draw: int) -> Floats:
        """(frames, bands) levels, were every cell perturbed. `earlier` runs back in time."""


def seen(patch: Patch) -> Floats:
    """The cells that the model is given, on the absolute scale of levels."""
    return np.asarray(patch.cells + (patch.level.max() - patch.cells.max()))


@dataclass(frozen=True)
class Mute:
    name: ClassVar[str] = "mute"
    title: ClassVar[str] = "Mute"
    summary: ClassVar[str] = "Lowers the feature by 30 dB."
    random: ClassVar[bool] = False
    db: float = 30.0

    def target(self, patch: Patch, earlier: Iterable[Patch], seed: int, draw: int) -> Floats:
        frontend = patch.frontend
        if patch.constant:
            return patch.level
        gain = 10 ** (-self.db / 20 * frontend.analysis.power)
        return frontend.compress(frontend.expand(patch.level) * gain).astype(np.float32)


@dataclass(frozen=True)
class Flatten:
    name: ClassVar[str] = "flatten"
    title: ClassVar[str] = "Flatten"
    summary: ClassVar[str] = "Sets the feature to one level: removes texture and fills silence."
    random: ClassVar[bool] = False

    def target(self, patch: Patch, earlier: Iterable[Patch], seed: int, draw: int) -> Floats:
        sounding = next((p for p in earlier if not p.constant), None) if patch.constant else patch
        if sounding is None:
            return patch.level
        return np.full_like(patch.level, seen(sounding).mean(dtype=np.float64))


@dataclass(frozen=True)
class Noise:
    name: ClassVar[str] = "noise"
    title: ClassVar[str] = "Noise"
    summary: ClassVar[str] = "Adds Gaussian noise to each cell, as in the A-EBAnO thesis."
    random: ClassVar[bool] = True

    def target(self, patch: Patch, earlier: Iterable[Patch], seed: int, draw: int) -> Floats:
        if patch.constant:
            return patch.level
        # RandomState, as NumPy promises never to change its streams.
        field = np.random.RandomState([seed, patch.index, draw]).standard_normal(patch.level.shape)
        noisy: Floats = seen(patch) + field * patch.cells.std(dtype=np.float64)
        return noisy.astype(np.float32)


PERTURBATIONS: dict[str, Perturbation] = {p.name: p for p in (Mute(), Flatten(), Noise())}


def find_perturbation(name: str) -> Perturbation:
    if not isinstance(name, str) or name not in PERTURBATIONS:
        raise unknown("perturbation", name, PERTURBATIONS)
    return PERTURBATIONS[name]


def is_quiet(patch: Patch) -> bool:
    """Whether a patch is so near the front end's floor that muting lowers no cell by 6 dB."""
    loudest = patch.level.max(keepdims=True)
    frontend, power = patch.frontend, patch.frontend.analysis.power
    muted = frontend.compress(frontend.expand(loudest) * 10 ** (-Mute.db / 20 * power))
    six_db = np.diff(frontend.compress(np.array([1e6, 1e6 * 2**power])))
    return bool(loudest - muted < six_db)
