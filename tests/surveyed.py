"""Small data sets to survey, and a survey of any size made of synthetic rows."""

import numpy as np
import planted
import pyarrow as pa
import pyarrow.parquet as pq
import soundfile
from planted import SR

import aebano_widgets as aw
from aebano_widgets.study.survey.records import FEATURE, SCHEMA

LENGTH = 20_000
"""One whole patch and a short one."""


def write(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, SR, subtype="FLOAT")
    return path


def bursts(folder, n=3):
    """`n` clips of "burst" and of "other" for `planted.listener`. The last other is a burst."""
    for index in range(n):
        hiss = planted.hiss(LENGTH, index, 0.004)
        burst = hiss + (1 + index) * planted.burst(LENGTH)
        write(folder / "burst" / f"{index}.wav", burst[: planted.ONE_PATCH + 160 * (index + 1)])
        other = burst[: planted.ONE_PATCH] if index == n - 1 else hiss
        write(folder / "other" / f"{index}.wav", other)
    return folder


def network(seed=0, activation="relu", **options):
    """An untrained Keras classifier, which can be saved."""
    from aebano_widgets.models.backends.keras.framework import keras

    keras.utils.set_random_seed(seed)
    layers = keras.layers
    model = keras.Sequential(
        [
            keras.Input((96, 64, 1)),
            layers.Conv2D(4, 3, strides=4, padding="same", activation=activation),
            layers.GlobalAveragePooling2D(),
            layers.Dense(2, activation="softmax"),
        ]
    )
    return planted.listener(model, **options)


def synthetic(folder, clips=10_000, classes=10):
    """A survey of the four methods with 36 random features each, whose rows all name one file."""
    random = np.random.default_rng(0)
    labels = [f"class {n}" for n in range(classes)]
    sound = write(folder / "audio" / "0.wav", planted.hiss(6 * 15_360 + 240))

    def model(x):
        odds = np.exp(x[:, :classes].mean(2))
        return odds / odds.sum(1, keepdims=True)

    classifier = planted.listener(model, labels=labels)
    options = {"methods": range(4), "perturbation": "flatten", "k": 6, "progress": False}
    real = aw.survey(sound.parent, classifier, out=folder / "out", **options)
    seed = pq.read_table(real.out / "results.parquet")
    table = seed.take(np.tile(np.arange(4), clips))
    rows, label = len(table), random.integers(classes, size=clips)
    predicted = np.where(random.random(clips) < 0.8, label, random.integers(classes, size=clips))
    lists = table["features"].combine_chunks()
    columns = dict(zip(FEATURE.names, lists.flatten().flatten(), strict=True))
    for name in ("npir", "npirp"):
        columns[name] = pa.array(np.tanh(random.normal(0.3, 0.8, len(columns[name]))))
    features = pa.StructArray.from_arrays([*columns.values()], fields=list(FEATURE))
    changed = {
        "clip": [f"{n // 4:05}.wav" for n in range(rows)],
        "label": np.array(labels)[label].repeat(4),
        "class": np.array(labels)[predicted].repeat(4),
        "predicted": np.array(labels)[predicted].repeat(4),
        "profile": list(random.normal(0.1, 0.3, (rows, 64)).astype(np.float32)),
        "features": pa.ListArray.from_arrays(lists.offsets, features),
    }
    whole = {name: changed.get(name, table[name]) for name in SCHEMA.names}
    pq.write_table(pa.table(whole, SCHEMA), real.out / "results.parquet")
    return aw.Survey.load(real.out, classifier)


def run(audio, out, classifier=None, **options):
    """A quick survey, by default of `planted.listener`."""
    options = {"methods": [1, 2], "max_features": 4, "progress": False} | options
    return aw.survey(audio, classifier or planted.listener(), out=out, **options)
