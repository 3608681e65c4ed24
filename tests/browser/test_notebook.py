"""Being a good citizen of a notebook: keys, themes, widths, neighbours, reloading and closing."""

import pytest
from browser.driver import View, assert_played, serious_faults
from playwright.sync_api import expect


def press(lab, *keys):
    for key in keys:
        lab.page.keyboard.press(key)


def test_the_keyboard_does_everything_and_fires_no_notebook_shortcut(lab):
    view = lab.show()
    view.control("Max features").focus()
    press(lab, "Tab")
    expect(view.plot).to_be_focused()
    assert view.plot.evaluate("e => getComputedStyle(e, '::after').outlineStyle") == "solid"
    press(lab, "ArrowRight", "ArrowRight", "ArrowUp", "ArrowUp")
    expect(view.part("card")).to_contain_text("Patch 1, feature 3")
    press(lab, "l", "Enter", "ArrowDown", "Shift+Enter")
    lab.until("w.selected == [(1, 3), (1, 2)]")
    press(lab, "3")
    for name in "Perturbed", "Loop":
        expect(view.button(name)).to_have_attribute("aria-pressed", "true")
    press(lab, "Space")
    expect(view.button("Play")).to_be_visible()
    press(lab, "a")
    lab.until("len(w.selected) == 4")
    press(lab, "b", "ArrowRight", "Shift+ArrowLeft", "Shift+ArrowLeft")
    lab.until("w.box and np.allclose(w.box[:2], (1.0, 1.88))")
    press(lab, "Escape", "+", "Shift+ArrowLeft")
    lab.until("w.box is None and w.view_range and np.allclose(w.view_range, (0.36, 1.8))")
    # In command mode these would delete the cell, make it Markdown, and add others.
    press(lab, "d", "d", "m", "x")
    view.button("Loop").focus()
    press(lab, "a", "d", "d", "m")
    assert lab.page.evaluate("panel.content.widgets.map(cell => cell.model.type)") == ["code"]
    expect(view.button("Loop")).to_be_focused()
    expect(view.button("Loop")).to_have_css("outline-style", "solid")


@pytest.mark.parametrize(("theme", "dark"), [("Dark", True), ("Light", False)])
def test_themes_are_followed_and_accessible(lab, theme, dark):
    view = lab.show("explorer([sound(), sound()], selected=[(1, 3)])")
    command = "theme => jupyterapp.commands.execute('apputils:change-theme', {theme})"
    lab.page.evaluate(command, f"JupyterLab {theme}")
    paper = "rgb(23, 26, 31)" if dark else "rgb(255, 255, 255)"
    expect(lab.page.locator(".aw-explorer")).to_have_css("background-color", paper)
    expect(lab.page.locator("#jupyterlab-splash")).to_have_count(0)
    for drawer, method in ("Feature table", "sounds"), ("What the scores mean", "time_bands"):
        view.root.get_by_text(drawer).click()
        view.control("Method").select_option(method)
        lab.settled(f"w.method == {method!r}")
        view.control("Class").click()
        assert not serious_faults(lab.page, ".aw-explorer")
        lab.page.keyboard.press("Escape")


def test_it_fits_a_laptop_beside_the_file_browser(lab):
    view = lab.show("explorer(sound(90), method='sounds')")
    lab.run("w.layout.width = '930px'")
    for method, selected in ("sounds", [1]), ("frequency_bands", [(0, 1), (1, 3), (2, 2)]):
        lab.run(f"w.method = {method!r}; w.wait(); w.selected = {selected}")
        lab.settled()
        expect(view.part("readout")).to_contain_text("nPIRP")
        assert lab.page.locator(".aw-explorer").bounding_box()["height"] <= 600
        assert view.plot.bounding_box()["height"] > 110
    view.root.get_by_text("Mean of 3 patches").click()
    expect(view.part("by-patch").locator("strong")).to_have_text(["Patch 0", "Patch 1", "Patch 2"])


def test_widths_from_500_to_1600(lab):
    view = lab.show("explorer([sound(), sound()], selected=[(1, 3)])")
    box = lab.page.locator(".aw-explorer")
    for width in 500, 800, 1600:
        lab.run(f"w.layout.width = w.layout.min_width = '{width}px'")
        expect(box).to_have_css("width", f"{width}px")
        lab.page.wait_for_timeout(400)
        view.frames()
        outside = box.evaluate(
            """box => {
              const { left, right } = box.getBoundingClientRect();
              const parts = box.querySelectorAll("button, select, input, canvas, p, .aw-bars");
              return [...parts].filter((part) => {
                const own = part.getBoundingClientRect();
                return own.width && (own.left < left || own.right > right);
              }).map((part) => part.outerHTML);
            }"""
        )
        assert not outside
        plot, bars = view.plot.bounding_box(), lab.page.locator(".aw-bars").bounding_box()
        assert (bars["x"], bars["width"]) == pytest.approx((plot["x"], plot["width"]), abs=1)
        assert plot["width"] > 0.65 * width


def test_several_explorers_are_independent_and_take_turns_to_play(lab):
    lab.cell("w, other = explorer(), explorer(coi=1)\ndisplay(w, other)")
    first, second = View(lab.page, 0).ready(), View(lab.page, 1).ready()
    first.button("Loop").click()
    first.click(0.5, 0.65)
    expect(first.button("Pause")).to_be_visible()
    second.click(0.1, 0.1)
    expect(first.button("Play")).to_be_visible()
    second.button("Zoom in").click()
    lab.until("w.selected == [(1, 3)] and other.selected[0][0] == 0 and other.view_range")
    assert lab.get("w.view_range") is None


def test_a_group_shares_its_view_and_playhead(lab):
    lab.cell("w, other = explorer(group='a'), explorer(coi=1, group='a')\ndisplay(w, other)")
    first, second = View(lab.page, 0).ready(), View(lab.page, 1).ready()
    first.click(0.5, 0.5, "ruler")
    expect(second.part("clock")).to_have_text("1.4 s")
    second.button("Zoom in").click()
    lab.until("w.view_range and w.view_range == other.view_range")


def test_a_reloaded_page_is_restored_with_its_sound(lab):
    lab.show("explorer(selected=[(1, 3)], overlay='features', view_range=(0.5, 2.5))")
    lab.page.evaluate("panel.context.save()")
    lab.page.reload()
    lab.connect()
    view = View(lab.page).ready()
    lab.page.errors.clear()
    expect(view.part("readout")).to_contain_text("Patch 1, feature 3")
    expect(view.button("Features")).to_have_attribute("aria-pressed", "true")
    expect(lab.page.locator(".aw-bars rect.bar")).to_have_count(12)
    view.listen()
    view.click(0.95, 0.1)
    stem = lab.stem([(2, 1)])
    assert_played(view.heard(), stem)


def test_close_frees_the_audio(lab):
    view = lab.show()
    view.button("Loop").click()
    view.click(0.5, 0.65)
    lab.page.wait_for_function("tap.contexts.at(-1).state === 'running'")
    lab.run("w.close()")
    lab.page.wait_for_function("tap.contexts.every(context => context.state === 'closed')")
    expect(lab.page.locator(".aw-root, .aw-bars")).to_have_count(0)


def test_a_click_on_a_bar_or_a_strip_keeps_keys_from_the_notebook(lab):
    view = lab.show()
    lab.page.locator(".aw-bars rect.bar").nth(6).click()
    expect(view.plot).to_be_focused()
    view.button("Clear").click()
    expect(view.plot).to_be_focused()
    view.click(0.5, 0.5, "ruler")
    expect(view.plot).to_be_focused()
