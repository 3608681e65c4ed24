import os
import stat
import subprocess
import sys

import numpy as np
import planted
import pytest
import soundfile

import aebano_widgets as aw
from aebano_widgets.files import atomic


def write(path, text="new"):
    with atomic(path) as scratch:
        scratch.write_text(text)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_failed_save_leaves_the_old_file_and_nothing_else(tmp_path):
    write(tmp_path / "a.json", "old")
    with pytest.raises(KeyboardInterrupt), atomic(tmp_path / "a.json"):
        raise KeyboardInterrupt
    assert (names(tmp_path), (tmp_path / "a.json").read_text()) == (["a.json"], "old")


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_permissions_and_links_are_kept(tmp_path, mode):
    real, link = tmp_path / "real", tmp_path / "link.html"
    write(real, "old")
    (tmp_path / "plain").touch()
    assert real.stat().st_mode == (tmp_path / "plain").stat().st_mode
    real.chmod(mode)
    link.symlink_to("real")
    with atomic(link) as scratch:
        assert (scratch.suffix, stat.S_IMODE(scratch.stat().st_mode)) == (".html", 0o600)
        scratch.write_text("new")
    assert link.is_symlink()
    assert (real.read_text(), stat.S_IMODE(real.stat().st_mode)) == ("new", mode)


def test_a_killed_saves_scratch_is_removed_and_a_live_ones_is_not(tmp_path):
    code = (
        "import sys; from aebano_widgets.files import atomic\n"
        "with atomic(sys.argv[1]) as s: s.write_text('half'); print(s, flush=True); input()"
    )
    command = [sys.executable, "-c", code, tmp_path / "a.npz"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        scratch = tmp_path / os.fsdecode(child.stdout.readline().strip())
        write(tmp_path / "b.npz")
        assert scratch.read_text() == "half"
        child.kill()
    write(tmp_path / "b.npz")
    assert names(tmp_path) == ["b.npz"]


@pytest.mark.parametrize("name", ["a.wav", "upload", "link.html"])
def test_a_recording_is_never_overwritten(tmp_path, name):
    source = tmp_path / name.removesuffix(".html")
    soundfile.write(source, planted.hiss(16_000), 16_000, format="WAV")
    if source.name != name:
        (tmp_path / name).symlink_to(source)
    before = source.read_bytes()
    explanation = aw.explain(source, planted.listener(), method="time_bands")
    for _ in range(2):
        explanation.save(tmp_path / "saved")
    for save in (
        explanation.save,
        explanation.to_html,
        aw.Explanation.load(tmp_path / "saved").save,
    ):
        with pytest.raises(aw.AebanoError, match="is a recording"):
            save(tmp_path / name)
    assert source.read_bytes() == before


def test_a_damaged_recording_is_kept_and_other_bytes_are_not_taken_for_one(tmp_path):
    (tmp_path / "a.WAV").write_bytes(b"RIFF")
    with pytest.raises(aw.AebanoError, match="is a recording"):
        write(tmp_path / "a.WAV")
    for seed in range(20):
        np.savez(tmp_path / "a.npz", sound=np.random.default_rng(seed).random(1000 * seed))
        write(tmp_path / "a.npz")


def test_targets_that_are_not_files_are_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkfifo("pipe")
    causes = {".": "a folder", "": "a folder", "no/a.npz": "no folder", "pipe": "not a plain file"}
    for path, cause in causes.items():
        with pytest.raises(aw.AebanoError, match=cause):
            write(path)
    assert names(tmp_path) == ["pipe"]
