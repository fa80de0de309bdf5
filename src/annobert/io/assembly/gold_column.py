"""The gold labels that a file states."""

import pandas as pd

from annobert.data import labels
from annobert.errors import option
from annobert.io.assembly.choices import single_labels
from annobert.io.assembly.ledger import Ledger
from annobert.io.read_options import ReadOptions

# What a sheet says in its gold column when there is none.
_UNDECIDED = labels.PLACEHOLDERS | {"tie", "tied", "?", "no majority"}


def single_golds(rows: pd.DataFrame, options: ReadOptions, ledger: Ledger) -> dict[str, str]:
    """Each distinct gold cell as one label, or as "" where it says that there is none."""
    voted = {labels.label_key(label) for label in rows["label"].unique()}
    undecided = rows["gold"].str.casefold().isin(list(_UNDECIDED - voted))
    single = single_labels(
        rows["gold"].mask(undecided, ""),
        options.choice,
        lambda at: ledger.place(rows.loc[at]),
        choice_must_occur=False,
    )
    return dict.fromkeys(rows.loc[undecided, "gold"].unique(), "") | single


def stated_gold(rows: pd.DataFrame, ledger: Ledger) -> pd.Series:
    """The data's own gold, by item."""
    rows = rows.loc[rows["gold"] != "", ["item", "gold", "part", "row"]]
    rows = rows.drop_duplicates(["item", "gold"])
    ledger.refuse_conflict(
        rows, "gold", f"Correct one, or name another column with {option('gold')}."
    )
    return rows.set_index("item")["gold"].astype(str)
