"""Wu and Lee's two networks for acoustic scenes."""

from typing import Any

from ..backends.keras.framework import keras
from .blocks import Blocks, chain, scaled

_CHANNELS = (64, 192, 384, 256, 256)


def network(shape: tuple[int, int], classes: int, width: float, seed: int, *, gap: bool) -> Any:
    """CNN-GAP or else CNN-FC, from (n, frames, bands) to logits. `width` scales every layer."""
    blocks = Blocks(seed)
    layers = [keras.layers.Reshape((*shape, 1))]
    for number, count in enumerate(_CHANNELS, 1):
        layers += [
            blocks.convolution(scaled(count, width), f"conv{number}", use_bias=False),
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
            layers += [blocks.dense(scaled(2048, width), name, "relu"), blocks.dropout(0.3)]
    layers.append(blocks.dense(classes, "logits"))
    return chain(shape, layers, "cnn_gap" if gap else "cnn_fc")
