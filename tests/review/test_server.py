import shutil
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import pytest
from toy import ToyBackbone, draw, read_keywords

import metaclassify
from metaclassify.collection import read_collection
from metaclassify.collection.answers import Answer, AnswerStore
from metaclassify.encoders import BACKBONES
from metaclassify.errors import SettingsError
from metaclassify.review import loading, queries
from metaclassify.review.server import create_app, serving
from metaclassify.review.session import Session

Keys = pytest.importorskip("selenium.webdriver").Keys
MARKUP = "<img src=x onerror=document.title='run'>"


@pytest.fixture
def folder(tmp_path):
    """Each photo's name says its colour, which nothing but the tests reads."""
    (tmp_path / "Photos").mkdir()
    for number in range(40):
        colour = ["red", "green", "blue", "grey"][number % 4]
        draw(tmp_path / "Photos" / f"{number:02}-{colour}.png", [colour], number)
    return tmp_path / "Photos"


def session_of(folder, answers=None):
    return Session(folder, metaclassify.from_names(["red", "blue"]), answers)


class Client:
    """Calls the server's functions as the page does."""

    def __init__(self, session):
        session.load()
        self.http = create_app(session, "secret").test_client()

    def __call__(self, name, /, **values):
        return self.http.post(f"/api/{name}?token=secret", json=values).json

    def answer(self, key, label, to, earlier=None):
        return self("answer", changes=[{"photo": key, "label": label, "from": earlier, "to": to}])

    def answers(self, label):
        return {
            photo["image"]: x["answer"]
            for photo in self("photos", keys=self("list", filter={}), label=None)
            for x in photo["labels"]
            if x["name"] == label and x["answer"] is not None
        }

    def preview(self, what):
        return self("preview", what=what, application=None, embed=False)

    def write(self, what):
        return self("write", plan=self.preview(what)["plan"])


@pytest.fixture
def call(folder):
    return Client(session_of(folder))


def written(folder):
    added = {path.name: set(read_keywords(path).added) for path in folder.glob("*.png")}
    return {name: keywords for name, keywords in added.items() if keywords}


@pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)
def test_a_whole_job(browser, folder):
    session = session_of(folder)
    session.load()
    with serving(session) as address:
        browser.open(address)
        browser.press("/", "green", Keys.ENTER)
        assert all("green" in name for name in browser.values(".frame", "title")[:6])
        browser.click("#found .primary")
        for _ in range(10):
            browser.wait(lambda: browser.values("#stage img", "naturalWidth") == [32])
            browser.press("y" if "green" in browser.text("#asked-photo") else "n")
        assert browser.text("#learning .answers").startswith("10 answers")
        assert len(browser.values(".meter")) == 2

        browser.press("v")
        browser.press("t")
        browser.wait(lambda: browser.values("#stage img", "naturalWidth") == [32])
        browser.press("y" if "green" in browser.text("#asked-photo") else "n")
        browser.press("v")
        with session.current() as now:
            assert f"of {len(queries.listed(now, {'label': 'green'}))} " in browser.text("#place")
        browser.click("#labels button:first-child")
        browser.press("k", MARKUP, Keys.ENTER)
        browser.open()
        assert browser.values(".card:first-child .accepted .name") == [MARKUP]
        browser.press("w")
        browser.wait(lambda: "will be changed" in browser.text("#preview"))
        assert not written(folder)
        browser.click("#confirm-write")
        browser.wait(lambda: "were changed" in browser.text("#preview"))
        assert MARKUP in written(folder)["00-red.png"]
        greens = {name for name, keywords in written(folder).items() if "green" in keywords}
        assert greens == {path.name for path in folder.glob("*green.png")}

        browser.click("#preview .link")
        browser.wait(browser.one("#confirm-write").is_enabled)
        browser.click("#confirm-write")
        browser.wait(lambda: "were changed" in browser.text("#preview"))
        assert not list(folder.glob("*.xmp"))
        browser.press(Keys.ESCAPE)

    tally = browser.text("#tally")
    browser.press("1")
    assert "cannot be reached" in browser.text("#failure")
    assert browser.text("#tally") == tally


