"""What tools' exports have in common: people's answers to questions about an item's fields."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple

import pandas as pd

from annobert.data.cells import cell, find_column
from annobert.errors import listed, unknown
from annobert.io import names
from annobert.io.detection.columns import Columns
from annobert.io.detection.part import Part, find_item_roles, rows_by_role, with_answers
from annobert.io.doubt import Doubt
from annobert.io.read_options import ReadOptions
from annobert.io.sources.source import Source, flat_table

# For each row: its annotator and skip, and perhaps item and time; its answers; its item's fields.
Tables = tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]


class Answer(NamedTuple):
    """One person's work on one item. A question's value is a label or a list of ticked choices."""

    row: int
    item: Any
    annotator: Any
    questions: Mapping[str, Any]
    fields: Mapping[str, Any]
    skip: str = ""
    time: Any = ""


def from_answers(
    source: Source, format: str, answers: Sequence[Answer], options: ReadOptions
) -> Part:
    """For exports of records."""
    rows, roles = [answer.row for answer in answers], ("item", "annotator", "skip", "time")
    about = {role: [cell(getattr(answer, role)) for answer in answers] for role in roles}
    questions = flat_table((answer.questions for answer in answers), rows)
    fields = flat_table((answer.fields for answer in answers), rows)
    tables = pd.DataFrame(about, index=rows, dtype=str), questions, fields
    return from_tables(source, format, options, tables)


def from_tables(source: Source, format: str, options: ReadOptions, tables: Tables) -> Part:
    """For exports of rows."""
    about, questions, fields = tables
    columns = Columns(source.name, _with_named(source, fields, options))
    columns.take_named(item=options.item, annotator=options.annotator)
    find_item_roles(columns, options)
    if "text" not in columns.taken and options.text is None:
        free = [name for name in columns.free if not names.is_bookkeeping(name)]
        columns.take_one("text", [n for n in free if " " in "".join(columns.values(n))])
    rows = rows_by_role(columns)
    for role in about:
        if role not in rows and (role == "annotator" or about[role].ne("").any()):
            rows[role] = about[role].array
    counted = questions[about["skip"].eq("").to_numpy()]
    chosen = _choose_questions(source, counted, options)
    unread = tuple(n for n in questions if n not in chosen and counted[n].str.strip().ne("").any())
    if options.questions and chosen:
        part = Part(source, format, rows, columns.taken, unread)
        return with_answers(part, {name: questions[name] for name in chosen})
    rows["label"] = questions[chosen[0]].array if chosen else ""
    roles = columns.taken | ({"label": chosen[0]} if chosen else {})
    return Part(source, format, rows, roles, unread)


def _with_named(source: Source, fields: pd.DataFrame, options: ReadOptions) -> pd.DataFrame:
    """Add the columns that the user named as the file does, such as `Input.text` or `WorkerId`."""
    # Where a record holds several answers, its own columns do not tell them apart.
    if not fields.index.is_unique:
        return fields
    for name in options.named_columns:
        is_question = name in (options.label, *options.named_questions)
        is_missing = not is_question and not Columns(source.name, fields).resolve(name)
        if is_missing and (found := Columns(source.name, source.table).resolve(name)):
            fields = fields.drop(columns=_unprefixed(found), errors="ignore")
            fields = fields.assign(**{found: source.table[found]})
    return fields


def _unprefixed(name: str) -> str:
    return re.sub(r"^[^.:]*[.:]", "", name)


def _choose_questions(source: Source, questions: pd.DataFrame, options: ReadOptions) -> list[str]:
    columns = Columns(source.name, questions)
    answered = [name for name in questions if questions[name].str.strip().ne("").any()]
    if not answered:
        return []
    closed = [name for name in answered if not columns.is_free_text(name)] or answered
    if options.questions:
        # A name that is no question's may be a choice's. Assembly sorts that out.
        named = [question_meant(name, questions) for name in options.named_questions]
        found = [name for name in named if name]
        return found if named and all(named) else list(dict.fromkeys([*closed, *found]))
    if options.label is not None:
        if question := question_meant(options.label, questions):
            return [question]
        raise unknown(f"question in {source.name}:", options.label, answered)
    if len(closed) > 1:
        ways = [{"questions": "all"}, *({"label": name} for name in closed[:3])]
        raise Doubt(f"{source.name} holds several questions: {listed(closed, 20)}.", ways)
    return closed


def question_meant(wanted: str, questions: Iterable[str]) -> str | None:
    """A question may be named as the file does, as in `Answer.tone` or `Answer.tone.label`."""
    bare = _unprefixed(wanted)
    spellings = filter(None, (wanted, bare, re.sub(r"\.labels?$", "", bare)))
    return next(filter(None, (find_column(one, questions) for one in spellings)), None)


def prefixed(table: pd.DataFrame, prefix: str) -> pd.DataFrame:
    """The columns whose names start with `prefix`, without it."""
    found = {n: n[len(prefix) :] for n in table if n.casefold().startswith(prefix.casefold())}
    return table[list(found)].rename(columns=found)


def column(table: pd.DataFrame, *candidates: str) -> pd.Series:
    """The first of these columns that exists, whatever its case, or else blanks."""
    by_name = {name.casefold(): name for name in table}
    found = next((by_name[c.casefold()] for c in candidates if c.casefold() in by_name), None)
    return pd.Series("", table.index, dtype=str) if found is None else table[found].str.strip()


def is_true(values: pd.Series) -> pd.Series:
    return values.str.lower().isin(["true", "t", "1", "yes"])


def reasons(*rules: tuple[pd.Series, str | pd.Series]) -> pd.Series:
    """For each row, the reason of the first rule that applies, or ""."""
    return pd.Series("", rules[0][0].index, dtype=str).case_when(list(rules))


def decoded(text: str, *starts: str) -> Any:
    """What a cell holds, if it is JSON that starts in one of these ways, or else its text."""
    try:
        return json.loads(text) if text.startswith(starts) else text
    except (ValueError, RecursionError):
        return text


def person(value: Any) -> str:
    """An annotator who is given by an id, or by an object that describes them."""
    if isinstance(value, dict):
        value = value.get("email") or value.get("username") or value.get("id")
    return cell(value)


def split_by_variation(
    source: Source, table: pd.DataFrame, about: pd.DataFrame, options: ReadOptions, *asked: str
) -> Tables:
    """The questions and the item's own fields, where an export does not mark which is which.

    A column that varies within an item is a question. Where none with classes does, any might be.
    """
    columns = Columns(source.name, table)
    # A spreadsheet may turn a space into a no-break one, in one copy of a text.
    varies = table.apply(single_spaced).groupby(about["item"]).nunique().gt(1).any()
    named = {*asked, *map(columns.resolve, (options.label, *options.named_questions))}
    questions = [name for name in table if name in named or varies[name]]
    if not any(columns.is_closed(n) and not names.is_bookkeeping(n) for n in questions):
        rest = Columns(source.name, table.drop(columns=questions))
        find_item_roles(rest, options)
        questions += [n for n in rest.free if rest.is_closed(n) and not names.is_bookkeeping(n)]
    return about, table[questions], table.drop(columns=questions)


def single_spaced(texts: pd.Series) -> pd.Series:
    return texts.str.replace("[\\s\u00a0]+", " ", regex=True).str.strip().str.normalize("NFC")


def gather_ticks(questions: pd.DataFrame) -> pd.DataFrame:
    """Columns such as `tone.rude`, which hold true or false, as one list of the choices ticked."""
    boxes: dict[str, dict[str, str]] = {}
    for name in questions:
        question, dot, choice = name.rpartition(".")
        filled = set(questions[name].str.lower()) - {""}
        if dot and filled and filled <= {"true", "false"}:
            boxes.setdefault(question, {})[choice] = name
    # Controls with a name each, as radio buttons may have, are one question together.
    lone = {q: next(iter(boxes.pop(q).items())) for q in list(boxes) if len(boxes[q]) == 1}
    values = [value for value, _ in lone.values()]
    for question, (value, name) in lone.items():
        # A box with no value of its own is "on", and its name is the choice.
        choice = question if value == "on" or values.count(value) > 1 else value
        if len(lone) > 1:
            boxes.setdefault("ticked", {})[choice] = name
        else:  # To leave the only box empty is a vote too.
            labels = {"true": choice, "false": f"not_{choice}", "": ""}
            answers = questions[name].str.lower().map(labels)
            questions = questions.drop(columns=name).assign(**{question: answers})
    for question, names_by_choice in boxes.items():
        cells = questions[list(names_by_choice.values())]
        ticks = cells.apply(is_true).to_numpy()
        lists = [cell(list(compress(names_by_choice, row))) for row in ticks]
        answers = pd.Series(lists, cells.index, dtype=str).where(cells.ne("").any(axis=1), "")
        questions = questions.drop(columns=cells.columns).assign(**{question: answers})
    return questions
