"""The layers that the trainable networks are made of, seeded without touching global state."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..backends.keras.framework import keras


class Blocks:
    """Makes layers whose random starts and dropout follow from one seed."""

    def __init__(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)

    def convolution(self, channels: int, name: str, **options: Any) -> Any:
        return keras.layers.Conv2D(
            channels, 3, padding="same", kernel_initializer=self._start(), name=name, **options
        )

    def dense(self, units: int, name: str, activation: str | None = None) -> Any:
        return keras.layers.Dense(units, activation, kernel_initializer=self._start(), name=name)

    def dropout(self, rate: float) -> Any:
        return keras.layers.Dropout(rate, seed=self._seed())

    def _seed(self) -> int:
        return int(self._random.integers(1 << 30))

    def _start(self) -> Any:
        return keras.initializers.GlorotUniform(self._seed())


def chain(shape: Sequence[int], layers: Sequence[Any], name: str) -> Any:
    """The model that applies `layers` in turn to a batch of inputs of that shape."""
    x = inputs = keras.Input(tuple(shape))
    for layer in layers:
        x = layer(x)
    return keras.Model(inputs, x, name=name)


def with_scores(model: Any, link: str) -> Any:
    """`model`, with its logits turned into probabilities by "softmax" or "sigmoid"."""
    scores = keras.layers.Activation(link, name="scores")(model.output)
    return keras.Model(model.input, scores, name=model.name)


def scaled(channels: int, width: float) -> int:
    """`channels` times `width`, and at least 1."""
    return max(1, round(channels * width))
