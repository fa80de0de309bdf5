"""Reading texts to score, with the file's other columns kept beside them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from annobert import console, limits
from annobert.errors import counted, quoted
from annobert.io.assembly.joining import text_too_long
from annobert.io.detection.columns import Columns, missing_column
from annobert.io.formats import all_formats
from annobert.io.read_options import FileOptions
from annobert.io.sources.opening import no_rows
from annobert.io.sources.source import Source
from annobert.io.sources.streaming import open_pieces


@dataclass(frozen=True)
class Texts:
    table: pd.DataFrame
    texts: pd.Series
    contexts: pd.Series | None


class TextFile:
    """A table of any kind that `read` takes, or else plain text with one text a line.

    It is gone through once on opening, so that any fault shows before the long work, and again
    on iteration, which gives it in pieces that all have the same columns.
    """

    def __init__(self, path: Path, options: FileOptions) -> None:
        self._path, self._options = path, options
        self.rows, self.blanks = 0, 0
        self.columns: dict[str, None] = {}
        self.roles: dict[str, str] = {}
        for source, table in self._tables():
            self.roles = self.roles or self._find_roles(source, table)
            self.columns |= dict.fromkeys(table.columns)
            lengths = self._piece(table).texts.str.len()
            if lengths.max() > limits.TEXT_CHARACTERS:
                raise text_too_long(source.place(lengths.idxmax()))
            self.rows += len(table)
            self.blanks += int((lengths == 0).sum())
        if not self.rows:
            raise no_rows(path)
        roles = ", ".join(f"{role} = {quoted(name)}" for role, name in self.roles.items())
        console.note(f"Read {counted(self.rows, 'row')} of {path}, {roles}.")

    def __iter__(self) -> Iterator[Texts]:
        return (self._piece(table) for _, table in self._tables())

    def _tables(self) -> Iterator[tuple[Source, pd.DataFrame]]:
        formats = [known for known in all_formats().values() if hasattr(known, "texts")]
        for source in open_pieces(self._path, self._options):
            table = source.table
            for known in formats:
                table = table.assign(**known.texts(source)) if known.recognises(source) else table
            if len(table):
                yield source, table

    def _piece(self, table: pd.DataFrame) -> Texts:
        table = table.reindex(columns=list(self.columns), fill_value="").astype(str)
        cells = {role: table[name].str.strip() for role, name in self.roles.items()}
        return Texts(table, cells["text"], cells.get("context"))

    def _find_roles(self, source: Source, table: pd.DataFrame) -> dict[str, str]:
        options, columns = self._options, Columns(source.name, table)
        columns.take_named(text=options.text, context=options.context)
        if options.context is None:
            columns.take_one("context", columns.usual("context"))
        if options.text is None:
            columns.take_one(
                "text", columns.texts() or (columns.free if table.shape[1] == 1 else [])
            )
        for role, name in (("text", options.text), ("context", options.context)):
            if role not in columns.taken and (name or role == "text"):
                raise missing_column(source.name, role, table.columns, name)
        if titles := [row for row, why in source.passed_over.items() if why == "above the header"]:
            console.note(f"Left out what stands above the header, down to row {max(titles)}.")
        return columns.taken


def beside(table: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    """The answers after the file's own columns. One whose name they need starts `input_`."""
    names = {}
    for name in table.columns.intersection(answers.columns):
        names[name] = f"input_{name}"
        while names[name] in table:
            names[name] = f"input_{names[name]}"
    return table.rename(columns=names).join(answers)
