"""The Dataset: texts, and who gave each which label."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from html import escape
from typing import Self

import numpy as np
import pandas as pd

from annobert.data.labels import find_question
from annobert.errors import AnnoBERTError, counted, in_command, listed, option
from annobert.support.arrays import Bools, Ints

# The annotator of a vote that nobody is named for.
ANONYMOUS = ""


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
    unused_columns: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Texts and votes, as `annobert.read` returns them.

    With several questions, `data["insult"]` is the Dataset of one. The whole then has no classes
    or gold of its own, and its votes have a `question` column.

    Attributes:
        items: item, text, gold, split and tied, then context and the data's other columns if any.
        votes: item, annotator and label. An annotator votes once on an item, and is "" in data
            that does not say who voted.
        machine_votes: The same for the `machines`, whose votes are in no gold or agreement.
        left_out: file, row, item, annotator and reason, for whatever did not become a vote.
        attributes: A row for each annotator, by id, and a column for each attribute such as age.

    Example:
        >>> data = annobert.read("votes.csv")
        >>> data.classes, data.positive
        (('fine', 'rude'), 'rude')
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
    attributes: pd.DataFrame = field(default_factory=pd.DataFrame)
    # Each item's latest vote, by item. It is missing where the dates leave that in doubt.
    latest_votes: pd.Series = field(default_factory=lambda: pd.Series(dtype=str))
    # Items whose latest vote overturns the others, and those of them that moderators corrected.
    overturned: frozenset[str] = frozenset()
    corrected: frozenset[str] = frozenset()
    # Items on which moderators overruled the model, whose gold a new model must give.
    overruled: frozenset[str] = frozenset()
    # Whether the question is a moderator's decision to keep or remove.
    is_decision: bool = False
    machines: tuple[str, ...] = ()
    machine_votes: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=["item", "annotator", "label"], dtype=str)
    )
    # The name of its one question, or else a Dataset for each of several.
    question: str = "label"
    by_question: "tuple[Dataset, ...]" = ()

    __iter__ = None  # Otherwise Python would try data[0], data[1] and so on.

    def __repr__(self) -> str:
        about = (
            f"questions {self.questions}" if self.by_question else f"classes {list(self.classes)}"
        )
        return (
            f"<Dataset: {len(self.items):,} items, {len(self.votes):,} votes, "
            f"{counted(len(self.annotators), 'annotator')}, {about}>"
        )

    def _repr_html_(self) -> str:
        rows = [
            (
                one.question,
                ", ".join(one.classes),
                one.positive or "",
                len(one.items),
                len(one.votes),
            )
            for one in each_question(self)
        ]
        questions = pd.DataFrame(
            rows, columns=["question", "classes", "positive", "items", "votes"]
        )
        first = self.items.head().assign(text=self.items["text"].head().str[:200])
        tables = (table.to_html(index=False, na_rep="") for table in (questions, first))
        return f"<p>{escape(repr(self)[1:-1])}</p>{''.join(tables)}"

    def __getitem__(self, question: str) -> "Dataset":
        return each_question(self)[find_question(question, self.questions)]

    @property
    def questions(self) -> list[str]:
        """The names of its questions."""
        return [one.question for one in each_question(self)]

    @property
    def annotators(self) -> list[str]:
        """The ids of those who voted, sorted."""
        return sorted(set(self.votes["annotator"].unique()) - {ANONYMOUS})

    def subset(self, keep: Bools | pd.Series) -> Self:
        """Take some of the items, with their votes. The classes stay as they are.

        Args:
            keep: True or false for each row of `items`.

        Returns:
            A new Dataset.

        Example:
            >>> data.subset(data.items["split"] == "test").items["split"].unique().tolist()
            ['test']
        """
        items = self.items[np.asarray(keep, dtype=bool)].reset_index(drop=True)
        votes = self.votes[positions(self.votes["item"], items["item"]) >= 0]
        machines = self.machine_votes[positions(self.machine_votes["item"], items["item"]) >= 0]
        by_question = tuple(
            one.subset(positions(one.items["item"], items["item"]) >= 0) for one in self.by_question
        )
        return replace(
            self,
            items=items,
            votes=votes.reset_index(drop=True),
            machine_votes=machines,
            by_question=by_question,
        )

    def without_context(self) -> Self:
        """Drop what came before each text.

        Returns:
            A new Dataset.

        Example:
            >>> "context" in data.without_context().items
            False
        """
        return replace(
            self,
            items=self.items.drop(columns="context", errors="ignore"),
            by_question=tuple(one.without_context() for one in self.by_question),
        )


def each_question(data: Dataset) -> tuple[Dataset, ...]:
    return data.by_question or (data,)


def with_questions(data: Dataset, questions: Sequence[Dataset]) -> Dataset:
    """The data with these in place of its questions, less the items that none of them has."""
    if len(questions) == 1:
        return questions[0]
    ids = pd.concat(one.items["item"] for one in questions).unique()
    items = data.items[positions(data.items["item"], ids) >= 0]
    return replace(
        data,
        items=items.drop(columns=["gold", "tied"], errors="ignore").reset_index(drop=True),
        votes=pd.concat(
            [one.votes.assign(question=one.question) for one in questions], ignore_index=True
        ),
        machine_votes=pd.concat(
            [one.machine_votes.assign(question=one.question) for one in questions],
            ignore_index=True,
        ),
        classes=(),
        positive=None,
        ordered=False,
        by_question=tuple(questions),
    )


def of_people(data: Dataset) -> Dataset:
    """The data without the items that only machines voted on."""
    if data.machine_votes.empty:
        return data
    questions = [
        one.subset(one.items["gold"].notna() | one.items["item"].isin(one.votes["item"].unique()))
        for one in each_question(data)
    ]
    if not (questions := [one for one in questions if len(one.items)]):
        raise AnnoBERTError(
            f"All the votes are from machines ({listed(data.machines)}), and this needs people's. "
            "Label some of the texts, and give both files."
        )
    return with_questions(data, questions)


def only_question(data: Dataset, subject: str) -> Dataset:
    """For work that takes one question. `subject` names it, to start the sentence that refuses."""
    if data.by_question:
        first = data.questions[0]
        how = option("questions", first) if in_command() else f"data[{first!r}]"
        raise AnnoBERTError(
            f"{subject} takes one question, and the data has {listed(data.questions)}. "
            f"Choose one, as in {how}."
        )
    return data


def require_ids(data: Dataset, subject: str) -> None:
    if not data.annotators:
        has = "only agreed labels" if data.votes.empty else "votes with no ids"
        raise AnnoBERTError(
            f"{subject} needs annotators' votes, with the id of who cast each, and the data has "
            f"{has}. If a column says who voted, name it with {option('annotator')}."
        )


def positions(values: pd.Series, among: object) -> Ints:
    """Where each value stands among unique others, or -1."""
    return pd.Index(among, dtype=str).get_indexer(pd.Index(values, dtype=str))


def contexts_of(items: pd.DataFrame) -> list[str]:
    return items["context"].tolist() if "context" in items else [""] * len(items)
