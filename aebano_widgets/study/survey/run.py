"""`survey`: every clip of a data set, explained into a folder."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable
from concurrent.futures import Executor
from contextlib import closing
from typing import TYPE_CHECKING

from tqdm.auto import tqdm

from ...engine.engine import or_bundled
from ...engine.methods import DEFAULT_METHOD
from ...errors import AebanoError, SettingError, StorageError, whole
from ...models import steps, storage
from ...models.classifier import Classifier
from .. import datasets
from ..datasets.dataset import Dataset, listed
from .identity import Identity
from .plan import PREDICTED, make_plan, trial_length
from .records import examine
from .result import Survey
from .resuming import remaining
from .store import Manifest, Store
from .workers import distribute

if TYPE_CHECKING:
    import pandas as pd

_MERGE_AFTER = 256


def survey(
    data: Dataset | str | os.PathLike[str] | pd.DataFrame,
    classifier: Classifier | None = None,
    *,
    out: str | os.PathLike[str],
    methods: str | int | Iterable[str | int] = DEFAULT_METHOD,
    coi: str | int | None = PREDICTED,
    perturbation: str | None = None,
    max_features: int = 10,
    k: int | None = None,
    repeats: int = 1,
    seed: int = 0,
    layer: str | None = None,
    tail: str = "cover",
    channel: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> Survey:
    """Explain every clip of a data set. After an interruption, the same call goes on.

    A clip that fails is listed in the result's `errors`, and tried again by the next call.
    The options that are not described here are those of `aw.explain`.

    Args:
        data: A data set, or anything that `aw.datasets.load` reads.
        classifier: None is the bundled one.
        out: The folder for the results. It serves one classifier and one set of options.
        methods: One method or several, by name or by the thesis's id.
        coi: "predicted" for each clip's top class that is not background, "true" for its label,
            or one class for every clip, as a label or an index.
        executor: Any `concurrent.futures.Executor`, whose workers can see `out` and the audio.
            A classifier that cannot be saved runs in this process instead.
        progress: Show a progress bar with the time left.

    Raises:
        StorageError: If `out` holds results from another model or other settings.
    """
    if executor is not None and not isinstance(executor, Executor):
        raise SettingError(
            f"executor must be a concurrent.futures.Executor, not {type(executor).__name__}. "
            "For Dask, pass client.get_executor()."
        )
    channel = None if channel is None else whole("channel", channel, 0)
    data, classifier, store = datasets.load(data), or_bundled(classifier), Store(out)
    samples = store.manifest().identity.samples if store.begun else None
    if samples is None or classifier.frontend.frames:
        samples = trial_length(classifier, data)
    request = {
        "perturbation": perturbation,
        "max_features": max_features,
        "k": k,
        "repeats": repeats,
        "seed": seed,
        "layer": layer,
    }
    plan = make_plan(classifier, data, samples, methods, coi, tail, channel, request)
    edges, identity = classifier.frontend.edges_hz.tolist(), Identity.of(classifier, samples)

    with store.locked():
        _join(store, Manifest(data.name, classifier.name, classifier.labels, edges, plan, identity))
        todo = remaining(store, data)
        unsaved = _save(classifier, store)
        if executor and unsaved and todo:
            warnings.warn(f"The survey runs serially, in this process. {unsaved}", stacklevel=2)
        results = (
            distribute(executor, store, todo)
            if executor and not unsaved
            else (examine(item, classifier, plan) for item in todo)
        )
        done, pending, failed = len(data) - len(todo), 0, {}
        bar = tqdm(desc="Surveying", total=len(data), initial=done, unit="clip", smoothing=0.05,
                   disable=not progress)  # fmt: skip
        with closing(results), bar:
            for rows in results:
                store.add(rows)
                done, pending = done + 1, pending + 1
                # A merge rewrites everything, so they grow rarer as the survey grows.
                if pending >= max(_MERGE_AFTER, done // 8):
                    store.merge()
                    pending = 0
                if "error" in rows[0]:
                    failed[rows[0]["clip"]] = rows[0]["error"]
                    bar.set_postfix(failed=len(failed), refresh=False)
                bar.update()
        store.merge()
    if failed:
        warnings.warn(
            f"{len(failed)} of {len(data)} clips failed; the survey's `errors` lists them."
            + listed(failed),
            stacklevel=2,
        )
    return Survey(store, classifier)


def _join(store: Store, asked: Manifest) -> None:
    """Begin the survey, or make sure that the one in the folder is the same."""
    if not store.begun:
        return store.begin(asked)
    kept = store.manifest()
    if difference := kept.identity.difference(asked.identity):
        raise StorageError(
            f"{store} holds a survey of another model ({kept.classifier!r}), with other "
            f"{difference}. Choose another `out`."
        )
    if difference := kept.plan.difference(asked.plan):
        raise StorageError(
            f"{store} holds a survey with other settings: {difference}. "
            "Use the same ones, or choose another `out`."
        )


def _save(classifier: Classifier, store: Store) -> str | None:
    """Put the classifier where workers and later views find it, or say why that cannot be."""
    if steps.to_json(classifier.prepare) is None:
        return "The classifier's `prepare` is a function, which cannot be saved for workers."
    try:
        if not (store.classifier / storage.MANIFEST).exists():
            classifier.save(store.classifier)
    except AebanoError as error:
        return str(error)
    return None
