"""Fitting a batch to the input that a model takes."""

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..errors import ModelError


@dataclass(frozen=True)
class Layout:
    """Swap frames and bands or not, then add a channel axis or not."""

    swap: bool
    channel: int | None

    def shape(self, given: tuple[int, ...]) -> tuple[int, ...]:
        shape = given[::-1] if self.swap else given
        return {None: shape, -1: (*shape, 1), 1: (1, *shape)}[self.channel]

    def apply(self, batch: Floats) -> Floats:
        swapped = batch.swapaxes(1, 2) if self.swap else batch
        return swapped.reshape(len(batch), *self.shape(batch.shape[1:]))

    def undo(self, batch: Floats) -> Floats:
        plain = batch.squeeze(self.channel) if self.channel else batch
        return plain.swapaxes(1, 2) if self.swap else plain


def fit(given: tuple[int, ...], declared: tuple[int | None, ...], strict: bool) -> list[Layout]:
    """The layouts that turn one prepared patch into the model's input, time first before others.

    A subclassed model has only the shape it was built with, so there it is not `strict`: one
    axis may differ, and the model itself will say if that matters.
    """
    layouts = [Layout(swap, channel) for swap in (False, True) for channel in (None, -1, 1)]

    def misfits(layout: Layout) -> int:
        shape = layout.shape(given)
        if len(shape) != len(declared):
            return 9
        return sum(wanted not in (None, n) for n, wanted in zip(shape, declared, strict=True))

    layouts = layouts[: {1: 2, 2: 6}.get(len(given), 1)]
    least = min(map(misfits, layouts))
    if least > (0 if strict else 1):
        raise ModelError(
            f"The model takes input of shape {declared}, but the front end and `prepare` give "
            f"{given} (frames, bands). {_remedy(given, declared)}"
        )
    return [layout for layout in layouts if misfits(layout) == least]


def _remedy(given: tuple[int, ...], declared: tuple[int | None, ...]) -> str:
    sizes = tuple(size for size in declared if size != 1)
    if len(given) == 2 and sizes == given[1:]:
        step = '"average"'
    elif len(given) == 2 and len(sizes) == 1 and sizes[0] != math.prod(given):
        return "If it takes samples, use aw.Classifier.from_waveform; else a function as `prepare`."
    elif len(given) == 2 and len(sizes) == 1:
        step = "lambda x: x.reshape(len(x), -1)"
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


def at_least_two(batch: Floats) -> Floats:
    """A lone row twice. Models squeeze a batch of one, and TensorFlow rounds it differently."""
    return batch if len(batch) > 1 else np.repeat(batch, 2, axis=0)
