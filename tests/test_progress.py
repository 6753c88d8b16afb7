import logging
import os

from metaclassify.progress import progress, silenced


def test_only_what_is_written_meanwhile_is_dropped(capfd):
    with silenced():
        os.write(2, b"noise")
    os.write(2, b"kept")
    assert capfd.readouterr().err == "kept"


def test_work_goes_on_without_a_console(monkeypatch, caplog):
    caplog.set_level(logging.INFO, "metaclassify")
    monkeypatch.setattr("sys.stderr", None)
    with silenced():
        assert list(progress("ab", title="Work", unit="steps")) == ["a", "b"]
