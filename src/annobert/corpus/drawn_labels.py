"""Joining people's labels back to the rows that were drawn, with each row's chance."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from annobert.corpus.sampling import CHANCE, ROW
from annobert.corpus.scored import Scored
from annobert.data.cells import cell, find_column, key, words
from annobert.data.labels import PLACEHOLDERS, choose_positive, label_key, removes, yes_or_no
from annobert.errors import AnnoBERTError, counted, listed, option, quoted, unknown
from annobert.io import names
from annobert.io.read_options import TextOptions
from annobert.io.text_file import whole_table
from annobert.support import console
from annobert.support.arrays import Ints


def drawn_labels(
    corpus: Scored,
    labelled: Any,
    label: Sequence[str] | None,
    positive: Sequence[str] | None,
    *,
    is_random: bool,
) -> pd.DataFrame:
    """A row for each vote: its text's `row` in the corpus, its `chance`, and `is_positive`."""
    table = _as_one_table(labelled, corpus.options.encoding)
    chance = find_column(CHANCE, table.columns)
    if chance is None and not is_random:
        raise AnnoBERTError(
            "The labels have no `chance` column, so it is not known how their texts were chosen. "
            "Those of a review queue, or of users' reports, would make the rate far too high. Draw "
            "texts with `annobert sample` or, if these are a simple random sample of the whole "
            f"corpus, say so with {option('random', True)}."
        )
    rows = _rows(corpus, table)
    chances = np.full(len(table), len(set(rows)) / len(corpus.values))
    if chance is not None:
        typed = table[chance].map(cell).str.replace(",", ".")
        chances = pd.to_numeric(typed, errors="coerce").to_numpy()
        if (is_bad := ~((chances > 0) & (chances <= 1 + 1e-9))).any():
            raise AnnoBERTError(
                f"The chance in row {is_bad.argmax() + 1} of the labels is "
                f"{quoted(typed.iloc[is_bad.argmax()])}, and must be over 0 and at most 1. Give "
                "the rows as `annobert sample` wrote them."
            )
    answers = table[_label_columns(corpus, table, label)].map(lambda one: label_key(cell(one)))
    votes = answers.assign(row=rows, chance=chances).melt(["row", "chance"], value_name="_said")
    votes = votes[~votes["_said"].isin({"", *PLACEHOLDERS})]
    if votes.empty:
        raise AnnoBERTError(
            f"No text has a label in {listed(answers.columns)}, so there is no rate. A model's "
            "flags alone can be far from it."
        )
    if votes.groupby("row")["chance"].agg(lambda own: own.max() / own.min()).max() > 1.01:
        raise AnnoBERTError("A text has two chances, so these are two draws. Give one at a time.")
    if blank := len(set(rows)) - votes["row"].nunique():
        console.warn(
            f"{counted(blank, 'text')} of those drawn have no label. The rate holds only if they "
            "were not skipped for being hard or abusive."
        )
    counted_labels = _positives(votes["_said"], positive, corpus.positive)
    table = votes[["row", "chance"]].assign(is_positive=votes["_said"].isin(counted_labels))
    table.attrs = {"positive": sorted(counted_labels)}
    return table


def _as_one_table(labelled: Any, encoding: str) -> pd.DataFrame:
    if isinstance(labelled, pd.DataFrame):
        return labelled
    paths = labelled if isinstance(labelled, list | tuple) else [labelled]
    if labelled is None or not paths:
        raise AnnoBERTError(
            "With no labels there is no rate, since a model's flags alone can be far from it. "
            "Draw texts to label with `annobert sample`."
        )
    with console.quiet():
        tables = [whole_table(Path(one), TextOptions(encoding=encoding))[0] for one in paths]
    tables = [_of_tasks(one) if {"data", "annotations"} <= set(one) else one for one in tables]
    table = pd.concat(tables, ignore_index=True)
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
    raise AnnoBERTError(
        f"The labels are {listed(classes)}. Say which of them to count, as with "
        f"{option('positive', [said.value_counts().index[-1]])}, and empty any that are no answer."
    )