def test_the_page_works_while_photos_arrive(browser, folder, monkeypatch):
    may_go_on, extract = threading.Event(), loading.extract

    def held_back(photos, backbone):
        assert photos[0].row == 0 or may_go_on.wait(30)
        return extract(photos, backbone)

    monkeypatch.setattr(loading, "extract", held_back)
    (folder / "99-broken.png").write_text("no picture")
    session = session_of(folder)
    with serving(session) as address:
        browser.open(address)
        assert "0 of 41 photos" in browser.text("#loading")
        threading.Thread(target=session.load).start()
        browser.wait(lambda: browser.text("#asked"))
        browser.press("v")
        browser.click("#labels button:first-child")
        browser.press("k", "mine", Keys.ENTER, Keys.RIGHT)
        assert browser.text("#place") == "2 of 24 photos"
        may_go_on.set()
        browser.wait(lambda: browser.text("#place") == "2 of 40 photos")
        assert browser.values(".card:first-child .accepted .name") == ["mine"]
        assert browser.text("#open-problems") == "1 file passed over"


def test_the_command_keeps_an_answer_through_a_kill_and_a_renaming(folder):
    program = (
        "import toy; from metaclassify.encoders import BACKBONES; "
        "BACKBONES['clip-b32'] = toy.ToyBackbone(); from metaclassify.cli.main import main; main()"
    )
    words = [sys.executable, "-c", program, "review", folder, "--labels", "red", "--no-browser"]
    with ExitStack() as stack:
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        server = stack.enter_context(
            subprocess.Popen(words, cwd=Path(__file__).parents[1], **pipes)
        )
        stack.callback(server.kill)
        address = server.stdout.readline().strip()
        assert any("ready" in line for line in server.stderr)
        body = b'{"changes": [{"photo": 0, "label": "red", "from": null, "to": false}]}'
        request = Request(
            address.replace("?", "api/answer?"), body, {"Content-Type": "application/json"}
        )
        build_opener(ProxyHandler({})).open(request).close()
    (folder / "00-red.png").rename(folder / "renamed.png")
    assert Client(session_of(folder)).answers("red") == {"renamed.png": False}


def test_only_the_page_itself_is_served(call):
    def status(path, **headers):
        return call.http.get(path, headers=headers).status_code

    assert status("/?token=secret") == status("/photo/0/full?token=secret") == 200
    assert status("/") == status("/?token=é") == status("/photo/0/small") == 403
    assert call.http.post("/api/overview", json={}).status_code == 403
    assert status("/?token=secret", Origin="http://localhost:1") == 403
    assert status("/?token=secret", Host="other.invalid") == 400
    assert status("/photo/40/small?token=secret") == status("/00-red.png?token=secret") == 404


def test_a_port_in_use_is_named(folder):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        with pytest.raises(SettingsError, match=f"port {port} is in use"):
            serving(session_of(folder), port).__enter__()


def test_a_replaced_photo_is_neither_shown_nor_written_to(call, folder):
    call.answer(0, "red", True)
    draw(folder / "00-red.png", ["blue"], 99)
    assert call.http.get("/photo/0/small?token=secret").status_code == 404
    assert "00-red.png: was moved or replaced" in call.write("drop")["warnings"][0]
    assert not written(folder)


def test_a_typed_keyword_spreads_only_once_it_is_taught(call, folder):
    call.answer(1, call("add-label", name="green"), True)
    call.answer(5, "green", False)
    call = Client(session_of(folder))
    call.answer(5, "green", None, earlier=False)
    assert call("list", filter={"label": "green"}) == [1]
    call("learn", label="green")
    assert call("list", filter={"label": "green", "status": "open"}) == list(range(5, 40, 4))


def test_a_stale_tab_overwrites_no_answer(call):
    assert call.answer(0, "red", False)
    assert call.answer(0, "red", True) == []
    assert call.answers("red") == {"00-red.png": False}


def test_copies_of_a_photo_share_their_answers(folder):
    shutil.copy(folder / "00-red.png", folder / "copy.png")
    call = Client(session_of(folder))
    call.answer(0, "red", False)
    assert call.answers("red") == {"00-red.png": False, "copy.png": False}


@pytest.mark.parametrize("name", [None, "answers.csv"])
def test_answers_from_elsewhere_are_taken_in(folder, tmp_path, name):
    table = name and tmp_path / name
    call = Client(session_of(folder, table))
    call.answer(0, "red", False)
    version = call("version")
    AnswerStore(read_collection(folder), table).record([Answer("01-green.png", None, "leaf", True)])
    assert call("version") != version
    assert call.answers("leaf") == {"01-green.png": True}
    assert Client(session_of(folder, table)).answers("red") == {"00-red.png": False}


