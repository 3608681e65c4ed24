import re

import numpy as np
from playwright.sync_api import expect
from widgets import toy
from widgets.toy import wav


def test_open_a_file_of_50_mb(lab, tmp_path):
    view = lab.show("explorer(max_features=2)")
    samples = np.random.default_rng(0).uniform(-0.1, 0.1, (1_650_000, 8)).astype(np.float32)
    path = tmp_path / "eight channels.wav"
    path.write_bytes(wav(samples))
    assert path.stat().st_size > 50 << 20
    with lab.page.expect_file_chooser() as chooser:
        view.button("Open").click()
    chooser.value.set_files(path)
    lab.until("w.clip == 1", seconds=90)
    lab.run("w.view_range = (100, 104)")
    lab.settled()
    assert lab.get("w.explanation.name") == path.name
    np.testing.assert_allclose(
        lab.get("w.explanation.sound[-99:]"), samples[-99:].mean(1), atol=1e-6
    )


def drop(target, files):
    """Whether the page took the files, and did not leave them to the browser."""
    return target.evaluate(
        """(element, files) => {
          const dataTransfer = new DataTransfer();
          for (const [name, bytes] of files) {
            dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
          }
          const how = { dataTransfer, bubbles: true, cancelable: true };
          const taken = (type) => !element.dispatchEvent(new DragEvent(type, how));
          return ["dragover", "drop"].every(taken);
        }""",
        [[name, list(data)] for name, data in files.items()],
    )


def test_bad_files_among_good_ones_are_named_and_the_rest_open(lab):
    view = lab.show("explorer(coi=None)")
    view.part("class").filter(has_text="hiss").click()
    lab.settled("w.coi == 'hiss'")
    good = wav(toy.sound(0.5, ()))
    files = {"notes.txt": b"not a sound", "one.wav": good, "empty.wav": b"", "two.wav": good}
    assert drop(lab.page.locator(".aw-bars"), files)
    lab.settled("w.clip == 2")
    for name in "notes.txt", "empty.wav":
        expect(view.part("failure")).to_contain_text(f"'{name}' is not audio")
    assert lab.get("w.explanation.name, w.explanation.label") == ["two.wav", "hum"]
    view.click(0.1, 0.1)
    expect(view.part("failure")).to_be_hidden()


def test_record_from_the_microphone(lab):
    view = lab.show()
    view.button("Record").click()
    view.button(re.compile("Stop 0:0[2-9]")).click()
    lab.settled("w.clip == 1")
    expect(view.control("Clip")).to_have_value("Recording 1")
    seconds, peak = lab.get("len(w.explanation.sound) / SR, abs(w.explanation.sound).max()")
    assert 1 < seconds < 5
    assert peak > 0.01
    expect(view.button("Record")).to_have_attribute("aria-pressed", "false")
    expect(view.button("Download the recording")).to_be_hidden()
    lab.page.evaluate("Object.defineProperty(navigator, 'mediaDevices', { configurable: true })")
    view.button("Record").click()
    expect(view.part("failure")).to_contain_text("Record with another program")
    lab.page.evaluate("delete navigator.mediaDevices")
    view.button("Dismiss").click()
    expect(view.part("failure")).to_be_hidden()


def test_load_and_step_through_a_list(lab, folder):
    for name, seconds in ("one.wav", 1), ("two.wav", 2):
        (folder / name).write_bytes(wav(toy.sound(seconds, ())))
    view = lab.show("explorer(selected=[(2, 1)])")
    lab.run("w.load(['one.wav', 'gone.wav', 'two.wav'])")
    lab.settled()
    expect(view.part("about")).to_contain_text("1.0 s")
    view.button("Next clip").click()
    expect(view.part("failure")).to_contain_text("gone.wav")
    view.button("Next clip").click()
    lab.settled("w.clip == 2")
    assert lab.get("w.explanation.name, w.selected") == ["two.wav", []]
    view.control("Clip").select_option("one.wav")
    lab.settled("w.clip == 0")
    expect(view.part("about")).to_contain_text("1.0 s")
