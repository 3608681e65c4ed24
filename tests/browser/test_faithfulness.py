from browser.driver import assert_played, serious_faults
from playwright.sync_api import expect


def test_the_check_shows_what_python_measures(lab):
    view = lab.show()
    view.button("Is this map faithful?").click()
    view.button("Check this map").click()
    verdict, areas = lab.run("f = aw.faithfulness(w.wait(), classifier())", "f.verdict, f.areas")
    expect(view.part("check")).to_contain_text(verdict)
    expect(view.part("area")).to_contain_text([f"{abs(area):.2f}" for area in areas.values()])
    expect(view.root.locator(".aw-chart polyline")).to_have_count(6)
    assert not serious_faults(lab.page, ".aw-explorer")
    view.control("Method").select_option("time_bands")
    lab.settled("w.method == 'time_bands'")
    view.button("Check this map").click()
    expect(view.root.locator(".aw-check strong")).to_contain_text(["Time bands", "Frequency bands"])
    expect(view.part("chart")).to_have_count(4)


def test_the_slider_plays_and_scores_the_top_cells(lab):
    view = lab.show("explorer(selected=[(0, 1)])")
    view.button("Is this map faithful?").click()
    whistle, hum = view.pixel(0.48, 0.65), view.pixel(0.48, 0.07)
    view.listen()
    view.control("Top cells").fill("25")
    lab.settled("w.top == 0.25 and not w.selected")
    lab.run("e = w.wait(); top = aw.top_cells(e, 0.25)")
    assert_played(view.heard(), lab.get("e.audio(top)"))
    lab.run("engine = aw.Engine(sound(), classifier(), sr=SR)")
    gone, kept = lab.get("[engine.effect(e, mask).p_perturbed for mask in (top, ~top)]")
    for text in "Top 25% of cells", f"→ {gone:.2f}", f"Kept alone: p {kept:.2f}":
        expect(view.part("line").first).to_contain_text(text)
    assert view.pixel(0.48, 0.65) == whistle
    assert sum(view.pixel(0.48, 0.07)) < sum(hum) / 2
    view.click(0.5, 0.65)
    lab.until("w.top is None and w.selected")
