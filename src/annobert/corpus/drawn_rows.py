"""Finding the rows of a scored table that people's labels are about."""

from typing import Any

import numpy as np
import pandas as pd

from annobert.corpus.sampling import ROW
from annobert.corpus.scored import Scored
from annobert.data.cells import cell, find_column, key
from annobert.errors import AnnoBERTError, counted, quoted
from annobert.io import names
from annobert.io.text_file import whole_table
from annobert.support.arrays import Bools, Ints

# A spreadsheet may change this share of a sheet's texts beyond recognition.
_CHANGED_SHARE = 0.05
_COMPARED_CHARACTERS = 40


def numbered_rows(corpus: Scored, table: pd.DataFrame, sheets: pd.Series) -> tuple[Ints, Ints]:
    """Each label's row, and the row at which the table that its sheet was drawn from starts.

    That table may now be one part of a longer one, as a month's is in a folder of months.
    """
    typed = table[find_column(ROW, table.columns)].map(cell).to_numpy()
    numbers = pd.to_numeric(pd.Series(typed), errors="coerce")
    rows = (
        numbers.where(numbers.ge(1) & numbers.le(2**53) & (numbers % 1 == 0), 0).to_numpy(int) - 1
    )
    starts, is_wrong = np.zeros(len(rows), int), (rows < 0) | (rows >= len(corpus.values))
    if not is_wrong.any() and (column := find_column("text", table.columns)) is not None:
        texts = table[column].map(cell).str.strip().to_numpy()
        if (is_wrong := _misplaced(corpus, rows, texts, sheets)).any():
            drawn = pd.DataFrame({"sheet": sheets.to_numpy(), "row": rows, "text": texts})
            found = _starts(corpus, drawn[sheets.isin(sheets[is_wrong]).to_numpy()])
            starts = sheets.map(found).fillna(0).to_numpy(int)
            is_wrong = _misplaced(corpus, rows + starts, texts, sheets)
    if is_wrong.any():
        at = is_wrong.argmax()
        raise AnnoBERTError(
            f"In {sheets.iloc[at]}, the text whose {ROW} is {quoted(typed[at])} is not in that "
            "place in the scored table. Give the table that it was drawn from, in the same order, "
            "or a folder that has it. Each draw's labels need a file of their own."
        )
    return rows + starts, starts


def _misplaced(corpus: Scored, rows: Ints, texts: Any, sheets: pd.Series) -> Bools:
    """The texts that are not at their rows, in any sheet that has more than a few such."""
    theirs = corpus.texts_at(rows.clip(0, len(corpus.values) - 1))["text"]
    differs = pd.Series([not _is_alike(*pair) for pair in zip(texts, theirs, strict=True)])
    is_common = differs.groupby(sheets.to_numpy()).transform("mean") > _CHANGED_SHARE
    return (differs & is_common).to_numpy() | (rows < 0) | (rows >= len(corpus.values))


def _is_alike(typed: str, own: str) -> bool:
    """A spreadsheet may change spacing and signs, and spoil or drop any letter outside ASCII."""
    letters = ["".join(filter(str.isalpha, one)) for one in (typed, own)]
    plain = [one.encode("ascii", "ignore")[:_COMPARED_CHARACTERS] for one in letters]
    if any(plain):
        return plain[0] == plain[1]
    return letters[0][:_COMPARED_CHARACTERS] in ("", letters[1][:_COMPARED_CHARACTERS])


def _starts(corpus: Scored, drawn: pd.DataFrame) -> pd.Series:
    """By sheet, the commonest distance from a text's number to where the corpus has that text."""
    # A text such as "[deleted]" stands in so many places that it tells nothing.
    drawn = drawn.drop_duplicates().drop_duplicates(["sheet", "text"], keep=False)
    found = corpus.rows_with(set(drawn["text"])).rename_axis("place").reset_index().merge(drawn)
    return (found["place"] - found["row"]).groupby(found["sheet"]).agg(lambda own: own.mode()[0])


def matched_rows(corpus: Scored, table: pd.DataFrame) -> Ints:
    """For labels with no row numbers: by their index, or else by their text, id and score."""
    source = corpus.source
    if not isinstance(source, pd.DataFrame):
        source = whole_table(source, corpus.options)[0]
    keys = [one for one in (corpus.score, corpus.options.by) if one in table and one in source]
    keys += [
        one
        for one in table
        if one in source
        and key(str(one)) in frozenset().union(*names.USUAL["text"], *names.USUAL["item"])
    ]
    if source.index.is_unique and (rows := source.index.get_indexer(table.index)).min() >= 0:
        is_own = _joined(source.iloc[rows], keys).to_numpy() == _joined(table, keys).to_numpy()
        # With nothing to check them by, only rows that are not simply counted can be the draw's.
        if is_own.all() and (keys or not table.index.equals(pd.RangeIndex(len(table)))):
            return rows
    if not keys:
        raise AnnoBERTError(
            "The labels share no index, text, id or score with the scored table, so they cannot "
            "be joined. Add the labels to the rows that `sample` gave."
        )
    return _matching_rows(_joined(source, keys), _joined(table, keys), table)


def _joined(table: pd.DataFrame, keys: list[Any]) -> pd.Series:
    """The keys as one string. Fractions are rounded, since a file may lose their last digits."""
    joined = pd.Series("", table.index, dtype=object)
    for name in keys:
        numbers = pd.to_numeric(table[name].astype(object), errors="coerce")
        is_fraction = numbers.abs().lt(1e6) & numbers.ne(numbers.round())
        joined += "\t" + table[name].map(cell).str.strip().mask(
            is_fraction, numbers.map("{:.5f}".format)
        )
    return joined


def _matching_rows(theirs: pd.Series, ours: pd.Series, table: pd.DataFrame) -> Ints:
    """Rows that are alike are interchangeable, so each person's next label takes the next one."""
    places = pd.Series(np.arange(len(theirs))).groupby(theirs.to_numpy()).indices
    if missing := [one for one in ours if one not in places]:
        raise AnnoBERTError(
            f"The scored table has no row for {counted(len(missing), 'label')}, such as "
            f"{quoted(missing[0].strip())}. Give the table that they were drawn from."
        )
    people = [one for one in table if key(str(one)) in frozenset().union(*names.USUAL["annotator"])]
    turns = ours.groupby(
        [ours.to_numpy(), *(table[one].map(cell).to_numpy() for one in people)]
    ).cumcount()
    return np.array(
        [places[one][turn % len(places[one])] for one, turn in zip(ours, turns, strict=True)]
    )
