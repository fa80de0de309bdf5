"""The tables that a Model's methods return: a row for each text, which a blank text leaves
empty.
"""

import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from annobert.data.dataset import ANONYMOUS, Dataset, contexts_of
from annobert.data.splits import fingerprints
from annobert.errors import AnnoBERTError, counted, listed
from annobert.inference.contract import Panel, Query
from annobert.inference.predictor import Predictor
from annobert.inference.profiles import profile_rows
from annobert.io.detection.columns import Columns
from annobert.io.sources.source import cell
from annobert.wording import option

Tabulate = Callable[[list[int], list[str], list[str]], pd.DataFrame]


def answered(predictor: Predictor, texts: Any, context: Any, tabulate: Tabulate) -> pd.DataFrame:
    """`tabulate` gets the positions of the texts that are not blank, those, and their contexts."""
    strings, contexts = predictor.checked_inputs(texts, context)
    filled = [at for at, text in enumerate(strings) if text.strip()]
    table = tabulate(filled, [strings[at] for at in filled], [contexts[at] for at in filled])
    if len(filled) < len(strings):
        table = table.set_axis(filled).reindex(range(len(strings)))
    # So that assigning the result to the texts' own frame lines up.
    table = table.set_axis(texts.index) if isinstance(texts, pd.Series) else table
    if cautions := predictor.cautions(strings, contexts):
        table.attrs["cautions"] = {table.index[at]: said for at, said in cautions.items()}
        for said, count in Counter(cautions.values()).items():
            rows = (row for row, own in table.attrs["cautions"].items() if own == said)
            where = f"{counted(count, 'text')} (row {listed(rows, 5)}): " if strings[1:] else ""
            warnings.warn(where + said, stacklevel=3)
    return table


def warn_of_a_column_of_ids(texts: Any, annotators: Any) -> None:
    """An id for each text is one panel here, which is seldom what was meant."""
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
    columns = Columns("", frame.set_axis(list(map(str, frame.columns)), axis=1))
    text, who, context = map(columns.resolve, ("text", "annotator", "context"))
    if text is None or who is None:
        raise AnnoBERTError(
            f"The frame needs the columns 'text' and 'annotator'. It has {listed(frame.columns)}."
        )
    table, manifest = columns.table, predictor.manifest
    ids = [cell(one).strip() for one in table[who]]
    if strangers := sorted(set(ids) - set(manifest.annotators) - {ANONYMOUS}):
        warnings.warn(
            f"The model does not know {listed(strangers)}. They get the answer of their profile, "
            "if the frame has their attributes, or else of the population.",
            stacklevel=3,
        )
    known = {name: own for name in manifest.attributes if (own := columns.resolve(name))}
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
    answers = iter(
        predictor.backend.answer([t for t, _ in distinct], [c for _, c in distinct], queries)
    )
    tables = (
        predictor.table(own, [next(answers) for _ in own]).set_axis(at)
        for at, own in zip(rows.values(), panels, strict=True)
    )
    return pd.concat(tables).sort_index().reset_index(drop=True)


def out_of_fold_table(predictor: Predictor, data: Dataset) -> pd.DataFrame:
    folded = predictor.out_of_fold
    if folded is None:
        raise AnnoBERTError(f"This model was trained without folds. Use {option('folds', 5)}.")
    contexts = contexts_of(data.items) if predictor.manifest.uses_context else None
    places = folded.places(fingerprints(data.items["text"].tolist(), contexts))
    table = predictor.table(
        predictor.panels(), [own[places[places >= 0]] for own in folded.answers]
    )
    items = data.items.loc[places >= 0].filter(["item", "text", "gold"]).reset_index(drop=True)
    return items.join(table).set_index("item")
