"""Plain cases of abuse and of harmless talk, in each of the ready model's languages.

All of them are model-written and model-labelled, and no ready model has trained on them. Training
rehearses some. The gate of `evaluate --against` asks the others.
"""

import csv
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Literal

import pandas as pd

HARMLESS = "harmless"


def plain_cases(use: Literal["rehearsal", "gate"], languages: Collection[str]) -> pd.DataFrame:
    """Each has a `language`, a `text` and a `kind`, which is a question's name or "harmless"."""
    table = _table()
    is_wanted = (table["use"] == use) & table["language"].isin(list(languages) or ["en"])
    return table[is_wanted].reset_index(drop=True)


@cache
def _table() -> pd.DataFrame:
    file = Path(__file__).with_name("plain_cases.tsv")
    return pd.read_csv(file, sep="\t", quoting=csv.QUOTE_NONE)
