"""From rows of cells to a table: finding the separator and the header."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, dropwhile, islice
from statistics import median
from typing import TextIO

import pandas as pd

from annobert import limits
from annobert.errors import AnnoBERTError, quoted
from annobert.io import names
from annobert.io.sources.source import Source

Row = Sequence[str]
_SEPARATORS = "\t;,|"
_SAMPLE_ROWS = limits.ROWS_ABOVE_HEADER + 50
_ROWS_IN_A_PIECE = 2**16
_LINES_AHEAD = 1000
_CHARACTERS_IN_A_PIECE = 2**22
_HEADER_LIMIT = (
    f"The limit is {limits.ROWS_ABOVE_HEADER} rows of titles above the header. Delete any more."
)


def delimited_rows(name: str, file: TextIO, named: Sequence[str]) -> Iterator[Row]:
    csv.field_size_limit(limits.FILE_BYTES)
    start = file.read(2**19) + file.readline()
    lines = chain(io.StringIO(start, newline=""), file)
    if not start.strip():
        raise AnnoBERTError(f"{name} is empty.")

    def fit(separator: str) -> tuple[int, bool, float, bool, int]:
        rows = list(islice(_leniently(start, separator), _SAMPLE_ROWS))
        at = find_header(rows, named)
        header, body = rows[at], [row for row in rows[at + 1 :] if _filled(row)]
        even = sum(len(row) == len(header) for row in body) / max(len(body), 1)
        return known_names(header, named), _filled(header) > 1, even, separator == "\t", len(header)

    separator = max(_SEPARATORS, key=fit)
    if not fit(separator)[0]:
        for other in _SEPARATORS:
            _refuse_late_header(name, _leniently(start, other), named)
    rows = _with_quotes_doubled(lines) if separator == "\t" else lines
    return _strict_rows(name, rows, separator)


def _with_quotes_doubled(lines: Iterator[str]) -> Iterator[str]:
    """Many programs write TSV with no quoting, so that a cell can open a quote and not close it.

    That is so if every line near the first such cell is a whole row. Otherwise it spans lines.
    """
    while run := list(islice(lines, _LINES_AHEAD)):
        if any('"' in line and _has_stray_quote(line) for line in run):
            run += islice(lines, _LINES_AHEAD)
            # Titles above the header have no tabs.
            rows = dropwhile(lambda line: "\t" not in line, run)
            if len({line.count("\t") for line in rows if line.strip()}) == 1:
                cells = (line.rstrip("\r\n").replace('"', '""') for line in chain(run, lines))
                yield from ('"' + line.replace("\t", '"\t"') + '"\n' for line in cells)
            else:
                yield from chain(run, lines)
            return
        yield from run


def _has_stray_quote(line: str) -> bool:
    cells = line.rstrip("\r\n").split("\t")
    return any(one[:1] == '"' and not re.fullmatch(r'"(?:[^"]|"")*+"', one) for one in cells)


def _leniently(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _strict_rows(name: str, file: Iterable[str], separator: str) -> Iterator[Row]:
    """Strict, because a stray quote would otherwise swallow the rows after it."""
    rows_read = 0
    try:
        for row in csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True):
            yield row
            rows_read += 1
    except csv.Error as error:
        raise AnnoBERTError(
            f"{name}, row {rows_read + 1}: a cell opens with a quotation mark and does not end "
            'with one. Put the whole cell in quotes, and double each quote inside it ("").'
        ) from error


def _filled(row: Row) -> int:
    return sum(bool(value.strip()) for value in row)


def known_names(row: Row, named: Sequence[str]) -> int:
    keys = {names.key(value) for value in row if 0 < len(value) < 200}
    return len(keys & (names.KNOWN | {names.key(name) for name in named}))


def find_header(rows: Sequence[Row], named: Sequence[str]) -> int:
    """The row with the most known column names, or else the first that is as full as the data."""
    candidates = rows[: limits.ROWS_ABOVE_HEADER + 1]
    known = [known_names(row, named) for row in candidates]
    best = known.index(max(known))
    filled = [_filled(row) for row in rows]
    usual = median([count for count in filled if count] or [0])
    first_full = next((at for at, count in enumerate(filled) if count >= usual), 0)
    # One known name far down is more likely a label, such as "review", than a header.
    is_only_column = known[best] == 1 and filled[best] >= max(filled[best:])
    is_near_top = known[best] == 1 and (best <= first_full or (is_only_column and usual < 2))
    return best if known[best] > 1 or is_near_top else first_full


def read_grid(name: str, rows: Iterable[Row], named: Sequence[str]) -> Source:
    """The table under its header. It is built in pieces, as pandas holds strings in less memory."""
    rows = iter(rows)
    top = list(islice(rows, _SAMPLE_ROWS))
    if not any(_filled(row) for row in top):
        raise AnnoBERTError(f"{name} is empty.")
    at = find_header(top, named)
    if not known_names(top[at], named):
        _refuse_late_header(name, top, named)
    header, first = _header(top, at, named)
    passed_over = {
        n: "part of the header" if n > at else "above the header" if _filled(row) else "blank"
        for n, row in enumerate(top[:first], 1)
        if n != at + 1
    }
    width, characters, pieces, short = len(header), 0, [], {}
    body: dict[int, tuple[str, ...]] = {}
    for number, row in enumerate(chain(top[first:], rows), first + 1):
        if not any(map(str.strip, row)):
            passed_over[number] = "blank"
        elif row == top[at] and first > at:
            passed_over[number] = "the header again"
        elif len(row) > width and _filled(row[width:]):
            raise AnnoBERTError(
                f"{name}, row {number} has {len(row)} cells, but the header in row {at + 1} has "
                f"{width}. If a text holds the separator, put that text in quotes."
                + (f" {_HEADER_LIMIT}" if _filled(header) == 1 else "")
            )
        else:
            # Tuples of strings, unlike lists, drop out of the garbage collector's rounds.
            body[number] = tuple(row) if len(row) == width else (*row, *[""] * width)[:width]
            if 1 < len(row) < width:
                short[number] = len(row)
        characters += sum(map(len, row))
        if len(body) == _ROWS_IN_A_PIECE or characters > _CHARACTERS_IN_A_PIECE:
            pieces.append(pd.DataFrame(list(body.values()), list(body), dtype=str))
            body, characters = {}, 0
    pieces.append(pd.DataFrame(list(body.values()), list(body), range(width), dtype=str))
    # A line break outside quotes leaves two short rows that add up to one, and so do all of them.
    sizes = list(short.values())
    if sizes[1:] and all(a + b - 1 == width for a, b in zip(sizes[::2], sizes[1::2], strict=False)):
        raise AnnoBERTError(
            f"{name}, row {min(short)} has {sizes[0]} of the header's {width} cells, and the rest "
            "follow on a later line: a text has a line break and is not in quotes. Export the file "
            "again with quotes, or as JSON."
        )
    return Source(name, grid=with_header(name, pd.concat(pieces), header), passed_over=passed_over)


def _header(top: Sequence[Row], at: int, named: Sequence[str]) -> tuple[list[str], int]:
    """The columns' names, and where the data starts."""
    titles, *below = ([" ".join(value.split()) for value in row] for row in top[at:])
    # Under its codes, Qualtrics has each question's wording, and perhaps a row of import ids.
    if below and "responseid" in map(names.key, below[0]) and len(below[0]) == len(titles):
        has_ids = any('"ImportId"' in value for row in below[1:2] for value in row)
        pairs = zip(titles, below[0], strict=True)
        worded = [own if below[0].count(own) == 1 else f"{code} - {own}" for code, own in pairs]
        kept = [code if code in named else own for code, own in zip(titles, worded, strict=True)]
        return kept, at + 2 + has_ids
    # Titles repeat under the merged cells of the row above, which may have each rater's name.
    if at and (twice := {one for one in titles if one and titles.count(one) > 1}):
        merged = [one.strip() or None for one in (*top[at - 1], *[""] * len(titles))]
        above = pd.Series(merged, dtype=object).ffill().fillna("").tolist()
        both = [f"{t} ({who})" if t in twice else t for t, who in zip(titles, above, strict=False)]
        if all(both.count(one) == 1 for one in both if one):
            return both, at + 1
    # A short row is data if it has a list or a measure, or a sentence beside an id or a label.
    under = [[row[n] for row in below if row[n:]] for n in range(len(titles))]
    has_value = any(re.fullmatch(r"\[.+[, ].+\]|-?\d+\.\d\d+", one) for one in titles)
    has_id = titles[0].isdigit() and len(set(filter(str.isdigit, under[0]))) == len(under[0])
    has_label = any(own.count(one) > 3 for one, own in zip(titles, under, strict=True) if one)
    is_data = has_value or (max(map(len, titles)) > 25 and (has_id or has_label))
    if is_data and len(titles) < 6 and not known_names(titles, named) and titles not in below:
        return [f"column {n + 1}" for n in range(len(titles))], at
    return titles, at + 1


def _refuse_late_header(name: str, top: Iterable[Row], named: Sequence[str]) -> None:
    for number, row in enumerate(top, 1):
        is_late = number > limits.ROWS_ABOVE_HEADER + 1
        if is_late and 2 * known_names(row, named) > max(_filled(row), 2):
            raise AnnoBERTError(f"{name} seems to have its header in row {number}. {_HEADER_LIMIT}")


def with_header(name: str, grid: pd.DataFrame, header: Sequence[str]) -> pd.DataFrame:
    """Name the columns, and drop those with neither a name nor a value."""
    kept: dict[str, pd.Series] = {}
    for position, title in enumerate(header):
        column = grid.iloc[:, position]
        if title in kept and not column.equals(kept[title]):
            raise AnnoBERTError(f"{name} has two columns called {quoted(title)}. Rename one.")
        if title or column.str.strip().ne("").any():
            kept[title or f"Unnamed: {position}"] = column
    return pd.DataFrame(kept, index=grid.index)
