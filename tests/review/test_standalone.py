import json
import shlex
import zlib

import numpy as np
import pytest
from PIL import Image
from toy import read_keywords

from metaclassify.classifier.prediction import Neighbour, Prediction, Reason
from metaclassify.collection.identity import identify
from metaclassify.review.standalone import MAX_EMBEDDED_PHOTOS, write_review

Keys = pytest.importorskip("selenium.webdriver").Keys
MARKUP = "</script><img src=x onerror=document.title='run'>"
IN_BOTH_BROWSERS = pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)


@pytest.fixture
def predicted(tmp_path):
    def make(name, scores, **fields):
        path = tmp_path / "Photos" / name
        path.parent.mkdir(exist_ok=True)
        noise = np.random.default_rng(zlib.crc32(name.encode())).integers(0, 256, (48, 64, 3))
        Image.fromarray(noise.astype(np.uint8)).save(path)
        labels = [label for label, score in scores.items() if score > 0.5]
        usual = {"tags": [], "labels": labels, "new": labels, "scores": scores}
        return Prediction(name, str(path), identify([str(path)])[0], **usual | fields)

    return make


@pytest.fixture
def predictions(predicted):
    near = Neighbour("n", 0.5, ("dog",), ("pet",), predicted("near.png", {}).path)
    why = {"dog": Reason((("pet", 0.25),), ((near, 0.12),)), "sky": Reason((), ())}
    a = {"tags": ["pet", MARKUP], "reasons": why, "hierarchy": {"dog": ("Animals",)}}
    return [
        predicted("a.jpg", {"dog": 0.9, "sky": 0.55, MARKUP: 0.01}, **a),
        predicted("b.jpg", {"sky": 0.8, MARKUP: 0.3, "dog": 0.2}),
        predicted("cafe\u0301.tif", {MARKUP: 0.7, "sky": 0.6}, new=[MARKUP]),
    ]


@pytest.fixture
def show(browser, tmp_path):
    def write_and_open(predictions):
        write_review(iter(predictions), tmp_path / "my review.html")
        browser.open((tmp_path / "my review.html").as_uri())
        return browser

    return write_and_open


@pytest.fixture
def page(show, predictions):
    return show(predictions)


def save(page):
    """The file that the command on the page names."""
    page.click("#save")
    file = page.downloads / shlex.split(page.text("#saved code"))[2]
    page.wait(lambda: file.exists() and file.stat().st_size)
    return file.rename(file.with_name("saved.jsonl"))


def saved(page, field):
    return [json.loads(line)[field] for line in save(page).read_bytes().splitlines()]


@IN_BOTH_BROWSERS
def test_a_whole_review_reaches_the_sidecars(page, run, tmp_path):
    page.wait(lambda: page.values(".reason"))
    assert page.values(".reason p") == [
        "The tag “pet” (+25) speaks for it. Photos with similar tags speak for it (+12).",
        "The picture itself looks like “sky”.",
    ]
    assert page.values("#context .tag") == ["pet", MARKUP]
    assert page.values(".card .name") == ["dog", "sky", "sky", MARKUP]
    page.wait(lambda: page.values("img", "naturalWidth") == [64] * 5)

    page.press("2", "a", "2", "r", "k", "Aunt May", Keys.ENTER)
    page.open()
    assert page.text("#tally") == "3 accepted · 2 rejected · 1 unreviewed"
    assert saved(page, "answers") == [
        {"dog": True, "sky": False},
        {"sky": False, MARKUP: True},
        {"Aunt May": True},
    ]
    folder = tmp_path / "Photos"
    assert run("apply", page.downloads / "saved.jsonl", folder).exit_code == 0
    assert set(read_keywords(folder / "cafe\u0301.tif").added) == {MARKUP, "Aunt May"}
    assert read_keywords(folder / "b.jpg").added == (MARKUP,)
    assert b"Animals|dog" in (folder / "a.jpg.xmp").read_bytes()


def test_answers_stay_with_their_photos_and_labels_when_the_page_is_made_again(
    page, show, predictions, predicted
):
    page.press("r", "2")
    now_carried = predicted("b.jpg", {"sky": 0.8, MARKUP: 0.9, "dog": 0.2}, new=["sky"])
    show([predicted("0.jpg", {"dog": 0.9}), predictions[0], now_carried])
    assert saved(page, "new") == [["dog"], [], ["sky"]]


