"""A sound as a model meets it: windows, where it listens, and patches, the thesis's tiles."""

import copy
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..errors import AudioError, SettingError, one_of
from .frontend import Frontend
from .frontends import WaveformGrid
from .recording import Audio, Excerpt, Recording, Sound, open_recording

MAX_CELLS = 1 << 22
"""The most cells in one patch: over five minutes at 100 frames a second and 128 bands."""
_LACKING = 0.15


def overhang(frontend: Frontend) -> int:
    """An upper bound on the samples by which a patch's sound reaches past its frames."""
    a = frontend.analysis
    return 2 * max(a.n_fft, 2 * a.hop) + 2 * a.hop


class Window(NamedTuple):
    """The frames that the model is given at once, counted from the file's start."""

    first: int
    frames: int
    weight: float = 1.0
    """How much it counts in a mean: less than 1 if it was moved back to fit the clip."""


def neighbours(windows: Iterable[Window]) -> list[list[Window]]:
    """The windows in order, in runs that overlap or touch and so can share their work."""
    runs: list[list[Window]] = []
    for window in sorted(set(windows)):
        if not runs or window.first > runs[-1][-1].first + window.frames:
            runs.append([])
        runs[-1].append(window)
    return runs


@dataclass(frozen=True, eq=False)
class Patch:
    """One tile of the spectrogram, with the window that holds it."""

    frontend: Frontend
    index: int
    first: int
    """The window's first frame, from the file's start."""
    skip: int
    """Leading frames that belong to the patch before. Only a clip's last patch has any."""
    padding: int
    """Trailing frames of added silence. Only a clip shorter than a window has any."""
    level: Floats
    """(frames, bands), before the front end's whole-window step."""
    heard_at: int | None = None
    """The first frame of the window that scores it, if that is not its own."""

    @cached_property
    def cells(self) -> Floats:
        """(frames, bands), what the classifier is given."""
        return self.frontend.finish(self.level)

    @property
    def shape(self) -> tuple[int, int]:
        """(new frames, bands): the cells that the patch's features cover."""
        return len(self.level) - self.skip, self.level.shape[1]

    @property
    def frames(self) -> range:
        """The new frames, from the file's start."""
        return range(self.first + self.skip, self.first + len(self.level))

    @property
    def weight(self) -> float:
        """The share of the window that is new."""
        return 1 - self.skip / len(self.level)

    @property
    def own(self) -> Window:
        return Window(self.first, len(self.level), self.weight)

    @property
    def window(self) -> Window:
        """Where the model listens for the patch's features."""
        return self.own if self.heard_at is None else self.own._replace(first=self.heard_at)

    @property
    def nbytes(self) -> int:
        return 2 * self.level.nbytes

    @cached_property
    def constant(self) -> bool:
        """Whether the window is digital silence."""
        return bool(self.level.max() == self.level.min())


def joined(patches: Sequence[Patch], windows: Iterable[Floats] | None = None) -> Floats:
    """(frames, bands) from a window for each of successive patches, by default their levels."""
    each = (patch.level for patch in patches) if windows is None else windows
    return np.concatenate([x[patch.skip :] for x, patch in zip(each, patches, strict=True)])


