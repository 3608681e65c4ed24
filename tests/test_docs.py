"""The Python blocks of the README and the manual run, each page from top to bottom."""

import doctest
import importlib
import re
import sys
import types
from pathlib import Path

import ipywidgets
import pytest
import soundfile

import aebano_widgets as aw
from aebano_widgets.audio import demo

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"(<!-- not run: [^\n]+ -->\n)?```python\n(.*?)```", re.DOTALL)


def blocks(page):
    return [code for excuse, code in BLOCK.findall(page.read_text()) if not excuse]


PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if blocks(page)]


@pytest.fixture
def esc10_folder(shared, tmp_path):
    """One clip of each class from each fold."""
    folder = tmp_path / "esc10"
    (folder / "meta").mkdir(parents=True)
    (folder / "audio").mkdir()
    header, *rows = (shared / "esc10/meta/esc50.csv").read_text().splitlines()
    rows = {tuple(row.split(",")[1:3]): row for row in rows}.values()
    (folder / "meta/esc50.csv").write_text("\n".join([header, *rows]))
    for name in (row.split(",")[0] for row in rows):
        (folder / "audio" / name).symlink_to(shared / "esc10/audio" / name)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_on_a_page_runs(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    soundfile.write("farm.wav", demo.scene(), demo.SR)
    if any(re.search("[\"']esc10", code) for code in blocks(page)):
        request.getfixturevalue("esc10_folder")
    module = types.ModuleType("page")
    monkeypatch.setitem(sys.modules, "page", module)
    shown = []
    monkeypatch.setattr(ipywidgets.Widget, "_widget_construction_callback", shown.append)
    try:
        for code in blocks(page):
            exec(compile(code, page.name, "exec"), vars(module))
        for explorer in [w for w in shown if isinstance(w, aw.Explorer) and w.comm]:
            assert explorer.wait().results
    finally:
        for widget in shown:
            widget.close()


def test_the_examples_in_docstrings_give_what_they_show():
    sources = [p for p in ROOT.glob("aebano_widgets/**/*.py") if ">>> " in p.read_text()]
    assert sources
    for source in sources:
        module = importlib.import_module(".".join(source.relative_to(ROOT).with_suffix("").parts))
        assert not doctest.testmod(module, extraglobs={"aw": aw}).failed


def test_every_public_name_is_in_the_reference():
    reference = (ROOT / "docs/api.md").read_text()
    for name in aw.__all__:
        value = getattr(aw, name)
        path = value.__name__ if isinstance(value, types.ModuleType) else f".{value.__name__}\n"
        assert path in reference, name
