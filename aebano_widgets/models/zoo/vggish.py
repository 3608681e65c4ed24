"""VGGish, Google's embedding of 128 numbers for a patch."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..backends.keras.framework import keras, tf
from .blocks import Blocks, chain
from .download import fetch, wrong_file

CHECKPOINT_URL = "https://storage.googleapis.com/audioset/vggish_model.ckpt"
CHECKPOINT_SHA256 = "0962b1914e3e053922d957c45bc84a78c985765641dc6bceeeb3a7d8dfecfdf6"

CONVOLUTIONS = ("conv1", "conv2", "conv3_1", "conv3_2", "conv4_1", "conv4_2")
POOLED = ("conv1", "conv2", "conv3_2")


def convolutions(blocks: Blocks, channels: Sequence[int]) -> list[Any]:
    """VGGish's layers from a (96, 64) patch to the 12 by 8 grid of its last convolution."""
    layers = [keras.layers.Reshape((96, 64, 1))]
    for name, count in zip(CONVOLUTIONS, channels, strict=True):
        layers.append(blocks.convolution(count, name, activation="relu"))
        if name in POOLED:
            layers.append(keras.layers.MaxPool2D())
    return layers


def network(weights: str | os.PathLike[str] | None = None) -> Any:
    """The Keras model, (n, 96, 64) to (n, 128), from the official `vggish_model.ckpt`.

    That file (290 MB) is downloaded once, unless `weights` names it.
    """
    given = weights or fetch(CHECKPOINT_URL, CHECKPOINT_SHA256, "vggish_model.ckpt")
    path = Path(given).expanduser().absolute()
    try:
        checkpoint = tf.train.load_checkpoint(str(path))
        model = _architecture()
        for layer in model.layers:
            group, nested, _ = layer.name.partition("_")
            scope = f"vggish/{group}/{layer.name}" if nested else f"vggish/{group}"
            for variable, stored in zip(layer.weights, ("weights", "biases"), strict=False):
                variable.assign(checkpoint.get_tensor(f"{scope}/{stored}"))
    except (tf.errors.OpError, RuntimeError, ValueError) as error:
        raise wrong_file(path, "VGGish's checkpoint", CHECKPOINT_URL) from error
    return model


def _architecture() -> Any:
    blocks = Blocks(0)
    layers = [
        *convolutions(blocks, (64, 128, 256, 256, 512, 512)),
        keras.layers.MaxPool2D(),
        keras.layers.Flatten(),
        blocks.dense(4096, "fc1_1", "relu"),
        blocks.dense(4096, "fc1_2", "relu"),
        blocks.dense(128, "fc2"),
    ]
    return chain((96, 64), layers, "vggish")
