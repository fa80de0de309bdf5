"""Appen's (CrowdFlower's, Figure Eight's) reports, as CSV or JSON Lines."""

import pandas as pd

from annobert.errors import AnnoBERTError
from annobert.io.detection import tool_answers as tools
from annobert.io.detection.part import UNNAMED, Part
from annobert.io.detection.tool_answers import Answer, column, is_true, reasons
from annobert.io.read_options import ReadOptions
from annobert.io.sources.source import Source

_ANSWER_KEYS = ("_gold", "_gold_reason")


def recognises(source: Source) -> bool:
    if "_unit_id" in source.fields:
        return True
    results = (record.get("results") for record in source.records.values())
    return any(isinstance(one, dict) and "judgments" in one for one in results)


def read(source: Source, options: ReadOptions) -> Part:
    if "results" in source.fields and source.grid is None:
        return tools.from_answers(source, "appen", _judgments(source), options)
    table = source.table
    if "_worker_id" not in table:
        return _aggregated(source, options)
    is_control, is_rejected = is_true(column(table, "_golden")), is_true(column(table, "_tainted"))
    about = pd.DataFrame({"item": table["_unit_id"], "annotator": table["_worker_id"]})
    about["skip"] = reasons((is_control, "control question"), (is_rejected, "rejected"))
    about["time"] = _month_first(column(table, "_created_at"))
    own = [name for name in table if name.startswith("_") or name.endswith(_ANSWER_KEYS)]
    # `orig_x` is what was uploaded under the name of the column `x`. Without one it is a field.
    own += [name for name in table if name.startswith("orig_") and name[5:] in table]
    keyed = [name for name in table if f"{name}_gold" in table]
    tables = tools.split_by_variation(source, table.drop(columns=own), about, options, *keyed)
    return tools.from_tables(source, "appen", options, tables)


def _judgments(source: Source) -> list[Answer]:
    answers = []
    for row, unit in source.records.items():
        own = [name for name in unit["data"] if name[:1] == "_" or name.endswith(_ANSWER_KEYS)]
        fields = {name: value for name, value in unit["data"].items() if name not in own}
        for one in unit["results"].get("judgments") or [{}]:
            is_rejected = one.get("tainted") or one.get("rejected")
            skip = "control question" if one.get("golden") else "rejected" if is_rejected else ""
            who, said, time = one.get("worker_id"), one.get("data") or {}, one.get("created_at")
            answers.append(Answer(row, unit.get("id"), who, said, fields, skip, time))
    return answers


def _month_first(times: pd.Series) -> pd.Series:
    """Appen's own order, unless a spreadsheet has rewritten the dates."""
    parsed = pd.to_datetime(times, format="%m/%d/%Y %H:%M:%S", errors="coerce")
    is_own = parsed.notna().eq(times != "").all()
    return parsed.astype(str).where(times != "", "") if is_own else times


def _aggregated(source: Source, options: ReadOptions) -> Part:
    """The aggregated report has each question's winning answer, and its confidence."""
    table = source.table
    asked = [name for name in table if f"{name}:confidence" in table]
    if not asked:
        raise AnnoBERTError(
            f"{source.name} has neither _worker_id, as Appen's full report does, nor a column "
            "ending in :confidence, as its aggregated report does. Download the full report."
        )
    about = pd.DataFrame({"item": column(table, "_unit_id"), "annotator": UNNAMED, "skip": ""})
    own = [n for n in table if n.startswith("_") or n.endswith((":confidence", *_ANSWER_KEYS))]
    fields = table.drop(columns=[*own, *asked])
    options = options.model_copy(update={"label": options.label or options.gold, "gold": None})
    part = tools.from_tables(source, "appen", options, (about, table[asked], fields))
    if "label" in part.columns:
        part.rows = part.rows.drop(columns=["annotator", "gold"], errors="ignore")
        part.rows = part.rows.rename(columns={"label": "gold"})
        part.columns["gold"] = part.columns["label"]
    return part
