"""`train`: from a data set to a classifier and a report on it."""

from __future__ import annotations

import hashlib
import json
import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from ...errors import DataError, StorageError
from ...models import outputs, steps
from ...models.classifier import Classifier
from ...models.zoo.compact import BACKGROUND
from ...models.zoo.download import cache_folder
from .. import datasets
from ..datasets.dataset import UNUSED, Dataset, Folds, listed
from . import corpus, recipes, splits
from .checkpoints import Checkpoints
from .report import PREDICTIONS, Report

if TYPE_CHECKING:
    from .fit import Fit


@dataclass(frozen=True)
class Run:
    """What `train` returns."""

    classifier: Classifier
    report: Report


def train(
    data: Dataset | str | os.PathLike[str] | pd.DataFrame,
    architecture: str = "yamnet_head",
    *,
    test: Folds | None = "auto",
    validation: Folds | None = "auto",
    cross_validate: bool | Literal["only"] = False,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    width: float = 1.0,
    weights: str | os.PathLike[str] | None = None,
    fine_tune: bool = False,
    enhance: str | None = None,
    augment: bool | None = None,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> Run:
    """Train a classifier, and measure it on recordings that it has not heard.

    After an interruption, the same call goes on from the last whole epoch.

    Args:
        data: A data set, or anything that `aw.datasets.load` reads.
        architecture: "yamnet_head" or "vggish_head" (the thesis's), "cnn_fc" or "cnn_gap" (the
            poster's), or "compact" (the bundled classifier's).
        test: The fold or folds to report on, or None to train on everything. By default the
            one named "test", or else the last that is not named "train". Data with no folds, or
            only one, is dealt into five.
        validation: Folds that choose the epoch to keep. By default one named "validation" or
            "val"; with none, the last epoch is kept.
        cross_validate: Report on each fold in turn, then train the classifier on all of them.
            "only" spares that last fit, and returns the classifier of the last turn.
        epochs, batch_size, learning_rate: In place of the architecture's own.
        width: A factor on the size of every layer that starts untrained.
        weights: The heads' `yamnet.h5` or `vggish_model.ckpt`, which is otherwise downloaded.
        fine_tune: Train a head's backbone too.
        enhance: "dog", "sobel" or "median", for the poster's networks.
        augment: False trains "compact" on the patches as they are, with no "background" class.
        out: A folder for the checkpoints, `classifier/` and `report.json`. Without it the
            checkpoints are kept in the cache until the run ends.
    """
    recipe = recipes.choose(
        architecture,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        width=width,
        weights=weights,
        fine_tune=fine_tune,
        enhance=enhance,
        augment=augment,
        seed=seed,
    )
    data = datasets.load(data)
    data = replace(data, items=tuple(item for item in data if item.fold != UNUSED))
    known = _labels(data)
    labels = [*known, BACKGROUND] if recipe.augment and BACKGROUND not in known else known
    plans = splits.plan(data, test, validation, cross_validate)
    folder = _claim(out)

    # TensorFlow loads only once the request is known to be sound.
    from .fit import CURVES, Fit, Networks

    networks = Networks(recipe, weights)
    bar = partial(tqdm, disable=not progress)
    edge = [steps.Edge(recipe.enhance)] if recipe.enhance else []
    read = corpus.read(bar(data, "Reading", unit="clip"), recipe.frontend, edge)
    divided = splits.divide(data, read.examples, plans, recipe.seed)
    _warn(read, divided[-1], known)

    settings = {name: value for name, value in vars(recipe).items() if name != "frontend"}
    identity = settings | {
        "weights": networks.digest,
        "clips": _digest([labels, [(e.digest, e.label) for e in read.examples]]),
        "splits": _digest([split.roles() for split in divided]),
    }
    kept = folder / "checkpoints" if folder else cache_folder() / "training" / _digest(identity)
    checkpoints = Checkpoints(kept, identity)
    inputs = networks.inputs(
        read.patches, checkpoints, partial(bar, desc="Embedding", unit="batch")
    )

    predictions, curves = [], []
    for number, split in enumerate(divided, 1):
        model = networks.fresh(len(labels))
        fit = Fit(recipe, split, model, inputs, labels)
        fit.run(
            checkpoints, f"fit-{number}", len(known), partial(bar, desc=split.name.capitalize())
        )
        predictions += _predictions(fit, split, known)
        curves += [(split.name, epoch, *point) for epoch, point in enumerate(fit.curves, 1)]

    classifier = Classifier(
        networks.finished(model),
        frontend=recipe.frontend,
        labels=labels,
        prepare=[*edge, *fit.prepare],
        background=[BACKGROUND] if recipe.augment else [],
        name=" ".join(filter(None, [architecture, recipe.enhance])),
        description=f"It knows the {len(known)} classes of {data.name}.",
    )
    roles = [(split.name, *role) for split in divided for role in split.roles()]
    report = Report(
        settings,
        known,
        pd.DataFrame(predictions, columns=PREDICTIONS),
        pd.DataFrame(curves, columns=["fit", "epoch", *CURVES]),
        pd.DataFrame(roles, columns=["fit", "clip", "role"]),
        read.unreadable,
    )
    if folder:
        classifier.save(folder / "classifier")
        report.save(folder / "report.json")
    else:
        checkpoints.discard()
    return Run(classifier, report)


def _labels(data: Dataset) -> list[str]:
    if len(data.labels) < 2:
        raise DataError(
            f"Training needs two classes or more, and {data.name!r} has {data.labels or 'none'}. "
            "Put the clips in a folder for each class, or load a table of path and label."
        )
    if bare := [item.name for item in data if item.label is None]:
        raise DataError(
            f"{len(bare)} of the clips have no label, such as {bare[0]!r}. Label them, or leave "
            "them out with data.select(labels=data.labels)."
        )
    return data.labels


def _claim(out: str | os.PathLike[str] | None) -> Path | None:
    """The output folder, unless finishing the run would replace something in it."""
    if out is None:
        return None
    folder = Path(out).expanduser()
    taken = [name for name in ("classifier", "report.json") if (folder / name).exists()]
    if taken and not (folder / "checkpoints" / "run.json").exists():
        raise StorageError(f"{str(folder)!r} already holds {taken[0]!r}. Choose another `out`.")
    return folder


def _warn(read: corpus.Corpus, final: splits.Split, labels: Iterable[str]) -> None:
    if read.notes:
        warnings.warn(
            f"{len(read.notes)} of the clips are used with a caveat.{listed(read.notes)}",
            stacklevel=3,
        )
    if unreadable := read.unreadable:
        warnings.warn(
            f"Training without {len(unreadable)} of the clips, which cannot be read; the report's "
            f"`unreadable` lists them.{listed(unreadable)}",
            stacklevel=3,
        )
    if unseen := sorted(set(labels) - {example.label for example in final.train}):
        warnings.warn(
            f"No clip of {', '.join(map(repr, unseen))} is left to train on. Add recordings, or "
            "hold out other folds.",
            stacklevel=3,
        )


def _predictions(fit: Fit, split: splits.Split, known: list[str]) -> list[tuple[Any, ...]]:
    """A row of `PREDICTIONS` for each test clip, choosing among the data set's own labels."""
    rows = []
    for example in split.test:
        windows = fit.scores(example)
        patches = windows.probabilities[:, : len(known)]
        scores = outputs.pool(windows, example.weights, "mean").probabilities[: len(known)]
        right = int(np.sum(patches.argmax(1) == known.index(example.label)))
        verdict = (known[scores.argmax()], scores.max(), len(patches), right)
        rows.append((split.name, example.item.name, example.label, *verdict))
    return rows


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]
