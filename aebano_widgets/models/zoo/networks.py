"""The architectures of the networks that can be trained, seeded without touching global state."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..backends.keras.framework import keras

_CONVOLUTIONS = ("conv1", "conv2", "conv3_1", "conv3_2", "conv4_1", "conv4_2")
_POOLED = ("conv1", "conv2", "conv3_2")
_COMPACT = (16, 32, 48, 48, 96, 96)
_SCENE = (64, 192, 384, 256, 256)


class _Blocks:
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


def vggish() -> Any:
    """From (n, 96, 64) patches to embeddings of 128."""
    blocks = _Blocks(0)
    layers = [
        *_convolutions(blocks, (64, 128, 256, 256, 512, 512)),
        keras.layers.MaxPool2D(),
        keras.layers.Flatten(),
        blocks.dense(4096, "fc1_1", "relu"),
        blocks.dense(4096, "fc1_2", "relu"),
        blocks.dense(128, "fc2"),
    ]
    return _chain((96, 64), layers, "vggish")


def compact(classes: int, channels: Sequence[int] = _COMPACT) -> Any:
    """The bundled network: VGGish's convolutions, narrow, a global average and probabilities."""
    blocks = _Blocks(0)
    layers = [
        _centre(),
        *_convolutions(blocks, channels),
        keras.layers.GlobalAveragePooling2D(name="average"),
        blocks.dense(classes, "scores", "softmax"),
    ]
    return _chain((96, 64), layers, "compact")


def trainable_compact(classes: int, width: float, seed: int) -> Any:
    """`compact` as it is trained, with batch normalisation, to logits."""
    blocks = _Blocks(seed)
    layers = [_centre(), keras.layers.Reshape((96, 64, 1))]
    for name, count in zip(_CONVOLUTIONS, _COMPACT, strict=True):
        layers.append(blocks.convolution(_scaled(count, width), name, use_bias=False))
        # Pooling first leaves a quarter to normalise. While the scale is not negative the two
        # commute, so `folded` can put them back in VGGish's order.
        if name in _POOLED:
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
    return _chain((96, 64), layers, "compact")


def folded(trained: Any) -> Any:
    """The `compact` network with the same function as a `trainable_compact` one."""
    weights = []
    for name in _CONVOLUTIONS:
        (kernel,) = trained.get_layer(name).get_weights()
        norm = trained.get_layer(f"{name}_norm")
        gamma, beta, mean, variance = norm.get_weights()
        scale = gamma / np.sqrt(variance + norm.epsilon)
        weights += [kernel * scale, beta - mean * scale]
    model = compact(trained.output_shape[-1], [len(bias) for bias in weights[1::2]])
    model.set_weights(weights + trained.get_layer("logits").get_weights())
    return model


def _centre() -> Any:
    """Brings VGGish's levels, about -4.6 to 3, around the zero that convolutions pad with."""
    return keras.layers.Rescaling(0.5, 0.75)


def head(inputs: int, classes: int, width: float, seed: int) -> Any:
    """The thesis's three dense layers, from (n, inputs) embeddings to logits."""
    blocks = _Blocks(seed)
    layers = [
        keras.layers.ReLU(),
        *(blocks.dense(_scaled(500, width), f"head{number}", "relu") for number in (1, 2, 3)),
        blocks.dropout(0.2),
        blocks.dense(classes, "logits"),
    ]
    return _chain((inputs,), layers, "head")


def joined(base: Any, head: Any) -> Any:
    """One model from patches to logits, which shares the weights of both."""
    return keras.Model(base.input, head(base.output), name=f"{base.name}_head")


def scene(shape: tuple[int, int], classes: int, width: float, seed: int, *, gap: bool) -> Any:
    """Wu and Lee's CNN-GAP or else CNN-FC, to logits. `width` scales every layer."""
    blocks = _Blocks(seed)
    layers = [keras.layers.Reshape((*shape, 1))]
    for number, count in enumerate(_SCENE, 1):
        layers += [
            blocks.convolution(_scaled(count, width), f"conv{number}", use_bias=False),
            keras.layers.BatchNormalization(momentum=0.9),
            keras.layers.ReLU(),
        ]
        if number in ((1, 2, 5) if gap else (1, 2, 3, 5)):
            layers.append(keras.layers.MaxPool2D())
    if gap:
        layers.append(keras.layers.GlobalAveragePooling2D(name="average"))
    else:
        layers.append(keras.layers.Flatten())
        for name in ("fc1", "fc2"):
            layers += [blocks.dense(_scaled(2048, width), name, "relu"), blocks.dropout(0.3)]
    layers.append(blocks.dense(classes, "logits"))
    return _chain(shape, layers, "cnn_gap" if gap else "cnn_fc")


def _convolutions(blocks: _Blocks, channels: Sequence[int]) -> list[Any]:
    """VGGish's layers from a (96, 64) patch to the 12 by 8 grid of its last convolution."""
    layers = [keras.layers.Reshape((96, 64, 1))]
    for name, count in zip(_CONVOLUTIONS, channels, strict=True):
        layers.append(blocks.convolution(count, name, activation="relu"))
        if name in _POOLED:
            layers.append(keras.layers.MaxPool2D())
    return layers


def _chain(shape: Sequence[int], layers: Sequence[Any], name: str) -> Any:
    """The model that applies `layers` in turn to a batch of inputs of that shape."""
    x = inputs = keras.Input(tuple(shape))
    for layer in layers:
        x = layer(x)
    return keras.Model(inputs, x, name=name)


def with_scores(model: Any, link: str) -> Any:
    """`model`, with its logits turned into probabilities by "softmax" or "sigmoid"."""
    scores = keras.layers.Activation(link, name="scores")(model.output)
    return keras.Model(model.input, scores, name=model.name)


def _scaled(channels: int, width: float) -> int:
    """`channels` times `width`, and at least 1."""
    return max(1, round(channels * width))
