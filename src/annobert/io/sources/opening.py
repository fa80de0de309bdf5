"""Opening files and frames as Sources, by the kind of container."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from annobert.data.cells import cell
from annobert.errors import AnnoBERTError, option
from annobert.io.formulas import unescaped
from annobert.io.read_options import FileOptions
from annobert.io.sources import inbox, records, sheets, workbooks
from annobert.io.sources.source import Source, check_size

REFUSED = {
    **dict.fromkeys((".xls", ".ods", ".numbers"), "Save it as xlsx or CSV"),
    **dict.fromkeys((".zip", ".gz"), "Unpack it first"),
}


def open_file(path: Path, options: FileOptions) -> Source:
    suffix = path.suffix.lower()
    if suffix in REFUSED:
        raise AnnoBERTError(f"{path} is a {suffix} file, which is not read. {REFUSED[suffix]}.")
    with text_faults(path, options.encoding):
        check_size(path, path.stat().st_size)
    source = OPENERS.get(suffix, _open_by_content)(path, options)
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
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    with text_faults(path, encoding), path.open("rb") as file:
        yield as_text_stream(file, encoding)


def as_text_stream(file: io.BufferedReader, encoding: str) -> TextIO:
    # UTF-16 can pass for UTF-8 that is full of NULs.
    if "\0" in file.peek(8)[:8].decode(encoding, "ignore"):
        raise UnicodeError
    return io.TextIOWrapper(file, encoding, newline="")


@contextmanager
def text_faults(path: object, encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise AnnoBERTError(
            f"{path} is not {'UTF-8' if encoding == 'utf-8-sig' else encoding} text. Save it as "
            f"UTF-8, or name its encoding with {option('encoding')}: Excel on Windows writes "
            "cp1252, and utf-16 for 'Unicode Text'."
        ) from error
    except OSError as error:
        reason = error.strerror or error
        raise AnnoBERTError(f"Cannot read {path}: {reason}. Check the path.") from error


def _open_by_content(path: Path, options: FileOptions) -> Source:
    """Its ending says nothing, as that of a feedback file does once it is rotated to .jsonl.1."""
    if inbox.is_database(path):
        return records.from_records(str(path), "vote", dict(enumerate(inbox.stored_votes(path), 1)))
    with open_text(path, options.encoding) as file:
        is_json = file.read(200).lstrip().startswith(('{"', "[{"))
    return (_open_json if is_json else _open_delimited)(path, options)


def _open_delimited(path: Path, options: FileOptions) -> Source:
    with open_text(path, options.encoding) as file:
        rows = sheets.delimited_rows(str(path), file, options.named_columns)
        source = sheets.read_grid(str(path), rows, options.named_columns)
    # The tables that annobert writes to be read again all start so.
    if list(source.table)[:2] in (["item", "text"], ["text", "question"], ["row", "found_for"]):
        source = Source(source.name, grid=unescaped(source.table), passed_over=source.passed_over)
    return source


def _open_json(path: Path, options: FileOptions) -> Source:
    with open_text(path, options.encoding) as file:
        return records.read_json(str(path), file.read())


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
        check_size(path, sum(group.total_byte_size for group in groups))
        frame = pd.read_parquet(path, dtype_backend="pyarrow")
    return open_frame(frame, str(path))


OPENERS: dict[str, Callable[[Path, FileOptions], Source]] = {
    ".csv": _open_delimited,
    ".tsv": _open_delimited,
    ".json": _open_json,
    ".jsonl": _open_json,
    ".ndjson": _open_json,
    ".xlsx": workbooks.read_workbook,
    ".xlsm": workbooks.read_workbook,
    ".parquet": _open_parquet,
}
