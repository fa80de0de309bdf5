"""Finding the column that plays a role, by its name and its values."""

from collections.abc import Iterable

import pandas as pd

from annobert import limits
from annobert.data.cells import find_column
from annobert.data.labels import yes_or_no
from annobert.data.splits import SPLIT_NAMES
from annobert.errors import AnnoBERTError, listed, option, quoted
from annobert.io import names

_ADDRESS_OR_TIME = (
    r"(?i)(https?://|www\.)\S+|\S+@\S+\.\w+|(\d{1,3}\.){3}\d{1,3}"
    r"|\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}([ T].*)?|.{0,12}\d{1,2}:\d\d(:\d\d)?.{0,12}"
)
_MOMENT = r"\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}|[A-Za-z]{3}.*\d{4}|^\d{8,}"
_SAMPLE = 5000


class Columns:
    """A table's columns, each of which can be taken for one role."""

    def __init__(self, file: str, table: pd.DataFrame) -> None:
        self.file = file
        self.table = table
        self.taken: dict[str, str] = {}

    @property
    def free(self) -> list[str]:
        return [name for name in self.table.columns if name not in self.taken.values()]

    def values(self, column: str) -> pd.Series:
        """A sample of the column's filled cells."""
        values = self.table[column].str.strip()
        return values[values != ""].head(_SAMPLE)

    def resolve(self, name: str) -> str | None:
        return find_column(name, self.table.columns)

    def take_named(self, **named: str | None) -> None:
        for role, name in named.items():
            if name is not None and (column := self.resolve(name)):
                self.taken[role] = column

    def usual(self, role: str) -> list[str]:
        """The free columns that have the surest kind of name for a role."""
        for tier in names.USUAL[role]:
            found = [name for name in self.free if names.key(name.rpartition(".")[2]) in tier]
            if found := [name for name in found if self._suits(role, name)]:
                return found
        return []

    def _suits(self, role: str, column: str) -> bool:
        if role == "split" and names.key(column) not in names.USUAL["split"][0]:
            return self.values(column).str.lower().isin(list(SPLIT_NAMES)).all()
        if role == "text" and names.key(column) != "text":
            return not self._is_address_or_time(column) and not self._is_numeric(column)
        return True

    def take_one(self, role: str, candidates: list[str]) -> None:
        """Take the only candidate, if any. Between several, ask."""
        if len(candidates) > 1:
            raise AnnoBERTError(
                f"{self.file}: the {role} could be any of {listed(candidates, 20)}. "
                f"Choose one, as in {option(role, candidates[0])}."
            )
        if candidates:
            self.taken[role] = candidates[0]

    def texts(self) -> list[str]:
        """The columns that could be the text: by name, or else those that hold prose."""
        found = self.usual("text")
        remarks = [name for name in found if names.key(name) in {"comment", "comments"}]
        if not found or found == remarks:
            found += [name for name in self.free if name not in found and self.is_prose(name)]
        others = [name for name in found if name not in remarks]
        return [name for name in found if name in others or not self._is_remark(name, others)]

    def _is_remark(self, column: str, other_texts: list[str]) -> bool:
        """A comment column is the annotators' own if it is sparse, or varies within a text."""
        is_sparse = self.table[column].str.strip().eq("").mean() > 0.3
        varies = [
            not self.determines(other, column) and self.determines(column, other)
            for other in other_texts
        ]
        return bool(other_texts) and (is_sparse or any(varies))

    def is_prose(self, column: str) -> bool:
        values = self.values(column)
        if names.is_bookkeeping(column) or values.empty or self._is_address_or_time(column):
            return False
        is_wordy = values.str.count(r"\s+").mean() >= 2 and values.str.len().mean() >= 15
        is_unspaced_script = values.str.count("[\u0e00-\u0e7f\u3040-\u9fff]").mean() >= 8
        return (is_wordy or is_unspaced_script) and not values.str.startswith("[").all()

    def is_categorical(self, column: str) -> bool:
        """Whether a column could hold labels."""
        return (
            not names.is_bookkeeping(column)
            and 0 < self.values(column).nunique() <= limits.CLASSES
            and not self._is_address_or_time(column)
            and not self.is_free_text(column)
        )

    def is_free_text(self, column: str) -> bool:
        """Whether a column holds what people typed, rather than what they chose."""
        values = self.values(column)
        is_varied = values.nunique() * 3 > len(values)
        return is_varied and (names.is_remark(column) or self.is_prose(column))

    def _is_address_or_time(self, column: str) -> bool:
        return self.values(column).head(200).str.fullmatch(_ADDRESS_OR_TIME).mean() > 0.8

    def is_time(self, column: str) -> bool:
        """A date, or seconds since 1970. A small number is more likely the time that a vote
        took.
        """
        return self.values(column).head(200).str.contains(_MOMENT).mean() > 0.8

    def is_binary(self, column: str) -> bool:
        distinct = self.values(column).unique()
        return 0 < len(distinct) <= 6 and all(map(yes_or_no, distinct))

    def is_yes(self, column: str) -> pd.Series:
        cells = self.table[column]
        return cells.isin([one for one in cells.unique() if yes_or_no(one) == "yes"])

    def _is_numeric(self, column: str) -> bool:
        return self.values(column).head(200).str.fullmatch(r"[-+\d.,]+").mean() > 0.8

    def determines(self, column: str, other: str) -> bool:
        """Whether rows that agree in `column` also agree in `other`, blanks aside."""
        pairs = self.table[[column, other]].head(_SAMPLE).apply(lambda cells: cells.str.strip())
        pairs = pairs[(pairs != "").all(axis=1)].drop_duplicates()
        return pairs.iloc[:, 0].is_unique


def missing_column(
    file: str, role: str, columns: Iterable[str], name: str | None = None
) -> AnnoBERTError:
    what = f"no column {quoted(name)}" if name else f"no column for the {role}"
    return AnnoBERTError(
        f"{file} has {what}. It has {listed(columns, 20)}. Name the right one with {option(role)}."
    )
