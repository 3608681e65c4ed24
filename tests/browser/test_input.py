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


def drop(view, name, data):
    transfer = view.page.evaluate_handle(
        """([name, bytes]) => {
          const transfer = new DataTransfer();
          transfer.items.add(new File([new Uint8Array(bytes)], name));
          return transfer;
        }""",
        [name, list(data)],
    )
    for event in "dragover", "drop":
        view.plot.dispatch_event(event, {"dataTransfer": transfer})


def test_drop_a_bad_file_and_then_a_good_one(lab):
    view = lab.show()
    for data in b"not a sound", b"":
        drop(view, f"notes {len(data)}.txt", data)
        expect(view.part("failure")).to_contain_text(f"'notes {len(data)}.txt' is not audio")
    assert lab.get("w.wait().name") == "array"
    drop(view, "dropped.wav", wav(toy.sound(0.5, ())))
    lab.settled("w.clip == 1")
    assert lab.get("w.explanation.name") == "dropped.wav"
    expect(view.part("failure")).to_be_hidden()


def test_record_from_the_microphone(lab):
    view = lab.show()
    view.button("Record").click()
    view.button("Stop 0:02").click()
    lab.settled("w.clip == 1")
    expect(view.control("Clip")).to_have_value("Recording 1")
    seconds, peak = lab.get("len(w.explanation.sound) / SR, abs(w.explanation.sound).max()")
    assert 1 < seconds < 5
    assert peak > 0.01
    expect(view.button("Record")).to_have_attribute("aria-pressed", "false")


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
