from functools import cache as memoised

import pytest
from click.testing import CliRunner
from toy import ToyBackbone, make_collection

import metaclassify
from metaclassify.cli.main import main
from metaclassify.encoders import BACKBONES
from metaclassify.encoders.registry import MULTILINGUAL

PUBLISHED, PUBLISHED_MULTILINGUAL = dict(BACKBONES), dict(MULTILINGUAL)


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """Every test starts with an empty cache of its own, and a toy in place of CLIP."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("METACLASSIFY_CACHE", str(folder))
    monkeypatch.setitem(BACKBONES, "clip-b32", ToyBackbone())
    monkeypatch.setitem(MULTILINGUAL, "clip-b32", ToyBackbone(name="clip-b32-multilingual"))
    # Converting takes seconds for each model, so only classifier/test_network.py does it.
    monkeypatch.setattr("metaclassify.classifier.network.exact_lite", lambda *_: None)
    return folder


@pytest.fixture(scope="session")
def lasting_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("lasting-cache")


@pytest.fixture
def published(cache, lasting_cache, monkeypatch):
    """The real backbones, downloaded if need be and converted once for all tests."""
    monkeypatch.setenv("METACLASSIFY_CACHE", str(lasting_cache))
    monkeypatch.setitem(BACKBONES, "clip-b32", PUBLISHED["clip-b32"])
    monkeypatch.setitem(MULTILINGUAL, "clip-b32", PUBLISHED_MULTILINGUAL["clip-b32"])
    return PUBLISHED


@pytest.fixture
def run():
    """Run a command line in this process; a crash fails the test with its traceback."""

    def invoke(*words):
        return CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)

    return invoke


@pytest.fixture(scope="session")
def table(tmp_path_factory):
    return make_collection(tmp_path_factory.mktemp("toy"))


@pytest.fixture(scope="session")
def trained(table):
    """A model of the toy collection for any options, trained once."""
    return memoised(lambda **options: metaclassify.train(table, **options))


@pytest.fixture
def model(trained, tmp_path):
    """The default model's file."""
    trained().save(tmp_path / "model.h5")
    return tmp_path / "model.h5"
