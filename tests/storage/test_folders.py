import pytest

from metaclassify.errors import OutputError
from metaclassify.storage import cache_folder, sole_maker


def test_the_cache_may_start_with_a_tilde(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("METACLASSIFY_CACHE", "~/kept")
    assert cache_folder() == tmp_path / "kept"


def test_a_lock_that_cannot_be_made_says_how_to_move_the_cache(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OutputError, match="METACLASSIFY_CACHE"), sole_maker(tmp_path / "file/a"):
        pass
