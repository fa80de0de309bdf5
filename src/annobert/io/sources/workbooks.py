"""Reading an xlsx workbook by its filled cells, however far apart those lie."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from annobert import limits
from annobert.data.cells import cell
from annobert.errors import AnnoBERTError, listed, option, unknown
from annobert.io.read_options import FileOptions
from annobert.io.sources import sheets
from annobert.io.sources.source import Source, check_size


def read_workbook(path: Path, options: FileOptions) -> Source:
    name, rows = typed_rows(path, options)
    return sheets.read_grid(name, (list(map(cell, row)) for row in rows), options.named_columns)


def typed_rows(path: Path, options: FileOptions) -> tuple[str, list[list[Any]]]:
    """The chosen sheet's name for messages, and its values."""
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()))
        return _typed_rows(path, options)
    except (AnnoBERTError, MemoryError):
        raise
    except Exception as error:  # A damaged workbook fails in many ways.
        raise AnnoBERTError(f"Cannot open {path} as an xlsx workbook: {error}.") from error


def _typed_rows(path: Path, options: FileOptions) -> tuple[str, list[list[Any]]]:
    from openpyxl import load_workbook

    with (
        warnings.catch_warnings(action="ignore"),
        closing(load_workbook(path, read_only=True, data_only=True, keep_links=False)) as workbook,
    ):
        most = limits.ROWS_ABOVE_HEADER + 1
        firsts = {sheet.title: islice(_rows(path, sheet), most) for sheet in workbook.worksheets}
        tops = {title: [list(map(cell, row)) for row in own] for title, own in firsts.items()}
        title = _choose_sheet(path, {title: top for title, top in tops.items() if top}, options)
        name = str(path) if len(tops) == 1 else f"{path} (sheet {title})"
        rows = list(_rows(path, workbook[title]))
    width = max(map(len, rows))
    if width * sum(map(bool, rows)) > limits.SHEET_CELLS:
        raise _too_large(path)
    # A column may have values and no name.
    return name, [row and [*row, *[None] * (width - len(row))] for row in rows]


def _rows(path: Path, sheet: Any) -> Iterator[list[Any]]:
    """The blanks that end a row, and the blank rows that end the sheet, are left out."""
    sheet.reset_dimensions()
    blank_rows = cells = 0
    for values in sheet.iter_rows(values_only=True):
        if (cells := cells + len(values)) > limits.SHEET_CELLS:
            raise _too_large(path)
        row = list(values)
        while row and not cell(row[-1]).strip():
            row.pop()
        if row:
            yield from [[]] * blank_rows
            yield row
        blank_rows = 0 if row else blank_rows + 1


def _too_large(path: Path) -> AnnoBERTError:
    return AnnoBERTError(
        f"{path} has a sheet that spans more than {limits.SHEET_CELLS:,} cells, which is the "
        "limit. Delete any stray cell far from the table, or save it as CSV."
    )


def _choose_sheet(path: Path, tops: dict[str, list[list[str]]], options: FileOptions) -> str:
    if not tops:
        raise AnnoBERTError(f"{path} is empty.")
    if options.sheet is not None:
        for title in tops:
            if title.strip().casefold() == options.sheet.strip().casefold():
                return title
        raise unknown(f"sheet in {path}:", options.sheet, tops)
    named = options.named_columns
    tables = [one for one in tops if any(sheets.known_names(row, named) for row in tops[one])]
    tables = tables or list(tops)
    if len(tables) > 1:
        raise AnnoBERTError(f"{path} has data in {listed(tables)}. Choose with {option('sheet')}.")
    return tables[0]
