"""Finding the columns of a plain table that hold the answers: to one question, or to several."""

import re
from typing import NamedTuple

import pandas as pd

from annobert.errors import AnnoBERTError, listed, option
from annobert.io import names
from annobert.io.detection.columns import Columns, missing_column
from annobert.io.detection.name_kinds import (
    is_about_the_text,
    is_category,
    is_named_for_a_voter,
    is_person,
    is_summary,
)
from annobert.io.read_options import ReadOptions

# With fewer rows than this, two raters could disagree on every text by chance.
_ROWS_TO_TELL = 8
# The share of rows with one tick, from which columns that never have two are one question.
_ONE_HOT_SHARE = 0.9


class Answers(NamedTuple):
    cells: pd.Series
    # The table's columns that they came from.
    columns: list[str]


def find_answers(columns: Columns, options: ReadOptions) -> dict[str, Answers]:
    """By question. It is empty if one column holds them all, which is then taken as the label."""
    if "label" in columns.taken:
        return {}
    offered = _offered(columns)
    wanted = options.named_questions or ([options.label] if options.label else [])
    found = [_named(columns, offered, name) for name in wanted]
    if found and all(found):
        return {name: answers for one in found for name, answers in one.items()}
    if any(found):
        raise missing_column(columns.file, "questions", columns.table, wanted[found.index({})])

    usual = columns.usual("label")
    usual = [name for name in usual if columns.is_categorical(name)] or usual
    likely = {name: one for name, one in offered.items() if _is_likely(columns, name, one)}
    if options.wants_all_questions and "question" not in columns.taken and likely:
        return likely
    varied = [name for name, one in offered.items() if one.cells[one.cells != ""].nunique() > 1]
    candidates = usual or varied or list(offered)
    if len(candidates) > 1:
        is_plain = all(_sounds_like_a_question(name, one) for name, one in likely.items())
        if likely and is_plain and not usual and not wanted:
            return likely
        several = list(likely) if len(likely) > 1 and not usual else candidates
        raise AnnoBERTError(
            f"{columns.file}: the label could be any of {listed(candidates, 20)}. Read several "
            f"as questions with {option('questions', several)}, or choose one, as in "
            f"{option('label', candidates[0])}."
        )
    if candidates and candidates[0] not in columns.table:
        return {candidates[0]: offered[candidates[0]]}
    columns.take_one("label", candidates)
    return {}


def _offered(columns: Columns) -> dict[str, Answers]:
    """Every column that could hold answers, with each set of one-hot columns as one question."""
    free = [n for n in columns.free if columns.is_categorical(n) and not is_summary(n)]
    free = [name for name in free if not names.is_remark(name)]
    sets = {members[0]: (name, members) for name, members in one_hot_sets(columns, free).items()}
    in_sets = {member for _, members in sets.values() for member in members}
    offered = {}
    for column in free:
        if column in sets:
            name, members = sets[column]
            offered[name] = Answers(_ticked(columns, members), members)
        elif column not in in_sets:
            offered[column] = Answers(columns.table[column], [column])
    return offered


def one_hot_sets(columns: Columns, candidates: list[str]) -> dict[str, list[str]]:
    """Yes/no columns of which a row ticks just one, by what their names start with."""
    binary = [name for name in candidates if columns.is_binary(name)]
    by_start: dict[str, list[str]] = {}
    for name in binary:
        by_start.setdefault(_start_and_rest(name)[0], []).append(name)

    def is_one_hot(members: list[str]) -> bool:
        if len(members) < 2 or len(columns.table) < _ROWS_TO_TELL:
            return False
        if len(members) == 2 and all(map(is_person, members)):  # Two raters who always differ.
            return False
        ticks = sum(columns.is_yes(name).to_numpy(int) for name in members)
        is_answered = columns.table[members].ne("").any(axis=1).to_numpy()
        ticks = pd.Series(ticks)[is_answered]
        least = _ONE_HOT_SHARE if all(_start_and_rest(name)[0] for name in members) else 1
        return ticks.max() == 1 and ticks.mean() >= (least if len(members) > 2 else 1)

    found = {start: members for start, members in by_start.items() if is_one_hot(members)}
    found = found or ({"": binary} if is_one_hot(binary) else {})
    return {start or "label": members for start, members in found.items()}


def _start_and_rest(name: str) -> tuple[str, str]:
    match = re.fullmatch(r"(.+?)[.:=](.+)", name) or re.fullmatch(r"(.+?)_(.+)", name)
    return (match[1], match[2]) if match else ("", name)


def _ticked(columns: Columns, members: list[str]) -> pd.Series:
    is_prefixed = len({_start_and_rest(name)[0] for name in members}) == 1
    classes = [_start_and_rest(name)[1] if is_prefixed else name for name in members]
    blank = pd.Series("", columns.table.index, dtype=str)
    return blank.case_when(list(zip(map(columns.is_yes, members), classes, strict=True)))


def _named(columns: Columns, offered: dict[str, Answers], name: str) -> dict[str, Answers]:
    """A column, a set of one-hot columns, or all the columns that start with `name.`."""
    if column := columns.resolve(name):
        return {column: Answers(columns.table[column], [column])}
    wanted = names.key(name)
    exact = {own: one for own, one in offered.items() if names.key(own) == wanted}
    starting = {o: one for o, one in offered.items() if names.key(_start_and_rest(o)[0]) == wanted}
    return exact or starting


def _is_likely(columns: Columns, name: str, answers: Answers) -> bool:
    """Whether it is a judgement, and not a fact about the text or about the annotator."""
    who, text = columns.taken.get("annotator"), columns.taken.get("text")
    if len(answers.columns) > 1:
        return True
    if is_about_the_text(name) or (
        who and names.is_attribute(name) and columns.determines(who, name)
    ):
        return False
    if _sounds_like_a_question(name, answers) or not (who and text):
        return True
    return not columns.determines(text, name) or columns.determines(text, who)


def _sounds_like_a_question(name: str, answers: Answers) -> bool:
    is_grouped = len(answers.columns) > 1 or bool(re.search(r"\w\.\w", name))
    return is_grouped or is_category(name) or is_named_for_a_voter(name)


def find_question_column(columns: Columns, options: ReadOptions) -> None:
    """A column such as `question`, whose few values each go with many texts."""
    text = columns.taken.get("text") or columns.taken.get("item")
    if options.question_column is not None or text is None:
        return
    pairs = [name for name in (text, columns.taken.get("annotator")) if name]
    repeats = columns.table.duplicated(pairs).sum()

    def names_questions(name: str) -> bool:
        if not columns.is_categorical(name) or columns.values(name).nunique() < 2:
            return False
        if columns.table.duplicated([*pairs, name]).sum() < repeats / 2:
            return True
        is_asked_for = names.key(name) == "question" or bool(options.questions)
        return is_asked_for and not columns.determines(name, text) and not columns.is_prose(name)

    usual = [name for name in columns.free if names.key(name) in names.QUESTION_COLUMNS]
    columns.take_one("question", [name for name in usual if names_questions(name)][:1])
