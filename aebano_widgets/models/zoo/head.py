"""The thesis's classifier: three dense layers on the embedding of VGGish or YAMNet."""

import os
from typing import Any

from ..backends.keras.framework import keras
from . import vggish, yamnet
from .blocks import Blocks, chain, scaled


def backbone(name: str, weights: str | os.PathLike[str] | None) -> Any:
    """The network "vggish" or "yamnet", from (n, 96, 64) patches to their embeddings."""
    if name == "vggish":
        return vggish.network(weights)
    whole = yamnet.network(weights)
    for layer in whole.layers:
        # Small batches of a few classes would overwrite AudioSet's statistics when fine-tuning.
        layer.trainable = not isinstance(layer, keras.layers.BatchNormalization)
    return keras.Model(whole.input, whole.get_layer("embedding").output, name=name)


def network(inputs: int, classes: int, width: float, seed: int) -> Any:
    """The head alone, from (n, inputs) embeddings to logits."""
    blocks = Blocks(seed)
    layers = [
        keras.layers.ReLU(),
        *(blocks.dense(scaled(500, width), f"head{number}", "relu") for number in (1, 2, 3)),
        blocks.dropout(0.2),
        blocks.dense(classes, "logits"),
    ]
    return chain((inputs,), layers, "head")


def joined(base: Any, head: Any) -> Any:
    """One model from patches to logits, which shares the weights of both."""
    return keras.Model(base.input, head(base.output), name=f"{base.name}_head")
