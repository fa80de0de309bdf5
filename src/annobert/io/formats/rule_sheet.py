"""The sheet that `annobert find` writes, once people have filled in its column for each rule."""

import pandas as pd

from annobert.data.cells import key
from annobert.data.labels import BLANK, blank_rule, label_key, yes_or_no
from annobert.data.per_question import rules_for
from annobert.data.rules import FOUND_FOR, SHEET_COLUMNS
from annobert.errors import AnnoBERTError, option, quoted
from annobert.io.detection.columns import Columns
from annobert.io.detection.part import UNNAMED, Part, rows_by_role, with_answers
from annobert.io.read_options import ReadOptions
from annobert.io.sources.source import Source


def recognises(source: Source) -> bool:
    return {FOUND_FOR, "text"} <= source.fields


def read(source: Source, options: ReadOptions) -> Part:
    table = source.table
    own = {key(name): name for name in table if key(name) in map(key, SHEET_COLUMNS)}
    columns = Columns(source.name, table)
    columns.take_named(annotator=options.annotator or own.get("annotator"))
    # A rule may be called "context" or "split", so other roles are taken only if they are named.
    columns.take_named(**{role: getattr(options, role) for role in ("context", "gold", "split")})
    columns.take_named(text="text")
    answers = {name: table[name].str.strip() for name in columns.free if name not in own.values()}
    if not any(cells.ne("").any() for cells in answers.values()):
        raise AnnoBERTError(
            f"{source.name} has no answers yet. Write yes or no in each rule's column."
        )
    for name, cells in answers.items():
        label_map = rules_for(options.label_map, name, list(answers))
        if (blank := blank_rule(label_map, cells.unique())) is None:
            _refuse_ticks_alone(source.name, name, cells)
        else:  # A row with no tick at all would otherwise be left out as unanswered.
            answers[name] = cells.replace("", blank)
    rows = rows_by_role(columns, leave=answers)
    if "annotator" not in rows:
        rows["annotator"] = UNNAMED
    return with_answers(Part(source, "rule_sheet", rows, dict(columns.taken)), answers)


def _refuse_ticks_alone(file: str, name: str, cells: pd.Series) -> None:
    """Gaps between marks that are all alike may mean no, or that those texts were skipped."""
    is_filled = cells.ne("").to_numpy()
    marks = set(map(label_key, cells[is_filled].unique()))
    if len(marks) != 1 or yes_or_no(mark := marks.pop()) == "no":
        return
    if not is_filled[: is_filled.nonzero()[0][-1]].all():
        raise AnnoBERTError(
            f"In {file}, {quoted(name)} has only {quoted(mark)} and empty cells. If an empty cell "
            f"means no, use {option('label_map', f'{mark}=yes,{BLANK}=no')}. Otherwise write no "
            "for some texts that keep to the rule."
        )
