"""What is known of each item apart from its labels: its text, context, split and other columns."""

import pandas as pd

from annobert.data.splits import TEST_PERCENT, fingerprints, hashed_splits
from annobert.errors import AnnoBERTError, counted, option, quoted, setting
from annobert.io.assembly import times
from annobert.io.assembly.ledger import Ledger
from annobert.io.detection.columns import split_named
from annobert.io.detection.part import DETAIL
from annobert.io.read_options import ReadOptions

_SECONDS_IN_A_WEEK = 7 * 24 * 3600
_RESERVED = ("item", "text", "gold", "split", "tied", "context")


def item_table(rows: pd.DataFrame, options: ReadOptions, ledger: Ledger) -> pd.DataFrame:
    firsts = rows["item"][rows["text"] != ""].drop_duplicates()
    items = rows.loc[firsts.index, ["item", "text"]].reset_index(drop=True)
    if options.test_weeks:
        items["split"] = _splits_by_date(rows, items, options.test_weeks, ledger)
    else:
        items["split"] = _splits(rows, items, ledger)
    # A correction is there to be learnt from.
    corrected = rows.loc[ledger.are_corrections(rows), "item"]
    items.loc[items["item"].isin(corrected), "split"] = "train"
    if rows["context"].ne("").any():
        items["context"] = _first_filled(rows, "context", items)
    for column in rows.columns[rows.columns.str.startswith(DETAIL)]:
        name = column.removeprefix(DETAIL)
        # A column that varies within an item describes the vote.
        pairs = rows.loc[rows[column] != "", ["item", column]].drop_duplicates()
        if name not in _RESERVED and len(pairs) and pairs["item"].is_unique:
            items[name] = _first_filled(pairs, column, items)
    return items


def _splits_by_date(
    rows: pd.DataFrame, items: pd.DataFrame, weeks: float, ledger: Ledger
) -> pd.Series:
    """An item is as old as its first vote. One with no date is trained on."""
    log = rows[~ledger.are_corrections(rows)]
    if log.empty:
        raise AnnoBERTError(
            f"Every vote is a correction, which is never held out, so {setting('test_weeks')} has "
            "nothing to test on. Give a log of decisions too, or leave it out."
        )
    dates = log.groupby("item")[times.READINGS].min()
    if dates.isna().all(axis=None):
        raise AnnoBERTError(
            f"{setting('test_weeks')} needs to know when each vote was cast, and the data has no "
            f"dates. Name their column with {option('time')}."
        )
    is_recent = dates > dates.max() - weeks * _SECONDS_IN_A_WEEK
    if len(unclear := dates.index[is_recent.nunique(axis=1) > 1]):
        row = log[log["item"] == unclear[0]].iloc[0]
        raise times.unclear_dates(ledger.place(row), row["time"], "which items are held out")
    is_test = items["item"].isin(dates.index[is_recent.all(axis=1)])
    if is_test.all():
        raise AnnoBERTError(f"Every item is from the latest {weeks:g} weeks. Hold out fewer.")
    ledger.note(f"The latest {weeks:g} weeks are the test split: {counted(is_test.sum(), 'item')}.")
    return is_test.map({True: "test", False: "train"}).astype(str)


def _first_filled(rows: pd.DataFrame, column: str, items: pd.DataFrame) -> pd.Series:
    filled = rows.loc[rows[column] != "", ["item", column]].drop_duplicates("item")
    return items["item"].map(filled.set_index("item")[column]).fillna("").astype(str)


def _splits(rows: pd.DataFrame, items: pd.DataFrame, ledger: Ledger) -> pd.Series:
    given = rows.loc[rows["split"] != "", ["item", "split", "part", "row"]]
    if given.empty:
        ledger.note(f"The data has no splits, so `train` holds out {TEST_PERCENT}% of the texts.")
        return pd.Series(hashed_splits(items["text"].tolist()), dtype=str)
    splits = given["split"].map({one: split_named(one) for one in given["split"].unique()})
    if splits.isna().any():
        first = given[splits.isna()].iloc[0]
        place, split = ledger.place(first), quoted(first["split"])
        raise AnnoBERTError(f"{place} has the split {split}. Use train, dev or test.")
    given = given.assign(split=splits).drop_duplicates(["item", "split"])
    advice = "An item belongs to one split. Without an id column, the text is the item."
    ledger.refuse_conflict(given, "split", advice)
    splits = items["item"].map(given.set_index("item")["split"])
    if blanks := splits.isna().sum():
        ledger.note(f"{counted(blanks, 'item')} with no split went to train, or to a copy's split.")
        twins = splits.groupby(fingerprints(items["text"].tolist())).transform("first")
        splits = splits.fillna(twins).fillna("train")
    return splits
