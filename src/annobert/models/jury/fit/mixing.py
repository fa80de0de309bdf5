"""The mix of another jury's questions that best fits the votes on a new one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from annobert.annotators.peers import leaning_directions
from annobert.core.manifest import Manifest
from annobert.data.coded import Coded
from annobert.data.labels import label_key
from annobert.models.jury.run.jurors import Jurors, WindowFeatures
from annobert.support.arrays import Floats, Ints

# The prior's standard deviations: for the slope on one question's logit, and for a class's bias.
_SLOPE_SPREAD = 0.25
_BIAS_SPREAD = 3.0
# Until the votes say otherwise, a class to catch is taken to go with toxicity.
_MAIN_SLOPE = 0.5
# The same for a rule's wording, in logits for each standard deviation of likeness.
_WORDING_SLOPE, _WORDING_SPREAD = 1.0, 0.7
# A few slopes need no more items than this of the commonest class, and as many of the rest.
_ITEMS_FOR_A_MIX = 500


class Mix(NamedTuple):
    """The new question's logits are the reader's shared logits times `columns`, plus `bias`."""

    columns: Floats
    bias: Floats


class Scores(NamedTuple):
    """What a mix is made of: the start's log-odds, and perhaps the likeness to a rule's wording."""

    # Texts by scores, and the reader's columns by scores.
    values: Floats
    columns: Floats
    # The prior's mean and standard deviation for the slope on each.
    slopes: Floats
    spreads: Floats


def scores_of_questions(
    manifest: Manifest,
    jurors: Sequence[Jurors],
    read: WindowFeatures,
    data: Coded,
    likeness: Floats | None = None,
) -> Scores:
    """`likeness` is the reader's column for the question's wording, if it has one."""
    contrasts = [one.scale * _contrasts(len(one.pooling.alarm)) for one in jurors]
    pairs = list(zip(jurors, contrasts, strict=True))
    columns = np.hstack([one.columns @ own for one, own in pairs])
    values = np.hstack([one.features(read)[:, 0] @ own for one, own in pairs])
    slopes: Floats = np.zeros(values.shape[1])
    spreads = np.full(values.shape[1], _SLOPE_SPREAD)
    if likeness is not None:
        means = np.add.reduceat(read.values[:, 0] @ likeness, read.counts.cumsum() - read.counts)
        values = np.column_stack([values, means / read.counts])
        columns = np.column_stack([columns, likeness])
        slopes = np.append(slopes, _WORDING_SLOPE * (data.positive is not None))
        spreads = np.append(spreads, _WORDING_SPREAD)
    elif manifest.main_question and data.positive is not None:
        slopes = _expected_slopes(manifest, data)
    return Scores(values, columns, slopes, spreads)


def fit_mix(of_items: Scores, data: Coded, items: Ints, weights: Floats) -> Mix:
    """A ridge softmax regression on the scores of these `items`, which count by `weights`."""
    scores, basis, spreads = of_items.values, of_items.columns, of_items.spreads[:, None]
    directions = leaning_directions(data)
    prior = np.zeros((scores.shape[1], len(directions)))
    prior[:, 0] = of_items.slopes
    # Several votes on a text say more than one, and less than as many texts would.
    votes = np.maximum(data.counts[items].sum(axis=1), 1)
    targets = data.shares[items] * (weights * np.sqrt(votes))[:, None]
    centre = np.average(scores, axis=0, weights=weights)
    centred = scores - centre

    def unpacked(position: Floats) -> tuple[Floats, Floats]:
        slopes = prior + spreads * position[: prior.size].reshape(prior.shape)
        return slopes @ directions, _BIAS_SPREAD * position[prior.size :]

    def cost(position: Floats) -> tuple[float, Floats]:
        slopes, bias = unpacked(position)
        logs = log_softmax(centred @ slopes + bias, axis=1)
        residuals = np.exp(logs) * targets.sum(axis=1, keepdims=True) - targets
        on_slopes = spreads * (centred.T @ residuals @ directions.T)
        gradient = np.append(on_slopes, _BIAS_SPREAD * residuals.sum(axis=0))
        return position @ position / 2 - (targets * logs).sum(), position + gradient

    start = np.zeros(prior.size + len(data.classes))
    slopes, bias = unpacked(minimize(cost, start, jac=True, method="L-BFGS-B").x)
    return Mix(basis @ slopes, bias - centre @ slopes)


def _contrasts(classes: int) -> Floats:
    """From logits to scores: the log-odds of two classes, or else each against the mean."""
    return np.array([[-1.0], [1.0]]) if classes == 2 else np.eye(classes) - 1 / classes


def _expected_slopes(manifest: Manifest, data: Coded) -> Floats:
    """A question of more than two classes has a score for each, and none of those is expected."""
    sizes = [1 if len(one.classes) == 2 else len(one.classes) for one in manifest.questions]
    names = np.repeat(
        [one.name if len(one.classes) == 2 else "" for one in manifest.questions], sizes
    )
    is_named = np.isin(
        names, [label_key(data.question), label_key(data.classes[data.positive or 0])]
    )
    signs = np.repeat([-1 if one.positive_index == 0 else 1 for one in manifest.questions], sizes)
    if is_named.any():
        return signs * is_named / is_named.sum()
    return signs * _MAIN_SLOPE * (names == manifest.main_question)


def sample_for_a_mix(data: Coded) -> tuple[Ints, Floats]:
    """Labelled items, with the weights that make them stand for all."""
    commonest = data.shares.sum(axis=0).argmax()
    is_usual, random = data.shares[:, commonest] > 0.5, np.random.default_rng(0)
    strata = [np.flatnonzero(data.is_labelled & (is_usual == side)) for side in (True, False)]
    chosen = [random.permutation(stratum)[:_ITEMS_FOR_A_MIX] for stratum in strata]
    weights = [
        np.full(len(own), len(all_) / max(len(own), 1))
        for own, all_ in zip(chosen, strata, strict=True)
    ]
    return np.concatenate(chosen), np.concatenate(weights)
