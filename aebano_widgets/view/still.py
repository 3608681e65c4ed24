"""The picture that a saved notebook shows in place of an Explorer.

It is made on the way to the first paint, which Matplotlib would hold up by a second or more.
"""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..arrays import Ints
from .colours import tint
from .protocol import Packed, Sheet, Snapshot

_WIDTH, _HEIGHT, _LEFT, _TOP = 800, 224, 56, 30


def _cells(packed: Packed) -> Ints:
    return np.frombuffer(packed["data"], np.uint8).reshape(packed["shape"])


def png(panes: Sequence[tuple[str, Sheet, Snapshot]]) -> bytes:
    """For each title, sheet and snapshot, the influence over the spectrogram so far."""
    file = io.BytesIO()
    Image.fromarray(np.concatenate([np.array(_pane(*pane)) for pane in panes])).save(file, "png")
    return file.getvalue()


def _pane(title: str, sheet: Sheet, snapshot: Snapshot) -> Image.Image:
    level, features = _cells(sheet["levels"])[..., None] / 255, _cells(snapshot["feature_map"])
    influence = np.zeros(features.shape)
    for span, patch in zip(sheet["patches"], snapshot["patches"], strict=False):
        values = np.array([feature["tint"]["auto"] for feature in patch["features"]])
        columns = slice(*span["columns"])
        influence[:, columns] = values[features[:, columns] - 1]
    colours = np.minimum(255 * tint(influence) * (0.2 + 1.3 * level) + 90 * level**3, 255)
    cells = Image.fromarray(colours[::-1].astype(np.uint8))
    image = Image.new("RGB", (_LEFT + _WIDTH + 24, _TOP + _HEIGHT + 24), "white")
    image.paste(cells.resize((_WIDTH, _HEIGHT), Image.Resampling.BOX), (_LEFT, _TOP))

    pen, font = ImageDraw.Draw(image), ImageFont.load_default(12)

    def write(x: float, y: float, text: str, anchor: str) -> None:
        pen.text((x, y), " ".join(text.split()), "#1c2128", font, anchor)

    heading = f"{title and title + ': '}{snapshot['label']} in {sheet['name']}"
    write(_LEFT, _TOP - 8, heading[:80], "ls")
    key = "green supports, orange opposes" if snapshot["finished"] else "not yet explained"
    write(_LEFT + _WIDTH, _TOP - 8, key, "rs")
    bands, frames = features.shape
    for share in np.linspace(0, 1, 5):
        seconds = sheet["start_s"] + share * frames * sheet["step_s"]
        write(_LEFT + share * _WIDTH, _TOP + _HEIGHT + 6, f"{seconds:.2f} s", "mt")
        hz = sheet["edges_hz"][round(share * bands)]
        write(_LEFT - 5, _TOP + (1 - share) * (_HEIGHT - 10) + 5, f"{hz:.0f} Hz", "rm")
    return image
