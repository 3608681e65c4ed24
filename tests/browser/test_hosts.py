"""One round trip in each host other than JupyterLab."""

from browser import hosts
from browser.driver import View
from playwright.sync_api import expect
from widgets import toy

import aebano_widgets as aw

CELL = "from widgets.toy import explorer\nexplorer()"
MARIMO = """
import marimo

app = marimo.App()

@app.cell
def _():
    from widgets.toy import explorer

    w = explorer()
    w
    return (w,)
"""


def smoke(page, bars):
    view = View(page).ready(timeout=90_000)
    expect(page.locator(bars).first).to_be_visible()
    view.listen()
    view.click(0.5, 0.65)
    view.click(0.5, 0.1, shift=True)
    engine = aw.Engine(toy.sound(), toy.classifier(), sr=toy.SR)
    joint = engine.effect(engine.explain(method=1, coi=0), [(1, 1), (1, 3)])
    expect(view.part("readout")).to_contain_text(
        f"{joint.p_original:.2f} → {joint.p_perturbed:.2f}"
    )
    assert abs(view.heard()).max() > 0.2
    view.control("Method").select_option("time_bands")
    expect(view.part("sentence")).to_contain_text("all frequencies")
    view.control("Method").select_option("sounds")
    # The first sounds to be listed are a sketch, which the finished ones replace.
    expect(view.sound(1)).to_be_visible()
    view.ready().sound(1).get_by_role("switch").click()
    expect(view.part("top")).to_contain_text("with sounds off")


def test_notebook_7(page, folder, address):
    hosts.write_notebook(folder / "seven.ipynb", CELL)
    page.goto(address("notebooks/seven.ipynb"))
    page.locator(".jp-Notebook-ExecutionIndicator[data-status=idle]").wait_for(timeout=60_000)
    page.locator(".jp-Cell .cm-content").click()
    page.keyboard.press("Control+Enter")
    smoke(page, ".aw-bars rect.bar")


def test_voila(page, tmp_path):
    with hosts.voila(tmp_path, CELL) as address:
        page.goto(address)
        smoke(page, ".aw-bars rect.bar")


def test_marimo(page, tmp_path):
    (tmp_path / "app.py").write_text(MARIMO)
    command = ["marimo", "run", "app.py", "--headless", "--host=127.0.0.1", "--port={port}"]
    with hosts.serve(tmp_path, command) as address:
        page.goto(address)
        smoke(page, ".aw-canvas-bars")
