"""A model together with its front end and labels."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import lru_cache
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Floats, Mask
from ..audio import signals
from ..audio.clip import Clip
from ..audio.frontend import Frontend
from ..audio.frontends import WaveformGrid
from ..audio.recording import Audio, Excerpt, open_recording
from ..errors import ModelError, SettingError, as_list, one_of, whole
from . import checking, outputs, steps, storage
from .geometry import Grid
from .labels import as_labels, class_index
from .listeners import Listener, SpectrogramListener, WaveformListener
from .outputs import Scores
from .runner import Activation, Runner

if TYPE_CHECKING:
    import pandas as pd

    from .backends.keras.network import Network

_BATCH_CELLS = 64 * 96 * 64


class Classifier:
    """A model that the engine can explain.

    The model is tried on a few test sounds at once, so that a misfit is an error here and not
    a wrong picture later. It is never altered.

    Args:
        model: A Keras 3 model, or any function from a float32 batch (n, frames, bands) to
            scores (n, classes). A Keras model may take frequency first, or a channel axis.
        frontend: How the model's spectrograms were made; see `aw.frontends`.
        labels: Class names in the order of the outputs. A model with one output has two
            classes, the negative first; given a single label, it is a detector of that class.
        hop_s: Seconds from one window to the next. By default windows do not overlap, but a
            detector's overlap by three quarters.
        pool: How windows become the clip's score: "mean" or, the default for a detector, "max".
        layers: Names of the layers for hypercolumns, in place of the automatic choice.
        prepare: Steps from `aw.steps`, or a function, from that batch to the model's own input.
        activation: "softmax" or "sigmoid" for a model that returns logits, or a function from
            its outputs to probabilities.
        background: Labels, such as silence, that are never the default class of interest.
        name: What the Explorer calls it.
        description: A sentence that the Explorer shows with the name.
    """

    def __init__(
        self,
        model: Any,
        *,
        frontend: Frontend,
        labels: Iterable[Any] | None = None,
        hop_s: float | None = None,
        pool: str | None = None,
        layers: str | Sequence[str] | None = None,
        prepare: steps.Prepare = None,
        activation: Activation = None,
        background: str | Iterable[str] = (),
        name: str | None = None,
        description: str = "",
    ) -> None:
        if not callable(model):
            raise ModelError(
                f"The model must be a Keras model or a function, not {type(model).__name__}. "
                "Load a file with keras.saving.load_model, or pass the model's predict function."
            )
        if not isinstance(frontend, Frontend):
            raise ModelError(
                "frontend must be one of aw.frontends, such as aw.frontends.VGGISH or "
                f"aw.frontends.LibrosaMel(sr=22050, frames=173), not {frontend!r}."
            )
        if not (activation is None or callable(activation)):
            one_of("activation", activation, ["softmax", "sigmoid"])
        self.hop_s = _checked_hop(hop_s, frontend)
        self._pool = None if pool is None else one_of("pool", pool, ["mean", "max"])
        self.model, self.frontend, self.activation = model, frontend, activation
        self.layers = tuple(as_list(layers)) if layers else None
        self.prepare = steps.resolve(prepare)
        steps.check_scale(self.prepare, frontend)
        self.background = tuple(map(str, as_list(background)))
        self.name = name or str(getattr(model, "name", "classifier"))
        self.description = description
        self.listener: Listener = (
            WaveformListener(frontend)
            if isinstance(frontend, WaveformGrid)
            else SpectrogramListener()
        )
        self.example = lru_cache(maxsize=4)(self._example)
        self.network: Network | None = self._network()
        """The readable inside of a Keras model; None for a function."""
        self._runner = Runner(model, self.network, self.prepare, activation, as_labels(labels))
        try:
            self._try_out(
                frontend.n_samples(frontend.frames) if frontend.frames else 2 * frontend.sr
            )
        except ModelError:
            # A model of whole clips may need a length that only the first clip will show.
            if frontend.frames or self._runner.outputs:
                raise
        undeclared = prepare is None or (self.prepare and not steps.settle_order(self.prepare))
        if self.network and self.network.takes_either_order and undeclared:
            warnings.warn(
                "The model's input shape fits (frames, bands) and (bands, frames), so time is "
                'taken to come first. End `prepare` with "transpose" if frequency comes first, '
                'as in librosa, or with "time_first" to confirm.',
                stacklevel=2,
            )

    @classmethod
    def from_waveform(
        cls,
        predict: Callable[[Floats], Any],
        *,
        sr: int,
        window_s: float | None,
        labels: Iterable[Any] | None = None,
        hop_s: float | None = None,
        pool: str | None = None,
        activation: Activation = None,
        batched: bool = True,
        grid: Mapping[str, Any] | None = None,
        background: str | Iterable[str] = (),
        name: str | None = None,
        description: str = "",
    ) -> Classifier:
        """Any function on waveforms. It is given perturbed audio, just as it is played.

        Args:
            predict: Maps float32 (n, samples) to (n, classes), or to a list of
                `{"label", "score"}` dicts for each row, as Hugging Face pipelines do.
            sr: The sample rate that it takes, in Hz.
            window_s: Seconds that it takes at a time, or None for the whole clip.
            batched: False if it takes one (samples,) array and returns one row.
        """
        sr = whole("sr", sr, 1_000)
        if window_s is not None and not (isinstance(window_s, Real) and 0.02 <= window_s <= 600):
            raise SettingError(f"window_s must be from 0.02 to 600 s, or None, not {window_s!r}.")
        return cls(
            predict if batched or not callable(predict) else lambda x: [*map(predict, x)],
            frontend=WaveformGrid.fit(sr, None if window_s is None else round(window_s * sr), grid),
            labels=labels,
            hop_s=hop_s,
            pool=pool,
            activation=activation,
            background=background,
            name=name,
            description=description,
        )

    @property
    def labels(self) -> list[str]:
        """The class names, in the order of the probabilities."""
        if self._runner.labels is None:
            raise ModelError("The model's classes are unknown until it has scored a clip.")
        return list(self._runner.labels)

    @property
    def detector(self) -> bool:
        """Whether the model was given a single label."""
        return self._runner.detector

    @property
    def pool(self) -> str:
        """How windows become the clip's score: "mean" or "max"."""
        return self._pool or ("max" if self.detector else "mean")

    def predict(
        self, audio: Audio, sr: int | None = None, *, channel: int | None = None
    ) -> pd.Series:
        """The clip's probability of each label, pooled over its windows."""
        import pandas as pd

        rows, weights = self._windows(audio, sr, channel)
        p = outputs.pool(rows, weights, self.pool).probabilities
        return pd.Series(p, index=pd.Index(self.labels, name="label"), name="probability")

    def check(self, audio: Audio, expected: Any, sr: int | None = None) -> checking.Check:
        """Whether this reproduces `expected`, the scores of your own pipeline for that audio.

        `expected` is one row for the clip, one row for each window, or scores by label.
        The result is true or false, and prints what differs.
        """
        rows, weights = self._windows(audio, sr, None)
        pooled = outputs.pool(rows, weights, self.pool).probabilities
        return checking.compare(
            rows.probabilities, weights, pooled, self.labels, expected, self._read_expected
        )

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a Keras model with its front end, steps and labels. Nothing is pickled."""
        storage.save(self, folder)

    @classmethod
    def load(cls, folder: str | os.PathLike[str], prepare: steps.Prepare = None) -> Classifier:
        """Read what `save` wrote. If `prepare` was a function, pass it again."""
        return cls(**storage.read(folder, prepare))

    def __repr__(self) -> str:
        return f"<Classifier {self.name!r}, {len(self._runner.labels or ()) or 'unknown'} classes>"

    # What follows is for the engine.

    def open(
        self,
        audio: Audio,
        *,
        sr: int | None = None,
        channel: int | None = None,
        end: float | None = None,
        tail: str = "cover",
    ) -> Clip:
        """The audio as this classifier's patches."""
        recording = open_recording(audio, self.frontend.sr, sr=sr, channel=channel, end=end)
        clip = Clip(recording, self.frontend, tail=tail, name=recording.name)
        if not self._runner.ready:
            self._try_out(recording.n_samples)
        return clip

    def hop(self, frames: int) -> int:
        """Frames from one window of that many frames to the next."""
        if self.hop_s:
            return min(max(round(self.hop_s / self.frontend.frame_s), 1), frames)
        if self.detector and self.frontend.frames and not self.frontend.predict_step:
            return max(frames // 4, 1)
        return self.frontend.predict_step or frames

    def batch_size(self, frames: int) -> int:
        """Patches to run at a time, which bounds memory and the wait to interrupt."""
        return min(max(_BATCH_CELLS // (frames * self.frontend.bands), 2), 64)

    def run(self, batch: Floats) -> Floats:
        """Raw outputs (n, outputs) for a batch from `Clip.inputs`; `scores` reads them."""
        return self._runner(batch)

    def scores(self, raw: Floats) -> Scores:
        """Scores (..., classes) from raw outputs (..., outputs)."""
        if raw.ndim == 3:  # The prober's draws.
            return outputs.to_scores(raw, self.link)
        return self._runner.scores(raw)

    @property
    def link(self) -> str | None:
        """How raw outputs become probabilities: "softmax", "sigmoid", or None if they are."""
        return self._runner.link

    @property
    def thread_safe(self) -> bool:
        """Whether two batches may run at once, which nobody has promised of a user's function."""
        return self._runner.thread_safe

    def top_class(self, probabilities: Floats) -> int:
        """A detector's own class, or else the likeliest that is not background."""
        if self.detector:
            return 1
        return int(np.where(np.isin(self.labels, self.background), -1, probabilities).argmax())

    @property
    def n_outputs(self) -> int:
        """The width of what `run` returns: 1 for a binary model, else the number of classes."""
        return self._runner.outputs

    def stamp(self) -> Hashable | None:
        """A value that changes when the model does, or None if only running it can tell."""
        return self.network.stamp() if self.network and self.thread_safe else None

    def seen(self, frames: int) -> Mask:
        """(frames, bands): the cells of a window that reach the model."""
        seen = np.ones((frames, self.frontend.bands), bool)
        for step in self.prepare:
            if isinstance(step, steps.Pad):
                seen[step.frames or frames :] = False
        return seen

    def has_layers(self, frames: int) -> bool:
        """Whether `activations` gives any, for windows of that many frames."""
        return bool(self.network and self.network.taps(frames, self.layers))

    def activations(self, batch: Floats) -> list[Grid]:
        """The layers for hypercolumns, if the model has any."""
        if self.network and (taps := self.network.taps(batch.shape[1], self.layers)):
            return self.network.activations(batch, taps)
        return []

    def why_no_map(self, frames: int, layer: str | None, averaged: bool) -> str | None:
        """What stands in the way of Grad-CAM or, if `averaged`, of CAM."""
        if self.network is None:
            return "A class map reads a network's layers, and a function has none."
        try:
            self.network.map_tap(frames, layer, averaged)
        except ModelError as error:
            return str(error)
        return None

    def class_map(self, batch: Floats, weights: Floats, layer: str | None, averaged: bool) -> Grid:
        """Grad-CAM or, if `averaged`, CAM of the raw outputs times (n, outputs) `weights`."""
        if reason := self.why_no_map(batch.shape[1], layer, averaged):
            raise ModelError(reason)
        assert self.network
        tap = self.network.map_tap(batch.shape[1], layer, averaged)
        return self.network.class_map(batch, tap, weights, averaged=averaged)

    def has_gradients(self, frames: int) -> bool:
        """Whether `gradient` works for windows of that many frames."""
        from .slopes import has_slopes

        return has_slopes(self, frames)

    def gradient(self, levels: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """d(raw . weights)/d levels for (n, frames, bands) levels, and the raw outputs."""
        from .slopes import cell_slopes

        cells = self.frontend.finish(levels)
        return cell_slopes(self, cells, weights)[0], self.run(cells)

    def output_weights(self, coi: int) -> Floats:
        """(1, outputs) weights that pick the raw output that rises with the class."""
        if self._runner.outputs == 1:
            return np.array([[1.0 if coi else -1.0]], np.float32)
        return np.eye(1, self._runner.outputs, coi, dtype=np.float32)

    @property
    def undoes_muting(self) -> bool:
        """Whether a step takes edges, or normalises each frame or band."""
        return any(map(steps.undoes_muting, self.prepare))

    @property
    def enhance(self) -> Callable[[Floats], Floats] | None:
        """For a model of edge-enhanced input: from (n, frames, bands) cells to that input."""
        for index, step in enumerate(self.prepare):
            if isinstance(step, steps.Edge):
                return lambda batch: np.asarray(steps.apply(self.prepare[: index + 1], batch))
        return None

    def _example(self, frames: int) -> Clip:
        """A loud, textured clip of one patch."""
        sound = signals.textured(self.frontend.n_samples(frames))
        return Clip(Excerpt(sound), self.frontend)

    def _network(self) -> Network | None:
        if storage.is_keras(self.model) and not isinstance(self.frontend, WaveformGrid):
            from .backends.keras.network import Network

            example = lru_cache(maxsize=4)(lambda frames: self.example(frames).patch(0).cells)
            fixed_length = bool(self.frontend.frames)
            return Network(self.model, self.prepare, example, fixed_length=fixed_length)
        if self.layers:
            raise ModelError("Only a Keras 3 model's layers can be read. Leave out layers=.")
        return None

    def _try_out(self, samples: int) -> None:
        def clip(number: int) -> Clip:
            return Clip(Excerpt(signals.assorted(samples, self.frontend.sr, number)), self.frontend)

        def heard(number: int) -> Floats:
            test = clip(number)
            row: Floats = self.listener.original(test.sound, [test.patch(0)])[0]
            return row

        frames = clip(0).window
        self._runner.try_out(heard, self.batch_size(frames))
        for label in self.background:
            class_index(self.labels, label)
        if self.network:
            for layer in self.layers or ():
                self.network.graph(frames).named(layer)

    def _windows(
        self, audio: Audio, sr: int | None, channel: int | None
    ) -> tuple[Scores, list[float]]:
        """Scores (windows, classes), and each window's weight in the clip."""
        clip = self.open(audio, sr=sr, channel=channel)
        windows, size = clip.windows(self.hop(clip.window)), self.batch_size(clip.window)
        raw = [self.run(clip.inputs(windows[i : i + size])) for i in range(0, len(windows), size)]
        return self.scores(np.concatenate(raw)), [window.weight for window in windows]

    def _read_expected(self, rows: Floats) -> Floats:
        """Probabilities from rows that the user's pipeline gave, which may be before activation."""
        if rows.min() >= 0 and rows.max() <= 1:
            return outputs.to_scores(rows[None], None).probabilities
        if callable(self.activation):
            rows = np.asarray(self.activation(rows), np.float64)
        return self.scores(rows).probabilities


def _checked_hop(hop_s: float | None, frontend: Frontend) -> float | None:
    if hop_s is None:
        return None
    if not frontend.frames:
        raise SettingError("A model of whole clips has one window. Leave out hop_s.")
    window_s = (frontend.frames + 1) * frontend.frame_s
    if not (isinstance(hop_s, Real) and 0 < hop_s <= window_s):
        longest = frontend.frames * frontend.frame_s
        raise SettingError(
            f"hop_s must be above 0 and at most the window's {longest:.4g} s, not {hop_s!r}."
        )
    return float(hop_s)
