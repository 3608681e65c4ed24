"""The default view, and the questions that are asked of it."""

import numpy as np
import pytest
from browser.driver import View, assert_excerpt, assert_played, centre, serious_faults
from playwright.sync_api import expect
from widgets import toy

import aebano_widgets as aw

# One whistle, across the border of two patches.
CELL = "explorer(sound(whistles=[0.7]), by_peaks(), method='sounds')"
WHISTLE = 0.35, 0.65


def assert_all_of(heard, stem):
    """`heard` is the stem, short of the silence around it."""
    heard, stem = np.trim_zeros(heard), np.asarray(stem)
    assert_excerpt(heard, stem)
    assert np.square(heard).sum() > 0.999 * np.square(stem).sum()
    assert len(heard) < 0.5 * len(stem)


def test_a_sound_is_painted_ranked_and_played_whole(lab):
    view = lab.show(CELL)
    expect(view.part("sentence")).to_have_text(lab.get("w.explanation.headline"))
    # The border of patches 0 and 1 is at a third of the width, and is not drawn.
    assert max(view.pixel(x, 0.3)[0] for x in np.linspace(0.329, 0.337, 9)) < 110
    red, green, _ = view.pixel(*WHISTLE)
    assert green > red + 15
    view.listen()
    view.click(*WHISTLE)
    lab.until("w.selected == [1]")
    assert_all_of(view.heard(), lab.get("w.explanation.audio([1])"))
    row = lab.get("w.explanation.sounds.loc[1].to_dict()")
    for text in "Sound 1", f"Share {row['share']:+.2f}", f"Alone {row['p_alone']:.2f}":
        expect(view.part("readout")).to_contain_text(text)

    shares = lab.get("w.explanation.sounds.share.tolist()")
    assert lab.get("w.bars.ranked.y") == pytest.approx(shares)
    bars = lab.page.locator(".aw-bars rect.bar")
    expect(bars).to_have_count(len(shares))

    def level(number):
        return abs(centre(bars.nth(number - 1))[1] - centre(view.sound(number))[1]) <= 4

    view.until(lambda: level(1) and level(len(shares)))
    lab.page.mouse.click(*centre(bars.last))
    lab.until(f"w.selected == [{len(shares)}]")


def test_sounds_go_off_one_by_one_and_the_answer_follows(lab):
    view = lab.show(CELL)
    for off in [1], [1, 2]:
        view.listen()
        view.sound(off[-1]).get_by_role("switch").click()
        lab.settled(f"w.selected == {off}")
        lab.run(f"rest = w.explanation.audio({off}, 'perturbed')")
        assert_played(view.heard(), lab.get("rest"))
        p = lab.get("by_peaks().predict(rest, sr=SR)['hum']")
        expect(view.part("class").filter(has_text="hum")).to_contain_text(f"→ {p:.2f}")
    expect(view.root.get_by_role("switch", checked=False)).to_have_count(2)
    view.sound(1).get_by_role("switch").click()
    lab.until("w.selected == [2]")
    view.stop()


def test_a_contrast_and_a_flip(lab):
    view = lab.show("explorer(sound(0.975, [0.2]), by_peaks(), method='sounds', coi=None)")
    view.listen()
    view.button("What would change its mind?").click()
    lab.run("engine = aw.Engine(sound(0.975, [0.2]), by_peaks(), sr=SR)")
    sentence, ids = lab.run("f = engine.flip(engine.explain())", "f.sentence, f.selection")
    expect(view.part("sentence")).to_have_text(sentence)
    assert lab.get("w.selected") == ids
    assert_played(view.heard(), lab.get("w.explanation.audio(w.selected, 'perturbed')"))

    view.button("Why whistle rather than hum?").click()
    view.button("Clear").click()
    lab.settled("w.rather_than == 'hum'")
    expect(view.part("sentence")).to_have_text(lab.get("engine.explain(rather_than=1).headline"))
    view.part("class").filter(has_text="hum").click()
    lab.settled("(w.coi, w.rather_than) == ('hum', None)")


def test_a_point_of_a_robustness_curve_plays_and_is_explained(lab):
    view = lab.show(CELL)
    view.button("Does it survive the real world?").click()
    lab.run("r = aw.robustness(sound(whistles=[0.7]), by_peaks(), sr=SR, coi=0)")
    expect(view.part("point")).to_have_count(lab.get("len(r.to_frame())"))
    assert not serious_faults(lab.page, ".aw-explorer")
    lab.run("row = r.to_frame().query('change == \"low_pass\"').iloc[2]")
    view.listen()
    view.part("point").nth(lab.get("row.name")).click()
    assert_played(view.heard(), lab.get("r.audio(row.change, row.amount)"))
    view.button("Explain this version").click()
    lab.settled("w.clip == 1")
    assert "low pass" in lab.get("w.explanation.name")
    p, expected = lab.get("w.explanation.clip_probabilities[0], row.probability")
    assert p == pytest.approx(expected)


def test_a_wide_view_of_a_long_recording_plays_whole_sounds(lab):
    view = lab.show("explorer(sound(90, [77]), by_peaks(), method='sounds', view_range=(70, 85))")
    view.listen()
    view.click(7.3 / 15, 0.65)
    lab.until("w.selected == [1]")
    assert_all_of(view.heard(), lab.get("w.explanation.audio([1])"))


def test_a_page_carries_the_sounds(page, tmp_path):
    e = aw.explain(toy.sound(whistles=[0.7]), toy.by_peaks(), sr=toy.SR, coi=0)
    e.to_html(tmp_path / "page.html")
    page.goto((tmp_path / "page.html").as_uri())
    view = View(page).ready()
    expect(view.part("rank")).to_have_count(len(e.sounds))
    view.listen()
    view.sound(1).locator(".aw-rank").click()
    assert_all_of(view.heard(), e.audio([1]))
    view.listen()
    view.sound(1).get_by_role("switch").click()
    assert_played(view.heard(), e.audio([1], "perturbed"), tolerance=5e-5)
    assert not page.errors
