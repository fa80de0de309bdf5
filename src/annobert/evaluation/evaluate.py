"""`annobert.evaluate`: a model's scores, with intervals and beside simple baselines."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from annobert import console
from annobert.arrays import Ints
from annobert.data.coded import Coded
from annobert.data.dataset import ANONYMOUS, Dataset, each_question
from annobert.data.splits import TEST_PERCENT
from annobert.errors import counted, unknown
from annobert.evaluation import scores
from annobert.evaluation.against import compare_models, overall_verdict
from annobert.evaluation.baselines import score_baselines
from annobert.evaluation.predictions import Answers, answer, choose_items, was_trained_on
from annobert.evaluation.scores import Scores
from annobert.files import PathLike
from annobert.inference.card import LIVE_PREVALENCES
from annobert.inference.conforming import conformed
from annobert.inference.loading import load
from annobert.inference.model import Model, predictor_of
from annobert.inference.predictor import Predictor
from annobert.io.detection.columns import Columns
from annobert.io.read_options import LabelMapOption
from annobert.io.reading import as_dataset
from annobert.json_values import as_json_values
from annobert.stats import metrics
from annobert.wording import option

# What is said, and whether it is a warning.
Message = tuple[str, bool]
_AVERAGED = (
    *("macro_f1", "average_precision", "cross_entropy", "vote_macro_f1", "vote_log_loss"),
    *("vote_error_rate",),
)


def evaluate(
    model: Model,
    data: Any,
    split: str = "auto",
    *,
    with_annotators: bool = False,
    by: str | Sequence[str] = (),
    label_map: str | Mapping[Any, Any] | None = None,
    baselines: bool = True,
    against: Model | PathLike | None = None,
) -> dict[str, Any]:
    """Score a model on labelled data, with intervals and beside simple baselines.

    Args:
        model: Any Model.
        data: A Dataset, or anything that `read` takes.
        split: "test", "dev", "train", "all", or "unseen" for the items that the model has not
            trained on. "auto" is "test" or, for a file with no splits that is new to it, "unseen".
        with_annotators: Put each item to its own annotators, and not to the population.
        by: Columns of the data, or annotators' attributes, to break the scores down by.
        label_map: How the data's labels become the model's classes.
        baselines: Also fit and score TF-IDF, the majority class and annotators' base rates.
        against: Another model, to compare with on the items that neither trained on.

    Returns:
        The scores, whose keys docs/evaluation.md lists. A model of several questions gives them
        under "questions", by name, with their "mean".

    Example:
        >>> 0 <= annobert.evaluate(model, data, baselines=False)["macro_f1"] <= 1
        True
    """
    whole = predictor_of(model)
    data = as_dataset(data, labels_are_gold=True)
    rules = LabelMapOption.of(label_map=label_map).label_map
    old = (
        None
        if against is None
        else predictor_of(load(against) if isinstance(against, str | os.PathLike) else against)
    )
    predictor, data = conformed(whole, data, rules)
    predictor, by = predictor.remembering(), [by] if isinstance(by, str) else list(by)
    results = {
        one.question: _evaluate_question(
            predictor.only(one.question), one, split, with_annotators, by, baselines
        )
        for one in each_question(data)
    }
    for message, is_warning in dict.fromkeys(
        m for _, messages in results.values() for m in messages
    ):
        (console.warn if is_warning else console.note)(message)
    scored = {name: as_json_values(result) for name, (result, _) in results.items()}
    comparisons = compare_models(predictor, old, data, split) if old else {}
    for name, comparison in comparisons.items():
        scored[name]["against"] = as_json_values(comparison)
    if len(whole.names) == 1:
        return scored[whole.names[0]]
    means = pd.DataFrame(scored.values())[list(_AVERAGED)].astype(float).mean()
    overall = {"against": {"verdict": overall_verdict(comparisons)}} if old else {}
    return {"questions": scored, "mean": as_json_values(means.to_dict()), **overall}


def headline_scores(predictor: Predictor, data: Dataset) -> Scores:
    """The single numbers of `evaluate`, on all the data's items, without their intervals."""
    coded = Coded(conformed(predictor, data)[1], list(predictor.manifest.annotators))
    return _point_scores(coded, answer(predictor, coded))


