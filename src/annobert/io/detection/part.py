"""A Part: what a format makes of one Source, in the columns that all formats share."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import pandas as pd

from annobert.io import names
from annobert.io.detection.columns import Columns
from annobert.io.read_options import ReadOptions
from annobert.io.sources.source import Source

LAYOUTS = ("long", "wide", "slots", "lists", "survey", "counts")
ROLES = (
    *("item", "text", "context", "annotator", "question", "label", "gold", "split", "group"),
    *("time", "skip", "is_positive", "overrules"),
)
# These hold "true" or "false": whether a stored decision flags its text, and goes against the
# model. In an inbox, the second is CORRECTION for one that did not come from a queue.
IS_POSITIVE, OVERRULES = ROLES[-2:]
CORRECTION = "correction"
# A row that has this in a column called "role" is a machine's vote.
MACHINE = "machine"
# Marks each question's answers, in a part that has a column for each in place of `label`.
ANSWER = "answer:"
# The annotator of a row that is a vote, although nobody is named for it.
UNNAMED = "(anonymous)"
# Marks the columns that have no role, which stay with the item for `evaluate(by=...)`.
DETAIL = "detail:"
_EARLIER_TURNS = frozenset({"prev", "previous", "agent", "assistant", "system", "bot"})


@dataclass
class Part:
    """One row for each possible vote, or each text in a file without votes.

    `rows` is indexed by the row number in the source, and has those of ROLES that the source
    does. `skip` is the reason why a row is no vote, and `time` orders one person's repeats.
    """

    source: Source
    format: str
    rows: pd.DataFrame
    columns: dict[str, str]
    # Answers that were not read, by column or question. Other unused columns are in `rows`.
    unread: tuple[str, ...] = ()
    # Whether each choice that can be ticked is a question, even if the user does not say so.
    ticks_are_questions: bool = False

    @property
    def joins_a_log(self) -> bool:
        """annobert wrote it, and its votes join those of any other file, whatever their shape."""
        return self.format in ("feedback", "inbox", "machine_votes")

    @property
    def has_votes(self) -> bool:
        return "label" in self.rows

    @property
    def is_answered(self) -> bool:
        return "questions" in self.columns or bool(self.rows["label"].ne("").any())


def find_item_roles(columns: Columns, options: ReadOptions) -> None:
    """Take the columns that describe an item: its text, context, gold and split."""
    named = {role: getattr(options, role) for role in ("text", "context", "gold", "split")}
    named["group"] = options.groups if isinstance(options.groups, str) else None
    columns.take_named(**named)
    for role in ("context", "gold", "split", "group"):
        if named[role] is None and role not in columns.taken:
            columns.take_one(role, columns.usual(role))
    if options.text is None and "text" not in columns.taken and not _take_dialogue(columns):
        columns.take_one("text", columns.texts())


def _take_dialogue(columns: Columns) -> bool:
    """Of a dialogue's turns in columns, the user's last is judged, and the rest are its context."""
    judged = [name for name in columns.free if names.key(name) == "user"]
    earlier = [n for n in columns.free if _EARLIER_TURNS.intersection(names.words(n))]
    earlier = [name for name in earlier if columns.is_prose(name) or not columns.is_closed(name)]
    earlier = [name for name in earlier if not names.is_bookkeeping(name)]
    if columns.usual("text") or len(judged) != 1 or not earlier:
        return False
    # People say little to a bot, but unlike their ids it is varied and often has spaces.
    said = columns.values(judged[0])
    is_talk = not columns.is_closed(judged[0]) and 2 * sum(" " in one for one in said) > len(said)
    if not (is_talk or columns.is_prose(judged[0])):
        return False
    columns.taken["text"] = judged[0]
    if "context" not in columns.taken:
        first, *rest = (columns.table[name].str.strip() for name in earlier)
        columns.taken["context"] = joined = " + ".join(earlier)
        turns = first.str.cat(rest, sep="\n") if rest else first
        columns.table = columns.table.drop(columns=earlier).assign(**{joined: turns})
    return True


def rows_by_role(columns: Columns, leave: Collection[str] = ()) -> pd.DataFrame:
    """The table under the shared column names, without the columns in `leave`."""
    table = columns.table
    roles = {role: table[column].array for role, column in columns.taken.items()}
    details = {DETAIL + name: table[name].array for name in columns.free if name not in leave}
    return pd.DataFrame(roles | details, index=table.index)


def with_answers(part: Part, answers: Mapping[str, pd.Series]) -> Part:
    """Give the part these questions' answers, each in the order of its rows."""
    part.rows = part.rows.assign(label="", **{ANSWER + q: own.array for q, own in answers.items()})
    part.columns = part.columns | {"questions": ", ".join(answers)}
    return part
