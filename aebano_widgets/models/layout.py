"""Fitting a prepared batch to the input that a model takes."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..errors import ModelError

STEREO = (
    "The model takes two channels, but audio is explained in mono. To give it the same sound on "
    "both, pass a function such as lambda x: model(np.stack([x, x], axis={axis})); pick one of "
    "the file's channels with channel=."
)


@dataclass(frozen=True)
class Layout:
    """Swap frames and bands or not, then add a channel axis or not, or bring one to the front."""

    swap: bool = False
    channel: int | None = None
    to_front: bool = False

    def shape(self, given: tuple[int, ...]) -> tuple[int, ...]:
        shape = tuple(given[axis - 1] for axis in self._axes(len(given))[1:])
        return {None: shape, -1: (*shape, 1), 1: (1, *shape)}[self.channel]

    def apply(self, batch: Floats) -> Floats:
        swapped = batch.transpose(self._axes(batch.ndim - 1))
        return np.ascontiguousarray(swapped.reshape(len(batch), *self.shape(batch.shape[1:])))

    def undo(self, batch: Floats) -> Floats:
        plain = batch.squeeze(self.channel) if self.channel else batch
        return plain.transpose(np.argsort(self._axes(plain.ndim - 1)))

    def _axes(self, rank: int) -> list[int]:
        axes = [2, 1] if self.swap else list(range(1, rank + 1 - self.to_front))
        return [0, *[rank] * self.to_front, *axes]


def _layouts(rank: int) -> list[Layout]:
    layouts = [Layout(swap, channel) for swap in (False, True) for channel in (None, -1, 1)]
    coloured = [Layout(swap, to_front=True) for swap in (False, True) if rank == 3]
    return layouts[: {1: 3, 2: 6}.get(rank, 1)] + coloured


def fit(
    given: tuple[int, ...], declared: tuple[int | None, ...], binds: bool, waveform: bool
) -> list[Layout]:
    """The layouts that turn one prepared row into the declared input, time first before others.

    Where the shape does not bind, one axis may differ, and the model will say if that matters.
    """

    def misfits(layout: Layout) -> int:
        shape = layout.shape(given)
        if len(shape) != len(declared):
            return 9
        return sum(wanted not in (None, n) for n, wanted in zip(shape, declared, strict=True))

    layouts = _layouts(len(given))
    least = min(map(misfits, layouts))
    if least <= (0 if binds else 1):
        return [layout for layout in layouts if misfits(layout) == least]
    if not waveform:
        raise ModelError(
            f"The model takes input of shape {declared}, but the front end and `prepare` give "
            f"{given} (frames, bands). {_remedy(given, declared)}"
        )
    if len(declared) == 2 and 2 in declared:
        raise ModelError(STEREO.format(axis=declared.index(2) + 1))
    raise ModelError(
        f"The model takes input of shape {declared}, but a window is {given[0]} samples. Correct "
        "sr and window_s or, if it takes spectrograms, use aw.Classifier(model, frontend=...)."
    )


def by_trial(batch: Floats, run: Callable[[Floats], object]) -> list[Layout]:
    """For a model that declares no shape: in each order of the axes, the first layout that runs."""
    layouts = sorted(_layouts(batch.ndim - 1), key=lambda layout: layout.channel == -1)
    found: dict[bool, Layout] = {}
    errors: dict[str, Exception] = {}
    for layout in layouts:
        if layout.swap not in found:
            try:
                run(layout.apply(batch))
                found[layout.swap] = layout
            except Exception as error:
                errors[f"As {layout.apply(batch).shape}: {error}"] = error
    if not found:
        # Our own complaint is of an output, so the model did run.
        ours = (error for error in errors.values() if isinstance(error, ModelError))
        raise next(ours, RuntimeError(" ".join([*errors][:2]))) from next(iter(errors.values()))
    return [found[swap] for swap in sorted(found)]


def _remedy(given: tuple[int, ...], declared: tuple[int | None, ...]) -> str:
    sizes = tuple(size for size in declared if size != 1)
    if len(given) == 2 and sizes == given[1:]:
        step = '"average"'
    elif len(given) == 2 and len(sizes) == 1 and sizes[0] != math.prod(given):
        return "If it takes samples, use aw.Classifier.from_waveform; else a function as `prepare`."
    elif len(given) == 2 and len(sizes) == 1:
        step = "lambda x: x.reshape(len(x), -1)"
    elif len(given) == 2 and len(declared) == 3 and 2 in (declared[0], declared[-1]):
        return (
            "Its two channels may be stereo, but audio is explained in mono: give it the same "
            "cells on both with prepare=[aw.steps.Channels(2)]. If they are features such as "
            "deltas, pass a function that makes them as `prepare`."
        )
    elif len(given) == 2 and declared[-1:] == (3,):
        step = '"channels"'
    elif len(given) == 3 and (given[1], given[0]) == declared[:2]:
        step = '"transpose", "channels"'
    else:
        step = "aw.steps.Pad(...)"
    return (
        "Pass the frontend that it was trained with, with the same frames and bands, or add a "
        f"step such as prepare=[{step}]."
    )
