"""Joining people's labels back to the rows that were drawn, with each row's chance."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from annobert.corpus.drawn_rows import matched_rows, numbered_rows
from annobert.corpus.sampling import CHANCE, ROW
from annobert.corpus.scored import Scored
from annobert.data.cells import cell, find_column, key, words
from annobert.data.labels import PLACEHOLDERS, choose_positive, label_key, removes, yes_or_no
from annobert.errors import AnnoBERTError, counted, listed, option, quoted, unknown
from annobert.io import names
from annobert.io.read_options import TextOptions
from annobert.io.text_file import whole_table
from annobert.support import console
from annobert.support.arrays import Floats

# By this many standard errors at most may the labelled texts stand for more than the table has.
_MOST_ERRORS = 4
# A run of rows that should have had this many labels has none once in 20,000 draws.
_MOST_MISSED = 10


def drawn_labels(
    corpus: Scored,
    labelled: Any,
    label: Sequence[str] | None,
    positive: Sequence[str] | None,
    *,
    is_random: bool,
    encoding: str | None,
) -> pd.DataFrame:
    """A row for each vote: its text's `row` in the corpus, its `chance`, and `is_positive`."""
    table, sheets = _as_one_table(labelled, encoding)
    chance = find_column(CHANCE, table.columns)
    if chance is None and not is_random:
        raise AnnoBERTError(
            "The labels have no `chance` column, so it is not known how their texts were chosen. "
            "Those of a review queue, or of users' reports, would make the rate far too high. Draw "
            "texts with `annobert sample` or, if these are a simple random sample of the whole "
            f"corpus, say so with {option('random', True)}."
        )
    if is_numbered := find_column(ROW, table.columns) is not None:
        rows, starts = numbered_rows(corpus, table, sheets)
    else:
        rows, starts = matched_rows(corpus, table), np.zeros(len(table), int)
    drawn = pd.DataFrame({"row": rows, "start": starts})
    if chance is None:
        drawn["chance"] = len(set(rows)) / len(corpus.values)
    else:
        drawn["chance"] = _chances(table[chance], sheets)
    answers = table[_label_columns(corpus, table, label)].map(lambda one: label_key(cell(one)))
    votes = pd.concat(drawn.assign(said=own.to_numpy()) for _, own in answers.items())
    votes = votes[~votes["said"].isin({"", *PLACEHOLDERS})]
    if votes.empty:
        raise AnnoBERTError(
            f"No text has a label in {listed(answers.columns)}, so there is no rate. A model's "
            "flags alone can be far from it."
        )
    _refuse_overlapping_draws(votes, len(corpus.values))
    counted_labels = _positives(votes["said"], positive, corpus.positive)
    _check_blanks(len(set(rows)) - votes["row"].nunique(), set(votes["said"]), counted_labels)
    # Each draw may have been labelled to another depth.
    depths = votes.groupby("start")["row"].nunique() / drawn.groupby("start")["row"].nunique()
    votes = votes.assign(chance=votes["chance"] * votes["start"].map(depths))
    if is_numbered:
        _refuse_a_part_with_no_labels(votes, len(corpus.values))
    table = votes[["row", "chance"]].assign(is_positive=votes["said"].isin(counted_labels))
    table.attrs = {"positive": sorted(counted_labels)}
    return table


def _chances(column: pd.Series, sheets: pd.Series) -> Floats:
    typed = column.map(cell).str.replace(",", ".")
    chances = pd.to_numeric(typed, errors="coerce").to_numpy()
    if (is_bad := ~((chances > 0) & (chances <= 1 + 1e-9))).any():
        at = is_bad.argmax()
        raise AnnoBERTError(
            f"The chance in row {sheets[: at + 1].eq(sheets[at]).sum()} of {sheets[at]} is "
            f"{quoted(typed.iloc[at])}, and must be over 0 and at most 1. Give the rows as "
            "`annobert sample` wrote them."
        )
    return chances


def _refuse_overlapping_draws(votes: pd.DataFrame, texts: int) -> None:
    """A text stands for one over its chance, so together they may not stand for more than all."""
    chances = votes.groupby("row")["chance"]
    weights = 1 / chances.max()
    is_too_many = weights.sum() > texts + _MOST_ERRORS * np.linalg.norm(weights)
    if is_too_many or (chances.max() > 1.01 * chances.min()).any():
        raise AnnoBERTError(
            "By their chances, these labels are from two draws of the same texts, or from a larger "
            "table. Give one draw for each part of the table. For texts that came later, draw from "
            "a table of those alone."
        )


def _check_blanks(blanks: int, said: set[str], positive: set[str]) -> None:
    if blanks and said <= positive:
        raise AnnoBERTError(
            f"The only label is {listed(sorted(said))}, and it is empty for "
            f"{counted(blanks, 'text')}. An empty cell is no answer, so write no if you mean it."
        )
    if blanks:
        console.warn(
            f"There is no label for {counted(blanks, 'text')} of those drawn. The rate holds only "
            "if they were not skipped for being hard or abusive."
        )


