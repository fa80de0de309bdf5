"""Several votes under one id on one item: one person's second thoughts, or different people."""

import pandas as pd

from annobert.errors import AnnoBERTError, counted, option, quoted
from annobert.io.assembly import times
from annobert.io.assembly.ledger import Ledger
from annobert.io.detection.part import UNNAMED
from annobert.io.read_options import ReadOptions

_PAIR = ["item", "annotator"]
# People do change their minds. Past this many changes, and this share, it is asked.
_MANY_CHANGES = 5
_CHANGED_SHARE = 0.05


def collapse_repeats(votes: pd.DataFrame, options: ReadOptions, ledger: Ledger) -> pd.DataFrame:
    """Of one person's votes on one item, keep the latest, or without times the last."""
    repeated = votes[votes.duplicated(_PAIR, keep=False) & (votes["annotator"] != UNNAMED)]
    if repeated.empty:
        return votes
    is_timed = options.repeats != "last" and repeated["time"].ne("").any()
    if is_timed:
        repeated = _by_time(repeated, ledger)
    earlier = repeated[repeated.duplicated(_PAIR, keep="last")]
    final = repeated.groupby(_PAIR)[["label", "part", "time"]].transform("last").loc[earlier.index]
    differs = earlier["label"] != final["label"]
    if options.repeats == "ask":
        is_own = ~final["part"].isin(ledger.joining_parts)
        _refuse_other_people(earlier[is_own], final[is_own], len(votes), ledger)
    ledger.note(
        f"Collapsed {counted(len(earlier), 'repeat')} of an annotator's vote on one item, keeping "
        f"the {'latest' if is_timed else 'last'}; {differs.sum():,} had another label."
    )
    reason = differs.map({True: "repeat with another label", False: "repeat"})
    is_kept = pd.Series(~votes.index.isin(earlier.index), votes.index)
    return ledger.keep(votes, is_kept, reason.reindex(votes.index))


def _by_time(repeated: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    is_changed = repeated.groupby(_PAIR)["label"].transform("nunique") > 1
    unread = repeated[
        is_changed & repeated["time"].ne("") & repeated[times.READINGS].isna().all(axis=1)
    ]
    if len(unread):
        raise AnnoBERTError(
            f"{ledger.place(unread.iloc[0])} has the time {quoted(unread['time'].iloc[0])}, which "
            "cannot be read, and it decides which of two votes counts. Write it as 2024-03-25, or "
            f"keep the last in the file with {option('repeats', 'last')}."
        )
    one, other = (times.in_order(repeated, reading) for reading in times.READINGS)
    first, second = (own.groupby(_PAIR)["label"].transform("last") for own in (one, other))
    if len(unclear := one[first != second[first.index]]):
        row = unclear.iloc[0]
        raise times.unclear_dates(ledger.place(row), row["time"], "which of two votes counts")
    return one


def _refuse_other_people(
    earlier: pd.DataFrame, final: pd.DataFrame, votes: int, ledger: Ledger
) -> None:
    differs, across = earlier["label"] != final["label"], earlier["part"] != final["part"]
    same_person = f"If they are one person's, keep the latest with {option('repeats', 'latest')}."
    # In a later export of one project, a vote is the same again, or was changed at a later time.
    is_redone = across & (earlier["time"] != final["time"])
    is_unexplained = across & differs & ~is_redone
    if is_unexplained.sum() > _CHANGED_SHARE * across.sum() or is_redone.sum() > max(
        across.sum() / 2, 2
    ):
        row = earlier[is_unexplained if is_unexplained.any() else is_redone].iloc[0]
        other = ledger.parts[final.loc[row.name, "part"]].source.name
        raise AnnoBERTError(
            f"The annotator {quoted(row['annotator'])} votes on the same items in "
            f"{ledger.parts[row['part']].source.name} and in {other}. Of "
            f"{counted(across.sum(), 'such repeat')}, {(across & differs).sum():,} disagree. If "
            f"each "
            f"file has people of its own, use {option('annotator_from', 'file')}. {same_person}"
        )
    changes, is_mostly_repeats = (differs & ~across).sum(), (~across).sum() >= votes / 2
    is_many = changes >= _MANY_CHANGES and changes > _CHANGED_SHARE * votes
    if is_many or (changes > 1 and is_mostly_repeats):
        row = earlier[differs & ~across].iloc[0]
        raise AnnoBERTError(
            f"{changes:,} votes disagree with another under the same id on the same item, such as "
            f"{quoted(row['annotator'])} in {ledger.place(row)}. If they are different people's, "
            f"name the column that tells them apart with {option('annotator')}, or use "
            f"{option('annotator_from', 'none')}. If they answer different questions, name that "
            f"column with {option('question_column')}. {same_person}"
        )


def latest_votes(votes: pd.DataFrame) -> pd.Series:
    """Each item's latest label, which is missing where the order of day and month decides it."""
    one, other = (
        times.in_order(votes, reading)
        .drop_duplicates("item", keep="last")
        .set_index("item")["label"]
        for reading in times.READINGS
    )
    return one.where(one == other[one.index])
