"""One server, one Chromium and one JupyterLab page, shared by all browser tests."""

import numpy as np
import pytest
from browser import hosts
from browser.driver import TAP, View
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=20_000)


def pytest_collection_modifyitems(items):
    # Playwright keeps an event loop running in this thread, which other tests should not meet.
    items.sort(key=lambda item: item.path.parent.name == "browser")


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("notebooks")


@pytest.fixture(scope="session")
def address(folder):
    with hosts.jupyter(folder) as make:
        yield make


@pytest.fixture(scope="session")
def chromium():
    with sync_playwright() as playwright:
        browser = hosts.launch(playwright)
        yield browser
        browser.close()


def open_page(chromium):
    """A page whose sound is recorded, with a list of the errors in its console."""
    page = chromium.new_page(viewport={"width": 1366, "height": 768})
    page.add_init_script(path=TAP)
    page.errors = []
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on(
        "console",
        lambda line: (
            line.type == "error" and page.errors.append((line.text, line.location["url"][:200]))
        ),
    )
    return page


@pytest.fixture
def page(chromium):
    page = open_page(chromium)
    yield page
    page.context.close()


@pytest.fixture(scope="session")
def _notebook(chromium, folder, address):
    hosts.write_notebook(folder / "shared.ipynb")
    notebook = hosts.Notebook(open_page(chromium), address("lab/tree/shared.ipynb"))
    notebook.run("from widgets.toy import *\nimport ipywidgets")
    return notebook


class Lab:
    """The shared notebook. The Explorer under test is `w` in its kernel."""

    def __init__(self, notebook):
        self.page, self.run, self.get = notebook.page, notebook.run, notebook.get
        self.until, self.cell, self.connect = notebook.until, notebook.show, notebook.connect

    def show(self, expression="explorer()"):
        self.cell(f"w = {expression}\nw")
        return View(self.page).ready()

    def stem(self, features):
        """The sound of features, without the silence around it."""
        return np.trim_zeros(np.array(self.get(f"w.explanation.audio({features})")))

    def settled(self, condition="True"):
        """Wait for the kernel to agree, to finish, and for the page to paint the result."""
        self.until(condition)
        return View(self.page).ready(self.run("w.wait()", "w.panel._status['request']"))


@pytest.fixture
def lab(_notebook):
    """Fails any test that leaves an error in the browser's console."""
    _notebook.page.errors.clear()
    _notebook.page.mouse.move(0, 0)
    yield Lab(_notebook)
    errors = list(_notebook.page.errors)
    _notebook.run("[x.close() for x in [*globals().values()] if isinstance(x, aw.Explorer)]")
    expect(_notebook.page.locator(".aw-root")).to_have_count(0)
    assert not errors
