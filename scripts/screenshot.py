"""Make the manual's pictures of the demo scene, in docs/images. The Explorer runs in JupyterLab.

python scripts/screenshot.py
"""

import io
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
from PIL import Image

import aebano_widgets as aw
from aebano_widgets.audio.demo import SR, scene
from aebano_widgets.view.figure import Plot

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from browser import hosts  # noqa: E402
from browser.driver import View  # noqa: E402

CELL = "import aebano_widgets as aw\nw = aw.Explorer()\nw"
PANES = """
both = aw.Comparison({name: aw.Explorer(coi=name.lower()) for name in ("Rooster", "Dog")})
both.wait()
both
"""
FONT = "body { --jp-ui-font-family: Inter, Helvetica, sans-serif; }"
CROW = 0.45, 0.45
"""A point of the crow, as shares of the picture's sides."""


@contextmanager
def demo(scale: float = 1.5, width: int = 1300) -> Iterator[tuple[hosts.Notebook, View]]:
    """The demo scene's Explorer, finished, in JupyterLab."""
    size = {"width": width, "height": 1000}
    with hosts.notebook(viewport=size, device_scale_factor=scale) as notebook:
        notebook.page.add_style_tag(content=FONT)
        notebook.show(CELL)
        yield notebook, View(notebook.page).ready()


def settle(notebook: hosts.Notebook, view: View, condition: str) -> None:
    """Wait until the kernel agrees, the result is painted and the sound has ended."""
    notebook.until(condition, seconds=60)
    view.ready(notebook.run("w.wait()", "w.panel._status['request']"))
    view.button("Play").wait_for()


def save(name: str, png: bytes, colours: int = 256) -> None:
    image = Image.open(io.BytesIO(png)).convert("RGB")
    few = image.quantize(colours, Image.Quantize.MAXCOVERAGE, 3, dither=Image.Dither.NONE)
    few.save(ROOT / f"docs/images/{name}.png", optimize=True)


def robustness() -> bytes:
    """The example of docs/robustness.md, whose clip is a file."""
    with tempfile.TemporaryDirectory() as folder:
        soundfile.write(path := Path(folder, "farm.wav"), scene(), SR)
        return aw.robustness(path, aw.classifiers.esc10(), start=1.5, end=3).plot().png()


def edges() -> bytes:
    log_mel = aw.frontends.VGGISH.spectrogram(scene())
    panels = {
        "Log-mel": log_mel,
        "dog (difference of Gaussians)": aw.edges.dog(log_mel),
        "sobel": aw.edges.sobel(log_mel),
        "median": aw.edges.median(log_mel),
    }
    figure = Plot(9, 3.8)
    for axes, (title, cells) in zip(figure.subplots(2, 2).flat, panels.items(), strict=True):
        low, high = np.percentile(cells, [1, 99])
        axes.imshow(cells, origin="lower", aspect="auto", cmap="gray", vmin=low, vmax=high)
        axes.set(title=title, xticks=[], yticks=[])
    return figure.png(dpi=90)


def main() -> None:
    engine = aw.Engine()
    save("plot", engine.explain().plot().png())
    save("faithfulness", aw.faithfulness(engine.explain(method="consensus")).plot().png())
    save("robustness", robustness(), colours=128)
    save("edges", edges(), colours=32)
    with demo() as (notebook, view):

        def shoot(name: str, selector: str = ".aw-explorer") -> None:
            view.page.mouse.move(0, 0)
            view.page.wait_for_timeout(500)
            save(name, view.page.locator(selector).screenshot())

        view.click(*CROW)
        settle(notebook, view, "w.selected")
        shoot("explorer")
        view.control("Method").select_option("spectrogram")
        settle(notebook, view, "w.method == 'spectrogram'")
        shoot("explorer-patches")
        notebook.show(PANES)
        View(view.page, 1).ready()
        shoot("comparison", ".aw-comparison")


if __name__ == "__main__":
    main()
