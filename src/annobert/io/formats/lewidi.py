"""The Learning With Disagreements shared tasks' JSON, of 2023 and 2025."""

from typing import Any

from annobert.data.cells import cell
from annobert.errors import AnnoBERTError
from annobert.io.detection.part import Part
from annobert.io.detection.tool_answers import Answer, decoded, from_answers
from annobert.io.read_options import ReadOptions
from annobert.io.sources.source import Record, Source

# In a text of named parts, the one that was judged. Otherwise it is the last.
_JUDGED = ("user", "reply", "statement")


def recognises(source: Source) -> bool:
    return source.grid is None and {"annotators", "annotations", "text"} <= source.fields


def read(source: Source, options: ReadOptions) -> Part:
    answers = []
    for row, record in source.records.items():
        other = record.get("other_info") or {}
        fields = {name: value for name, value in other.items() if isinstance(value, str)}
        fields |= text_and_context(record["text"])
        fields |= {name: record[name] for name in ("hard_label", "split", "lang") if name in record}
        votes = _votes(record, source.place(row))
        groups = _entries(fields.pop("annotators group", ""))
        for name in groups:
            fields.pop(name, None)
        for at, (annotator, label) in enumerate(votes or [("", "")]):
            group = {"annotator_group": groups[at]} if at < len(groups) else {}
            item = source.keys.get(row, record.get("id", ""))
            answers.append(Answer(row, item, annotator, {"annotations": label}, fields | group))
    part = from_answers(source, "lewidi", answers, options)
    # VariErrNLI lets an annotator give several labels, and scores each as a question.
    soft = (record.get("soft_label") for record in source.records.values())
    part.ticks_are_questions = any(
        isinstance(one, dict) and any(isinstance(own, dict) for own in one.values()) for one in soft
    )
    return part


def _entries(value: Any) -> list[Any]:
    if isinstance(value, str):
        return [entry.strip() for entry in value.split(",")] if value else []
    return list(value or [])


def _votes(record: Record, place: str) -> list[tuple[str, Any]]:
    labels = record["annotations"]
    if isinstance(labels, dict):
        return list(labels.items())
    annotators, labels = _entries(record["annotators"]), _entries(labels)
    if len(annotators) != len(labels):
        raise AnnoBERTError(
            f"{place} lists {len(annotators)} annotators and {len(labels)} annotations. "
            "They must pair up."
        )
    return list(zip(annotators, labels, strict=True))


def text_and_context(text: Any) -> dict[str, str]:
    parts = decoded(text, '{"') if isinstance(text, str) else text
    if not isinstance(parts, dict) or not parts:
        return {"text": text}
    judged = next((name for name in _JUDGED if name in parts), list(parts)[-1])
    earlier = [cell(value) for name, value in parts.items() if name != judged]
    return {"text": parts[judged], "context": "\n".join(earlier)}


def texts(source: Source) -> dict[str, list[str]]:
    parts = [text_and_context(record["text"]) for record in source.records.values()]
    roles = ("text", "context") if any("context" in one for one in parts) else ("text",)
    return {role: [cell(one.get(role)) for one in parts] for role in roles}
