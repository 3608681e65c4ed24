"""The front ends: VGGish's, YAMNet's, librosa's, and the display grid of a waveform model."""

import dataclasses
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Literal

import numpy as np

from ..arrays import Floats
from ..errors import SettingError, one_of, whole
from .frontend import Analysis, Frontend, hann, triangles
from .recording import Sound

__all__ = ["SCENE", "STFT", "VGGISH", "YAMNET", "AudioSetMel", "Frontend", "LibrosaMel"]

ULTRASOUND_SR = 96_000
"""A higher rate is for sound that people cannot hear."""


def _ln(linear: Floats, offset: float) -> Floats:
    return np.asarray(np.log(linear + offset))


def _exp(level: Floats, offset: float) -> Floats:
    linear: Floats = np.exp(level, dtype=np.float64) - offset
    return linear


def _mel(hz: Floats | float) -> Floats:
    return np.asarray(1127 * np.log1p(hz / 700))


def _hz(mel: Floats) -> Floats:
    return np.asarray(700 * np.expm1(mel / 1127))


def _mel_filters(sr: int, n_fft: int, low: float, high: float, bands: int) -> tuple[Floats, Floats]:
    edges = np.linspace(_mel(low), _mel(high), bands + 2)
    return triangles(_mel(np.fft.rfftfreq(n_fft, 1 / sr)), edges), _hz(edges[1:-1])


@dataclass(frozen=True, kw_only=True)
class AudioSetMel(Frontend):
    """ln(magnitude + `log_offset`) in 64 mel bands from 125 to 7500 Hz, 25 ms every 10 ms."""

    sr: int = 16_000
    frames: int | None = 96
    log_offset: float

    @cached_property
    def analysis(self) -> Analysis:
        return Analysis(hann(400), 160, 0, 512, 1, *_mel_filters(self.sr, 512, 125, 7500, 64))

    def compress(self, linear: Floats) -> Floats:
        return _ln(linear, self.log_offset)

    def expand(self, level: Floats) -> Floats:
        return _exp(level, self.log_offset)


_REFERENCES: dict[str, Callable[..., Any]] = {
    "max": np.max,
    "median": np.median,
    "mean": np.mean,
    "min": np.min,
}


