"""Scores for predicted classes and probabilities. An undefined score is NaN."""

from collections.abc import Callable

import numpy as np
import scipy  # Loads scipy.stats on first use, which predicting would wait half a second for.
from numpy.typing import ArrayLike

from annobert.data.coded import tally
from annobert.support.arrays import Bools, Floats, Ints

RESAMPLES = 1000
_CALIBRATION_BINS = 10


def confusion(truth: Ints, predicted: Ints, classes: int) -> Ints:
    return tally(truth, predicted, (classes, classes))


def ratio(top: ArrayLike, bottom: Floats | Ints) -> Floats:
    return np.where(bottom > 0, np.divide(top, np.where(bottom > 0, bottom, 1)), np.nan)


def per_class(table: Ints | Floats) -> dict[str, Floats]:
    """Precision, recall and F1 from confusion tables, which may be stacked."""
    hits = np.diagonal(table, axis1=-2, axis2=-1)
    true, predicted = table.sum(axis=-1), table.sum(axis=-2)
    return {
        "precision": ratio(hits, predicted),
        "recall": ratio(hits, true),
        "f1": ratio(2 * hits, true + predicted),
    }


def macro_f1(table: Ints | Floats) -> Floats:
    """The mean F1 of the classes that occur or are predicted."""
    f1 = per_class(table)["f1"]
    return ratio(np.nansum(f1, axis=-1), np.isfinite(f1).sum(axis=-1))


def headline(table: Ints, positive: int | None) -> dict[str, Floats]:
    scores = {
        "macro_f1": macro_f1(table),
        "accuracy": ratio(np.trace(table, axis1=-2, axis2=-1), table.sum(axis=(-2, -1))),
    }
    if positive is not None:
        each = per_class(table)
        scores["sensitivity"] = each["recall"][..., positive]
        scores["specificity"] = each["recall"][..., 1 - positive]
        scores["precision"] = each["precision"][..., positive]
    return scores


def resampled_tables(table: Ints, seed: int = 0) -> Ints:
    """Bootstrap over items. Drawing cell counts is the same as drawing items, at any size."""
    total = table.sum()
    shares = table.ravel() / total if total else np.full(table.size, 1 / table.size)
    draws = np.random.default_rng(seed).multinomial(total, shares, RESAMPLES)
    return draws.reshape(RESAMPLES, *table.shape)


def resampled(size: int, statistic: Callable[[Ints], list[float]], seed: int = 0) -> Floats:
    """Bootstrap any statistics, which are given how often each item was drawn."""
    random = np.random.default_rng(seed)
    draws = (
        np.bincount(random.integers(size, size=size), minlength=size) for _ in range(RESAMPLES)
    )
    return np.array([statistic(times) for times in draws])


def interval(samples: Floats) -> list[float] | None:
    """The middle 95% of the samples in which the score is defined."""
    defined = samples[np.isfinite(samples)]
    return np.percentile(defined, [2.5, 97.5]).tolist() if len(defined) else None


def cross_entropies(shares: Floats, predicted: Floats) -> Floats:
    """Each item's cross-entropy, in nats."""
    return -(shares * np.log(np.maximum(predicted, 1e-12))).sum(axis=1)


def log_loss(labels: Ints, predicted: Floats, weights: Floats | None = None) -> float:
    logs = np.log(np.maximum(predicted[np.arange(len(labels)), labels], 1e-12))
    return float(-np.average(logs, weights=weights))


def calibration_error(shares: Floats, predicted: Floats) -> float:
    """The expected calibration error in ten bins, averaged over the classes."""
    bins = np.minimum(predicted * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    gaps = [
        np.abs(np.bincount(bins[:, c], predicted[:, c] - shares[:, c])).sum() / len(shares)
        for c in range(shares.shape[1])
    ]
    return float(np.mean(gaps))


def average_precision(is_positive: Bools, scores: Floats) -> float:
    from sklearn.metrics import average_precision_score

    return float(average_precision_score(is_positive, scores)) if is_positive.any() else np.nan


def precision_when_rare(table: Ints, positive: int, prevalence: float) -> tuple[float, ...]:
    """The precision by Bayes' rule, with its range over the false alarm rate's interval.

    That rate decides the answer and rests on few cases: seeing none does not make it zero.
    """
    caught, positives = table[positive, positive], table[positive].sum()
    alarms, negatives = table[1 - positive, positive], table[1 - positive].sum()
    if not positives or not negatives:
        return (np.nan,) * 3
    bounds = scipy.stats.binomtest(int(alarms), int(negatives)).proportion_ci()
    hits = prevalence * caught / positives
    false = (1 - prevalence) * np.array([max(alarms, 0.5) / negatives, bounds.high, bounds.low])
    return tuple(ratio(np.full(3, hits), hits + false).tolist())
