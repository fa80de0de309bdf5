"""Keeping what the start said where the data is silent: on other questions, and as other people."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.linear_model import Ridge

from annobert.core.manifest import Manifest, Question
from annobert.core.predictor import Predictor
from annobert.data.coded import Coded
from annobert.models.jury.run.backend import JuryBackend, backend_of, jury_of
from annobert.models.jury.run.jurors import Jurors
from annobert.models.jury.run.weights import Arrays, Weights
from annobert.support.arrays import Floats

_TEXTS_TO_REFIT = 500
# A share is kept this far from 0 and 1, so that a text with a sure answer still counts a little.
_SUREST = 0.02
_RIDGE = 0.01


def with_kept_questions(trained: Predictor, start: Predictor, names: Sequence[str]) -> Predictor:
    """They stay on the start's own weights, as branches that share its frozen layers."""
    kept, new = jury_of(start.only(*names), "kept"), jury_of(trained, "trained")
    reader, old_jurors, before, after = new.reader, list(kept.jurors), 0, 0
    if new.reader is not kept.reader:
        branches, old_jurors = _used_branches(kept.reader.weights(), kept.jurors)
        own = new.reader.weights()
        weights = Weights.of_branches(own.config, [*branches, own.branch(0)])
        before, after = sum(weights.classes[:-1]), weights.classes[-1]
        reader = backend_of(weights, [], new.inputs, trained.hardware).reader

    manifest = trained.manifest
    if not manifest.attributes:
        manifest = manifest.model_copy(update={"attributes": start.manifest.attributes})
    parts = {
        question.name: _among(manifest, start.manifest, question, _padded(jurors, 0, after))
        for question, jurors in zip(start.only(*names).manifest.questions, old_jurors, strict=True)
    } | {
        question.name: (question, _padded(jurors, before, 0))
        for question, jurors in zip(manifest.questions, new.jurors, strict=True)
    }
    order = [name for name in dict.fromkeys([*start.names, *trained.names]) if name in parts]
    questions, jurors = zip(*(parts[name] for name in order), strict=True)
    folded = trained.out_of_fold
    if folded:
        blank = (np.full((len(folded.hashes), len(one.classes)), np.nan) for one in questions)
        answers = dict(zip(trained.names, folded.answers, strict=True))
        folded = replace(folded, answers=tuple(map(answers.get, order, blank)))
    return replace(
        trained,
        manifest=manifest.model_copy(update={"questions": questions}),
        backend=JuryBackend(reader, jurors),
        out_of_fold=folded,
    )


def with_absent_annotators_kept(
    trained: Predictor, start: Predictor, questions: Sequence[Coded], inherited: Collection[str]
) -> Predictor:
    """Training moves the shared answer, so those who cast no vote are refitted to their old one."""
    backend, old = jury_of(trained, "trained"), jury_of(start, "kept")
    places = pd.Index(start.manifest.annotators).get_indexer(trained.manifest.annotators)
    absent = {
        at: np.setdiff1d(np.flatnonzero(places >= 0), np.union1d(data.voters, data.population))
        for at, data in enumerate(questions)
        if data.question in inherited and not start.manifest.ready
    }
    # A correction counts for everyone.
    items = np.flatnonzero(~np.any([data.is_corrected for data in questions], axis=0))
    if not (len(items) and any(map(len, absent.values()))):
        return trained
    items, first = items[:: 1 + len(items) // _TEXTS_TO_REFIT], questions[0]
    texts, contexts = [first.texts[at] for at in items], [first.contexts[at] for at in items]
    now = backend.read(texts, contexts)
    before = old.read(texts, contexts if start.manifest.uses_context else [""] * len(texts))
    jurors = list(backend.jurors)
    for at, people in absent.items():
        theirs = old.jurors[start.names.index(questions[at].question)]
        features, old_features = jurors[at].features(now), theirs.features(before)
        table = jurors[at].table.copy()
        for person in people:
            wanted = _logits(theirs, old_features, places[person])
            table[person] += _change(_logits(jurors[at], features, person), wanted, features)
        jurors[at] = replace(jurors[at], table=table)
    return replace(trained, backend=replace(backend, jurors=tuple(jurors)))


def _logits(jurors: Jurors, features: Floats, person: int) -> Floats:
    bias, views = jurors.personal_logits(features, np.full(len(features), person))
    return jurors.scale * features[:, 0] + bias + views


def _change(logits: Floats, wanted: Floats, features: Floats) -> Floats:
    """A ridge regression for one row, in which a text counts by how far its shares would move."""
    texts, _, classes = features.shape
    terms = np.hstack([np.tile(np.eye(classes), (texts, 1, 1)), features[:, 1:]])
    # Adding the same to every class changes no share.
    terms = (terms - terms.mean(axis=2, keepdims=True)).transpose(0, 2, 1)
    gaps = wanted - logits - (wanted - logits).mean(axis=1, keepdims=True)
    halfway = softmax((wanted + logits) / 2, axis=1).clip(_SUREST, 1 - _SUREST)
    ridge = Ridge(_RIDGE, fit_intercept=False)
    weights = (halfway * (1 - halfway)).ravel()
    return ridge.fit(terms.reshape(len(weights), -1), gaps.ravel(), weights).coef_


def _used_branches(weights: Weights, jurors: Sequence[Jurors]) -> tuple[list[Arrays], list[Jurors]]:
    """A branch whose questions have all been trained again is dropped."""
    used = weights.branches_of(np.hstack([one.columns for one in jurors]))
    is_used = np.repeat(np.isin(np.arange(len(weights.classes)), used), weights.classes)
    narrowed = [replace(one, columns=one.columns[is_used]) for one in jurors]
    return [weights.branch(at) for at in used], narrowed


def _padded(jurors: Jurors, before: int, after: int) -> Jurors:
    return replace(jurors, columns=np.pad(jurors.columns, ((before, after), (0, 0))))


def _among(
    new: Manifest, old: Manifest, question: Question, jurors: Jurors
) -> tuple[Question, Jurors]:
    """A kept question among the new annotators, each of whom answers it as the average one does."""
    places = pd.Index(old.annotators).get_indexer(new.annotators)
    usual = jurors.table[list(question.population)].mean(axis=0)
    table = np.vstack([jurors.table, usual])[places]
    # A ready model's placeholder annotator is not inherited, so everyone stands in for it.
    population = np.flatnonzero(np.isin(places, question.population) | bool(old.ready))
    effects = jurors.effects if new.attributes == old.attributes else None
    return (
        question.model_copy(update={"population": tuple(population.tolist())}),
        replace(jurors, table=table, effects=effects),
    )
