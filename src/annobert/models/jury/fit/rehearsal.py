"""Rehearsal: plain cases that keep the start's judgement where the user's votes say nothing."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from annobert.core.fit_job import FitJob
from annobert.core.predictor import Predictor
from annobert.data.coded import Coded
from annobert.data.dataset import ANONYMOUS, Dataset
from annobert.data.labels import label_key
from annobert.models.jury.fit.mixing import sample_for_a_mix
from annobert.ready.cases import HARMLESS, plain_cases
from annobert.support.arrays import Floats

# A question resembles one of the start's if that one ranks its votes at least this well.
_RESEMBLING_AUC = 0.72
# A narrower question stands in for the main one only if it ranks them better by this much.
_CLEARLY_BETTER = 0.02
# These are only kinds of abuse in general, so a rule that resembles them is about all abuse.
_OF_ABUSE_IN_GENERAL = {"insult", "profanity", "severe_toxicity"}
_SURE = 0.97


def rehearsal(job: FitJob) -> list[Coded]:
    """For each question, the same plain cases with soft votes on those that it should keep."""
    start = job.start
    if start is None:
        return []
    cases = plain_cases("rehearsal", start.manifest.languages)
    if cases.empty:
        return []
    targets = [_targets(job, start, data, cases) for data in job.training]
    is_used = np.any([own.any(axis=1) for own in targets], axis=0)
    texts = cases["text"][is_used].tolist()
    pairs = zip(job.training, targets, strict=True)
    return [_as_votes(data, texts, own[is_used]) for data, own in pairs] if texts else []


def _targets(job: FitJob, start: Predictor, data: Coded, cases: pd.DataFrame) -> Floats:
    """Each case's share for each class. A case that is not rehearsed has zeros."""
    targets = np.zeros((len(cases), len(data.classes)))
    is_inherited = data.question in job.inherited
    name = data.question if is_inherited else _resembled(job, start, data)
    if name is None:
        return targets
    asked = start.only(name)
    question, (shares,) = asked.question, asked.ask(cases["text"], None, asked.panels())
    if data.positive is None:
        return shares[:, [question.classes.index(one) for one in data.classes]]
    is_flagged = question.rule.decide(shares, question.positive_index) == question.positive_index
    is_harmless = (cases["kind"] == HARMLESS).to_numpy()
    # A case is rehearsed only where the start was right about it.
    for chosen, share in (
        (is_flagged & ~is_harmless, _SURE),
        (~is_flagged & is_harmless, 1 - _SURE),
    ):
        targets[chosen, data.positive], targets[chosen, 1 - data.positive] = share, 1 - share
    return targets


def _resembled(job: FitJob, start: Predictor, data: Coded) -> str | None:
    """The start's question whose judgement a new one should share, if there is one."""
    main = start.manifest.main_question
    if data.positive is None or main is None:
        return None
    if data.question == job.decision_question:
        return main
    binary = [one for one in start.manifest.questions if one.positive is not None]
    if named := [one.name for one in binary if label_key(one.name) == label_key(data.question)]:
        return named[0]
    items, weights = sample_for_a_mix(data)
    is_positive = data.shares[items, data.positive] >= 0.5
    if is_positive.all() or not is_positive.any():
        return None
    asked = start.only(*(one.name for one in binary))
    texts, contexts = ([own[at] for at in items] for own in (data.texts, data.contexts))
    answers = asked.answer(texts, contexts, asked.queries(len(texts)))
    fits = {
        one.name: roc_auc_score(is_positive, shares[:, one.positive_index], sample_weight=weights)
        for one, shares in zip(binary, answers, strict=True)
    }
    best = max(fits, key=fits.__getitem__)
    if fits[best] < _RESEMBLING_AUC:
        return None
    is_general = best in _OF_ABUSE_IN_GENERAL or fits[best] < fits.get(main, 0) + _CLEARLY_BETTER
    return main if is_general else best


def _as_votes(like: Coded, texts: list[str], shares: Floats) -> Coded:
    ids = np.arange(len(texts)).astype(str)
    case, label = np.nonzero(shares)
    votes = {"item": ids[case], "annotator": ANONYMOUS, "label": np.array(like.classes)[label]}
    data = Dataset(
        pd.DataFrame({"item": ids, "text": texts, "gold": None}),
        pd.DataFrame(votes).assign(weight=shares[case, label]),
        like.classes,
        None if like.positive is None else like.classes[like.positive],
        like.ordered,
        has_splits=False,
    )
    return Coded(replace(data, question=like.question), like.annotators)
