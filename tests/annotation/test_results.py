import csv
import io
import json
import re
import sys

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from metaclassify.annotation.results import check_results_path, write_results
from metaclassify.annotation.results_reader import read_results
from metaclassify.classifier.prediction import Neighbour, Reason
from metaclassify.errors import InputError, OutputError, SettingsError
from metaclassify.storage import Output

AWKWARD = ["1984", "007", "NA", "null", "Smith, John", "Café", "東京", "=cmd()", "a;@b", "100%"]


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_json_line_has_the_documented_form(tmp_path, predicted):
    neighbour = Neighbour("n1", 0.5, ("dog",), ("pet",))
    prediction = predicted(
        "a.jpg",
        ["dog"],
        id="ab",
        tags=["pet"],
        scores={"dog": 1.0, '5% "cat"': 1.25e-9},
        hierarchy={"dog": ("Animals",)},
        reasons={"dog": Reason((("pet", 0.25),), ((neighbour, 0.125),))},
    )
    path = tmp_path / "out.jsonl"
    assert write_results(iter([prediction]), path) == 1
    helper = {"id": "n1", "labels": ["dog"], "shared_tags": ["pet"], "effect": 0.125}
    assert json.loads(path.read_bytes()) == {
        "image": "a.jpg",
        "id": "ab",
        "tags": ["pet"],
        "labels": ["dog"],
        "new": ["dog"],
        "scores": {"dog": 1.0, '5% "cat"': 1.25e-9},
        "hierarchy": {"dog": ["Animals"]},
        "reasons": {"dog": {"tags": [{"tag": "pet", "effect": 0.25}], "neighbours": [helper]}},
    }


def test_a_cap_keeps_the_best_scores(tmp_path, predicted):
    predictions = [predicted("a.jpg", ["b"], scores={"a": 0.25, "b": 0.75, "c": 0.5})]
    write_results(predictions, tmp_path / "out.jsonl", max_scores=2)
    assert json.loads((tmp_path / "out.jsonl").read_bytes())["scores"] == {"b": 0.75, "c": 0.5}
    write_results(predictions, tmp_path / "out.csv", max_scores=2)
    (row,) = rows(tmp_path / "out.csv")
    assert (row["score:a"], float(row["score:b"]), float(row["score:c"])) == ("", 0.75, 0.5)


def test_without_a_path_csv_goes_to_standard_output(capsys, predicted):
    write_results([predicted("a.jpg", ["dog", "sky"])], None)
    assert capsys.readouterr().out.splitlines()[1].startswith("a.jpg,,,dog;sky,dog;sky,,0.9")


def test_standard_output_is_utf8_in_any_locale(monkeypatch, predicted):
    windows = io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\r\n", write_through=True)
    monkeypatch.setattr("sys.stdout", windows)
    write_results([predicted("a.jpg", ["東京"])], None)
    assert "東京".encode() in sys.stdout.buffer.getvalue()
    assert b"\r" not in sys.stdout.buffer.getvalue()


def test_each_score_lies_under_its_label_in_any_order(tmp_path, predicted):
    orders = [{"a": 0.25, "b": 0.5}, {"b": 0.5, "a": 0.25}]
    write_results([predicted("x,\r.jpg", [], scores=x) for x in orders], tmp_path / "out.csv")
    found = [(x["image"], x["score:a"], x["score:b"]) for x in rows(tmp_path / "out.csv")]
    assert found == [("x,\r.jpg", "0.2500000", "0.5000000")] * 2


def test_no_cell_is_a_formula_whichever_delimiter_the_spreadsheet_expects(tmp_path, predicted):
    formulas = ["=cmd()", "+1", "-1", "@x"]
    path = tmp_path / "out.csv"
    write_results([predicted("=a.jpg", formulas, tags=["x;=cmd()", "y"])], path)
    assert not re.search(r'(^|[,;])"?[=+@-]', path.read_text(), re.MULTILINE)


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
@settings(
    max_examples=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(st.lists(st.sampled_from(AWKWARD) | st.text("a1'\"=-;,[]\\%", min_size=1), unique=True))
def test_any_labels_come_back(tmp_path, predicted, suffix, labels):
    path, hierarchy = tmp_path / f"out.{suffix}", dict.fromkeys(labels[:1], ("=Top", "Mid;dle"))
    write_results([predicted("-é.jpg", labels, id="ab", hierarchy=hierarchy)], path)
    (result,) = read_results(path)
    assert (result.image, result.id, result.not_new) == ("-é.jpg", "ab", ())
    assert result.keywords == tuple((*hierarchy.get(label, ()), label) for label in labels)


def test_results_saved_again_by_a_spreadsheet(tmp_path, predicted):
    write_results([predicted("a.jpg", AWKWARD[:-2], id="ab")], tmp_path / "out.csv")
    (row,) = rows(tmp_path / "out.csv")
    lines = [["My review"], [], [name.title() for name in row], list(row.values())]
    with (tmp_path / "saved.csv").open("w", encoding="utf-16", newline="") as file:
        csv.writer(file, delimiter=";").writerows(lines)
    book = openpyxl.Workbook()
    for line in lines:
        book.active.append(line)
    book.save(tmp_path / "saved.xlsx")
    for name in ("saved.csv", "saved.xlsx"):
        (result,) = read_results(tmp_path / name)
        assert result.keywords == tuple((label,) for label in AWKWARD[:-2])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"image": "a.jpg", "tags": []}', "no labels column"),
        ('{"image": "", "labels": ["dog"]}', "line 1: names no image"),
        ('{"image": "a.jpg", "labels": [{"dog": 1}]}', "line 1: labels must be"),
        ('{"image": "a.jpg", "labels": ["x"], "hierarchy": {"x": 3}}', "line 1: hierarchy must"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    (tmp_path / "out.jsonl").write_text(line)
    with pytest.raises(InputError, match=cause):
        list(read_results(tmp_path / "out.jsonl"))


def test_a_failed_run_keeps_the_earlier_results(tmp_path, predicted):
    def interrupted():
        yield predicted("a.jpg", ["dog"])
        raise KeyboardInterrupt

    Output(tmp_path / "out.csv", "results").write("earlier")
    with pytest.raises(KeyboardInterrupt):
        write_results(interrupted(), tmp_path / "out.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_bad_path_is_refused_beforehand(tmp_path):
    with pytest.raises(SettingsError, match=r"\.csv or \.jsonl"):
        check_results_path(tmp_path / "out.txt")
    with pytest.raises(OutputError, match="cannot be written"):
        write_results([], tmp_path / "missing" / "out.csv")


def test_an_edited_copy_of_results_is_not_replaced(tmp_path, predicted):
    predictions = [predicted("a.jpg", ["dog", "sky"], id="ab")]
    write_results(predictions, tmp_path / "out.csv")
    edited = (tmp_path / "out.csv").read_bytes().replace(b"dog;sky", b"dog", 2)
    (copy := tmp_path / "copy.csv").write_bytes(edited)
    with pytest.raises(OutputError, match="has been changed"):
        write_results(predictions, copy)
    assert copy.read_bytes() == edited
