"""`annobert.calibrate`: new thresholds or a new scale, with the encoder untouched."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from annobert.core.card import describe_question, written_threshold
from annobert.core.conforming import conformed
from annobert.core.manifest import Manifest, Question
from annobert.core.model import Model, predictor_of
from annobert.core.predictor import Predictor
from annobert.core.served_names import Targets, with_served_names
from annobert.core.targets import find_targets, shortfall
from annobert.core.thresholds import (
    HeldOut,
    Rule,
    Target,
    at_flag_share,
    at_recall,
    decide,
    precision_bound,
)
from annobert.data.coded import Coded
from annobert.data.dataset import Dataset, each_question
from annobert.errors import AnnoBERTError, counted, quoted
from annobert.evaluation.matching import matched
from annobert.evaluation.predictions import answer, choose_items, was_trained_on
from annobert.io.read import as_dataset
from annobert.io.read_options import TextOptions
from annobert.io.text_file import whole_table
from annobert.support import console
from annobert.support.options import Options, Shares

_RECALLS_SHOWN = (0.25, 0.5, 0.7, 0.8, 0.9, 0.95, 1.0)
Wanted = float | Mapping[str, float] | None


class Request(Options):
    precision: Shares | None = None
    recall: Shares | None = None
    flag_share: Shares | None = None

    @property
    def needs_no_labels(self) -> bool:
        return self.flag_share is not None and self.precision is None and self.recall is None


def calibrate(
    model: Model,
    data: Any,
    *,
    precision: Wanted = None,
    recall: Wanted = None,
    flag_share: Wanted = None,
    split: str = "unseen",
    match: bool = False,
    score: str | None = None,
    serve_as: Targets | None = None,
) -> Model:
    """Set a model's thresholds afresh, or put its scores on another service's scale.

    Args:
        model: Any Model, or an export.
        data: Labelled texts like those that it will meet: a Dataset, or anything that `read` takes.
        precision: The share of flags that must be right, by a 90% confidence bound. Like the next
            two it may be a dict by question. With none of them, the best macro-F1 decides.
        recall: The share of the class to catch.
        flag_share: The share of all texts to flag. This needs no labels, so `data` may be texts.
        split: The items to use. By default, all that the model has not trained on.
        match: `data` is a log of texts with another service's scores, in columns that are named
            for its attributes. The model's scores then have the same quantiles, and its labels
            stay.
        score: The one column of scores to match, where its name does not tell.
        serve_as: Which question answers to a Perspective attribute or an OpenAI category.

    Returns:
        A new Model. Questions that the data lacks keep their thresholds.

    Example:
        >>> annobert.calibrate(model, data, recall=1.0).threshold < model.threshold
        True
    """
    request = Request.of(precision=precision, recall=recall, flag_share=flag_share)
    model = serving_as(model, serve_as)
    if match or score:
        log = data.items if isinstance(data, Dataset) else data
        return matching(model, *whole_table(log, TextOptions()), request, score)
    if request.needs_no_labels and not isinstance(data, Dataset):
        return at_flag_shares(model, whole_table(data, TextOptions())[1], request)
    return calibrate_with_choices(model, data, request, split)[0]


def serving_as(model: Model, targets: Targets | None) -> Model:
    predictor = predictor_of(model)
    return _with_manifest(predictor, with_served_names(predictor.manifest, targets))


def matching(
    model: Model, log: pd.DataFrame, texts: list[str], request: Request, score: str | None
) -> Model:
    if any(value is not None for _, value in request):
        raise AnnoBERTError("Match the scale first, and then set thresholds in a second step.")
    predictor = predictor_of(model)
    return _with_manifest(predictor, matched(predictor, log, texts, score))


def at_flag_shares(model: Model, texts: Sequence[str], request: Request) -> Model:
    """A text that is repeated counts each time, as it would in traffic."""
    predictor = predictor_of(model)
    questions = {one.name: one for one in predictor.manifest.questions}
    targets = find_targets(questions, flag_share=request.flag_share)
    unread = {
        at for at, one in predictor.cautions(texts, [""] * len(texts)).items() if one.language
    }
    texts = [text for at, text in enumerate(texts) if text.strip() and at not in unread]
    if not texts:
        raise AnnoBERTError(
            "There is no text here that the model reads. Give a sample of your traffic."
        )
    asked = _unscreened(predictor).ask(texts, None, predictor.panels())
    answers = dict(zip(questions, asked, strict=True))
    for name, target in targets.items():
        scores, before = answers[name][:, target.label], questions[name]
        threshold = at_flag_share(scores, np.zeros(len(scores), bool), target.value).threshold or 0
        rule = Rule(
            threshold=threshold,
            target=None if before.positive else target.label,
            weights=before.rule.weights,
        )
        questions[name] = before.model_copy(
            update={"rule": rule, "vote_rule": rule, "validation_table": []}
        )
        console.note(
            f"{quoted(name)} flags {(scores >= threshold).sum():,} of "
            f"{counted(len(texts), 'text')}, from a p_ of {written_threshold(threshold)}."
        )
    return _with_manifest(predictor, predictor.manifest.with_questions(list(questions.values())))


def _unscreened(predictor: Predictor) -> Predictor:
    """A new threshold may fall among a screen's rough estimates, so every text is read."""
    return replace(predictor, backend=predictor.backend.for_thresholds_lower_by(np.inf))


