"""Label Studio's JSON export: tasks, each with its annotations."""

from typing import Any

from annobert.data.cells import cell
from annobert.io.detection.part import Part
from annobert.io.detection.tool_answers import Answer, from_answers, person
from annobert.io.read_options import ReadOptions
from annobert.io.sources.source import Record, Source

_CLASS_TAGS = ("choices", "rating", "number", "taxonomy")
# The last actions after which a result is not the annotator's own judgement of the task.
_NO_VOTES = {
    "skipped": "skipped",
    "rejected": "rejected",
    "fixed_and_accepted": "changed by a reviewer",
    "prediction": "model suggestion",
    "propagated_annotation": "copied from another task",
}


def recognises(source: Source) -> bool:
    has_work = bool({"annotations", "completions"} & source.fields)
    return has_work and any(isinstance(task.get("data"), dict) for task in source.records.values())


def read(source: Source, options: ReadOptions) -> Part:
    answers = []
    for row, task in source.records.items():
        annotations = task.get("annotations") or task.get("completions") or []
        item, fields = task.get("id"), task["data"]
        if not annotations:
            skip = "only a draft" if task.get("drafts") else "not annotated"
            answers.append(Answer(row, item, "", {}, fields, skip))
        for one in annotations:
            time = one.get("updated_at") or one.get("created_at")
            annotator = person(one.get("completed_by"))
            answers.append(Answer(row, item, annotator, _questions(one), fields, _skip(one), time))
    return from_answers(source, "labelstudio", answers, options)


def _skip(annotation: Record) -> str:
    if annotation.get("was_cancelled") or annotation.get("skipped"):
        return "skipped"
    if annotation.get("last_action"):
        return _NO_VOTES.get(annotation["last_action"], "")
    # "Create Annotations From Predictions" names a user, who spent no time on the task.
    if annotation.get("parent_prediction") and annotation.get("lead_time") is None:
        return "model suggestion"
    reviews = sorted(annotation.get("reviews") or [], key=lambda r: cell(r.get("created_at")))
    return "rejected" if reviews and reviews[-1].get("accepted") is False else ""


def _questions(annotation: Record) -> dict[str, Any]:
    questions: dict[str, Any] = {}
    for result in annotation.get("result") or []:
        value = result.get("value") or {}
        # A choice with offsets is about a span of the text, not the whole.
        if "start" not in value and (choices := choices_in(value)) is not None:
            questions.setdefault(result.get("from_name", "label"), []).extend(choices)
    return questions


def choices_in(value: Record) -> list[str] | None:
    """What a tag's value holds, with a taxonomy's path as `a > b`. None if it is no class."""
    tag = next((tag for tag in _CLASS_TAGS if tag in value), None)
    if tag is None:
        return None
    chosen = value[tag] if isinstance(value[tag], list) else [value[tag]]
    return [" > ".join(map(cell, one)) if isinstance(one, list) else cell(one) for one in chosen]
