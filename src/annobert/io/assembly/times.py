"""When each vote was cast, with one order of day and month for a whole column."""

import pandas as pd

from annobert.errors import quoted
from annobert.io.doubt import Doubt

_DAY_AND_MONTH = r"^(\d{1,2})[/.-](\d{1,2})[/.-](\d{4}|\d{2})\b"
# Columns of seconds: with the day first, and with the month first. Mostly they are the same.
READINGS = ["day_first", "month_first"]


def with_times(rows: pd.DataFrame, date_order: str) -> pd.DataFrame:
    """A time that is blank, or cannot be read, is missing."""
    if not rows["time"].ne("").any():
        return rows.assign(**dict.fromkeys(READINGS, float("nan")))
    by_file = rows.groupby("part")["time"]
    return rows.join(pd.concat(_readings(times, date_order) for _, times in by_file))


def _readings(times: pd.Series, date_order: str) -> pd.DataFrame:
    typed = pd.Series(times.unique(), dtype=str)
    numbers = typed.str.extract(_DAY_AND_MONTH).astype(float)
    if date_order == "auto":
        shows_day_first, shows_month_first = numbers[[0, 1]].gt(12).any()
        if shows_day_first != shows_month_first:
            date_order = "dmy" if shows_day_first else "mdy"
    orders = ("dmy", "mdy") if date_order == "auto" else (date_order, date_order)
    seconds = {order: _seconds(typed, order).set_axis(typed) for order in set(orders)}
    readings = zip(READINGS, orders, strict=True)
    return pd.DataFrame({name: times.map(seconds[order]).astype(float) for name, order in readings})


def _seconds(typed: pd.Series, order: str) -> pd.Series:
    year_first = r"\3-\2-\1" if order == "dmy" else r"\3-\1-\2"
    dates = typed.str.replace(_DAY_AND_MONTH, year_first, regex=True)
    dates = dates.str.replace(r"^(\d\d-\d{1,2}-\d{1,2})\b", r"20\1", regex=True)
    dates = dates.str.replace(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", regex=True)
    numbers = pd.to_numeric(dates.str.replace(",", "."), errors="coerce").astype(float)
    parsed = pd.to_datetime(dates.mask(numbers.notna()), errors="coerce", format="mixed", utc=True)
    seconds = (parsed - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    # A spreadsheet counts days from the end of 1899, and programs seconds or ms from 1970.
    numbers = numbers.mask(numbers.between(20_000, 80_000), (numbers - 25_569) * 86_400)
    return seconds.fillna(numbers.where(numbers < 1e11, numbers / 1000))


def in_order(votes: pd.DataFrame, reading: str) -> pd.DataFrame:
    """From the earliest to the latest. Without times, as they stand in the files."""
    return votes.sort_values(reading, kind="stable", na_position="first")


def unclear_dates(place: str, typed: str, decides: str) -> Doubt:
    return Doubt(
        f"{place} has the date {quoted(typed)}. Its column does not show whether the day or the "
        f"month comes first, and that decides {decides}.",
        [{"date_order": "dmy"}, {"date_order": "mdy"}],
    )
