"""Dawid and Skene's consensus (Applied Statistics, 1979), by expectation-maximisation.

Each item has one true class, and each annotator a table of how they label each true class.
"""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from annobert.data.coded import tally
from annobert.support.arrays import Floats, Ints

_ITERATIONS = 100
_TOLERANCE = 1e-5
# This keeps a label that someone never gave from being impossible.
_SMOOTHING = 1e-6


def dawid_skene(item: Ints, annotator: Ints, label: Ints, *, items: int, classes: int) -> Floats:
    """Each item's probability of each class. An item with no votes gets the classes' prior."""
    habits, habit_of_vote = np.unique(annotator * classes + label, return_inverse=True)
    _, owner = np.unique(habits // classes, return_inverse=True)
    cast = sparse.csr_array((np.ones(len(item)), (habit_of_vote, item)), (len(habits), items))
    of_owner = sparse.csr_array((np.ones(len(habits)), (owner, np.arange(len(habits)))))
    counts = tally(item, label, (items, classes))
    has_votes = counts.any(axis=1)
    belief = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    for _ in range(_ITERATIONS):
        given = cast @ belief + _SMOOTHING
        likelihood = np.log(given) - np.log(of_owner @ given)[owner]
        prior = np.log(belief[has_votes].mean(axis=0) + _SMOOTHING)
        belief, before = softmax(prior + cast.T @ likelihood, axis=1), belief
        if np.abs(belief - before).max() < _TOLERANCE:
            break
    return belief
