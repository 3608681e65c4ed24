"""The survey view in JupyterLab."""

import pytest
from browser.driver import View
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

    def opened(self, title):
        """The case that the click opened, once the Explorer has painted it as selected."""
        expect(self.root.locator("b").last).to_contain_text(title)
        self.lab.until(
            "v.explorer and v.explorer.selected == [(v.cases[0].patch, v.cases[0].feature)]"
        )
        case = self.lab.run("v.explorer.wait()", "vars(v.cases[0])")
        expect(self.lab.page.locator(".aw-root")).to_have_count(1)
        explorer = View(self.lab.page).ready()
        expect(explorer.root).to_contain_text(f"feature {case['feature']}", ignore_case=True)
        return case


@pytest.fixture
def card(lab, tmp_path):
    lab.run(f"import pathlib, planted, surveyed\nfolder = pathlib.Path({str(tmp_path)!r})")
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
    card.show("Precision", "Click a point")
    card.root.locator(".dot").last.click(force=True)
    best = lab.get("s.to_frame().query('method == \"time_bands\"').npir.max()")
    assert card.opened("nPIRP")["npir"] == pytest.approx(best, abs=0.05)
    expect(card.root.locator("img")).to_have_count(0)


def test_ten_thousand_clips(lab, card):
    lab.cell("v = surveyed.synthetic(folder).view()\nv")
    expect(card.root).to_contain_text("10,000 clips")
    card.show("Precision", "360,000 features")
    expect(card.root.locator(".dot").nth(1000)).to_be_attached()
    assert card.root.locator("svg *").count() < 5_000
    card.root.get_by_label("Class").select_option("class 3")
    card.show("Confusions", "of 10,000")
    card.click(0.05, 0.5)
    assert card.opened("class 3 heard as class 3")["label"] == "class 3"