def test_a_keyword_that_is_rejected_after_it_was_written_is_taken_out(call, folder):
    (folder / "04-red.txt").write_text("red")
    for key, label in [(0, "red"), (0, "blue"), (4, "red")]:
        call.answer(key, label, True)
    call.write("drop")
    assert written(folder) == {"00-red.png": {"red", "blue"}}
    call.answer(0, "blue", False, earlier=True)
    assert call.write("drop")["keywords"] == [["blue", -1]]
    assert written(folder) == {"00-red.png": {"red"}}
    call.write("keep")
    assert len(written(folder)) > 10
    call.write("undo")
    assert written(folder) == {"00-red.png": {"red"}}
    call.write("clear")
    assert not written(folder)


def test_a_keyword_that_its_owner_deleted_comes_back_only_after_a_new_yes(call, folder):
    call.answer(0, "red", True)
    call.write("drop")
    sidecar = folder / "00-red.png.xmp"
    sidecar.write_text(sidecar.read_text().replace("<rdf:li>red</rdf:li>", ""))
    assert call.preview("drop")["files"] == 0
    assert call.answers("red") == {"00-red.png": False}
    call.answer(0, "red", True, earlier=False)
    call.write("drop")
    assert written(folder) == {"00-red.png": {"red"}}


def test_only_the_plan_that_was_previewed_is_written(call, folder):
    plan = call.preview("keep")["plan"]
    call.answer(0, "red", False)
    assert "changed since this preview" in call("write", plan=plan)["error"]
    assert not written(folder)


def test_filters_agree_with_the_cards(call):
    call.answer(0, "red", False)
    cards = call("photos", keys=call("list", filter={}), label="red")
    reds = {card["key"]: next(x for x in card["labels"] if x["name"] == "red") for card in cards}
    opened = [key for key, x in reds.items() if x["isSuggested"] and x["answer"] is None]
    wanted = {"label": "red", "status": "open", "order": "rising"}
    assert sorted(listed := call("list", filter=wanted)) == opened
    assert (scores := [reds[key]["score"] for key in listed]) == sorted(scores)
    assert [x["photo"] for x in call("unanswered", filter=wanted, keys=[0, 1, 4])] == [4]
    assert call("list", filter={"status": "rejected"}) == [0]
    assert call("list", filter={"text": "7-GREY"}) == [7, 27]


def test_the_saved_model_knows_what_was_taught_and_replaces_no_other(call, folder, tmp_path):
    call("learn", label=call("add-label", name="leaf"))
    for key in range(20):
        call.answer(key, "leaf", key % 4 == 1)
    file = call("save-model", path=str(tmp_path / "taught.h5"))
    model = metaclassify.load(file)
    assert "leaf" in model.predict(folder / "37-green.png").labels
    assert "leaf" not in model.predict(folder / "38-blue.png").labels
    assert (
        "exists" in call("save-model", path=shutil.copy(file, str(tmp_path / "other.h5")))["error"]
    )


def test_the_saved_model_has_the_backbone_that_was_named(folder, tmp_path, monkeypatch):
    monkeypatch.setitem(BACKBONES, "other", ToyBackbone(name="other"))
    call = Client(Session(folder, metaclassify.from_names(["red"], "other"), backbone="other"))
    file = call("save-model", path=str(tmp_path / "taught.h5"))
    assert metaclassify.load(file).featurizer.backbone.name == "other"


def test_the_page_keeps_up_with_the_learner_along_a_hierarchy(folder, tmp_path):
    (tmp_path / "terms.txt").write_text("colour\n\tred\n\tblue\ngreen\n")
    session = Session(folder, metaclassify.from_names(tmp_path / "terms.txt"))
    call = Client(session)
    for key, label, is_yes in [(3, "red", True), (0, "colour", False), (2, "blue", False)]:
        call.answer(key, label, is_yes)
        with session.current() as now:
            np.testing.assert_array_equal(now.chosen, now.learner.chosen)
            np.testing.assert_allclose(now.probabilities, now.learner.probabilities)
    call.write("drop")
    assert "colour|red" in (folder / "03-grey.png.xmp").read_text()
