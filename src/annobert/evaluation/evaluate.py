"""`annobert.evaluate`: a model's scores, with intervals and beside simple baselines."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from annobert import console
from annobert.arrays import Ints
from annobert.data.coded import Coded
from annobert.data.dataset import Dataset
from annobert.errors import counted, unknown
from annobert.evaluation import scores
from annobert.evaluation.baselines import score_baselines
from annobert.evaluation.predictions import Answers, answer, choose_items, was_trained_on
from annobert.evaluation.scores import Scores
from annobert.inference.card import WILD_PREVALENCES
from annobert.inference.model import Model, require_model
from annobert.io.detection.columns import Columns
from annobert.io.read_options import ReadOptions
from annobert.io.reading import as_dataset
from annobert.json_values import as_json_values
from annobert.stats import metrics


def evaluate(
    model: Model,
    data: Any,
    split: str = "test",
    *,
    with_annotators: bool = False,
    by: str | Sequence[str] = (),
    label_map: str | Mapping[Any, Any] | None = None,
    baselines: bool = True,
) -> dict[str, Any]:
    """Score a split or, if the data has no splits, every text that the model has not seen.

    Items are judged from the text alone or, `with_annotators`, by their own annotators. `by`
    names columns of the data to break the scores down by. docs/evaluation.md lists the keys.
    """
    require_model(model)
    data = as_dataset(data, labels_are_gold=True)
    data = model._conformed(data, ReadOptions(label_map=label_map).label_map)
    columns = [_column(data.items, name) for name in ([by] if isinstance(by, str) else by)]
    seen = was_trained_on(model, data)
    chosen, split_name = choose_items(data, seen, split)
    scored = data.subset(chosen)
    coded = Coded(scored, model.annotators)

    answers = answer(model, coded, with_annotators=with_annotators)
    result = {
        "split": split_name,
        "with_annotators": with_annotators,
        "classes": model.classes,
        "positive": model.positive,
        "threshold": model.threshold,
        "items": len(coded.texts),
        "tied_items": (coded.gold < 0).sum(),
        "trained_on_items": seen[chosen].sum(),
        "votes": len(coded.vote_label),
        "unknown_annotator_votes": (coded.vote_annotator < 0).sum(),
        **_model_scores(coded, answers),
        "annotators": _by_annotator(scored, coded, answers),
        "by": {name: _by_value(scored.items[name], coded, answers) for name in columns},
        "baselines": {},
    }
    notes: list[str] = []
    if model._manifest.uses_context and "context" not in data.items:
        notes.append("The model was trained with context, and this data has none.")
    if baselines:
        is_known = (data.items["split"] != "test").to_numpy() if data.has_splits else seen
        result["baselines"], skipped = score_baselines(data.subset(is_known & ~chosen), scored)
        notes += skipped
    result["notes"] = _tell(result, notes)
    return as_json_values(result)


def _column(items: pd.DataFrame, name: str) -> str:
    found = Columns("", items).resolve(name)
    if found is None:
        raise unknown("column", name, items.columns)
    return found


def _model_scores(data: Coded, answers: Answers) -> Scores:
    table = scores.gold_table(data, answers.decided)
    disputed = scores.gold_table(data, answers.decided, among=(data.counts > 0).sum(axis=1) > 1)
    return {
        **scores.on_gold(table, data.positive),
        **scores.on_shares(data, answers.on_items),
        **scores.on_votes(data.vote_label, answers.on_votes, answers.decided_votes),
        "intervals": scores.gold_intervals(table, data.positive)
        | scores.item_intervals(data, answers.on_items, answers.decided_votes),
        "per_class": scores.by_class(table, data.classes),
        "confusion": table,
        "disputed": {
            "items": disputed.sum(),
            **scores.on_gold(disputed, data.positive),
            "intervals": scores.gold_intervals(disputed, data.positive),
            "per_class": scores.by_class(disputed, data.classes),
        },
        "precision_when_rare": _when_rare(table, data.positive),
    }


def _when_rare(table: Ints, positive: int | None) -> list[Scores]:
    if positive is None:
        return []
    figures = {p: metrics.precision_when_rare(table, positive, p) for p in WILD_PREVALENCES}
    return [
        {"prevalence": prevalence, "precision": value, "interval": bounds}
        for prevalence, (value, *bounds) in figures.items()
    ]


def _by_annotator(data: Dataset, coded: Coded, answers: Answers) -> Scores:
    return {
        name: {
            "votes": len(at),
            "known": coded.vote_annotator[at[0]] >= 0,
            **scores.on_votes(
                coded.vote_label[at], answers.on_votes[at], answers.decided_votes[at]
            ),
        }
        for name, at in data.votes.groupby("annotator").indices.items()
    }


def _by_value(values: pd.Series, data: Coded, answers: Answers) -> Scores:
    losses = metrics.cross_entropies(data.shares, answers.on_items)
    results = {}
    for value, at in values.groupby(values.fillna("").astype(str)).indices.items():
        has_gold = at[data.gold[at] >= 0]
        table = metrics.confusion(data.gold[has_gold], answers.decided[has_gold], len(data.classes))
        results[value] = {
            "items": len(at),
            **scores.on_gold(table, data.positive),
            "cross_entropy": np.mean(losses[at]),
        }
    return results


def _tell(result: Scores, notes: list[str]) -> list[str]:
    warnings = []
    if result["trained_on_items"]:
        warnings.append(
            f"The model was trained or tuned on {result['trained_on_items']:,} of these "
            f"{counted(result['items'], 'text')}, so the scores flatter it."
        )
    if result["unknown_annotator_votes"]:
        notes.append(
            f"{counted(result['unknown_annotator_votes'], 'vote')} came from annotators whom the "
            "model does not know, and got the population's answer."
        )
    for warning in warnings:
        console.warn(warning)
    for note in notes:
        console.note(note)
    return warnings + notes
