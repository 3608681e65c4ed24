"""What an Explorer shows: a list of clips, each decoded when its turn comes, under a classifier."""

import os
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import Any

from ..audio.clip import Clip
from ..engine.engine import Engine, open_clip, or_bundled
from ..engine.methods import METHODS
from ..engine.methods.own_map import OwnMap
from ..engine.options import MAX_FEATURES, Reading
from ..engine.perturbations import PERTURBATIONS
from ..errors import AudioError
from ..models.classifier import Classifier
from ..models.zoo import compact
from ..view.payloads import choice
from ..view.protocol import Catalog, Range


class Model:
    """A classifier, or for None the bundled one. That is loaded on first use, which takes
    seconds, and its front end is known before."""

    def __init__(self, classifier: Classifier | None) -> None:
        self.loaded = None if classifier is None else or_bundled(classifier)
        self.frontend = self.loaded.frontend if self.loaded else compact.FRONTEND

    def load(self) -> Classifier:
        self.loaded = self.loaded or or_bundled(None)
        return self.loaded

    def catalog(self, clips: list[str], *, own_map: bool) -> Catalog:
        """What there is to choose from. Which methods apply is found out later."""
        known = self.loaded
        return Catalog(
            classifier=known.name if known else "",
            description=known.description if known else "",
            labels=known.labels if known else compact.labels(),
            methods=[*map(choice, [*METHODS.values(), *[OwnMap] * own_map])],
            perturbations=[*map(choice, PERTURBATIONS.values())],
            most_features=MAX_FEATURES,
            clips=clips,
            has_model=True,
            has_kernel=True,
        )


@dataclass(eq=False)
class Entry:
    """One clip, with the options that it is read by."""

    audio: Any
    options: dict[str, Any] = field(default_factory=dict)
    title: str = ""
    """For samples, which have no name of their own."""
    view_range: Range | None = None
    """Where it was left."""

    def __post_init__(self) -> None:
        seekable = hasattr(self.audio, "seekable") and self.audio.seekable()
        self._position = self.audio.tell() if seekable else None
        self._clip: Clip | None = None

    def open(self, model: Model) -> Engine | None:
        """Decode the clip now, so that a fault is raised to the caller, and keep it for `take`."""
        self._clip = clip = self.take(model)
        self.span(clip)
        clip.check_size()
        return self.engine(clip, model) if model.loaded else None

    def take(self, model: Model) -> Clip:
        """The entry does not hold on to its clip, so a long list costs no memory."""
        clip, self._clip = self._clip, None
        if not clip and self._position is not None:
            self.audio.seek(self._position)
        clip = clip or open_clip(self.audio, model.frontend, Reading(**self.options))
        clip.name = self.title or clip.name
        return clip

    def span(self, clip: Clip) -> range:
        return clip.span(self.options.get("start"), self.options.get("end"))

    def engine(self, clip: Clip, model: Model) -> Engine:
        return Engine(clip, model.load(), **self.options)

    def name(self, position: int) -> str:
        if self.audio is None:
            return "Demo scene"
        path = self.audio if is_path(self.audio) else getattr(self.audio, "name", None)
        return self.title or (Path(path).name if path and is_path(path) else f"Clip {position + 1}")


def is_path(audio: object) -> bool:
    return isinstance(audio, str | os.PathLike)


def entries(audio: Any, options: dict[str, Any]) -> list[Entry]:
    """The clips in `audio`: one, or a list of paths, files and arrays."""
    is_list = isinstance(audio, list | tuple)
    if is_list and not audio:
        raise AudioError("The list has no samples and no clips.")
    # A list of numbers is the samples of one clip.
    several = is_list and not any(isinstance(clip, Real | list | tuple) for clip in audio)
    return [Entry(clip, options) for clip in (audio if several else [audio])]
