"""A linear probe: a ridge regression of the votes on the states of an encoder that stays as it is.

Fine-tuning from a probe disturbs the encoder less (Kumar et al., 2022), and weights part of the way
between the two answer as their ensemble would, for the price of one model.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import log_softmax

from annobert.annotators.peers import leaning_directions
from annobert.data.coded import Coded
from annobert.data.splits import fold_numbers
from annobert.models.jury.run.jurors import RANK, WindowFeatures, WindowPooling
from annobert.support.arrays import Floats, Ints

# A Gaussian prior on each annotator's row, which holds those with few votes near the population.
JUROR_PENALTY = 4.0
# The priors' standard deviations, in logits for a standard deviation of the texts: those to choose
# from for the slope on one state, and that of an annotator's own slope on the first view.
_SLOPE_SPREADS = (0.0, 0.02, 0.04, 0.07, 0.11, 0.2)
_VIEW_SPREAD = 0.45
_FOLDS = 4
# No more folds are tried once this many items have been scored.
_ITEMS_TO_CHOOSE = 1000
_ITERATIONS = 150
# Plain cases are easily told apart, so they would choose a prior too wide for a few real votes.
# Together they count for at most this share of the real items.
_CASES_FOR_AN_ITEM = 0.1


class Probed(NamedTuple):
    """Some of a question's items, with their pooled states and the logits that they have so far."""

    items: Ints
    states: Floats
    logits: Floats

    def only(self, chosen: np.ndarray) -> "Probed":
        return Probed(*(own[chosen] for own in self))


class Probe(NamedTuple):
    """What to add to a head. `weight` is by class and then by state."""

    weight: Floats
    bias: Floats
    # For each annotator, a bias for each class and then a weight for each view.
    rows: Floats

    def logits(self, probed: Probed) -> Floats:
        return probed.logits + probed.states @ self.weight.T + self.bias


def pooled_states(read: WindowFeatures, logits: Floats, pooling: WindowPooling) -> Floats:
    """Each text's windows, pooled as a question that gives them these logits pools them."""
    attention = pooling.attention(logits[:, None], read.counts)
    return np.add.reduceat(attention[:, None] * read.values, read.counts.cumsum() - read.counts)


def views_of(states: Floats) -> Floats:
    """The map from centred states to views, the ways in which annotators are first let differ.

    They are the principal components of the last states, which are the first half of the columns.
    """
    width = states.shape[1] // 2
    variances, axes = np.linalg.eigh(np.cov(states[:, :width].T, bias=True))
    scale = _VIEW_SPREAD * np.sqrt(2 * JUROR_PENALTY / max(variances[-1], 1e-12))
    return np.pad(scale * axes[:, : -RANK - 1 : -1], ((0, width), (0, 0)))


def best_spread(probed: Probed, data: Coded, own: int | None = None) -> float:
    """The prior that cross-validation favours. It is zero where the states add nothing.

    The items after the first `own` are rehearsed cases.
    """
    texts = [data.texts[at] for at in probed.items]
    if len(texts) < _FOLDS:
        return 0.0
    folds = fold_numbers(texts, data.gold[probed.items], _FOLDS, 0)
    tried = [folds == one for one in np.unique(folds) if (folds != one).any()]
    tried = tried[: 1 + _ITEMS_TO_CHOOSE * _FOLDS // len(folds)]
    is_case = probed.items >= (own or np.inf)
    weights = np.where(is_case, min(1, _CASES_FOR_AN_ITEM * (own or 0) / max(is_case.sum(), 1)), 1)
    best, least = 0.0, np.inf
    for spread in _SLOPE_SPREADS:
        loss = 0.0
        for is_held_out in tried:
            probe = fit_probe(probed.only(~is_held_out), data, spread)
            held_out = probed.only(is_held_out)
            logs = log_softmax(probe.logits(held_out), axis=1)
            loss -= weights[is_held_out] @ (data.shares[held_out.items] * logs).sum(axis=1)
        if loss >= least:
            break
        best, least = spread, loss
    return best


def fit_probe(
    probed: Probed,
    data: Coded,
    spread: float,
    biases: Floats | None = None,
    views: Floats | None = None,
) -> Probe:
    """With `biases`, which are the annotators' priors, it fits their rows too."""
    (votes, places), directions = data.votes_of_batch(probed.items), leaning_directions(data)
    classes, weights = len(data.classes), data.vote_weight[votes]
    chosen = np.eye(classes)[data.vote_label[votes]] * weights[:, None]
    biases = np.zeros((0, classes)) if biases is None else biases
    by_item = _sums_by(places, len(probed.items))
    by_voter = _sums_by(data.vote_annotator[votes], len(biases))
    base = probed.logits[places] + by_voter.T @ biases
    seen = np.zeros((len(votes), RANK)) if views is None else views[places]

    centre = probed.states.mean(axis=0)
    # A text's votes share its error, so together they count as one against the prior.
    scale = spread / (probed.states.std(axis=0) + 1e-6) * np.sqrt(len(probed.items) / weights.sum())
    standard = ((probed.states - centre) * scale).astype(np.float32)
    edges, of_rows = np.cumsum([len(scale) * len(directions), classes]), (2 * JUROR_PENALTY) ** -0.5

    def unpacked(position: Floats) -> tuple[Floats, Floats, Floats]:
        slopes, bias, rows = np.split(position, edges)
        return slopes.reshape(len(scale), -1), bias, of_rows * rows.reshape(-1, classes + RANK)

    def cost(position: Floats) -> tuple[float, Floats]:
        slopes, bias, rows = unpacked(position)
        own, shared = by_voter.T @ rows, standard @ slopes.astype(np.float32) @ directions + bias
        personal = own[:, :classes] + np.outer((own[:, classes:] * seen).sum(axis=1), directions[0])
        logs = log_softmax(base + shared[places] + personal, axis=1)
        residuals = np.exp(logs) * weights[:, None] - chosen
        on_slopes = standard.T @ (by_item @ residuals @ directions.T).astype(np.float32)
        on_rows = by_voter @ np.hstack([residuals, seen * (residuals @ directions[0])[:, None]])
        gradient = np.hstack([on_slopes.ravel(), residuals.sum(axis=0), of_rows * on_rows.ravel()])
        return position @ position / 2 - (chosen * logs).sum(), position + gradient

    start = np.zeros(edges[-1] + len(biases) * (classes + RANK))
    options = {"maxiter": _ITERATIONS, "ftol": 1e-7}
    best = minimize(cost, start, jac=True, method="L-BFGS-B", options=options)
    slopes, bias, rows = unpacked(best.x)
    weight = (slopes * scale[:, None] @ directions).T
    return Probe(weight, bias - weight @ centre, rows)


def _sums_by(owners: Ints, count: int) -> csr_array:
    """A matrix that sums rows by their owner, leaving out those of any but the first `count`."""
    rows = np.flatnonzero((owners >= 0) & (owners < count))
    return csr_array((np.ones(len(rows)), (owners[rows], rows)), (count, len(owners)))
