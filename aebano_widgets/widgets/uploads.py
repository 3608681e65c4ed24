"""Files that arrive from the browser in chunks."""

import io

from ..errors import AudioError

LIMIT_BYTES = 1 << 30
_AT_ONCE = 4


class Upload(io.BytesIO):
    """A file in memory. Its name is only ever shown, never opened."""

    name = ""


class Uploads:
    """The transfers under way."""

    def __init__(self) -> None:
        self._open: dict[str, Upload] = {}

    def add(self, key: str, name: str, size: int, offset: int, chunk: bytes) -> Upload | None:
        """Append a chunk to a file of `size` bytes, and return the file once it is whole."""
        file = self._open.pop(key, None) or Upload()
        if size > LIMIT_BYTES:
            raise AudioError(
                f"{name!r} is past the limit of {LIMIT_BYTES >> 30} GB for files opened in the "
                "browser. Pass its path to load()."
            )
        if file.tell() != offset:
            raise AudioError(f"Part of {name!r} was lost on the way. Open it again.")
        file.write(chunk)
        if file.tell() < size:
            # A page that is reloaded midway never finishes its transfer.
            self._open = dict([*self._open.items(), (key, file)][-_AT_ONCE:])
            return None
        file.name = name
        file.seek(0)
        return file
