import io
from base64 import b64decode

import lxml.html
import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import precision_recall_curve

from metaclassify.collection.photos import Photo
from metaclassify.evaluation.report import DISAGREEMENTS, precision_recall_steps, write_report
from metaclassify.metrics import summarise

LABELS = ["sea", "<script>$x$", "東京"]
TRUTH = np.array([[1, 0, 0], [0, 1, 0], [1, 0, 0], [0, 0, 0]], dtype=bool)
SCORES = np.array([[0.9, 0.1, 0], [0.8, 0.7, 0], [0.2, 0.6, 0], [0.1, 0.05, 0]])


@pytest.fixture
def report(tmp_path):
    """The parsed page. Only photo 1 has a file."""

    def make(labels=LABELS, truth=TRUTH, scores=SCORES, baselines=None):
        Image.new("RGB", (900, 600), "red").save(tmp_path / "1.png")
        photos = [
            Photo(f'"{n}".png', str(tmp_path / f"{n}.png"), ("<i>",)) for n in range(len(truth))
        ]
        write_report(
            tmp_path / "report.html",
            labels=labels,
            photos=photos,
            truth=truth,
            scores=scores,
            chosen=scores > 0.5,
            metrics=summarise(truth, scores),
            baselines=baselines,
        )
        return lxml.html.parse(tmp_path / "report.html").getroot()

    return make


def texts(page, section, path="figure"):
    found = page.get_element_by_id(section).xpath(path)
    return [" ".join(" ".join(element.itertext()).split()) for element in found]


def test_figures_by_hand(report):
    page = report(baselines={"tags <only>": (50.0, 45.04, 55.56)})
    assert texts(page, "headline", ".//b")[:4] == ["91.7", "66.7", "50.0", "66.7"]
    assert texts(page, "labels") == [
        "<script>$x$ 100.0 P 50 · R 100 1 true",
        "sea 83.3 P 50 · R 50 2 true",
    ]
    assert page.xpath("//*[@id='labels']//@d")[1] == "M0 100V0H50V33H100V100"
    assert texts(page, "baselines", "tr") == ["tags <only> 50.0 45.0 to 55.6"]
    assert texts(page, "unmeasured", "span") == ["東京"]


def test_disagreements_come_surest_first_with_thumbnails(report):
    page = report()
    assert texts(page, "added") == [
        'sea 0.80 "1".png <i>',
        'No picture <script>$x$ 0.60 "2".png <i>',
    ]
    assert texts(page, "missed") == ['No picture sea 0.20 "2".png <i>']
    (address,) = page.xpath("//@src | //@href")
    assert Image.open(io.BytesIO(b64decode(address.partition(",")[2]))).size == (200, 133)


def test_a_thousand_labels_make_a_small_page_of_varied_cases(report, tmp_path):
    random = np.random.default_rng(0)
    truth, scores = random.random((2, 200, 1000))
    scores[:, 0] = 1
    page = report([f"label{n}" for n in range(1000)], truth < 0.3, scores)
    shown = texts(page, "added", ".//span")
    assert (len(shown), shown.count("label0")) == (DISAGREEMENTS, 3)
    assert (tmp_path / "report.html").stat().st_size < 1_000_000


def test_a_truth_without_positives_gives_a_page_without_nan(report):
    page = report(truth=np.zeros((4, 3), bool), scores=np.zeros((4, 3)))
    assert "nan" not in page.body.text_content()


@pytest.mark.parametrize("count", [20, 500])
def test_the_curve_lies_on_scikit_learns(count):
    random = np.random.default_rng(count)
    truth = random.random(count) < 0.4
    scores = (truth + random.normal(size=count)).round(1)
    precision, recall, _ = precision_recall_curve(truth, scores)
    steps = precision_recall_steps(truth, scores)
    assert set(steps) <= set(zip(recall, precision, strict=True))
    assert steps == sorted(steps)
    assert steps[-1][0] == 1
