"""Tables that count each text's votes by class, and do not say who cast them."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from annobert import limits
from annobert.errors import AnnoBERTError, quoted
from annobert.io import names
from annobert.io.detection.columns import Columns
from annobert.io.detection.name_kinds import is_person
from annobert.io.detection.part import UNNAMED, Part, rows_by_role

_COUNT_WORDS = frozenset({"count", "counts", "n", "num", "number", "total", "votes"})
_TOTAL_WORDS = _COUNT_WORDS | {"of", "sum", "all", "annotators", "raters", "coders", "annotations"}
_WHOLE = r"\d{1,6}(?:\.0+)?"
# With fewer rows than this, raters' ratings could share a sum by chance.
_ROWS_TO_TELL = 8


def find_count_columns(columns: Columns) -> list[str]:
    """Columns of whole numbers that add up to a total's column, or to the same in every row."""
    whole = [
        name
        for name in columns.free
        if not names.is_bookkeeping(name) and names.key(name) not in names.USUAL["label"][0]
        if len(values := columns.values(name)) and values.str.fullmatch(_WHOLE).all()
    ]
    totals = [name for name in whole if _TOTAL_WORDS.issuperset(names.words(name))]
    parts = [name for name in whole if name not in totals and not is_person(_class_of(name))]
    parts += [n for n in whole if n not in (*totals, *parts) and _is_named_a_count(n)]
    named = [name for name in parts if _is_named_a_count(name)]
    numbers = _numbers(columns.table[whole].head(5000))
    # One column may be something else, such as the majority's class.
    for chosen in (named, parts, *map(list, combinations(parts, max(len(parts) - 1, 0)))):
        sums = numbers[chosen].sum(axis=1)
        if len(chosen) < 2 or numbers[chosen].max(axis=None) < 2:
            continue
        is_total = any(sums.equals(numbers[total]) and _is_votes(total) for total in totals)
        is_steady = len(sums) >= _ROWS_TO_TELL and sums.nunique() == 1
        if is_total or (is_steady and numbers[chosen].nunique().gt(1).any()):
            return chosen
    is_exclusive = len(named) > 1 and not any(map(_counts_something_else, named))
    return named if is_exclusive else []


def _is_named_a_count(name: str) -> bool:
    return len(names.words(name)) > 1 and bool(_COUNT_WORDS.intersection(names.words(name)))


def _is_votes(total: str) -> bool:
    """`total` and `sum` are also what a sheet calls the sum of its raters' ratings."""
    return names.key(total) not in {"total", "sum"}


def _counts_something_else(name: str) -> bool:
    things = ("word", "char", "token", "like", "repl", "retweet", "share", "view", "up", "down")
    return any(word.startswith(things) for word in names.words(name))


def _class_of(name: str) -> str:
    """`hate` from `count_hate` or `hate_votes`."""
    if not _is_named_a_count(name):
        return name
    return "_".join(word for word in names.words(name) if word not in _COUNT_WORDS) or name


def _numbers(cells: pd.DataFrame) -> pd.DataFrame:
    return cells.apply(pd.to_numeric, errors="coerce").astype(float).fillna(0)


def as_votes(part: Part, columns: Columns, counted: Sequence[str]) -> Part:
    """A row for each vote. A text with none keeps one row, so that it is accounted for."""
    cells = columns.table[list(counted)].apply(lambda own: own.str.strip().replace("-", ""))
    for name in counted:
        if (is_bad := ~cells[name].str.fullmatch(f"(?:{_WHOLE})?")).any():
            raise AnnoBERTError(
                f"{part.source.place(is_bad.idxmax())}: {quoted(name)} counts votes, and "
                f"{quoted(cells[name][is_bad].iloc[0])} is not a whole number under a million."
            )
    counts = _numbers(cells).to_numpy(int)
    if counts.sum() > limits.COUNTED_VOTES:
        raise AnnoBERTError(
            f"{part.source.name} counts {counts.sum():,} votes, and the limit is "
            f"{limits.COUNTED_VOTES:,}. Check that those columns are counts of votes."
        )
    counts = np.column_stack([counts, ~counts.any(axis=1)])
    row, label = (at.ravel().repeat(counts.ravel()) for at in np.indices(counts.shape))
    classes = pd.array([*map(_class_of, counted), ""], dtype=str)
    rows = rows_by_role(columns, leave=counted).iloc[row]
    rows = rows.assign(annotator=UNNAMED, label=classes.take(label))
    return Part(part.source, "counts", rows, columns.taken | {"counts": ", ".join(counted)})
