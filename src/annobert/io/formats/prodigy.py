"""Prodigy's `db-out`: choice tasks, yes/no tasks, and reviews of either."""

from collections.abc import Iterator
from typing import Any

from annobert.data.cells import cell
from annobert.data.labels import number
from annobert.io.detection.part import Part
from annobert.io.detection.tool_answers import Answer, from_answers
from annobert.io.read_options import ReadOptions
from annobert.io.sources.source import Record, Source

_OWN = {"answer", "accept", "options", "label", "config", "flagged", "spans", "tokens", "score"}
_OWN |= {"versions", "sessions", "view_id", "priority", "html", "user_input"}
_SPAN_VIEWS = {"dep", "relations", "ner", "spans", "pos"}


def recognises(source: Source) -> bool:
    return source.grid is None and {"_input_hash", "answer"} <= source.fields


def read(source: Source, options: ReadOptions) -> Part:
    # A label over choices names the question if one text has several. Else it came with the text.
    tasks = source.records
    asked = {(t.get("_input_hash"), cell(t.get("label"))) for t in tasks.values() if _is_choice(t)}
    by_label = len(asked) > len({item for item, _ in asked})
    answers = [one for row, task in tasks.items() for one in _answers(row, task, by_label)]
    return from_answers(source, "prodigy", answers, options)


def _answers(row: int, task: Record, by_label: bool) -> Iterator[Answer]:
    fields = {name: v for name, v in task.items() if name not in _OWN and name[:1] != "_"}
    item = task.get("_input_hash")
    # A review holds the votes that it compared, under the reviewer's own.
    for version in task.get("versions") or []:
        for session in version.get("sessions") or []:
            yield Answer(row, item, session, _questions(version, by_label), fields, _skip(version))
    annotator = task.get("_annotator_id") or task.get("_session_id")
    questions = _questions(task, by_label)
    yield Answer(row, item, annotator, questions, fields, _skip(task), task.get("_timestamp"))


def _skip(task: Record) -> str:
    if task.get("answer") not in ("accept", "reject"):
        return "skipped"
    # A review keeps the interface that it reviews in `view_id`.
    view = cell(task.get("view_id", task.get("_view_id")))
    if view.removesuffix("_manual") in _SPAN_VIEWS and not _is_choice(task):
        return "marks spans, not a class"
    return "rejected" if task["answer"] == "reject" and _is_choice(task) else ""


def _is_choice(task: Record) -> bool:
    return "options" in task or "accept" in task


def _questions(task: Record, by_label: bool) -> dict[str, Any]:
    label = cell(task.get("label"))
    if _is_choice(task):
        wording = {cell(one.get("id")): one.get("text") for one in task.get("options") or []}
        chosen = [cell(one) for one in task.get("accept") or []]
        chosen = [one if number(one) is None else wording.get(one) or one for one in chosen]
        return {label if by_label and label else "accept": chosen}
    if not label:
        return {"answer": task.get("answer")}
    # Each label that was put to the annotators is a question of its own.
    return {label: label if task.get("answer") == "accept" else f"not_{label}"}
