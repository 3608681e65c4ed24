"""What lets an interrupted run go on: named groups of arrays, each written whole or not at all."""

import json
import shutil
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...arrays import Floats
from ...errors import StorageError
from ...files import atomic

FORMAT = 1
_MANIFEST = "run.json"

Groups = Mapping[str, Sequence[Floats]]


class Checkpoints:
    """A folder that belongs to the one run that `settings` describes."""

    def __init__(self, folder: Path, settings: Mapping[str, Any]) -> None:
        self.folder = folder
        wanted = json.dumps({"format": FORMAT, **settings}, indent=1)
        manifest = folder / _MANIFEST
        try:
            folder.mkdir(parents=True, exist_ok=True)
            found = json.loads(manifest.read_text("utf-8") if manifest.exists() else wanted)
        except (OSError, ValueError) as error:
            raise StorageError(f"Cannot keep checkpoints in {str(folder)!r}: {error}.") from error
        if changed := [key for key, value in json.loads(wanted).items() if found.get(key) != value]:
            raise StorageError(
                f"{str(folder)!r} belongs to a run with different {' and '.join(changed)}. "
                "Give this run another `out`, or delete that one."
            )
        with atomic(manifest) as path:
            path.write_text(wanted, "utf-8")

    def write(self, name: str, groups: Groups) -> None:
        arrays: dict[str, Any] = {
            f"{group}.{index}": array
            for group, members in groups.items()
            for index, array in enumerate(members)
        }
        # An identical run that finished first may have cleared the folder.
        self.folder.mkdir(parents=True, exist_ok=True)
        with atomic(self.folder / f"{name}.npz") as path:
            np.savez(path, **arrays)

    def read(self, name: str) -> dict[str, list[Floats]]:
        """What was written under that name; empty if nothing was."""
        path = self.folder / f"{name}.npz"
        groups: dict[str, list[Floats]] = {}
        if path.exists():
            try:
                with path.open("rb") as file:
                    for key, array in np.load(file).items():
                        groups.setdefault(key.partition(".")[0], []).append(array)
            except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
                raise StorageError(f"{str(path)!r} is damaged. Delete it to redo it.") from error
        return groups

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
