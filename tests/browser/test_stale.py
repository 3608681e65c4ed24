"""What is shown when the kernel is behind, restarted or gone."""

import base64
import re

import av
from browser import hosts
from browser.driver import View
from playwright.sync_api import expect

# The bundled model loads once a file is there. `heavy` is what was imported before.
HELD_BACK = """
import os, sys, time
import aebano_widgets as aw
from aebano_widgets.widgets import clips

def held_back(classifier, load=clips.or_bundled):
    global heavy
    heavy = sorted({"tensorflow", "matplotlib", "scipy.signal"} & set(sys.modules))
    while not os.path.exists("go"):
        time.sleep(0.05)
    return load(classifier)

clips.or_bundled = held_back
"""
GREY = "saturate(0) opacity(0.6)"


def test_an_old_picture_is_grey_and_gives_nothing_false(lab):
    view = lab.show()
    lab.run("w.classifier.model.open.clear()")
    view.control("Method").select_option("time_bands")
    expect(view.part("spectrogram")).to_have_css("filter", GREY)
    view.click(0.5, 0.65)
    expect(view.part("card")).to_be_hidden()
    view.root.get_by_text("Export", exact=True).click()
    expect(view.button("Picture (PNG)")).to_be_disabled()
    lab.until("w.selected == [(1, 3)]")
    lab.run("w.classifier.model.open.set()")
    lab.settled("w.selected == []")
    expect(view.part("spectrogram")).to_have_css("filter", "none")
    lab.page.mouse.move(*view.at(0.5, 0.5))
    expect(view.part("card")).to_be_visible()
    view.plot.press("b")
    expect(view.part("readout")).to_contain_text("Box")
    expect(view.part("card")).to_be_hidden()


def test_a_cell_that_is_run_again_frees_what_it_showed(lab):
    lab.run("import gc, weakref; made = []; kept = []")
    for _ in range(5):
        lab.cell("w = explorer(); made.append(weakref.ref(w))\nw")
        # A change has the picture drawn again, on a thread that ipykernel remembers.
        lab.run("w.selected = [(0, 1)]")
    lab.cell("kept.append(explorer()); display(kept[0]); display(explorer())")
    lab.run("del w")
    # IPython itself keeps the last three results, and a picture under way keeps its Explorer.
    lab.until("(gc.collect(), [ref() is None for ref in made[:2]])[1] == [True, True]")
    View(lab.page, 1).ready().control("Method").select_option("time_bands")
    expect(View(lab.page, 1).part("sentence")).to_contain_text("all frequencies")
    lab.cell("kept[0]")
    View(lab.page).ready()
    lab.run("[w.close() for w in [*kept, *(ref() for ref in made)] if w]")


def test_a_cold_kernel_plays_the_clip_before_the_model_is_loaded(page, folder, address):
    hosts.write_notebook(folder / "cold.ipynb")
    notebook = hosts.Notebook(page, address("lab/workspaces/cold/tree/cold.ipynb"))
    notebook.run(HELD_BACK)
    notebook.show("w = aw.Explorer()\nw", wait=False)
    view = View(page)
    expect(view.part("sentence")).to_have_text("Loading the model…")
    assert sum(view.pixel(0.45, 0.45)) > sum(view.pixel(0.45, 0.97)) + 150
    view.button("Play").click()
    page.wait_for_function("tap.blocks.some(block => block.some(Boolean))")
    (folder / "go").touch()
    expect(view.ready().part("sentence")).to_contain_text("rooster")
    assert notebook.get("heavy") == []
    page.evaluate("panel.sessionContext.shutdown()")


def test_without_its_kernel_it_says_so_and_a_reopened_notebook_has_the_picture(
    page, folder, address
):
    hosts.write_notebook(folder / "stopped.ipynb")
    notebook = hosts.Notebook(page, address("lab/workspaces/stopped/tree/stopped.ipynb"))
    notebook.show("from widgets.toy import *\nw = explorer()\nw")
    view, still = View(page).ready(), page.get_by_alt_text("The view as it was last seen")
    expect(still).to_be_hidden()
    first = still.get_attribute("src")
    view.part("class").filter(has_text="hum").click()
    notebook.until("w.coi == 'hum' and w.wait()")
    expect(still).not_to_have_attribute("src", first)
    expected = base64.b64decode(notebook.get("w._repr_mimebundle_()['image/png']"))

    def is_current():
        return base64.b64decode(still.get_attribute("src").split(",")[1]) == expected

    view.until(is_current)
    page.evaluate("panel.context.save()")

    page.evaluate("panel.sessionContext.shutdown()")
    view.part("class").filter(has_text="hiss").click()
    expect(view.part("spectrogram")).to_have_css("filter", GREY)
    expect(view.part("sentence")).to_contain_text("Waiting for the kernel")
    view.button("Record").click()
    view.button(re.compile("Stop 0:0[1-9]")).click()
    with page.expect_download() as download:
        view.button("Download the recording").click()
    with av.open(str(download.value.path())) as recording:
        assert sum(frame.samples for frame in recording.decode(audio=0)) > 10_000

    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    notebook.connect()
    expect(still).to_be_visible()
    expect(page.get_by_text("model not found")).to_be_hidden()
    assert is_current()
    page.evaluate("panel.sessionContext.shutdown()")
