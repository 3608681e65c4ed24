"""YAMNet, Google's classifier of 521 AudioSet sounds."""

import csv
import os
from pathlib import Path
from typing import Any

from ...audio.frontends import YAMNET
from ..classifier import Classifier
from .download import fetch, wrong_file

WEIGHTS_URL = "https://storage.googleapis.com/audioset/yamnet.h5"
WEIGHTS_SHA256 = "13c3308955bbfaef262f175ac9c40e47b134573a93984f009220dd7cc12a1744"
CLASS_MAP = "yamnet_class_map.csv"
CLASS_MAP_URL = (
    "https://raw.githubusercontent.com/tensorflow/models/"
    f"dfffd623b6be8d1d9744b8e261fbac370d17c46d/research/audioset/yamnet/{CLASS_MAP}"
)
CLASS_MAP_SHA256 = "cdf24d193e196d9e95912a2667051ae203e92a2ba09449218ccb40ef787c6df2"

# (channels, stride) of each separable block.
_BLOCKS = [
    (64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), *[(512, 1)] * 5, (1024, 2), (1024, 1)
]  # fmt: skip


def _architecture() -> Any:
    """Layers are named as in the official file, with "." for the "/" that Keras refuses."""
    from ..backends.keras.framework import keras

    layers = keras.layers

    def unit(x: Any, kind: Any, name: str, *shape: int) -> Any:
        x = kind(*shape, padding="same", use_bias=False, name=name)(x)
        x = layers.BatchNormalization(scale=False, epsilon=1e-4, name=f"{name}.bn")(x)
        return layers.ReLU(name=f"{name}.relu")(x)

    patches = keras.Input((96, 64))
    x = unit(layers.Reshape((96, 64, 1))(patches), layers.Conv2D, "layer1.conv", 32, 3, 2)
    for number, (channels, stride) in enumerate(_BLOCKS, 2):
        x = unit(x, layers.DepthwiseConv2D, f"layer{number}.depthwise_conv", 3, stride)
        x = unit(x, layers.Conv2D, f"layer{number}.pointwise_conv", channels, 1)
    logits = layers.Dense(521, name="logits")(layers.GlobalAveragePooling2D(name="embedding")(x))
    return keras.Model(patches, layers.Activation("sigmoid", name="scores")(logits), name="yamnet")


def network(weights: str | os.PathLike[str] | None = None) -> Any:
    """The Keras model, (n, 96, 64) to sigmoid scores. Its layer "embedding" has 1024 outputs."""
    import h5py

    given = fetch(WEIGHTS_URL, WEIGHTS_SHA256, "yamnet.h5") if weights is None else weights
    path = Path(given).expanduser()
    try:
        with h5py.File(path, "r") as file:
            model = _architecture()
            for layer in model.layers:
                name = layer.name.replace(".", "/")
                for variable in layer.weights:
                    depthwise = name.endswith("depthwise_conv")
                    stored = "depthwise_kernel" if depthwise else variable.name
                    variable.assign(file[f"{name}/{name}/{stored}:0"][()])
    except (OSError, KeyError, ValueError) as error:
        raise wrong_file(path, "YAMNet's yamnet.h5", WEIGHTS_URL) from error
    return model


def backbone(weights: str | os.PathLike[str] | None = None) -> Any:
    """The network as far as its embeddings, to be fine-tuned."""
    from ..backends.keras.framework import keras

    whole = network(weights)
    for layer in whole.layers:
        # Small batches of a few classes would overwrite AudioSet's statistics.
        layer.trainable = not isinstance(layer, keras.layers.BatchNormalization)
    return keras.Model(whole.input, whole.get_layer("embedding").output, name="yamnet")


def yamnet(weights: str | os.PathLike[str] | None = None) -> Classifier:
    """YAMNet, from the official `yamnet.h5` (15 MB), which is downloaded once unless named.

    The class names are read from a `yamnet_class_map.csv` beside `weights`, or else downloaded.
    """
    model = network(weights)
    names = Path(weights).expanduser().with_name(CLASS_MAP) if weights else None
    if not (names and names.is_file()):
        names = fetch(CLASS_MAP_URL, CLASS_MAP_SHA256, CLASS_MAP)
    with names.open(encoding="utf-8-sig", newline="") as table:
        labels = [row["display_name"] for row in csv.DictReader(table)]
    return Classifier(
        model,
        frontend=YAMNET,
        labels=labels,
        background=["Silence"],
        name="YAMNet",
        description="It knows the 521 sounds of AudioSet.",
    )
