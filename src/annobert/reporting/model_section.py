"""The report's section on a model: thresholds, calibration, errors and groups."""

from itertools import combinations
from typing import Any

import numpy as np

from annobert.annotators.attribute_effects import SMALLEST_GROUP
from annobert.annotators.pseudonyms import Pseudonyms
from annobert.data.coded import Coded
from annobert.data.dataset import Dataset
from annobert.errors import AnnoBERTError, quoted
from annobert.evaluation import scores
from annobert.evaluation.predictions import choose_items, was_trained_on
from annobert.reporting import charts
from annobert.reporting.charts import Chart
from annobert.reporting.scored import Scored
from annobert.reporting.text_lists import Listing, listing
from annobert.stats.metrics import ratio
from annobert.support.arrays import Floats, Ints, as_json_values
from annobert.support.wording import percent

_MOST_GROUPS = 12
_BINS = 10
_LEAST_IN_A_BIN = 3


def model_section(
    scored: Scored, question: str, shown: Dataset, names: Pseudonyms | None
) -> tuple[dict[str, Any], dict[str, Chart], dict[str, Any] | None]:
    """`shown` is the scored data with the names that the page may use."""
    predictor, asked = scored.predictor, scored.predictor.question.name
    seen = was_trained_on(predictor, shown)
    try:
        chosen, split = choose_items(shown, seen, "auto")
    except AnnoBERTError:
        chosen, split = choose_items(shown, seen, "all")
    shown = shown.subset(chosen)
    coded = Coded(shown)
    settings = predictor.manifest.settings
    members = predictor.manifest.groups if settings.kind.predicts_votes else {}
    groups = [g for g in members if not names or len(members[g]) >= SMALLEST_GROUP][:_MOST_GROUPS]
    panels = [predictor.panel(None, group) for group in (None, *groups)]
    answers = predictor.ask(coded.texts, coded.contexts, panels)
    decisions = [
        predictor.rule_for(panel).decide(answer, coded.positive)
        for panel, answer in zip(panels, answers, strict=True)
    ]
    sizes = {names.group(name) if names else name: len(members[name]) for name in groups}
    table = scores.gold_table(coded, decisions[0])
    section = {
        "kind": settings.model,
        "asked": None if asked == question else asked,
        "labels": scored.labels,
        "classes": shown.classes,
        "positive": shown.positive,
        "split": split,
        "has_splits": shown.has_splits,
        "items": len(coded.texts),
        "trained_on": seen[chosen].sum(),
        "without_gold": (coded.gold < 0).sum(),
        "macro_f1": scores.on_gold(table, coded.positive)["macro_f1"],
        "confusion": table,
        "errors": _errors(shown, coded, answers[0], decisions[0]),
        "partings": _partings(shown, coded, sizes, answers[1:], decisions[1:]),
    }
    drawn, curve = _calibration(coded, answers[0]), None
    if coded.positive is not None and (coded.gold >= 0).any():
        curve = _curve(coded, answers[0][:, coded.positive], predictor.question.rule.threshold)
        at = curve["thresholds"]
        series = {"Precision": (at, curve["precision"]), "Recall": (at, curve["recall"])}
        drawn["threshold"] = charts.lines(series, "Threshold", "")
    return as_json_values(section), drawn, curve


def _curve(data: Coded, p: Floats, stored: float | None) -> dict[str, Any]:
    stored = 0.5 if stored is None else stored
    label = f"{stored:.2f}" if 0.005 < stored < 0.995 else f"{stored:.6g}"
    # The model's own threshold takes the place of the step that would read like it.
    steps = {f"{step / 100:.2f}": step / 100 for step in range(1, 100)} | {label: stored}
    labels = sorted(steps, key=steps.__getitem__)
    thresholds = np.array([steps[one] for one in labels])
    positives, negatives = (
        np.sort(p[data.gold == one]) for one in (data.positive, 1 - (data.positive or 0))
    )
    caught, alarms = (len(one) - np.searchsorted(one, thresholds) for one in (positives, negatives))
    precision = ratio(caught, caught + alarms)
    recall = ratio(caught, np.full(len(caught), len(positives)))

    def in_words(at: int) -> str:
        shares = (("Recall", recall[at]), ("Precision", precision[at]))
        return (
            f"At {labels[at]}: {caught[at]:,} caught, {len(positives) - caught[at]:,} missed, "
            f"{alarms[at]:,} flagged wrongly."
        ) + "".join(f" {name} is {percent(one)}." for name, one in shares if np.isfinite(one))

    return {
        "thresholds": thresholds,
        "labels": labels,
        "start": labels.index(label),
        "said": [in_words(at) for at in range(len(labels))],
        "precision": precision,
        "recall": recall,
    }


def _calibration(data: Coded, predicted: Floats) -> dict[str, Chart]:
    """The chart by its name, or nothing if the texts are too few for a single point."""
    commonest = np.argsort(-data.shares.sum(axis=0))[: len(charts.COLOURS)].tolist()
    series = {}
    for one in commonest if data.positive is None else [data.positive]:
        bins = np.minimum(predicted[:, one] * _BINS, _BINS - 1).astype(int)
        sizes = np.bincount(bins)
        full = sizes >= _LEAST_IN_A_BIN
        said, found = (np.bincount(bins, p[:, one])[full] for p in (predicted, data.shares))
        if full.any():
            series[data.classes[one]] = (said / sizes[full], found / sizes[full])
    chart = charts.lines(series, "What the model said", "Share of the votes", diagonal=True)
    return {"calibration": chart} if series else {}


def _errors(shown: Dataset, data: Coded, predicted: Floats, decided: Ints) -> dict[str, Listing]:
    """By the list's title."""
    for_gold = predicted[np.arange(len(decided)), data.gold]
    # On a scale, the errors that are furthest off come first.
    steps = np.abs(decided - data.gold) if data.ordered else 1
    scores = ((data.gold >= 0) & (decided != data.gold)) * (1 + steps - for_gold)

    def remark(at: int) -> str:
        gold, said = (quoted(data.classes[one[at]]) for one in (data.gold, decided))
        return f"Gold is {gold}, to which the model gives {percent(for_gold[at])}. It says {said}."

    if data.positive is None:
        return {"Wrong labels": listing(shown, data, scores, remark)}
    is_flagged = decided == data.positive
    return {
        "Missed": listing(shown, data, scores * ~is_flagged, remark),
        "False alarms": listing(shown, data, scores * is_flagged, remark),
    }


def _partings(
    shown: Dataset, data: Coded, sizes: dict[str, int], answers: list[Floats], decisions: list[Ints]
) -> list[dict[str, Any]]:
    """The three pairs of groups that decide differently most often."""
    groups = list(sizes)
    pairs = {(a, b): decisions[a] != decisions[b] for a, b in combinations(range(len(groups)), 2)}

    def parting(pair: tuple[int, int]) -> dict[str, Any]:
        def remark(at: int) -> str:
            return " ".join(f"{groups[g]}: {quoted(data.classes[decisions[g][at]])}." for g in pair)

        gaps = 1 + np.abs(answers[pair[0]] - answers[pair[1]]).sum(axis=1)
        names = {groups[one]: sizes[groups[one]] for one in pair}
        return {"groups": names, **listing(shown, data, pairs[pair] * gaps, remark)}

    differing = sorted((pair for pair in pairs if pairs[pair].any()), key=lambda p: -pairs[p].sum())
    return [parting(pair) for pair in differing[:3]]
