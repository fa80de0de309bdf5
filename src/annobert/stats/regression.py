"""Softmax regression under a Gaussian prior, which both calibrates and fits a newcomer."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from annobert.support.arrays import Floats, Ints


def fit_softmax(
    base: Floats,
    features: Floats,
    labels: Ints,
    *,
    mean: Floats,
    covariance: Floats,
    weights: Floats | None = None,
) -> Floats:
    """The most probable parameters: a bias for each class, then a slope for each feature.

    A row's logits are `base + bias + slopes @ features`, with `features` shaped rows by
    features by classes. `weights` say how much each row counts.
    """
    classes = base.shape[1]
    counts = np.ones((len(labels), 1)) if weights is None else weights[:, None]
    chosen = np.eye(classes)[labels] * counts
    # In the prior's own coordinates the problem is well scaled, and a flat direction is allowed.
    variances, axes = np.linalg.eigh(covariance)
    spread = axes * np.sqrt(np.maximum(variances, 0))

    def cost(position: Floats) -> tuple[float, Floats]:
        bias, slopes = np.split(mean + spread @ position, [classes])
        logs = log_softmax(base + bias + np.einsum("f,nfc->nc", slopes, features), axis=1)
        residuals = np.exp(logs) * counts - chosen
        slope = np.concatenate([residuals.sum(axis=0), np.einsum("nc,nfc->f", residuals, features)])
        return position @ position / 2 - (chosen * logs).sum(), position + spread.T @ slope

    return mean + spread @ minimize(cost, np.zeros(len(mean)), jac=True, method="L-BFGS-B").x
