"""Label Studio's CSV, TSV and JSON-MIN exports: a row for each annotation."""

import pandas as pd

from annobert.data.cells import cell
from annobert.io.detection import tool_answers as tools
from annobert.io.detection.part import Part
from annobert.io.detection.tool_answers import column, decoded, person, reasons
from annobert.io.formats.labelstudio import choices_in
from annobert.io.read_options import ReadOptions
from annobert.io.sources.source import Source, flat_table

_OWN = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"}


def recognises(source: Source) -> bool:
    is_timed = bool({"lead_time", "updated_at"} & source.fields)
    return is_timed and {"annotation_id", "annotator", "id"} <= source.fields


def read(source: Source, options: ReadOptions) -> Part:
    table = _table(source)
    about = pd.DataFrame({"item": column(table, "id"), "time": column(table, "updated_at")})
    about["annotator"] = column(table, "annotator").map(lambda one: person(decoded(one, "{")))
    about["skip"] = reasons((column(table, "annotation_id") == "", "not annotated"))
    rest = table[[name for name in table if name not in _OWN and name != "history"]]
    rest = rest.apply(lambda cells: cells.map({one: _answer(one) for one in cells.unique()}))
    tables = tools.split_by_variation(source, rest, about, options)
    return tools.from_tables(source, "labelstudio_csv", options, tables)


def _table(source: Source) -> pd.DataFrame:
    """JSON-MIN as the CSV would have it, with objects left in their cells."""
    if source.grid is not None:
        return source.grid
    records = ({name: cell(v) for name, v in record.items()} for record in source.records.values())
    return flat_table(records, source.records)


def _answer(text: str) -> str:
    """One choice is a bare string, and anything else is JSON."""
    value = decoded(text, "{", "[{")
    listed = value if isinstance(value, list) else [value]
    results = [one for one in listed if isinstance(one, dict)]
    # Only choices come as a bare object. Any other is the task's own data.
    if not results or (isinstance(value, dict) and choices_in(value) is None):
        return text
    choices = [choice for one in results if "start" not in one for choice in choices_in(one) or []]
    return cell(choices) if choices else ""
