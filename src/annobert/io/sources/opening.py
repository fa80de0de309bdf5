"""Opening files and frames as Sources, by the kind of container."""

import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from annobert import limits
from annobert.errors import AnnoBERTError, listed, unknown
from annobert.io.read_options import FileOptions
from annobert.io.sources import records, sheets
from annobert.io.sources.source import Source, cell
from annobert.wording import option

REFUSED = {
    **dict.fromkeys((".xls", ".ods", ".numbers"), "Save it as xlsx or CSV"),
    **dict.fromkeys((".zip", ".gz"), "Unpack it first"),
}


def open_file(path: Path, options: FileOptions) -> Source:
    suffix = path.suffix.lower()
    if suffix in REFUSED:
        raise AnnoBERTError(
            f"{path} is a {suffix} file, which annobert does not read. {REFUSED[suffix]}."
        )
    _check_size(path, _file_size(path))
    source = OPENERS.get(suffix, _open_delimited)(path, options)
    if source.size == len(source.passed_over):
        raise no_rows(path)
    return source


def no_rows(name: object) -> AnnoBERTError:
    return AnnoBERTError(f"{name} is empty: it has no rows of data.")


def open_frame(frame: pd.DataFrame, name: str, first_row: int = 1) -> Source:
    if any(frame.index.names) and not set(frame.index.names) & set(frame.columns):
        frame = frame.reset_index()
    if frame.empty:
        raise no_rows(name)
    frame = frame.set_axis(range(first_row, first_row + len(frame))).astype(object)
    firsts = [frame.iloc[:, at].dropna().head(1) for at in range(frame.shape[1])]
    if any(isinstance(value, dict | list | np.ndarray) for first in firsts for value in first):
        (rows,) = records.decode(name, cell(frame.to_dict("records"))).values()
        return records.from_records(name, "row", dict(enumerate(rows, first_row)))
    header = [" ".join(cell(title).split()) for title in frame.columns]
    return Source(name, grid=sheets.with_header(name, frame.map(cell).astype(str), header))


@contextmanager
def open_text(path: Path, encoding: str, newline: str | None = "") -> Iterator[TextIO]:
    wrong_encoding = AnnoBERTError(
        f"{path} is not {'UTF-8' if encoding == 'utf-8-sig' else encoding} text. Save it as "
        f"UTF-8, or name its encoding with {option('encoding')}: Excel on Windows writes cp1252, "
        "and utf-16 for 'Unicode Text'."
    )
    try:
        with path.open(encoding=encoding, newline=newline) as file:
            # UTF-16 can pass for UTF-8 that is full of NULs.
            if "\0" in file.read(4):
                raise wrong_encoding
            file.seek(0)
            yield file
    except UnicodeError as error:
        raise wrong_encoding from error
    except OSError as error:
        raise AnnoBERTError(
            f"Cannot read {path}: {error.strerror or error}. Check the path."
        ) from error


def _file_size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError as error:
        raise AnnoBERTError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def _check_size(path: Path, size: int) -> None:
    if size > limits.FILE_BYTES:
        raise AnnoBERTError(
            f"{path} holds {size / 2**30:.1f} GiB, and the limit is "
            f"{limits.FILE_BYTES / 2**30:g} GiB a file. Divide it into several files."
        )


def _open_delimited(path: Path, options: FileOptions) -> Source:
    with open_text(path, options.encoding) as file:
        rows = sheets.delimited_rows(str(path), file, options.named_columns)
        return sheets.read_grid(str(path), rows, options.named_columns)


def _open_json(path: Path, options: FileOptions) -> Source:
    with open_text(path, options.encoding) as file:
        return records.read_json(str(path), file.read())


def _open_workbook(path: Path, options: FileOptions) -> Source:
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
        with warnings.catch_warnings(action="ignore"):
            frames = pd.read_excel(
                path, None, header=None, dtype=object, keep_default_na=False, engine="openpyxl"
            )
    except AnnoBERTError:
        raise
    except Exception as error:  # A damaged workbook fails in many ways.
        raise AnnoBERTError(f"Cannot open {path} as an xlsx workbook: {error}.") from error
    by_title = {title: frame.map(cell).to_numpy().tolist() for title, frame in frames.items()}
    title = _choose_sheet(path, {t: rows for t, rows in by_title.items() if rows}, options)
    name = str(path) if len(by_title) == 1 else f"{path} (sheet {title})"
    return sheets.read_grid(name, by_title[title], options.named_columns)


def _choose_sheet(path: Path, by_title: dict[str, list[list[str]]], options: FileOptions) -> str:
    if not by_title:
        raise AnnoBERTError(f"{path} is empty.")
    if options.sheet is not None:
        for title in by_title:
            if title.strip().casefold() == options.sheet.strip().casefold():
                return title
        raise unknown(f"sheet in {path}:", options.sheet, by_title)
    tables = [
        title
        for title, rows in by_title.items()
        if any(
            sheets.known_names(row, options.named_columns)
            for row in rows[: limits.ROWS_ABOVE_HEADER + 1]
        )
    ] or list(by_title)
    if len(tables) > 1:
        raise AnnoBERTError(
            f"{path} has data in {listed(tables)}. Choose one with {option('sheet')}."
        )
    return tables[0]


@contextmanager
def parquet_faults(path: Path) -> Iterator[None]:
    from pyarrow import ArrowException

    try:
        yield
    except (ArrowException, OSError) as error:
        raise AnnoBERTError(f"Cannot open {path} as Parquet: {error}") from error


def _open_parquet(path: Path, options: FileOptions) -> Source:
    from pyarrow import parquet

    with parquet_faults(path):
        layout = parquet.read_metadata(path)
        groups = map(layout.row_group, range(layout.num_row_groups))
        _check_size(path, sum(group.total_byte_size for group in groups))
        frame = pd.read_parquet(path, dtype_backend="pyarrow")
    return open_frame(frame, str(path))


OPENERS: dict[str, Callable[[Path, FileOptions], Source]] = {
    ".csv": _open_delimited,
    ".tsv": _open_delimited,
    ".json": _open_json,
    ".jsonl": _open_json,
    ".ndjson": _open_json,
    ".xlsx": _open_workbook,
    ".xlsm": _open_workbook,
    ".parquet": _open_parquet,
}
