"""A survey's folder, which is whole wherever a run is killed.

Each finished clip becomes one file in `pending/` at once. From time to time those are merged into
`results.parquet`; until then, a pending file overrules what that holds for its clip.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import pyarrow as pa
import pyarrow.parquet as pq

from ...errors import AebanoError, StorageError, check_format
from ...files import atomic
from ...models import steps, storage
from ...models.classifier import Classifier
from .manifest import FORMAT, Manifest
from .records import SCHEMA, SINCE_FORMAT_2, Row

_STAMPED = SCHEMA.with_metadata({"aebano_survey_format": str(FORMAT)})
_GROUP_ROWS = 1024


class Store:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).expanduser().absolute()
        self._classifier = self.folder / "classifier"
        self._manifest = self.folder / "survey.json"
        self._results = self.folder / "results.parquet"
        self._shortcuts = self.folder / "shortcuts.json"
        self._pending = self.folder / "pending"

    def __str__(self) -> str:
        return repr(str(self.folder))

    @property
    def begun(self) -> bool:
        return self._manifest.exists()

    def manifest(self) -> Manifest:
        try:
            saved = json.loads(self._manifest.read_text(encoding="utf-8"))
            check_format(self.folder, saved["format"], FORMAT)
            return Manifest.from_json(saved)
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise StorageError(
                f"{self} is not a survey: it has no readable survey.json."
            ) from error

    def begin(self, manifest: Manifest) -> None:
        """Write the manifest, in today's format, unless the folder holds something else."""
        if self.begun and self.manifest() != manifest:
            raise StorageError(f"Another survey has just begun in {self}. Choose another `out`.")
        for path in (self._classifier, self._results, self._pending, self._shortcuts):
            if path.exists() and not self.begun:
                raise StorageError(
                    f"{self} holds {path.name!r} and is not a survey. Choose another `out`."
                )
        with atomic(self._manifest) as path:
            path.write_text(manifest.to_json(), encoding="utf-8")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """One run at a time. The lock ends with the process that took it."""
        with ExitStack() as stack:
            try:
                self.folder.mkdir(parents=True, exist_ok=True)
                stack.enter_context(filelock.FileLock(self.folder / ".lock", timeout=0))
            except filelock.Timeout as error:
                raise StorageError(
                    f"Cannot lock {self}, as another survey is running there. Wait for it or stop "
                    "it; Survey.load shows what it has done so far."
                ) from error
            except OSError as error:
                raise StorageError(f"Cannot write in {self}: {error}.") from error
            yield

    @property
    def has_classifier(self) -> bool:
        return (self._classifier / storage.MANIFEST).exists()

    def save(self, classifier: Classifier) -> bool:
        """Put the classifier where workers and later views find it. False if that cannot be."""
        # A `prepare` that is a function would have to be passed again.
        if not self.has_classifier and steps.to_json(classifier.prepare) is not None:
            with suppress(AebanoError):
                classifier.save(self._classifier)
        return self.has_classifier

    def saved_classifier(self) -> Classifier:
        """The one that `save` wrote, if it is still the one that was surveyed."""
        classifier = Classifier.load(self._classifier)
        if difference := self.manifest().identity.difference(classifier):
            raise StorageError(
                f"The classifier in {self} is not the one that was surveyed: it has other "
                f"{difference}. Delete that folder's `classifier`, and pass the right one."
            )
        return classifier

    def shortcuts(self, key: str) -> list[Row] | None:
        """Those that were kept under that key, if any."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            return list(json.loads(self._shortcuts.read_text(encoding="utf-8"))[key])
        return None

    def keep_shortcuts(self, key: str, found: list[Row]) -> None:
        # They can be found again, so a folder that is read-only is no fault.
        with suppress(StorageError), atomic(self._shortcuts) as path:
            path.write_text(json.dumps({key: found}), encoding="utf-8")

    def add(self, rows: Sequence[Row]) -> None:
        """Keep one clip's rows, in place of any that it had."""
        name = hashlib.sha256(rows[0]["clip"].encode()).hexdigest()[:32]
        self._pending.mkdir(exist_ok=True)
        with atomic(self._pending / f"{name}.parquet") as path:
            pq.write_table(pa.Table.from_pylist(rows, _STAMPED), path)

    def read(self, columns: list[str] | None = None) -> Any:
        """An Arrow table of the rows, in no particular order. A run may be under way."""
        empty = SCHEMA.empty_table().select(columns or SCHEMA.names)
        return pa.concat_tables([empty, *self._tables(columns)])

    def merge(self, moved: Mapping[str, tuple[str, str]] | None = None) -> None:
        """Fold the pending clips in. `moved` gives a new name and path for some clips."""
        pending = list(self._pending.glob("*.parquet"))
        if not (pending or moved):
            return
        with atomic(self._results) as path:
            with pq.ParquetWriter(path, _STAMPED, compression="zstd") as writer:
                for table in self._tables(None):
                    writer.write_table(_relocated(table, moved) if moved else table)
            # The pending files are about to go, so this must outlast a power cut.
            with path.open("r+b") as file:
                os.fsync(file.fileno())
        for path in pending:
            path.unlink()
        with suppress(OSError):
            self._pending.rmdir()
        # Arrow's allocator would keep what the merge used.
        pa.default_memory_pool().release_unused()

    def _tables(self, columns: list[str] | None) -> Iterator[Any]:
        # Pending files come first: one that a merge takes away meanwhile is then in the results.
        newer: set[str] = set()
        group: list[Any] = []
        for path in sorted(self._pending.glob("[!.]*.parquet")):
            # One that a power cut left unreadable is a clip that is not done.
            with suppress(OSError, pa.ArrowException), pq.ParquetFile(path) as file:
                group.append(_conformed(file.read(columns, use_threads=False), columns))
                newer.add(group[-1]["clip"][0].as_py())
            if len(group) * 4 >= _GROUP_ROWS:
                yield pa.concat_tables(group)
                group = []
        if group:
            yield pa.concat_tables(group)
        if not self._results.exists():
            return
        try:
            with pq.ParquetFile(self._results, pre_buffer=False) as file:
                for batch in file.iter_batches(_GROUP_ROWS, columns=columns, use_threads=False):
                    table = _conformed(pa.Table.from_batches([batch]), columns)
                    current = [clip not in newer for clip in table["clip"].to_pylist()]
                    yield table if all(current) else table.filter(current)
        except (OSError, pa.ArrowException) as error:
            raise StorageError(
                f"results.parquet in {self} is damaged. Restore it, or delete it to have its clips "
                f"surveyed again. {error}"
            ) from error


def _conformed(table: Any, columns: list[str] | None) -> Any:
    """In today's columns and types, whether format 1 wrote it or pandas saved it again."""
    fields = [SCHEMA.field(name) for name in columns or SCHEMA.names]
    if missing := {field.name for field in fields} - {*table.column_names, *SINCE_FORMAT_2}:
        raise pa.ArrowInvalid(f"It lacks the column {min(missing)!r}.")

    def column(field: Any) -> Any:
        if field.name in table.column_names and table[field.name].null_count < len(table):
            return table[field.name].cast(field.type)
        return pa.nulls(len(table), field.type)

    return pa.table([*map(column, fields)], pa.schema(fields))


def _relocated(table: Any, moved: Mapping[str, tuple[str, str]]) -> Any:
    old = zip(table["clip"].to_pylist(), table["path"].to_pylist(), strict=True)
    new = [moved.get(clip, (clip, path)) for clip, path in old]
    for nth, name in enumerate(("clip", "path")):
        values = pa.array([pair[nth] for pair in new], pa.string())
        table = table.set_column(SCHEMA.get_field_index(name), name, values)
    return table
