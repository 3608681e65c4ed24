"""VGGish, Google's embedding of 128 numbers for a patch."""

import os
from pathlib import Path
from typing import Any

from ..backends.keras.framework import tf
from . import networks
from .download import fetch, wrong_file

CHECKPOINT_URL = "https://storage.googleapis.com/audioset/vggish_model.ckpt"
CHECKPOINT_SHA256 = "0962b1914e3e053922d957c45bc84a78c985765641dc6bceeeb3a7d8dfecfdf6"


def network(weights: str | os.PathLike[str] | None = None) -> Any:
    """The Keras model, (n, 96, 64) to (n, 128), from the official `vggish_model.ckpt`.

    That file (290 MB) is downloaded once, unless `weights` names it.
    """
    given = weights or fetch(CHECKPOINT_URL, CHECKPOINT_SHA256, "vggish_model.ckpt")
    path = Path(given).expanduser().absolute()
    try:
        checkpoint = tf.train.load_checkpoint(str(path))
        model = networks.vggish()
        for layer in model.layers:
            group, nested, _ = layer.name.partition("_")
            scope = f"vggish/{group}/{layer.name}" if nested else f"vggish/{group}"
            for variable, stored in zip(layer.weights, ("weights", "biases"), strict=False):
                variable.assign(checkpoint.get_tensor(f"{scope}/{stored}"))
    except (tf.errors.OpError, RuntimeError, ValueError) as error:
        raise wrong_file(path, "VGGish's checkpoint", CHECKPOINT_URL) from error
    return model
