import io
import re
from base64 import b64decode

import lxml.html
import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import average_precision_score

from metaclassify.collection.labels import UNKNOWN
from metaclassify.collection.photos import Photo
from metaclassify.errors import Problem
from metaclassify.evaluation.caveats import measure
from metaclassify.evaluation.comparison import Measurement
from metaclassify.evaluation.report import precision_recall_points
from metaclassify.evaluation.result import Evaluation

LABELS = ["sea", "<script>$x$", "東京"]
TRUTH = np.array([[1, 0, 0], [0, 1, 0], [1, 0, 0], [0, 0, UNKNOWN]], np.int8)
SCORES = np.array([[0.9, 0.1, 0], [0.85, 0.7, 0], [0.2, 0.6, 0], [0.1, 0.05, 0.9]])


@pytest.fixture
def report(tmp_path):
    """The parsed page. Only photo 1 has a file."""

    def make(labels=LABELS, truth=TRUTH, scores=SCORES, name='"{}".png'):
        Image.new("RGB", (900, 600), "red").save(tmp_path / "1.png")
        chosen = scores > 0.5
        Evaluation(
            metrics=measure(truth, scores, chosen) | {"unwritten_as_no": 0},
            warnings=["Mind <this>."],
            subsets={},
            about={"model": "m.h5", "source": "<t>.csv", "photos": "4", "choice": "a rule"},
            labels=labels,
            photos=[Photo(name.format(n), str(tmp_path / f"{n}.png")) for n in range(len(truth))],
            truth=truth,
            scores=scores,
            chosen=chosen,
            thresholds=np.full(len(labels), 0.5),
            is_disputed=(chosen != truth) & (truth != UNKNOWN),
            baselines={"tags <only>": Measurement(50.0, 45.04, 55.56)},
            conclusion="The tags help.",
            problems=[Problem("9.png", "is damaged")],
        ).write_report(tmp_path / "report.html")
        return lxml.html.parse(tmp_path / "report.html").getroot()

    return make


def texts(page, section, path):
    found = page.get_element_by_id(section).xpath(path)
    return [" ".join(" ".join(element.itertext()).split()) for element in found]


def test_it_begins_with_what_was_measured_and_the_warnings(report):
    page = report()
    assert texts(page, "about", "dd") == ["m.h5", "<t>.csv", "4", "a rule"]
    assert texts(page, "warnings", "p | details/div") == ["Mind <this>.", "9.png: is damaged"]
    assert page.xpath("//main/*/@id")[:3] == ["about", "warnings", "headline"]
    assert not page.xpath("//script")


def test_figures_by_hand(report):
    page = report()
    assert texts(page, "headline", ".//b") == ["91.7", "66.7", "50.0", "66.7"]
    assert texts(page, "labels", ".//summary") == [
        "sea 83.3 50.0 50.0 2",
        "<script>$x$ 100.0 50.0 100.0 1",
        "東京 - - - 0",
    ]
    assert texts(page, "baselines", "tr") == ["tags <only> 50.0 45.0 to 55.6"]
    assert "nan" not in page.body.text_content()


def test_a_label_opens_on_its_threshold_and_its_mistakes_with_their_pictures(report):
    page = report()
    sea, _, tokyo = texts(page, "labels", "details/div")
    assert "threshold is 0.50" in sea
    assert re.search(r'False positives.*: 1 Score 0.85 "1".png Misses.*: 1 Score 0.20 "2".png', sea)
    assert "scored on 3 photos" in tokyo and "Score" not in tokyo
    (picture,) = re.findall(r"\.p0 .*base64,(.*)\)", page.findtext(".//style"))
    assert Image.open(io.BytesIO(b64decode(picture))).size == (176, 117)
    assert len(page.get_element_by_id("labels").find_class("p0")) == 1


def test_every_likely_error_is_listed_and_can_be_saved_as_a_question(report):
    page = report(name="caf\udce9/{}.png")
    assert texts(page, "errors", "tr") == [
        r"caf\udce9/1.png sea no 0.85",
        r"caf\udce9/2.png sea yes 0.20",
        r"caf\udce9/2.png <script>$x$ no 0.60",
    ]
    (address,) = page.xpath("//@src | //@href")
    lines = b64decode(address.partition(",")[2]).decode("utf-8-sig").splitlines()
    assert lines[:2] == ["image,label,answer", r"caf\udce9/1.png,sea,"] and len(lines) == 4


def test_a_thousand_labels_make_a_page_that_can_be_mailed(report, tmp_path):
    truth, scores = np.random.default_rng(0).random((2, 60, 1000))
    page = report([f"label{n}" for n in range(1000)], np.int8(truth < 0.3), scores)
    assert "These are the first 10,000" in page.body.text_content()
    assert (tmp_path / "report.html").stat().st_size < 3_000_000


def test_the_area_under_a_short_curve_is_the_average_precision_of_the_known_pairs():
    random = np.random.default_rng(0)
    truth = random.integers(-1, 2, 60)
    scores = (truth + random.normal(size=60)).round(1)
    recall, precision = np.transpose(precision_recall_points(truth, scores))
    expected = average_precision_score(truth[truth >= 0], scores[truth >= 0])
    assert np.diff(recall, prepend=0) @ precision == pytest.approx(expected)
