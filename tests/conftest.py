import pytest
from click.testing import CliRunner

from metaclassify.cli.main import main


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """Every test starts with an empty cache of its own."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("METACLASSIFY_CACHE", str(folder))
    return folder


@pytest.fixture
def run():
    """Run a command line in this process; a crash fails the test with its traceback."""

    def invoke(*words):
        return CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)

    return invoke
