"""A Part: what a format makes of one Source, in the columns that all formats share."""

from dataclasses import dataclass

import pandas as pd

from annobert.io.detection import names
from annobert.io.detection.columns import Columns
from annobert.io.read_options import ReadOptions
from annobert.io.sources.source import Source

ROLES = ("item", "text", "context", "annotator", "label", "gold", "split", "group", "time", "skip")
# Marks the columns that have no role, which stay with the item for `evaluate(by=...)`.
DETAIL = "detail:"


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

    @property
    def has_votes(self) -> bool:
        return "label" in self.rows


def find_item_roles(columns: Columns, options: ReadOptions) -> None:
    """Take the columns that describe an item: its text, context, gold and split."""
    named = {role: getattr(options, role) for role in ("text", "context", "gold", "split")}
    named["group"] = options.groups if isinstance(options.groups, str) else None
    columns.take_named(**named)
    for role in ("context", "gold", "split", "group"):
        if named[role] is None:
            columns.take_one(role, columns.usual(role))
    if options.text is None:
        columns.take_one("text", columns.texts())


def find_item_id(columns: Columns, options: ReadOptions) -> None:
    if "item" in columns.taken:
        return
    candidates = columns.usual("item")
    text = columns.taken.get("text")
    if text and len(candidates) > 1:
        # A thread's or a template's id is shared by different texts.
        candidates = [c for c in candidates if columns.determines(c, text)][:1]
    if text and "annotator" in columns.taken:
        candidates = [c for c in candidates if not _numbers_rows(columns, c, text)]
    columns.take_one("item", candidates)


def _numbers_rows(columns: Columns, column: str, text: str) -> bool:
    """A bare `id` that never repeats, while the texts do, is the vote's and not the text's."""
    table = columns.table
    is_bare = names.key(column) in names.USUAL["item"][-1]
    return is_bare and table[column].is_unique and table[text].duplicated().mean() > 0.1


def rows_by_role(columns: Columns, leave: tuple[str, ...] = ()) -> pd.DataFrame:
    """The table under the shared column names, without the columns in `leave`."""
    table = columns.table
    roles = {role: table[column].array for role, column in columns.taken.items()}
    details = {DETAIL + name: table[name].array for name in columns.free if name not in leave}
    return pd.DataFrame(roles | details, index=table.index)
