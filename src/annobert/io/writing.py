"""Writing tables a batch at a time, such that a user's text stays text in a spreadsheet."""

import csv
import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, time
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TextIO
from zipfile import ZIP_DEFLATED, ZipFile

import pandas as pd
import pyarrow as pa

from annobert.data.cells import cell
from annobert.errors import AnnoBERTError, counted
from annobert.io import batches
from annobert.io.batches import RECORD, as_text
from annobert.io.formulas import escaped
from annobert.support import console
from annobert.support.files import PathLike, atomic, check_output

_SHEET_ROWS = 1_048_576
_CELL_CHARACTERS = 32_767
# A spreadsheet keeps fifteen digits of a number.
_LARGEST_IN_A_CELL = 10**15


class Rows(NamedTuple):
    # This is called for each pass over the rows, of which some formats take two.
    read: Callable[[], Iterable[pa.RecordBatch]]
    # What made the table. Parquet and xlsx store it.
    about: str = ""
    # A worksheet keeps these columns out of sight.
    hidden: Sequence[str] = ()


def check_table_output(path: PathLike, *, overwrite: bool, rows: int = 0) -> Path:
    if Path(path).suffix.lower() not in _WRITERS:
        raise AnnoBERTError(f"Cannot tell how to write {path}. End it in {', '.join(_WRITERS)}.")
    check_room(path, rows)
    return check_output(path, overwrite=overwrite)


def check_room(path: PathLike, rows: int) -> None:
    if Path(path).suffix.lower() == ".xlsx" and rows >= _SHEET_ROWS:
        raise AnnoBERTError(f"A worksheet cannot hold {rows:,} rows. Write CSV or Parquet.")


def write_rows(rows: Rows, path: PathLike, *, overwrite: bool) -> None:
    with atomic(check_table_output(path, overwrite=overwrite)) as draft:
        _WRITERS[Path(path).suffix.lower()](rows, draft)


def write_table(
    table: pd.DataFrame, path: PathLike, *, overwrite: bool, hidden: Sequence[str] = ()
) -> None:
    check_room(path, len(table))
    write_rows(Rows(lambda: [batches.of_frame(table)], hidden=hidden), path, overwrite=overwrite)


def grid_of(rows: Rows) -> Iterator[Sequence[Any]]:
    """The header, and then each row's values."""
    yield (columns := batches.columns_of(rows.read()))
    for row in chain.from_iterable(map(batches.rows_of, rows.read())):
        yield [row.get(name) for name in columns]


def write_delimited(rows: Rows, file: TextIO, separator: str = ",", line_end: str = "\r\n") -> None:
    writer = csv.writer(file, delimiter=separator, lineterminator=line_end)
    writer.writerows([escaped(as_text(value)) for value in row] for row in grid_of(rows))


def _write_delimited_file(rows: Rows, path: Path, separator: str = ",") -> None:
    # Excel takes a file for UTF-8 only by its byte order mark.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        write_delimited(rows, file, separator)


def _write_json_lines(rows: Rows, path: Path) -> None:
    # Half an emoji is written as the escape that it was read from.
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        for row in chain.from_iterable(map(batches.rows_of, rows.read())):
            own = {name: None if _is_nan(value) else value for name, value in row.items()}
            file.write(json.dumps(own, ensure_ascii=False, default=as_text) + "\n")


def _is_nan(value: Any) -> bool:
    return isinstance(value, float) and math.isnan(value)


