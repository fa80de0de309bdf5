"""Keeping a spreadsheet from running a user's text as a formula, and undoing that on reading."""

import re

import pandas as pd

# A spreadsheet runs a cell that starts so, unless it is a plain number such as the label -1.
# One that already starts with apostrophes gets another, so that reading can always take one off.
_FORMULA = r"(?s)'*\s*[=+\-@].*"
_NUMBER = r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?"


def escaped(text: str) -> str:
    return f"'{text}" if re.fullmatch(_FORMULA, text) and not re.fullmatch(_NUMBER, text) else text


def unescaped(table: pd.DataFrame) -> pd.DataFrame:
    return table.apply(_unescape).set_axis(_unescape(pd.Series(table.columns, dtype=str)), axis=1)


def _unescape(cells: pd.Series) -> pd.Series:
    is_escaped = cells.str.startswith("'") & cells.str.fullmatch(_FORMULA)
    return cells.mask(is_escaped, cells.str[1:]) if is_escaped.any() else cells
