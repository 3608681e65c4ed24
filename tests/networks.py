"""Every kind of model that users bring, each built to detect the planted burst."""

import numpy as np
import planted
from scipy import fft

import aebano_widgets as aw
from aebano_widgets.models.backends.keras.framework import keras

layers, ops, steps = keras.layers, keras.ops, aw.steps


def detector(kind=layers.Conv2D, threshold=0.0, **options):
    """Four channels that rise with the local level; only the burst is above 0."""
    mean = keras.initializers.Constant(1 / 9)
    kernels = {"kernel_initializer": mean}
    if kind is layers.SeparableConv2D:
        kernels = {"depthwise_initializer": mean, "pointwise_initializer": "ones"}
    bias = keras.initializers.Constant(-threshold - np.array([0, 0.2, 0.4, 0.6]))
    return kind(4, 3, padding="same", bias_initializer=bias, **kernels, **options)


def mixer(kind=layers.Conv2D, **options):
    return kind(4, 1, kernel_initializer=keras.initializers.Constant(0.25), **options)


def head(activation="softmax", bias=-2.0, gain=30.0):
    """Class 0 rises with every channel."""
    return layers.Dense(
        2,
        activation,
        kernel_initializer=keras.initializers.Constant(np.array([gain, 0.0])),
        bias_initializer=keras.initializers.Constant(np.array([bias, 0])),
    )


def trunk(**options):
    return [detector(activation="relu", **options), layers.MaxPool2D(), mixer(activation="relu")]


def sequential(shape=(96, 64, 1), before=(), body=None, last=None):
    average = layers.GlobalAveragePooling2D()
    return keras.Sequential(
        [keras.Input(shape), *before, *(body or trunk()), average, last or head()]
    )


def functional():
    given = keras.Input((96, 64))
    x = layers.ReLU()(layers.BatchNormalization()(detector()(layers.Reshape((96, 64, 1))(given))))
    x = layers.ReLU()(x + mixer()(layers.Dropout(0.5)(x)))
    x = layers.Dropout(0.5)(layers.GlobalAveragePooling2D()(layers.MaxPool2D()(x)))
    return keras.Model([given], layers.Softmax()(head(None, gain=15)(x)))


def nested():
    backbone = keras.Sequential([keras.Input((96, 64, 1)), *trunk(name="first")], name="backbone")
    given = keras.Input((96, 64, 1))
    return keras.Model(given, head()(layers.GlobalAveragePooling2D()(backbone(given))))


class Subclassed(keras.Model):
    def __init__(self):
        super().__init__()
        self.convolutions, self.dense = [detector(), mixer()], head(None)

    def call(self, x):
        x = x[..., None]
        for convolution in self.convolutions:
            x = ops.relu(convolution(x))
        return ops.softmax(self.dense(ops.mean(x, axis=(1, 2))))


def subclassed():
    model = Subclassed()
    model(np.zeros((1, 96, 64), np.float32))
    return model


def reloaded(folder):
    nested().save(folder / "model.keras")
    return keras.saving.load_model(folder / "model.keras")


def over_time(reader, threshold):
    """Conv1D over frames, whose four channels read (features,) weights `reader`."""
    kernel = keras.initializers.Constant(np.tile(reader[None, :, None], (1, 1, 4)))
    bias = keras.initializers.Constant(-threshold)
    first = layers.Conv1D(4, 1, activation="relu", kernel_initializer=kernel, bias_initializer=bias)
    body = [first, layers.MaxPool1D(), mixer(layers.Conv1D, activation="relu")]
    average = layers.GlobalAveragePooling1D()
    return keras.Sequential([keras.Input((96, len(reader))), *body, average, head(gain=4)])


PLANTED_BANDS = planted.cells()[:, planted.FRAMES.start] / 10


def mfcc_image():
    """Conv2D on MFCC, whose kernel spans the coefficients and reads the planted bands."""
    reader = fft.dct(PLANTED_BANDS, norm="ortho")[:31]
    kernel = keras.initializers.Constant(np.tile(reader[None, :, None, None], (1, 1, 1, 4)))
    first = layers.Conv2D(4, (1, 31), activation="relu", kernel_initializer=kernel)
    return sequential((96, 32, 1), body=[first, mixer(activation="relu")], last=head(gain=4))


