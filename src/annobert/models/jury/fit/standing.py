"""Making corrections and plain cases stand, where training alone has left them wrong.

A question's head gets the change that puts each of them on its side of the threshold, and that
moves the logits of other texts least. This is a support vector machine's dual problem, in the
metric of those texts' states.
"""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import logit

from annobert.core.predictor import Predictor
from annobert.models.jury.run.backend import jury_of, state_reader, with_column
from annobert.models.jury.run.weights import with_early_states
from annobert.support.arrays import Bools, Floats

# How far past the threshold a case is put, in logits, so that int8's rounding leaves it there.
_MARGIN = 0.5
# The most that one case may pull, in logits, which bounds the harm of two that contradict.
_STRONGEST_PULL = 30.0
# This share of the mean variance is added to each direction's, in early states and last apart.
_RIDGE = 1.0
_ROUNDS = 3


class Cases(NamedTuple):
    texts: list[str]
    contexts: list[str]
    is_positive: Bools
    # How far past the threshold each must lie already, in logits, to be left alone.
    least: Floats

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        texts, contexts, is_positive, least = zip(*parts, strict=True)
        return cls([*chain(*texts)], [*chain(*contexts)], np.hstack(is_positive), np.hstack(least))


def made_to_stand(
    predictor: Predictor, cases: Mapping[str, Cases], others: Sequence[str]
) -> Predictor:
    """`cases` is by question, each of two classes. `others` are texts that should not move."""
    for name, own in cases.items():
        if (slack(predictor, name, own) < own.least).any():
            predictor = _amended(predictor, name, own, others)
    return predictor


def slack(predictor: Predictor, name: str, cases: Cases) -> Floats:
    """How far each case is on its own side of the threshold, in logits."""
    asked = predictor.only(name)
    question = asked.question
    (shares,) = asked.backend.answer(cases.texts, cases.contexts, asked.queries(len(cases.texts)))
    own, boundary = (
        logit(np.clip(one, 1e-9, 1 - 1e-9))
        for one in (shares[:, question.positive_index], question.plain_threshold(question.rule))
    )
    return np.where(cases.is_positive, 1, -1) * (own - boundary)


def _amended(predictor: Predictor, name: str, cases: Cases, others: Sequence[str]) -> Predictor:
    """The change is a new column of the head, which only this question reads."""
    at, backend = predictor.names.index(name), jury_of(predictor, "corrected")
    weights, jurors = backend.reader.weights(), backend.jurors[at]
    branch = weights.branches_of(jurors.columns)[-1]
    arrays = with_early_states(weights.config, weights.branch(branch))
    states = state_reader(weights.config, arrays, backend.inputs, predictor.hardware)
    background = _with_constant(states(others, [""] * len(others)).values)
    moments = background.T @ background / len(background)
    moments += np.diag(np.append(_RIDGE * _mean_variances(background[:, :-1]), 0))
    read, windows = backend.read(*cases[:2]), _with_constant(states(*cases[:2]).values)
    attention = jurors.pooling.attention(jurors.window_features(read), read.counts)
    points = np.add.reduceat(attention[:, None] * windows, read.counts.cumsum() - read.counts)
    points *= np.where(cases.is_positive, 1, -1)[:, None]

    positive = predictor.manifest.questions[at].positive_index
    towards = np.where(np.arange(2) == positive, 0.5, -0.5) / jurors.scale
    slacks = slack(predictor, name, cases)
    wanted = np.where(
        slacks < cases.least, cases.least + _MARGIN, np.minimum(slacks, cases.least + _MARGIN)
    )
    gaps, amended = wanted - slacks, predictor
    # The pooling of windows and of annotators is not linear, so what is still lacking is added.
    for _ in range(_ROUNDS):
        change = _least_change(points, gaps, moments)
        amended, place = with_column(predictor, weights, branch, change)
        jury_of(amended, "corrected").jurors[at].columns[place] = towards
        if ((slacks := slack(amended, name, cases)) >= 0).all():
            break
        gaps = np.where(slacks < 0, points @ change + wanted - slacks, gaps)
    return amended


def _mean_variances(states: Floats) -> Floats:
    """For each column, that of its half: the last states vary far more than the early ones."""
    halves = states.var(axis=0).reshape(2, -1)
    return halves.mean(axis=1).repeat(halves.shape[1]) + 1e-9


def _with_constant(states: Floats) -> Floats:
    return np.column_stack([states, np.ones(len(states))])


def _least_change(points: Floats, gaps: Floats, moments: Floats) -> Floats:
    directions = np.linalg.solve(moments, points.T)
    size = np.einsum("nw,wn->", points, directions) / len(points)

    def dual(pulls: Floats) -> tuple[float, Floats]:
        moved = points @ (directions @ pulls) / size
        return pulls @ (moved / 2 - gaps), moved - gaps

    bounds = [(0, _STRONGEST_PULL)] * len(points)
    return directions @ minimize(dual, np.zeros(len(points)), jac=True, bounds=bounds).x / size
