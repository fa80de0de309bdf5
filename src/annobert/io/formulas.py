"""Keeping a spreadsheet from running a user's text as a formula, and undoing that on reading."""

import pandas as pd

# A spreadsheet runs a cell that starts so, unless it is a plain number such as the label -1.
# One that already starts with apostrophes gets another, so that reading can always take one off.
_FORMULA = r"(?s)'*\s*[=+\-@].*"
_NUMBER = r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?"


def escaped(table: pd.DataFrame) -> pd.DataFrame:
    return table.apply(_escape).set_axis(_escape(pd.Series(table.columns, dtype=str)), axis=1)


def unescaped(table: pd.DataFrame) -> pd.DataFrame:
    return table.apply(_unescape).set_axis(_unescape(pd.Series(table.columns, dtype=str)), axis=1)


def _escape(cells: pd.Series) -> pd.Series:
    if not pd.api.types.is_string_dtype(cells):
        return cells
    is_formula = cells.str.fullmatch(_FORMULA, na=False) & ~cells.str.fullmatch(_NUMBER, na=False)
    return cells.mask(is_formula, "'" + cells)


def _unescape(cells: pd.Series) -> pd.Series:
    is_escaped = cells.str.startswith("'") & cells.str.fullmatch(_FORMULA)
    return cells.mask(is_escaped, cells.str[1:]) if is_escaped.any() else cells
