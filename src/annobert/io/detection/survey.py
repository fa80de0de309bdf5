"""Surveys: a row for each respondent, and a column for each question about each text."""

import re
from collections import Counter

from annobert.errors import quoted
from annobert.io import names
from annobert.io.detection.columns import Columns
from annobert.io.detection.reshaping import MADE, Slots, stacked
from annobert.io.doubt import Doubt
from annobert.io.read_options import ReadOptions

# Qualtrics puts dashes between a title's parts, and Google Forms puts a grid's row in brackets.
_BETWEEN = re.compile(r" - | \[|\]$|(?<=[:?.!\"”)]) (?![-\[] ?)")
_RESPONDENTS = ("responseid", "respondentid", "emailaddress", "email", "name", "yourname")
_ROW = f"{MADE}row"


def from_survey(columns: Columns, options: ReadOptions) -> Columns | None:
    titles = [name for name in columns.free if re.search(r" |[^\x00-\u0dff]{4}", name)]
    slots = _slots(columns, list(filter(columns.is_closed, titles))) if titles[1:] else {}
    if len(slots) < 2:
        return None
    prose = [name for name in columns.texts() if (columns.codes(name) >= 0).mean() > 0.7]
    has_text = any(names.key(n) in names.KNOWN and not names.is_remark(n) for n in prose)
    has_text |= bool({"text", "item"} & columns.taken.keys() or (prose and len(slots) < 4))
    # Titles that are nothing but texts must read as sentences, and not as columns' names.
    least = 15 if all("label" in own for own in slots.values()) else 8
    is_terse = sum(len(text.encode()) for text in slots) < least * len(slots)
    if options.format is None and (has_text or is_terse):
        return None
    if options.format is None and prose:
        ways = [{"text": prose[0]}, {"format": "survey"}]
        problem = f"{columns.file}: the texts could be in the header, or in a column."
        raise Doubt(problem, ways[::-1] if len(slots) > 7 or columns.resolve("timestamp") else ways)
    found = [*filter(None, map(columns.resolve, _RESPONDENTS)), *columns.usual("annotator")]
    found = [n for n in found if len(columns.distinct(n)) > 0.9 * len(columns.table)]
    if columns.taken.setdefault("annotator", [*found, _ROW][0]) == _ROW:
        columns.table = columns.table.assign(**{_ROW: "row " + columns.table.index.astype(str)})
    result = stacked(columns, slots, "text", options)
    # Rows that share a value, and never a text, may be one person's responses to several blocks.
    rest = [n for n in result.free if n not in result.per_vote and not names.is_attribute(n)]
    rest = [n for n in rest if len(result.distinct(n)) <= 0.75 * len(columns.table)]
    shared = list(filter(result.tells_apart, rest))
    if shared and not options.annotator and options.annotator_from == "column":
        problem = f"{columns.file}: rows with the same {quoted(shared[0])} may be one person's."
        ways = [{"annotator": name} for name in (*shared[:3], *found[:1])]
        raise Doubt(problem, [*ways, {"annotator_from": "none"}])
    return result


def _slots(columns: Columns, titles: list[str]) -> Slots:
    """The parts of a title that many others share are its question, and the rest is its text."""
    parts = {title: [part for part in _BETWEEN.split(title) if part] for title in titles}
    shared = Counter(part for own in parts.values() for part in set(own))
    found: dict[str, tuple[str, str]] = {}
    for title, own in parts.items():
        counts = [shared[part] for part in own]
        rare = [part for part in own if 2 * shared[part] <= min(counts) + max(counts)]
        start, end = title.index(rare[0]), title.rindex(rare[-1]) + len(rare[-1])
        around = (wording.strip(" -[]:") for wording in (title[:start], title[end:]))
        found[title] = (title[start:end], " - ".join(filter(None, around)))
    asked = Counter(question for _, question in found.values())
    worded = {title: one for title, one in found.items() if one[1] and asked[one[1]] > 1}
    # Where titles share no wording, those that are answered alike are texts, and the rest are not.
    family = [*columns.families(titles), []][0]
    if 2 * len(worded.keys() & set(family)) < len(family):
        worded = {title: (title, "label") for title in family}
    slots: Slots = {}
    for title, (text, question) in worded.items():
        text = re.sub(r'^(?:\d+[.)] )?(?:["“](.*)["”]|(.*))$', r"\1\2", text)
        slots.setdefault(text, {})[question] = title
    return slots
