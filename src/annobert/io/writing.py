"""Writing tables a piece at a time, such that a user's text stays text in a spreadsheet."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TextIO
from zipfile import ZIP_DEFLATED, ZipFile

import pandas as pd

from annobert import console
from annobert.errors import AnnoBERTError, counted
from annobert.files import PathLike, atomic, check_output
from annobert.io.formulas import escaped

Pieces = Iterable[pd.DataFrame]

_SHEET_ROWS = 1_048_576
_CELL_CHARACTERS = 32_767


def check_table_output(path: PathLike, *, overwrite: bool, rows: int = 0) -> Path:
    suffix = Path(path).suffix.lower()
    if suffix not in _WRITERS:
        raise AnnoBERTError(f"Cannot tell how to write {path}. End it in {', '.join(_WRITERS)}.")
    if suffix == ".xlsx" and rows >= _SHEET_ROWS:
        raise AnnoBERTError(f"A worksheet cannot hold {rows:,} rows. Write CSV or Parquet.")
    return check_output(path, overwrite=overwrite)


def write_pieces(pieces: Pieces, path: PathLike, *, overwrite: bool, rows: int) -> None:
    with atomic(check_table_output(path, overwrite=overwrite, rows=rows)) as draft:
        _WRITERS[Path(path).suffix.lower()](pieces, draft)


def write_table(table: pd.DataFrame, path: PathLike, *, overwrite: bool) -> None:
    write_pieces([table], path, overwrite=overwrite, rows=len(table))


def write_delimited(
    pieces: Pieces, file: TextIO, separator: str = ",", line_end: str = "\r\n"
) -> None:
    for at, table in enumerate(pieces):
        escaped(table).to_csv(
            file, sep=separator, index=False, header=at == 0, lineterminator=line_end
        )


def _write_delimited_file(pieces: Pieces, path: Path, separator: str = ",") -> None:
    # Excel takes a file for UTF-8 only by its byte order mark.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        write_delimited(pieces, file, separator)


def _write_json_lines(pieces: Pieces, path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        for table in pieces:
            for row in table.astype(object).where(table.notna(), None).itertuples(index=False):
                record = dict(zip(table.columns, row, strict=True))
                file.write(json.dumps(record, ensure_ascii=False) + "\n")


def _write_workbook(pieces: Pieces, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
    from openpyxl.writer.excel import ExcelWriter

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet()
    altered = 0

    def as_cell(value: object) -> object:
        nonlocal altered
        if not isinstance(value, str):
            return None if pd.isna(value) else value
        text = ILLEGAL_CHARACTERS_RE.sub("\ufffd", value)[:_CELL_CHARACTERS]
        altered += text != value
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"
        return cell

    try:
        for at, table in enumerate(pieces):
            for row in chain([] if at else [table.columns], table.itertuples(index=False)):
                sheet.append([as_cell(value) for value in row])
        with ZipFile(path, "w", ZIP_DEFLATED) as archive:
            ExcelWriter(workbook, archive).write_data()
    except BaseException:
        # Left open, its streams would fail again when collected, and print a traceback.
        for stream in (sheet._rows, sheet._writer):  # noqa: SLF001
            with suppress(Exception):
                stream.close()
        raise
    if altered:
        console.warn(
            f"xlsx cannot hold control characters or more than {_CELL_CHARACTERS:,} characters, so "
            f"{counted(altered, 'cell')} changed. JSON Lines and Parquet keep every text as it is."
        )


def _write_parquet(pieces: Pieces, path: Path) -> None:
    from pyarrow import Table, parquet

    tables = (Table.from_pandas(table, preserve_index=False) for table in pieces)
    first = next(tables)
    with parquet.ParquetWriter(path, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))


_WRITERS: dict[str, Callable[[Pieces, Path], None]] = {
    ".csv": _write_delimited_file,
    ".tsv": lambda pieces, path: _write_delimited_file(pieces, path, "\t"),
    ".jsonl": _write_json_lines,
    ".xlsx": _write_workbook,
    ".parquet": _write_parquet,
}
