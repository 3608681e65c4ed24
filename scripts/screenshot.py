"""Make the README's picture, docs/images/explorer.png: the demo scene in real JupyterLab.

python scripts/screenshot.py
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from browser import hosts  # noqa: E402
from browser.driver import View  # noqa: E402

CELL = "import aebano_widgets as aw\nw = aw.Explorer()\nw"
FONT = "body { --jp-ui-font-family: Inter, Helvetica, sans-serif; }"
# The middle cell of the feature that lowers the log-odds most, as shares of the picture's sides.
STRONGEST = """
import numpy as np
from scipy import ndimage
e = w.wait()
best = e.to_frame().query("p_original > 0.5").sort_values("log_odds_drop").iloc[-1]
depth = ndimage.distance_transform_edt(np.pad(e.mask([(best.patch, best.feature)]), 1))[1:-1, 1:-1]
up, across = (np.array(np.unravel_index(depth.argmax(), depth.shape)) + 0.5) / depth.shape
"""


@contextmanager
def demo(scale: float = 1.5) -> Iterator[tuple[hosts.Notebook, View]]:
    """The demo scene's Explorer, finished, in JupyterLab."""
    size = {"width": 1300, "height": 1200}
    with hosts.notebook(viewport=size, device_scale_factor=scale) as notebook:
        notebook.page.add_style_tag(content=FONT)
        notebook.show(CELL)
        yield notebook, View(notebook.page).ready()


def main() -> None:
    with demo() as (notebook, view):
        view.click(*notebook.run(STRONGEST, "across, up"))
        view.button("Pause").wait_for()
        view.button("Play").wait_for()
        view.page.locator(".aw-explorer").screenshot(path=ROOT / "docs/images/explorer.png")


if __name__ == "__main__":
    main()
