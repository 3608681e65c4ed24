"""An Explorer on a page, as a user sees it."""

import base64
import time
from pathlib import Path

import numpy as np
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from aebano_widgets.view.protocol import SHARED

TAP = Path(__file__).with_name("tap.js")
LEFT, RIGHT = SHARED["margins_px"]["left"], SHARED["margins_px"]["right"]
IN_THE_MENU = "Perturbation", "Score", "Input", "Opacity"


class View:
    def __init__(self, page, nth=0):
        self.page = page
        self.root = page.locator(".aw-root").nth(nth)
        self.plot = self.part("plot")

    def part(self, name):
        return self.root.locator(f".aw-{name}")

    def button(self, name):
        return self.root.get_by_role("button", name=name, exact=True)

    def control(self, label):
        """A labelled control, with the menu opened if it lies there."""
        control = self.root.get_by_label(label, exact=True)
        if label in IN_THE_MENU and not control.is_visible():
            self.root.get_by_text("More", exact=True).click()
        return control

    def sound(self, number):
        return self.root.locator(f".aw-sound[data-id='{number}']")

    def ready(self, request=None, timeout=60_000):
        """Wait until the result, of that request if one is given, has been painted."""
        if request is not None:
            expect(self.root).to_have_attribute("data-request", str(request), timeout=timeout)
        expect(self.root).to_have_attribute("data-state", "ready", timeout=timeout)
        self.frames()
        return self

    def frames(self):
        self.page.evaluate(
            "new Promise(r => requestAnimationFrame(() => requestAnimationFrame(r)))"
        )

    def until(self, holds, seconds=20):
        """Wait for what `expect` cannot see, such as a pixel or the place of a bar."""
        deadline = time.monotonic() + seconds
        while not holds():
            assert time.monotonic() < deadline
            self.frames()

    def at(self, across, up, part="plot"):
        """Page coordinates of a point, given as shares of the picture's width and height."""
        if self.root.locator(".aw-menu[open]").count():
            self.root.locator(".aw-menu[open] summary").click()
        self.part(part).scroll_into_view_if_needed()
        box = self.part(part).bounding_box()
        width = box["width"] - LEFT - RIGHT
        return box["x"] + LEFT + across * width, box["y"] + (1 - up) * box["height"]

    def click(self, across, up, part="plot", shift=False):
        point = self.at(across, up, part)
        if shift:
            self.page.keyboard.down("Shift")
        self.page.mouse.click(*point)
        if shift:
            self.page.keyboard.up("Shift")

    def drag(self, start, end):
        self.page.mouse.move(*self.at(*start))
        self.page.mouse.down()
        self.page.mouse.move(*self.at(*end), steps=4)
        self.page.mouse.up()

    def pixel(self, across, up):
        """Red, green and blue of the painted spectrogram."""
        self.frames()
        return self.part("spectrogram").evaluate(
            f"""(canvas, [across, up]) => {{
              const width = canvas.clientWidth - {LEFT + RIGHT};
              const x = ({LEFT} + across * width) * devicePixelRatio;
              const copy = new OffscreenCanvas(1, 1).getContext("2d");
              copy.drawImage(canvas, -Math.floor(x), -Math.floor((1 - up) * canvas.height));
              return [...copy.getImageData(0, 0, 1, 1).data].slice(0, 3);
            }}""",
            [across, up],
        )

    def stop(self):
        self.plot.focus()
        if self.button("Pause").count():
            self.page.keyboard.press("Space")
        expect(self.button("Play")).to_be_visible()

    def listen(self):
        """Open the audio device, wait for silence, and start a new recording."""
        if not self.page.evaluate("tap.contexts.at(-1)?.tapped"):
            self.button("Play").click()
        self.page.wait_for_function("tap.contexts.at(-1)?.tapped")
        self.stop()
        self._silence()
        self.page.evaluate("tap.blocks.length = 0")

    def heard(self):
        """The samples played since `listen`, once the sound has ended."""
        self.page.wait_for_function("tap.blocks.some(block => block.some(Boolean))")
        expect(self.button("Play")).to_be_visible(timeout=20_000)
        self._silence()
        encoded = self.page.evaluate(
            """() => new Promise((resolve) => {
              const reader = new FileReader();
              reader.onload = () => resolve(reader.result.split(",")[1]);
              reader.readAsDataURL(new Blob(tap.blocks));
            })"""
        )
        return np.frombuffer(base64.b64decode(encoded), np.float32)

    def _silence(self):
        count = self.page.evaluate("tap.blocks.length")
        self.page.wait_for_function(
            "n => tap.blocks.length > n + 12 && !tap.blocks.slice(-10).some(b => b.some(Boolean))",
            arg=count,
        )


def centre(element):
    box = element.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def lag(heard, expected):
    """Where in `heard` the samples `expected` fit best."""
    size = len(heard) + len(expected)
    fit = np.fft.irfft(np.fft.rfft(heard, size) * np.fft.rfft(expected, size).conj(), size)
    return int(fit.argmax()) if fit.argmax() < len(heard) else int(fit.argmax()) - size


def assert_played(heard, expected, tolerance=1e-5, fade=80):
    """`heard` is `expected` between silences, but for a short fade at each end."""
    expected = np.asarray(expected, np.float32)
    assert np.abs(expected).max() > 100 * tolerance
    padded = np.pad(heard, len(expected))
    start = lag(padded, expected)
    played = padded[start : start + len(expected)]
    np.testing.assert_allclose(played[fade:-fade], expected[fade:-fade], atol=tolerance)
    assert not padded[:start].any()
    assert not padded[start + len(expected) :].any()


def assert_excerpt(heard, whole):
    """`heard` is a stretch of `whole`, but for its fades. Returns where in `whole` it starts."""
    start = lag(whole, heard)
    np.testing.assert_allclose(heard[80:-80], whole[start:][80 : len(heard) - 80], atol=1e-5)
    return start


def features_of(rows):
    """The patch and the feature of each of those rows of the table."""
    return rows.evaluate_all("rows => rows.map(row => row.dataset.key.split(',').map(Number))")


def serious_faults(page, selector):
    """What axe-core finds serious or critical within the elements of `selector`."""
    found = Axe().run(page, selector).response["violations"]
    return [
        (fault["id"], [node["html"] for node in fault["nodes"]])
        for fault in found
        if fault["impact"] in ("serious", "critical")
    ]
