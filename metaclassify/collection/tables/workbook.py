"""An Excel workbook's sheets, with each cell as Excel shows it."""

import datetime
import re
import zipfile
from decimal import ROUND_HALF_UP, Decimal, localcontext
from pathlib import Path
from typing import Any

from metaclassify.errors import InputError

# A format's parts: quoted or escaped text, [colours and locales], padding, and runs of one code.
_CODES = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|AM/PM|[0#?,.]+|([dmyhs])\1*|.', re.IGNORECASE)
_DATE_FIELDS = {
    "yy": "{0:%y}",
    "yyyy": "{0.year}",
    "m": "{0.month}",
    "mm": "{0:%m}",
    "mmm": "{0:%b}",
    "mmmm": "{0:%B}",
    "d": "{0.day}",
    "dd": "{0:%d}",
    "ddd": "{0:%a}",
    "dddd": "{0:%A}",
}
_LOCAL_DATE = "mm-dd-yy"  # openpyxl's name for the format that follows the reader's country.
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_NEVER_COMPUTED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)


class Shown(str):
    """A number or a date as it is shown. ``exact`` has all its digits, or its ISO form."""

    exact: str


def read_sheets(path: Path, max_bytes: int) -> dict[str, list[list[str]]]:
    """The rows of each sheet that is not hidden, by the sheet's name."""
    import openpyxl

    try:
        with path.open("rb") as file:
            _check_archive(path, zipfile.ZipFile(file), max_bytes)
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            return {sheet.title: _rows(path, sheet) for sheet in visible}
    except InputError, MemoryError:
        raise
    except Exception as error:  # A damaged workbook fails in zip, XML or openpyxl's own ways.
        raise InputError(f"{path}: not a whole .xlsx workbook; save it again") from error


def _check_archive(path: Path, archive: zipfile.ZipFile, max_bytes: int) -> None:
    names = archive.namelist()
    if "mimetype" in names or any(name.endswith((".iwa", "workbook.bin")) for name in names):
        raise InputError(f"{path}: this kind of spreadsheet is not read; save it as CSV or .xlsx")
    if "[Content_Types].xml" not in names:
        raise InputError(f"{path}: a ZIP archive; unpack it, and give its folder or table")
    if sum(entry.file_size for entry in archive.infolist()) > max_bytes:
        raise InputError(f"{path}: unpacks to more than {max_bytes / 2**20:g} MB; save it as CSV")


def _rows(path: Path, sheet: Any) -> list[list[str]]:
    """A cell that is merged down over several rows stands in each of them."""
    from openpyxl.utils import range_boundaries

    with sheet._get_source() as source:  # Reading quickly, openpyxl tells of neither of these.
        xml = source.read()
    if formula := _NEVER_COMPUTED.search(xml):
        raise InputError(
            f"{path}: the formula in {formula[1].decode()} of sheet {sheet.title!r} has no value "
            "yet; open the workbook in a spreadsheet and save it"
        )
    sheet.reset_dimensions()  # Some programs state too few rows.
    rows = [[_shown(cell.value, cell.number_format) for cell in row] for row in sheet.iter_rows()]
    for cells in _MERGED.findall(xml):
        column, top, _, bottom = range_boundaries(cells.decode())
        for row in rows[top - 1 : bottom]:
            row += [""] * (column - len(row))
            row[column - 1] = rows[top - 1][column - 1]
    return rows


def _shown(value: Any, number_format: str) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return str(value).upper()
    codes = [code[0] for code in _CODES.finditer(number_format.split(";")[0])]
    if isinstance(value, int | float):
        exact = f"{value:.15g}" if isinstance(value, float) else str(value)
        text = Shown(_number(Decimal(exact), codes) or exact)
    else:
        exact = str(value).removesuffix(" 00:00:00")
        is_day = isinstance(value, datetime.date) and not re.search("[hHsS]", number_format)
        text = Shown(_date(value, codes) if is_day and number_format != _LOCAL_DATE else exact)
    text.exact = exact
    return text


def _number(value: Decimal, codes: list[str]) -> str | None:
    """Leading zeros, decimals, thousands, percent and text. Other formats give ``None``."""
    digits = [code for code in codes if code[0] in "0#?"]
    if len(digits) != 1 or not value.is_finite():
        return None
    whole, _, decimals = digits[0].partition(".")
    with localcontext(rounding=ROUND_HALF_UP):
        grouping = "," if "," in whole else ""
        text = format(value * 100 ** codes.count("%"), f"{grouping}.{len(decimals)}f")
    before, _, after = text.partition(".")
    after = after.rstrip("0").ljust(decimals.count("0"), "0")
    text = f"{before.zfill(whole.count('0'))}.{after}".removesuffix(".")
    return "".join(text if code in digits else _literal(code) for code in codes)


def _date(value: datetime.date, codes: list[str]) -> str:
    fields = [_DATE_FIELDS.get(code.lower()) for code in codes]
    return "".join(
        field.format(value) if field else _literal(code)
        for field, code in zip(fields, codes, strict=True)
    )


def _literal(code: str) -> str:
    return "" if code[0] in "[_*" else code.strip('"').removeprefix("\\")
