"""Real notebook servers on the loopback interface, and Chromium to drive them."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
from playwright.sync_api import sync_playwright

TESTS = Path(__file__).parents[1]
LAB = [
    "jupyterlab",
    "--LabApp.expose_app_in_browser=True",
    "--LabApp.extension_manager=readonly",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
]
_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false"},
    "notebook-extension/tracker": {"windowingMode": "none"},
    "docmanager-extension/plugin": {"autosave": False},
}


def launch(playwright):
    """Chromium from PATH, else Playwright's own, with a fake microphone."""
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    flags = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    # Some hosts would fetch fonts and icons; nothing here needs more than this machine.
    flags.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    return playwright.chromium.launch(executable_path=path, args=flags)


@contextmanager
def serve(folder, arguments):
    """Run `python -m *arguments` in `folder`, with {port} filled in, and yield its address."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    private = folder / ".private"
    for name, values in _SETTINGS.items():
        file = private / "JUPYTERLAB_SETTINGS_DIR" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(values))
    places = ["JUPYTERLAB_SETTINGS_DIR", "JUPYTERLAB_WORKSPACES_DIR", "JUPYTER_CONFIG_DIR"]
    places += ["JUPYTER_DATA_DIR", "IPYTHONDIR", "XDG_CONFIG_HOME", "XDG_STATE_HOME"]
    environment = os.environ | {name: str(private / name) for name in places}
    environment |= {
        "PYTHONPATH": os.pathsep.join([str(TESTS), *filter(None, [os.getenv("PYTHONPATH")])]),
        "MARIMO_SKIP_UPDATE_CHECK": "1",
    }
    command = [sys.executable, "-m", *(part.format(port=port) for part in arguments)]
    log = folder / f"server-{port}.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=output, stderr=subprocess.STDOUT
        )
    try:
        deadline = time.monotonic() + 90
        while True:
            assert process.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.terminate()
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            process.kill()


@contextmanager
def jupyter(folder):
    """One Jupyter server, which offers JupyterLab and Notebook 7. Yields a maker of addresses."""
    token = secrets.token_hex(16)
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port={port}"]
    with serve(folder, [*LAB, *options, f"--IdentityProvider.token={token}"]) as address:
        yield lambda path: f"{address}/{path}{'&' if '?' in path else '?'}token={token}"


def voila(folder, code):
    """Serve a notebook of one cell as an app."""
    write_notebook(folder / "app.ipynb", code)
    options = ["--no-browser", "--Voila.ip=127.0.0.1", "--port={port}"]
    return serve(folder, ["voila", "app.ipynb", *options])


@contextmanager
def notebook(folder=None, scripts=(), **page_options):
    """An empty notebook in a JupyterLab and a Chromium of its own."""
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = folder or Path(scratch)
        write_notebook(folder / "demo.ipynb")
        with jupyter(folder) as address:
            page = launch(playwright).new_page(**page_options)
            for script in scripts:
                page.add_init_script(path=script)
            yield Notebook(page, address("lab/tree/demo.ipynb"))


def write_notebook(path, code=""):
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    cells = [nbformat.v4.new_code_cell(code)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)


class Notebook:
    """A notebook of one cell, open in JupyterLab or Notebook 7."""

    def __init__(self, page, address):
        self.page = page
        page.goto(address)
        self.connect()

    def connect(self):
        self.page.wait_for_function(
            """() => {
              window.panel = window.jupyterapp?.shell.currentWidget;
              const kernel = panel?.sessionContext?.session?.kernel;
              return kernel?.connectionStatus === "connected" && kernel.status === "idle";
            }""",
            timeout=90_000,
        )
        self.page.evaluate("jupyterapp.restored.then(() => jupyterapp.shell.collapseLeft())")

    def show(self, code, wait=True):
        """Put `code` in the cell and run it, as a user would."""
        failure = self.page.evaluate(
            """async ([code, wait]) => {
              const cell = panel.content.widgets[0].model;
              panel.content.activeCellIndex = 0;
              cell.sharedModel.setSource(code);
              const running = jupyterapp.commands.execute("notebook:run-cell");
              if (wait) await running;
              return cell.outputs.toJSON().find((output) => output.traceback)?.traceback;
            }""",
            [code, wait],
        )
        assert not failure, "\n".join(failure)

    def run(self, code, result="None"):
        """Run `code` out of sight, and return the expression `result` by way of JSON."""
        reply = self.page.evaluate(
            """async (code) => {
              const { kernel } = panel.sessionContext.session;
              const request = { code, store_history: false, stop_on_error: false };
              const future = kernel.requestExecute(request);
              let text = "";
              future.onIOPub = ({ content }) => {
                if (content.name === "stdout") text += content.text;
              };
              return { ...(await future.done).content, text };
            }""",
            f"{code}\nprint(__import__('json').dumps(({result}), default=lambda x: x.tolist()))",
        )
        assert reply["status"] == "ok", "\n".join(reply["traceback"])
        return json.loads(reply["text"].splitlines()[-1])

    def get(self, expression):
        return self.run("", expression)

    def until(self, condition, seconds=15):
        """Wait for a Python expression to be true: comm messages may take another thread."""
        deadline = time.monotonic() + seconds
        while not self.get(f"bool({condition})"):
            assert time.monotonic() < deadline, f"Still false: {condition}"
            self.page.wait_for_timeout(30)
