"""Finding the texts in JSON: one record a line, a list of them, or a chat's nested messages."""

import json
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import Any, TextIO

from annobert import limits
from annobert.data.cells import cell, field_of, key
from annobert.errors import AnnoBERTError, listed, option
from annobert.io import names
from annobert.io.sources.source import Record, checked, too_deep

_SAMPLE = 200
# A list of messages is the only one if it has this many times the entries of any other.
_MANY_MORE = 5


def numbered_records(name: str, file: TextIO, text: str | None) -> Iterator[tuple[str, Record]]:
    """Each record with its place in the file. `text` is the field that the user named, if any."""
    documents = _documents(name, file)
    first = list(islice(documents, _SAMPLE))
    path = _path_to_messages(name, [record for _, record in first], text)
    for place, record in chain(first, documents):
        if not path:
            yield place, record
        for number, message in enumerate(_messages(record, path) if path else (), 1):
            yield f"{place}, message {number}", message


def _documents(name: str, file: TextIO) -> Iterator[tuple[str, Record]]:
    lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
    start = list(islice(lines, 2))
    first = start[0][1].strip() if start[1:] else ""
    if first.startswith("{") and first.endswith("}"):
        for number, line in chain(start, lines):
            yield (place := f"{name}, line {number}"), checked(_parsed(line, place), place)
        return
    content = "".join(line for _, line in start) + file.read(limits.FILE_BYTES)
    if file.read(1):
        raise AnnoBERTError(
            f"{name} is one JSON document of over {limits.FILE_BYTES / 2**30:g} GiB, which is the "
            "limit. Write it as JSON Lines, which may be of any length."
        )
    document = _parsed(content, name)
    if (
        isinstance(document, dict)
        and document
        and all(isinstance(one, dict) for one in document.values())
    ):
        is_keyed = len({frozenset(one) for one in document.values()}) < max(len(document), 2)
        if is_keyed and all(map(_has_text, document.values())):
            document = [{"id": own, **record} for own, record in document.items()]
    for number, record in enumerate(document if isinstance(document, list) else [document], 1):
        yield (place := f"{name}, record {number}"), checked(record, place)


def _parsed(content: str, place: str) -> Any:
    try:
        return json.loads(content)
    except RecursionError as error:
        raise too_deep(place) from error
    except ValueError as error:
        import pyjson5

        try:  # JSON5 allows the trailing commas of a file that was typed by hand.
            return pyjson5.decode(content, limits.JSON_DEPTH)
        except pyjson5.Json5Exception:
            raise AnnoBERTError(
                f"{place} is not valid JSON: {error}. Mend it, or export the file again."
            ) from error


def _is_message_list(value: Any) -> bool:
    return (
        isinstance(value, list)
        and bool(value)
        and all(isinstance(one, dict) for one in value[:_SAMPLE])
    )


def _has_text(record: Mapping[str, Any], wanted: str | None = None) -> bool:
    """Whether it has a field with the name that was given, or else with a text's usual name."""
    if wanted:
        return field_of(record, wanted) is not None
    return any(
        _has_text(value) or key(name) == "text"
        if isinstance(value, dict)
        else key(name) in names.TEXTS and (isinstance(value, str) or key(name) == "text")
        for name, value in record.items()
    )


def _path_to_messages(name: str, records: list[Record], text: str | None) -> tuple[str, ...]:
    """The keys that lead to a list of messages, where the records are not messages themselves."""
    counts: dict[tuple[str, ...], int] = {}

    def search(record: Record, path: tuple[str, ...]) -> None:
        for own, value in record.items():
            is_list = _is_message_list(value)
            if is_list and any(
                _has_text(one, text and text.rpartition(".")[2]) for one in value[:_SAMPLE]
            ):
                counts[*path, own] = counts.get((*path, own), 0) + len(value)
            elif is_list or isinstance(value, dict):
                for one in value[:_SAMPLE] if is_list else [value]:
                    search(one, (*path, own))

    for record in records:
        search(record, ())
    if text and (named := [path for path in counts if text.startswith(".".join(path) + ".")]):
        return named[0]
    # One record that holds many messages is a chat, whatever else it has, such as a topic.
    is_a_chat = (
        len(records) == 1
        and not text
        and any(
            key(path[-1]) in names.TEXTS | {"data", "records", "rows", "items"} for path in counts
        )
    )
    if not counts or (any(_has_text(one, text) for one in records) and not is_a_chat):
        return ()
    most, *others = sorted(counts, key=counts.__getitem__, reverse=True)
    if others and counts[most] < _MANY_MORE * counts[others[0]]:
        lists = [".".join(path) for path in (most, *others)]
        raise AnnoBERTError(
            f"{name} has texts in {listed(lists)}. Choose one list and its field, as in "
            f"{option('text', f'{lists[0]}.text')}."
        )
    return most


def _messages(record: Record, path: tuple[str, ...], depth: int = 0) -> Iterator[Record]:
    """A message also gets the plain fields of the chat that it is in, where there are several."""
    value = record.get(path[depth])
    for one in value if isinstance(value, list) else [value]:
        if isinstance(one, dict) and depth + 1 == len(path):
            around = {f"parent_{n}": v for n, v in record.items() if n in ("id", "name", "title")}
            yield one | {name: own for name, own in around.items() if name not in one}
        elif isinstance(one, dict):
            yield from _messages(one, path, depth + 1)


def text_of(value: Any, place: str) -> str:
    """Telegram, and chat logs for language models, give a text as a list of parts."""
    if isinstance(value, list):
        parts = (one.get("text") if isinstance(one, dict) else one for one in value)
        return "".join(text_of(part, place) for part in parts)
    if isinstance(value, dict):
        raise AnnoBERTError(
            f"{place} has an object where its text should be, with {listed(value)}. Name the "
            f"field inside it with {option('text')}, using dots."
        )
    return cell(value)
