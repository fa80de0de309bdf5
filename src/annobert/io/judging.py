"""Judging a reading by its result, whatever the columns are called."""

from collections.abc import Iterator

import pandas as pd

from annobert.data.dataset import Dataset, each_question
from annobert.errors import listed, quoted
from annobert.io import names
from annobert.io.detection.columns import DATA, ROWS_TO_TELL, Columns
from annobert.io.detection.part import DETAIL, LAYOUTS, Part
from annobert.io.doubt import Doubt, Way

_VOTES_TO_TELL = 20
_JSON = ('{"', "{'", "[{", '["', "['")
# The role whose column is in doubt, what is wrong, and a way to try besides other columns.
Fault = tuple[str, str, Way]


def faults(data: Dataset, parts: list[Part]) -> Iterator[Doubt]:
    """Each has other columns to try, and the option by which a user can insist."""
    for part in [one for one in parts if one.has_votes and not one.joins_a_log][:1]:
        roles = {role: name for one in (*parts, part) for role, name in one.columns.items()}
        # A tool's own structure vouches for its texts and its people.
        is_table = part.format in LAYOUTS
        of_table = (*_of_a_table(data, roles), *_of_the_rest(data, part)) if is_table else ()
        for role, problem, way in (*of_table, *_of_classes(data)):
            columns = Columns(part.source.name, part.source.table)
            columns.take_named(text=roles.get("text"), doubted=roles.get(role))
            suits = columns.is_prose if role == "text" else columns.is_closed
            others = [{role: name} for name in columns.free if role not in way and suits(name)]
            as_read: Way = {"questions": data.questions} if "questions" in roles else {}
            as_read = {role: roles[role]} if role in roles else as_read or {"format": part.format}
            if role == "context":  # To pool them is to say that the text alone is the item.
                as_read = dict.fromkeys(("text", "item"), roles["text"])
            problem = f"{part.source.name}: as it would be read, {problem}."
            yield Doubt(problem, [way, *others[:4]], as_read)


def _of_a_table(data: Dataset, roles: dict[str, str]) -> Iterator[Fault]:
    texts, people, who = data.items["text"].head(500), data.annotators, roles.get("annotator")
    is_code = texts.str.fullmatch(rf"[!-~]*\d[!-~]*|{DATA}").mean() > 0.9
    if is_code and names.key(roles.get("text", "")) != "text":
        yield "text", f"the texts are codes or data, such as {listed(texts, 3)}", {}
    first = max(each_question(data), key=lambda one: len(one.votes))
    if who and len(people) > max(0.9 * len(first.votes), _VOTES_TO_TELL):
        yield "annotator", "hardly anybody votes twice", {"annotator_from": "none"}
    swapped: Way = {"question_column": who} if who else {"questions": people} if people else {}
    if who and people[1:] and all(names.is_category(one) and one[-1].isalpha() for one in people):
        yield "annotator", f"the annotators are {listed(people)}", swapped
    if len(asked := data.questions) > 1 and all(map(names.is_person, asked)):
        yield "label", f"the questions are {listed(asked)}", {"annotator_columns": asked}
    for role, named in (("label", asked), ("annotator", people)):
        if any(name.startswith(_JSON) for name in named):
            yield role, f"JSON is taken for names, as in {listed(named, 3)}", {}
    for one in each_question(data):
        several = one.votes["item"].value_counts().gt(1).sum()
        if one.classes[2:] and one.items["tied"].sum() >= max(ROWS_TO_TELL, 0.95 * several):
            yield "label", "every item is tied", swapped
    if "annotators" in roles and people[1:] and (apart := _with_own_classes(first.votes)):
        yield "label", f"nobody else ever gives the labels of {listed(apart)}", {}
    for role, reason in (("item", "no text"), ("annotator", "no annotator")):
        lost = data.left_out["reason"].eq(reason).sum()
        if role in roles and lost > max(len(first.votes), ROWS_TO_TELL):
            yield role, f"{lost:,} votes have {reason}", {"annotator_from": "none"}


def _with_own_classes(votes: pd.DataFrame) -> list[str]:
    """People who answer one question choose among the same classes."""
    counts = votes.value_counts(["annotator", "label"]).unstack(fill_value=0)
    shared = counts.loc[:, counts.gt(0).sum() > 1]
    return counts.index[counts.sum(axis=1).ge(ROWS_TO_TELL) & shared.sum(axis=1).eq(0)].tolist()


def _of_the_rest(data: Dataset, part: Part) -> Iterator[Fault]:
    """A column that was not used may hold the votes, or half of what was judged."""
    columns, rows = Columns("", part.rows), len(part.rows)
    is_one_each = len(data.votes) <= len(data.items) * len(data.questions)
    is_copied = data.left_out["reason"].eq("repeat").sum() > len(data.votes)
    is_by_text = "text" in part.columns and not {"item", "context"} & part.columns.keys()
    subject = "text" if "text" in part.rows else "item"
    for column in (column for column in part.rows if column.startswith(DETAIL)):
        if names.is_bookkeeping(name := column.removeprefix(DETAIL)) or names.is_remark(name):
            continue
        may_hold_votes = is_one_each and names.key(name) in names.LABELS
        if may_hold_votes and columns.mostly(column, r"[\[{].*,.*"):
            yield "label", f"the lists in {quoted(name)} are not used", {"format": "lists"}
        if not (is_copied or is_by_text) or columns.determines(subject, column, slack=1.1):
            continue
        if is_copied and columns.is_closed(column):
            yield "label", f"most votes are copies, and {quoted(name)} is not used", {"label": name}
        # Unlike a person's reason, it is the same in several votes. Unlike a class, it is varied.
        subjects = len(columns.distinct(subject))
        is_varied = len(columns.distinct(column)) > subjects / 10 + ROWS_TO_TELL
        is_shared = columns.repeats(subject, column) >= rows / 2
        is_filled = (columns.codes(column) >= 0).all()
        if is_by_text and is_varied and is_shared and is_filled and columns.is_prose(column):
            yield "context", f"votes beside different {quoted(name)} are pooled", {"context": name}


def _of_classes(data: Dataset) -> Iterator[Fault]:
    for one in each_question(data):
        classes, most = one.classes, max(_VOTES_TO_TELL, len(one.votes) / 2)
        is_data = any(name.startswith(_JSON) for name in classes)
        are_names = 2 * sum(map(names.is_person, classes)) > max(len(classes), 2)
        if is_data or are_names or (len(classes) > most and len(one.votes) and not one.ordered):
            yield "label", f"the classes are {listed(classes, 4)}", {}
