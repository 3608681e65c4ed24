import csv
import os
from pathlib import Path

import pytest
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
    with (shared / "esc10/meta/esc50.csv").open() as table:
        rows = [row for row in csv.DictReader(table) if row["fold"] == "1"]
    return {row["category"]: shared / "esc10/audio" / row["filename"] for row in reversed(rows)}


@pytest.fixture(scope="session")
def yamnet(shared):
    return aw.classifiers.yamnet(weights=shared / "yamnet/yamnet.h5")
