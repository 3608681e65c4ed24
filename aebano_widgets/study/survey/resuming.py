"""Which clips a run still has to do."""

from functools import cache
from pathlib import Path

from ...errors import StorageError
from ..datasets import Dataset, Item
from .records import file_digest, storable
from .store import Store


def remaining(store: Store, data: Dataset) -> list[Item]:
    """The clips that are new, failed last time, or have another label or other bytes.

    Those that only moved keep their results, under their new name and path.
    """
    rows = store.read(["clip", "path", "sha256", "label", "error"]).to_pylist()
    by_name = {row["clip"]: row for row in rows}
    names = {storable(item.name) for item in data}
    by_path = {row["path"]: row for row in rows if row["clip"] not in names}
    # A clip is relabelled by moving it to another class's folder.
    gone = {row["sha256"]: row for path, row in by_path.items() if not Path(path).exists()}
    gone.pop(None, None)
    digest_of = cache(file_digest)
    todo, moved = [], {}
    for item in data:
        name, path = storable(item.name), storable(item.path)
        row = by_name.get(name) or by_path.pop(path, None)
        if row is None and gone:
            row = gone.pop(digest_of(item.path), None)
        if row is None or row["error"] is not None:
            stale = True
        else:
            # A file that is out of reach has not changed, and its results are worth keeping.
            if (digest := digest_of(item.path)) is None:
                continue
            if digest != row["sha256"] and path != row["path"] and Path(row["path"]).exists():
                raise StorageError(
                    f"{store} holds results for another {name!r}, from {row['path']!r}. "
                    "Choose another `out` for this data set."
                )
            label = None if item.label is None else storable(item.label)
            stale = (digest, label) != (row["sha256"], row["label"])
        if stale:
            todo.append(item)
        if row and (name, path) != (row["clip"], row["path"]):
            moved[row["clip"]] = name, path
    store.merge(moved)
    return todo
