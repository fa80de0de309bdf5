"""Reading a corpus of texts to score: once, a batch at a time, with a row for each of its own."""

import io
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO, TypeVar

import pandas as pd
import pyarrow as pa

from annobert import limits
from annobert.data.cells import cell, field_of, key, text_too_long
from annobert.errors import AnnoBERTError, listed, option, quoted
from annobert.io import batches, names
from annobert.io.detection.columns import Columns, missing_column
from annobert.io.formats import FORMATS
from annobert.io.read_options import TextOptions
from annobert.io.sources import records, sheets, workbooks
from annobert.io.sources.opening import (
    OPENERS,
    as_text_stream,
    no_rows,
    parquet_faults,
    text_faults,
)
from annobert.io.sources.source import Record, flat_table
from annobert.io.sources.streams import COMPRESSED_ENDINGS, open_stream
from annobert.io.text_records import numbered_records, text_of
from annobert.support import console

_ROWS = 2048
_CHARACTERS = 2**21
_SAMPLE = 500
_FORMAT_BY_ENDING = {
    **dict.fromkeys((".csv", ".tsv"), "csv"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
}
Entry = TypeVar("Entry")


@dataclass(frozen=True)
class Texts:
    batch: pa.RecordBatch
    texts: list[str]
    contexts: list[str] | None


class TextFile:
    """A table, JSON or plain text, compressed or not, in a file, a pipe or a folder of files."""

    def __init__(self, path: Path, options: TextOptions) -> None:
        self._path, self._options = path.expanduser(), options
        self._roles: dict[str, str] = {}
        self._said: dict[str, str] = {}
        # This gives the share of the corpus that has been read, if its size is known.
        self.share_read: Callable[[], float | None] = lambda: None

    def __iter__(self) -> Iterator[Texts]:
        is_empty = True
        for piece in self._of_folder() if self._path.is_dir() else self._of_file(self._path):
            is_empty = False
            yield piece
        if is_empty:
            raise no_rows(self._path)

    def _of_folder(self) -> Iterator[Texts]:
        inside = (path.relative_to(self._path) for path in sorted(self._path.rglob("*")))
        # Spark and others keep their own notes in files that start so.
        visible = [one for one in inside if not any(p.startswith((".", "_")) for p in one.parts)]
        paths = [self._path / one for one in visible if (self._path / one).is_file()]
        tables = [path for path in paths if path.suffix.lower() in (*OPENERS, *COMPRESSED_ENDINGS)]
        tables = [path for path in tables if path.suffix.lower() == ".parquet"] or tables
        if others := [path.name for path in paths if path not in tables]:
            console.note(f"Not read in {self._path}: {listed(others, 20)}. To read one, name it.")
        sizes = [path.stat().st_size for path in tables]
        for at, path in enumerate(tables):
            before = sum(sizes[:at])
            for piece in self._of_file(path) if sizes[at] else ():
                of_file = self.share_read
                share = (before + (of_file() or 0) * sizes[at]) / sum(sizes)
                self.share_read = lambda share=share: share  # type: ignore[misc]
                yield piece
                self.share_read = of_file

    def _of_file(self, path: Path) -> Iterator[Texts]:
        name, options, self._roles = str(path), self._options, {}
        endings = [one for one in path.suffixes[-2:] if one.lower() not in COMPRESSED_ENDINGS]
        ending = endings[-1].lower() if endings else ""
        with text_faults(path, options.encoding), open_stream(path) as (stream, self.share_read):
            if stream.peek().startswith(b"PAR1") or ending == ".parquet":
                yield from self._of_parquet(path, stream)
            elif ending in (".xlsx", ".xlsm"):
                yield from self._of_grid(*workbooks.typed_rows(path, options))
            elif stream.peek().startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
                raise AnnoBERTError(
                    f"{path} is an archive or a workbook. Unpack it, or save it as .xlsx or CSV."
                )
            else:
                start = stream.peek().decode(options.encoding, "ignore")
                file = as_text_stream(stream, options.encoding)
                is_told = options.format != "auto"
                format = options.format if is_told else self._format_of(name, ending, start)
                if format == "json":
                    yield from self._of_records(name, file)
                elif format == "csv":
                    rows = sheets.delimited_rows(name, file, options.named_columns)
                    yield from self._of_grid(name, rows)
                else:
                    lines = ([line.rstrip("\r\n")] for line in file)
                    yield from self._of_rows(name, ["text"], enumerate(lines, 1), unit="line")

    def _format_of(self, name: str, ending: str, start: str) -> str:
        if ending in _FORMAT_BY_ENDING:
            return _FORMAT_BY_ENDING[ending]
        if re.match(r"\s*(?:\[\s*)?\{\s*[\"']|\s*\[\s*\"", start):
            return "json"
        first, *rest = [line for line in start.splitlines() if line.strip()][:_SAMPLE] or [""]
        cells = re.split(r"[,;\t|]", first)
        is_named = len(cells) > 1 and sheets.known_names([one.strip('"') for one in cells], ())
        if self._options.text or (is_named and not _is_a_sentence(max(cells, key=len))):
            return "csv"
        if len(rest) > 1 and any(
            all(mark in line for line in (first, *rest[:-1])) for mark in "\t;,|"
        ):
            raise AnnoBERTError(
                f"{name} could be a table, or a text on each line. Say which, with "
                f"{option('format', 'csv')} or {option('format', 'lines')}."
            )
        return "lines"

    def _of_parquet(self, path: Path, stream: io.BufferedReader) -> Iterator[Texts]:
        """A folder's name such as month=2024-03 is a column of the files in it."""
        from pyarrow import parquet

        folders = path.relative_to(self._path).parts[:-1] if self._path.is_dir() else ()
        parts = dict(one.split("=", 1) for one in folders if "=" in one)
        source = path if path.is_file() else pa.BufferReader(stream.read())
        with parquet_faults(path), parquet.ParquetFile(source, pre_buffer=False) as file:
            done = 0
            self.share_read = lambda: done / file.metadata.num_rows
            for batch in file.iter_batches(_ROWS):
                for column in [one for one in parts if one not in batch.schema.names]:
                    value = parts[column]
                    own = int(value) if re.fullmatch(r"0|-?[1-9]\d{0,8}", value) else value
                    batch = batch.append_column(column, pa.array([own] * len(batch)))
                first, done = done + 1, done + len(batch)
                yield self.texts_of(
                    str(path), batch, [f"row {first + at}" for at in range(len(batch))]
                )

    def _of_grid(self, name: str, rows: Iterable[Sequence[Any]]) -> Iterator[Texts]:
        numbered = enumerate(rows, 1)
        top = list(islice(numbered, _SAMPLE))
        shown = [list(map(cell, row)) for _, row in top]
        if not any(map(any, shown)):
            raise no_rows(name)
        at = self._header_row(name, shown)
        if at is None:
            width = max(map(len, shown))
            header = ["text"] if width == 1 else [f"column_{n}" for n in range(1, width + 1)]
        else:
            header = [" ".join(one.split()) or f"Unnamed: {n}" for n, one in enumerate(shown[at])]
            if any(map(any, shown[:at])):
                console.note(f"Left out what stands above the header, down to row {at}.")
        if twice := [one for one in header if header.count(one) > 1]:
            raise AnnoBERTError(f"{name} has two columns called {quoted(twice[0])}. Rename one.")
        yield from self._of_rows(name, header, chain(top[0 if at is None else at + 1 :], numbered))

    def _header_row(self, name: str, top: list[list[str]]) -> int | None:
        """None if the first row is a text. A first row that could be either is asked about."""
        named = self._options.named_columns
        if not self._options.header:
            return None
        at = sheets.find_header(top, named)
        first = next(number for number, row in enumerate(top) if any(row))
        is_one_column = all(len(row) <= 1 for row in top)
        # In a single column, a name that comes after sentences is one more text.
        if is_one_column and sum(_is_a_sentence(row[0]) for row in top[:at] if row) > 1:
            at = first
        if sheets.known_names(top[at], named):
            return at
        if is_one_column and _is_a_sentence(top[first][0]) and not named:
            console.note(f"{name} has no header, so its first row is a text too.")
            return None
        if (
            is_one_column
            or any(map(_is_a_sentence, top[at]))
            or any(len(row) > len(top[at]) for row in top)
        ):
            texts = f"If each line is a text, use {option('format', 'lines')}. " * (
                not is_one_column
            )
            if not named:
                raise AnnoBERTError(
                    f"The first row of {name} could be a header or a text. If it is a header, use "
                    f"{option('text', max(top[at], key=len))}. {texts}If the table has none, use "
                    f"{option('header', False)}."
                )
        return at

    def _of_rows(
        self,
        name: str,
        header: list[str],
        rows: Iterable[tuple[int, Sequence[Any]]],
        unit: str = "row",
    ) -> Iterator[Texts]:
        width = len(header)
        for run in _runs(
            _without_gaps(rows, width), lambda row: sum(len(cell(one)) for one in row[1])
        ):
            for number, row in run:
                if len(row) > width and any(cell(one).strip() for one in row[width:]):
                    raise AnnoBERTError(
                        f"{name}, row {number} has {len(row)} cells, but the header has {width}. "
                        "If a text holds the separator, put it in quotes. If each line is a "
                        f"text, use {option('format', 'lines')}."
                    )
            blank = "" if isinstance(next((row[0] for _, row in run if row), ""), str) else None
            cells = zip(*([*row, *[blank] * width][:width] for _, row in run), strict=True)
            batch = batches.of_columns(dict(zip(header, cells, strict=True)))
            yield self.texts_of(name, batch, [f"{unit} {number}" for number, _ in run])

    def texts_of(self, name: str, batch: pa.RecordBatch, rows: Sequence[str]) -> Texts:
        """`rows` names each row, for messages."""
        if not self._roles:
            sample = batch.slice(0, _SAMPLE).to_pylist()
            self._find_roles(name, flat_table(sample, range(len(sample))), self._options.text)
        found = {role: batches.column_values(batch, column) for role, column in self._roles.items()}
        return _texts(batch, found, lambda at: f"{name}, {rows[at]}")

    def _of_records(self, name: str, file: TextIO) -> Iterator[Texts]:
        tool, text = None, self._options.text
        for run in _runs(numbered_records(name, file, text), lambda entry: len(str(entry[1]))):
            places, own = zip(*run, strict=True)
            if not self._roles:
                source = records.from_records(name, "record", dict(enumerate(own[:_SAMPLE])))
                tools = (one for one in FORMATS.values() if hasattr(one, "texts") and not text)
                tool = next((one for one in tools if one.recognises(source)), None)
            if tool:
                own = tuple(_as_the_tool_shows(tool, name, own))
            if not self._roles:
                table = flat_table(own[:_SAMPLE], range(min(len(own), _SAMPLE)))
                inner = text and text.rpartition(".")[2]
                self._find_roles(
                    name, table, inner if text not in table and inner in table else text
                )
            found = {
                role: [field_of(one, column) for one in own] for role, column in self._roles.items()
            }
            yield _texts(batches.of_records(own), found, places.__getitem__)

    def _find_roles(self, name: str, table: pd.DataFrame, text: str | None) -> None:
        context, columns = self._options.context, Columns(name, table)
        columns.take_named(text=text, context=context)
        if context is None:
            columns.take_one("context", columns.usual("context"))
        if text is None:
            only = columns.free if table.shape[1] == 1 else []
            outer = [one for one in columns.texts() if "." not in one and key(one) in names.KNOWN]
            columns.take_one("text", outer or columns.texts() or only)
        for role, wanted in (("text", text), ("context", context)):
            if role not in columns.taken and (wanted or role == "text"):
                raise missing_column(name, role, table.columns, wanted)
        self._roles = columns.taken
        if self._roles != self._said:
            roles = ", ".join(f"{role} = {quoted(column)}" for role, column in self._roles.items())
            console.note(f"Reading {name}, {roles}.")
            self._said = self._roles


def _as_the_tool_shows(tool: Any, name: str, own: Sequence[Record]) -> Iterator[Record]:
    shown = tool.texts(records.from_records(name, "record", dict(enumerate(own))))
    return (
        one | {role: values[at] for role, values in shown.items()} for at, one in enumerate(own)
    )


def _texts(
    batch: pa.RecordBatch, found: dict[str, list[Any]], place: Callable[[int], str]
) -> Texts:
    strings = {
        role: [
            (one if isinstance(one, str) else text_of(one, place(at))).strip()
            for at, one in enumerate(own)
        ]
        for role, own in found.items()
    }
    for at, text in enumerate(strings["text"]):
        if len(text) > limits.TEXT_CHARACTERS:
            raise text_too_long(place(at))
    return Texts(batch, strings["text"], strings.get("context"))


def _is_a_sentence(value: str) -> bool:
    return len(value.split()) > 2 or bool(re.search(r"[.!?]$|[\u3040-\u9fff]{6}", value))


def _without_gaps(
    rows: Iterable[tuple[int, Sequence[Any]]], width: int
) -> Iterator[tuple[int, Sequence[Any]]]:
    """An empty line is a row only in a single column, and only if another row follows it."""
    waiting: list[tuple[int, Sequence[Any]]] = []
    for number, row in rows:
        if len(row) > 1 or (row and row[0] not in ("", None)):
            yield from (*waiting, (number, row))
            waiting.clear()
        elif width == 1:
            waiting.append((number, row))


def _runs(entries: Iterable[Entry], size: Callable[[Entry], int]) -> Iterator[list[Entry]]:
    run: list[Entry] = []
    characters = 0
    for entry in entries:
        run.append(entry)
        characters += size(entry)
        if len(run) == _ROWS or characters > _CHARACTERS:
            yield run
            run, characters = [], 0
    if run:
        yield run


def whole_table(source: Any, options: TextOptions) -> tuple[pd.DataFrame, list[str]]:
    """A DataFrame, a list of texts or a file, as a table and each of its rows' text."""
    if isinstance(source, str | os.PathLike):
        pieces = list(TextFile(Path(source), options))
        table = pd.concat((batches.frame_of(one.batch) for one in pieces), ignore_index=True)
        return table, [text for one in pieces for text in one.texts]
    if not isinstance(source, pd.DataFrame):
        source = pd.DataFrame({"text": source if isinstance(source, pd.Series) else list(source)})
    file, rows = TextFile(Path("DataFrame"), options), [f"row {one}" for one in source.index]
    return source, file.texts_of("DataFrame", batches.of_frame(source), rows).texts
