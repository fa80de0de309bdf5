"""The tables that a Model's methods return, which have a row for each text."""

import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from annobert.core.contract import Panel, Query
from annobert.core.predictor import Predictor, profile_rows
from annobert.data.cells import cell, find_column
from annobert.data.dataset import ANONYMOUS, Dataset, contexts_of
from annobert.data.splits import fingerprints
from annobert.errors import AnnoBERTError, counted, listed, option

if TYPE_CHECKING:
    import pyarrow as pa

Tabulate = Callable[[list[int], list[str], list[str]], pd.DataFrame]


class TextWarning(UserWarning):
    """Some texts were not read whole, or not at all."""


def answered(predictor: Predictor, texts: Any, context: Any, tabulate: Tabulate) -> pd.DataFrame:
    """A text that is blank, or in a language that the model does not read, gets an empty row.

    `tabulate` gets the positions of the other texts, those texts, and their contexts.
    """
    strings, contexts = predictor.checked_inputs(texts, context)
    cautions = predictor.cautions(strings, contexts)
    unread = {at: one.message for at, one in cautions.items() if one.language}
    filled = [at for at, text in enumerate(strings) if text.strip() and at not in unread]
    table = tabulate(filled, [strings[at] for at in filled], [contexts[at] for at in filled])
    if len(filled) < len(strings):
        table = table.set_axis(filled).reindex(range(len(strings)))
    if unread:
        table["caution"] = pd.Series(unread, dtype=str)
    # The result then lines up when it is assigned to the texts' own frame.
    table = table.set_axis(texts.index) if isinstance(texts, pd.Series) else table
    if cautions:
        # Parquet stores attrs as JSON, which takes no NumPy number as a key.
        labels = table.index[list(cautions)].tolist()
        messages = [one.message for one in cautions.values()]
        table.attrs["cautions"] = dict(zip(labels, messages, strict=True))
        for said, count in Counter(messages).items():
            rows = (row for row, own in zip(labels, messages, strict=True) if own == said)
            where = f"{counted(count, 'text')} (row {listed(rows, 5)}): " if strings[1:] else ""
            warnings.warn(where + said, TextWarning, stacklevel=3)
    return table


def warn_of_a_column_of_ids(texts: Any, annotators: Any) -> None:
    """`predict` takes a list of ids as one panel for all texts, and not as an id for each."""
    if isinstance(annotators, str | dict) or not all(
        hasattr(x, "__len__") for x in (texts, annotators)
    ):
        return
    is_one_each = not isinstance(texts, str) and len(annotators) == len(texts) > 1
    is_column = isinstance(annotators, pd.Series | np.ndarray) or len(set(annotators)) < len(
        annotators
    )
    if is_one_each and is_column:
        warnings.warn(
            "These annotators answer every text together, as one panel. To answer each text as "
            "its own annotator, use model.predict_votes(frame).",
            stacklevel=3,
        )


def votes_table(predictor: Predictor, frame: Any) -> pd.DataFrame:
    if not isinstance(frame, pd.DataFrame):
        raise AnnoBERTError("Give a DataFrame with the columns 'text' and 'annotator'.")
    text, who, context = (find_column(name, frame) for name in ("text", "annotator", "context"))
    if text is None or who is None:
        raise AnnoBERTError(
            f"The frame needs the columns 'text' and 'annotator'. It has {listed(frame.columns)}."
        )
    table, manifest = frame, predictor.manifest
    ids = [cell(one).strip() for one in table[who]]
    if strangers := sorted(set(ids) - set(manifest.annotators) - {ANONYMOUS}):
        warnings.warn(
            f"The model does not know {listed(strangers)}. They get the answer of their profile, "
            "if the frame has their attributes, or else of the population.",
            stacklevel=3,
        )
    known = {name: own for name in manifest.attributes if (own := find_column(name, frame))}
    profiles = pd.DataFrame({name: table[own] for name, own in known.items()}).to_dict("records")

    def tabulate(places: list[int], texts: list[str], contexts: list[str]) -> pd.DataFrame:
        rows: dict[str | tuple[int, ...], list[int]] = {}
        for row, at in enumerate(places):
            profile = profiles[at] if profiles else {}
            is_known = ids[at] in predictor.positions
            key = ids[at] if is_known else profile_rows(profile, manifest.attributes, strict=False)
            rows.setdefault(key, []).append(row)
        return _each_as_its_own(predictor, texts, contexts, rows or {(): []})

    around = table[context] if context and manifest.uses_context else None
    return answered(predictor, table[text], around, tabulate)


def _each_as_its_own(
    predictor: Predictor,
    texts: Sequence[str],
    contexts: Sequence[str],
    rows: dict[str | tuple[int, ...], list[int]],
) -> pd.DataFrame:
    """`rows` is by annotator, or by profile. Each distinct text is read once."""
    distinct: dict[tuple[str, str], int] = {}
    pairs = zip(texts, contexts, strict=True)
    places = np.array([distinct.setdefault(pair, len(distinct)) for pair in pairs], dtype=int)
    panels: list[list[Panel]] = [
        predictor.panels([key])
        if isinstance(key, str)
        else [panel._replace(profile=key) for panel in predictor.panels()]
        for key in rows
    ]
    queries = [
        Query(places[at], one) for at, own in zip(rows.values(), panels, strict=True) for one in own
    ]
    answers = iter(predictor.answer([t for t, _ in distinct], [c for _, c in distinct], queries))
    tables = (
        predictor.table(own, [next(answers) for _ in own]).set_axis(at)
        for at, own in zip(rows.values(), panels, strict=True)
    )
    return pd.concat(tables).sort_index().reset_index(drop=True)


def out_of_fold_table(predictor: Predictor, data: Dataset) -> pd.DataFrame:
    folded = predictor.out_of_fold
    if folded is None:
        raise AnnoBERTError(f"This model was trained without folds. Use {option('folds', 5)}.")
    predictor = predictor.only(*(predictor.names[at] for at in folded.trained))
    contexts = contexts_of(data.items) if predictor.manifest.uses_context else None
    places = folded.places(fingerprints(data.items["text"].tolist(), contexts))
    table = predictor.table(
        predictor.panels(), [folded.answers[at][places[places >= 0]] for at in folded.trained]
    )
    items = data.items.loc[places >= 0].filter(["item", "text", "gold"]).reset_index(drop=True)
    return items.join(table).set_index("item")


def answers_batch(table: pd.DataFrame, *, with_cautions: bool) -> "pa.RecordBatch":
    """The table with types that do not depend on its rows, so that batches have one schema."""
    import pyarrow as pa

    columns = {}
    for name, values in table.drop(columns="caution", errors="ignore").items():
        kind = {"f": pa.float64(), "b": pa.bool_()}.get(values.dtype.kind, pa.string())
        columns[name] = pa.array(
            values.to_numpy(object if kind == pa.string() else None), kind, from_pandas=True
        )
    if with_cautions:
        columns["caution"] = pa.array(
            map(table.attrs.get("cautions", {}).get, table.index), pa.string()
        )
    return pa.record_batch(columns)
