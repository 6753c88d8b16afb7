import errno
import subprocess
import sys

import pytest

from metaclassify.errors import InputError, OutputError
from metaclassify.storage import atomic_path, check_writable, read_text, write_atomically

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
    write_atomically(path, "new")
    assert path.read_text() == "new"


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


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_in_the_usual_encodings(tmp_path, encoding):
    (path := tmp_path / "a.txt").write_bytes("Café, Müller\n".encode(encoding))
    assert read_text(path, 100) == "Café, Müller\n"
    with pytest.raises(InputError, match="limit"):
        read_text(path, 5)
