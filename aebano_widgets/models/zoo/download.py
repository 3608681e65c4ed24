"""Official files, downloaded once."""

import os
from pathlib import Path

from ...errors import ModelError, StorageError


def cache_folder() -> Path:
    """Where downloads are kept: `AEBANO_CACHE`, or else the user's cache folder."""
    import pooch

    return Path(os.environ.get("AEBANO_CACHE") or pooch.os_cache("aebano_widgets")).expanduser()


def fetch(url: str, sha256: str | None, name: str) -> Path:
    """The cached file `name`, downloaded from `url` with progress if it is not there yet."""
    import pooch

    path = cache_folder() / name
    try:
        # Pooch moves a download into place only once its checksum is right.
        download = pooch.HTTPDownloader(progressbar=True, timeout=30)
        pooch.retrieve(url, sha256, fname=name, path=path.parent, downloader=download)
    except (OSError, ValueError) as error:
        reason = "its checksum is wrong" if "SHA256" in str(error) else type(error).__name__
        raise StorageError(
            f"Could not download {url} ({reason}). Try again, or fetch it on another machine "
            f"and put it at {path}."
        ) from error
    return path


def wrong_file(path: Path, wanted: str, url: str) -> ModelError:
    """The error for weights that a user named and that would not load."""
    cause = f"is not {wanted}" if path.exists() else "does not exist"
    return ModelError(f"{str(path)!r} {cause}. The file is at {url}.")
