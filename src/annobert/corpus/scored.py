"""What a rate needs of a scored corpus: each row's score, flag and group, and a few rows' texts."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from annobert.data.cells import cell, field_of, find_column, key
from annobert.data.labels import label_key
from annobert.errors import AnnoBERTError, counted, listed, option, quoted, unknown
from annobert.io import batches, names
from annobert.io.assembly.times import READINGS, unclear_dates, with_times
from annobert.io.read_options import ScoredOptions
from annobert.io.text_file import TextFile, Texts
from annobert.support import console
from annobert.support.arrays import Bools, Floats, Ints

_PERIODS = {"day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}
_MOST_GROUPS = 1000
_USUAL_SCORE = "toxicity_p_yes"
_OF_A_CLASS = re.compile(r"(.*_|)p_(.+)")


@dataclass(frozen=True)
class Scored:
    source: Any
    options: ScoredOptions
    score: str
    # The scores as they were given, with NaN for a text that has none.
    values: Floats
    # The model's own labels, if the table has them.
    is_flagged: Bools | None
    groups: pd.Categorical
    # Where the groups have an order, each one's place in it: in periods, or by its own number.
    places: Floats | None

    @property
    def positive(self) -> str | None:
        """The class that the column of scores is named for."""
        match = _OF_A_CLASS.fullmatch(self.score)
        return match and match[2]

    @property
    def probabilities(self) -> Floats:
        """Any scale will do, since the scores only decide where the labels are spent."""
        known = self.values[np.isfinite(self.values)]
        values = self.values
        if known.min() < 0 or known.max() > 100:
            values = expit(2 * (values - known.mean()) / (known.std() or 1) - 3)
        elif known.max() > 1:
            values = values / known.max()
        return np.where(np.isfinite(self.values), values, np.nanmean(values))

    def texts_at(self, rows: Ints) -> pd.DataFrame:
        """By row, its `text` and any `context`."""
        table = pd.concat(own[own.index.isin(rows)] for own in self._texts(np.unique(rows)))
        return table.loc[rows].dropna(axis=1, how="all")

    def rows_with(self, texts: set[str]) -> pd.Series:
        """By row, every text that is one of these."""
        runs = (own["text"].str.strip() for own in self._texts(slice(None)))
        return pd.concat(run[run.isin(texts)] for run in runs)

    def _texts(self, needed: Ints | slice) -> Iterator[pd.DataFrame]:
        """At least the needed rows. A file is read again, so that it is never held."""
        if isinstance(self.source, pd.DataFrame):
            chosen, file = self.source.iloc[needed], TextFile(Path("DataFrame"), self.options)
            with console.quiet():
                piece = file.texts_of(
                    "DataFrame", batches.of_frame(chosen), list(map(str, chosen.index))
                )
            rows = np.arange(len(self.values))[needed]
            yield pd.DataFrame({"text": piece.texts, "context": piece.contexts}, rows)
            return
        first = 0
        for piece in _quietly(TextFile(Path(self.source), self.options), "Reading texts"):
            rows = first + np.arange(len(piece.texts))
            yield pd.DataFrame({"text": piece.texts, "context": piece.contexts}, rows)
            first += len(rows)


def read_scored(source: Any, options: ScoredOptions) -> Scored:
    if not isinstance(source, pd.DataFrame | str | os.PathLike):
        raise AnnoBERTError(f"Give a DataFrame or a file, and not a {type(source).__name__}.")
    if isinstance(source, pd.DataFrame):
        if source.empty:
            raise AnnoBERTError("The table of scores has no rows.")
        columns = _roles(list(source.columns), options)
        table = pd.DataFrame({role: source[name].array for role, name in columns.items()})
    else:
        columns, parts = {}, []
        for rows in _rows(Path(source), options):
            columns = columns or _roles(list(pd.json_normalize(rows[:100]).columns), options)
            own = {role: [field_of(row, name) for row in rows] for role, name in columns.items()}
            parts.append(pd.DataFrame(own).assign(score=_numbers(pd.Series(own["score"]))))
        table = pd.concat(parts, ignore_index=True)
    score, values = str(columns["score"]), _numbers(table["score"])
    if not np.isfinite(values).any():
        raise AnnoBERTError(
            f"{quoted(score)} has no numbers. Name the scores with {option('score')}."
        )
    is_flagged = None
    if "flag" in table and (match := _OF_A_CLASS.fullmatch(score)):
        is_flagged = _mapped(table["flag"], lambda one: label_key(one) == label_key(match[2]))
    return Scored(source, options, score, values, is_flagged, *_groups(table, columns, options))


def _rows(path: Path, options: ScoredOptions) -> Iterator[list[dict[str, Any]]]:
    """A rate needs no texts, so the scores stand in for them where they are named."""
    standing_in = options.model_copy(update={"text": options.text or options.score})
    for piece in _quietly(
        TextFile(path, standing_in), "Reading scores", is_quiet=bool(options.score)
    ):
        yield list(batches.rows_of(piece.batch))


def _quietly(file: TextFile, doing: str, *, is_quiet: bool = True) -> Iterator[Texts]:
    pieces = iter(file)
    with console.progress(doing, None, "rows") as bar:
        while True:
            with console.quiet() if is_quiet else nullcontext():
                piece = next(pieces, None)
            if piece is None:
                return
            yield piece
            bar.update(len(piece.texts))


def _roles(columns: Sequence[Any], options: ScoredOptions) -> dict[str, Any]:
    def named(name: str) -> Any:
        if (column := find_column(name, columns)) is None:
            raise unknown("column", name, map(str, columns))
        return column

    if options.score is None and _USUAL_SCORE not in columns:
        likely = [one for one in columns if _OF_A_CLASS.fullmatch(str(one))] or columns
        raise AnnoBERTError(
            f"Name the column of scores with {option('score')}: {listed(likely, 20)}."
        )
    roles = {"score": named(options.score or _USUAL_SCORE)}
    match = _OF_A_CLASS.fullmatch(str(roles["score"]))
    # In a table that a model of one question scored, a `label` before the scores is the model's.
    if match and (flag := f"{match[1]}label") in columns[: columns.index(roles["score"])]:
        roles["flag"] = flag
    if (by := options.by) is None:
        return roles
    if by.casefold() not in _PERIODS or (not options.time and find_column(by, columns)):
        return roles | {"group": named(by)}
    usual = names.VOTE_TIMES[-1] | {"createdutc", "posted", "postedat", "published", "publishedat"}
    times = [named(options.time)] if options.time else [c for c in columns if key(str(c)) in usual]
    if len(times) != 1:
        raise AnnoBERTError(
            f"To go by {by}, name the column of dates with {option('time')}. The columns are "
            f"{listed(times or columns, 20)}."
        )
    return roles | {"time": times[0]}


def _numbers(values: pd.Series) -> Floats:
    if not pd.api.types.is_numeric_dtype(values):
        values = values.map(cell).str.replace(",", ".").str.removesuffix("%")
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _mapped(values: pd.Series, change: Any) -> Any:
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    return np.array([change(cell(one)) for one in distinct])[codes]


def _groups(
    table: pd.DataFrame, columns: dict[str, Any], options: ScoredOptions
) -> tuple[pd.Categorical, Floats | None]:
    if "time" in table:
        return _periods(table["time"], str(columns["time"]), options)
    if "group" not in table:
        return pd.Categorical.from_codes(np.zeros(len(table), int), ["all"]), None
    values = table["group"]
    if not isinstance(values.dtype, pd.CategoricalDtype):
        values = values.where(values.notna() & values.ne(""))
    if values.isna().any() or pd.api.types.infer_dtype(values).startswith("mixed"):
        values = pd.Series(_mapped(values, lambda one: one or "(blank)"))
    groups = pd.Categorical(values).remove_unused_categories()
    if len(groups.categories) > _MOST_GROUPS:
        raise AnnoBERTError(
            f"{quoted(options.by)} has {len(groups.categories):,} values, and the limit is "
            f"{_MOST_GROUPS:,}. For dates, use {option('by', 'month')}."
        )
    places = _places(pd.Series(groups.categories.map(cell), dtype=str))
    if places is None:
        return groups, np.arange(
            len(groups.categories), dtype=float
        ) if values.dtype == "category" and groups.ordered else None
    return groups.reorder_categories(groups.categories[np.argsort(places)]), np.sort(places)


def _places(groups: pd.Series) -> Floats | None:
    """Numbers, dates that start with the year, and the months' names have an order."""
    if (numbers := pd.to_numeric(groups, errors="coerce")).notna().all():
        return numbers.to_numpy(float)
    is_date = groups.str.match(r"\d{4}(-\d\d|-?Q\d)")
    is_month = groups.str.fullmatch(r"(?i)[a-z]{3,9}\.? \d{4}")
    if not (is_date | is_month).all():
        return None
    starts = groups.str.partition("/")[0]
    dates = pd.to_datetime(starts, errors="coerce", format="mixed", utc=True)
    if dates.isna().any() or dates.duplicated().any():
        return None
    days = (dates - dates.min()).dt.total_seconds().to_numpy()
    return days / np.median(np.diff(np.sort(days))) if len(days) > 1 else days


def _periods(times: pd.Series, name: str, options: ScoredOptions) -> tuple[pd.Categorical, Floats]:
    typed = pd.DataFrame({"time": _mapped(times, str), "part": 0})
    seconds = with_times(typed, options.date_order)[READINGS]
    if (unread := seconds.isna().all(axis=1)).any():
        raise AnnoBERTError(
            f"{quoted(name)} has no date in {counted(unread.sum(), 'row')}, such as row "
            f"{unread.argmax() + 1}: {quoted(typed['time'][unread.argmax()])}. Mend or remove them."
        )
    unit = str(options.by).casefold()
    one, other = (
        pd.to_datetime(seconds[reading], unit="s").dt.to_period(_PERIODS[unit])
        for reading in READINGS
    )
    if (differs := one.ne(other)).any():
        raise unclear_dates(quoted(name), typed["time"][differs.argmax()], f"each text's {unit}")
    groups = pd.Categorical(one)
    shown = [str(period).partition("/")[0] for period in groups.categories]
    return groups.rename_categories(shown), groups.categories.asi8.astype(float)
