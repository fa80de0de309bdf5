"""The report's section on a model: thresholds, calibration, errors, groups and doubtful gold."""

from itertools import combinations
from typing import Any

import numpy as np

from annobert.arrays import Floats, Ints
from annobert.data.coded import Coded
from annobert.data.dataset import Dataset
from annobert.errors import AnnoBERTError, quoted
from annobert.evaluation import scores
from annobert.evaluation.predictions import choose_items, was_trained_on
from annobert.inference.predictor import Predictor
from annobert.json_values import as_json_values
from annobert.reporting import charts
from annobert.reporting.charts import Chart
from annobert.reporting.text_lists import highest, listed_texts
from annobert.stats.metrics import ratio

_MOST_GROUPS = 12
_BINS = 10
_LEAST_IN_A_BIN = 3
# Gold looks wrong when the model gives it less than this, and no majority of votes backs it...
_DOUBTFUL = 0.3
# ...or less than this, whatever the votes.
_UNLIKELY = 0.03


def model_section(
    predictor: Predictor, data: Dataset, shown: Dataset, *, anonymous: bool
) -> tuple[dict[str, Any], dict[str, Chart], dict[str, Any] | None]:
    """`shown` is `data` with the names that the page may use."""
    seen = was_trained_on(predictor, data)
    try:
        chosen, split = choose_items(data, seen, "test")
    except AnnoBERTError:
        chosen, split = choose_items(data, seen, "all")
    shown = shown.subset(chosen)
    coded = Coded(shown)
    settings = predictor.manifest.settings
    groups = list(predictor.manifest.groups)[:_MOST_GROUPS] if settings.kind.predicts_votes else []
    panels = [predictor.panel(None, group) for group in (None, *groups)]
    answers = predictor.ask(coded.texts, coded.contexts, panels)
    decisions = [
        predictor.rule_for(panel).decide(answer, coded.positive)
        for panel, answer in zip(panels, answers, strict=True)
    ]
    if anonymous:
        own = dict(zip(data.groups, shown.groups, strict=True))
        groups = [own.get(name, f"Model's group {at}") for at, name in enumerate(groups, 1)]
    table = scores.gold_table(coded, decisions[0])
    section = {
        "kind": settings.model,
        "split": split,
        "items": len(coded.texts),
        "trained_on": seen[chosen].sum(),
        "scores": scores.on_gold(table, coded.positive),
        "confusion": table,
        **_mistakes(shown, coded, answers[0], decisions[0]),
        "partings": _partings(shown, groups, answers[1:], decisions[1:]),
    }
    drawn, curve = {"calibration": _calibration(coded, answers[0])}, None
    if coded.positive is not None and (coded.gold >= 0).any():
        curve = _curve(coded, answers[0][:, coded.positive], predictor.question.rule.threshold)
        at = curve["thresholds"]
        series = {"Precision": (at, curve["precision"]), "Recall": (at, curve["recall"])}
        drawn["threshold"] = charts.lines(series, "Threshold", "")
    return as_json_values(section), drawn, curve


def _curve(data: Coded, p: Floats, stored: float | None) -> dict[str, Any]:
    stored = 0.5 if stored is None else stored
    thresholds = np.union1d(np.arange(1, 100) / 100, [stored])
    positives, negatives = (
        np.sort(p[data.gold == one]) for one in (data.positive, 1 - (data.positive or 0))
    )
    caught, alarms = (len(one) - np.searchsorted(one, thresholds) for one in (positives, negatives))
    return {
        "thresholds": thresholds,
        "start": np.searchsorted(thresholds, stored),
        "caught": caught,
        "missed": len(positives) - caught,
        "alarms": alarms,
        "precision": ratio(caught, caught + alarms),
        "recall": ratio(caught, np.full(len(caught), len(positives))),
    }


def _calibration(data: Coded, predicted: Floats) -> Chart:
    commonest = np.argsort(-data.shares.sum(axis=0))[: len(charts.COLOURS)].tolist()
    series = {}
    for one in commonest if data.positive is None else [data.positive]:
        bins = np.minimum(predicted[:, one] * _BINS, _BINS - 1).astype(int)
        sizes = np.bincount(bins)
        full = sizes >= _LEAST_IN_A_BIN
        said, found = (np.bincount(bins, p[:, one])[full] for p in (predicted, data.shares))
        series[data.classes[one]] = (said / sizes[full], found / sizes[full])
    return charts.lines(series, "What the model said", "Share of the votes", diagonal=True)


def _mistakes(shown: Dataset, data: Coded, predicted: Floats, decided: Ints) -> dict[str, Any]:
    rows = np.arange(len(decided))
    for_gold, is_wrong = predicted[rows, data.gold], (data.gold >= 0) & (decided != data.gold)
    is_unbacked = data.shares[rows, data.gold] <= 0.5
    is_doubtful = is_wrong & (for_gold < np.where(is_unbacked, _DOUBTFUL, _UNLIKELY))

    def listing(chosen: Ints) -> list[dict[str, Any]]:
        remarks = (
            f"Gold is {quoted(data.classes[data.gold[at]])}, to which the model gives "
            f"{for_gold[at]:.0%}."
            for at in chosen
        )
        texts = listed_texts(shown, chosen)
        return [text | {"remark": remark} for text, remark in zip(texts, remarks, strict=True)]

    return {
        "errors": listing(highest((is_wrong & ~is_doubtful) * (1 - for_gold))),
        "doubtful": listing(highest(is_doubtful * (2 - for_gold - data.shares[rows, data.gold]))),
        "doubtful_count": is_doubtful.sum(),
    }


def _partings(
    shown: Dataset, groups: list[str], answers: list[Floats], decisions: list[Ints]
) -> list[dict[str, Any]]:
    """The three pairs of groups that decide differently most often."""
    pairs = {(a, b): decisions[a] != decisions[b] for a, b in combinations(range(len(groups)), 2)}
    partings = []
    differing = [pair for pair in pairs if pairs[pair].any()]
    for pair in sorted(differing, key=lambda pair: -pairs[pair].sum())[:3]:
        chosen = highest(pairs[pair] * np.abs(answers[pair[0]] - answers[pair[1]]).sum(axis=1))
        texts = listed_texts(shown, chosen)
        for text, at in zip(texts, chosen, strict=True):
            said = (f"{groups[one]}: {quoted(shown.classes[decisions[one][at]])}." for one in pair)
            text["remark"] = " ".join(said)
        names = [groups[one] for one in pair]
        partings.append({"groups": names, "count": pairs[pair].sum(), "texts": texts})
    return partings
