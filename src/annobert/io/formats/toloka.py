"""Toloka's assignments file."""

import pandas as pd

from annobert.io.detection.part import Part
from annobert.io.detection.tool_answers import column, from_tables, prefixed, reasons
from annobert.io.read_options import ReadOptions
from annobert.io.sources.source import Source

_COUNTED = ["", "approved", "accepted", "submitted"]


def recognises(source: Source) -> bool:
    kinds = {name.partition(":")[0].upper() for name in source.fields if ":" in name}
    return {"OUTPUT", "ASSIGNMENT"} <= kinds


def read(source: Source, options: ReadOptions) -> Part:
    table = source.table
    status = column(table, "ASSIGNMENT:status").str.lower()
    # A requester marks work with "-" before uploading the file again.
    status = status.mask(column(table, "ACCEPT:verdict").eq("-"), "rejected")
    has_answer_key = prefixed(table, "GOLDEN:").map(str.strip).ne("").any(axis=1)
    # assignment_id is a page of tasks, and not an item.
    about = pd.DataFrame({"item": column(table, "ASSIGNMENT:task_id")})
    about["annotator"] = column(table, "ASSIGNMENT:worker_id", "ASSIGNMENT:user_id")
    about["skip"] = reasons((~status.isin(_COUNTED), status), (has_answer_key, "control question"))
    about["time"] = column(table, "ASSIGNMENT:submitted", "ASSIGNMENT:started")
    questions, fields = prefixed(table, "OUTPUT:"), prefixed(table, "INPUT:")
    return from_tables(source, "toloka", options, (about, questions, fields))
