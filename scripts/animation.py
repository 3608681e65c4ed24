"""Make the README's animation, docs/images/explorer.gif: the demo scene in real JupyterLab.

python scripts/animation.py

It is shot a frame at a time, so its pace says nothing of the Explorer's speed.
"""

import io

import numpy as np
from PIL import Image, ImageDraw
from playwright.sync_api import Locator
from screenshot import CROW, ROOT, View, demo, settle

TARGET = ROOT / "docs/images/explorer.gif"
WIDTH = 1180
MAX_BYTES = 1_500_000
ARROW = np.array([(0, 0), (0, 19), (5, 15), (8, 22), (11, 21), (8, 14), (14, 14)])


class Film:
    """Frames of the Explorer with the pointer drawn in, which a screenshot leaves out."""

    def __init__(self, view: View) -> None:
        self.view, self.page = view, view.page
        self.box = self.page.locator(".aw-explorer").bounding_box()
        self.box["height"] += 22  # for a line of notes
        self.pointer = np.array(view.at(0.8, 1.12))
        self.frames: list[Image.Image] = []
        self.durations: list[int] = []

    def hold(self, milliseconds: int, *, pressed: bool = False) -> None:
        self.view.frames()
        frame = Image.open(io.BytesIO(self.page.screenshot(clip=self.box))).convert("RGB")
        tip, draw = self.pointer - (self.box["x"], self.box["y"]), ImageDraw.Draw(frame)
        if pressed:
            draw.ellipse([*tip - 14, *tip + 14], outline="#ffc933", width=3)
        draw.polygon((tip + ARROW).ravel().tolist(), fill="white", outline="black")
        self.frames.append(frame)
        self.durations.append(milliseconds)

    def glide(self, target: Locator | tuple[float, float]) -> None:
        if isinstance(target, Locator):
            box = target.bounding_box()
            target = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        start = self.pointer
        for share in np.sin(np.linspace(0, np.pi / 2, 7)[1:]) ** 2:
            self.pointer = start + share * (target - start)
            self.page.mouse.move(*self.pointer)
            self.hold(60)

    def click(self) -> None:
        self.page.mouse.click(*self.pointer)
        self.hold(250, pressed=True)

    def gif(self) -> bytes:
        # With one palette for all frames, each needs to store only the pixels that changed.
        held = [frame for frame, ms in zip(self.frames, self.durations, strict=True) if ms > 500]
        palette = Image.fromarray(np.vstack(held)).quantize(255, Image.Quantize.MAXCOVERAGE, 3)
        first, *rest = (f.quantize(palette=palette, dither=Image.Dither.NONE) for f in self.frames)
        file = io.BytesIO()
        first.save(file, "GIF", save_all=True, append_images=rest, duration=self.durations, loop=0)
        return file.getvalue()


def main() -> None:
    with demo(scale=1, width=WIDTH) as (notebook, view):
        film = Film(view)

        def click(target: Locator | tuple[float, float], outcome: str, milliseconds: int) -> None:
            film.glide(target)
            film.click()
            settle(notebook, view, outcome)
            film.hold(milliseconds)

        film.hold(1600)
        click(view.at(*CROW), "w.selected", 2000)
        view.button("Clear").dispatch_event("click")
        notebook.until("not w.selected")
        click(view.sound(1).get_by_role("switch"), "w.selected", 2400)
        view.button("Clear").dispatch_event("click")
        click(view.root.locator('.aw-class[data-key="dog"]'), "w.coi == 'dog'", 2000)

        film.glide(view.control("Method"))
        film.hold(250, pressed=True)
        view.control("Method").select_option(label="Spectrogram")
        settle(notebook, view, "w.method == 'spectrogram'")
        film.hold(2000)

    gif = film.gif()
    if len(gif) > MAX_BYTES:
        raise SystemExit(f"{len(gif):,} bytes is too large for the README. Shorten the film.")
    TARGET.write_bytes(gif)


if __name__ == "__main__":
    main()
