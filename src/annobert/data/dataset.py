"""The Dataset: texts, and who gave each which label."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from annobert.arrays import Bools, Ints


@dataclass(frozen=True)
class FileReading:
    """How one file was read."""

    name: str
    format: str
    columns: dict[str, str]
    unit: str
    rows: int
    rows_kept: int
    votes: int


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Texts and votes, as `annobert.read` returns them.

    items: item, text, gold, split and tied, then context and the data's other columns if any.
    votes: item, annotator and label, with at most one row for an item and an annotator.
    left_out: file, row, item, annotator and reason, for whatever did not become a vote.
    """

    items: pd.DataFrame
    votes: pd.DataFrame
    classes: tuple[str, ...]
    positive: str | None
    ordered: bool
    has_splits: bool
    groups: dict[str, list[str]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    left_out: pd.DataFrame = field(default_factory=pd.DataFrame)
    files: tuple[FileReading, ...] = ()
    label_map: dict[str, str] = field(default_factory=dict)
    # The data's own gold by item, so that a later label map can tell it from a majority.
    stated_gold: pd.Series = field(default_factory=lambda: pd.Series(dtype=str))

    def __repr__(self) -> str:
        return (
            f"<Dataset: {len(self.items):,} items, {len(self.votes):,} votes, "
            f"{len(self.annotators):,} annotators, classes {list(self.classes)}>"
        )

    @property
    def annotators(self) -> list[str]:
        return sorted(self.votes["annotator"].unique())

    def subset(self, keep: Bools | pd.Series) -> Self:
        """The items where `keep` is true, with their votes. The classes stay as they are."""
        items = self.items[np.asarray(keep, dtype=bool)].reset_index(drop=True)
        votes = self.votes[positions(self.votes["item"], items["item"]) >= 0]
        return replace(self, items=items, votes=votes.reset_index(drop=True))

    def without_context(self) -> Self:
        return replace(self, items=self.items.drop(columns="context", errors="ignore"))


def positions(values: pd.Series, among: object) -> Ints:
    """Where each value stands among unique others, or -1."""
    return pd.Index(among, dtype=str).get_indexer(pd.Index(values, dtype=str))


def contexts_of(items: pd.DataFrame) -> list[str]:
    return items["context"].tolist() if "context" in items else [""] * len(items)