def _point_scores(data: Coded, answers: Answers) -> Scores:
    return {
        **scores.on_gold(scores.gold_table(data, answers.decided), data.positive),
        **scores.on_shares(data, answers.on_items),
        **scores.on_votes(data.vote_label, answers.on_votes, answers.decided_votes),
        **scores.by_lewidi(data, answers.on_votes),
    }


def _evaluate_question(
    predictor: Predictor,
    data: Dataset,
    split: str,
    with_annotators: bool,
    by: list[str],
    baselines: bool,
) -> tuple[Scores, list[Message]]:
    question = predictor.question
    columns = [_column(data, name) for name in by]
    seen = was_trained_on(predictor, data)
    chosen, split_name = choose_items(data, seen, split)
    scored = data.subset(chosen)
    coded = Coded(scored, list(predictor.manifest.annotators))

    answers = answer(predictor, coded, with_annotators=with_annotators)
    result = {
        "split": split_name,
        "with_annotators": with_annotators,
        "classes": question.classes,
        "positive": question.positive,
        "threshold": question.rule.threshold,
        "items": len(coded.texts),
        "tied_items": (coded.gold < 0).sum(),
        "trained_on_items": seen[chosen].sum(),
        "votes": len(coded.vote_label),
        "unknown_annotator_votes": (
            (coded.vote_annotator < 0) & (scored.votes["annotator"] != ANONYMOUS)
        ).sum(),
        **_model_scores(coded, answers),
        "annotators": _by_annotator(scored, coded, answers),
        "by": {
            name: _by_attribute(scored, name, coded, answers)
            if name in data.attributes
            else _by_value(scored.items[name], coded, answers)
            for name in columns
        },
        "baselines": {},
    }
    notes: list[str] = []
    if predictor.manifest.uses_context and "context" not in data.items:
        notes.append("The model was trained with context, and this data has none.")
    if baselines:
        is_known = (data.items["split"] != "test").to_numpy() if data.has_splits else seen
        result["baselines"], skipped = score_baselines(data.subset(is_known & ~chosen), scored)
        notes += skipped
    if split_name == "test" and not data.has_splits:
        notes.append(
            f"The data has no splits, so test is the {TEST_PERCENT}% of texts that a hash picks. "
            f"The model has seen {seen[chosen].sum():,} of these {len(coded.texts):,}. "
            f"{option('split', 'unseen')} scores the {(~seen).sum():,} that it has not."
        )
    messages = _messages(result, notes)
    return result | {"notes": [message for message, _ in messages]}, messages


def _column(data: Dataset, name: str) -> str:
    found = Columns("", data.attributes).resolve(name) or Columns("", data.items).resolve(name)
    if found is None:
        raise unknown("column", name, [*data.items.columns, *data.attributes.columns])
    return found


def _model_scores(data: Coded, answers: Answers) -> Scores:
    table = scores.gold_table(data, answers.decided)
    disputed = scores.gold_table(data, answers.decided, among=(data.counts > 0).sum(axis=1) > 1)
    return {
        **_point_scores(data, answers),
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
    figures = {p: metrics.precision_when_rare(table, positive, p) for p in LIVE_PREVALENCES}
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
        if name != ANONYMOUS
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


def _by_attribute(data: Dataset, attribute: str, coded: Coded, answers: Answers) -> Scores:
    """An attribute belongs to a vote's annotator, so these are scores on votes."""
    values = data.votes["annotator"].map(data.attributes[attribute]).fillna("")
    results = {}
    for value, at in values.groupby(values).indices.items():
        labels, decided = coded.vote_label[at], answers.decided_votes[at]
        results[value] = {
            "items": len(np.unique(coded.vote_item[at])),
            "votes": len(at),
            "annotators": data.votes["annotator"].iloc[at].nunique(),
            **scores.on_gold(
                metrics.confusion(labels, decided, len(coded.classes)), coded.positive
            ),
            **scores.on_votes(labels, answers.on_votes[at], decided),
        }
    return results


def _messages(result: Scores, notes: list[str]) -> list[Message]:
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
    return [(warning, True) for warning in warnings] + [(note, False) for note in notes]