def shrinking():
    """Passes its input on, less a border of 10 by 8 cells of the patch."""
    centre = np.zeros((11, 9, 4, 4))
    centre[5, 4] = np.eye(4)
    return [layers.Conv2D(4, (11, 9), kernel_initializer=keras.initializers.Constant(centre))]


def half_precision():
    keras.config.set_dtype_policy("mixed_float16")
    try:
        return sequential()
    finally:
        keras.config.set_dtype_policy("float32")


def channels_first():
    first = {"data_format": "channels_first"}
    average = layers.GlobalAveragePooling2D(**first)
    body = [detector(activation="relu", **first), mixer(activation="relu", **first)]
    return keras.Sequential([keras.Input((1, 96, 64)), *body, average, head()])


def keras_kinds(folder):
    """Name to a function that builds the classifier."""
    wrap = planted.listener
    square = aw.frontends.AudioSetMel(log_offset=0.01, frames=64)
    whole_clip = aw.frontends.AudioSetMel(log_offset=0.01, frames=None)
    separable = [detector(layers.SeparableConv2D, activation="relu"), mixer(activation="relu")]
    midway = [*trunk(), layers.Permute((2, 1, 3)), mixer(activation="relu")]
    return {
        "functional": lambda: wrap(functional()),
        "sequential": lambda: wrap(sequential()),
        "nested": lambda: wrap(nested()),
        "subclassed": lambda: wrap(subclassed()),
        "reloaded": lambda: wrap(reloaded(folder), layers=["first"]),
        "separable": lambda: wrap(sequential(body=separable)),
        "frequency first": lambda: wrap(sequential((64, 96, 1))),
        "channels first": lambda: wrap(channels_first()),
        "flipped": lambda: wrap(sequential(), prepare=lambda x: x[:, :, ::-1]),
        "square, transposed": lambda: wrap(
            sequential((64, 64, 1)), frontend=square, prepare=["transpose"]
        ),
        "transposed midway": lambda: wrap(sequential(body=midway)),
        "resized inside": lambda: wrap(
            sequential(before=[layers.Permute((2, 1, 3)), layers.Resizing(80, 80)]), prepare="flip"
        ),
        "padded": lambda: wrap(sequential((174, 80, 1)), prepare=[steps.Pad(174, 80)]),
        "normalised per frame": lambda: wrap(
            sequential(body=trunk(threshold=2), last=head(gain=40)),
            prepare=lambda x: x - x.mean(2, keepdims=True),
        ),
        "saturated": lambda: wrap(sequential(last=head(bias=20))),
        "logits": lambda: wrap(sequential(last=head(None)), activation="softmax"),
        "multi-label": lambda: wrap(sequential(last=head("sigmoid"))),
        "binary": lambda: wrap(
            sequential(last=layers.Dense(1, "sigmoid", kernel_initializer=minus(30))),
            labels=["burst", "other"],
        ),
        "whole clip": lambda: wrap(
            sequential((None, 64, 1)),
            frontend=whole_clip,
        ),
        "unpadded": lambda: wrap(
            sequential(body=[*trunk(), *shrinking(), mixer(activation="relu")])
        ),
        "cropped midway": lambda: wrap(
            sequential(
                body=[*trunk(), layers.Cropping2D(((1, 12), (12, 0))), mixer(activation="relu")]
            )
        ),
        "half precision": lambda: wrap(half_precision()),
        "start of a long clip": lambda: wrap(
            sequential((36, 64, 1)), frontend=whole_clip, prepare=[steps.Pad(36)]
        ),
        "conv1d": lambda: wrap(over_time(PLANTED_BANDS, 0)),
        "mfcc": lambda: wrap(mfcc_image(), prepare=[steps.MFCC(32)]),
    }


def minus(gain):
    return keras.initializers.Constant(-gain)
