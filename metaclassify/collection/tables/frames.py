"""The rows of a pandas DataFrame or a Parquet file, with their cells as plain Python values."""

import datetime
import json
import math
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from metaclassify.errors import InputError, MissingDependencyError, quoted

Records = tuple[list[str], list[dict[str, Any]]]
"""The columns' names, and the cells of each row by those names."""


def is_data_frame(value: object) -> bool:
    pandas = sys.modules.get("pandas")  # Whoever has a DataFrame has imported it.
    return pandas is not None and isinstance(value, pandas.DataFrame)


def frame_records(frame: Any) -> Records:
    """In a column of text, a missing value is an empty cell, which is what pandas made it from."""
    frame = frame.reset_index(drop=not set(frame.index.names).isdisjoint({None, *frame.columns}))
    names = [str(name) for name in frame.columns]
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"DataFrame: {count} columns are named {quoted(name)}; keep one")
    columns = [_frame_column(series) for _, series in frame.items()]
    return names, [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _frame_column(series: Any) -> list[Any]:
    is_text = all(isinstance(cell, str) for cell in series.dropna())
    return [
        ("" if is_text and cell is not None else None) if is_missing else _plain(cell)
        for cell, is_missing in zip(series, series.isna(), strict=True)
    ]


def parquet_records(path: Path) -> Records:
    """Hugging Face's numbered classes get the names that the file has for them."""
    try:
        import pyarrow.parquet
    except ImportError as error:
        raise MissingDependencyError(
            f"{path}: Parquet files need PyArrow; pip install pyarrow"
        ) from error

    try:
        with path.open("rb") as file:
            table = pyarrow.parquet.ParquetFile(file).read()
        rows = [{name: _plain(cell) for name, cell in row.items()} for row in table.to_pylist()]
        for column, names in _class_names(table.schema.metadata or {}):
            for row in rows if column in table.column_names else ():
                row[column] = _class_name(row[column], names)
    except (pyarrow.ArrowException, OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path}: not a whole Parquet file; write or copy it again") from error
    return [name for name in table.column_names if not name.startswith("__index_level_")], rows


def _class_names(metadata: dict[bytes, bytes]) -> Iterator[tuple[str, list[str]]]:
    info = json.loads(metadata.get(b"huggingface", "{}")).get("info", {})
    for column, feature in info.get("features", {}).items():
        feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        if feature.get("_type") == "ClassLabel":
            yield column, feature["names"]


def _class_name(number: Any, names: list[str]) -> Any:
    if isinstance(number, list):
        return [_class_name(each, names) for each in number]
    return None if number is None or number < 0 else names[number]


def _plain(cell: Any) -> Any:
    """As JSON would hold it. Pictures, which may be arrays too, stay as they are."""
    if getattr(cell, "ndim", None) in {0, 1}:  # One of NumPy's values or lists.
        cell = cell.tolist()
    if isinstance(cell, set | frozenset):
        cell = sorted(cell, key=str)
    if isinstance(cell, list | tuple):
        return list(map(_plain, cell))
    if isinstance(cell, float):
        return None if math.isnan(cell) else cell
    return cell.isoformat() if isinstance(cell, datetime.date | datetime.time) else cell
