"""Every tutorial runs without noise, and shows what its prose says.

A notebook's claims are one function here, which runs in its kernel after the last cell and is given
the notebook's variables by name. The message of each assertion quotes the prose that it checks.
"""

import ast
import inspect
import os
import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[1] / "notebooks"


def quickstart(explorer, dog, bands, strongest):
    e = explorer.wait()
    assert len(e.patches) == 5, "These five slices"
    assert e.label == "rooster", "the top class is rooster"
    assert e.probabilities[1, [e.coi, dog.wait().coi]].min() > 0.3, "torn between them"

    def crow_share(e, row):
        """How much of a feature's energy comes after the barks have ended."""
        energy = e.audio([(1, row.feature)]) ** 2
        return energy[round(1.45 * e.sr) :].sum() / energy.sum()

    def extremes(e):
        rows = e.to_frame().query("patch == 1").sort_values("npir")
        return rows.iloc[-1], rows.iloc[0]

    green, orange = extremes(e)
    assert crow_share(e, green) > 0.9, "the first notes of the crow"
    assert round(green.p_original, 1) == 0.6, "falls from about 0.6"
    assert green.p_perturbed < 0.2, "to under 0.2"
    assert crow_share(e, orange) < 0.2, "It is the bark"
    assert round(orange.p_perturbed, 1) == 0.9, "rises to about 0.9"
    green, orange = extremes(dog.wait())
    assert green.npir > 0.5 > 0.1 > crow_share(dog.wait(), green), "the bark supports dog"
    assert orange.npir < -0.3 < 0.9 < crow_share(dog.wait(), orange), "the crow opposes it"

    low = bands.wait().to_frame().query("patch == 0 and feature == 1").iloc[0]
    assert (low.area, round(low.high_hz, -3)) == (0.5, 2000), "below about 2 kHz"
    assert low.p_original > 0.9 > 0.1 > low.p_perturbed, "no longer takes for a dog"
    assert len(strongest) == 3, "a row for each feature"
    assert Path("dog.html").stat().st_size > 100_000, "It lands beside this notebook"


CLAIMS = {
    "01_quickstart": quickstart,
}
each_notebook = pytest.mark.parametrize("name", sorted(p.stem for p in FOLDER.glob("*.ipynb")))


def read(name):
    return nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)


def prose(notebook):
    text = " ".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    return " ".join(text.replace("*", "").split())


@each_notebook
def test_it_runs_quietly_and_its_claims_hold(name, request, tmp_path):
    environment = os.environ | {"AEBANO_CACHE": str(tmp_path / "cache")}
    # Another test may have silenced TensorFlow in this process, which a new user has not.
    environment.pop("TF_CPP_MIN_LOG_LEVEL", None)
    # ipykernel shows what native code prints in the notebook, unless it finds itself under pytest.
    environment.pop("PYTEST_CURRENT_TEST")
    if name != "01_quickstart":
        shared = request.getfixturevalue("shared")
        environment["ESC10_FOLDER"] = str(shared / "esc10")
        environment["YAMNET_WEIGHTS"] = str(shared / "yamnet/yamnet.h5")

    notebook, claims = read(name), CLAIMS[name]
    call = f"{claims.__name__}({', '.join(inspect.signature(claims).parameters)})"
    check = f"from pathlib import Path\nimport numpy as np\n{inspect.getsource(claims)}\n{call}"
    notebook.cells.append(nbformat.v4.new_code_cell(check))
    NotebookClient(notebook, timeout=900).execute(cwd=tmp_path, env=environment)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert not [output.text for output in outputs if output.get("name") == "stderr"]
    printed = "".join(output.get("text", "") for output in outputs)
    assert not re.search(r"(?i)warning|cuda|onednn|absl", printed), printed


@each_notebook
def test_each_claim_quotes_the_prose(name):
    nodes = ast.walk(ast.parse(inspect.getsource(CLAIMS[name])))
    quotes = [node.msg.value for node in nodes if isinstance(node, ast.Assert)]
    assert quotes
    assert not [quote for quote in quotes if quote not in prose(read(name))]


@each_notebook
def test_it_is_stored_clean(name):
    notebook = read(name)
    nbformat.validate(notebook)
    assert "widgets" not in notebook.metadata
    for cell in notebook.cells:
        assert not any(cell.get(key) for key in ("outputs", "execution_count", "attachments"))
