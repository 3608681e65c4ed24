"""Explaining sound as it arrives."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats
from ..audio.clip import Clip, overhang
from ..audio.decode import as_columns, as_floats, sample_rate
from ..audio.recording import Converter, Excerpt
from ..errors import AudioError, ModelError
from ..models.classifier import Classifier
from .cache import Cache
from .engine import or_bundled
from .explanation import Explanation
from .job import Job, resolve
from .methods import find_method
from .methods.clusters import SinglePatch
from .options import SETTINGS, takes
from .perturbations import MEMORY
from .prober import Prober

_CACHE_MB = 24


@takes(*SETTINGS)
def explain_stream(
    chunks: Iterable[ArrayLike],
    classifier: Classifier | None = None,
    *,
    sr: int,
    channel: int | None = None,
    tail: str = "cover",
    **request: Any,
) -> Iterator[Explanation]:
    """Yield an Explanation of each patch as soon as its sound is there, in constant memory.

    `chunks` are arrays of any length at `sr` Hz, and the options are those of `explain`. With a
    fixed `coi` the results are those for the whole recording; without one, each patch explains
    its own top class. The default method is "single_patch", as "spectrogram" waits for a whole
    block of up to 32 patches.
    """
    if not isinstance(chunks, Iterable) or (isinstance(chunks, np.ndarray) and chunks.ndim < 2):
        raise AudioError("chunks must yield arrays of samples. For one array, pass [array].")
    classifier = or_bundled(classifier)
    frontend = classifier.frontend
    if frontend.frames is None:
        raise ModelError("A stream needs a classifier with a fixed window (frames= or window_s=).")
    converter = Converter("stream", sample_rate(sr), frontend.sr, channel)
    recent = Excerpt(np.zeros(0, np.float32))
    clip, cache = Clip(recent, frontend, tail=tail, name="stream"), Cache(_CACHE_MB)
    request = {"method": SinglePatch.name, **request}
    block = find_method(resolve(Prober(clip, classifier), request).method).block(clip)
    step, margin = frontend.frames * frontend.hop, overhang(frontend)

    def extend(samples: Floats, next_patch: int) -> None:
        first = max(0, (next_patch - MEMORY) * step - margin)
        recent.samples = np.concatenate([recent.samples[first - recent.first :], samples])
        recent.first, recent.n_samples = first, recent.n_samples + len(samples)

    def explained(patches: range) -> Iterator[Explanation]:
        return (
            Job(Prober(clip, classifier, range(i, i + 1), cache=cache), request).finish()
            for i in patches
        )

    def run() -> Iterator[Explanation]:
        done = 0
        for columns in _blocks(chunks):
            extend(converter.push(columns), done)
            ready = max(0, recent.n_samples - margin) // (step * block) * block
            yield from explained(range(done, ready))
            done = ready
        extend(converter.flush(), done)
        yield from explained(range(done, clip.n_patches))

    return run()


def _blocks(chunks: Iterable[Any]) -> Iterator[Floats]:
    """(samples, channels) blocks. The first chunk settles which axis holds the channels."""
    first: tuple[int, bool] | None = None
    for chunk in chunks:
        columns, shape = as_columns(chunk), np.shape(chunk)
        if not columns.size:
            continue
        first = first or (columns.shape[1], shape[0] < shape[-1])
        if first[0] > 1 and len(shape) == 2:
            columns = np.asarray(chunk).T if first[1] else np.asarray(chunk)
        if columns.shape[1] != first[0]:
            raise AudioError(f"The stream began with {first[0]} channels, and now has {shape}.")
        yield as_floats(columns)