@dataclass(frozen=True, kw_only=True)
class _Librosa(Frontend):
    """`librosa.stft`'s frames and `librosa.power_to_db`'s scale, under their own names."""

    n_fft: int = 2048
    hop_length: int | None = None
    win_length: int | None = None
    window: str | tuple[Any, ...] = "hann"
    center: bool = True
    pad_mode: str = "constant"
    power: float = 2.0
    ref: float | str | Callable[..., Any] = 1.0
    amin: float = 1e-10
    top_db: float | None = 80.0
    log_offset: float | None = None
    """If set, the scale is ln(S + log_offset), and `ref`, `amin` and `top_db` are not used."""
    overlap: int = 0
    """Frames that neighbouring windows share, unless the Classifier has a `hop_s`."""

    def __post_init__(self) -> None:
        lowest = {"sr": 1_000, "frames": 1, "n_fft": 16, "hop_length": 1, "win_length": 2}
        for name, low in lowest.items():
            if getattr(self, name) is not None or name in ("sr", "n_fft"):
                object.__setattr__(self, name, whole(name, getattr(self, name), low))
        whole("win_length", self.win_length or 2, 2, self.n_fft)
        whole("overlap", self.overlap, 0, (self.frames or 1) - 1)
        one_of("pad_mode", self.pad_mode, ["constant", "reflect", "edge", "symmetric"])
        for name in ("power", "amin", "log_offset", "top_db"):
            if getattr(self, name) is not None and not getattr(self, name) > 0:
                raise SettingError(f"{name} must be positive, not {getattr(self, name)!r}.")
        if callable(self.ref):
            # Kept by name, so that the front end can be saved.
            object.__setattr__(self, "ref", self.ref.__name__.replace("amax", "max"))
        if isinstance(self.ref, str) and self.ref not in _REFERENCES:
            raise SettingError("ref must be a number, np.max, np.median, np.mean or np.min.")
        if isinstance(self.window, list):
            object.__setattr__(self, "window", tuple(self.window))

    @abstractmethod
    def _bands(self) -> tuple[Floats | None, Floats]: ...

    @cached_property
    def analysis(self) -> Analysis:
        length = self.win_length or self.n_fft
        if self.window == "hann":
            window = hann(length)
        else:
            from scipy.signal import get_window

            try:
                window = get_window(self.window, length)
            except ValueError as error:
                raise SettingError(f"Unknown window {self.window!r}: {error}") from error
        offset = (self.n_fft - length) // 2 - (self.n_fft // 2 if self.center else 0)
        hop = self.hop_length or length // 4
        return Analysis(window, hop, offset, self.n_fft, self.power, *self._bands())

    @property
    def predict_step(self) -> int | None:
        return self.frames - self.overlap if self.frames and self.overlap else None

    @property
    def _span(self) -> int:
        """Samples that the first frame needs, beyond those that centring supplies."""
        return self.n_fft % 2 if self.center else self.n_fft

    def n_frames(self, n_samples: int) -> int:
        return max(0, 1 + (n_samples - self._span) // self.hop)

    def n_samples(self, n_frames: int) -> int:
        return max(1, (n_frames - 1) * self.hop + self._span)

    def compress(self, linear: Floats) -> Floats:
        if self.log_offset is not None:
            return _ln(linear, self.log_offset)
        return np.asarray(10 * np.log10(np.maximum(linear, self.amin)))

    def expand(self, level: Floats) -> Floats:
        if self.log_offset is not None:
            return _exp(level, self.log_offset)
        return _exp(level.astype(np.float64) * (np.log(10) / 10), 0)

    def finish(self, level: Floats) -> Floats:
        if self.log_offset is not None:
            return level
        if self.ref == "mean":
            ref = self.compress(self.expand(level).mean(axis=(-2, -1), keepdims=True))
        elif isinstance(self.ref, str):
            ref = _REFERENCES[self.ref](level, axis=(-2, -1), keepdims=True)
        else:
            ref = self.compress(np.abs(np.asarray(self.ref, np.float64)))
        level = level - ref.astype(level.dtype)
        if self.top_db is not None:
            level = np.maximum(level, level.max(axis=(-2, -1), keepdims=True) - self.top_db)
        return level

    def finish_gradient(self, level: Floats, gradient: Floats) -> Floats:
        if self.log_offset is not None:
            return gradient
        axes = (-2, -1)

        def shared(total: Floats, among: Any) -> Floats:
            return np.asarray(total * among / among.sum(axes, keepdims=True), gradient.dtype)

        total, peak = gradient.sum(axes, keepdims=True), level.max(axes, keepdims=True)
        if self.top_db is not None:
            # Cells on the floor follow the peak, not their own level.
            floored = gradient * (level < peak - self.top_db)
            gradient = gradient - floored + shared(floored.sum(axes, keepdims=True), level == peak)
        if self.ref == "mean":
            return gradient - shared(total, self.expand(level))
        if isinstance(self.ref, str):
            # The reference is one cell or, for a median, the two that are nearest to it.
            away = np.abs(level - _REFERENCES[self.ref](level.astype(float), axes, keepdims=True))
            return gradient - shared(total, away <= away.min(axes, keepdims=True) + 1e-9)
        return gradient

    def _read(self, sound: Sound, start: int, stop: int) -> Floats:
        before, after = max(-start, 0), max(stop - sound.n_samples, 0)
        # A clip shorter than a patch is padded with silence, whatever centring does at its ends.
        if self.frames and self.n_frames(sound.n_samples) < self.frames:
            after = 0
        if self.pad_mode == "constant" or not (before or after):
            return sound.read(start, stop)
        mode: Any = self.pad_mode
        return np.pad(sound.read(start + before, stop - after), (before, after), mode)


@dataclass(frozen=True, kw_only=True)
class LibrosaMel(_Librosa):
    """`power_to_db(melspectrogram(y))`, with librosa's parameter names and defaults.

    `frames` is the number of frames that the model takes, or None for the whole clip.

    >>> LibrosaMel(sr=22050, frames=173, n_mels=64, ref=np.max).bands
    64
    """

    hop_length: int | None = 512
    n_mels: int = 128
    fmin: float = 0.0
    fmax: float | None = None
    htk: bool = False
    norm: Literal["slaney"] | float | None = "slaney"

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "n_mels", whole("n_mels", self.n_mels, 2))
        if not 0 <= self.fmin < (self.fmax or self.sr / 2):
            raise SettingError(f"fmin must be from 0 to below fmax, not {self.fmin!r}.")

    def _bands(self) -> tuple[Floats | None, Floats]:
        from librosa import mel_frequencies
        from librosa.filters import mel

        scale: dict[str, Any] = {
            "fmin": self.fmin,
            "fmax": self.fmax or self.sr / 2,
            "htk": self.htk,
        }
        filters = mel(sr=self.sr, n_fft=self.n_fft, n_mels=self.n_mels, norm=self.norm, **scale)
        return filters.T.astype(np.float64), mel_frequencies(self.n_mels + 2, **scale)[1:-1]


@dataclass(frozen=True, kw_only=True)
class STFT(_Librosa):
    """`power_to_db(abs(stft(y)) ** power)`: a linear spectrogram, one band per FFT bin.

    With the defaults this is also `amplitude_to_db(abs(stft(y)))`.
    """

    def _bands(self) -> tuple[Floats | None, Floats]:
        return None, np.fft.rfftfreq(self.n_fft, 1 / self.sr)