class Clip:
    """The patches of a sound, computed when asked for. Numbers count from the file's start.

    A model of whole clips has one patch, which begins at frame `origin`.
    """

    def __init__(
        self,
        sound: Sound,
        frontend: Frontend,
        *,
        tail: str = "cover",
        name: str = "array",
        origin: int = 0,
    ) -> None:
        one_of("tail", tail, ["cover", "drop"])
        self.sound, self.frontend, self.tail, self.name = sound, frontend, tail, name
        self.origin = origin
        self.notes: tuple[str, ...] = ()
        """What users should know of the file, in sentences."""
        self.window = frontend.frames or max(self.n_frames - origin, 1)

    @classmethod
    def open(
        cls,
        audio: Audio,
        frontend: Frontend,
        *,
        sr: int | None = None,
        channel: int | None = None,
        tail: str = "cover",
    ) -> "Clip":
        """A path, a binary file, or an array sampled at `sr`."""
        recording = open_recording(audio, frontend.sr, sr=sr, channel=channel)
        clip = cls(recording, frontend, tail=tail, name=recording.name)
        clip.notes = (*recording.notes, *_mismatches(recording, frontend))
        return clip

    def with_sound(self, sound: Sound) -> "Clip":
        """The same windows over other samples."""
        other = copy.copy(self)
        other.sound = sound
        return other

    @property
    def takes_samples(self) -> bool:
        """Whether the model is given the waveform, and the front end only draws it."""
        return isinstance(self.frontend, WaveformGrid)

    def first_sample(self, frame: int) -> int:
        """Where the sound of a range begins, given its first frame."""
        return (frame + self.frontend.lag * (frame != self.origin)) * self.frontend.hop

    def heard(self, frames: range) -> tuple[int, int]:
        """The first sample of a range's sound, and the stop."""
        inside = (frames.stop + self.frontend.lag) * self.frontend.hop
        stop = inside if frames.stop < self.n_frames else self.sound.n_samples
        return self.first_sample(frames.start), stop

    def excerpt(self, patches: range) -> Excerpt:
        """The sound of those patches' windows, with what resynthesis needs on either side."""
        frames, hop, margin = self.frames(patches), self.frontend.hop, overhang(self.frontend)
        first = max(min(frames.start, frames.stop - self.window) * hop - margin, self.origin * hop)
        stop = min(frames.stop * hop + margin, self.sound.n_samples)
        return Excerpt(self.sound.read(first, stop), first, self.sound.n_samples)

    def patches_of(self, frames: range) -> range:
        """The patches that cover those frames."""
        first, stop = frames.start - self.origin, frames.stop - self.origin
        return range(first // self.window, -(-stop // self.window))

    @property
    def sr(self) -> int:
        return self.frontend.sr

    @property
    def duration(self) -> float:
        """In seconds."""
        return self.sound.n_samples / self.sr

    @property
    def n_frames(self) -> int:
        return self.frontend.n_frames(self.sound.n_samples)

    @property
    def n_patches(self) -> int:
        whole, rest = divmod(self.n_frames - self.origin, self.window)
        return max(1, whole + (rest > 0 and self.tail == "cover"))

    @property
    def patch_s(self) -> float:
        """Seconds from one patch to the next."""
        return self.window * self.frontend.frame_s

    def patch(self, index: int) -> Patch:
        ((first, size, _),) = self.windows(self.window, own := self.frames(range(index, index + 1)))
        padding = max(0, size - max(self.n_frames - self.origin, 1))
        level = self.levels(first, size)
        return Patch(self.frontend, index, first, own.start - first, padding, level)

    def frames(self, patches: range) -> range:
        """The frames that those patches cover."""
        first, stop = (self.origin + n * self.window for n in (patches.start, patches.stop))
        return range(first, min(stop, max(self.n_frames, self.origin + self.window)))

    def windows(self, hop: int, frames: range | None = None) -> list[Window]:
        """Windows `hop` frames apart over some frames, or all. The last is moved back to fit."""
        frames = frames or range(self.origin, max(self.n_frames, self.origin + 1))
        last = max(frames.stop - self.window, self.origin)
        starts = range(frames.start, max(last, frames.start) + hop, hop)
        return [Window(min(at, last), self.window, 1 - max(at - last, 0) / hop) for at in starts]

    def tiles(self, patches: range) -> list[Window]:
        """The own window of each of those patches."""
        return self.windows(self.window, self.frames(patches))

    def levels(self, first: int, count: int) -> Floats:
        """(count, bands) from that frame, before the front end's whole-window step."""
        self.check_size()
        frontend, sound = self.frontend, self.sound
        if self.origin:
            # The front end then pads the range's start as it would a file's.
            sound = Excerpt(sound.read(self.origin * frontend.hop, sound.n_samples))
        return frontend.levels(sound, first - self.origin, count)

    def check_size(self) -> None:
        """Refuse a window that would take too much memory."""
        frontend = self.frontend
        if self.window * frontend.bands > MAX_CELLS:
            limit = MAX_CELLS // frontend.bands * frontend.frame_s
            raise AudioError(
                f"One window over all of {self.name!r} is past the limit of {limit:.0f} s. Name "
                "a range with start and end, or give the classifier a fixed window (frames= or "
                "window_s=)."
            )

    def samples(self, window: Window) -> tuple[int, int]:
        """The first sample that a waveform model is given for the window, and the stop."""
        assert isinstance(self.frontend, WaveformGrid)
        first, n = window.first * self.frontend.hop, self.sound.n_samples
        length = self.frontend.samples or n - first
        start = max(0, min(first, n - length))
        return start, start + length

    def inputs(self, windows: Sequence[Window]) -> Floats:
        """What the model is given: (n, frames, bands) cells, or (n, samples)."""
        if self.takes_samples:
            rows = [self.sound.read(*self.samples(window)) for window in windows]
            return np.stack(rows) if len(rows) > 1 else rows[0][None]
        levels: dict[Window, Floats] = {}
        for run in neighbours(windows):
            first, size = run[0].first, run[0].frames
            shared = self.levels(first, run[-1].first + size - first)
            levels |= {window: shared[window.first - first :][:size] for window in run}
        return self.frontend.finish(np.stack([levels[window] for window in windows]))

    def cut(self, start: float | None, end: float | None) -> "Clip":
        """For a model of whole clips, the clip of just that time. Others need no cutting."""
        self.span(start, end)
        if self.frontend.frames or not (start or end):
            return self
        origin = max(int((start or 0) / self.frontend.frame_s + 1e-6), self.origin)
        first, n = origin * self.frontend.hop, self.sound.n_samples
        stop = n if end is None or end >= self.duration else max(round(end * self.sr), first + 1)
        sound = Excerpt(self.sound.read(first, stop), first)
        clip = Clip(sound, self.frontend, tail=self.tail, name=self.name, origin=origin)
        clip.notes = self.notes
        return clip

    def span(self, start: float | None = None, end: float | None = None) -> range:
        """The patches that hold the time from `start` to `end`, in seconds."""
        for name, value in (("start", start), ("end", end)):
            if value is not None and not (isinstance(value, Real) and float(value) >= 0):
                raise SettingError(f"{name} must be a time in seconds from 0, not {value!r}.")
        low = start or 0.0
        if low >= self.duration:
            raise SettingError(f"start={low:g} s is past the clip's end at {self.duration:g} s.")
        if end is not None and end <= low:
            raise SettingError(f"end={end:g} s must be after start={low:g} s.")
        high = self.duration if end is None else min(end, self.duration)
        lag = float(self.frontend.seconds(0))
        low_patch, high_patch = (max(time - lag, 0) / self.patch_s for time in (low, high))
        # The slack keeps a time that is a patch's border, but for rounding, on that border.
        first = min(math.floor(low_patch + 1e-6), self.n_patches - 1)
        stop = self.n_patches if high >= self.duration else math.ceil(high_patch - 1e-6)
        return range(first, max(first + 1, min(stop, self.n_patches)))


def _mismatches(recording: Recording, frontend: Frontend) -> Iterator[str]:
    """Where the file and the model do not cover the same frequencies."""
    highest, top = recording.source_sr / 2, frontend.edges_hz[-1]
    if (empty := (frontend.analysis.centres_hz > highest).mean()) > _LACKING:
        yield (
            f"The file has no sound above {highest / 1000:.3g} kHz, but the model listens up to "
            f"{top / 1000:.3g} kHz: {empty:.0%} of its bands are empty. That can change "
            "its answer."
        )
    if recording.removed > 0.5:
        yield (
            f"The model hears nothing above {top / 1000:.3g} kHz, and {recording.removed:.0%} of "
            "the file's energy lies higher."
        )