def _with_manifest(predictor: Predictor, manifest: Manifest) -> Model:
    old, new = (
        logit(np.clip([one.plain_threshold(one.rule) for one in own.questions], 1e-6, 1 - 1e-6))
        for own in (predictor.manifest, manifest)
    )
    # Matching a scale moves no threshold, but for rounding.
    if manifest.small and (drop := round(float((old - new).max()), 3)) > 0:
        predictor = replace(predictor, backend=predictor.backend.for_thresholds_lower_by(drop))
        trial = manifest.small.model_copy(update={"times_as_fast": None})
        manifest = manifest.model_copy(update={"small": trial})
        console.note("At a lower threshold, a small export screens fewer texts, and is slower.")
    return Model(replace(predictor, manifest=manifest, origin=None))


def calibrate_with_choices(
    model: Model, data: Any, request: Request, split: str
) -> tuple[Model, dict[str, pd.DataFrame]]:
    """The model, and by question a table of other thresholds and what each would do."""
    if sum(isinstance(value, float) for _, value in request) > 1:
        raise AnnoBERTError(
            "Ask for a precision, a recall or a share: one threshold sets only one."
        )
    whole = predictor_of(model)
    predictor, data = conformed(
        _unscreened(whole).remembering(), as_dataset(data, labels_are_gold=True)
    )
    targets = find_targets({one.name: one for one in predictor.manifest.questions}, **dict(request))
    changed, choices, refusals = {}, {}, {}
    for own in each_question(data):
        asked, target = predictor.only(own.question), targets.get(own.question)
        if targets and target is None:
            continue
        try:
            coded = _usable_texts(asked, own, split, target)
        except AnnoBERTError as error:
            refusals[own.question] = error
            continue
        answers = answer(asked, coded)
        held_out = HeldOut(coded, answers.on_items, answers.on_votes)
        changed[own.question] = _decided(asked.question, held_out, target, len(whole.names) > 1)
        if (label := coded.positive if target is None else target.label) is not None:
            choices[own.question] = _choices(held_out, label, asked.question, changed[own.question])
    # A reason that moderators seldom gave must not stop the rest, unless it was asked for by name.
    for name, refusal in refusals.items():
        if not changed or any(isinstance(value, Mapping) for _, value in request):
            raise refusal
        console.warn(f"{quoted(name)} keeps its threshold, for lack of new texts of each kind.")
    questions = tuple(changed.get(one.name, one) for one in whole.manifest.questions)
    return _with_manifest(whole, whole.manifest.with_questions(questions)), choices


def _usable_texts(asked: Predictor, data: Dataset, split: str, target: Target | None) -> Coded:
    seen = was_trained_on(asked, data)
    chosen = choose_items(data, seen, split)[0]
    if flattered := (seen & chosen).sum():
        console.warn(f"The model has trained on {counted(flattered, 'item')} of these.")
    elif split == "unseen" and seen.any():
        console.note(f"Left out {counted(seen.sum(), 'item')} that the model has trained on.")
    coded = Coded(data.subset(chosen), list(asked.manifest.annotators))
    needs_labels = target is None or target.measure != "flag_share"
    if needs_labels and len(np.unique(coded.gold[coded.gold >= 0])) < 2:
        raise AnnoBERTError(
            f"A threshold for {quoted(data.question)} needs texts of each kind, and these "
            f"{len(coded.texts):,} have one label or none. Label more."
        )
    return coded


def _decided(
    question: Question, held_out: HeldOut, target: Target | None, is_one_of_several: bool
) -> Question:
    decision = decide(held_out, target)
    question = question.decided_by(decision)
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
    named = {at_recall(scores, is_positive, one).threshold: "" for one in recalls}
    named |= {before.rule.threshold: "before", after.rule.threshold: "chosen"}
    thresholds = np.array(sorted((one for one in named if one is not None), reverse=True))
    is_flagged = scores >= thresholds[:, None]
    caught, flagged = (is_flagged & is_positive).sum(axis=1), is_flagged.sum(axis=1)
    return pd.DataFrame(
        {
            "threshold": thresholds,
            "flagged": flagged / len(scores),
            "precision": np.where(flagged > 0, caught / np.maximum(flagged, 1), np.nan),
            "precision_at_least": precision_bound(caught, flagged),
            "recall": caught / max(is_positive.sum(), 1),
            "note": [named[one] for one in thresholds],
        }
    )
