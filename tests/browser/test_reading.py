import pytest
from browser.driver import assert_played, features_of
from playwright.sync_api import expect


def test_zoom_and_pan_with_the_bars_following(lab):
    view = lab.show()
    view.button("Zoom in").click()
    lab.until("w.view_range and np.allclose(w.view_range, (0.72, 2.16))")
    lab.page.mouse.move(*view.at(0.5, 0.5))
    lab.page.mouse.wheel(4000, 0)
    lab.until("np.allclose(w.view_range, (1.44, 2.88))")
    bars = lab.page.locator(".aw-bars rect.bar")
    expect(bars).to_have_count(8)

    def placed():
        """The four bars of patch 2 are centred under its middle, at 2.4 s."""
        first, last = bars.nth(4).bounding_box(), bars.nth(7).bounding_box()
        middle = (first["x"] + last["x"] + last["width"]) / 2
        centred = middle == pytest.approx(view.at((2.4 - 1.44) / 1.44, 0)[0], abs=3)
        width = pytest.approx(0.8 * (last["x"] - first["x"]) / 3, rel=0.1)
        return centred and first["width"] == width

    view.until(placed)
    lab.page.keyboard.down("Control")
    lab.page.mouse.wheel(0, -100)
    lab.page.keyboard.up("Control")
    lab.until("np.ptp(w.view_range) < 1.3")
    lab.run("w.view_range = (0.1, 0.5)")
    expect(bars).to_have_count(4)
    view.click(0.9, 0.65)
    lab.until("w.selected == [(0, 3)]")
    view.button("Zoom to fit").click()
    expect(bars).to_have_count(12)


def test_overlays_and_opacity(lab):
    view = lab.show()
    point = 0.1, 0.6
    influence = view.pixel(*point)
    view.button("Features").click()
    features = view.pixel(*point)
    view.button("Plain").click()
    assert len({*map(tuple, [influence, features, view.pixel(*point)])}) == 3
    view.button("Influence").click()
    view.control("Opacity").fill("0")
    grey = view.pixel(*point)
    assert max(grey) - min(grey) < 12
    lab.until("w.opacity == 0 and w.overlay == 'influence'")


def test_the_picker_searches_521_labels(lab):
    labels = "[*LABELS, *(f'Sound {n}' for n in range(517)), 'Chicken, rooster']"
    view = lab.show(f"explorer(model=classifier({labels}))")
    view.control("Class").click()
    options = view.root.get_by_role("listbox").get_by_role("option")
    expect(options.first).to_have_text("Top class of each clip")
    expect(options.last).to_have_text("Type to search 421 more")
    lab.page.keyboard.type("ROOST")
    expect(options).to_have_count(1)
    options.first.click()
    lab.settled("w.coi == 'Chicken, rooster'")
    expect(view.part("notes")).to_contain_text("mean little")
    view.control("Class").fill("no such")
    expect(options).to_have_text("No class matches")
    lab.page.keyboard.press("Escape")
    expect(view.control("Class")).to_have_value("Chicken, rooster")
    # Typing begins a new search, with or without a click, and Tab takes what was found.
    lab.page.keyboard.type("his")
    lab.page.keyboard.press("Tab")
    lab.settled("w.coi == 'hiss'")
    view.control("Class").click()
    options.first.click()
    lab.settled("w.coi is None")
    expect(view.control("Class")).to_have_value(lab.get("w.explanation.label"))


def test_the_table_sorts_and_selects(lab):
    view = lab.show()
    view.button("Feature table").click()
    rows = view.root.locator("tbody tr")
    expect(rows).to_have_count(12)
    ids = "w.explanation.to_frame().sort_values({!r}, ascending={})[['patch', 'feature']].values"
    assert features_of(rows)[:3] == lab.get(ids.format("npir", False))[:3]
    view.root.locator("th button", has_text="Log-odds").click()
    view.root.locator("th button", has_text="Log-odds").click()
    assert features_of(rows)[-3:] == lab.get(ids.format("log_odds_drop", True))[-3:]
    rows.last.click()
    lab.page.keyboard.press("ArrowUp")
    lab.page.keyboard.press("Shift+Enter")
    lab.until(f"np.array_equal(w.selected, {features_of(rows)[:-3:-1]})")


def test_the_sentence_and_the_help(lab):
    view = lab.show()
    expect(view.part("sentence")).to_have_text(lab.get("w.explanation.headline"))
    view.root.get_by_text("What the scores mean").click()
    expect(view.part("help")).to_contain_text("nPIRPPrecision")


def test_a_saturated_model_leads_with_log_odds(lab):
    lab.run("c = classifier(); c.model.bias = 14")
    view = lab.show("explorer(model=c)")
    expect(view.part("notes")).to_contain_text("saturated")
    expect(view.part("sentence")).to_contain_text("log-odds")
    red, green, _ = view.pixel(0.1, 0.65)
    assert green > red + 30
    view.control("Score").select_option("npir")
    assert max(view.pixel(0.1, 0.65)) - min(view.pixel(0.1, 0.65)) < 12
    view.control("Score").select_option("log_odds")
    expect(view.part("legend")).to_contain_text("Log-odds drop")
    lab.until("w.score == 'log_odds' and w.bars.marks[0].y.max() > 0.5")


@pytest.mark.parametrize(
    ("audio", "note"), [("np.zeros(SR)", "digital silence"), ("sound(0.3, ())", "padded")]
)
def test_odd_clips_say_so_and_can_be_played(lab, audio, note):
    view = lab.show(f"explorer({audio})")
    expect(view.part("notes")).to_contain_text(note)
    view.click(0.1, 0.5)
    lab.until("w.selected")
    expect(view.button("Play")).to_be_visible()


def test_a_long_recording_is_scanned_and_only_the_view_is_explained(lab):
    view = lab.show("explorer(sound(600, [412.1]), max_features=4)")
    assert lab.get("[len(w.explanation.patches), w.explanation.patches[0].index]") == [10, 0]
    strongest = view.part("moments").get_by_role("button", name="6:52")
    strongest.click()
    lab.settled("w.view_range and w.view_range[0] < 412 < w.view_range[1]")
    assert lab.get("len(w.explanation.patches)") <= 11
    expect(view.part("sentence")).to_contain_text("6:51.84\u20136:52.80")
    view.listen()
    view.click(0.5, 0.65)
    lab.until("w.selected and w.selected[0][0] == 429")
    assert_played(view.heard(), lab.stem("w.selected"))
    view.click(0.25, 0.8, "map")
    lab.settled("w.view_range[0] < 150 < w.view_range[1]")
    lab.until("w.selected == []")
    expect(view.part("moments")).not_to_contain_text("scanned")
