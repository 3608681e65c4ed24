import pytest
import surveyed


@pytest.fixture
def audio(tmp_path):
    return surveyed.bursts(tmp_path / "audio")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"
