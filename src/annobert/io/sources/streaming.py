"""Reading a file a piece at a time, so that memory does not follow its length."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import pandas as pd

from annobert.io.read_options import FileOptions
from annobert.io.sources import records, sheets
from annobert.io.sources.opening import (
    OPENERS,
    REFUSED,
    open_file,
    open_frame,
    open_text,
    parquet_faults,
)
from annobert.io.sources.source import Source

_ROWS = 4096
_CHARACTERS = 2**21


def open_pieces(path: Path, options: FileOptions) -> Iterator[Source]:
    """A workbook or a JSON document comes whole, as the one piece."""
    suffix = path.suffix.lower()
    if suffix in {"", ".txt", ".text"} and options.text is None:
        return _lines(path, options)
    if suffix in {".jsonl", ".ndjson"}:
        return _json_lines(path, options)
    if suffix == ".parquet":
        return _parquet(path)
    if suffix in {".csv", ".tsv"} or suffix not in {*OPENERS, *REFUSED}:
        return _delimited(path, options)
    return iter([open_file(path, options)])


def _line_runs(path: Path, options: FileOptions) -> Iterator[tuple[int, list[str]]]:
    """Runs of lines, each with the number of its first."""
    with open_text(path, options.encoding, newline=None) as file:
        first = 1
        while lines := file.readlines(_CHARACTERS):
            yield first, lines
            first += len(lines)


def _lines(path: Path, options: FileOptions) -> Iterator[Source]:
    for first, lines in _line_runs(path, options):
        texts = {number: line.strip() for number, line in enumerate(lines, first) if line.strip()}
        yield Source(str(path), "line", grid=pd.DataFrame({"text": pd.Series(texts, dtype=str)}))


def _json_lines(path: Path, options: FileOptions) -> Iterator[Source]:
    runs = _line_runs(path, options)
    start = [run for run in (next(runs, None), next(runs, None)) if run]
    if len(start) < 2:  # Short enough to read whole, which allows any layout of JSON.
        yield open_file(path, options)
        return
    for first, lines in chain(start, runs):
        documents = records.decode(str(path), "".join(lines), first)
        yield records.from_records(str(path), "line", documents)


def _delimited(path: Path, options: FileOptions) -> Iterator[Source]:
    with open_text(path, options.encoding) as file:
        rows = sheets.delimited_rows(str(path), file, options.named_columns)
        yield from sheets.read_pieces(str(path), rows, options.named_columns, _ROWS)


def _parquet(path: Path) -> Iterator[Source]:
    from pyarrow import parquet

    first = 1
    with parquet_faults(path), parquet.ParquetFile(path, pre_buffer=False) as file:
        for batch in file.iter_batches(_ROWS):
            yield open_frame(batch.to_pandas(types_mapper=pd.ArrowDtype), str(path), first)
            first += len(batch)
