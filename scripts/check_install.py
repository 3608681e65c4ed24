"""Check an installed copy as a user meets it: the command line, and the widgets in JupyterLab.

Run it with the Python of a new environment outside the checkout:

    pip install "dist/aebano_widgets-0.2.0-py3-none-any.whl[lab]" axe-playwright-python
    python /path/to/scripts/check_install.py
"""

import subprocess
import sys
import tempfile
import wave
from importlib.metadata import version
from pathlib import Path

import numpy as np

import aebano_widgets as aw
from aebano_widgets.audio import demo

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from browser import hosts  # noqa: E402
from browser.driver import TAP, View, assert_played  # noqa: E402


def command_line(folder: Path) -> None:
    with wave.open(str(folder / "farm.wav"), "wb") as file:
        file.setparams((1, 2, demo.SR, 0, "NONE", ""))
        file.writeframes((demo.scene() * 32767).astype(np.int16).tobytes())
    command = [Path(sys.executable).with_name("aebano"), "explain", "farm.wav"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    assert "rooster" in (folder / "farm.html").read_text("utf-8")


def explorer(notebook: hosts.Notebook) -> None:
    page = notebook.page
    notebook.show("import aebano_widgets as aw\nw = aw.Explorer('farm.wav')\nw")
    view = View(page).ready()
    page.locator(".aw-explorer .bqplot .bar").first.wait_for(state="attached")
    view.control("Method").select_option("time_bands")
    notebook.until("w.wait().method == 'time_bands'")
    view.ready(notebook.get("w.panel._status['request']"))
    view.button("Clip").click()
    view.listen()
    view.click(0.5, 0.4)
    notebook.until("w.selected")
    assert_played(view.heard(), notebook.get("w.explanation.audio(w.selected)"))
    assert page.locator(".jp-OutputArea-child:visible").count() == 1, "Something else was printed."


def survey(notebook: hosts.Notebook) -> None:
    notebook.show(
        "w.close()\n"
        "s = aw.survey('.', aw.classifiers.esc10(), out='survey', progress=False)\n"
        "v = s.view()\nv"
    )
    notebook.page.locator(".aw-survey .bqplot").first.wait_for()
    assert notebook.page.locator(".jp-OutputArea-child:visible").count() == 1, (
        "Something else was printed."
    )


if __name__ == "__main__":
    assert ROOT not in Path(aw.__file__).parents, "This is the checkout, not an installed copy."
    if version("jupyterlab").startswith("3."):
        hosts.LAB[:] = [flag for flag in hosts.LAB if "extension_manager" not in flag]
    with tempfile.TemporaryDirectory() as scratch:
        command_line(Path(scratch))
        size = {"width": 1280, "height": 1300}
        with hosts.notebook(Path(scratch), [TAP], viewport=size) as notebook:
            notebook.page.set_default_timeout(120_000)
            explorer(notebook)
            survey(notebook)
    print(f"aebano_widgets {aw.__version__} works on Python {sys.version.split()[0]}.")
