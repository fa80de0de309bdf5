"""Argilla's records, nested or flattened, from versions 1 and 2."""

from collections.abc import Iterator
from typing import Any

from annobert.data.cells import cell
from annobert.io.detection.part import Part
from annobert.io.detection.tool_answers import Answer, from_answers
from annobert.io.read_options import ReadOptions
from annobert.io.sources.source import Record, Source

_OWN = {"id", "external_id", "status", "_server_id", "responses", "suggestions", "vectors"}
_OWN |= {"inserted_at", "updated_at"}
# A question's name, the user, their answer and its status.
Response = tuple[str, Any, Any, Any]


def recognises(source: Source) -> bool:
    names = source.fields
    return source.grid is None and (
        {"fields", "responses"} <= names
        or any(name.endswith(".responses.users") for name in names)
        or ("external_id" in names and any(name.endswith("-suggestion") for name in names))
    )


def read(source: Source, options: ReadOptions) -> Part:
    answers = [one for row, record in source.records.items() for one in _answers(row, record)]
    return from_answers(source, "argilla", answers, options)


def _answers(row: int, record: Record) -> Iterator[Answer]:
    by_user: dict[tuple[str, str], dict[str, Any]] = {}
    for question, user, value, status in _responses(record):
        skip = "" if status in (None, "submitted") else cell(status)
        # Spans and rankings are lists of objects, and no class.
        is_class = not (isinstance(value, list) and any(isinstance(one, dict) for one in value))
        by_user.setdefault((cell(user), skip), {})[question] = value if is_class else None
    fields = {
        name: value
        for name, value in record.items()
        if name not in _OWN and f"{name}-suggestion" not in record
        if not any(part in name for part in (".responses", ".suggestion", "-suggestion", "vector."))
    }
    fields |= fields.pop("fields", None) or {}
    item = record.get("id") or record.get("external_id")
    for (user, skip), questions in by_user.items() or [(("", "not annotated"), {})]:
        yield Answer(row, item, user, questions, fields, skip)


def _responses(record: Record) -> Iterator[Response]:
    nested = record.get("responses") or {}
    if isinstance(nested, list):
        for one in nested:
            for question, answer in (one.get("values") or {}).items():
                yield question, one.get("user_id"), answer.get("value"), one.get("status")
        return
    columns = {name: value for name, value in record.items() if f"{name}-suggestion" in record}
    for question, responses in (nested | columns).items():
        for one in responses or []:
            yield question, one.get("user_id"), one.get("value"), one.get("status")
    for name, users in record.items():
        if name.endswith(".responses.users") and users:
            question = name.removesuffix(".responses.users")
            values = record[f"{question}.responses"] or [None] * len(users)
            statuses = record.get(f"{question}.responses.status") or [None] * len(users)
            yield from zip([question] * len(users), users, values, statuses, strict=True)
