import numpy as np
import soundfile
from browser.driver import View, assert_played, serious_faults
from PIL import Image
from playwright.sync_api import expect
from widgets import toy

import aebano_widgets as aw

HOSTILE = ["<img src=x onerror=window.ran=1>", "</script><script>window.ran=1</script>", "<!--"]


def export(view, name):
    view.root.get_by_text("Export", exact=True).click()
    with view.page.expect_download() as download:
        view.button(name).click()
    return download.value


def test_export_png_wav_and_html(lab, page, tmp_path):
    view = lab.show()
    view.button("Clip").click()
    view.click(0.5, 0.65)
    lab.until("w.selected")
    expect(view.part("clock")).not_to_have_text("loading")
    view.stop()
    samples, sr = soundfile.read(export(view, "What you hear (WAV)").path())
    assert sr == toy.SR
    np.testing.assert_allclose(samples, lab.get("w.explanation.audio(w.selected)"), atol=1e-6)
    view.button("Zoom in").click()
    file = export(view, "Picture (PNG)")
    assert file.suggested_filename == "array-whistle-0.72-2.16s.png"
    picture = np.array(Image.open(file.path()).convert("RGB"), int)
    key = picture[-20:]
    assert (key[..., 0] > key[..., 1] + 60).any()
    assert (picture[..., 1] > picture[..., 0] + 30).mean() > 0.1
    view.button("Features").click()
    export(view, "Interactive page (HTML)").save_as(tmp_path / "page.html")
    page.goto((tmp_path / "page.html").as_uri())
    copy = View(page).ready()
    for part in "sentence", "readout":
        expect(copy.part(part)).to_have_text(view.part(part).text_content())
    expect(copy.button("Features")).to_have_attribute("aria-pressed", "true")
    expect(copy.part("about")).to_contain_text("0.00\u20132.88 s")


def test_the_exported_page_works_offline(page, tmp_path):
    e = aw.explain(toy.sound(), toy.classifier(), sr=toy.SR, method=1, coi=0)
    path = tmp_path / "page.html"
    e.to_html(path)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.context.set_offline(True)
    page.goto(path.as_uri())
    view = View(page).ready()
    page.mouse.move(*view.at(0.5, 0.65))
    expect(view.part("card")).to_contain_text("Patch 1, feature 3")
    view.button("Clip").click()
    view.listen()
    view.click(0, 0.5, "ruler")
    view.click(0.5, 0.65)
    assert_played(view.heard(), e.audio([(1, 3)]))
    whistle = view.pixel(0.48, 0.65)
    view.control("Input").select_option("perturbed")
    assert sum(view.pixel(0.48, 0.65)) < sum(whistle) - 100
    view.click(0.1, 0.4, "canvas-bars")
    expect(view.part("readout")).to_contain_text("Patch 0, feature 1")
    expect(view.control("Method")).to_be_disabled()
    assert not serious_faults(page, ".aw-root")
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert not page.errors


def test_a_page_longer_than_a_canvas_is_wide(page, tmp_path):
    e = aw.explain(toy.sound(700, [680.7]), toy.classifier(), sr=toy.SR, method=1, coi=0, k=2)
    assert e.spectrogram.shape[1] > 65_536
    e.to_html(tmp_path / "long.html")
    page.goto((tmp_path / "long.html").as_uri())
    view = View(page).ready()
    view.part("moments").get_by_role("button", name="11:21").click()
    # The view is ten patches wide, around the whistle's.
    assert sum(view.pixel(0.488, 0.65)) > sum(view.pixel(0.3, 0.65)) + 150
    view.listen()
    view.click(0.5, 0.65)
    assert_played(view.heard(), np.trim_zeros(e.audio([(709, 2)])))
    assert not page.errors


def test_a_saved_explanation_is_shown_without_its_model(lab):
    lab.run("aw.explain(sound(), classifier(), sr=SR, method=1, coi=0).save('saved.npz')")
    view = lab.show("aw.Explorer('saved.npz')")
    expect(view.control("Class")).to_be_disabled()
    expect(view.button("Open")).to_have_count(0)
    view.listen()
    view.click(0.5, 0.65)
    assert_played(view.heard(), lab.stem([(1, 3)]))
    view.click(0.5, 0.1, shift=True)
    expect(view.part("readout")).to_contain_text("needs the model")


def assert_only_text(view):
    view.control("Class").evaluate("input => input.disabled || input.click()")
    view.page.mouse.move(*view.at(0.5, 0.65))
    for part in "sentence", "card", "classes", "source":
        expect(view.part(part)).to_contain_text(HOSTILE[0])
    expect(view.part("classes")).to_contain_text(HOSTILE[1])
    expect(view.page.locator(".aw-root :is(img, script), .aw-bars :is(img, script)")).to_have_count(
        0
    )
    assert view.page.evaluate("window.ran") is None


def test_markup_in_labels_and_names_stays_text(lab, page, folder):
    name = f"{HOSTILE[0]}.wav"
    (folder / name).write_bytes(toy.wav(toy.sound()))
    model = f"classifier({HOSTILE}, name={HOSTILE[1]!r}, description={HOSTILE[0]!r})"
    assert_only_text(lab.show(f"explorer({name!r}, {model}, sr=None)"))
    lab.run("w.to_html('hostile.html')")
    page.goto((folder / "hostile.html").as_uri())
    assert_only_text(View(page).ready())
    assert page.title().startswith(f"{HOSTILE[0]} in {name}, ")
    assert not page.errors