def _write_workbook(rows: Rows, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
    from openpyxl.utils import get_column_letter
    from openpyxl.writer.excel import ExcelWriter

    workbook = Workbook(write_only=True)
    workbook.properties.description = rows.about or None
    sheet = workbook.create_sheet()
    altered = 0

    def as_cell(value: Any) -> object:
        nonlocal altered
        if value is None or _is_nan(value) or _fits_a_cell(value):
            return None if _is_nan(value) else value
        text = ILLEGAL_CHARACTERS_RE.sub("\ufffd", whole := as_text(value))[:_CELL_CHARACTERS]
        altered += text != whole
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"
        return cell

    try:
        header = next(grid := grid_of(rows))
        for name in rows.hidden:
            sheet.column_dimensions[get_column_letter(header.index(name) + 1)].hidden = True
        for row in chain([header], grid):
            sheet.append([as_cell(value) for value in row])
        with ZipFile(path, "w", ZIP_DEFLATED) as archive:
            ExcelWriter(workbook, archive).write_data()
    except BaseException:
        # If they were left open, its streams would fail again when collected, with a traceback.
        for stream in (sheet._rows, sheet._writer):  # noqa: SLF001
            with suppress(Exception):
                stream.close()
        raise
    if altered:
        console.warn(
            f"xlsx cannot hold control characters or more than {_CELL_CHARACTERS:,} characters, so "
            f"{counted(altered, 'cell')} changed. JSON Lines and Parquet keep every text as it is."
        )


def _fits_a_cell(value: Any) -> bool:
    if isinstance(value, int):
        return abs(value) < _LARGEST_IN_A_CELL
    if isinstance(value, datetime | time):
        return value.tzinfo is None
    return isinstance(value, float | Decimal) or hasattr(value, "isoformat")


def _write_parquet(rows: Rows, path: Path) -> None:
    """A column has one type in Parquet, so one whose values have several is written as text."""
    from pyarrow import parquet

    types: dict[str, pa.DataType | None] = dict.fromkeys(batches.columns_of(rows.read()), pa.null())
    metadata: dict[bytes, bytes] = {}
    for batch in rows.read():
        metadata |= batch.schema.metadata or {}
        for name, values in _by_column(batch).items():
            types[name] = _wider(types[name], values)
    # pandas' own notes would describe the columns that the input had.
    metadata.pop(b"pandas", None)
    metadata |= {b"annobert": rows.about.encode()} if rows.about else {}
    schema = pa.schema([(name, kind or pa.string()) for name, kind in types.items()], metadata)
    with parquet.ParquetWriter(path, schema) as writer:
        for batch in rows.read():
            own = _by_column(batch)
            arrays = [
                _as_type(own.get(name, [None] * len(batch)), kind) for name, kind in types.items()
            ]
            writer.write_batch(pa.RecordBatch.from_arrays(arrays, schema=schema))


def _by_column(batch: pa.RecordBatch) -> dict[str, Any]:
    columns = dict(zip(batch.schema.names, batch.columns, strict=True))
    if columns.pop(RECORD, None) is None:
        return columns
    rows = list(batches.rows_of(batch))
    names = dict.fromkeys(chain.from_iterable(rows))
    return {name: [row.get(name) for row in rows] for name in names} | columns


def _wider(so_far: pa.DataType | None, values: Any) -> pa.DataType | None:
    """A type that holds both, or None if only text does."""
    with suppress(pa.ArrowException, OverflowError, UnicodeError):
        array = values if isinstance(values, pa.Array) else pa.array(values)
        own = array.type
        # Arrow takes true and false for numbers where they stand beside floats, at any depth.
        is_inferred = array is not values and "double" in str(own)
        if is_inferred and _truth_values(values) != _truth_values(array.to_pylist()):
            return None
        if so_far is not None and not pa.types.is_union(own) and "struct<>" not in str(own):
            both = [pa.schema([("", kind)]) for kind in (so_far, own)]
            return pa.unify_schemas(both, promote_options="permissive").field(0).type
    return None


def _truth_values(values: list[Any]) -> int:
    return sum(map(repr(values).count, ("True", "False")))


def _as_type(values: Any, kind: pa.DataType | None) -> pa.Array:
    if isinstance(values, pa.Array) and values.type == kind:
        return values
    values = values.to_pylist() if isinstance(values, pa.Array) else values
    if kind is None:
        return pa.array(
            [None if one is None else cell(as_text(one)) for one in values], pa.string()
        )
    return pa.array(values, kind)


_WRITERS: dict[str, Callable[[Rows, Path], None]] = {
    ".csv": _write_delimited_file,
    ".tsv": lambda rows, path: _write_delimited_file(rows, path, "\t"),
    ".jsonl": _write_json_lines,
    ".xlsx": _write_workbook,
    ".parquet": _write_parquet,
}
