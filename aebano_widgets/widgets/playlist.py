"""The clips of an Explorer. Each is decoded when its turn comes."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..engine.engine import Engine
from ..errors import AudioError
from ..models.classifier import Classifier


@dataclass(eq=False)
class Entry:
    """One clip, with the options that `Engine` reads it by."""

    audio: Any
    options: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        seekable = hasattr(self.audio, "seekable") and self.audio.seekable()
        self._position = self.audio.tell() if seekable else None
        self._engine: Engine | None = None

    def open(self, classifier: Classifier | None) -> Engine:
        """Decode the clip now, so that a fault is raised to the caller, and keep it for `take`."""
        self._engine = self.take(classifier)
        return self._engine

    def take(self, classifier: Classifier | None) -> Engine:
        """The clip's engine. The entry does not hold on to it, so a long list costs no memory."""
        engine, self._engine = self._engine, None
        if not engine and self._position is not None:
            self.audio.seek(self._position)
        return engine or Engine(self.audio, classifier, **self.options)

    def name(self, position: int) -> str:
        if self.audio is None:
            return "Demo scene"
        path = self.audio if _is_path(self.audio) else getattr(self.audio, "name", None)
        return Path(path).name if path and _is_path(path) else f"Clip {position + 1}"


def _is_path(audio: object) -> bool:
    return isinstance(audio, str | os.PathLike)


def entries(audio: Any, **options: Any) -> list[Entry]:
    """The clips in `audio`: one, or a list of paths, files and arrays."""
    is_list = isinstance(audio, list | tuple)
    if is_list and not audio:
        raise AudioError("The list has no samples and no clips.")
    # A list of numbers is the samples of one clip.
    several = is_list and all(
        _is_path(clip) or hasattr(clip, "read") or getattr(clip, "ndim", 0) for clip in audio
    )
    return [Entry(clip, options) for clip in (audio if several else [audio])]
