"""Judging a reading by its result, whatever the columns are called."""

from collections.abc import Iterator

from annobert.data.dataset import Dataset, each_question
from annobert.errors import listed, quoted
from annobert.io import names
from annobert.io.detection.columns import DATA, ROWS_TO_TELL, Columns
from annobert.io.detection.part import LAYOUTS, Part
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
        of_table = _of_a_table(data, roles) if part.format in LAYOUTS else ()
        for role, problem, way in (*of_table, *_of_classes(data)):
            columns = Columns(part.source.name, part.source.table)
            suits = columns.is_prose if role == "text" else columns.is_closed
            others = [{role: n} for n in columns.free if n != roles.get(role) and suits(n)]
            as_read: Way = {"questions": data.questions} if "questions" in roles else {}
            as_read = {role: roles[role]} if role in roles else as_read or {"format": part.format}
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
    unused = [n for n in data.files[0].unused_columns if names.key(n) in names.LABELS]
    for name in unused if len(first.votes) <= len(first.items) else ():
        if name in data.items and data.items[name].str.match(r"[\[{].*,").mean() > 0.5:
            yield "label", f"the lists in {quoted(name)} are not used", {"format": "lists"}
    for role, reason in (("item", "no text"), ("annotator", "no annotator")):
        lost = data.left_out["reason"].eq(reason).sum()
        if role in roles and lost > max(len(first.votes), ROWS_TO_TELL):
            yield role, f"{lost:,} votes have {reason}", {"annotator_from": "none"}


def _of_classes(data: Dataset) -> Iterator[Fault]:
    for one in each_question(data):
        classes, most = one.classes, max(_VOTES_TO_TELL, len(one.votes) / 2)
        is_data = any(name.startswith(_JSON) for name in classes)
        are_names = 2 * sum(map(names.is_person, classes)) > max(len(classes), 2)
        if is_data or are_names or (len(classes) > most and len(one.votes) and not one.ordered):
            yield "label", f"the classes are {listed(classes, 4)}", {}
