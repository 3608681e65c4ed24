"""Make the manual's pictures of the demo scene, in docs/images. The Explorer runs in JupyterLab.

python scripts/screenshot.py
"""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image

import aebano_widgets as aw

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


def save(name: str, png: bytes) -> None:
    image = Image.open(io.BytesIO(png)).convert("RGB")
    few = image.quantize(256, Image.Quantize.MAXCOVERAGE, 3, dither=Image.Dither.NONE)
    few.save(ROOT / f"docs/images/{name}.png", optimize=True)


def main() -> None:
    engine = aw.Engine()
    save("plot", engine.explain().plot().png())
    save("faithfulness", aw.faithfulness(engine.explain(method="consensus")).plot().png())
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