@dataclass(frozen=True, kw_only=True)
class WaveformGrid(Frontend):
    """The spectrogram on which a waveform model's features are drawn. The model never sees it.

    Frame i is centred on samples i * hop to (i + 1) * hop.
    """

    samples: int | None
    """What the model takes at a time, or None for the whole clip."""
    hop_length: int
    n_bands: int = 64
    scale: str = "mel"
    fmin: float = 0.0
    fmax: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "n_bands", whole("The grid's bands", self.n_bands, 2, 1024))
        one_of("scale", self.scale, ["mel", "linear"])
        if not 0 <= self.fmin < self._top <= self.sr / 2:
            raise SettingError(
                f"The grid needs 0 <= fmin < fmax <= {self.sr / 2:g} Hz, half of sr, not "
                f"{self.fmin!r} and {self.fmax!r}."
            )

    @classmethod
    def fit(
        cls, sr: int, samples: int | None, grid: Mapping[str, Any] | None = None
    ) -> "WaveformGrid":
        """The grid that suits the rate, but for what `grid` sets.

        Its hop divides the model's window, if one near `frame_s` can.
        """
        # Ultrasound is sampled for calls of a few ms, whose pitch no mel scale suits.
        ultrasonic = sr > ULTRASOUND_SR
        given: dict[str, Any] = {
            "frame_s": 0.001 if ultrasonic else max(0.01, 40 / sr),
            "bands": min(64, max(sr // 100, 40)),
            "scale": "linear" if ultrasonic else "mel",
            "fmin": 0.0,
            "fmax": None,
        }
        if not isinstance(grid, Mapping | None):
            raise SettingError(f"grid must be a dict with some of {list(given)}, not {grid!r}.")
        for name, value in (grid or {}).items():
            number = isinstance(value, Real) or (name, value) == ("fmax", None)
            if one_of("grid setting", name, given) != "scale" and not number:
                raise SettingError(f"The grid's {name} must be a number, not {value!r}.")
            given[name] = value.item() if isinstance(value, np.generic) else value
        wanted = given.pop("frame_s") * sr
        if not 4 <= wanted <= sr:
            raise SettingError(f"The grid's frame_s must be from {4 / sr:.2g} to 1 s.")
        wanted = min(wanted, samples or wanted)
        hops = range(int(wanted / 2), int(wanted * 100 / 64) + 1)
        near = sorted(hops, key=lambda hop: abs(hop - wanted))
        hop = next((hop for hop in near if (samples or hop) % hop == 0), near[0])
        frames, bands = samples and samples // hop, given.pop("bands")
        return cls(sr=sr, frames=frames, samples=samples, hop_length=hop, n_bands=bands, **given)

    @property
    def _top(self) -> float:
        return self.sr / 2 if self.fmax is None else self.fmax

    @cached_property
    def analysis(self) -> Analysis:
        hop, length = self.hop_length, 3 * self.hop_length
        if self.scale == "mel":
            edges = _hz(np.linspace(_mel(self.fmin), _mel(self._top), self.n_bands + 2))
        else:
            edges = np.linspace(self.fmin, self._top, self.n_bands + 2)
        # The narrowest band must hold a bin, however short the frames are.
        least = max(length, 512, int(self.sr / (edges[2] - edges[0])) + 1)
        n_fft = 1 << (least - 1).bit_length()
        hz = np.fft.rfftfreq(n_fft, 1 / self.sr)
        filters = triangles(_mel(hz), _mel(edges)) if self.scale == "mel" else triangles(hz, edges)
        # No model is given these cells, so single precision will do.
        return Analysis(hann(length).astype(np.float32), hop, -hop, n_fft, 1, filters, edges[1:-1])

    @property
    def edges_hz(self) -> Floats:
        return np.concatenate([[self.fmin], super().edges_hz[1:-1], [self._top]])

    def n_frames(self, n_samples: int) -> int:
        # Where the hop does not divide the window, a clip of one window is still one patch.
        spare = self.samples % self.hop_length if self.samples else 0
        return max(1, -(-(n_samples - spare) // self.hop_length))

    def n_samples(self, n_frames: int) -> int:
        return n_frames * self.hop_length + (self.samples or 0) % self.hop_length

    def compress(self, linear: Floats) -> Floats:
        return _ln(linear, 1e-3)

    def expand(self, level: Floats) -> Floats:
        return _exp(level, 1e-3)


VGGISH = AudioSetMel(log_offset=0.01)
YAMNET = AudioSetMel(log_offset=0.001)
SCENE = LibrosaMel(sr=44_100, frames=100, win_length=1102, hop_length=441, top_db=None, overlap=50)
"""The acoustic scene networks' input: 128 bands in dB, segments of 1 s that overlap by half."""

_KINDS = {kind.__name__: kind for kind in (AudioSetMel, LibrosaMel, STFT, WaveformGrid)}


def to_json(frontend: Frontend) -> dict[str, Any]:
    """The front end as plain data."""
    if _KINDS.get(type(frontend).__name__) is not type(frontend):
        raise SettingError(f"Only the built-in front ends can be saved, not {frontend!r}.")
    fields = dataclasses.asdict(frontend)
    if isinstance(frontend, WaveformGrid):
        # Surveys know a front end by this text, so a grid's defaults stay out of it.
        fields = {k: v for k, v in fields.items() if v != getattr(WaveformGrid, k, ...)}
    return {"kind": type(frontend).__name__, **fields}


def from_json(data: dict[str, Any]) -> Frontend:
    """The inverse of `to_json`."""
    fields = dict(data)
    frontend: Frontend = _KINDS[fields.pop("kind")](**fields)
    return frontend
