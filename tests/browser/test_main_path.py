"""From a control to the kernel and back, and from a click to the speaker."""

import random

import numpy as np
from browser.driver import View, assert_excerpt, assert_played, features_of
from playwright.sync_api import expect

WHISTLE = 0.45, 0.65
HUM = 0.15, 0.1


def choose_class(view, text):
    view.control("Class").fill(text)
    view.page.keyboard.press("Enter")


def test_the_quickstarts_steps_in_order(lab):
    def hear(act, samples):
        view.listen()
        act()
        heard = np.trim_zeros(view.heard())
        expected = np.array(lab.get(f"w.explanation.audio(w.selected, {samples!r})"))
        start = assert_excerpt(heard, expected)
        return (start + np.square(heard) @ np.arange(len(heard)) / np.square(heard).sum()) / 16_000

    view = lab.show("aw.Explorer(prefetch=False)")
    expect(view.part("about")).to_contain_text("ten sounds")
    assert 1.5 < hear(lambda: view.click(0.45, 0.45), "only") < 3.3
    hear(view.sound(1).get_by_role("switch").click, "perturbed")
    expect(view.part("class").first).to_contain_text("rooster0.51 → 0.0")
    assert hear(lambda: view.click(0.06, 0.3), "only") < 1.4
    view.control("Method").select_option("spectrogram")
    lab.settled("w.method == 'spectrogram'")
    # The greenest cell of patch 1 that is loud, too.
    lab.run("e = w.wait(); cells = (100 * e.influence + e.spectrogram)[:, 96:192]")
    band, frame = lab.get("np.unravel_index(cells.argmax(), cells.shape)")
    assert 1.45 < hear(lambda: view.click((96.5 + frame) / 480, (band + 0.5) / 64), "only") < 2
    expect(view.part("readout")).to_contain_text("Patch 1")


def test_each_control_recomputes_in_the_kernel(lab):
    view = lab.show()
    view.control("Method").select_option("time_bands")
    lab.settled("w.method == 'time_bands'")
    choose_class(view, "his")
    lab.settled("w.coi == 'hiss'")
    view.control("Max features").fill("3")
    lab.settled("w.max_features == 3")
    view.control("Perturbation").select_option("flatten")
    lab.settled("w.perturbation == 'flatten'")
    settings = "e.method, e.label, e.settings.max_features, e.perturbation"
    assert lab.run("e = w.explanation", settings) == ["time_bands", "hiss", 3, "flatten"]
    view.control("Perturbation").press("Escape")
    view.part("class").filter(has_text="hum").click()
    lab.settled("w.coi == 'hum'")
    expect(view.part("sentence")).to_contain_text("hum")


def test_python_moves_the_controls(lab):
    view = lab.show()
    lab.run("w.method = 2; w.coi = 1; w.max_features = 4; w.perturbation = 'noise'")
    lab.settled()
    shown = {"Method": "time_bands", "Class": "hum", "Max features": "4", "Perturbation": "noise"}
    for label, value in shown.items():
        expect(view.control(label)).to_have_value(value)


def test_support_is_green_at_its_own_time_and_frequency(lab):
    view = lab.show()
    red, green, _ = view.pixel(*WHISTLE)
    assert green > red + 30
    assert sum(view.pixel(*WHISTLE)) > sum(view.pixel(0.1, WHISTLE[1])) + 150
    red, green, _ = view.pixel(*HUM)
    assert red > green + 10


def test_hover_shows_the_scores(lab):
    view = lab.show()
    lab.page.mouse.move(*view.at(*WHISTLE))
    row = lab.get("w.explanation.to_frame().query('patch == 1 and feature == 3').iloc[0].to_dict()")
    change = f"{row['p_original']:.2f} → {row['p_perturbed']:.2f}"
    for text in "Supports whistle", "Patch 1, feature 3", f"nPIR {row['npir']:+.2f}", change:
        expect(view.part("card")).to_contain_text(text)


def test_a_click_plays_what_python_gives(lab):
    view = lab.show("explorer(sound(1.935), perturbation='flatten')")
    view.button("Clip").click()
    view.listen()
    view.click(0.7, 0.65)
    lab.until("w.selected and w.explanation.mask(w.selected)[41, 134]")
    assert_played(view.heard(), lab.get("w.explanation.audio(w.selected)"))
    for name, mode in ("Perturbed", "perturbed"), ("Original", "original"):
        view.listen()
        view.button(name).click()
        assert_played(view.heard(), lab.get(f"w.explanation.audio(w.selected, {mode!r})"))
    assert lab.page.evaluate("tap.contexts.at(-1).sampleRate") == 16_000