def test_each_save_has_a_name_of_its_own(page):
    page.click("#save")
    first = page.text("#saved code")
    page.press("r")
    assert saved(page, "new")[0] == []
    assert page.text("#saved code") != first


def test_no_key_or_button_overrides_an_answer_and_undo_outlives_a_reload(page):
    page.press(Keys.RIGHT, "1", "a")
    page.click("#status [value=open]")
    page.press("r")
    page.click("#accept-all")
    assert saved(page, "new") == [[], [], [MARKUP]]
    page.open()
    page.press("u")
    assert page.text("#tally") == "0 accepted · 3 rejected · 1 unreviewed"


def test_two_tabs_both_count(page):
    first, address = page.driver.current_window_handle, page.driver.current_url
    page.driver.switch_to.new_window("tab")
    page.open(address)
    page.press("1")
    page.driver.close()
    page.driver.switch_to.window(first)
    page.wait(lambda: page.values(".card .rejected .name") == ["dog"])
    page.press("a")
    assert saved(page, "answers")[0] == {"dog": False, "sky": True}


def test_keys_act_on_what_is_shown(page):
    page.click("#labels button:nth-child(2)")
    assert page.values(".card .name") == ["sky", "sky"]
    page.press("1", Keys.RIGHT, Keys.LEFT, "u", "a", "u", "r")
    assert saved(page, "answers") == [{"sky": False}, {}, {}]


@IN_BOTH_BROWSERS
def test_arrows_move_between_photos_after_a_control_was_used(page):
    page.click("#order [value=falling]")
    page.one("#order").send_keys(Keys.RIGHT)
    page.one("#score").send_keys(Keys.RIGHT)
    page.settle()
    assert page.text("#place") == "3 of 3 photos"
    assert page.values("#order, #score", "value") == ["falling", "0"]


def test_the_score_limits_what_a_bulk_answer_touches(page):
    page.one("#score").send_keys(Keys.PAGE_UP * 6)
    page.click("#side [value=below]")
    page.click("#reject-all")
    assert saved(page, "answers") == [{"sky": False}, {}, {}]


def test_the_choice_for_unreviewed_labels_and_the_place_are_kept(page):
    page.click("#unreviewed [value=drop]")
    page.press("a")
    page.open()
    assert page.text("#name") == "b.jpg"
    assert saved(page, "new") == [["dog", "sky"], [], []]


def test_a_name_is_found_however_its_accents_are_spelled(page):
    page.press("/", "CAFÉ")
    assert page.values(".card img", "alt") == ["cafe\u0301.tif"]


def test_a_photo_can_be_seen_large_even_in_a_narrow_window(page):
    page.press("f")
    assert page.one("#picture img").size["width"] > 700
    page.driver.set_window_size(500, 800)
    try:
        assert page.one("#picture img").size["width"] > 480
        assert page.run("return document.body.scrollWidth <= innerWidth")
    finally:
        page.driver.set_window_size(1280, 800)


def test_a_large_library_links_its_photos_and_draws_only_those_in_sight(show, predicted):
    first = predicted("0 #.jpg", {"dog": 0.9})
    others = (
        Prediction(f"{n}.jpg", f"{n}.jpg", f"{n:032x}", [], ["dog"], ["dog"], {"dog": 0.9})
        for n in range(MAX_EMBEDDED_PHOTOS)
    )
    page = show([first, *others])
    assert page.values("[aria-current=true] img", "src")[0].startswith("file:")
    page.wait(lambda: page.values("[aria-current=true] img", "naturalWidth") == [64])
    page.click("#reject-all")
    page.press("s", Keys.END)
    assert page.values(".frame", "title")[-1] == f"{MAX_EMBEDDED_PHOTOS - 1}.jpg"
    assert len(page.values(".card")) < 40
    assert page.text("#save") == "Save 0 keywords"
    assert page.one("#saved").rect["y"] < page.one("#grid").rect["y"]


def test_a_page_without_photos_says_so(show):
    page = show([])
    page.press("a", "1", Keys.DOWN, "u")
    assert page.one("#empty").is_displayed()
    assert not page.one("#failure").is_displayed()
