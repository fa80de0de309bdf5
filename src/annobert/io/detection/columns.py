"""What a table's columns hold, how they relate, and which plays each role."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
import pandas as pd

from annobert import limits
from annobert.data import labels
from annobert.data.cells import find_column
from annobert.data.splits import SPLIT_NAMES
from annobert.errors import AnnoBERTError, listed, option, quoted
from annobert.io import names
from annobert.io.doubt import Doubt
from annobert.support.arrays import Bools, Floats, Ints

# With fewer rows than this, any pattern among columns could be chance.
ROWS_TO_TELL = 8
ADDRESS_OR_TIME = (
    r"(?i)(https?://|www\.)\S+|\S+@\S+\.\w+|(\d{1,3}\.){3}\d{1,3}"
    r"|(?=.*\d\d)\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}([ T].*)?|.{0,12}\d{1,2}:\d\d(:\d\d)?.{0,14}"
)
NUMBER = r"[-+\d.,]+"
DATA = r"""\[\s*[-\d'"{\[\]].*\]|\{\s*['"].*"""


class Columns:
    """A table's columns, each of which can be taken for one role."""

    def __init__(self, file: str, table: pd.DataFrame, empty: Iterable[str] = ()) -> None:
        self.file, self.table, self._empty = file, table, [*labels.EMPTY_CELLS, *empty]
        self.taken: dict[str, str] = {}
        # After reshaping, only these columns can differ between the people of one row.
        self.per_vote: Sequence[str] = ()
        # The user named these for the votes, and so they get no other role.
        self.reserved: Sequence[str] = ()
        # Whether another file holds its texts.
        self.is_joined = False
        self._coded, self.values = cache(self._code), cache(self._values)
        self.answers, self.is_closed = cache(self._answers), cache(self._is_closed)

    @property
    def free(self) -> list[str]:
        used = {*self.taken.values(), *self.reserved}
        return [name for name in self.table.columns.tolist() if name not in used]

    @property
    def free_or_voter(self) -> list[str]:
        """A column such as `annotators` may turn out to list people, or to count them."""
        return [*self.free, *filter(None, [self.taken.get("annotator")])]

    @property
    def voting(self) -> list[str]:
        return [name for name in self.free if not self.per_vote or name in self.per_vote]

    def _code(self, column: str) -> tuple[Ints, pd.Index]:
        """Each cell as a position among the distinct ones, or -1 where it is empty."""
        cells = self.table[column].str.strip()
        return pd.factorize(cells.mask(cells.isin(self._empty)))

    def codes(self, *columns: str) -> Ints:
        """A number for each row, which is the same where rows agree in these columns."""
        codes = self._coded(columns[0])[0] if columns else np.arange(len(self.table))
        for own, distinct in map(self._coded, columns[1:]):
            codes = pd.factorize(codes * (len(distinct) + 1) + own)[0]
        return codes

    def distinct(self, column: str) -> pd.Index:
        return self._coded(column)[1]

    def numbers(self, column: str) -> Floats:
        distinct = pd.to_numeric(self.distinct(column), errors="coerce")
        return np.append(distinct, np.nan)[self.codes(column)]

    def _values(self, column: str) -> list[str]:
        """A sample of the filled cells, from the whole length of the table."""
        codes = self.codes(column)[self.codes(column) >= 0]
        return self.distinct(column).take(codes[:: len(codes) // 200 + 1]).tolist()

    def _answers(self, column: str) -> frozenset[str]:
        """Its labels, with every way to say yes or no as one."""
        keys = frozenset(map(labels.label_key, self.distinct(column)[:1000].tolist()))
        said = frozenset(map(labels.yes_or_no, keys))
        return keys if None in said else keys | {str(one) for one in said}

    def mostly(self, column: str, pattern: str) -> bool:
        values, matches = self.values(column), re.compile(pattern, re.DOTALL).fullmatch
        ends = (value[:200] + value[200:][-9:] for value in values)
        return sum(map(bool, map(matches, ends))) > 0.8 * len(values)

    def repeats(self, *columns: str) -> int:
        """How many rows are like an earlier one in these columns."""
        return len(self.table) - len(pd.unique(self.codes(*columns)))

    def determines(self, column: str, other: str, slack: float = 1) -> bool:
        """Whether rows that agree in `column` also agree in `other`, blanks aside."""
        filled = (self.codes(column) >= 0) & (self.codes(other) >= 0)
        pairs = pd.unique(self.codes(column, other)[filled])
        return len(pairs) <= slack * len(pd.unique(self.codes(column)[filled]))

    @property
    def subject(self) -> list[str]:
        """The columns that say what a row's answer is about."""
        roles = ("text" if "text" in self.taken else "item", "context", "question")
        return [self.taken[role] for role in roles if role in self.taken]

    def tells_apart(self, column: str, *others: str) -> bool:
        """Whether many rows share a subject, and differ in this column, whose values recur."""
        keys, rows = [*self.subject, *others], len(self.table)
        if not 1 < len(self.distinct(column)) <= max(rows * 0.75, 2) or self.is_free_text(column):
            return False
        repeats = self.repeats(*keys)
        is_moment = self.is_time(column) or names.TIMES.intersection(names.words(column))
        return repeats >= rows / 5 and not is_moment and self.repeats(*keys, column) <= repeats / 10

    def resolve(self, name: str | None) -> str | None:
        return find_column(name, self.table.columns.tolist()) if name else None

    def take_named(self, **named: str | None) -> None:
        self.taken |= {r: own for r, name in named.items() if (own := self.resolve(name))}

    def usual(self, role: str) -> list[str]:
        """The free columns that have the surest kind of name for a role, and contents to suit."""
        free = self.voting if role in ("annotator", "label") else self.free
        for tier in names.USUAL[role]:
            found = [name for name in free if names.key(name.rpartition(".")[2]) in tier]
            if found := [name for name in found if self._suits(role, name)]:
                return found
        return []

    def _suits(self, role: str, column: str) -> bool:
        is_surest = names.key(column) in names.USUAL[role][0]
        is_too_short = is_surest and len(self.table) < ROWS_TO_TELL
        if role == "split":
            splits = [split_named(value) for value in self.values(column)]
            return is_too_short or (any(splits) if is_surest else all(splits))
        if role == "context":
            return not self.mostly(column, r"[!-~]{1,20}") or is_too_short
        if role == "text":
            return is_surest or not self.mostly(column, f"{ADDRESS_OR_TIME}|{NUMBER}")
        return role not in ("annotator", "item") or is_too_short or not self.is_prose(column)

    def take_one(self, role: str, candidates: Sequence[str]) -> None:
        """Take the only candidate, if any. Between several, ask."""
        if len(candidates) > 1:
            problem = f"{self.file}: the {role} could be any of {listed(candidates, 20)}."
            raise Doubt(problem, ({role: name} for name in candidates))
        if candidates:
            self.taken[role] = candidates[0]

    def texts(self) -> list[str]:
        """The columns that could be the text. Prose outranks a name, and remarks are no text."""
        named = self.usual("text")
        # A remark is often blank, and a class in words has few wordings.
        least = max((len(self.distinct(name)) for name in named), default=0) / 2
        prose = [n for n in self.free if self.is_prose(n) and len(self.distinct(n)) >= least]
        if found := [name for name in named if name in prose and not names.is_remark(name)]:
            return found
        is_poor = all(names.is_remark(n) or self.mostly(n, "[!-~]+") for n in named)
        is_kept = named and not all(self.is_closed(n) and self.repeats(n) > 7 for n in named)
        prose = [name for name in prose if not (is_kept and names.is_bookkeeping(name))]
        full = [name for name in prose if (self.codes(name) >= 0).mean() > 0.7]
        if named and not (full and is_poor):
            return named
        found = [name for name in full if self.is_free_text(name) or not self.is_closed(name)]
        found = [n for n in found or full or prose if not names.is_bookkeeping(n)] or full
        # The annotators' own comments differ within a text.
        fewest = min((len(self.distinct(name)) for name in found), default=0)
        found = [n for n in found if not names.is_remark(n) or len(self.distinct(n)) < 1.5 * fewest]
        return sorted(found, key=lambda name: -sum(map(len, self.values(name))))

    def is_prose(self, column: str) -> bool:
        values = [value[:300] for value in self.values(column)]
        whole, size = "".join(values), max(len(values), 1)
        is_wordy = len(re.findall(r"\s+", whole)) >= 2 * size and len(whole) >= 15 * size
        is_unspaced = len(re.findall("[\u0e00-\u0e7f\u3040-\u9fff]", whole)) >= 8 * size
        return (is_wordy or is_unspaced) and not self.mostly(column, f"{ADDRESS_OR_TIME}|{DATA}")

    def is_free_text(self, column: str) -> bool:
        """Whether a column holds what people typed, rather than what they chose."""
        is_varied = len(self.distinct(column)) * 3 > (self.codes(column) >= 0).sum()
        return bool(is_varied) and (names.is_remark(column) or self.is_prose(column))

    def _is_closed(self, column: str) -> bool:
        """Whether its contents could be labels."""
        count = len(self.distinct(column))
        is_few = 0 < count <= limits.CLASSES + 1 and count <= max(20, len(self.table) * 0.75)
        return is_few and not (self.mostly(column, ADDRESS_OR_TIME) or self.is_free_text(column))

    def is_time(self, column: str) -> bool:
        """A date, seconds since 1970 or a spreadsheet's day. Less is how long a vote took."""
        moment = r".*\d[-/.]\w{1,3}[-/.]\d.*|.*[A-Za-z]{3}.*\b\d{4}\b.*|\d{8,13}([.,]\d+)?"
        is_named = any(names.key(column) in tier for tier in names.VOTE_TIMES)
        return is_named and self.mostly(column, moment + r"|\d{8}T.*|[345]\d{4}([.,]\d+)?")

    def is_binary(self, column: str) -> bool:
        return bool(self.answers(column)) and all(map(labels.yes_or_no, self.answers(column)))

    def is_yes(self, column: str) -> Bools:
        said = [labels.yes_or_no(one) == "yes" for one in self.distinct(column).tolist()]
        return np.array([*said, False])[self.codes(column)]

    def are_akin(self, column: str, other: str) -> bool:
        """Whether they have the same labels, give or take one, and rows enough to show it."""
        own, theirs = self.answers(column), self.answers(other)
        is_shown = min(self.repeats(column), self.repeats(other)) >= ROWS_TO_TELL
        return column != other and is_shown and len(own ^ theirs) <= (len(own | theirs) > 2)

    def families(self, candidates: list[str]) -> list[list[str]]:
        """Columns that draw on one set of labels, the largest family first."""
        found: list[tuple[frozenset[str], list[str]]] = []
        for name in candidates:
            own = self.answers(name)
            related = [f for f in found if 2 * len(f[0] & own) >= min(len(f[0]), len(own)) > 0]
            found = [family for family in found if family not in related]
            members = [member for _, theirs in related for member in theirs]
            found.append((own.union(*(keys for keys, _ in related)), [*members, name]))
        at = {name: position for position, name in enumerate(candidates)}
        return sorted((sorted(own, key=at.__getitem__) for _, own in found), key=len, reverse=True)

    def agreement(self, columns: Sequence[str]) -> float:
        """Krippendorff's alpha across these columns or, for one, across the rows of a subject."""
        items = self.codes() if columns[1:] else self.codes(*self.subject)
        kept = np.flatnonzero(items % (len(items) * len(columns) // 200_000 + 1) == 0)
        said = [labels.label_key(one) for name in columns for one in self.distinct(name).tolist()]
        starts = np.cumsum([0, *(len(self.distinct(name)) for name in columns)])[:-1]
        codes = np.column_stack([self.codes(name)[kept] for name in columns])
        is_binary = all(map(labels.yes_or_no, said))
        values = pd.Series([labels.yes_or_no(one) for one in said] if is_binary else said)
        numbers = pd.to_numeric(values, errors="coerce").astype(float).to_frame()
        # Squared distances between one-hot vectors give the nominal alpha.
        points = pd.get_dummies(values, dtype=float) if numbers.isna().any(axis=None) else numbers
        votes = points.iloc[(codes + starts)[codes >= 0]]
        by_item = votes.groupby(items[kept].repeat((codes >= 0).sum(axis=1)))
        within, overall = np.nansum(by_item.var().mean()), votes.var().sum()
        return 1 - within / overall if overall > 0 and by_item.size().max() > 1 else 0.0


def split_named(value: str) -> str | None:
    """The split that a value such as `val` or `DEV_EN` names."""
    found = {SPLIT_NAMES[word] for word in names.words(value) if word in SPLIT_NAMES}
    return found.pop() if len(found) == 1 else None


def missing_column(
    file: str, role: str, columns: Iterable[str], name: str | None = None
) -> AnnoBERTError:
    what = f"no column {quoted(name)}" if name else f"no column for the {role}"
    return AnnoBERTError(
        f"{file} has {what}. It has {listed(columns, 20)}. Name the right one with {option(role)}."
    )