def test_bars_and_selection_follow_each_other(lab):
    view = lab.show()
    bars = lab.page.locator(".aw-bars rect.bar")
    expect(bars).to_have_count(lab.get("len(w.explanation.to_frame())"))
    view.listen()
    bars.nth(6).click()
    lab.until("w.selected == [(1, 3)]")
    expect(view.part("readout")).to_contain_text("Patch 1, feature 3")
    stem = lab.stem([(1, 3)])
    assert_played(view.heard(), stem)
    view.listen()
    bars.nth(6).click()
    assert_played(view.heard(), stem)
    bars.nth(10).click(modifiers=["Shift"])
    lab.until("w.selected == [(1, 3), (2, 3)]")
    view.click(*HUM)
    lab.until("w.selected == [(0, 1)] and list(w.bars.marks[0].selected) == [0]")
    expect(bars.nth(6)).to_have_css("opacity", "0.55")
    lab.run("w.selected = [(2, 3)]")
    expect(bars.nth(10)).to_have_css("opacity", "1")
    expect(view.part("readout")).to_contain_text("Patch 2, feature 3")


def test_progress_is_painted_patch_by_patch_while_the_kernel_stays_free(lab):
    lab.run("c = classifier(); c.model.limit = c.model.calls + 2; c.model.pause = 0.06")
    lab.cell("w = explorer(model=c, perturbation='mute')\nw")
    view = View(lab.page)
    expect(view.part("sentence")).to_have_text("Explaining patch 2 of 3…")
    expect(view.root.get_by_role("progressbar")).to_have_attribute("aria-valuenow", "33")
    done, pending = view.pixel(0.15, 0.65), view.pixel(0.85, 0.65)
    assert done[1] > done[0] + 30
    assert max(pending) - min(pending) < 12
    view.click(0.15, 0.65)
    lab.until("w.selected == [(0, 3)] and w.explanation is None")
    lab.run("c.model.open.set()")
    lab.settled("w.selected == [(0, 3)]")


def test_a_failure_shows_and_the_next_request_works(lab):
    view = lab.show()
    lab.run("w.classifier.model.broken = True")
    view.control("Method").select_option("time_bands")
    expect(view.root.get_by_role("alert")).to_contain_text("The model is out of order")
    lab.run("w.classifier.model.broken = False")
    view.control("Max features").fill("5")
    lab.settled("w.max_features == 5")
    expect(view.part("failure")).to_be_hidden()


def test_a_burst_of_changes_ends_in_the_state_that_explain_gives(lab):
    view = lab.show("explorer(prefetch=True)")
    draw = random.Random(0)
    choices = {
        "Method": ["single_patch", "frequency_bands", "time_bands", "spectrogram"],
        "Perturbation": ["mute", "flatten", "noise"],
        "Max features": [str(n) for n in range(2, 11)],
        "Class": ["whistle", "hum", "hiss"],
    }
    steps = []
    for label in draw.choices([*choices, "click", "click"], k=200):
        value = draw.choice(choices[label]) if label in choices else view.at(draw.random(), 0.6)
        steps.append([label, value, draw.random() < 0.5, draw.choice([0, 0, 5, 30])])
    view.listen()
    view.root.evaluate(
        """async (root, steps) => {
          for (const [label, value, shiftKey, pause] of steps) {
            if (label === "click") {
              const at = { clientX: value[0], clientY: value[1], shiftKey };
              for (const type of ["pointermove", "pointerdown", "pointerup"]) {
                root.querySelector(".aw-plot").dispatchEvent(new PointerEvent(type, at));
              }
            } else {
              const control = root.querySelector(`[aria-label="${label}"]`);
              if (label === "Class") control.click();
              control.value = value;
              for (const type of ["input", "change"]) control.dispatchEvent(new Event(type));
              control.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
            }
            await new Promise((resolve) => setTimeout(resolve, pause));
          }
        }""",
        steps,
    )
    # A control that the burst never touches marks its end in the kernel's queue.
    view.control("Score").select_option("npir")
    lab.settled("w.score == 'npir'")
    last = {label: value for label, value, *_ in steps}
    request = {
        "method": last["Method"],
        "perturbation": last["Perturbation"],
        "max_features": int(last["Max features"]),
        "coi": last["Class"],
    }
    lab.run(f"e = aw.explain(sound(), classifier(), sr=SR, **{request})")
    assert lab.get("w.explanation.settings == e.settings")
    assert lab.get("w.explanation.to_frame().equals(e.to_frame())")
    assert lab.get("(w.explanation.feature_map == e.feature_map).all()")
    view.button("Feature table").click()
    rows = view.root.locator("tbody tr")
    expect(rows).to_have_count(lab.get("len(e.to_frame())"))
    marked = rows.and_(lab.page.locator("[aria-selected=true]"))
    assert sorted(features_of(marked)) == sorted(lab.get("w.selected"))
