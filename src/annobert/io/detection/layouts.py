"""Plain tables: long (a row for each vote), wide (a column for each annotator), or texts."""

from annobert.errors import AnnoBERTError, option, quoted
from annobert.io import names
from annobert.io.detection import by_rater, counts, wide
from annobert.io.detection.answer_columns import find_answers, find_question_column
from annobert.io.detection.columns import Columns, missing_column
from annobert.io.detection.name_kinds import is_about_the_text
from annobert.io.detection.part import (
    DETAIL,
    UNNAMED,
    Part,
    find_item_id,
    find_item_roles,
    find_time,
    rows_by_role,
    with_answers,
)
from annobert.io.read_options import ReadOptions
from annobert.io.sources.source import Source

LAYOUTS = ("long", "wide")
_AUTHORS = names.USUAL["annotator"][-1]


def read_table(source: Source, options: ReadOptions) -> Part:
    columns = _with_item_roles(source, options)
    if _may_be_wide(columns, options) and (grid := by_rater.find_grid(columns, options)):
        find_item_id(columns, options)
        return by_rater.read_grid(source, columns, grid)
    if annotator_columns := _wide_columns(columns, options):
        find_item_id(columns, options)
        find_question_column(columns, options)
        return wide.read_wide(source, columns, annotator_columns, options)

    if options.annotator is None and not options.counts:
        columns.take_one("annotator", _annotator_candidates(columns))
    find_item_id(columns, options)
    if "annotator" not in columns.taken:
        return _read_texts(source, columns)
    if part := _read_long(source, columns, options):
        return part
    # The people in a file of texts may well be their authors.
    if "text" in columns.taken and names.key(columns.taken["annotator"]) in _AUTHORS:
        del columns.taken["annotator"]
        return _read_texts(source, columns)
    raise missing_column(source.name, "label", columns.table.columns, options.label)


def read_without_ids(texts: Part, options: ReadOptions) -> Part:
    """A file of texts again, once it is known that no other file holds the votes on them."""
    source, columns = texts.source, _with_item_roles(texts.source, options)
    find_item_id(columns, options)
    if options.counts:
        named = wide.named_columns(columns, options.counts, "counts")
        return counts.as_votes(texts, columns, named) if named else texts
    if not (options.questions or options.label):
        if counted := counts.find_count_columns(columns):
            return counts.as_votes(texts, columns, counted)
        if "gold" in columns.taken and options.annotator_from != "file":
            return texts
    part = _read_long(source, columns, options)
    if part is None:
        return texts
    if options.annotator_from == "column":
        _refuse_unknown_voters(columns, part)
    part.rows["annotator"] = UNNAMED
    return part


def _with_item_roles(source: Source, options: ReadOptions) -> Columns:
    columns = Columns(source.name, source.table)
    columns.take_named(
        annotator=options.annotator,
        label=options.label,
        item=options.item,
        question=options.question_column,
    )
    find_item_roles(columns, options)
    return columns


def _read_long(source: Source, columns: Columns, options: ReadOptions) -> Part | None:
    find_question_column(columns, options)
    answers = find_answers(columns, options)
    if not answers and "label" not in columns.taken:
        return None
    rows = rows_by_role(columns, leave=[name for one in answers.values() for name in one.columns])
    part = Part(source, "long", rows, dict(columns.taken))
    if time := find_time(columns, options):
        part.rows["time"], part.columns["time"] = columns.table[time], time
    return with_answers(part, {q: one.cells for q, one in answers.items()}) if answers else part


def _may_be_wide(columns: Columns, options: ReadOptions) -> bool:
    is_told = options.annotator or options.annotator_columns or options.counts
    is_long = options.format == "long" or "label" in columns.taken or columns.usual("annotator")
    named = any(columns.resolve(name) for name in options.named_questions)
    return not (is_told or is_long or named)


def _wide_columns(columns: Columns, options: ReadOptions) -> list[str]:
    if options.annotator_columns is not None:
        return wide.named_columns(columns, options.annotator_columns)
    if options.format == "wide":
        found = wide.find_columns(columns)
        if not found:
            raise missing_column(columns.file, "annotator_columns", columns.table.columns)
        return found
    if options.format == "long" or options.annotator or options.label or options.counts:
        return []
    has_question_column = any(names.key(name) == "question" for name in columns.table)
    people = columns.usual("annotator")
    if (people and columns.usual("label")) or (options.questions and not has_question_column):
        return []
    found = wide.find_columns(columns, only_by_name=bool(people))
    if len(found) < 2:
        return []
    wide.refuse_doubtful_people(columns, found)
    return found


def _annotator_candidates(columns: Columns) -> list[str]:
    found = columns.usual("annotator") or [
        name
        for name in columns.free
        if names.PEOPLE & set(names.words(name))
        and not names.is_remark(name)
        and not names.ATTRIBUTES & set(names.words(name))
    ]
    # An id and a name for the same people are one reading.
    alike = (columns.determines(found[0], c) and columns.determines(c, found[0]) for c in found[1:])
    return found[:1] if all(alike) else found


def _refuse_unknown_voters(columns: Columns, part: Part) -> None:
    """Where texts repeat, a column that tells the repeats apart probably says who voted."""
    keys = [columns.taken[role] for role in ("item", "text", "question") if role in columns.taken]
    table = columns.table
    repeats = table.duplicated(keys).sum() if keys else 0
    for name in columns.free if repeats >= max(len(table) / 5, 1) else ():
        is_unused = DETAIL + name in part.rows and name != part.columns.get("time")
        is_few = 1 < table[name].nunique() <= max(len(table) / 2, 2)
        tells_apart = table.duplicated([*keys, name]).sum() <= repeats / 10
        if is_unused and is_few and tells_apart and not is_about_the_text(name):
            raise AnnoBERTError(
                f"{columns.file} has several rows for each text, and no column that is known to "
                f"say who voted. If {quoted(name)} does, use {option('annotator', name)}. If the "
                f"votes have no ids, use {option('annotator_from', 'none')}."
            )


def _read_texts(source: Source, columns: Columns) -> Part:
    """Beside a file of votes, a label that nobody is named for is the item's gold."""
    if "label" not in columns.taken and "gold" not in columns.taken:
        columns.take_one("label", [n for n in columns.usual("label") if columns.is_categorical(n)])
    roles = dict(columns.taken)
    if "label" in columns.taken:
        columns.taken.setdefault("gold", columns.taken.pop("label"))
    return Part(source, "texts", rows_by_role(columns), roles)
