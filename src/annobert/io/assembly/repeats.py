"""Several votes under one id on one item: one person's second thoughts, or different people."""

import pandas as pd

from annobert.errors import counted, quoted
from annobert.io.assembly import times
from annobert.io.assembly.ledger import Ledger
from annobert.io.detection.answers import ways_to_part
from annobert.io.detection.columns import Columns
from annobert.io.detection.part import DETAIL, LAYOUTS, UNNAMED
from annobert.io.doubt import Doubt
from annobert.io.read_options import ReadOptions

_PAIR, _TELLING = ["item", "annotator"], f"^({DETAIL}|(text|item|annotator)$)"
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
        _refuse_other_people(earlier[is_own], final[is_own], votes, ledger)
    ledger.kept_repeat = "latest" if is_timed else "last"
    reason = differs.map({True: "repeat with another label", False: "repeat"})
    is_kept = pd.Series(~votes.index.isin(earlier.index), votes.index)
    return ledger.keep(votes, is_kept, reason.reindex(votes.index))


def _by_time(repeated: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    is_changed = repeated.groupby(_PAIR)["label"].transform("nunique") > 1
    is_unread = repeated["time"].ne("") & repeated[times.READINGS].isna().all(axis=1)
    if len(unread := repeated[is_changed & is_unread]):
        raise Doubt(
            f"{ledger.place(unread.iloc[0])} has the time {quoted(unread['time'].iloc[0])}, which "
            "cannot be read, and it decides which of two votes counts. Write it as 2024-03-25.",
            [{"repeats": "last"}],
        )
    one, other = (times.in_order(repeated, reading) for reading in times.READINGS)
    first, second = (own.groupby(_PAIR)["label"].transform("last") for own in (one, other))
    if len(unclear := one[first != second[first.index]]):
        row = unclear.iloc[0]
        raise times.unclear_dates(ledger.place(row), row["time"], "which of two votes counts")
    return one


def _refuse_other_people(
    earlier: pd.DataFrame, final: pd.DataFrame, votes: pd.DataFrame, ledger: Ledger
) -> None:
    differs, across = earlier["label"] != final["label"], earlier["part"] != final["part"]
    # In a later export of one project, a vote is the same again, or was changed at a later time.
    is_redone = across & (earlier["time"] != final["time"])
    is_unexplained = across & differs & ~is_redone
    changes, is_mostly_repeats = (differs & ~across).sum(), (~across).sum() >= len(votes) / 2
    is_many = changes >= _MANY_CHANGES and changes > _CHANGED_SHARE * len(votes)
    # A control text comes back in every batch, where the same columns are other people's.
    is_wide = any(part.format == "wide" for part in ledger.parts)
    is_control = is_wide and earlier[~across].groupby(_PAIR).size().max() >= _MANY_CHANGES
    is_many |= is_control and changes >= _MANY_CHANGES
    is_by_file = is_unexplained.sum() > _CHANGED_SHARE * across.sum()
    is_by_file |= is_redone.sum() > max(across.sum() / 2, 2)
    if not (is_by_file or is_many or (changes > 1 and is_mostly_repeats)):
        return
    row = earlier[differs if differs.any() else is_redone].iloc[0]
    ways = [{"annotator_from": "file" if is_by_file else "none"}, {"repeats": "latest"}]
    # Where an item has several ids already, they do tell people apart.
    has_several = len(votes.drop_duplicates(_PAIR)) > 1.5 * votes["item"].nunique()
    if has_several and not (is_by_file or is_control):
        ways.reverse()
    # Another column may tell the repeats apart, as people or as questions.
    tables = [part.rows.filter(regex=_TELLING) for part in ledger.parts if part.format in LAYOUTS]
    columns = Columns("", pd.concat(tables or [pd.DataFrame()]).fillna(""))
    columns.take_named(text="text", item="item", annotator="annotator")
    for name in [name for name in columns.free if columns.tells_apart(name, "annotator")][:2]:
        own = ways_to_part(name.removeprefix(DETAIL), columns.distinct(name))
        is_second = is_by_file and "annotator" in own[0]
        own = [way for way in own if "annotator" not in way or not is_wide]
        ways = ways + own if is_second else own + ways
    raise Doubt(
        f"{counted(len(earlier), 'vote')} repeat another under the same id on the same item, and "
        f"{differs.sum():,} disagree, such as that of {quoted(row['annotator'])} in "
        f"{ledger.place(row)}. They may be other people's, or answer other questions.",
        ways,
    )


def latest_votes(votes: pd.DataFrame) -> pd.Series:
    """Each item's latest label, which is missing where the order of day and month decides it."""
    if not any(votes["time"].unique()):
        return votes.groupby("item", sort=False)["label"].last()
    ordered = (times.in_order(votes, reading) for reading in times.READINGS)
    one, other = (own.groupby("item", sort=False)["label"].last() for own in ordered)
    return one.where(one == other[one.index])
