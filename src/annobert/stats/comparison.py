"""Whether one model beats another, by paired resampling."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from annobert.stats import metrics
from annobert.support.arrays import Bools, Floats, Ints

BETTER, WORSE, UNCLEAR = "better", "worse", "no clear difference"
# The chance of calling equally good models different in a given direction, over all scores.
# It is well under the 5% that is promised, since a small sample's bootstrap is too narrow.
_FALSE_VERDICTS = 0.0125
_FEWEST_ITEMS = 20


class Answered(NamedTuple):
    probabilities: Floats
    decided: Ints


def paired_scores(
    gold: Ints, new: Answered, old: Answered, positive: int | None, questions: int = 1
) -> tuple[str, dict[str, Any]]:
    """A verdict, and each score with the 95% interval of its difference.

    Macro-F1 judges the labels, and average precision the ranking. One that is surely lower makes
    the verdict worse. Their number, and that of the `questions`, is allowed for (Bonferroni).
    """
    classes = new.probabilities.shape[1]
    ranked = np.unique(gold) if positive is None else [positive]
    rankings = [[Ranking(gold == c, one.probabilities[:, c]) for c in ranked] for one in (new, old)]

    def both(times: Ints) -> list[float]:
        values = []
        for one, own in zip((new, old), rankings, strict=True):
            table = np.bincount(gold * classes + one.decided, times, classes**2)
            precision = np.mean([ranking.average_precision(times) for ranking in own])
            values += [float(metrics.macro_f1(table.reshape(classes, classes))), float(precision)]
        return values

    observed = np.reshape(both(np.ones(len(gold), dtype=int)), (2, 2))
    samples = metrics.resampled(len(gold), both).reshape(-1, 2, 2)
    gaps, differences = samples[:, 0] - samples[:, 1], observed[0] - observed[1]
    scores = {
        name: {
            "new": observed[0, at],
            "old": observed[1, at],
            "difference": differences[at],
            "interval": metrics.interval(gaps[:, at]),
        }
        for at, name in enumerate(("macro_f1", "average_precision"))
    }
    if len(gold) < _FEWEST_ITEMS or not np.isfinite(observed).all():
        return UNCLEAR, scores
    margins = -ndtri(_FALSE_VERDICTS / (2 * questions)) * np.nanstd(gaps, axis=0) + 1e-9
    if (differences < -margins).any():
        return WORSE, scores
    return BETTER if (differences > margins).any() else UNCLEAR, scores


class Ranking:
    """Sorted once, so that each resample's average precision is a pass over weights."""

    def __init__(self, is_positive: Bools, scores: Floats) -> None:
        self._is_positive, self._rank = is_positive, np.unique(-scores, return_inverse=True)[1]

    def average_precision(self, times: Ints) -> float:
        hits = np.bincount(self._rank, times * self._is_positive)
        precisions = hits.cumsum() / np.maximum(np.bincount(self._rank, times).cumsum(), 1)
        return float(metrics.ratio(hits @ precisions, hits.sum()))


def mean_and_error(values: Floats) -> tuple[float, float]:
    """The mean over seeds and its standard error, which one seed leaves undefined."""
    values = values[np.isfinite(values)]
    error = values.std(ddof=1) / np.sqrt(len(values)) if len(values) > 1 else np.nan
    return float(values.mean()) if len(values) else np.nan, float(error)


def paired_difference(
    gold: Ints,
    first: Ints,
    second: Ints,
    classes: int,
    score: Callable[[Ints], Floats] = metrics.macro_f1,
) -> tuple[float, list[float] | None]:
    """The first's mean score less the second's, with a 95% bootstrap interval.

    `first` and `second` hold a row of decisions for each seed, and `score` reads stacked
    confusion tables.
    """
    seeds = len(first)
    runs = np.arange(2 * seeds)[:, None]
    cells = (runs * classes + gold) * classes + np.vstack([first, second])

    def differences(times: Ints) -> Floats:
        tables = np.bincount(cells.ravel(), np.tile(times, 2 * seeds), 2 * seeds * classes**2)
        scores = score(tables.reshape(2, seeds, classes, classes))
        return scores[0] - scores[1]

    return over_seeds_and_items(len(gold), differences)


def over_seeds_and_items(
    items: int, differences: Callable[[Ints], Floats]
) -> tuple[float, list[float] | None]:
    """The mean of the seeds' differences, with a 95% interval from resampling seeds and items.

    `differences` is given how often each item was drawn, so both sides get the same draw.
    """
    random = np.random.default_rng(0)

    def drawn(times: Ints) -> list[float]:
        own = differences(times)
        return [float(random.choice(own, len(own)).mean())]

    observed = float(differences(np.ones(items, dtype=int)).mean())
    if np.isnan(observed):
        return observed, None
    return observed, metrics.interval(metrics.resampled(items, drawn)[:, 0])
