import os
import threading
from contextlib import ExitStack
from http.server import HTTPServer
from pathlib import Path

import pytest
import surveyed
from hypothesis import settings

import aebano_widgets as aw

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).parents[2] / "shared" / "data"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"Nothing may be skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def shared():
    """The folder of real audio and weights, which is not part of the repository."""
    if not SHARED.is_dir():
        pytest.skip("needs the real audio and weights in ../shared/data")
    return SHARED


@pytest.fixture(scope="session")
def esc10_clips(shared):
    """The first clip of each class in fold 1, by category."""
    clips = aw.datasets.load(shared / "esc10").select(folds=1, per_class=1)
    return {clip.label: clip.path for clip in clips}


@pytest.fixture(scope="session")
def yamnet(shared):
    return aw.classifiers.yamnet(weights=shared / "yamnet/yamnet.h5")


@pytest.fixture
def audio(tmp_path):
    """A small data set to survey."""
    return surveyed.bursts(tmp_path / "audio")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def serve():
    """Starts a local HTTP server with a handler, and gives it an `address`."""
    with ExitStack() as stack:

        def start(handler):
            server = stack.enter_context(HTTPServer(("127.0.0.1", 0), handler))
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(server.shutdown)
            server.address = f"http://127.0.0.1:{server.server_port}"
            return server

        yield start
