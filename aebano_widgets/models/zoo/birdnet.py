"""BirdNET, from the user's own copy of its LiteRT file."""

import os
from collections import Counter
from pathlib import Path
from typing import Any

from ...errors import ModelError
from .. import backends
from ..classifier import Classifier

_SR = 48_000


def birdnet(
    path: str | os.PathLike[str], labels: str | os.PathLike[str] | None = None, **options: Any
) -> Classifier:
    """BirdNET: 3 s at 48 kHz. A clip's score for a species is that of its best window.

    Args:
        path: The `.tflite` file, such as `BirdNET_GLOBAL_6K_V2.4_Model_FP32.tflite`.
        labels: Its list of species, if that is not the `*_Labels.txt` beside it. Classes go by
            their common names, in the language of that list.
        **options: Those of `Classifier`, such as `hop_s=1.5` for windows that overlap.
    """
    path = Path(path).expanduser()
    model = backends.open_model(path)
    if max(size or 0 for size in backends.wrap(model).shape or [0]) != 3 * _SR:
        raise ModelError(
            f"{path.name!r} does not take 3 s at 48 kHz, so it is not BirdNET's model of sound. "
            "Name a file such as BirdNET_GLOBAL_6K_V2.4_Model_FP32.tflite."
        )
    own: dict[str, Any] = {
        "labels": _species(_list_beside(path) if labels is None else Path(labels).expanduser()),
        "activation": "sigmoid",
        "pool": "max",
        "name": "BirdNET",
    }
    return Classifier.from_waveform(model, sr=_SR, window_s=3, **own | options)


def _list_beside(model: Path) -> Path:
    """The list whose name shares most with the model's, or the only one."""
    lists = [p for p in model.parent.iterdir() if p.name.lower().endswith("labels.txt")]
    own = [p for p in lists if model.name.startswith(p.name[: -len("_labels.txt")] or "/")]
    if not own and len(lists) != 1:
        raise ModelError(
            f"Cannot tell which list of species belongs to {str(model)!r}. Put its _Labels.txt "
            "beside it, or name that file as labels=."
        )
    return max(own or lists, key=lambda p: len(p.name))


def _species(path: Path) -> list[str]:
    """Lines are `Scientific name_Common name`. Common names that repeat get the other too."""
    try:
        lines = path.read_text(encoding="utf-8-sig").strip().splitlines()
    except (OSError, UnicodeError) as error:
        raise ModelError(f"Cannot read BirdNET's species as UTF-8 text: {error}") from error
    names = [(line.partition("_")[2].strip() or line, line.partition("_")[0]) for line in lines]
    counts = Counter(common for common, _ in names)
    return [common if counts[common] == 1 else f"{common} ({latin})" for common, latin in names]
