"""The picture that a saved notebook shows in place of an Explorer.

It is made again after each change, which Matplotlib would be too slow for.
"""

import io
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from ..arrays import Mask
from .colours import tint
from .fonts import pillow_font
from .protocol import Chosen, Range, Snapshot, Spectrogram, unpack

_WIDTH, _HEIGHT, _LEFT, _TOP = 800, 224, 64, 62


class Pane(NamedTuple):
    """What one Explorer has on screen."""

    title: str
    spectrogram: Spectrogram
    snapshot: Snapshot | None
    view: Range
    chosen: Chosen


def png(panes: Sequence[Pane]) -> bytes:
    """For each pane, the influence over the spectrogram in view, with the selection outlined."""
    file = io.BytesIO()
    image = Image.fromarray(np.concatenate([np.array(_draw(pane)) for pane in panes]))
    image.quantize(method=Image.Quantize.FASTOCTREE).save(file, "png")
    return file.getvalue()


def _selected(spectrogram: Spectrogram, snapshot: Snapshot, chosen: Chosen) -> Mask:
    ids = unpack(snapshot["feature_map"])
    cells = np.isin(ids, [one for one in chosen.selected if isinstance(one, int)])
    for span in spectrogram["patches"]:
        own = [f[1] for f in chosen.selected if isinstance(f, tuple) and f[0] == span["index"]]
        cells[:, slice(*span["columns"])] |= np.isin(ids[:, slice(*span["columns"])], own)
    if chosen.box:
        start, end, low, high = chosen.box
        times = spectrogram["start_s"] + spectrogram["step_s"] * (np.arange(ids.shape[1]) + 0.5)
        hz = np.convolve(spectrogram["edges_hz"], [0.5, 0.5], "valid")
        cells = ((low <= hz) & (hz <= high))[:, None] & (start <= times) & (times <= end)
    return cells


def _draw(pane: Pane) -> Image.Image:
    title, spectrogram, snapshot, view, chosen = pane
    level = unpack(spectrogram["levels"])[..., None] / 255
    bands, frames = level.shape[:2]
    start_s, step_s = spectrogram["start_s"], spectrogram["step_s"]
    first = int(np.clip(round((view[0] - start_s) / step_s), 0, frames - 1))
    stop = int(np.clip(round((view[1] - start_s) / step_s), first + 1, frames))

    def scaled(cells: np.ndarray) -> Image.Image:
        image = Image.fromarray(cells[::-1, first:stop].astype(np.uint8))
        return image.resize((_WIDTH, _HEIGHT), Image.Resampling.BOX)

    influence = unpack(snapshot["influence"]) if snapshot else np.zeros((bands, frames))
    plot = scaled(np.minimum(255 * tint(influence) * (0.2 + 1.3 * level) + 90 * level**3, 255))
    if snapshot:
        inside = np.array(scaled(_selected(spectrogram, snapshot, chosen))) > 0
        plot.paste("white", mask=Image.fromarray(inside & ~ndimage.binary_erosion(inside)))
    image = Image.new("RGB", (_LEFT + _WIDTH + 28, _TOP + _HEIGHT + 24), "white")
    image.paste(plot, (_LEFT, _TOP))

    subject = f"{snapshot['label']} in " if snapshot else ""
    heading = f"{title and title + ': '}{subject}{spectrogram['name']}"[:80]
    finding = snapshot["sentence"] if snapshot else ""
    # Pillow's own font has no dash and no curly quotes.
    finding = finding.translate({0x2013: "-", 0x201C: '"', 0x201D: '"'})
    pen, font = ImageDraw.Draw(image), pillow_font(heading + finding, 12)

    def write(x: float, y: float, text: str, anchor: str) -> None:
        pen.text((x, y), " ".join(text.split()), "#1c2128", font, anchor)

    write(_LEFT, 18, heading, "ls")
    key = "green supports, orange opposes" if finding else "not yet explained"
    write(_LEFT + _WIDTH, 18, key, "rs")
    for row, line in enumerate(textwrap.wrap(finding, 135, max_lines=2)):
        write(_LEFT, 38 + 16 * row, line, "ls")
    for share in np.linspace(0, 1, 5):
        seconds = start_s + (first + share * (stop - first)) * step_s
        write(_LEFT + share * _WIDTH, _TOP + _HEIGHT + 6, f"{seconds:.2f} s", "mt")
        hz = spectrogram["edges_hz"][round(share * bands)]
        write(_LEFT - 5, _TOP + (1 - share) * (_HEIGHT - 10) + 5, f"{hz:.0f} Hz", "rm")
    return image
