"""Numbers such as age as named bands, and the band that a number falls in."""

import itertools
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

_AGE_EDGES = (30, 40, 50, 60)
# With no more values than this, numbers are codes or steps of a scale, and stay as they are.
_FEW_VALUES = 7
_NUMBER = r"-?\d+(?:\.\d+)?"


def banded(values: pd.Series, *, is_age: bool) -> pd.Series:
    """Ages by decade, and other numbers in thirds. What is no number among them becomes blank."""
    numbers = pd.to_numeric(values, errors="coerce").astype(float)
    is_numeric = numbers.notna().sum() > 0.8 * values.ne("").sum()
    if not is_numeric or (numbers.nunique() <= _FEW_VALUES and not (is_age and numbers.min() > 12)):
        return values
    thirds = np.unique(numbers.quantile([1 / 3, 2 / 3], interpolation="higher"))
    edges = list(_AGE_EDGES) if is_age and numbers.min() > 12 else thirds.tolist()
    step = 1 if (numbers.dropna() % 1 == 0).all() else 0
    between = [f"{low:g} to {high - step:g}" for low, high in itertools.pairwise(edges)]
    names = [f"under {edges[0]:g}", *between, f"{edges[-1]:g} or over"]
    bands = pd.cut(numbers, [-np.inf, *edges, np.inf], right=False, labels=names)
    return bands.astype(object).fillna("").astype(str)


def band_of(number: float, bands: Iterable[str]) -> str | None:
    for band in bands:
        if (match := re.fullmatch(f"under ({_NUMBER})", band)) and number < float(match[1]):
            return band
        if (match := re.fullmatch(f"({_NUMBER}) or over", band)) and number >= float(match[1]):
            return band
        match = re.fullmatch(f"({_NUMBER}) ?(?:to|-) ?({_NUMBER})", band)
        if match and float(match[1]) <= number <= float(match[2]):
            return band
    return None
