"""`annobert.evaluate`: a model's scores, with intervals and beside simple baselines."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from annobert.core.card import LIVE_PREVALENCES
from annobert.core.conforming import conformed
from annobert.core.model import Model, load, predictor_of
from annobert.core.predictor import Predictor, Thresholds
from annobert.data.cells import find_column
from annobert.data.coded import Coded
from annobert.data.dataset import ANONYMOUS, Dataset, each_question
from annobert.data.splits import TEST_PERCENT
from annobert.errors import AnnoBERTError, counted, option, quoted, unknown
from annobert.evaluation import scores
from annobert.evaluation.against import compare, counterparts, fair_items, losses, overall_verdict
from annobert.evaluation.baselines import score_baselines
from annobert.evaluation.gate import must_hold_results
from annobert.evaluation.predictions import Answers, answer, choose_items, was_trained_on
from annobert.evaluation.scores import Scores
from annobert.io.read import as_dataset
from annobert.io.read_options import LabelMapOption
from annobert.stats import metrics
from annobert.support import console
from annobert.support.arrays import Bools, Ints, as_json_values
from annobert.support.files import PathLike

# A message has its text, and whether it is a warning.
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
    must_hold: Any = None,
    threshold: Thresholds | None = None,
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
        against: Another model. Both are scored on the items that neither trained on, and this
            one is worse if it has lost a question, a language, a served name or plain cases.
        must_hold: Texts with the labels that the model must give, as `read` takes them.
        threshold: The score from which your bot acts, in place of both models' thresholds.

    Returns:
        The scores, whose keys docs/evaluation.md lists. A model of several questions gives them
        under "questions", by name, with their "mean".

    Example:
        >>> 0 <= annobert.evaluate(model, data, baselines=False)["macro_f1"] <= 1
        True
    """
    whole = predictor_of(model).remembering().at_threshold(threshold)
    rules = LabelMapOption.of(label_map=label_map).label_map
    predictor, data = conformed(whole, as_dataset(data, labels_are_gold=True), rules)
    old, pairs = None, {}
    if against is not None:
        old = predictor_of(load(against) if isinstance(against, str | os.PathLike) else against)
        pairs = counterparts(whole, old, data)
        old = old.remembering().at_threshold(_for_the_old(threshold, old, pairs))
    by = [by] if isinstance(by, str) else list(by)
    scored, messages = {}, []
    for one in each_question(data):
        asked, other = predictor.only(one.question), pairs.get(one.question)
        extra = {}
        try:
            if old and other:
                chosen, split_name, left_out = fair_items(asked, old, one, split)
            else:
                chosen, split_name = choose_items(one, was_trained_on(asked, one), split)
        except AnnoBERTError:
            # A reason that moderators seldom gave must not stop their decisions being scored.
            if one.is_decision or not any(own.is_decision for own in each_question(data)):
                raise
            messages.append((f"{quoted(one.question)} has no held-out text to score.", False))
            continue
        if old and other:
            comparison = compare(asked, old.only(other), one.subset(chosen), len(pairs))
            extra = {"against": comparison | {"left_out_items": left_out}}
        result, said = _evaluate_question(
            asked, one, chosen, split_name, with_annotators, by, baselines
        )
        scored[one.question] = as_json_values(result | extra)
        messages += said
    for message, is_warning in dict.fromkeys(messages):
        (console.warn if is_warning else console.note)(message)

    result = scored[whole.names[0]] if len(whole.names) == 1 else {"questions": scored}
    if len(whole.names) > 1:
        means = pd.DataFrame(scored.values())[list(_AVERAGED)].astype(float).mean()
        result["mean"] = as_json_values(means.to_dict())
    if must_hold is not None:
        result["must_hold"] = as_json_values(must_hold_results(whole, must_hold))
    if old:
        lacks = as_json_values(losses(whole, old, pairs))
        has_failed = any([*lacks.values(), result.get("must_hold", {}).get("failed")])
        compared = [one["against"] for one in scored.values() if "against" in one]
        verdict = overall_verdict(compared, has_failed=has_failed)
        result["against"] = result.get("against", {}) | lacks | {"verdict": verdict}
    return result


def _for_the_old(
    threshold: Thresholds | None, old: Predictor, pairs: Mapping[str, str]
) -> Thresholds | None:
    """Thresholds by the new model's questions, as those of the old one's like questions."""
    if not isinstance(threshold, Mapping):
        return threshold
    named = {pairs.get(name, name): value for name, value in threshold.items()}
    return {name: value for name, value in named.items() if name in old.names}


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
    chosen: Bools,
    split_name: str,
    with_annotators: bool,
    by: list[str],
    baselines: bool,
) -> tuple[Scores, list[Message]]:
    question = predictor.question
    columns = [_column(data, name) for name in by]
    seen = was_trained_on(predictor, data)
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
    cautions = predictor.cautions(coded.texts, coded.contexts).values()
    if unread := sum(bool(one.language) for one in cautions):
        notes.append(
            f"{counted(unread, 'text')} of these are in languages that the model does not read. "
            "They are scored here, and would get no label in use."
        )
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
    found = find_column(name, data.attributes) or find_column(name, data.items)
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
