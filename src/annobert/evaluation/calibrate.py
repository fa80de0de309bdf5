"""`annobert.calibrate`: new thresholds from labelled texts, with the encoder untouched."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from annobert import console
from annobert.data.coded import Coded
from annobert.data.dataset import each_question
from annobert.decision import rules
from annobert.decision.choosing import HeldOut, decide
from annobert.decision.targets import Target, find_targets, shortfall
from annobert.errors import AnnoBERTError, counted, quoted
from annobert.evaluation.predictions import answer, choose_items, was_trained_on
from annobert.inference.card import describe_question
from annobert.inference.conforming import conformed
from annobert.inference.manifest import Question
from annobert.inference.model import Model, predictor_of
from annobert.io.reading import as_dataset
from annobert.options import Options, Shares

_RECALLS_SHOWN = (0.25, 0.5, 0.7, 0.8, 0.9, 0.95, 1.0)
Wanted = float | Mapping[str, float] | None


class Request(Options):
    precision: Shares | None = None
    recall: Shares | None = None
    flag_share: Shares | None = None


def calibrate(
    model: Model,
    data: Any,
    *,
    precision: Wanted = None,
    recall: Wanted = None,
    flag_share: Wanted = None,
    split: str = "unseen",
) -> Model:
    """Set a model's thresholds afresh. Its probabilities stay as they are.

    Args:
        model: Any Model, or an export.
        data: Labelled texts like those that it will meet: a Dataset, or anything that `read` takes.
        precision: The share of flags that must be right, by a 90% confidence bound. Like the next
            two it may be a dict by question. With none of them, the best macro-F1 decides.
        recall: The share of the class to catch.
        flag_share: The share of all texts to flag.
        split: The items to use. By default, all that the model has not trained on.

    Returns:
        A new Model. Questions that the data lacks keep their thresholds.

    Example:
        >>> annobert.calibrate(model, data, recall=1.0).threshold < model.threshold
        True
    """
    request = Request.of(precision=precision, recall=recall, flag_share=flag_share)
    return calibrate_with_choices(model, data, request, split)[0]


def calibrate_with_choices(
    model: Model, data: Any, request: Request, split: str
) -> tuple[Model, dict[str, pd.DataFrame]]:
    """The model, and by question a table of other thresholds and what each would do."""
    if sum(isinstance(value, float) for _, value in request) > 1:
        raise AnnoBERTError(
            "Ask for a precision, a recall or a share: one threshold sets only one."
        )
    whole = predictor_of(model)
    predictor, data = conformed(whole.remembering(), as_dataset(data, labels_are_gold=True))
    targets = find_targets({one.name: one for one in predictor.manifest.questions}, **dict(request))
    changed, choices = {}, {}
    for own in each_question(data):
        asked, target = predictor.only(own.question), targets.get(own.question)
        if targets and target is None:
            continue
        seen = was_trained_on(asked, own)
        chosen = choose_items(own, seen, split)[0]
        if flattered := (seen & chosen).sum():
            console.warn(f"The model has trained on {counted(flattered, 'item')} of these.")
        elif split == "unseen" and seen.any():
            console.note(f"Left out {counted(seen.sum(), 'item')} that the model has trained on.")
        coded = Coded(own.subset(chosen), list(whole.manifest.annotators))
        if len(np.unique(coded.gold[coded.gold >= 0])) < 2 and not (
            target and target.measure == "flag_share"
        ):
            raise AnnoBERTError(
                f"A threshold for {quoted(own.question)} needs texts of each kind, and these "
                f"{len(coded.texts):,} have one label or none. Label more."
            )
        answers = answer(asked, coded)
        held_out = HeldOut(coded, answers.on_items, answers.on_votes)
        changed[own.question] = _decided(asked.question, held_out, target, len(whole.names) > 1)
        if (label := coded.positive if target is None else target.label) is not None:
            choices[own.question] = _choices(held_out, label, asked.question, changed[own.question])
    questions = tuple(changed.get(one.name, one) for one in whole.manifest.questions)
    manifest = whole.manifest.model_copy(update={"questions": questions})
    return Model(replace(whole, manifest=manifest, origin=None)), choices


def _decided(
    question: Question, held_out: HeldOut, target: Target | None, is_one_of_several: bool
) -> Question:
    decision = decide(held_out, target)
    changes = {"rule": decision.rule, "vote_rule": decision.vote_rule}
    question = question.model_copy(update=changes | {"validation_table": decision.table.tolist()})
    prefix = f"{quoted(question.name)}: " * is_one_of_several
    for line in describe_question(question):
        console.note(prefix + line)
    if target and (warning := shortfall(target, decision.table)):
        console.warn(prefix + warning)
    return question


def _choices(held_out: HeldOut, label: int, before: Question, after: Question) -> pd.DataFrame:
    has_gold = held_out.data.gold >= 0
    scores, is_positive = held_out.on_items[has_gold, label], held_out.data.gold[has_gold] == label
    recalls = _RECALLS_SHOWN if is_positive.any() else ()
    named = {rules.at_recall(scores, is_positive, one).threshold: "" for one in recalls}
    named |= {before.rule.threshold: "before", after.rule.threshold: "chosen"}
    thresholds = np.array(sorted((one for one in named if one is not None), reverse=True))
    is_flagged = scores >= thresholds[:, None]
    caught, flagged = (is_flagged & is_positive).sum(axis=1), is_flagged.sum(axis=1)
    return pd.DataFrame(
        {
            "threshold": thresholds,
            "flagged": flagged / len(scores),
            "precision": np.where(flagged > 0, caught / np.maximum(flagged, 1), np.nan),
            "precision_at_least": rules.precision_bound(caught, flagged),
            "recall": caught / max(is_positive.sum(), 1),
            "note": [named[one] for one in thresholds],
        }
    )
