"""Mechanical Turk's batch results."""

import json
import re

import pandas as pd

from annobert.errors import AnnoBERTError
from annobert.io.detection.part import Part
from annobert.io.detection.tool_answers import column, from_tables, gather_ticks, prefixed, reasons
from annobert.io.read_options import ReadOptions
from annobert.io.sources.source import Record, Source, flat_table


def recognises(source: Source) -> bool:
    names = {name.casefold() for name in source.fields}
    return "workerid" in names and any(name.startswith("answer.") for name in names)


def read(source: Source, options: ReadOptions) -> Part:
    table = source.table
    # A requester marks work in the Reject column before uploading the file again.
    is_rejected = column(table, "AssignmentStatus").str.lower().eq("rejected")
    about = pd.DataFrame(
        {
            "item": column(table, "HITId"),
            "annotator": column(table, "WorkerId"),
            "skip": reasons((is_rejected | column(table, "Reject").ne(""), "rejected")),
            # pandas does not know "PST", and the zone does not change the order.
            "time": column(table, "SubmitTime").str.replace(r" P[SD]T ", " ", regex=True),
        }
    )
    questions = prefixed(table, "Answer.")
    if "taskAnswers" in questions:
        forms = [_form(source, row, text) for row, text in questions["taskAnswers"].items()]
        questions = flat_table(forms, table.index)
    questions = gather_ticks(questions.rename(columns=lambda name: re.sub(r"\.labels?$", "", name)))
    fields = prefixed(table, "Input.")
    return from_tables(source, "mturk", options, about=about, questions=questions, fields=fields)


def _form(source: Source, row: int, text: str) -> Record:
    try:
        return json.loads(text)[0] if text.strip() else {}
    except (ValueError, RecursionError) as error:
        raise AnnoBERTError(
            f"{source.place(row)}: Answer.taskAnswers is not JSON. Download the results again."
        ) from error
