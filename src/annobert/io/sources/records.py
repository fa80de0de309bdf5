"""From JSON to a Source of records."""

import json
import re
from contextlib import suppress
from typing import Any

import pyjson5

from annobert import limits
from annobert.data.cells import cell
from annobert.errors import AnnoBERTError
from annobert.io.sources.source import Source, check_depth, too_deep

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
        if all(isinstance(value, dict) for value in document.values()):
            source = _from_document(name, list(document.values()))
            source.keys = dict(enumerate(map(cell, document), 1))
            return source
        wrapped = [document[key] for key in ("data", "records", "rows", "items") if key in document]
        if len(wrapped) == 1 and isinstance(wrapped[0], list):
            return _from_document(name, wrapped[0])
    return from_records(name, "line", {1: document})


def from_records(name: str, unit: str, records: dict[int, Any]) -> Source:
    source = Source(name, unit)
    for row, record in records.items():
        if not isinstance(record, str | dict):
            example = '{"text": "...", "label": "..."}'
            raise AnnoBERTError(f"{source.place(row)} is not an object such as {example}.")
        check_depth([record], source.place(row))
        if record:
            source.records[row] = {"text": record} if isinstance(record, str) else record
        else:
            source.passed_over[row] = "blank"
    return source


def _as_typed_by_hand(content: str) -> str | None:
    """JSON5 allows the trailing commas that such files have. It gives them back as strict JSON."""
    for documents in ([content], content.splitlines()):
        with suppress(pyjson5.Json5Exception):
            values = (one.strip() and pyjson5.decode(one, limits.JSON_DEPTH) for one in documents)
            return "\n".join("" if one == "" else json.dumps(one) for one in values)
    return None
