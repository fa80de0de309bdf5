"""Potato's output, from versions 1 and 2, as JSON Lines, CSV or TSV."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from annobert.data.cells import cell
from annobert.errors import option
from annobert.io.detection.part import Part
from annobert.io.detection.tool_answers import Answer, from_answers
from annobert.io.read_options import ReadOptions
from annobert.io.sources.source import Record, Source

# A ticked choice is a key. For these controls the key names the control, and the value is chosen.
_VALUED = {"select-one", "slider", "number"}
_NOT_CLASSES = {"text_box", "free_response", "bad_text"}
# The field of a user_state.json that holds its answers.
_STATE = "instance_id_to_label_to_value"
_CONTROL_PAGE = re.compile(r"_testing_|prestudy|\.html$")


def recognises(source: Source) -> bool:
    names = source.fields
    if source.grid is None:
        is_second_version = {"instance_id", "user_id", "labels", "spans"} <= names
        return is_second_version or bool({"label_annotations", _STATE} & names)
    has_ids = "instance_id" in names and bool({"user", "user_id"} & names)
    return has_ids and any(re.search(r":::|\w\.\w", name) for name in names)


def read(source: Source, options: ReadOptions) -> Part:
    shared = source.together[0].shared
    if "rated" not in shared:
        shared["rated"] = _rated([one for one in source.together if recognises(one)] or [source])
    answers, folder = [], Path(source.name).resolve().parent.name
    for row, record, schemas in _records(source):
        item = cell(record.get("instance_id", record.get("id")))
        # Version 1 keeps each annotator's own file in a folder of their name.
        user = record.get("user_id") or record.get("user") or folder
        fields = {"text": record["displayed_text"]} if "displayed_text" in record else {}
        skip = "control question" if _CONTROL_PAGE.search(item) else ""
        questions = {} if skip else dict(schemas)
        for name, marks in questions.items():
            if isinstance(marks, dict):
                questions[name] = _ratings(marks) if name in shared["rated"] else _chosen(marks)
        if _is_a_machine(record) and not options.include_machines:
            skip = f"a machine's answer, which {option('include_machines', True)} counts"
        answers.append(Answer(row, item, user, questions, fields, skip))
    return from_answers(source, "potato", answers, options)


def _records(source: Source) -> Iterator[tuple[int, Record, dict[str, Any]]]:
    """Each person's record of an item, with its row and its marks by schema."""
    for row, record in source.rows().items():
        if source.grid is not None:
            yield row, record, _schemas_in_columns(record)
        elif _STATE not in record:
            yield row, record, record.get("label_annotations") or record.get("labels") or {}
        else:
            for item, marks in record[_STATE].items():
                schemas: dict[str, Record] = {}
                for label, value in marks:
                    schemas.setdefault(label["schema"], {})[label["name"]] = value
                yield row, {**record, "instance_id": item}, schemas


def _is_a_machine(record: Record) -> bool:
    origin = record.get("annotator_origin") or record.get("annotator_origin.kind")
    kind = cell(origin.get("kind") if isinstance(origin, dict) else origin)
    return bool(kind) and "human" not in kind.lower()


def _schemas_in_columns(record: Record) -> dict[str, Any]:
    schemas: dict[str, Record] = {}
    for name, value in record.items():
        schema, separator, choice = name.partition(":::" if ":::" in name else ".")
        if separator and schema not in {"span_annotation", "annotator_origin"}:
            schemas.setdefault(schema, {})[choice] = value
    return schemas


def _rated(sources: Iterable[Source]) -> set[str]:
    """The schemas, such as multirate, in which each key is a question and its value the answer.

    A ticked choice always has the same value, or one that just says it is ticked. One person may
    give the same rating throughout, so this is settled over all the files.
    """
    values: dict[tuple[str, str], set[str]] = {}
    for _, _, schemas in chain.from_iterable(map(_records, sources)):
        for schema, marks in schemas.items():
            for name, value in marks.items() if isinstance(marks, dict) else ():
                if name not in _VALUED and _is_class(name):
                    values.setdefault((schema, name), set()).add(cell(value).strip().lower())
    ticks = {"", "true", "false", "on"}
    return {own for (own, name), seen in values.items() if len(seen - ticks - {name.lower()}) > 1}


def _chosen(marks: Record) -> list[str] | None:
    chosen = [
        cell(value) if name in _VALUED else name.removeprefix("scale_")
        for name, value in marks.items()
        if _is_class(name) and cell(value).strip()
        # A choice may itself be called "false".
        if cell(value).lower() != "false" or name.lower() == "false"
    ]
    return chosen or None


def _ratings(marks: Record) -> Record:
    return {name: value for name, value in marks.items() if not name.startswith("_")}


def _is_class(name: str) -> bool:
    """Potato's own notes, such as `_room`, start with an underscore."""
    return name not in _NOT_CLASSES and not name.startswith("_")
