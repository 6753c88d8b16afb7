import pytest

from metaclassify.errors import InputError
from metaclassify.storage.text import line_reader, read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("padding", [0, 2**17])
def test_text_in_the_usual_encodings(tmp_path, encoding, padding):
    lines = ["sea\n"] * (padding // 4) + ["Café, Müller\r\n", "sky"]
    (path := tmp_path / "a.txt").write_bytes("".join(lines).encode(encoding))
    assert read_text(path, 2**20) == "".join(lines)
    assert list(line_reader(path, 2**20)()) == lines


@pytest.mark.parametrize("read", [read_text, line_reader])
@pytest.mark.parametrize(
    ("content", "advice"),
    [(None, "check the path"), (b"x" * 101, "shorten it"), (b"a\x81\x8d", "save it as UTF-8")],
)
def test_a_refusal_says_what_to_do(tmp_path, read, content, advice):
    if content:
        (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(InputError, match=rf"a\.txt: .*; {advice}"):
        read(tmp_path / "a.txt", 100)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
@pytest.mark.parametrize("text", ["", "é", "½", "€5;º", "ÅÄÖ", "été;€5;Müller;à", "Straße"])
def test_a_few_western_letters_are_enough(tmp_path, encoding, text):
    (path := tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert read_text(path, 100) == text


def test_cyrillic_is_not_taken_for_western_letters(tmp_path):
    text = "собака\nкошка\nзакат\nживотные\n" * 4
    (path := tmp_path / "a.txt").write_bytes(text.encode("utf-8"))
    assert read_text(path, 1000) == text
    path.write_bytes(text.encode("cp1251"))
    with pytest.raises(InputError, match="save it as UTF-8"):
        read_text(path, 1000)
