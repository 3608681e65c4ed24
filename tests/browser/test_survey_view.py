"""The survey view in JupyterLab."""

import re

import pytest
from browser.driver import View, centre
from playwright.sync_api import expect

HOSTILE = "<img src=x onerror=alert(1)> $x$"


class Card:
    def __init__(self, lab):
        self.lab, self.root = lab, lab.page.locator(".aw-survey-card")

    def show(self, tab, caption):
        self.root.get_by_role("button", name=tab).click()
        expect(self.root).to_contain_text(caption)
        # The caption comes after the figure, which is drawn a little later.
        self.lab.page.wait_for_function(
            """() => [...document.querySelectorAll(".aw-survey-chart image")]
              .some((image) => image.getBoundingClientRect().width > 50)"""
        )

    def click(self, across, down):
        surface = self.root.locator("image").last
        surface.scroll_into_view_if_needed()
        surface.hover(force=True)
        box = surface.bounding_box()
        self.lab.page.mouse.click(box["x"] + across * box["width"], box["y"] + down * box["height"])

    def click_on(self, mark):
        """With the mouse, so that whatever lies on top gets it."""
        mark.scroll_into_view_if_needed()
        self.lab.page.wait_for_timeout(300)
        self.lab.page.mouse.click(*centre(mark))

    def opened(self, title):
        """The case that was picked, once its Explorer has painted it as selected."""
        expect(self.root.get_by_label("Open").locator("option:checked")).to_contain_text(title)
        self.lab.until("v.explorer and v.explorer.selected == v.cases[0].selection")
        case = self.lab.run("v.explorer.wait()", "vars(v.cases[0])")
        expect(self.lab.page.locator(".aw-root")).to_have_count(1)
        explorer = View(self.lab.page).ready()
        named = re.compile(f"(feature|sound) {case['feature']}", re.IGNORECASE)
        expect(explorer.root).to_contain_text(named)
        return case


@pytest.fixture
def card(lab, tmp_path):
    lab.run(
        f"import pathlib, planted, plantings, surveyed\nfolder = pathlib.Path({str(tmp_path)!r})"
    )
    yield Card(lab)
    lab.run("v.close()")
    expect(lab.page.locator(".aw-survey")).to_have_count(0)


def test_a_click_opens_the_clip_and_feature(lab, card):
    lab.cell(
        "audio = surveyed.bursts(folder / 'audio')\n"
        f"(audio / 'other').rename(audio / {HOSTILE!r})\n"
        f"model = planted.listener(labels=['burst', {HOSTILE!r}], name={HOSTILE!r})\n"
        "s = aw.survey(audio, model, out=folder / 'out', methods=[1, 2], progress=False)\n"
        "v = s.view()\nv"
    )
    expect(card.root).to_contain_text(HOSTILE)
    card.show("Bands", "Click a band")
    card.click(46.5 / 64, 0.75)
    case = card.opened("burst, 3,")
    assert case["coi"] == "burst"
    assert lab.get("v.explorer.explanation.mask(v.explorer.selected)[46].any()")

    card.show("Confusions", "5 of 6")
    card.click(0.75, 0.25)
    assert card.opened(f"{HOSTILE} heard as burst")["clip"] == f"{HOSTILE}/2.wav"

    card.root.get_by_label("Method").select_option("Time bands")
    expect(lab.page.locator(".aw-root")).to_have_count(0)
    card.show("Precision", "Click a point")
    card.click_on(card.root.locator(".dot").first)
    best = lab.get("s.to_frame().query('method == \"time_bands\"').npir.max()")
    assert card.opened("nPIRP")["npir"] == pytest.approx(best, abs=0.05)
    expect(card.root.locator("img")).to_have_count(0)


def test_markers_and_keys_open_clips_and_bring_them_into_view(lab, card):
    lab.page.set_viewport_size({"width": 1366, "height": 768})
    lab.cell("v = plantings.survey(folder, 'tone', per_class=3).view()\nv")
    expect(card.root).to_contain_text("relies on a steady tone")
    card.root.get_by_role("button", name="Open clips").press("Enter")
    assert card.opened("class 0: tone")["label"] == "class 0"
    expect(lab.page.locator(".aw-explorer")).to_be_in_viewport(ratio=0.95)

    for tab, caption, title in ("Bands", "a band", " Hz"), ("Silence", "a class to", "its support"):
        card.show(tab, f"Click {caption}")
        card.click_on(card.root.locator(".dot").first)
        card.opened(title)

    card.show("Evidence", "Click a part")
    card.root.get_by_label("Open").press("ArrowDown")
    assert card.opened("class 0: ")["coi"] == "class 0"

    card.root.get_by_role("button", name="Gallery").click()
    expect(card.root.locator("audio")).to_have_count(3)
    lab.page.wait_for_function("document.querySelector('.aw-survey audio').duration > 0.3")
    lab.page.set_viewport_size({"width": 1280, "height": 1300})


def test_marks_and_menus_follow_the_dark_theme(lab, card):
    lab.cell("v = surveyed.run(surveyed.bursts(folder / 'a'), folder / 'out').view()\nv")
    card.show("Bands", "Click a band")
    theme = "jupyterapp.commands.execute('apputils:change-theme', {theme: 'JupyterLab %s'})"
    lab.page.evaluate(theme % "Dark")
    expect(card.root.get_by_label("Class")).to_have_css("color-scheme", "dark")
    expect(card.root.get_by_label("Class")).to_have_css("appearance", "auto")
    expect(card.root.locator(".dot").first).to_have_css("fill", re.compile(r"255, 255, 255"))
    lab.page.evaluate(theme % "Light")
    expect(card.root.locator(".dot").first).to_have_css("fill", re.compile(r"\(0, 0, 0"))
    expect(lab.page.locator("#jupyterlab-splash")).to_have_count(0)


def test_ten_thousand_clips(lab, card):
    lab.cell("v = surveyed.synthetic(folder).view()\nv")
    expect(card.root).to_contain_text("10,000 clips")
    card.show("Precision", "360,000 features")
    expect(card.root.locator(".dot").nth(1000)).to_be_attached()
    assert card.root.locator("svg *").count() < 5_000
    card.root.get_by_label("Class").select_option("class 3")
    card.show("Confusions", "of 10,000")
    card.click(0.35, 0.35)
    assert card.opened("class 3 heard as class 3")["label"] == "class 3"
