"""Gradient descent on a Keras model, one batch at a time, with a state that can be restored."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ....arrays import Floats
from .framework import keras, tf


def forward(model: Any, *, training: bool = False) -> Callable[[Floats], Floats]:
    """The model as a compiled function on float32 batches of any size."""
    spec = tf.TensorSpec(model.input_shape)
    function = tf.function(lambda x: model(x, training=training), [spec], autograph=False)
    return lambda batch: np.asarray(function(np.asarray(batch, np.float32)))


class Fitter:
    """Trains a model of logits with Adam, on the cross-entropy of "softmax" or "sigmoid".

    Given `anneal_steps`, the rate climbs for the first tenth of them and falls to 0 on a cosine.
    """

    def __init__(
        self,
        model: Any,
        link: str,
        *,
        learning_rate: float,
        weight_decay: float,
        anneal_steps: int | None,
    ) -> None:
        self.model = model
        self.logits = forward(model)
        self.observe = forward(model, training=True)
        """Updates batch normalisation's running statistics with a batch, and learns nothing."""
        self._link = link
        rate: Any = learning_rate
        if anneal_steps:
            climb = anneal_steps // 10
            rate = keras.optimizers.schedules.CosineDecay(
                learning_rate / 100, anneal_steps - climb, 0.0, "rate", learning_rate, climb
            )
        self._optimiser = keras.optimizers.Adam(
            rate, epsilon=1e-8, weight_decay=weight_decay or None
        )
        self._optimiser.build(model.trainable_variables)
        self._variables = [*model.variables, *self._optimiser.variables]
        specs = [tf.TensorSpec(model.input_shape), tf.TensorSpec(model.output_shape)]
        self._step = tf.function(self._descend, specs, autograph=False)

    def step(self, batch: Floats, targets: Floats) -> Floats:
        """Learn from one batch and its (n, classes) targets. Returns its logits."""
        return np.asarray(self._step(batch, targets))

    def loss(self, logits: Floats, targets: Floats) -> float:
        """The mean over rows of what `step` lowers."""
        return float(self._loss(logits, targets))

    def state(self) -> list[Floats]:
        """The weights, dropout's random state and the optimiser's moments."""
        return [variable.numpy() for variable in self._variables]

    def restore(self, state: Sequence[Floats]) -> None:
        for variable, value in zip(self._variables, state, strict=True):
            variable.assign(value)

    def _loss(self, logits: Any, targets: Any) -> Any:
        if self._link == "softmax":
            return tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(targets, logits))
        return tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(targets, logits))

    def _descend(self, batch: Any, targets: Any) -> Any:
        with tf.GradientTape() as tape:
            logits = self.model(batch, training=True)
            loss = self._loss(logits, targets)
        variables = self.model.trainable_variables
        self._optimiser.apply(tape.gradient(loss, variables), variables)
        return logits
