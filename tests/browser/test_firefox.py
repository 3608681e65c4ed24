"""One round trip in Firefox, which Playwright cannot drive unless it is its own build."""

import shutil

import pytest
from browser import hosts
from selenium import webdriver
from selenium.common import StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

CELL = "from widgets.toy import *\nexplorer(model=by_peaks(), method='sounds')"


def test_firefox_draws_takes_clicks_and_follows_the_kernel(tmp_path):
    firefox = shutil.which("firefox-esr") or shutil.which("firefox")
    if not (firefox and (gecko := shutil.which("geckodriver"))):
        pytest.skip("needs Firefox and geckodriver")
    options = webdriver.FirefoxOptions()
    options.binary_location = firefox
    options.add_argument("--headless")
    with (
        hosts.voila(tmp_path, CELL) as address,
        webdriver.Firefox(options, webdriver.FirefoxService(gecko)) as browser,
    ):

        def find(selector, text=""):
            def found(_):
                all_of = browser.find_elements(By.CSS_SELECTOR, selector)
                return next((one for one in all_of if text in one.text), None)

            return WebDriverWait(browser, 90, 0.2, [StaleElementReferenceException]).until(found)

        browser.set_window_size(1366, 900)
        browser.get(address)
        find(".aw-root[data-state=ready] .aw-spectrogram[data-painted$=true]")
        find(".aw-bars rect.bar")
        assert find(".aw-explorer").size["height"] <= 600
        green = browser.execute_script(
            """const canvas = document.querySelector(".aw-spectrogram");
            const { width, height } = canvas;
            const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
            return data.filter((red, i) => i % 4 === 0 && data[i + 1] > red + 30).length;"""
        )
        assert green > 500
        find(".aw-switch").click()
        find(".aw-top", "with sounds off")
        find(".aw-play[aria-label=Pause]")
        Select(find("[aria-label=Method]")).select_by_value("time_bands")
        find(".aw-by-k", "spread of nPIR")
