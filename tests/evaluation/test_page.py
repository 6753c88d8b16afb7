import json
from base64 import b64decode

import jinja2
import lxml.html
import pytest

from metaclassify.evaluation.page import write_page
from metaclassify.storage import Output

AWKWARD = '</script><b a="1">Café 東京 & co'


@pytest.fixture
def template(tmp_path):
    (tmp_path / "own.css").write_text("p > a {#not-a-comment: {{ 1 }} }")
    path = tmp_path / "own.html"
    path.write_text(
        '{% extends "page" %}{% block style %}{{ inline("own.css") }}{% endblock %}'
        '{% block body %}<p>{{ text }}</p><img src="{{ picture | data_url }}">{% endblock %}'
        "{% block script %}{{ text | tojson }}{% endblock %}"
    )
    return path


def test_text_stays_text_and_files_are_inlined(template, tmp_path):
    write_page(tmp_path / "out.html", template, title=AWKWARD, text=AWKWARD, picture=b"\xff\xd8")
    page = lxml.html.parse(tmp_path / "out.html")
    assert page.findtext(".//title") == page.findtext(".//p") == AWKWARD
    assert json.loads(page.findtext(".//script")) == AWKWARD
    assert "p > a {#not-a-comment: {{ 1 }} }" in page.findtext(".//style")
    assert b64decode(page.find(".//img").get("src").partition(",")[2]) == b"\xff\xd8"


def test_a_file_name_that_is_not_unicode_is_spelled_out(template, tmp_path):
    write_page(tmp_path / "out.html", template, title="", text="caf\udce9.jpg", picture=b"")
    assert lxml.html.parse(tmp_path / "out.html").findtext(".//p") == r"caf\udce9.jpg"


def test_a_failure_halfway_keeps_the_earlier_page(template, tmp_path):
    Output(tmp_path / "out.html", "page").write("earlier")
    with pytest.raises(jinja2.UndefinedError):
        write_page(tmp_path / "out.html", template, title="", picture=b"")
    assert (tmp_path / "out.html").read_text() == "earlier"
