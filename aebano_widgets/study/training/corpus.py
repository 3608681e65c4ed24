"""The patches of every clip, decoded once and kept on disk for the length of a run."""

import hashlib
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Ints
from ...audio.clip import Clip
from ...audio.frontend import Frontend
from ...audio.recording import open_recording, scratch_space
from ...errors import AudioError, DataError
from ...models import steps
from ..datasets.dataset import Item, listed


@dataclass(frozen=True, eq=False)
class Example:
    """A clip that was read."""

    item: Item
    label: str
    rows: range
    """Its patches in the corpus: the very windows that `Classifier.predict` scores."""
    weights: list[float]
    """Each patch's weight in the clip's score."""
    digest: str
    """Equal for clips that sound the same, whatever their names."""
    silent: bool


@dataclass(frozen=True, eq=False)
class Corpus:
    examples: list[Example]
    patches: Floats
    """(rows, frames, bands), mapped from an anonymous temporary file."""
    unreadable: dict[str, str]
    notes: dict[str, str]
    """What was skipped or missing in clips that were read, by name."""


def read(items: Iterable[Item], frontend: Frontend, prepare: Sequence[steps.Step]) -> Corpus:
    """Decode the clips, and put each patch through `prepare`."""
    examples, unreadable, notes, count = [], {}, {}, 0
    with scratch_space("the clips' patches"), tempfile.TemporaryFile() as store:
        for item in items:
            try:
                recording = open_recording(item.audio, frontend.sr)
            except AudioError as error:
                unreadable[item.name] = str(error)
                continue
            if recording.notes:
                notes[item.name] = " ".join(recording.notes)
            clip, digest, silent = Clip(recording, frontend), hashlib.sha256(), True
            windows = clip.windows(frontend.predict_step or clip.window)
            for window in windows:
                heard = clip.inputs([window])
                cells = np.asarray(steps.apply(prepare, heard), np.float32).tobytes()
                store.write(cells)
                digest.update(cells)
                silent &= bool(heard.min() == heard.max())
            rows, weights = range(count, count := count + len(windows)), [w.weight for w in windows]
            examples.append(
                Example(item, str(item.label), rows, weights, digest.hexdigest(), silent)
            )
        if not examples:
            raise DataError(f"No clip can be read.{listed(unreadable)}")
        store.flush()
        patches = np.memmap(store, np.float32, "r", shape=(count, clip.window, frontend.bands))
    return Corpus(examples, np.asarray(patches), unreadable, notes)


def rows_of(examples: Iterable[Example]) -> Ints:
    """The rows of all their patches, in order."""
    return np.array([row for example in examples for row in example.rows], np.intp)


def in_batches(rows: Ints, size: int) -> Iterator[Ints]:
    return (rows[start : start + size] for start in range(0, len(rows), size))


def standardiser(patches: Floats, rows: Ints) -> steps.Standardise:
    """The step that gives each band of those patches mean 0 and deviation 1."""
    sums = np.zeros((2, patches.shape[-1]))
    for batch in in_batches(rows, 64):
        cells = patches[batch].astype(np.float64)
        sums += [cells.mean(1).sum(0), (cells**2).mean(1).sum(0)]
    mean, square = sums / len(rows)
    # Bands above a recording's own rate are constant, and must not be blown up.
    return steps.Standardise(mean, np.sqrt(np.maximum(square - mean**2, 1e-2)))
