"""The lines of a plain list of terms, and the signs that a file is something else."""

import csv
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import dropwhile
from pathlib import Path

from metaclassify.errors import InputError, quoted
from metaclassify.keywords.spelling import fold

Line = tuple[int, int, str]
"""A line's number, its indent and its text."""

# Lightroom's CSV has four Y or N, the first for "include on export", before the indented keyword.
_LIGHTROOM_ROW = re.compile(r'"?([YN]?)"?([,;])(?: ?"?[YN]?"?\2){3}(\s*"(?:[^"]|"")*"|.*?)(\2.*)?')
_CELLS = re.compile(r"\t|;|,\S|,.*,.*,")
_SETTING = re.compile(r"""\w+:$|\w+ ?[:=] ?[\["']""")
_RELATION = re.compile(r"(BT|NT|RT|UF|USE|SN):?\s")  # As a printed thesaurus has them.
_BULLET = re.compile(r"[-*•]\s+|\d+[.):]\s+")


def is_lightroom_csv(text: str) -> bool:
    """Whether all the rows from the first keyword on are Lightroom's."""
    rows = dropwhile(lambda row: not _LIGHTROOM_ROW.fullmatch(row), text.splitlines())
    matches = [_LIGHTROOM_ROW.fullmatch(row) for row in rows if row.strip()]
    return all(matches) and any(match and match[1] for match in matches)


def json_terms(text: str) -> list[str] | None:
    """The terms of ``["dog", "sea"]``, or of ``{"0": "dog", "1": "sea"}``."""
    with suppress(ValueError, RecursionError):
        document = json.loads(text)
        if isinstance(document, dict) and all(map(str.isdigit, document)):
            document = list(document.values())
        if isinstance(document, list) and all(isinstance(term, str) for term in document):
            return [term.encode(errors="replace").decode() for term in document]
    return None


def term_lines(file: Path, text: str) -> Iterator[Line]:
    """One stray space is no indent. Bullets, numbering and ``# comments`` are passed over."""
    numbered = list(enumerate(text.splitlines(), start=1))
    if is_lightroom_csv(text):
        numbered = [(number, _lightroom_line(row)) for number, row in numbered]
    else:
        numbered = [(n, line.rstrip(",; \t")) for n, line in numbered if not line.startswith("# ")]
        _check_is_list(file, [(number, line.strip()) for number, line in numbered if line.strip()])
    lines = [(number, line) for number, line in numbered if fold(line)]
    has_bullets = all(_BULLET.match(line.strip()) for _, line in lines)
    for number, line in lines:
        term = _BULLET.sub("", line.strip(), count=1) if has_bullets else line.strip()
        indent = line[: len(line) - len(line.lstrip())]
        yield number, len(indent.expandtabs()) // 2, _unquoted(term)


def _lightroom_line(row: str) -> str:
    """The row as it stands in Lightroom's text export."""
    match = _LIGHTROOM_ROW.fullmatch(row)
    if match is None:
        return ""
    indent, keyword = re.findall(r"^(\s*)(.*)", _unquoted(match[3]))[0]
    keyword = _unquoted(keyword)
    is_heading = match[1] == "N" and not keyword.startswith(("[", "{"))
    return f"{indent}[{keyword}]" if is_heading else indent + keyword


def _unquoted(text: str) -> str:
    """A spreadsheet puts quotes around a term with a comma."""
    return next(csv.reader([text]))[0] if _is_quoted(text) else text


def _is_quoted(text: str) -> bool:
    return re.fullmatch(r'"([^"]|""){1,1000}"', text) is not None


def _check_is_list(file: Path, lines: list[tuple[int, str]]) -> None:
    """A term may hold a comma, but where most lines do, they are the rows of a table."""
    rows = [x for x in lines if _CELLS.search(x[1]) and not _is_quoted(x[1])]
    tabbed = [(number, line) for number, line in rows if "\t" in line]
    if all(line.count(",") > 1 and not _is_quoted(line) for _, line in lines):
        rows = lines
    if tabbed or len(rows) > len(lines) / 2:
        number, line = (tabbed or rows)[0]
        raise InputError(
            f"{file}, line {number}: several terms or cells in {quoted(line)}; write one term on "
            "each line, or give the table a header with a column named 'term'"
        )
    relations = [(number, line) for number, line in lines if _RELATION.match(line)]
    settings = [(number, line) for number, line in lines if _SETTING.match(line)]
    if settings := settings or (relations if len(relations) > 1 else []):
        raise InputError(
            f"{file}, line {settings[0][0]}: {quoted(settings[0][1])} is no term; write one term "
            "on each line, indented under its parent"
        )
