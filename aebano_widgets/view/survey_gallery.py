"""A surveyed sound as a small card of HTML, to see and hear with no model."""

import base64
import io
import math
from html import escape
from typing import Any

import numpy as np
from matplotlib.image import imsave
from scipy import fft
from scipy.io import wavfile

from ..audio.background import separate
from ..audio.frontends import ULTRASOUND_SR, WaveformGrid
from ..audio.recording import Segment, open_recording
from ..engine.sentences import pitches
from ..study.survey.result import Survey

_LONGEST_S, _MARGIN_S = 4.0, 0.3


def describe(sound: Any) -> str:
    """`sound` is a row of `Survey.gallery`."""
    return (
        f"{sound.kind}, {pitches(sound.low_hz, sound.high_hz)}, {sound.end_s - sound.start_s:.1f} s"
    )


def card(survey: Survey, sound: Any) -> str:
    """The stretch around the sound with its box drawn, and a player of its layer in that box."""
    item, edges = survey.item(sound.clip), survey.manifest.edges_hz
    frontend = WaveformGrid.fit(max(8_000, 1_000 * math.ceil(edges[-1] / 500)), None)
    sr, origin, first = frontend.sr, item.start or 0, max(sound.start_s - _MARGIN_S, 0)
    last = min(origin + sound.end_s + _MARGIN_S, origin + first + _LONGEST_S, item.end or math.inf)
    channel = survey.manifest.plan.reading["channel"]
    recording = open_recording(Segment(item.path, origin + first, last), sr, channel=channel)
    samples = recording.read(0, recording.n_samples)
    seconds, start, end = len(samples) / sr, sound.start_s - first, sound.end_s - first

    heard = samples
    if sound.kind != "silence":
        behind = separate(samples, frontend).background
        spectrum = fft.rfft(behind if sound.kind == "background" else samples - behind)
        hz, time = fft.rfftfreq(len(samples), 1 / sr), np.arange(len(samples)) / sr
        heard = fft.irfft(spectrum * (hz >= sound.low_hz) * (hz <= sound.high_hz), len(samples))
        heard *= np.clip(np.minimum(time - start, end - time) / 0.03 + 1, 0, 1)
    slowed, wav, png = 10 if sr > ULTRASOUND_SR else 1, io.BytesIO(), io.BytesIO()
    wavfile.write(wav, sr // slowed, (16_000 * heard / (np.abs(heard).max() or 1)).astype(np.int16))
    cells = frontend.spectrogram(samples)
    floor = float(np.quantile(cells, 0.05))
    imsave(png, cells, vmin=floor, cmap="gray_r", origin="lower", format="png")

    heights = np.linspace(0, 1, frontend.bands + 1)
    low, high = np.interp([sound.low_hz, sound.high_hz], frontend.edges_hz, heights)
    sides = 1 - high, max(1 - end / seconds, 0), low, start / seconds
    box = " ".join(f"{side:.1%}" for side in sides)
    words = escape(describe(sound) + (", slowed 10 times" if slowed > 1 else ""))
    picture, audio = (base64.b64encode(file.getvalue()).decode() for file in (png, wav))
    return (
        '<div class="aw-survey-thumb" '
        f'style="background-image: url(data:image/png;base64,{picture})">'
        f'<i style="inset: {box}"></i></div><span class="aw-survey-faint">{words}</span>'
        f'<audio controls aria-label="{words}" src="data:audio/wav;base64,{audio}"></audio>'
    )