def _refuse_a_part_with_no_labels(votes: pd.DataFrame, texts: int) -> None:
    """A table that has grown since the draw has a longer run with no label than luck allows."""
    chances = votes.groupby("row")["chance"].mean()
    edges = np.array([-1, *chances.index, texts])
    # Unlabelled rows may have been deleted from a sheet, which lowers every chance.
    least = chances.min() * min((1 / chances).sum() / texts, 1)
    expected = (np.diff(edges) - 1) * least
    expected[1:-1] -= np.log(len(chances))
    if expected[at := expected.argmax()] > _MOST_MISSED:
        raise AnnoBERTError(
            f"No labelled text is from rows {edges[at] + 2:,} to {edges[at + 1]:,} of the scored "
            "table, so a rate would not hold for them. If they came after the draw, draw from a "
            "table of them alone, and give both sheets. Label each sheet in its own order."
        )


def _as_one_table(labelled: Any, encoding: str | None) -> tuple[pd.DataFrame, pd.Series]:
    """The labels, and the name of each row's sheet."""
    given = labelled if isinstance(labelled, list | tuple) else [labelled]
    if labelled is None or not given:
        raise AnnoBERTError(
            "With no labels there is no rate, since a model's flags alone can be far from it. "
            "Draw texts to label with `annobert sample`."
        )
    tables, sheets = [], []
    for number, one in enumerate(given, 1):
        is_table = isinstance(one, pd.DataFrame)
        tables.append(one if is_table else _read_sheet(Path(one), encoding))
        name = f"table {number} of the labels" if len(given) > 1 else "the labels"
        sheets += [name if is_table else str(one)] * len(tables[-1])
    has_index = all(isinstance(one, pd.DataFrame) for one in given)
    return pd.concat(tables, ignore_index=not has_index), pd.Series(sheets, dtype=str)


def _read_sheet(path: Path, encoding: str | None) -> pd.DataFrame:
    options = TextOptions.of(encoding=encoding) if encoding else TextOptions()
    try:
        with console.quiet():
            table = whole_table(path, options)[0]
    except AnnoBERTError as error:
        if not isinstance(error.__cause__, UnicodeError):
            raise
        # The reader's own advice would change how the scored table is read.
        raise AnnoBERTError(
            f"{path} is not {encoding or 'UTF-8'} text. Save it as CSV UTF-8 or xlsx, or name its "
            f"encoding, as with {option('label_encoding', 'cp1252')} for Excel's plain CSV."
        ) from error
    table = _of_tasks(table) if {"data", "annotations"} <= set(table) else table
    return table[table.map(cell).ne("").any(axis=1)]


def _of_tasks(tasks: pd.DataFrame) -> pd.DataFrame:
    """Label Studio's JSON export, with a row for each answer."""
    rows = []
    for data, annotations in zip(tasks["data"], tasks["annotations"], strict=True):
        answered = (one for one in annotations if not one.get("was_cancelled"))
        choices = [
            ", ".join(
                choice for part in one["result"] for choice in part["value"].get("choices", ())
            )
            for one in answered
        ]
        rows += [data | {"label": choice} for choice in choices or [""]]
    return pd.DataFrame(rows)


def _label_columns(corpus: Scored, table: pd.DataFrame, named: Sequence[str] | None) -> list[Any]:
    for name in named or ():
        if find_column(name, table.columns) is None:
            raise unknown("column", name, map(str, table.columns))
    if named:
        return [find_column(name, table.columns) for name in named]
    own = corpus.source.columns if isinstance(corpus.source, pd.DataFrame) else ()
    found = [
        one
        for one in table
        if (key(str(one)) in names.USUAL["label"][0] or words(str(one))[:1] == ("label",))
        and (one not in own or one == "label")
    ]
    if not found:
        added = [one for one in table if one not in (*own, ROW, CHANCE, "text")]
        raise AnnoBERTError(
            f"The labels have no `label` column. Name theirs with {option('label')}, or one for "
            f"each person. The other columns are {listed(added, 20)}."
        )
    return found


def _positives(said: pd.Series, named: Sequence[str] | None, of_score: str | None) -> set[str]:
    classes = sorted(set(said))
    if named:
        wanted = set(map(label_key, named))
        if len(classes) > 1 and (missing := sorted(wanted - set(classes))):
            raise unknown("label", missing[0], classes)
        return wanted
    meanings = {
        one: removes(one) if not yes_or_no(one) else yes_or_no(one) == "yes" for one in classes
    }
    if None not in meanings.values():
        return {one for one in classes if meanings[one]}
    if len(classes) == 2 and of_score and label_key(of_score) in classes:
        return {label_key(of_score)}
    # Whichever is rarer, only a class whose name is plainly the positive one is chosen both times.
    if (
        len(classes) == 2
        and len(plain := {choose_positive(classes, {one: 1}, None) for one in classes}) == 1
    ):
        return set(map(str, plain))
    likely = [one for one in classes if meanings[one]] or [said.value_counts().index[-1]]
    raise AnnoBERTError(
        f"The labels are {listed(classes)}. Empty any that are no answer, or say which to count, "
        f"as with {option('positive', likely)}. All the others then count as no."
    )
