"""A map of annotators, on which those who agree on the items that they share stand close."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.spatial.distance import pdist
from scipy.stats import rankdata, spearmanr

from annobert.data.coded import Coded
from annobert.stats.agreement import pairwise_kappa
from annobert.support.arrays import Floats, Ints

LEAST_SHARED = 10
# The map is left out unless its distances have this rank correlation with kappa, or lower.
WEAKEST_CORRELATION = -0.5
_MOST_PEOPLE, _FEWEST_PEOPLE = 60, 4
# The share of pairs that must have a kappa. With fewer, most distances would be made up.
_KNOWN_PAIRS = 0.7
_STARTS = 5
# Distances follow ranks, which would make much of kappas that lie closer together than this.
LEAST_RANGE = 0.1


class AgreementMap(NamedTuple):
    annotators: Ints
    points: Floats
    correlation: float


def kappa_matrix(data: Coded, chosen: Ints, least_shared: int) -> Floats:
    """NaN where a pair shares too few items, or where both gave them all the same one label."""
    place = pd.Index(chosen).get_indexer(data.vote_annotator)
    kept = place >= 0
    pairs = pairwise_kappa(data.vote_item[kept], place[kept], data.vote_label[kept])
    matrix = np.full((len(chosen), len(chosen)), np.nan)
    kappa = np.where(pairs.shared >= least_shared, pairs.kappa, np.nan)
    matrix[pairs.first, pairs.second] = matrix[pairs.second, pairs.first] = kappa
    return matrix


def agreement_map(data: Coded) -> AgreementMap | None:
    """Of the busiest annotators who share enough. None if no true map can be drawn."""
    chosen = np.argsort(-data.annotator_counts.sum(axis=1), kind="stable")[:_MOST_PEOPLE]
    kappas = kappa_matrix(data, chosen, LEAST_SHARED)
    while len(chosen) >= _FEWEST_PEOPLE:
        known = np.isfinite(kappas).sum(axis=1)
        if known.min() >= 2 and known.mean() >= _KNOWN_PAIRS * (len(chosen) - 1):
            break
        kept = np.arange(len(chosen)) != known.argmin()
        chosen, kappas = chosen[kept], kappas[np.ix_(kept, kept)]
    pairs = np.triu_indices(len(chosen), 1)
    is_known = np.isfinite(kappas[pairs])
    if len(chosen) < _FEWEST_PEOPLE or np.ptp(kappas[pairs][is_known]) < LEAST_RANGE:
        return None
    # Ranks, so that one stray annotator does not squeeze everyone else into a dot.
    distances = 0.25 + rankdata(-kappas[pairs][is_known]) / is_known.sum()
    points = _scaled(len(chosen), pairs[0][is_known], pairs[1][is_known], distances)
    correlations = [
        spearmanr(pdist(points), matrix[pairs], nan_policy="omit").statistic
        for matrix in (kappas, kappa_matrix(data, chosen, least_shared=1))
    ]
    is_true = max(correlations) <= WEAKEST_CORRELATION
    return AgreementMap(chosen, points, float(correlations[0])) if is_true else None


def _scaled(people: int, first: Ints, second: Ints, distances: Floats) -> Floats:
    """Multidimensional scaling over the pairs that are known, from the best of a few starts."""

    def stress(flat: Floats) -> tuple[float, Floats]:
        gaps = flat.reshape(people, 2)[first] - flat.reshape(people, 2)[second]
        lengths = np.linalg.norm(gaps, axis=1) + 1e-9
        pulls, gradient = ((lengths - distances) / lengths)[:, None] * gaps, np.zeros((people, 2))
        np.add.at(gradient, first, pulls)
        np.add.at(gradient, second, -pulls)
        return float(np.square(lengths - distances).sum() / 2), gradient.ravel()

    starts = np.random.default_rng(0).normal(size=(_STARTS, people * 2))
    fits = (minimize(stress, start, jac=True, method="L-BFGS-B") for start in starts)
    return min(fits, key=lambda fit: fit.fun).x.reshape(people, 2)
