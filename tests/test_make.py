import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_make_passes_over_a_python_without_tensorflow_or_says_what_is_needed(tmp_path):
    for tool in ("make", "sh", "cat"):
        (tmp_path / tool).symlink_to(shutil.which(tool))
    too_new = "import ensurepip, sys; sys.version_info = (3, 15, 0)"
    (tmp_path / "python3").write_text(f'#!/bin/sh\nexec "{sys.executable}" -c "{too_new}$2"\n')
    (tmp_path / "python3").chmod(0o755)

    def make():
        command, places = ["make", "--dry-run", "--always-make", "lab"], str(tmp_path)
        environment = {"PATH": places, "HOME": places}
        return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)

    refused = make()
    assert refused.returncode
    assert "needs Python 3.11 to 3.14" in refused.stderr
    (tmp_path / "python3.12").symlink_to(sys.executable)
    assert f"{tmp_path}/python3.12 -m venv" in make().stdout
