import numpy as np
from browser.driver import View, assert_played, serious_faults
from playwright.sync_api import expect

CELL = """
w, other = explorer(), explorer(model=by_waveform())
both = aw.Comparison({"Mine": w, "<b>Theirs</b>": other})
both
"""


def ruler(view):
    view.frames()
    return view.part("ruler").evaluate("canvas => canvas.toDataURL()")


def test_panes_with_different_front_ends_share_one_axis(lab):
    lab.cell(CELL)
    first, second = View(lab.page, 0).ready(), View(lab.page, 1).ready()
    assert lab.get("w.wait().frame_edges_s[-1] != other.wait().frame_edges_s[-1]")
    expect(second.part("source")).to_contain_text("<b>Theirs</b>")
    p, mean = lab.get("both.to_frame().iloc[1][['probability', 'mean_npirp']].tolist()")
    expect(second.part("headline")).to_contain_text(f"p {p:.2f} · mean nPIRP")
    expect(second.part("headline")).to_contain_text(f"{abs(mean):.2f}")
    whole = ruler(first)
    assert ruler(second) == whole
    second.button("Zoom in").click()
    assert ruler(first) == ruler(second) != whole
    second.button("Plain").click()
    lab.until("w.overlay == 'plain' and other.view_range == w.view_range")

    second.listen()
    second.click(0.5, 0.05)
    lab.until("other.selected and not w.selected")
    assert_played(
        second.heard(), np.trim_zeros(np.array(lab.get("other.wait().audio(other.selected)")))
    )
    second.click(0.5, 0.5, "ruler")
    expect(first.part("clock")).to_have_text("1.4 s")
    assert not serious_faults(lab.page, ".aw-comparison")
    for method in "sounds", "time_bands":
        lab.run(f"w.method = other.method = {method!r}; both.wait()")
        expect(second.control("Method")).to_have_value(method)
        second.ready()
        assert lab.page.locator(".aw-comparison").bounding_box()["height"] <= 645
    lab.cell("both = aw.Comparison({'a': w, 'b': other})\nboth")
    expect(View(lab.page, 1).ready().part("source")).to_contain_text("loudness")
    lab.run("both.close()")
