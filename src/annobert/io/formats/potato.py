"""Potato's output, from versions 1 and 2, as JSON Lines, CSV or TSV."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from annobert.io.detection.part import Part
from annobert.io.detection.tool_answers import Answer, from_answers
from annobert.io.read_options import ReadOptions
from annobert.io.sources.source import Record, Source, cell

# A ticked choice is a key. For these controls the key names the control, and the value is chosen.
_VALUED = {"select-one", "slider", "number"}
_NOT_CLASSES = {"text_box", "free_response", "bad_text", "_spans"}
_CONTROL_PAGE = re.compile(r"_testing_|prestudy|\.html$")


def recognises(source: Source) -> bool:
    names = source.fields
    if source.grid is None:
        return (
            "label_annotations" in names or {"instance_id", "user_id", "labels", "spans"} <= names
        )
    has_ids = "instance_id" in names and bool({"user", "user_id"} & names)
    return has_ids and any(re.search(r":::|\w\.\w", name) for name in names)


def read(source: Source, options: ReadOptions) -> Part:
    records = source.rows()
    find = _schemas if source.grid is None else _schemas_in_columns
    schemas = {row: find(record) for row, record in records.items()}
    rated = _rated(schemas.values())
    answers = []
    for row, record in records.items():
        item = cell(record.get("instance_id", record.get("id")))
        # Version 1 keeps each annotator's own file in a folder of their name.
        user = (
            record.get("user_id") or record.get("user") or Path(source.name).resolve().parent.name
        )
        fields = {"text": record["displayed_text"]} if "displayed_text" in record else {}
        skip = "control question" if _CONTROL_PAGE.search(item) else ""
        questions = {
            name: marks if name in rated else _chosen(marks)
            for name, marks in ({} if skip else schemas[row]).items()
        }
        answers.append(Answer(row, item, user, questions, fields, skip))
    return from_answers(source, "potato", answers, options)


def _schemas(record: Record) -> dict[str, Any]:
    return record.get("label_annotations") or record.get("labels") or {}


def _schemas_in_columns(record: Record) -> dict[str, Any]:
    schemas: dict[str, Record] = {}
    for name, value in record.items():
        schema, separator, choice = name.partition(":::" if ":::" in name else ".")
        if separator and schema != "span_annotation":
            schemas.setdefault(schema, {})[choice] = value
    return schemas


def _rated(records: Iterable[dict[str, Any]]) -> set[str]:
    """The schemas, such as multirate, in which each key is a question and its value the answer.

    A ticked choice always has the same value, or one that just says it is ticked.
    """
    values: dict[tuple[str, str], set[str]] = {}
    for schemas in records:
        for schema, marks in schemas.items():
            for name, value in marks.items() if isinstance(marks, dict) else ():
                if name not in _VALUED | _NOT_CLASSES:
                    values.setdefault((schema, name), set()).add(cell(value).strip().lower())
    return {
        schema
        for (schema, name), seen in values.items()
        if len(seen - {"", "true", "false", "on", name.lower()}) > 1
    }


def _chosen(marks: Any) -> Any:
    if not isinstance(marks, dict):
        return marks
    chosen = [
        cell(value) if name in _VALUED else name.removeprefix("scale_")
        for name, value in marks.items()
        if name not in _NOT_CLASSES and cell(value).strip()
        # A choice may itself be called "false".
        if cell(value).lower() != "false" or name.lower() == "false"
    ]
    return chosen or None
