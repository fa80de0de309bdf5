"""The scores of `evaluate` as functions of how often each item counts, for the bootstrap."""

from collections.abc import Callable

import numpy as np

from annobert.data.coded import Coded
from annobert.data.labels import scale_values
from annobert.evaluation.predictions import Answers
from annobert.evaluation.scores import item_losses
from annobert.stats import metrics
from annobert.stats.comparison import Ranking
from annobert.support.arrays import Floats, Ints

Score = Callable[[Ints], float]


def weighted_scores(data: Coded, answers: Answers) -> dict[str, Score]:
    """An item counts with all of its votes. A score that the data does not define is left out."""
    ones = np.ones(len(data.texts))
    scores = {name: _mean(own, ones) for name, own in item_losses(data, answers.on_items).items()}
    has_gold = data.gold >= 0
    ranked = np.unique(data.gold[has_gold]) if data.positive is None else [data.positive]
    rankings = [Ranking(data.gold[has_gold] == c, answers.on_items[has_gold, c]) for c in ranked]

    def average_precision(times: Ints) -> float:
        return mean_of_defined([one.average_precision(times[has_gold]) for one in rankings])

    def calibration_error(times: Ints) -> float:
        drawn = np.repeat(np.arange(len(times)), times)
        return metrics.calibration_error(data.shares[drawn], answers.on_items[drawn])

    scores |= {"average_precision": average_precision, "calibration_error": calibration_error}
    return scores | (_on_votes(data, answers) if len(data.vote_label) else {})


def _on_votes(data: Coded, answers: Answers) -> dict[str, Score]:
    labels, predicted, classes = data.vote_label, answers.on_votes, len(data.classes)
    sizes = data.counts.sum(axis=1)

    def totals(of_votes: np.ndarray) -> np.ndarray:
        return np.bincount(data.vote_item, of_votes, len(sizes))

    def over_items(of_votes: Floats) -> Score:
        return _mean(totals(of_votes) / np.maximum(sizes, 1), sizes > 0)

    def macro_f1(times: Ints) -> float:
        cells = labels * classes + answers.decided_votes
        table = np.bincount(cells, times[data.vote_item], classes**2)
        return float(metrics.macro_f1(table.reshape(classes, classes)))

    losses = metrics.cross_entropies(np.eye(classes)[labels], predicted)
    scores = {
        "vote_macro_f1": macro_f1,
        "vote_accuracy": _mean(totals(answers.decided_votes == labels), sizes),
        "vote_log_loss": _mean(totals(losses), sizes),
        "vote_error_rate": over_items(predicted.argmax(axis=1) != labels),
    }
    if data.ordered:
        values = np.array(scale_values(data.classes))
        medians = (predicted.cumsum(axis=1) < 0.5).sum(axis=1).clip(max=classes - 1)
        distances = np.abs(values[medians] - values[labels]) / (np.ptp(values) + 1)
        scores["vote_absolute_distance"] = over_items(distances)
    return scores


def _mean(totals: Floats, sizes: np.ndarray) -> Score:
    return lambda times: float(metrics.ratio(times @ totals, times @ sizes))


def mean_of_defined(values: list[float]) -> float:
    defined = [value for value in values if np.isfinite(value)]
    return sum(defined) / len(defined) if defined else np.nan
