"""The mix of another jury's questions that best fits the votes on a new one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from annobert.annotators.peers import leaning_directions
from annobert.arrays import Floats, Ints
from annobert.data.coded import Coded
from annobert.data.labels import label_key
from annobert.inference.manifest import Manifest
from annobert.models.jury.jurors import Jurors
from annobert.models.jury.windows import WindowFeatures
from annobert.ready import MAIN_QUESTION

# The prior's standard deviations: for the slope on one question's logit, and for a class's bias.
_SLOPE_SPREAD = 0.25
_BIAS_SPREAD = 3.0
# Until the votes say otherwise, a class to catch is taken to go with toxicity.
_MAIN_SLOPE = 0.5


class Mix(NamedTuple):
    """The new question's logits are the reader's shared logits times `columns`, plus `bias`."""

    columns: Floats
    bias: Floats


def fit_mix(
    manifest: Manifest,
    jurors: Sequence[Jurors],
    read: WindowFeatures,
    data: Coded,
    items: Ints,
    weights: Floats,
) -> Mix:
    """A ridge softmax regression. `read` is of these `items`, which count by `weights`."""
    contrasts = [one.scale * _contrasts(len(one.pooling.alarm)) for one in jurors]
    basis = np.hstack([one.columns @ own for one, own in zip(jurors, contrasts, strict=True)])
    scores = np.hstack(
        [one.features(read)[:, 0] @ own for one, own in zip(jurors, contrasts, strict=True)]
    )
    directions = leaning_directions(data)
    prior = np.zeros((scores.shape[1], len(directions)))
    if manifest.ready and data.positive is not None:
        prior[:, 0] = _expected_slopes(manifest, data)
    # Several votes on a text say more than one, and less than as many texts would.
    votes = np.maximum(data.counts[items].sum(axis=1), 1)
    targets = data.shares[items] * (weights * np.sqrt(votes))[:, None]
    centre = np.average(scores, axis=0, weights=weights)
    centred = scores - centre

    def unpacked(position: Floats) -> tuple[Floats, Floats]:
        slopes = prior + _SLOPE_SPREAD * position[: prior.size].reshape(prior.shape)
        return slopes @ directions, _BIAS_SPREAD * position[prior.size :]

    def cost(position: Floats) -> tuple[float, Floats]:
        slopes, bias = unpacked(position)
        logs = log_softmax(centred @ slopes + bias, axis=1)
        residuals = np.exp(logs) * targets.sum(axis=1, keepdims=True) - targets
        on_slopes = _SLOPE_SPREAD * centred.T @ residuals @ directions.T
        gradient = np.append(on_slopes, _BIAS_SPREAD * residuals.sum(axis=0))
        return position @ position / 2 - (targets * logs).sum(), position + gradient

    start = np.zeros(prior.size + len(data.classes))
    slopes, bias = unpacked(minimize(cost, start, jac=True, method="L-BFGS-B").x)
    return Mix(basis @ slopes, bias - centre @ slopes)


def _contrasts(classes: int) -> Floats:
    """From logits to scores: the log-odds of two classes, or else each against the mean."""
    return np.array([[-1.0], [1.0]]) if classes == 2 else np.eye(classes) - 1 / classes


def _expected_slopes(manifest: Manifest, data: Coded) -> Floats:
    names = np.array([one.name for one in manifest.questions])
    own = [label_key(data.question), label_key(data.classes[data.positive or 0])]
    is_named = np.isin(names, own)
    return is_named / is_named.sum() if is_named.any() else _MAIN_SLOPE * (names == MAIN_QUESTION)
