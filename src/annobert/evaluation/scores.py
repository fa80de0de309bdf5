"""Scores of a set of answers: on gold, on vote shares, and on single votes."""

from typing import Any

import numpy as np

from annobert.data.coded import Coded
from annobert.data.labels import scale_values
from annobert.stats import metrics
from annobert.support.arrays import Bools, Floats, Ints

Scores = dict[str, Any]


def gold_table(data: Coded, decided: Ints, among: Bools | None = None) -> Ints:
    scored = (data.gold >= 0) if among is None else (data.gold >= 0) & among
    return metrics.confusion(data.gold[scored], decided[scored], len(data.classes))


def on_gold(table: Ints, positive: int | None) -> Scores:
    """Every key is present whatever the number of classes, so that programs can rely on it."""
    absent = dict.fromkeys(("macro_f1", "accuracy", "sensitivity", "specificity", "precision"))
    return absent | metrics.headline(table, positive)


def gold_intervals(table: Ints, positive: int | None) -> Scores:
    samples = metrics.headline(metrics.resampled_tables(table), positive)
    return {name: metrics.interval(values) for name, values in samples.items()}


def by_class(table: Ints, classes: tuple[str, ...]) -> Scores:
    scores = metrics.per_class(table)
    samples = metrics.per_class(metrics.resampled_tables(table))
    return {
        name: {
            "items": table[at].sum(),
            **{score: values[at] for score, values in scores.items()},
            "intervals": {score: metrics.interval(s[:, at]) for score, s in samples.items()},
        }
        for at, name in enumerate(classes)
    }


def item_losses(data: Coded, predicted: Floats) -> dict[str, Floats]:
    losses = {
        "cross_entropy": metrics.cross_entropies(data.shares, predicted),
        "manhattan": np.abs(data.shares - predicted).sum(axis=1),
    }
    if data.ordered:
        values = np.array(scale_values(data.classes))
        losses["rating_error"] = np.abs((data.shares - predicted) @ values)
        # The earth mover's distance, in the scale's own units, as in LeWiDi 2025.
        gaps = np.abs((data.shares - predicted).cumsum(axis=1))[:, :-1]
        losses["wasserstein"] = gaps @ np.abs(np.diff(values))
    return losses


def on_shares(data: Coded, predicted: Floats) -> Scores:
    """Average precision is the positive class's, or else the mean over the classes."""
    gold, scored = data.gold[data.gold >= 0], predicted[data.gold >= 0]
    ranked = np.unique(gold) if data.positive is None else [data.positive]
    precisions = [metrics.average_precision(gold == one, scored[:, one]) for one in ranked]
    return {
        **{name: losses.mean() for name, losses in item_losses(data, predicted).items()},
        "calibration_error": metrics.calibration_error(data.shares, predicted),
        "average_precision": np.mean(precisions) if precisions else np.nan,
    }


def on_votes(labels: Ints, predicted: Floats, decided: Ints) -> Scores:
    table = metrics.confusion(labels, decided, predicted.shape[1])
    return {
        "vote_macro_f1": metrics.macro_f1(table),
        "vote_accuracy": metrics.headline(table, None)["accuracy"],
        "vote_log_loss": metrics.log_loss(labels, predicted) if len(labels) else np.nan,
    }


def by_lewidi(data: Coded, predicted: Floats) -> Scores:
    """LeWiDi 2025's scores for single annotators: the mean over an item's votes, then over items.

    The error rate is of each vote's likeliest class. The distance is from its median on the
    scale, over the number of the scale's points.
    """
    sizes = data.counts.sum(axis=1)
    if not sizes.any():
        return {"vote_error_rate": np.nan, "vote_absolute_distance": np.nan}

    def mean(of_votes: Floats) -> float:
        return float((of_votes / sizes[data.vote_item]).sum() / np.count_nonzero(sizes))

    values = np.array(scale_values(data.classes))
    medians = (predicted.cumsum(axis=1) < 0.5).sum(axis=1).clip(max=len(values) - 1)
    distances = np.abs(values[medians] - values[data.vote_label]) / (np.ptp(values) + 1)
    return {
        "vote_error_rate": mean((predicted.argmax(axis=1) != data.vote_label).astype(float)),
        "vote_absolute_distance": mean(distances) if data.ordered else np.nan,
    }


def item_intervals(data: Coded, predicted: Floats, decided_votes: Ints) -> Scores:
    """An item is drawn with all of its votes, since they are not independent."""
    losses = item_losses(data, predicted)
    classes = len(data.classes)
    cells = data.vote_label * classes + decided_votes

    def statistics(times: Ints) -> list[float]:
        table = np.bincount(cells, times[data.vote_item], classes**2).reshape(classes, classes)
        means = [float(times @ one / len(one)) for one in losses.values()]
        return [*means, float(metrics.macro_f1(table))]

    samples = metrics.resampled(len(data.texts), statistics).T
    return dict(zip([*losses, "vote_macro_f1"], map(metrics.interval, samples), strict=True))
