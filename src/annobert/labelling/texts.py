"""Whatever a user gives as texts, as a table and each of its rows' text."""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pandas as pd

from annobert.data.dataset import Dataset
from annobert.data.rules import FOUND_FOR
from annobert.io.formulas import unescaped
from annobert.io.read_options import TextOptions
from annobert.io.text_file import whole_table
from annobert.support import console


def table_of_texts(source: Any, options: TextOptions) -> tuple[pd.DataFrame, list[str]]:
    source = source.items if isinstance(source, Dataset) else source
    is_list = isinstance(source, list | tuple | pd.Series)
    if (is_list or isinstance(source, pd.DataFrame)) and not len(source):
        return pd.DataFrame(), []
    # A list has no columns, so there is no choice of one to report.
    with console.quiet() if is_list else nullcontext():
        table, texts = whole_table(source, options)
    is_delimited = isinstance(source, str | os.PathLike) and Path(source).suffix in (".csv", ".tsv")
    if is_delimited and FOUND_FOR in table:
        # `read` takes the guarding apostrophes off a sheet's texts, and votes join by text.
        texts = unescaped(pd.DataFrame({"text": texts}, dtype=str))["text"].tolist()
    return table, texts
