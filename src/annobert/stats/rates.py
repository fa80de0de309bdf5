"""The rate of a class in a corpus, from labels on texts that were drawn by known chances.

The estimate is design-based: a model's scores make it more precise, and cannot bias it.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import betaincinv, expit, logit

from annobert.support.arrays import Floats, Ints

# This share of the labels is spread evenly, so that texts which the model misses are still found.
_EVEN_SHARE = 0.2
# The prior's standard deviations, for the constant and the slope from a score to a label.
_SPREADS = np.array([3.0, 1.0])
# An interval allows for a model that is blind to this share of the class.
_UNSEEN_SHARE = 0.12
# Weighted counts are skewed upwards, which this factor on the upper variance makes up for.
_SKEW = 1.1
_EDGE = 1e-4


def chances_of(scores: Floats, size: float) -> Floats:
    """They follow the square root of the score, add up to `size`, and are at most one."""
    roots = np.sqrt(scores.clip(_EDGE))
    weights = (1 - _EVEN_SHARE) * roots / roots.mean() + _EVEN_SHARE
    return shared_out(weights, size, np.ones(len(scores)))


def shared_out(weights: Floats, total: float, most: Floats) -> Floats:
    """Shares of `total` in proportion to the weights, where none may be over its `most`."""
    is_full = np.zeros(len(weights), bool)
    while not is_full.all():
        shares = weights * (total - most[is_full].sum()) / weights[~is_full].sum()
        if not (is_over := ~is_full & (shares > most)).any():
            return np.where(is_full, most, shares)
        is_full |= is_over
    return most.astype(float)


def systematic_draw(chances: Floats, random: np.random.Generator) -> Ints:
    """Each place is drawn by its chance. Neighbours seldom both are, so sorting stratifies."""
    edges = np.floor(np.append(0, chances.cumsum()) + random.uniform(1e-6, 1 - 1e-6))
    return np.flatnonzero(np.diff(edges))


def expected_margin(scores: Floats, chances: Floats) -> float:
    """Half the width of the 95% interval, if the scores are true probabilities."""
    return float(1.96 * np.sqrt((1 / chances - 1) @ (scores * (1 - scores))) / len(scores))


class Curve(NamedTuple):
    """A logistic regression from a score's logit to the label."""

    constant: float
    slope: float

    def __call__(self, scores: Floats) -> Floats:
        return expit(self.constant + self.slope * logit(scores.clip(_EDGE, 1 - _EDGE)))

    @classmethod
    def fitted(cls, scores: Floats, labels: Floats, chances: Floats) -> "Curve":
        logits = logit(scores.clip(_EDGE, 1 - _EDGE))
        terms = np.column_stack([np.ones(len(logits)), logits - logits.mean()])
        # Full weights would make the curve noisy, and none would fit it only where texts are drawn.
        weights, values = chances**-0.5 / np.mean(chances**-0.5), np.zeros(2)
        for _ in range(30):
            p = expit(terms @ values)
            curvature = terms.T * (weights * p * (1 - p)) @ terms + np.diag(_SPREADS**-2)
            gradient = terms.T @ (weights * (labels - p)) - values / _SPREADS**2
            values += np.linalg.solve(curvature, gradient).clip(-1, 1)
        return cls(values[0] - values[1] * logits.mean(), values[1])


class Rate(NamedTuple):
    share: float
    # Simple random samples of these sizes would be as precise, below the share and above it.
    # They are infinite for a census.
    effective_sizes: tuple[float, float]

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """Jeffreys's interval on the effective size, as Korn and Graubard (1998) do for surveys."""
        sizes, tail = np.array(self.effective_sizes), (1 - level) / 2
        if np.isinf(sizes).all():
            return self.share, self.share
        yes, no = self.share * sizes + 0.5, (1 - self.share) * sizes + 0.5
        low, high = betaincinv(yes, no, [tail, 1 - tail])
        return min(float(low), self.share), max(float(high), self.share)


def estimate_rate(
    labels: Floats, chances: Floats, expected: Floats, expected_of_all: Floats | None = None
) -> Rate:
    """The mean of what a Curve expects of every text, corrected by its weighted errors.

    `labels`, `chances` and `expected` are of the labelled texts. Some that were drawn may be left
    unlabelled at random. Without `expected_of_all`, it is the weighted mean of the labels.
    """
    weights = 1 / chances / np.sum(1 / chances)
    if expected_of_all is None:
        texts, base, errors = float(np.sum(1 / chances)), 0.0, labels
    else:
        texts, base, errors = len(expected_of_all), expected_of_all.mean(), labels - expected
    share = float(np.clip(base + weights @ errors, 0, 1))
    # A text that was sure to be drawn and labelled adds no variance.
    spread = weights**2 * (1 - 1 / (weights * texts)).clip(0)
    if spread.sum() < 1e-12:
        return Rate(share, (np.inf, np.inf))
    observed = spread @ (errors - weights @ errors) ** 2 * len(labels) / max(len(labels) - 1, 1)
    smoothed = (share * len(labels) + 0.5) / (len(labels) + 1)
    own = _shifted(expected, weights, smoothed)
    # The few labels on heavily weighted texts often show no error at all. So the variance is at
    # least what the curve expects and, towards the upper end, what a partly blind one would.
    sizes = []
    for p in (own, own + _UNSEEN_SHARE * (smoothed - own)):
        foreseen = spread @ (p * (1 - p) + (expected_of_all is None) * (p - smoothed) ** 2)
        sizes.append(smoothed * (1 - smoothed) / max(observed, foreseen))
    return Rate(share, (sizes[0], sizes[1] / _SKEW))


def _shifted(probabilities: Floats, weights: Floats, mean: float) -> Floats:
    """The same log-odds apart, with this weighted mean."""
    logits = logit(probabilities.clip(1e-9, 1 - 1e-9))
    return expit(logits + brentq(lambda shift: weights @ expit(logits + shift) - mean, -50, 50))


def contrast(rates: list[Rate], weights: Floats, level: float = 0.95) -> tuple[float, float, float]:
    """A weighted sum of independent rates, with its interval by MOVER (Zou and Donner, 2008)."""
    terms = weights * np.array([one.share for one in rates])
    ends = np.sort(weights[:, None] * np.array([one.interval(level) for one in rates]), axis=1)
    below, above = np.linalg.norm(ends - terms[:, None], axis=0)
    return float(terms.sum()), float(terms.sum() - below), float(terms.sum() + above)
