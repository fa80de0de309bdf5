"""From JSON to a Source of records."""

import json
import re
from contextlib import suppress
from typing import Any

import pyjson5

from annobert import limits
from annobert.data.cells import cell
from annobert.data.splits import SPLIT_NAMES
from annobert.errors import AnnoBERTError, listed
from annobert.io import names
from annobert.io.sources.source import Record, Source, checked, too_deep
from annobert.support import console

# Numbers stay as they were typed, so that a long id loses no digit.
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
_NOT_SPACE = re.compile(r"\S")


def read_json(name: str, content: str) -> Source:
    """One document or one record a line, whatever the file's ending says."""
    documents = decode(name, content)
    if len(documents) != 1:
        return from_records(name, "line", documents)
    return _from_document(name, *documents.values())


def decode(name: str, content: str, first_line: int = 1) -> dict[int, Any]:
    """Each document in `content`, by the line that it starts on."""
    documents: dict[int, Any] = {}
    position, line = 0, first_line
    while found := _NOT_SPACE.search(content, position):
        line += content.count("\n", position, found.start())
        try:
            document, position = _JSON.raw_decode(content, found.start())
        except json.JSONDecodeError as error:
            if (typed := _as_typed_by_hand(content)) is not None:
                return decode(name, typed, first_line)
            raise AnnoBERTError(
                f"{name}, line {first_line + error.lineno - 1}, column {error.colno} is not valid "
                f"JSON: {error.msg}. Mend it, or export the file again."
            ) from error
        except RecursionError as error:
            raise too_deep(f"{name}, line {line}") from error
        documents[max(line, next(reversed(documents), 0) + 1)] = document
        line += content.count("\n", found.start(), position)
    return documents


def _from_document(name: str, document: Any) -> Source:
    if isinstance(document, list):
        return from_records(name, "record", dict(enumerate(document, 1)))
    if isinstance(document, dict) and document:
        document = _by_row(document) or document
        if all(isinstance(value, dict) for value in document.values()):
            source = _from_document(name, list(document.values()))
            source.keys = dict(enumerate(map(cell, document), 1))
            return source
        wrapped = [document[key] for key in ("data", "records", "rows", "items") if key in document]
        if len(wrapped) == 1 and isinstance(wrapped[0], list):
            return _from_document(name, wrapped[0])
        if records := _wrapped_records(name, document):
            return _from_document(name, records)
    return from_records(name, "line", {1: document})


def _by_row(document: Record) -> dict[Any, Record]:
    """pandas and Hugging Face write a table by column, each an object or a list."""
    columns = {n: dict(enumerate(v)) if isinstance(v, list) else v for n, v in document.items()}
    rows = {tuple(own) if isinstance(own, dict) else () for own in columns.values()}
    if len(rows) > 1 or () in rows or not names.KNOWN.intersection(map(names.key, columns)):
        return {}
    is_plain = any(all(isinstance(one, str) for one in own.values()) for own in columns.values())
    return {row: {n: own[row] for n, own in columns.items()} for row in rows.pop() if is_plain}


def _wrapped_records(name: str, document: Record) -> list[Record]:
    """An object with no text of its own wraps its largest list of records, and any like it."""
    lists = {n: v for n, v in document.items() if isinstance(v, list) and v and type(v[0]) is dict}
    # Some tools keep a record's text inside `data` or `fields`.
    own = {names.key(n) for n in document if n not in lists}
    if not lists or own & (names.TEXTS | {"data", "fields"}):
        return []
    fields = max(lists.values(), key=lambda records: len(str(records)))[0].keys()
    alike = [n for n in lists if 2 * len(fields & lists[n][0].keys()) > len(fields)]
    if unread := [n for n in lists if n not in alike]:
        console.note(f"Read the list {listed(alike)} in {name}, and not {listed(unread)}.")
    role = "split" if SPLIT_NAMES.keys() >= set(alike) else "list"
    tagged = ((n, one) for n in alike for one in lists[n])
    return [{role: n} | one if alike[1:] and type(one) is dict else one for n, one in tagged]


def from_records(name: str, unit: str, records: dict[int, Any]) -> Source:
    source = Source(name, unit)
    for row, record in records.items():
        if record in (None, "", {}):
            source.passed_over[row] = "blank"
        else:
            source.records[row] = checked(record, source.place(row))
    return source


def _as_typed_by_hand(content: str) -> str | None:
    """JSON5 allows the trailing commas that such files have. It gives them back as strict JSON."""
    for documents in ([content], content.splitlines()):
        with suppress(pyjson5.Json5Exception):
            values = (one.strip() and pyjson5.decode(one, limits.JSON_DEPTH) for one in documents)
            return "\n".join("" if one == "" else json.dumps(one) for one in values)
    return None
