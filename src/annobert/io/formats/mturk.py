"""Mechanical Turk's batch results."""

import re

import pandas as pd

from annobert.errors import AnnoBERTError
from annobert.io.detection import tool_answers as tools
from annobert.io.detection.part import Part
from annobert.io.detection.tool_answers import column, gather_ticks, prefixed, reasons
from annobert.io.read_options import ReadOptions
from annobert.io.sources.source import Record, Source, flat_table


def recognises(source: Source) -> bool:
    names = {name.casefold() for name in source.fields}
    return "workerid" in names and any(name.startswith("answer.") for name in names)


def read(source: Source, options: ReadOptions) -> Part:
    table = source.table
    # A requester marks work in the Reject column before uploading the file again.
    is_rejected = column(table, "AssignmentStatus").str.lower().eq("rejected")
    about = pd.DataFrame({"item": column(table, "HITId"), "annotator": column(table, "WorkerId")})
    about["skip"] = reasons((is_rejected | column(table, "Reject").ne(""), "rejected"))
    # pandas does not know "PST", and the zone does not change the order.
    about["time"] = column(table, "SubmitTime").str.replace(r" P[SD]T ", " ", regex=True)
    questions = prefixed(table, "Answer.")
    if "taskAnswers" in questions:
        forms = [_form(source, row, text) for row, text in questions["taskAnswers"].items()]
        questions = flat_table(forms, table.index)
    questions = gather_ticks(questions.rename(columns=lambda name: re.sub(r"\.labels?$", "", name)))
    tables = _by_slot(about, questions, prefixed(table, "Input."))
    return tools.from_tables(source, "mturk", options, tables)


def _form(source: Source, row: int, text: str) -> Record:
    if isinstance(forms := tools.decoded(text.strip() or "[{}]", "["), str):
        raise AnnoBERTError(
            f"{source.place(row)}: Answer.taskAnswers is not JSON. Download the results again."
        )
    return forms[0]


def _by_slot(about: pd.DataFrame, questions: pd.DataFrame, fields: pd.DataFrame) -> tools.Tables:
    """Where a HIT shows several texts, as text_1 with mood_1, a row for each."""
    asked, shown = _slots(questions), _slots(fields)
    slots = [slot for slot in shown if slot in asked]
    if len(slots) < 2:
        return about, questions, fields

    def stacked(table: pd.DataFrame, numbered: dict[int, dict[str, str]]) -> pd.DataFrame:
        shared = table.drop(columns=[n for slot in slots for n in numbered[slot]])
        own = (table[list(numbered[slot])].rename(columns=numbered[slot]) for slot in slots)
        return pd.concat(shared.assign(**one) for one in own).fillna("")

    # What is asked once of the whole HIT is about none of its texts.
    whole = [n for n in questions if not any(n in asked[slot] for slot in slots)]
    about = pd.concat(about.assign(item=about["item"] + f":{slot}") for slot in slots)
    questions, fields = stacked(questions, asked), stacked(fields, shown)
    fields = fields.assign(**{f"{name} (whole HIT)": questions[name].array for name in whole})
    return about, questions.drop(columns=whole), fields


def _slots(table: pd.DataFrame) -> dict[int, dict[str, str]]:
    """For each number in the columns' names, those columns with their names less the number."""
    slots: dict[int, dict[str, str]] = {}
    for name in table:
        if match := re.fullmatch(r"(.*?)[_ -]?(\d{1,4})(\D*)", name):
            rest = (match[1] + match[3]).strip("_ -")
            slots.setdefault(int(match[2]), {})[name] = rest or "label"
    return slots
