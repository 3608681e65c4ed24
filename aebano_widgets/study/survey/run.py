"""`survey`: every clip of a data set that is not done yet, explained into a folder."""

from __future__ import annotations

import os
import warnings
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import Executor
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm.auto import tqdm

from ...engine.engine import or_bundled
from ...engine.methods.sounds import Sounds
from ...engine.options import takes
from ...errors import AudioError, ModelError, SettingError, StorageError
from ...models.classifier import Classifier
from .. import datasets
from ..datasets.dataset import Dataset, Item, listed
from .manifest import OF_READING, OF_SETTINGS, Identity, Manifest, Plan, trial_length
from .records import Row, about, examine, failure, file_digest
from .result import Survey
from .store import Store
from .workers import Workers

if TYPE_CHECKING:
    import pandas as pd

_MERGE_AFTER = 256


@takes(*OF_SETTINGS, *OF_READING)
def survey(
    data: Dataset | str | os.PathLike[str] | pd.DataFrame,
    classifier: Classifier | None = None,
    *,
    out: str | os.PathLike[str],
    methods: str | int | Iterable[str | int] | None = None,
    coi: str | int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
    **options: Any,
) -> Survey:
    """Explain every clip of a data set. After an interruption, the same call goes on.

    A clip that fails is listed in the result's `errors`, and tried again by the next call.
    An option that a later call does not name stays as the survey has it.

    Args:
        data: A data set, or anything that `aw.datasets.load` reads.
        classifier: None is the bundled one.
        out: The folder for the results. It serves one classifier and one set of options.
        methods: One method or several, by name or by the thesis's id. By default "sounds".
        coi: "predicted", the default, for each clip's top class that is not background; "true"
            for its label; or one class for every clip, as a label or an index.
        executor: Any `concurrent.futures.Executor`, whose workers can see `out` and the audio.
        progress: Show a progress bar with the time left.

    Raises:
        StorageError: If `out` holds results from another model or other settings.
    """
    if executor is not None and not isinstance(executor, Executor):
        raise SettingError(
            f"executor must be a concurrent.futures.Executor, not {type(executor).__name__}. "
            "For Dask, pass client.get_executor()."
        )
    data, classifier, store = datasets.load(data), or_bundled(classifier), Store(out)
    kept = store.manifest() if store.begun else None
    manifest = _manifest(data, classifier, options | {"methods": methods, "coi": coi}, store, kept)
    with store.locked():
        store.begin(manifest)
        todo = _remaining(store, data, len(manifest.plan.methods))
        workers = Workers(executor, store, classifier)
        if workers.obstacle and todo:
            message = f"The survey runs serially, in this process. {workers.obstacle}"
            warnings.warn(message, stacklevel=2)
        results = workers.map(partial(examine, plan=manifest.plan), todo, failure)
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
        result = Survey(store, classifier)
        if Sounds.name in result.methods:
            # Now, so that a reopened survey has them without the model or the audio.
            # What fails here is tried again, and raised, by `shortcuts`.
            with suppress(AudioError, ModelError):
                result.confirm(workers, progress)
    if failed:
        warnings.warn(
            f"{len(failed)} of {len(data)} clips failed; the survey's `errors` lists them."
            + listed(failed),
            stacklevel=2,
        )
    return result


def _manifest(
    data: Dataset, classifier: Classifier, asked: Row, store: Store, kept: Manifest | None
) -> Manifest:
    """That of a new survey, or the `kept` one if the call agrees with it."""
    if kept is None:
        samples, edges = trial_length(classifier, data), classifier.frontend.edges_hz.tolist()
        plan = Plan.of(classifier, data, samples, asked, None)
        identity = Identity.of(classifier, samples)
        return Manifest(data.name, classifier.name, classifier.labels, edges, plan, identity)
    if difference := kept.identity.difference(classifier):
        raise StorageError(
            f"{store} holds a survey of another model ({kept.classifier!r}), with other "
            f"{difference}. Choose another `out`."
        )
    plan = Plan.of(classifier, data, kept.identity.samples, asked, kept.plan)
    if difference := kept.plan.difference(plan):
        raise StorageError(
            f"{store} holds a survey with other settings: {difference}. "
            "Leave those out of the call to keep them, or choose another `out`."
        )
    return kept


def _remaining(store: Store, data: Dataset, methods: int) -> list[Item]:
    """The clips that are new, failed last time, lack a row, or have another label or sound.

    Those that only moved keep their results, under their new name and path.
    """

    def part(row: Row, whole: str) -> tuple[Any, ...]:
        return row[whole], row["start"], row["end"]

    rows = store.read(["clip", "path", "start", "end", "sha256", "label", "error"]).to_pylist()
    by_name, counts = {row["clip"]: row for row in rows}, Counter(row["clip"] for row in rows)
    wanted = [(item, about(item)) for item in data]
    names = {new["clip"] for _, new in wanted}
    by_path = {part(row, "path"): row for row in rows if row["clip"] not in names}
    # A clip is relabelled by moving it to another class's folder.
    gone = {
        part(row, "sha256"): row
        for row in by_path.values()
        if row["sha256"] and not Path(row["path"]).exists()
    }
    todo, moved = [], {}
    for item, new in wanted:
        row = by_name.get(new["clip"]) or by_path.pop(part(new, "path"), None)
        if row is None and gone:
            row = gone.pop(part(new | {"sha256": file_digest(item.path)}, "sha256"), None)
        if row is None or row["error"] is not None or counts[row["clip"]] != methods:
            stale = True
        else:
            # A file that is out of reach has not changed, and its results are worth keeping.
            if (digest := file_digest(item.path)) is None:
                continue
            if (
                digest != row["sha256"]
                and new["path"] != row["path"]
                and Path(row["path"]).exists()
            ):
                raise StorageError(
                    f"{store} holds results for another {new['clip']!r}, from {row['path']!r}. "
                    "Choose another `out` for this data set."
                )
            same = part(new | {"sha256": digest}, "sha256") == part(row, "sha256")
            stale = not same or new["label"] != row["label"]
        if stale:
            todo.append(item)
        if row and (new["clip"], new["path"]) != (row["clip"], row["path"]):
            moved[row["clip"]] = new["clip"], new["path"]
    store.merge(moved)
    return todo
