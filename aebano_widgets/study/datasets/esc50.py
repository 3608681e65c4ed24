"""Fetching ESC-50."""

import os
import tempfile
import zipfile
from pathlib import Path

from ...errors import StorageError
from ...models.zoo.download import cache_folder, fetch
from .dataset import Dataset
from .loading import load

URL = "https://github.com/karolpiczak/ESC-50/archive/master.zip"
LICENCE = (
    "ESC-50, by K. J. Piczak (2015), is under the Creative Commons Attribution-NonCommercial 3.0 "
    "licence (https://creativecommons.org/licenses/by-nc/3.0/), and its ESC-10 subset under "
    "Attribution 3.0. The LICENSE file in its folder credits each clip."
)
ESC10 = (
    "chainsaw",
    "clock_tick",
    "crackling_fire",
    "crying_baby",
    "dog",
    "helicopter",
    "rain",
    "rooster",
    "sea_waves",
    "sneezing",
)
"""The classes of ESC-10: `fetch_esc50().select(labels=ESC10)`."""


def fetch_esc50(folder: str | os.PathLike[str] | None = None) -> Dataset:
    """ESC-50, downloaded (600 MB) into `folder`, or the cache, unless it is already there."""
    target = cache_folder() / "ESC-50" if folder is None else Path(folder).expanduser().absolute()
    print(LICENCE)
    if not (target / "meta/esc50.csv").is_file():
        if target.exists() and (target.is_file() or any(target.iterdir())):
            raise StorageError(f"{str(target)!r} holds something else. Name a new or empty folder.")
        # GitHub builds this archive on request, so it has no lasting checksum to pin.
        _unpack(fetch(URL, None, "ESC-50.zip"), target)
    return load(target)


def _unpack(archive: Path, target: Path) -> None:
    """`target` appears whole or not at all."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            with zipfile.ZipFile(archive) as content:
                content.extractall(scratch)
            (table,) = Path(scratch).glob("*/meta/esc50.csv")
            if target.exists():
                target.rmdir()
            table.parents[1].rename(target)
    except OSError as error:
        raise StorageError(f"Cannot unpack ESC-50 into {str(target)!r}: {error}.") from error
    except (zipfile.BadZipFile, ValueError) as error:
        archive.unlink()
        raise StorageError(f"What came from {URL} is damaged or not ESC-50. Try again.") from error
    archive.unlink()
