"""A survey's folder, which is whole wherever a run is killed.

Each finished clip becomes one file in `pending/` at once. From time to time those are merged into
`results.parquet`; until then, a pending file overrules what that holds for its clip.
"""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ...errors import StorageError, check_format
from ...files import atomic
from .identity import Identity
from .plan import Plan
from .records import SCHEMA, Row

FORMAT = 1
_STAMPED = SCHEMA.with_metadata({"aebano_survey_format": str(FORMAT)})
_GROUP_ROWS = 1024


@dataclass(frozen=True)
class Manifest:
    """What `survey.json` holds."""

    data: str
    classifier: str
    labels: list[str]
    edges_hz: list[float]
    plan: Plan
    identity: Identity


class Store:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).expanduser().absolute()
        self.classifier = self.folder / "classifier"
        self._manifest = self.folder / "survey.json"
        self._results = self.folder / "results.parquet"
        self._pending = self.folder / "pending"

    def __str__(self) -> str:
        return repr(str(self.folder))

    @property
    def begun(self) -> bool:
        return self._manifest.exists()

    def manifest(self) -> Manifest:
        try:
            saved = json.loads(self._manifest.read_text(encoding="utf-8"))
            check_format(self.folder, saved.pop("format"), FORMAT)
            parts = {"plan": Plan(**saved["plan"]), "identity": Identity(**saved["identity"])}
            return Manifest(**saved | parts)
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise StorageError(
                f"{self} is not a survey: it has no readable survey.json."
            ) from error

    def begin(self, manifest: Manifest) -> None:
        for path in (self.classifier, self._results, self._pending):
            if path.exists():
                raise StorageError(
                    f"{self} holds {path.name!r} and is not a survey. Choose another `out`."
                )
        with atomic(self._manifest) as path:
            path.write_text(json.dumps({"format": FORMAT} | asdict(manifest)), encoding="utf-8")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """One run at a time. SQLite's lock is portable, and ends with the process that took it."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            lock = sqlite3.connect(self.folder / ".lock", timeout=0)
        except (OSError, sqlite3.Error) as error:
            raise StorageError(f"Cannot write in {self}: {error}.") from error
        with closing(lock):
            try:
                lock.execute("PRAGMA journal_mode=OFF")
                lock.execute("BEGIN EXCLUSIVE")
            except sqlite3.Error as error:
                raise StorageError(
                    f"Cannot lock {self} ({error}). If another survey is running there, wait for "
                    "it or stop it; Survey.load shows what it has done so far."
                ) from error
            for folder in (self.folder, self._pending):
                # What a killed run was in the middle of writing.
                for scratch in folder.glob(f".{'[0-9a-f]' * 32}.*") if self.begun else ():
                    scratch.unlink()
            yield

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
                group.append(file.read(columns, use_threads=False))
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
                    current = [clip not in newer for clip in batch["clip"].to_pylist()]
                    table = pa.Table.from_batches([batch])
                    yield table if all(current) else table.filter(current)
        except (OSError, pa.ArrowException) as error:
            raise StorageError(
                f"results.parquet in {self} is damaged. Restore it, or delete it to have its clips "
                f"surveyed again. {error}"
            ) from error


def _relocated(table: Any, moved: Mapping[str, tuple[str, str]]) -> Any:
    old = zip(table["clip"].to_pylist(), table["path"].to_pylist(), strict=True)
    new = [moved.get(clip, (clip, path)) for clip, path in old]
    for nth, name in enumerate(("clip", "path")):
        values = pa.array([pair[nth] for pair in new], pa.string())
        table = table.set_column(SCHEMA.get_field_index(name), name, values)
    return table
