import json

import pytest
from click.testing import CliRunner
from PIL import Image

from metaclassify.cli.main import main


@pytest.mark.parametrize(
    ("line", "option"),
    [
        ("annotate P --labels dog --labels=sea", "--labels"),
        ("scan P -o a.jsonl --output b.jsonl", "--output"),
        ("scan P --folder-labels --no-folder-labels", "--folder-labels or --no-folder-labels"),
    ],
)
def test_a_repeated_option_is_refused(line, option):
    result = CliRunner().invoke(main, line.split())
    assert result.exit_code == 2
    assert f"{option} is given 2 times" in result.output


def test_the_options_for_columns_of_lists_may_be_repeated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (8, 8)).save("a.jpg")
    (tmp_path / "t.csv").write_text("image,place,event\na.jpg,Rome,fair\n")
    line = "scan t.csv --tags-column place --tags-column event -o out.jsonl"
    assert CliRunner().invoke(main, line.split()).exit_code == 0
    assert json.loads((tmp_path / "out.jsonl").read_text())["tags"] == ["Rome", "fair"]
