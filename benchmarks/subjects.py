"""The clips and models that the speed benchmarks share."""

import os
from pathlib import Path

import numpy as np

import aebano_widgets as aw
from aebano_widgets.audio.recording import open_recording

DATA = Path(os.environ.get("AEBANO_DATA", Path(__file__).parents[2] / "shared" / "data"))
SR = 16_000
PATCHES = {"1 s": 1, "5 s": 5, "60 s": 62}
MODELS = ("esc10", "yamnet", "vggish")
METHODS = ("time_bands", "frequency_bands", "single_patch", "spectrogram", "sounds")


def clip(patches, skip=0):
    """Exactly that many patches of fold 4's steady sounds: silence would cost no model pass."""
    steady = ("chainsaw", "sea_waves", "helicopter", "crackling_fire", "rain")
    items = aw.datasets.load(DATA / "esc10").select(folds=[4], labels=steady)
    sounds = (open_recording(item.path, SR).read(0, 77_040) for item in list(items)[skip::2])
    sounding = [y for y in sounds if np.abs(y.reshape(-1, 240)).max(1).all()]
    return np.resize(np.concatenate(sounding), 240 + patches * 15_360)


def real_clips():
    """Five patches of fold 4's last clip of each class."""
    last = {item.label: item for item in aw.datasets.load(DATA / "esc10").select(folds=[4])}
    return [open_recording(item.path, SR).read(0, 77_040) for item in last.values()]


def bark_in_rain():
    """A minute of rain, with a dog's loudest half second at 40 s, 15 dB above it."""
    data = aw.datasets.load(DATA / "esc10").select(folds=[4])
    rain, dog = (
        open_recording(data.select(labels=[name])[0].path, SR).read(0, 77_040)
        for name in ("rain", "dog")
    )
    bark = dog[np.convolve(dog[::40] ** 2, np.ones(200), "valid").argmax() * 40 :][:8000]
    y = np.resize(rain, 60 * SR) * (0.015 / rain.std())
    y[40 * SR :][:8000] += bark * (0.085 / bark.std())
    return y


def classifier(name):
    if name == "esc10":
        return aw.classifiers.esc10()
    if name == "yamnet":
        return aw.classifiers.yamnet(DATA / "yamnet/yamnet.h5")
    from aebano_widgets.models.backends.keras.framework import keras
    from aebano_widgets.models.zoo import networks

    keras.utils.set_random_seed(0)
    body = networks.vggish()
    model = keras.Model(body.input, keras.layers.Dense(50, "sigmoid")(body.output))
    return aw.Classifier(model, frontend=aw.frontends.VGGISH, name="VGGish, random weights")


def bare(classifier):
    """The model through `tf.function` and nothing else."""
    from aebano_widgets.models.backends.keras.framework import tf

    function = tf.function(
        lambda x: classifier.model(x, training=False),
        input_signature=[tf.TensorSpec([None, 96, 64])],
    )
    return lambda x: function(x).numpy()


def floor(predict, cells, patches):
    """The passes of one explanation: the originals, then 54 at a time."""
    batch = np.repeat(cells[None], 54, axis=0)
    predict(np.repeat(cells[None], patches, axis=0))
    for _ in range(patches):
        predict(batch)
