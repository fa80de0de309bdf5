"""Agreement between annotators, from sparse counts. An undefined figure is NaN."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from annobert.stats.metrics import ratio
from annobert.support.arrays import Floats, Ints


def _count(rows: Ints, columns: Ints, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=shape)


def coincidences(item: Ints, label: Ints, classes: int) -> Floats:
    """How often two votes on one item fall in each pair of classes, with each vote counted once."""
    votes = np.bincount(item, minlength=1)
    counts = _count(item, label, (len(votes), classes))
    weights = np.where(votes > 1, 1 / np.maximum(votes - 1, 1), 0)
    pairs = (counts.T @ (sparse.diags_array(weights) @ counts)).toarray()
    return pairs - np.diag(weights @ counts)


def raw_agreement(table: Floats) -> float:
    return float(ratio(np.trace(table), table.sum()))


def alpha(table: Floats, *, ordinal: bool = False) -> float:
    """Krippendorff's alpha from `coincidences`: 1 - observed / expected disagreement.

    The ordinal distance is the squared gap between two classes' mean ranks (Krippendorff, 2011).
    """
    totals = table.sum(axis=0)
    ranks = totals.cumsum() - totals / 2
    distance = np.subtract.outer(ranks, ranks) ** 2 if ordinal else 1 - np.eye(len(table))
    if (totals > 1e-9).sum() < 2:
        return np.nan
    return float(1 - (totals.sum() - 1) * (table * distance).sum() / (totals @ distance @ totals))


@dataclass(frozen=True)
class Pairs:
    """The pairs of annotators who share an item, with `first` below `second`."""

    first: Ints
    second: Ints
    shared: Ints
    agreement: Floats
    kappa: Floats


def pairwise_kappa(item: Ints, annotator: Ints, label: Ints) -> Pairs:
    """Cohen's kappa for each pair, on the items that both voted on."""
    shape = (int(item.max(initial=0)) + 1, int(annotator.max(initial=0)) + 1)
    voted = _count(item, annotator, shape)
    shared = sparse.triu(voted.T @ voted, k=1, format="coo")
    first, second = shared.coords

    def of_pairs(matrix: sparse.csr_array) -> Floats:
        return matrix.tocsr().sorted_indices()[first, second] if len(first) else np.zeros(0)

    same, expected = np.zeros(len(first)), np.zeros(len(first))
    for one in np.unique(label):
        chose = _count(item[label == one], annotator[label == one], shape)
        same += of_pairs(chose.T @ chose)
        on_shared = chose.T @ voted
        expected += of_pairs(on_shared) * of_pairs(on_shared.T)
    agreement, chance = same / shared.data, expected / shared.data**2
    return Pairs(
        first, second, shared.data.astype(int), agreement, ratio(agreement - chance, 1 - chance)
    )
