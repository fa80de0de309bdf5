"""Whether an annotator's votes depend on the item, as a Bayes factor.

A reader's logits are `log prior + bias + slope * log(expected / prior)`, where `expected` is
what the item's other votes predict. The slope is near 1 or, for someone who means the opposite
by the labels, near -1. Someone who does not read gives one label, or labels evenly at random, or
labels at random at rates of their own.
"""

from itertools import product

import numpy as np
from scipy.special import gammaln, log_softmax, logsumexp

from annobert.stats.regression import fit_softmax
from annobert.support.arrays import Floats, Ints

_BIAS_SPREAD = 1.0
_SLOPE_SPREAD = 0.15
_OPPOSITE_SHARE = 0.02
_PRIOR_VOTES = (0.1, 0.2, 0.4, 0.7, 1, 1.5, 2.5, 4, 8, 16, 64, 1024)
_NEIGHBOUR_WEIGHTS = (0, 0.1, 0.25, 0.5)


def expected_votes(others: Floats, labels: Ints, prior: Floats, *, ordered: bool) -> Floats:
    """For each vote, what the counts of its item's other votes predict.

    The prior's strength and, on a scale, the smoothing over neighbouring steps are chosen by
    maximum likelihood.
    """
    steps = np.abs(np.subtract.outer(*[np.arange(len(prior))] * 2))
    totals = others.sum(axis=1)

    def blur(neighbour: float) -> Floats:
        weights = float(neighbour) ** steps
        return weights / weights.sum(axis=1, keepdims=True)

    support = {
        neighbour: np.einsum("nc,cn->n", others, blur(neighbour)[:, labels])
        for neighbour in (_NEIGHBOUR_WEIGHTS if ordered else (0,))
    }

    def fit(choice: tuple[float, float]) -> float:
        neighbour, strength = choice
        return np.log((support[neighbour] + strength * prior[labels]) / (totals + strength)).sum()

    neighbour, strength = max(product(support, _PRIOR_VOTES), key=fit)
    return (others @ blur(neighbour) + strength * prior) / (totals + strength)[:, None]


def weigh_reading(expected: Floats, labels: Ints, prior: Floats) -> tuple[float, bool]:
    """The log Bayes factor for reading over not, and whether the reading is the opposite one."""
    signal = np.log(expected / prior)
    usual = np.log1p(-_OPPOSITE_SHARE) + _reader_evidence(signal, labels, prior, slope=1)
    opposite = np.log(_OPPOSITE_SHARE) + _reader_evidence(signal, labels, prior, slope=-1)
    blind = _blind_evidence(np.bincount(labels, minlength=len(prior)))
    return float(np.logaddexp(usual, opposite) - blind), bool(opposite > usual)


def _reader_evidence(signal: Floats, labels: Ints, prior: Floats, *, slope: float) -> float:
    """The marginal likelihood, by Laplace's approximation."""
    votes, classes = signal.shape
    mean = np.append(np.log(prior), slope)
    spread = np.append(np.full(classes, _BIAS_SPREAD), _SLOPE_SPREAD)
    best = fit_softmax(
        np.zeros_like(signal), signal[:, None], labels, mean=mean, covariance=np.diag(spread**2)
    )
    logs = log_softmax(best[:-1] + best[-1] * signal, axis=1)
    p = np.exp(logs)
    centred = signal - (p * signal).sum(axis=1, keepdims=True)
    curvature = np.empty((classes + 1, classes + 1))
    curvature[:-1, :-1] = np.diag(p.sum(axis=0)) - p.T @ p
    curvature[-1, :-1] = curvature[:-1, -1] = (p * centred).sum(axis=0)
    curvature[-1, -1] = (p * centred**2).sum()
    narrowing = np.linalg.slogdet(np.eye(classes + 1) + curvature * np.outer(spread, spread))[1]
    distance = (((best - mean) / spread) ** 2).sum()
    return float(logs[np.arange(votes), labels].sum() - (distance + narrowing) / 2)


def _blind_evidence(counts: Ints) -> float:
    votes, classes = counts.sum(), len(counts)
    one_label = -np.log(classes) if counts.max() == votes else -np.inf
    evenly = -votes * np.log(classes)
    own_rates = gammaln(classes) - gammaln(votes + classes) + gammaln(counts + 1).sum()
    return float(logsumexp([one_label, evenly, own_rates]) - np.log(3))
