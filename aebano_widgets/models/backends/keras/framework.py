"""TensorFlow and Keras, imported without their start-up chatter."""

import os

from ..chatter import silenced

__all__ = ["keras", "tf"]

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
with silenced():
    import keras
    import tensorflow as tf

    tf.config.list_physical_devices()