def _rows(corpus: Scored, table: pd.DataFrame) -> Ints:
    if (column := find_column(ROW, table.columns)) is not None:
        return _numbered_rows(corpus, table, column)
    source = corpus.source
    if not isinstance(source, pd.DataFrame):
        source = whole_table(source, corpus.options)[0]
    keys = [one for one in (corpus.score, corpus.options.by) if one in table and one in source]
    keys += [
        one
        for one in table
        if one in source
        and key(str(one)) in frozenset().union(*names.USUAL["text"], *names.USUAL["item"])
    ]
    if source.index.is_unique and (rows := source.index.get_indexer(table.index)).min() >= 0:
        is_own = _joined(source.iloc[rows], keys).to_numpy() == _joined(table, keys).to_numpy()
        # With nothing to check them by, only rows that are not simply counted can be the draw's.
        if is_own.all() and (keys or not table.index.equals(pd.RangeIndex(len(table)))):
            return rows
    if not keys:
        raise AnnoBERTError(
            "The labels share no index, text, id or score with the scored table, so they cannot "
            "be joined. Add the labels to the rows that `sample` gave."
        )
    return _matching_rows(_joined(source, keys), _joined(table, keys), table)


def _joined(table: pd.DataFrame, keys: list[Any]) -> pd.Series:
    """The keys as one string. Fractions are rounded, since a file may lose their last digits."""
    joined = pd.Series("", table.index, dtype=object)
    for name in keys:
        numbers = pd.to_numeric(table[name].astype(object), errors="coerce")
        is_fraction = numbers.abs().lt(1e6) & numbers.ne(numbers.round())
        joined += "\t" + table[name].map(cell).str.strip().mask(
            is_fraction, numbers.map("{:.5f}".format)
        )
    return joined


def _matching_rows(theirs: pd.Series, ours: pd.Series, table: pd.DataFrame) -> Ints:
    """Rows that are alike are interchangeable, so each person's next label takes the next one."""
    places = pd.Series(np.arange(len(theirs))).groupby(theirs.to_numpy()).indices
    if missing := [one for one in ours if one not in places]:
        raise AnnoBERTError(
            f"The scored table has no row for {counted(len(missing), 'label')}, such as "
            f"{quoted(missing[0].strip())}. Give the table that they were drawn from."
        )
    people = [one for one in table if key(str(one)) in frozenset().union(*names.USUAL["annotator"])]
    turns = ours.groupby(
        [ours.to_numpy(), *(table[one].map(cell).to_numpy() for one in people)]
    ).cumcount()
    return np.array(
        [places[one][turn % len(places[one])] for one, turn in zip(ours, turns, strict=True)]
    )


def _numbered_rows(corpus: Scored, table: pd.DataFrame, column: Any) -> Ints:
    numbers = pd.to_numeric(table[column].map(cell), errors="coerce")
    is_wrong = ~numbers.isin(range(1, len(corpus.values) + 1)).to_numpy()
    rows = numbers.fillna(0).to_numpy(int) - 1
    if not is_wrong.any() and (text := find_column("text", table.columns)) is not None:
        # A spreadsheet may change a text's spacing and signs, and the odd text altogether.
        ours, theirs = (
            one.map(cell).str.replace(r"[^a-zA-Z]", "", regex=True).str[:40].to_numpy()
            for one in (table[text], corpus.texts_at(rows)["text"])
        )
        is_wrong = (ours != theirs) & ((ours != theirs).mean() > 0.05)
    if is_wrong.any():
        raise AnnoBERTError(
            f"Row {is_wrong.argmax() + 1} of the labels is not row "
            f"{quoted(table[column].iloc[is_wrong.argmax()])} of the scored table. Give the very "
            "table that they were drawn from, in the same order."
        )
    return rows
