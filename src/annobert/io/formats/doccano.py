"""doccano's export: a file for each annotator or, from old versions, one that names them."""

from collections.abc import Iterator
from typing import Any

from annobert.data.cells import cell
from annobert.errors import AnnoBERTError, option
from annobert.io import names
from annobert.io.detection.columns import Columns
from annobert.io.detection.part import Part
from annobert.io.detection.tool_answers import Answer, from_answers
from annobert.io.read_options import ReadOptions
from annobert.io.sources.source import Record, Source

_LABELS = ("label", "labels", "cats")
_OWN = {"id", "doc_id", "data", "username", "Comments", "entities", "annotation_approver"}
_OWN |= {"annotations", *_LABELS}


def recognises(source: Source) -> bool:
    fields = source.fields
    if {"annotation_approver", "annotations"} <= fields:
        return True
    if source.grid is None and {"doc_id", "labels", "username"} <= fields:
        return True
    is_shaped = "id" in fields and bool(fields.intersection(_LABELS))
    if not is_shaped or not {"Comments", "data"} & fields:
        return False
    columns = Columns(source.name, source.table)
    if "Comments" in fields:
        is_listed = all(one.startswith("[") for one in columns.values("Comments"))
        is_own = bool({"text", "data"} & fields) or is_listed
    else:
        is_own = "data" in source.table and "text" not in fields
    return is_own and all(_is_author(columns, name) for name in columns.usual("annotator"))


def _is_author(columns: Columns, name: str) -> bool:
    """Whether a column such as `username` was imported with the texts, as doccano allows.

    Otherwise it says who voted, in files that someone has joined.
    """
    is_vague = names.key(name.rpartition(".")[2]) in names.USUAL["annotator"][-1]
    return is_vague and columns.table["id"].is_unique and columns.table[name].nunique() > 1


def read(source: Source, options: ReadOptions) -> Part:
    is_named_inside = "annotations" in source.fields or {"doc_id", "username"} <= source.fields
    if source.stem == "all" and not is_named_inside:
        raise AnnoBERTError(
            f"{source.name} is a doccano export that does not say who voted: the project shares "
            "annotations across users. Turn that off so that each user gets a file. To use "
            f"these labels as agreed ones, add {option('format', 'long')} and "
            f"{option('gold', 'label')}."
        )
    answers = [one for row, own in source.rows().items() for one in _answers(source, row, own)]
    return from_answers(source, "doccano", answers, options)


def _answers(source: Source, row: int, record: Record) -> Iterator[Answer]:
    fields = {name: value for name, value in record.items() if name not in _OWN}
    if "data" in record:
        fields.setdefault("text", record["data"])
    item = record.get("id", record.get("doc_id"))
    by_user: dict[str, list[Any]] = {}
    if "annotations" in record:
        for one in record["annotations"] or []:
            if "start_offset" in one:
                continue
            user = cell(one.get("user_name") or one.get("user"))
            by_user.setdefault(user, []).append(one.get("label_name") or one.get("label"))
    else:
        labels = next((record[name] for name in _LABELS if name in record), None) or []
        labels = labels.split("#") if isinstance(labels, str) else labels
        # A label with offsets marks a span, and is no class.
        classes = [x for x in labels if isinstance(x, str)]
        by_user[("doc_id" in record and record.get("username")) or source.stem] = classes
    for user, chosen in by_user.items() or [("", [])]:
        yield Answer(row, item, user, {"label": chosen}, fields, "" if chosen else "not annotated")
