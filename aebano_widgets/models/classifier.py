"""A model together with its front end and labels."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Floats, Mask, frozen
from ..audio import signals
from ..audio.clip import Clip
from ..audio.frontend import Frontend
from ..audio.frontends import AudioSetMel, WaveformGrid
from ..audio.recording import Audio, Excerpt
from ..errors import ModelError, SettingError, as_list, one_of, whole
from . import backends, checking, outputs, selftest, steps, storage
from .backends.function import Function
from .backends.protocol import Output
from .inside import Inside
from .labels import as_labels, class_index, fit_labels
from .outputs import Resolution, Scores
from .readout import Activation, Readout
from .runner import Runner

if TYPE_CHECKING:
    import pandas as pd

_BATCH_CELLS = 64 * 96 * 64
_EITHER_ORDER = (
    'The model takes (frames, bands) and (bands, frames) alike. End `prepare` with "transpose" if '
    'it was trained with frequency first, as librosa gives it, or else with "time_first".'
)


class Classifier:
    """A model that the engine can explain.

    The model is tried on a few test sounds at once, so that a misfit is an error here and not
    a wrong picture later. It is never altered.

    Args:
        model: A network, or any function from a float32 batch (n, frames, bands) to scores
            (n, classes) or (n, frames, classes). A network may take frequency first, or a
            channel axis.
        frontend: How the model's spectrograms were made; see `aw.frontends`.
        labels: Class names in the order of the outputs. A model with one output has two
            classes, the negative first; given a single label, it is a detector of that class.
        hop_s: Seconds from one window to the next. By default windows do not overlap, but a
            detector's overlap by three quarters.
        pool: How windows, and a model's own frames, become the clip's score: "mean" or, the
            default for a detector, "max".
        layers: Names of the layers for hypercolumns, in place of the automatic choice.
        prepare: Steps from `aw.steps`, or a function, from that batch to the model's own input.
        output: For a model that returns a dict or a tuple, the key or index of the scores, or a
            function that makes them from what it returns.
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
        output: Output = None,
        activation: Activation = None,
        background: str | Iterable[str] = (),
        name: str | None = None,
        description: str = "",
    ) -> None:
        self.backend = backends.wrap(model, output)
        if not isinstance(frontend, Frontend):
            raise ModelError(
                "frontend must be one of aw.frontends, such as aw.frontends.VGGISH or "
                f"aw.frontends.LibrosaMel(sr=22050, frames=173), not {frontend!r}."
            )
        if not (activation is None or callable(activation)):
            one_of("activation", activation, ["softmax", "sigmoid"])
        if pool is not None:
            one_of("pool", pool, ["mean", "max"])
        self.model, self.frontend, self.activation = self.backend.model, frontend, activation
        self.hop_s = _checked_hop(hop_s, frontend)
        self.layers = tuple(as_list(layers)) if layers else None
        self.prepare = steps.Settled(steps.resolve(prepare))
        steps.check_scale(self.prepare, frontend)
        self.background = tuple(map(str, as_list(background)))
        self.name = name or str(getattr(self.model, "name", "classifier"))
        self.description = description
        self.trial_frames = 0
        """A length of window that the model is known to take."""
        self.n_outputs = 0
        """The width of what `run` returns: 1 for a binary model, else the number of classes."""
        self._waveform = isinstance(frontend, WaveformGrid)
        self._settled = isinstance(prepare, steps.Settled) or steps.settle_order(self.prepare)
        self._readout = Readout(activation, as_labels(labels), pool, not frontend.frames)
        self._runner = Runner(self.backend, self.prepare, self._readout)
        self._resolution = Resolution()
        self.example = lru_cache(4)(self._example)
        self.seen = lru_cache(4)(self._seen)
        self.inside = Inside(self._runner, frontend, lru_cache(2)(self._examples), self.layers)
        try:
            fixed = None if self.backend.pads else frontend.frames
            self._try_out(frontend.n_samples(fixed) if fixed else 2 * frontend.sr)
        except ModelError:
            # A model of whole clips may need a length that only the first clip will show.
            if frontend.frames or self._runner.has_run:
                raise

    @classmethod
    def from_waveform(
        cls,
        predict: Any,
        *,
        sr: int,
        window_s: float | None,
        batched: bool = True,
        grid: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> Classifier:
        """A network or any function on waveforms. It is given perturbed audio, as it is played.

        Args:
            predict: Maps float32 (n, samples) to (n, classes) or (n, frames, classes), or to a
                list of `{"label", "score"}` dicts for each row, as Hugging Face pipelines do.
            sr: The sample rate that it takes, in Hz.
            window_s: Seconds that it takes at a time, or None for the whole clip.
            batched: False if it takes one (samples,) array and returns one row.
            grid: The spectrogram on which explanations are drawn, where it is not to follow from
                `sr`: any of `frame_s`, `bands`, `scale` ("mel" or "linear"), `fmin` and `fmax`.
            **options: Those of `Classifier`, but for `frontend`.
        """
        sr = whole("sr", sr, 1_000)
        if window_s is not None and not (isinstance(window_s, Real) and 0.005 <= window_s <= 600):
            raise SettingError(f"window_s must be from 0.005 to 600 s, or None, not {window_s!r}.")
        frontend = WaveformGrid.fit(sr, None if window_s is None else round(window_s * sr), grid)
        model = predict if batched or not callable(predict) else Function(predict, batched=False)
        return cls(model, frontend=frontend, **options)

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], **options: Any) -> Classifier:
        """The model in a file. No code in it is run, and no pickle is loaded.

        Args:
            path: A `.keras`, `.onnx` or `.tflite` file, or an `.h5` file of Keras 2 or 3.
            **options: With `frontend`, those of `Classifier`. With `sr`, those of
                `from_waveform`, where `window_s` may be left to the model's input shape. ONNX and
                LiteRT files also take `inputs`, a dict of constants for their other inputs; and,
                if they carry a state along, `chunk`, the new samples in each step, and `context`,
                the earlier samples that go in front of those.
        """
        if ("frontend" in options) == ("sr" in options):
            raise SettingError(
                "A model's file does not say what it hears. Pass either frontend=, for a model "
                "of spectrograms, or sr=, for one of waveforms."
            )
        path = Path(path).expanduser()
        settings = {
            key: options.pop(key) for key in ("inputs", "chunk", "context") if key in options
        }
        model = backends.open_model(path, **settings)
        options.setdefault("name", path.stem)
        if "frontend" in options:
            return cls(model, **options)
        if "window_s" not in options:
            samples = max((size or 0 for size in backends.wrap(model).shape or ()), default=0)
            options["window_s"] = samples / whole("sr", options["sr"], 1) if samples > 2 else None
        return cls.from_waveform(model, **options)

    @classmethod
    def from_pretrained(
        cls, source: Any, *, revision: str | None = None, **options: Any
    ) -> Classifier:
        """A Hugging Face audio classifier, with its own rate, window, labels and activation.

        Only safetensors are loaded, and none of a model's own code.

        Args:
            source: A name on the hub, a folder, or an audio-classification pipeline.
            revision: A branch, tag or commit on the hub.
            **options: Those of `from_waveform`, which take the place of the model's own.
        """
        model, own = backends.HUGGING_FACE.imported().pretrained(source, revision)
        return cls.from_waveform(model, **own | options)

    @classmethod
    def load(cls, folder: str | os.PathLike[str], prepare: steps.Prepare = None) -> Classifier:
        """Read what `save` wrote. If `prepare` was a function, pass it again."""
        return cls(**storage.read(folder, prepare))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the model with its front end, steps and labels. Nothing is pickled."""
        storage.save(self.backend, self._arguments(), folder)

    @property
    def labels(self) -> list[str]:
        """The class names, in the order of the probabilities."""
        given = self._readout.labels
        if not (self.n_outputs or given):
            raise ModelError("The model's classes are unknown until it has scored a clip.")
        return list(fit_labels(given, self.n_outputs or len(given or ())))

    @property
    def detector(self) -> bool:
        """Whether the model was given a single label."""
        return self._readout.detector

    @property
    def pool(self) -> str:
        """How windows become the clip's score: "mean" or "max"."""
        return self._readout.pool

    def predict(
        self, audio: Audio, sr: int | None = None, *, channel: int | None = None
    ) -> pd.Series:
        """The clip's probability of each label, pooled over its windows."""
        import pandas as pd

        clip = self.open(audio, sr=sr, channel=channel)
        p = outputs.pool(*self._windows(clip, self.hop(clip.window)), self.pool).probabilities
        return pd.Series(p, index=pd.Index(self.labels, name="label"), name="probability")

    def check(self, audio: Audio, expected: Any, sr: int | None = None) -> checking.Check:
        """Whether this reproduces `expected`, the scores of your own pipeline for that audio.

        `expected` is one row for the clip, one row for each window, or scores by label. It may
        also be the pipeline itself, a function of such audio, which is then tried on a short
        clip too. The result is true or false, and prints what differs.
        """

        def compare(audio: Audio, expected: Any) -> checking.Check:
            clip = self.open(audio, sr=sr)
            theirs = self._readout.probabilities(checking.as_rows(expected, self.labels))
            hops = dict.fromkeys([self.hop(clip.window), clip.window])
            ours = (self._windows(clip, hop) for hop in hops)
            result = checking.compare(ours, self.pool, self.labels, theirs)
            pads = self._waveform or steps.pad_short_clips(self.prepare, self.frontend.frames)
            return result if pads else checking.with_padding_advice(result, clip)

        if not callable(expected):
            return compare(audio, expected)
        return checking.against_pipeline(compare, audio, sr, expected, self.frontend)

    def __repr__(self) -> str:
        known = self.n_outputs or self._readout.labels
        return f"<Classifier {self.name!r}, {len(self.labels) if known else 'unknown'} classes>"

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy, or a survey's worker, builds it anew: traces and locks do not travel."""
        return partial(type(self), **self._arguments()), (self.backend,)

    # What follows is for the engine.

    def open(self, audio: Audio, *, sr: int | None = None, channel: int | None = None) -> Clip:
        """The audio as this classifier's clip."""
        return self.meet(Clip.open(audio, self.frontend, sr=sr, channel=channel))

    def meet(self, clip: Clip) -> Clip:
        """The clip as the model takes it. A model of whole clips is tried at its length."""
        if not self.n_outputs:
            clip.check_size()
            self._try_out(clip.sound.n_samples - clip.origin * clip.frontend.hop)
        frontend = self.frontend_for(clip.sound.n_samples)
        if frontend == clip.frontend:
            return clip
        short = copy.copy(clip)
        short.frontend, short.window = frontend, max(clip.n_frames, 1)
        return short

    def frontend_for(self, samples: int) -> Frontend:
        """A short clip that the model or a `Pad` step fills up is one window as it is."""
        if isinstance(grid := self.frontend, WaveformGrid) and self.backend.pads:
            return (
                replace(grid, frames=None, samples=None) if samples < (grid.samples or 0) else grid
            )
        frames = self.frontend.frames or 0
        if self.frontend.n_frames(samples) < frames and steps.pad_short_clips(self.prepare, frames):
            whole_clip: dict[str, Any] = {"overlap": 0} if self.frontend.predict_step else {}
            return replace(self.frontend, frames=None, **whole_clip)
        return self.frontend

    def hop(self, frames: int) -> int:
        """Frames from one window of that many frames to the next."""
        if self.hop_s:
            return min(max(round(self.hop_s / self.frontend.frame_s), 1), frames)
        if self.detector and self.frontend.frames and not self.frontend.predict_step:
            return max(frames // 4, 1)
        return self.frontend.predict_step or frames

    def batch_size(self, frames: int) -> int:
        """Windows to run at a time, which bounds memory and the wait to interrupt."""
        return min(max(_BATCH_CELLS // (frames * self.frontend.bands), 2), 64)

    def run(self, batch: Floats) -> Floats:
        """Raw outputs (n, outputs) for a batch from `Clip.inputs`; `scores` reads them."""
        raw = self._runner(batch)
        if raw.shape[1] != self.n_outputs:
            raise ModelError(f"The model gave {self.n_outputs} outputs, and now {raw.shape[1]}.")
        return raw

    def scores(self, raw: Floats) -> Scores:
        """Scores (..., classes) from raw outputs (..., outputs)."""
        return Scores.of(raw, self.link, self._resolution)

    @property
    def link(self) -> str | None:
        """How raw outputs become probabilities: "softmax", "sigmoid", or None if they are."""
        return self._readout.link

    @property
    def thread_safe(self) -> bool:
        """Whether two batches may run at once, which nobody has promised of a user's function."""
        return self._runner.thread_safe

    def top_class(self, probabilities: Floats) -> int:
        """The default class of interest: a detector's own, or else the `answer`."""
        return 1 if self.detector else self.answer(probabilities)

    def answer(self, probabilities: Floats) -> int:
        """The likeliest class that is not background; for a detector, whether it fires."""
        return int(np.where(np.isin(self.labels, self.background), -1, probabilities).argmax())

    def contenders(self, probabilities: Floats) -> Mask:
        """The classes that may take the `answer`'s place once the clip is changed. A background
        class that leads already is no news."""
        return np.asarray(probabilities <= probabilities[self.answer(probabilities)])

    def stamp(self) -> Hashable | None:
        """A value that changes when the model does, or None if only running it can tell."""
        code = callable(self.activation) or callable(self.backend.output)
        return None if code or not steps.are_named(self.prepare) else self.backend.stamp()

    def weights(self) -> Iterable[bytes]:
        """All that the model has learnt, as far as it can be read."""
        return self.backend.weights()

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
        samples = self.frontend.n_samples(frames)
        return Clip(Excerpt(signals.textured(samples)), self.frontend_for(samples))

    def _seen(self, frames: int) -> Mask:
        """(frames, bands): the cells of a window that reach the model."""
        if self._waveform or not self.prepare:
            return frozen(np.ones((frames, self.frontend.bands), bool))
        return frozen(steps.seen(self.prepare, self.example(frames).patch(0).cells))

    def _input(self, sound: Floats) -> Floats:
        clip = Clip(Excerpt(sound), self.frontend_for(len(sound)))
        row: Floats = clip.inputs(clip.windows(clip.window)[:1])[0]
        return row

    def _examples(self, length: int) -> Floats:
        n, sr = length if self._waveform else self.frontend.n_samples(length), self.frontend.sr
        sounds = signals.textured(n), signals.sweeps(n, sr), signals.assorted(n, sr, 2) / 30
        return np.stack([*map(self._input, sounds)])

    def _try_out(self, samples: int) -> None:
        @lru_cache(8)
        def sound(number: int) -> Floats:
            return self._input(signals.assorted(samples, self.frontend.sr, number))

        frames = self.frontend.frames or max(self.frontend.n_frames(samples), 1)
        raw = selftest.try_out(self._runner, sound, self.batch_size(frames))
        # VGGish's and YAMNet's patches are time first by definition, unless a model says otherwise.
        by_convention = isinstance(self.frontend, AudioSetMel) and self.backend.shape is None
        either = len({layout.swap for layout in self._runner.layouts}) > 1
        if either and not (self._settled or (by_convention and frames != self.frontend.bands)):
            raise ModelError(_EITHER_ORDER)
        labels = fit_labels(self._readout.labels, raw.shape[1])
        for label in self.background:
            class_index(labels, label)
        for name in self.layers or ():
            self.inside.named(len(sound(0)), name)
        self.trial_frames, self.inside.short = frames, len(sound(0))
        self.n_outputs = raw.shape[1]
        self._resolution = self._resolution if self.link else Resolution.of(raw)

    def _windows(self, clip: Clip, hop: int) -> tuple[Scores, list[float]]:
        """Scores (windows, classes), and each window's weight in the clip."""
        windows, size = clip.windows(hop), self.batch_size(clip.window)
        raw = [self.run(clip.inputs(windows[i : i + size])) for i in range(0, len(windows), size)]
        return self.scores(np.concatenate(raw)), [window.weight for window in windows]

    def _arguments(self) -> dict[str, Any]:
        """All that the constructor takes, but for the model."""
        plain = "frontend hop_s pool layers prepare activation background name description"
        arguments = {name: getattr(self, name) for name in plain.split()}
        return arguments | {"labels": self._readout.labels, "output": self.backend.output}


def _checked_hop(hop_s: float | None, frontend: Frontend) -> float | None:
    if hop_s is None:
        return None
    if not frontend.frames:
        raise SettingError("A model of whole clips has one window. Leave out hop_s.")
    window_s = frontend.frames * frontend.frame_s
    # A window's sound is a little longer than its frames' steps.
    longest = max(window_s + frontend.frame_s, frontend.n_samples(frontend.frames) / frontend.sr)
    if not (isinstance(hop_s, Real) and 0 < hop_s <= longest):
        raise SettingError(
            f"hop_s must be above 0 and at most the window's {window_s:.4g} s, not {hop_s!r}."
        )
    return float(hop_s)
