"""The cues that a model may lean on in place of a sound: finding one in a class's clips, taking it
out of a clip, and putting it into another. No model is involved."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage, signal

from ...arrays import Floats, Mask
from ...audio.background import separate
from ...audio.frontend import Frontend, hann

SHORTEST = 256
"""Fewer samples than this have no spectrum to measure."""

_FINE_S, _BRIEF_S = 0.128, 0.032  # frames for measuring a spectrum, and for editing one
_OCTAVE = 24  # steps of the frequency grid
_PLAIN_DB = 15  # for a tone that cannot be missed
_CLIFF_DB = 25  # lost within an octave, and not regained
_EVENT_DB = 10  # over the background, cell by cell
_BACKGROUND_DB = 5  # between two backgrounds, at some pitch
_ONSET_DB = 12  # in some band, within a fifth of a second
_TINY = 1e-20


@dataclass(frozen=True, eq=False)
class Take:
    """A clip's mono samples at the front end's rate, as recorded or edited, and its measures."""

    samples: Floats
    frontend: Frontend

    def edited(self, samples: Floats) -> "Take":
        return Take(np.asarray(samples, np.float32), self.frontend)

    @cached_property
    def silent(self) -> Mask:
        """The samples in stretches of 30 ms or more that are 60 dB below the loudest, or all but
        zero."""
        size = max(1, self.frontend.sr // 100)
        blocks = np.pad(self.samples, (0, -len(self.samples) % size), "edge").reshape(-1, size)
        level = blocks.std(axis=1)
        faint = level < max(1e-3 * level.max(), min(5e-5, 0.03 * level.max()))
        lasting = ndimage.binary_opening(faint, np.ones(3))
        return np.asarray(lasting.repeat(size)[: len(self.samples)])

    @cached_property
    def sound(self) -> Floats:
        """The samples that are not silent."""
        return self.samples[~self.silent]

    @cached_property
    def _spectra(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Frequencies; the power that they have nearly always, and three quarters of the time;
        their mean power. A sine of amplitude 1 has power 1."""
        sound = np.pad(self.sound, (0, max(0, SHORTEST - len(self.sound))))
        size = min(round(_FINE_S * self.frontend.sr), len(sound) // 4)
        frames = sliding_window_view(sound - sound.mean(), size)
        frames = frames[:: max(size // 4, len(frames) // 256)]
        power = np.abs(fft.rfft(frames * hann(size)) * 4 / size) ** 2 + _TINY
        always, lasting = np.quantile(power, [0.06, 0.25], 0)
        return fft.rfftfreq(size, 1 / self.frontend.sr), always, lasting, power.mean(0)

    @cached_property
    def peaks(self) -> Floats:
        """(n, 3): the frequency, amplitude and dB over its surroundings of all that may be a
        steady tone."""
        hz, always, lasting, _ = self._spectra
        db = 10 * np.log10(lasting)
        # The higher of its two sides, so that the edge of a band is no tone.
        sides = [ndimage.percentile_filter(db, 35, 15, origin=o, mode="mirror") for o in (-7, 7)]
        over = db - np.maximum(*sides)
        at = signal.find_peaks(db, distance=3)[0]
        at = at[(over[at] >= self._clear - 3) & (hz[at] >= 30) & (db[at] > db.max() - 70)]
        at = at[always[at] > lasting[at] / 20]  # a long note is not steady
        shift = (db[at - 1] - db[at + 1]) / (db[at - 1] - 2 * db[at] + db[at + 1] - _TINY) / 2
        peak = db[at] - (db[at - 1] - db[at + 1]) * shift / 4
        # Noise beats against a faint tone, whose lower quartile is then under its true size.
        size = 10 ** (peak / 20) * (1 + 0.7 * 10 ** (-over[at] / 20))
        return np.column_stack([(at + shift) * hz[1], size, over[at]])

    @property
    def _clear(self) -> float:
        """Noise has peaks too, which are lower the longer it lasts: 10 dB is clear in a second."""
        return float(4.5 + 5.5 * min(self.frontend.sr / len(self.sound), 1) ** 0.5)

    @property
    def tones(self) -> Floats:
        """The peaks that surely are."""
        return np.asarray(self.peaks[self.peaks[:, 2] >= self._clear])

    @cached_property
    def outline(self) -> Floats:
        """(2, grid): dB per Hz of what lasts, and of the mean, without tones."""
        hz, _, *powers = self._spectra
        smooth = (ndimage.median_filter(power, 9, mode="mirror") for power in powers)
        rows = [np.interp(grid(self.frontend), hz, 10 * np.log10(p / hz[1])) for p in smooth]
        return np.asarray(ndimage.uniform_filter1d(rows, 3, mode="nearest"))

    @cached_property
    def background(self) -> Floats:
        return separate(self.samples, self.frontend, always=True).background

    @cached_property
    def events(self) -> Floats:
        """What stands well clear of the background, with none of the background around it."""
        cells, floor = _stft(self, self.samples), np.abs(_stft(self, self.background)) ** 2
        power = ndimage.uniform_filter(np.abs(cells) ** 2, 3)
        clear = power > 10 ** (_EVENT_DB / 10) * floor.mean(1, keepdims=True)
        return _istft(self, cells * ndimage.uniform_filter(ndimage.maximum_filter(clear, 3) / 1, 3))

    @cached_property
    def event_level(self) -> float:
        """The root mean square of the events' loudest tenth of a second."""
        return float(_loudest(self.events, self.frontend.sr // 10).std())

    @cached_property
    def eventful(self) -> bool:
        """Whether something begins or ends abruptly, and is brief or has a spectrum of its own.
        Rain, surf and engines only swell, and there the background is the sound."""
        power = np.abs(_stft(self, self.samples)) ** 2
        thirds = np.searchsorted(_bins(self), grid(self.frontend)[:: _OCTAVE // 3])
        bands = np.add.reduceat(power, np.unique(thirds // 8 * 8).clip(2))[:-1]
        # In tenths of a second, or in a short clip tenths of its length.
        tenth = max(1, min(12, bands.shape[1] // 10))
        smooth = sliding_window_view(bands, tenth, axis=1).mean(-1)[:, 2:-2]
        db = 10 * np.log10(smooth + _TINY)
        abrupt = np.abs(db[:, 2 * tenth :] - db[:, : -2 * tenth]).max(initial=0)
        rises = np.quantile(db, 0.98, axis=1) - np.quantile(db, 0.2, axis=1)
        if abrupt < _ONSET_DB or self.event_level <= self.background.std():
            return False
        brief = np.square(self.events).mean() < 0.2 * self.event_level**2
        return bool(brief or np.ptp(rises) >= _ONSET_DB)


def grid(frontend: Frontend) -> Floats:
    """Frequencies at even steps of pitch, over what the model hears."""
    top = min(frontend.edges_hz[-1], 0.46 * frontend.sr)
    octaves = np.log2(top / max(0.6 * frontend.edges_hz[0], 45))
    return np.asarray(top * 2 ** (np.arange(-int(octaves * _OCTAVE), 1) / _OCTAVE))


def _framing(take: Take) -> dict[str, int]:
    hop = max(1, min(round(_BRIEF_S * take.frontend.sr), len(take.samples)) // 4)
    return {"nperseg": 4 * hop, "noverlap": 3 * hop}


def _bins(take: Take) -> Floats:
    return np.asarray(fft.rfftfreq(_framing(take)["nperseg"], 1 / take.frontend.sr))


def _stft(take: Take, samples: Floats) -> Floats:
    return np.asarray(signal.stft(samples, **_framing(take))[2])


def _istft(take: Take, cells: Floats) -> Floats:
    return np.asarray(signal.istft(cells, **_framing(take))[1][: len(take.samples)], np.float32)


def _noise(n: int) -> Floats:
    return np.random.default_rng(0).standard_normal(n)


def _loudest(samples: Floats, n: int) -> Floats:
    """The `n` samples in a row that have the most energy, repeated if there are fewer."""
    if len(samples) <= n:
        return np.resize(samples, n)
    energy = np.r_[0, np.cumsum(np.square(samples, dtype=float))]
    first = int((energy[n:] - energy[: len(energy) - n]).argmax())
    return samples[first : first + n]


def _hz(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.0f} Hz"


class Cue(Protocol):
    """Something that can be taken out of a clip and put into another."""

    kind: ClassVar[str]
    edits: ClassVar[tuple[str, str]]
    """Those two, as the subjects of sentences."""

    @property
    def words(self) -> str: ...

    def has(self, take: Take) -> bool: ...

    def add(self, take: Take, donor: Take) -> Take:
        """The take with the cue, as `donor` has it."""

    def remove(self, take: Take) -> Take: ...


@dataclass(frozen=True, eq=False)
class Tone:
    """A steady tone, with its harmonics or companions."""

    kind: ClassVar[str] = "tone"
    edits: ClassVar[tuple[str, str]] = "Taking it out", "Adding it"
    words: str
    zones: Mask
    """Where on the grid the class has tones that the others lack."""
    main: Mask

    @classmethod
    def find(cls, own: Sequence[Take], others: Sequence[Take]) -> "Tone | None":
        pitches = np.log2(grid(own[0].frontend))

        def heights(take: Take) -> Floats:
            """(grid,) dB of the clearest tone within a ninth of an octave."""
            near = np.abs(pitches[:, None] - np.log2(take.tones[:, 0])) < 1 / 9
            return np.asarray((near * take.tones[:, 2]).max(1, initial=0))

        ours, theirs = (np.array([*map(heights, takes)]) for takes in (own, others))
        excess = (ours > 0).mean(0) - (theirs > 0).mean(0)
        if not (zones := excess >= 0.3).any():
            # The pitch may differ from clip to clip.
            anywhere = (ours.max(1) > _PLAIN_DB).mean() - (theirs.max(1) > _PLAIN_DB).mean()
            return cls("a steady tone of any pitch", ~zones, ~zones) if anywhere > 0.5 else None
        parts = ndimage.label(zones)[0]
        main = parts == parts[(excess * ours.mean(0) * zones).argmax()]
        found = [tones for take in own if len(tones := _within(take, main))]
        hz = np.median([tones[tones[:, 2].argmax(), 0] for tones in found] or [0])
        more = " and others" if parts.max() > 1 else ""
        return cls(f"a steady tone at {_hz(hz)}{more}", zones, main)

    def has(self, take: Take) -> bool:
        if not len(_within(take, self.main)):
            return False
        # A clip that holds little else is a recording of that tone.
        power = np.square(_within(take, self.zones)[:, 1]).sum() / 2
        return bool(power < 0.85 * take.sound.var()) or self.remove(take).eventful

    def add(self, take: Take, donor: Take) -> Take:
        # As loud as in the donor, and no fainter against the rest of the clip.
        gain = max(1, take.sound.std() / (donor.sound.std() + _TINY))
        turns = 2 * np.pi * np.arange(len(take.samples)) / take.frontend.sr
        given = self._movable(donor)
        tones = sum(size * np.sin(hz * turns) for hz, size, _ in given)
        return take.edited(take.samples + gain * tones * ~(take.silent & donor.silent.any()))

    def remove(self, take: Take) -> Take:
        """The tone's bins become noise that follows the bins beside them, frame by frame."""
        cells, bins = _stft(take, take.samples), _bins(take)
        hz, _, over = self._movable(take).T
        # A Hann window's leakage falls by 18 dB with each doubling of the distance.
        reach = bins[1] * np.maximum(2.5, 2 ** ((over - 12) / 18))
        gap = (np.abs(bins[:, None] - hz) < reach).any(1)
        if gap.all() or not gap.any():
            return take
        power = ndimage.uniform_filter(np.abs(cells[~gap]) ** 2, 3).clip(_TINY)
        beside = [np.interp(bins[gap], bins[~gap], np.log(frame)) for frame in power.T]
        noise = _stft(take, _noise(len(take.samples)))
        cells[gap] = noise[gap] / noise.std() * np.exp(np.transpose(beside) / 2)
        return take.edited(_istft(take, cells))

    def _movable(self, take: Take) -> Floats:
        """At a pitch where the class is known to have a tone, a faint peak is that tone too."""
        return take.tones if self.zones.all() else _within(take, self.zones, faint=True)


def _within(take: Take, zones: Mask, faint: bool = False) -> Floats:
    """The take's tones in those parts of the grid."""
    tones = take.peaks if faint else take.tones
    return np.asarray(tones[np.interp(tones[:, 0], grid(take.frontend), zones / 1) > 0])


@dataclass(frozen=True)
class Silence:
    """Silence in a clip, or the padding that a short clip is given."""

    kind: ClassVar[str] = "silence"
    edits: ClassVar[tuple[str, str]] = "Filling it with the clip's background", "The same silence"
    words: str
    length: int
    """A clip with fewer samples than this is padded."""
    least: float
    """The share of a clip that has to be silent, to be clearly more than in other classes."""

    @classmethod
    def find(cls, own: Sequence[Take], others: Sequence[Take]) -> "Silence | None":
        frontend, usual = own[0].frontend, np.median([len(take.samples) for take in others])
        length = frontend.n_samples(frontend.frames) if frontend.frames else int(usual)
        ours, theirs = (np.array([_hush(t, length) for t in takes]) for takes in (own, others))
        least = float(np.median(theirs)) + 0.08
        if not (ours >= least).any():
            return None
        share = np.median(ours[ours >= least])
        return cls(f"silence or padding, about {share:.0%} of a clip", length, least)

    def has(self, take: Take) -> bool:
        return _hush(take, self.length) >= self.least

    def add(self, take: Take, donor: Take) -> Take:
        """The take's loudest stretch goes where the donor has sound."""
        samples = donor.samples.copy()
        samples[~donor.silent] = _loudest(take.sound, len(donor.sound))
        return take.edited(samples)

    def remove(self, take: Take) -> Take:
        missing = 0, max(0, self.length - len(take.samples))
        samples = np.pad(take.samples, missing)
        silent = np.pad(take.silent, missing, constant_values=True)
        samples[silent] = np.resize(take.edited(take.sound).background, silent.sum())
        return take.edited(samples)


def _hush(take: Take, length: int) -> float:
    return 1 - len(take.sound) / max(len(take.samples), length)


@dataclass(frozen=True, eq=False)
class Bandwidth:
    """A limit above or below which a clip has nothing: no events and no background."""

    kind: ClassVar[str] = "bandwidth"
    edits: ClassVar[tuple[str, str]] = "Filling the empty band", "The same limit"
    words: str
    cliffs: dict[int, slice]
    """For each direction that has a limit, 1 for up and -1 for down, the steps where it falls."""
    kept: slice
    """The part of the grid that is left."""
    shape: Floats
    """(grid,) dB: the usual outline of the other classes' backgrounds."""

    @classmethod
    def find(cls, own: Sequence[Take], others: Sequence[Take]) -> "Bandwidth | None":
        hz = grid(own[0].frontend)
        shape = np.median([take.outline[0] - take.outline[0].mean() for take in others], 0)
        cliffs, ends, words = {}, {1: len(hz), -1: len(hz)}, []
        for way, side in ((-1, "below"), (1, "above")):
            falls = np.array([_falls(take, way) for take in own])
            at = int((falls.mean(0) - np.median([_falls(t, way) for t in others], 0)).argmax())
            limited = [take for take, fall in zip(own, falls, strict=True) if fall[at] >= _CLIFF_DB]
            if 2 * len(limited) < len(own):
                continue
            lack = (np.median([take.outline[0] for take in limited], 0) - shape)[::way]
            # The limit is where the class last comes within 10 dB of what it has before the fall.
            before = lack[max(0, at - _OCTAVE) : at + 1].max()
            ends[way] = end = int(np.flatnonzero(lack > before - 10)[-1]) + 1
            cliffs[way] = slice(max(0, min(at, end - _OCTAVE // 2)), max(at, end) + 1)
            words.append(f"{side} {_hz(hz[::way][end - 1])}")
        kept = slice(len(hz) - ends[-1], ends[1])
        if not cliffs or kept.stop - kept.start < _OCTAVE:
            return None
        return cls(f"a band limit, with no sound {' or '.join(words)}", cliffs, kept, shape)

    def has(self, take: Take) -> bool:
        return all(_falls(take, way)[at].max() >= _CLIFF_DB for way, at in self.cliffs.items())

    def add(self, take: Take, donor: Take) -> Take:
        # Padded, so that the filter's ringing does not wrap around.
        n, size = len(take.samples), fft.next_fast_len(2 * len(take.samples), real=True)
        passed = np.zeros(len(self.shape))
        passed[self.kept] = 1
        gains = np.interp(fft.rfftfreq(size, 1 / take.frontend.sr), grid(take.frontend), passed)
        return take.edited(fft.irfft(fft.rfft(take.samples, size) * gains, size)[:n] * ~take.silent)

    def remove(self, take: Take) -> Take:
        """Noise carries the take on past the limit: its background in the usual shape, and its
        events as they are in the last octave before the limit, fading by 6 dB an octave."""
        hz, bins, n = grid(take.frontend), _bins(take), len(take.samples)
        cells, excess = _stft(take, take.samples), take.outline[0] - self.shape
        power = np.zeros(cells.shape)
        for way in self.cliffs:
            edge, limit = np.arange(len(hz))[self.kept][::way][[-_OCTAVE, -1]]
            last = slice(min(edge, limit), max(edge, limit))
            # White noise of variance 1 has the outline 1.73 / sr.
            floor = 10 ** ((self.shape + np.median(excess[last])) / 10) * take.frontend.sr / 1.73
            low, high = np.searchsorted(bins, hz[[last.start, last.stop]])
            level = np.square(np.abs(cells[low : high + 1])).mean(0) + _TINY
            rise = (level / np.median(level[level > 1e-6 * level.max()]) - 2).clip(0)
            beyond = way * np.log2((bins + bins[1] / 2) / hz[limit])
            swell = 1 + np.outer(4.0 ** -(beyond.clip(0) + 0.5), rise)
            power += (np.interp(bins, hz, floor) * (beyond > 0))[:, None] * swell
        fill = _istft(take, _stft(take, _noise(n)) * np.sqrt(power))
        return take.edited(take.samples + fill * ~take.silent)


def _falls(take: Take, way: int) -> Floats:
    """For each step along the grid in that direction, the dB that are lost for good within the
    next octave, by what lasts and by the mean alike."""
    outline = take.outline[:, ::way]
    ahead = np.maximum.accumulate(outline[:, ::-1], axis=1)[:, ::-1]
    steps = np.arange(outline.shape[1])
    falls = (outline - ahead[:, np.minimum(steps + _OCTAVE, steps[-1])]).min(0)
    return np.asarray(falls * (steps >= _OCTAVE))


@dataclass(frozen=True)
class Background:
    """What lies behind a clip's events."""

    kind: ClassVar[str] = "background"
    edits: ClassVar[tuple[str, str]] = "Another class's background", "This background"
    quiet: bool
    """Whether it is nowhere louder than that of the other classes."""

    @classmethod
    def find(cls, own: Sequence[Take], others: Sequence[Take]) -> "Background | None":
        """One that tells the class's clips from the others, by their outlines alone."""
        ours, theirs = (np.array([take.outline[0] for take in takes]) for takes in (own, others))
        excess = np.median(ours, 0) - np.median(theirs, 0)
        ahead = (ours @ excess)[:, None] > theirs @ excess
        if np.abs(excess).max() < _BACKGROUND_DB or ahead.mean() < 0.85:
            return None
        return cls(bool(excess.max() < _BACKGROUND_DB))

    @property
    def words(self) -> str:
        return f"{'a quiet' if self.quiet else 'the'} background, in place of the events"

    def has(self, take: Take) -> bool:
        return take.eventful

    def add(self, take: Take, donor: Take) -> Take:
        """The take's events in place of the donor's, and as loud."""
        events = _loudest(take.events, len(donor.samples))
        return take.edited(donor.background + events * donor.event_level / take.event_level)

    def remove(self, take: Take) -> Take:
        return take.edited(take.events)
