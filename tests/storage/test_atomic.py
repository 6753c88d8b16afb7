import errno
import os
import subprocess
import sys

import pytest

from metaclassify.errors import OutputError
from metaclassify.storage import atomic_path, check_writable, write_atomically
from metaclassify.storage.atomic import remove_abandoned

KILLED_WHILE_WRITING = """
import os, sys
from metaclassify.storage import atomic_path
with atomic_path(sys.argv[1]) as draft:
    draft.write_text("half")
    os.kill(os.getpid(), 9)
"""


def test_a_kill_leaves_the_old_file_and_a_rerun_replaces_it(tmp_path):
    (path := tmp_path / "results.csv").write_text("old")
    assert subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, path]).returncode
    assert path.read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2
    write_atomically(path, "new")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["new"]


def test_a_draft_in_use_stays_and_another_machines_goes_only_when_old(tmp_path):
    recent, old = (tmp_path / f".metaclassify-{x * 12}-00000000-1.part.csv" for x in "ab")
    foreign = tmp_path / ".metaclassify-notes.part.csv"
    for path in (recent, old, foreign):
        path.touch()
    for path in (old, foreign):
        os.utime(path, (1e9, 1e9))
    with atomic_path(tmp_path / "a.csv") as draft:
        remove_abandoned(tmp_path)
        assert set(tmp_path.iterdir()) == {recent, foreign, draft}


def test_a_failed_write_leaves_nothing_behind(tmp_path):
    with (
        pytest.raises(OutputError, match=r"a\.csv.*No space"),
        atomic_path(tmp_path / "a.csv") as x,
    ):
        x.write_text("half")
        raise OSError(errno.ENOSPC, "")
    assert list(tmp_path.iterdir()) == []


def test_a_folder_or_a_missing_parent_is_refused_ahead(tmp_path):
    for path in (tmp_path, tmp_path / "gone" / "a.csv"):
        with pytest.raises(OutputError):
            check_writable(path)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_replaced_by_a_file(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(OutputError, match="pipe; give a file name"):
        write_atomically(pipe, "text")
    assert pipe.is_fifo()


def test_a_disk_without_permissions_takes_a_second_write(tmp_path, monkeypatch):
    def refuse(*paths):
        raise PermissionError

    monkeypatch.setattr(os, "chmod", refuse)
    for text in ("old", "new"):
        write_atomically(tmp_path / "a.xmp", text)
    assert (tmp_path / "a.xmp").read_text() == "new"
