"""Auditing moderators who never judge the same text, by what a model expects of each text."""

import numpy as np
from scipy.special import softmax

from annobert.core.conforming import conformed
from annobert.core.predictor import Predictor
from annobert.data.coded import Coded
from annobert.data.dataset import Dataset, each_question
from annobert.data.splits import fingerprints
from annobert.errors import option
from annobert.evaluation.predictions import was_trained_on
from annobert.stats.regression import fit_softmax
from annobert.support import console
from annobert.support.arrays import Floats

# Past this many people, one person's own votes hardly move what is expected of the others.
_LEFT_OUT_IN_TURN = 30


def expected_of_others(predictor: Predictor, data: Dataset) -> dict[str, tuple[Coded, Floats]]:
    """By the data's question: its votes, and for each what the other people would probably say.

    The model's answer for the text is recalibrated on everyone else's votes, so the ready model
    serves as well as the team's own.
    """
    results, predictor = {}, predictor.remembering()
    with console.quiet():
        matched, conforming = conformed(predictor, data)
    own_names = {one.question: one for one in each_question(data)}
    for question in each_question(conforming):
        own = own_names.get(question.question, data if not data.by_question else question)
        coded = Coded(own).with_known_voters()
        logs = np.log(np.maximum(_answers(matched.only(question.question), own), 1e-6))
        features = (logs - logs.mean(axis=1, keepdims=True))[coded.vote_item]
        results[own.question] = coded, _recalibrated(features, coded)
    return results


def _answers(predictor: Predictor, data: Dataset) -> Floats:
    """Out of fold where there is such an answer, since a model echoes the votes that it learnt."""
    data = data if predictor.manifest.uses_context else data.without_context()
    coded, seen = Coded(data), was_trained_on(predictor, data)
    (answers,) = predictor.ask(coded.texts, coded.contexts, predictor.panels())
    if folded := predictor.out_of_fold:
        places = folded.places(fingerprints(coded.texts, coded.contexts))
        answers[places >= 0] = folded.answers[0][places[places >= 0]]
        seen &= places < 0
    if seen.mean() > 0.1:
        console.warn(
            f"The model has trained on {seen.sum():,} of these texts, which makes everyone "
            f"look more alike. Use the ready model, or one trained with {option('folds', 5)}."
        )
    return answers


def _recalibrated(scores: Floats, data: Coded) -> Floats:
    classes, size = len(data.classes), scores.shape[1]
    # A slope for each pair of the model's class and the data's, which may be named differently.
    pairs = (
        [(0, 0)] if size == classes == 2 else [(s, c) for s in range(size) for c in range(classes)]
    )
    features = np.zeros((len(scores), len(pairs), classes))
    for at, (score, label) in enumerate(pairs):
        features[:, at, label] = scores[:, score]
    covariance = np.eye(classes + len(pairs)) * 9

    def expected(among: np.ndarray) -> Floats:
        # Each person counts alike, so that the busiest do not set the standard alone.
        votes = data.annotator_counts.sum(axis=1)[data.vote_annotator[among]]
        weights = np.minimum(np.median(data.annotator_counts.sum(axis=1)) / votes, 1)
        fitted = fit_softmax(
            np.zeros((among.sum(), classes)),
            features[among],
            data.vote_label[among],
            mean=np.zeros(len(covariance)),
            covariance=covariance,
            weights=weights,
        )
        return softmax(
            fitted[:classes] + np.einsum("f,nfc->nc", fitted[classes:], features), axis=1
        )

    result = expected(np.ones(len(scores), dtype=bool))
    if 1 < len(data.annotators) <= _LEFT_OUT_IN_TURN:
        for at, votes in enumerate(data.votes_of_annotator):
            result[votes] = expected(data.vote_annotator != at)[votes]
    return result
