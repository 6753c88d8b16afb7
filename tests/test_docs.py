"""The manual's Python runs, and its commands exist."""

import re
import shlex
import textwrap
import zipfile
from pathlib import Path

import click
import pytest

from metaclassify.cli.main import main
from metaclassify.progress import log
from metaclassify.storage import shipped_file

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.rst", *sorted((ROOT / "docs").glob("*.rst"))]


def test_the_python_examples_run(tmp_path, monkeypatch, request):
    zipfile.ZipFile(shipped_file("clipart.zip")).extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    request.addfinalizer(lambda: log.setLevel("NOTSET"))
    text = (ROOT / "docs" / "python.rst").read_text(encoding="utf-8")
    names = {}
    for block in re.findall(r"code-block:: python\n((?:\n|    .*\n)+)", text):
        exec(textwrap.dedent(block), names)
    assert names["probabilities"].shape == (595, 15)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    for line in re.findall(r"^ {4}metaclassify ([a-z].*)$", text, re.MULTILINE):
        name, *words = shlex.split(line, comments=True)
        context = click.Context(main.get_command(None, name))
        context.command.make_parser(context).parse_args(words)
    for target in re.findall(r"(?:<|image:: )([\w./-]+\.(?:rst|png))", text):
        assert (page.parent / target).exists(), target
