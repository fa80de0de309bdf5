"""The report's section on annotators: the audit, the map, agreement and topics."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer

from annobert.annotators.agreement_map import LEAST_SHARED, agreement_map, kappa_matrix
from annobert.annotators.ctr import count_words
from annobert.annotators.peers import Peers
from annobert.annotators.verdicts import CARELESS, DIFFERENT, FLAG_ORDER, UNKNOWN
from annobert.data.coded import Coded
from annobert.reporting import charts
from annobert.reporting.charts import Chart
from annobert.support.arrays import Floats, as_json_values

_FLAG_COLOURS = {
    UNKNOWN: "#aaaaaa",
    "no flag": "#009e73",
    DIFFERENT: "#0072b2",
    CARELESS: "#d55e00",
}
_IN_A_MATRIX = 40
_LEAST_SHARED = 5
_TOPICS = 10
_TEXTS_FOR_TOPICS = 20_000
_TOPIC_WORDS = 8
_TOPIC_VOTES = 5


def annotator_section(
    audited: pd.DataFrame, peers: Peers, groups: dict[str, list[str]]
) -> tuple[dict[str, Any], dict[str, Chart]]:
    """Every figure here has one sign: above 0 is stricter or, on a scale, a higher rating."""
    data, votes = peers.data, audited["votes"].to_numpy()
    audited = audited.assign(
        leaning=-audited["leniency"],
        low_leaning=-audited["high_leniency"],
        high_leaning=-audited["low_leniency"],
        order=audited["flag"].map(FLAG_ORDER),
    )
    busiest = np.argsort(-votes, kind="stable")[:_IN_A_MATRIX]
    busiest = busiest[np.argsort(np.nan_to_num(peers.harshness[busiest]), kind="stable")]
    names = [data.annotators[at] for at in busiest]

    drawn: dict[str, Chart] = {}
    topic_words: list[list[str]] = []
    if mapped := agreement_map(data):
        axis = {"showticklabels": False, "showgrid": False, "zeroline": False}
        axes = (axis, axis | {"scaleanchor": "x"})
        drawn["map"] = _people(audited.iloc[mapped.annotators], mapped.points, axes)
    if len(peers.item):
        proportions, topic_words = _topics(data)
        topics = [f"Topic {number}" for number in range(1, len(topic_words) + 1)]
        sensitivity = 100 * _sensitivity(peers, proportions)[busiest]
        kappas = kappa_matrix(data, busiest, _LEAST_SHARED)
        drawn |= {
            "audit": _audit_chart(audited[audited["compared_votes"] > 0], data.ordered),
            "agreement": charts.heatmap(kappas, names, names, unit="kappa", reach=1),
            "topics": charts.heatmap(sensitivity.round(), names, topics, unit="in 100", reach=40),
        }
    rows = audited.sort_values(["order", "votes"], ascending=[True, False], kind="stable")
    section = {
        "rows": as_json_values(rows.reset_index().to_dict("records")),
        "groups": groups,
        "in_matrix": len(busiest),
        "map": mapped and {"people": len(mapped.annotators), "correlation": mapped.correlation},
        "least_shared": LEAST_SHARED,
        "topics": topic_words,
    }
    return section, drawn


def _topics(data: Coded) -> tuple[Floats, list[list[str]]]:
    """Each text's share of each topic, and each topic's top words."""
    counts, words = count_words(data.texts)
    if len(words) < _TOPICS:
        return np.ones((len(data.texts), 1)), [words.tolist()]
    sample = np.random.default_rng(0).permutation(len(data.texts))[:_TEXTS_FOR_TOPICS]
    weighted = TfidfTransformer().fit_transform(counts)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = NMF(min(_TOPICS, len(sample)), init="nndsvd", max_iter=100, random_state=0)
        loadings = model.fit(weighted[sample]).transform(weighted)
    proportions = loadings / np.maximum(loadings.sum(axis=1, keepdims=True), 1e-12)
    return proportions, [
        words[np.argsort(-own)[:_TOPIC_WORDS]].tolist() for own in model.components_
    ]


def _people(
    audited: pd.DataFrame, points: Floats, axes: tuple[dict[str, Any], dict[str, Any]]
) -> Chart:
    flags, votes = audited["flag"].replace("", "no flag").tolist(), audited["votes"].to_numpy()
    return charts.people(
        points, audited.index.tolist(), flags, _FLAG_COLOURS, votes, axes, CARELESS
    )


def _audit_chart(audited: pd.DataFrame, is_scale: bool) -> Chart:
    # Either end of a scale can be the abusive one.
    left, right = ("Rates lower", "higher") if is_scale else ("Milder", "stricter")
    axes = (
        charts.titled(f"← {left}, {right} →", tickformat="+.0%"),
        charts.titled("Agreement with the others", tickformat=".0%"),
    )
    return _people(audited, audited[["leaning", "agreement"]].to_numpy(), axes)


def _sensitivity(peers: Peers, proportions: Floats) -> Floats:
    """How much harsher than the others each annotator is, on each topic's share of the texts."""
    weight = peers.by_item(np.ones(len(peers.item))) @ proportions
    excess = peers.by_item(peers.excess) @ proportions
    return np.where(weight >= _TOPIC_VOTES, excess / np.maximum(weight, _TOPIC_VOTES), np.nan)
