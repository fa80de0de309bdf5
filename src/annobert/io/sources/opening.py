"""Opening files and frames as Sources, by the kind of container."""

import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from annobert import limits
from annobert.errors import AnnoBERTError
from annobert.io.formulas import unescaped
from annobert.io.read_options import FileOptions
from annobert.io.sources import records, sheets, workbooks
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
        source = sheets.read_grid(str(path), rows, options.named_columns)
    # The tables that annobert writes to be read again all start so.
    if list(source.table)[:2] == ["item", "text"]:
        source = Source(source.name, grid=unescaped(source.table), passed_over=source.passed_over)
    return source


def _open_json(path: Path, options: FileOptions) -> Source:
    with open_text(path, options.encoding) as file:
        return records.read_json(str(path), file.read())


def _open_workbook(path: Path, options: FileOptions) -> Source:
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
        return workbooks.read_workbook(path, options)
    except (AnnoBERTError, MemoryError):
        raise
    except Exception as error:  # A damaged workbook fails in many ways.
        raise AnnoBERTError(f"Cannot open {path} as an xlsx workbook: {error}.") from error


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
