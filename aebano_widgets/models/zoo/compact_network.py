"""The bundled classifier's network: VGGish's six convolutions, narrow, and a global average."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..backends.keras.framework import keras
from . import vggish
from .blocks import Blocks, chain, scaled

CHANNELS = (16, 32, 48, 48, 96, 96)


def plain(classes: int, channels: Sequence[int] = CHANNELS) -> Any:
    """The network as it is used, (n, 96, 64) to probabilities."""
    blocks = Blocks(0)
    layers = [
        _centre(),
        *vggish.convolutions(blocks, channels),
        keras.layers.GlobalAveragePooling2D(name="average"),
        blocks.dense(classes, "scores", "softmax"),
    ]
    return chain((96, 64), layers, "compact")


def trainable(classes: int, width: float, seed: int) -> Any:
    """The network as it is trained, with batch normalisation, to logits."""
    blocks = Blocks(seed)
    layers = [_centre(), keras.layers.Reshape((96, 64, 1))]
    for name, count in zip(vggish.CONVOLUTIONS, CHANNELS, strict=True):
        layers.append(blocks.convolution(scaled(count, width), name, use_bias=False))
        # Pooling first leaves a quarter to normalise. While the scale is not negative the two
        # commute, so `folded` can put them back in VGGish's order.
        if name in vggish.POOLED:
            layers.append(keras.layers.MaxPool2D())
        layers += [
            keras.layers.BatchNormalization(
                momentum=0.9, gamma_constraint="non_neg", name=f"{name}_norm"
            ),
            keras.layers.ReLU(),
        ]
    layers += [
        keras.layers.GlobalAveragePooling2D(),
        blocks.dropout(0.2),
        blocks.dense(classes, "logits"),
    ]
    return chain((96, 64), layers, "compact")


def folded(trained: Any) -> Any:
    """The `plain` network with the same function as a `trainable` one."""
    weights = []
    for name in vggish.CONVOLUTIONS:
        (kernel,) = trained.get_layer(name).get_weights()
        norm = trained.get_layer(f"{name}_norm")
        gamma, beta, mean, variance = norm.get_weights()
        scale = gamma / np.sqrt(variance + norm.epsilon)
        weights += [kernel * scale, beta - mean * scale]
    model = plain(trained.output_shape[-1], [len(bias) for bias in weights[1::2]])
    model.set_weights(weights + trained.get_layer("logits").get_weights())
    return model


def _centre() -> Any:
    """Brings VGGish's levels, about -4.6 to 3, around the zero that convolutions pad with."""
    return keras.layers.Rescaling(0.5, 0.75)
