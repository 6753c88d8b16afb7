import json
import os
import shutil
import time

import pytest

from metaclassify.annotation.apply import apply_results
from metaclassify.annotation.review import write_review
from metaclassify.annotation.review_pictures import MAX_EMBEDDED_PHOTOS
from metaclassify.classifier.prediction import Neighbour, Reason
from metaclassify.collection.identity import identify
from metaclassify.keywords import read_keywords

webdriver = pytest.importorskip("selenium.webdriver")
Keys = webdriver.Keys
MARKUP = "</script><img src=x onerror=document.title='run'>"
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1440,900"
)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium, chromedriver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and chromedriver):
        pytest.skip("needs Chromium and ChromeDriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.arguments.extend([*FLAGS.split(), f"--user-data-dir={tmp_path_factory.mktemp('user')}"])
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(chromedriver)) as driver:
        yield driver


class Page:
    def __init__(self, browser, predictions, folder):
        self.browser, self.saved = browser, folder / "review-accepted.jsonl"
        write_review(iter(predictions), folder / "review.html")
        downloads = {"behavior": "allow", "downloadPath": str(folder)}
        browser.execute_cdp_cmd("Browser.setDownloadBehavior", downloads)
        browser.get((folder / "review.html").as_uri())

    def one(self, selector):
        return self.browser.find_element("css selector", selector)

    def values(self, selector, name="textContent"):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e[arguments[1]])"
        return self.browser.execute_script(script, selector, name)

    def press(self, *keys):
        webdriver.ActionChains(self.browser).send_keys(*keys).perform()

    def save(self):
        self.one("#save").click()
        wait_until(lambda: self.saved.exists() and self.saved.stat().st_size)
        lines = map(json.loads, self.saved.read_bytes().splitlines())
        return {line["image"]: line["new"] for line in lines}


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def page(browser, library, predicted, tmp_path):
    def photo(name, labels, scores, **fields):
        path = str(library.photo(name))
        return predicted(name, labels, scores=scores, path=path, id=identify([path])[0], **fields)

    near = Neighbour("n", 0.5, ("dog",), ("pet",), str(library.photo("near.png")))
    why = {"dog": Reason((("pet", 0.25),), ((near, 0.125),))}
    a = {"tags": ["pet", MARKUP], "reasons": why, "hierarchy": {"dog": ("Animals",)}}
    predictions = [
        photo("a.jpg", ["dog", "sky"], {"dog": 0.9, "sky": 0.55, MARKUP: 0.01}, **a),
        photo("b.jpg", ["sky"], {"dog": 0.01, "sky": 0.8, MARKUP: 0.3}),
        photo("c.tif", [MARKUP, "sky"], {MARKUP: 0.7, "sky": 0.6}, new=[MARKUP]),
    ]
    yield Page(browser, predictions, tmp_path)
    assert browser.get_log("browser") == []


def test_shows_pictures_and_reasons_with_users_text_as_text(page):
    assert page.values("#detail .chip") == ["pet", MARKUP, "pet +25.0"]
    assert page.values("#detail .neighbour") == ["+12.5dogpet"]
    assert page.values("#photos .name") == ["dog", "sky", "sky", MARKUP]
    wait_until(lambda: page.values("img", "naturalWidth") == [64] * 5)


def test_keyboard_decisions_survive_a_reload_and_reach_the_sidecars(page, library):
    page.press("2", "a", "2", "r", "a", "r", "u")
    page.browser.refresh()
    assert page.one("#tally").text == "3 accepted · 2 rejected · 0 unreviewed"
    assert page.save() == {"a.jpg": ["dog"], "b.jpg": [MARKUP], "c.tif": [MARKUP]}
    assert not apply_results(page.saved, library.folder).problems
    assert read_keywords(library / "b.jpg").added == (MARKUP,)
    assert b"Animals|dog" in (library / "a.jpg.xmp").read_bytes()


def test_filters_limit_what_a_bulk_decision_touches(page):
    page.one("#labels button:nth-child(2)").click()
    assert page.values("#photos .name") == ["sky", "sky"]
    page.one("#score").send_keys(Keys.PAGE_UP * 6)
    assert page.values("#photos .file") == ["b.jpg"]
    page.one("#side [value=below]").click()
    page.one("#reject-all").click()
    assert page.save() == {"a.jpg": ["dog"], "b.jpg": ["sky"], "c.tif": [MARKUP]}


def test_unreviewed_suggestions_can_be_dropped(page):
    page.one("#search").send_keys("c.tif a", Keys.BACKSPACE * 2)
    page.one("#photos button.accepted").click()
    page.one("#unreviewed [value=drop]").click()
    assert page.save() == {"a.jpg": [], "b.jpg": [], "c.tif": [MARKUP]}


def test_a_large_library_links_its_photos_and_draws_one_page(browser, library, predicted, tmp_path):
    library.photo("0 #.jpg")
    names = [f"{number} #.jpg" for number in range(MAX_EMBEDDED_PHOTOS + 1)]
    page = Page(browser, [predicted(x, ["dog"], path=str(library / x)) for x in names], tmp_path)
    assert page.values("#photos .selected img", "src") == [(library / names[0]).as_uri()]
    wait_until(lambda: page.values("#photos .selected img", "naturalWidth") == [64])
    page.one("#reject-all").click()
    page.one("#next").click()
    assert page.values("#photos .file") == names[48:96]
    assert page.one("#save").text == "Save 0 keywords"
    browser.get_log("browser")  # The other photos are missing.


def test_a_page_without_photos_says_so(browser, tmp_path):
    page = Page(browser, [], tmp_path)
    page.press("a", "1", Keys.ARROW_DOWN)
    assert page.one("#empty").is_displayed()
    assert not [entry for entry in browser.get_log("browser") if entry["source"] == "javascript"]
