"""How far each attribute moves a person's votes, by a random-effects regression.

An attribute has no effect at all unless it clearly improves the marginal likelihood.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from annobert.annotators.peers import Peers, leaning_directions
from annobert.data.coded import Coded
from annobert.support.arrays import Floats, Ints

# A group with fewer people gets no finding and no effect, since it would be about individuals.
SMALLEST_GROUP = 5
_MOST_VALUES = 50
# Standard deviations to try, in logits, for people and for an attribute's values.
_SPREADS = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2)
_NO_SPREAD, _INTERCEPT_SPREAD = 1e-5, 10.0
_NATS_TO_KEEP = 1.5


class Design(NamedTuple):
    # Each attribute's values, and a column for each of them with a 1 for each of its people.
    values: dict[str, list[str]]
    members: Floats


def design_of(attributes: pd.DataFrame, annotators: list[str]) -> Design:
    table = attributes.reindex(annotators)
    values = {
        str(name): sorted(cells.value_counts().index[:_MOST_VALUES])
        for name, cells in table.items()
    }
    values = {name: own for name, own in values.items() if own}
    columns = [table[name].eq(value) for name, own in values.items() for value in own]
    return Design(values, np.array(columns, dtype=float).reshape(len(columns), len(annotators)).T)


def attribute_effects(data: Coded, design: Design) -> Floats:
    """For each value, a shift of each class's logit from the average annotator's."""
    data = data.with_known_voters()
    effects = np.zeros((design.members.shape[1], len(data.classes)))
    if not effects.size or not len(data.vote_label):
        return effects
    members = design.members[data.voters]
    members = members * (members.sum(axis=0) >= SMALLEST_GROUP)
    owners = np.repeat(np.arange(len(design.values)), list(map(len, design.values.values())))
    expected = _expected(data)
    for direction in leaning_directions(data):
        # Each person's score statistic and Fisher information for a shift in this direction.
        mean = expected @ direction
        surprise = np.bincount(data.vote_annotator, direction[data.vote_label] - mean)
        information = np.bincount(data.vote_annotator, expected @ direction**2 - mean**2)
        information = np.maximum(information[data.voters], 1e-6)
        shifts = _regress(surprise[data.voters] / information, 1 / information, members, owners)
        effects += np.outer(shifts, direction)
    return effects


def _expected(data: Coded) -> Floats:
    """What each vote would be by its item's other votes or, with none, by all votes."""
    totals = data.counts.sum(axis=0) + 0.5
    expected = np.tile(totals / totals.sum(), (len(data.vote_label), 1))
    if (is_shared := data.counts.sum(axis=1)[data.vote_item] > 1).any():
        expected[is_shared] = Peers(data).expected
    return expected


def _regress(leanings: Floats, variances: Floats, members: Floats, owners: Ints) -> Floats:
    features = np.column_stack([members, np.ones(len(members))])

    def fitted(people: float, spreads: Floats) -> tuple[float, Floats]:
        """The log marginal likelihood, and the posterior mean of the effects."""
        prior = np.append(spreads[owners], _INTERCEPT_SPREAD) ** 2
        weights = 1 / (variances + people**2)
        precision = features.T * weights @ features + np.diag(1 / prior)
        projected = features.T @ (weights * leanings)
        mean = np.linalg.solve(precision, projected)
        volume = np.linalg.slogdet(precision)[1] + np.log(prior).sum() - np.log(weights).sum()
        return -(volume + weights @ leanings**2 - projected @ mean) / 2, mean[:-1]

    def best(spreads: Floats) -> tuple[float, Floats]:
        return max((fitted(people, spreads) for people in _SPREADS), key=lambda fit: fit[0])

    spreads = np.full(int(owners.max()) + 1, _NO_SPREAD)
    for at in range(len(spreads)):
        tries = [np.where(np.arange(len(spreads)) == at, one, spreads) for one in _SPREADS]
        chosen = max(tries, key=lambda one: best(one)[0])
        if best(chosen)[0] > best(spreads)[0] + _NATS_TO_KEEP:
            spreads = chosen
    effects = best(spreads)[1] * (spreads[owners] > _NO_SPREAD)
    sizes = members.sum(axis=0)
    means = np.bincount(owners, sizes * effects) / np.maximum(np.bincount(owners, sizes), 1)
    return (effects - means[owners]) * (sizes > 0)
