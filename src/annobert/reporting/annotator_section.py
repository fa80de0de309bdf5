"""The report's section on annotators: the audit, the map, agreement and topics."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer

from annobert.annotators.agreement_map import LEAST_RANGE, LEAST_SHARED, agreement_map, kappa_matrix
from annobert.annotators.ctr import count_words
from annobert.annotators.peers import Leaning, Peers, leaning_in_words
from annobert.annotators.verdicts import CARELESS, FLAG_ORDER
from annobert.data.coded import Coded
from annobert.reporting import charts
from annobert.reporting.charts import Chart
from annobert.reporting.findings import too_few_exceptions
from annobert.support.arrays import Floats, Ints, as_json_values

_IN_A_MATRIX = 40
_NARROWEST = 0.002
_LEAST_SHARED = 5
_TOPICS = 10
_TEXTS_FOR_TOPICS = 20_000
_TOPIC_WORDS = 8
_TOPIC_VOTES = 5

# What a chart's caption needs, and the chart, unless there is nothing to draw.
Figure = tuple[dict[str, Any], Chart | None]


def annotator_section(
    audited: pd.DataFrame, peers: Peers, groups: dict[str, list[str]]
) -> tuple[dict[str, Any], dict[str, Chart]]:
    """Every figure here has one sign: above 0 is stricter or, on a scale, a higher rating."""
    data, leaning = peers.data, leaning_in_words(peers.data)
    audited = audited.assign(
        leaning=-audited["leniency"],
        low_leaning=-audited["high_leniency"],
        high_leaning=-audited["low_leniency"],
        order=audited["flag"].map(FLAG_ORDER),
    )
    rows = audited.sort_values(["order", "votes"], ascending=[True, False], kind="stable")
    section = {
        "rows": as_json_values(rows.reset_index().to_dict("records")),
        "groups": groups,
        "leaning": leaning,
        "set_aside": [] if peers.set_aside is None else audited.index[peers.set_aside].tolist(),
        "are_compared": bool(len(peers.item)),
        "too_few_exceptions": too_few_exceptions(data),
    }
    if not section["are_compared"]:
        return section, {}
    drawn = {"audit": _audit_chart(audited[audited["compared_votes"] > 0], leaning)}
    if not section["too_few_exceptions"]:
        busiest = np.argsort(-audited["votes"].to_numpy(), kind="stable")
        for name, (about, chart) in {
            "map": _map(audited, data),
            "agreement": _agreement_matrix(peers, busiest[:_IN_A_MATRIX]),
            "topics": _topic_matrix(peers, busiest),
        }.items():
            section[name] = about
            drawn |= {name: chart} if chart else {}
    return section, drawn


def _map(audited: pd.DataFrame, data: Coded) -> Figure:
    about: dict[str, Any] = {"least_shared": LEAST_SHARED, "least_range": LEAST_RANGE}
    if not (mapped := agreement_map(data)):
        return about, None
    axis = {"showticklabels": False, "showgrid": False, "zeroline": False}
    axes = (axis, axis | {"scaleanchor": "x"})
    about |= {"people": len(mapped.annotators), "correlation": mapped.correlation}
    return about, _people(audited.iloc[mapped.annotators], mapped.points, axes)


def _busiest_of(peers: Peers, busiest: Ints, figures: Floats) -> tuple[Ints, list[str]]:
    """The places in `busiest` and the names of those with a figure, from the mildest up."""
    places = np.flatnonzero(np.isfinite(figures).any(axis=1))[:_IN_A_MATRIX]
    places = places[np.argsort(np.nan_to_num(peers.harshness[busiest[places]]), kind="stable")]
    return places, [peers.data.annotators[at] for at in busiest[places]]


def _agreement_matrix(peers: Peers, busiest: Ints) -> Figure:
    kappas = kappa_matrix(peers.data, busiest, _LEAST_SHARED)
    places, names = _busiest_of(peers, busiest, kappas)
    kappas = kappas[np.ix_(places, places)]
    data = peers.data
    voted = sparse.csr_array((np.ones(len(data.vote_item)), (data.vote_annotator, data.vote_item)))
    shared = (voted[busiest[places]] @ voted[busiest[places]].T).toarray()
    is_grey = np.triu(np.isnan(kappas), 1)
    about = {
        "people": len(names),
        "least_shared": _LEAST_SHARED,
        "strangers": int((is_grey & (shared < _LEAST_SHARED)).sum()),
        "constant": int((is_grey & (shared >= _LEAST_SHARED)).sum()),
    }
    if not np.isfinite(kappas).any():
        return about, None
    return about, charts.heatmap(kappas, names, names, unit="kappa", reach=1)


def _topic_matrix(peers: Peers, busiest: Ints) -> Figure:
    proportions, words = _topics(peers.data)
    gaps = 100 * _sensitivity(peers, proportions)[busiest]
    places, names = _busiest_of(peers, busiest, gaps)
    about = {"people": len(names), "words": words, "least_votes": _TOPIC_VOTES}
    if not names:
        return about, None
    topics = [f"Topic {number}" for number in range(1, len(words) + 1)]
    chart = charts.heatmap(gaps[places].round(), names, topics, unit="in 100", reach=40)
    # Numbers alone fit side by side on a phone.
    numbers = [str(number) for number in range(1, len(words) + 1)]
    chart["layout"]["xaxis"] |= charts.titled("Topic", ticktext=numbers)
    return about, chart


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
        points, audited.index.tolist(), flags, charts.FLAG_COLOURS, votes, axes, CARELESS
    )


def _audit_chart(audited: pd.DataFrame, leaning: Leaning) -> Chart:
    points = audited[["leaning", "agreement"]].to_numpy()
    # The ranges are set, since Plotly's own would run from 0 to 200% where everyone is alike.
    reach, highest = max(np.abs(points[:, 0]).max() * 1.15, _NARROWEST), points[:, 1].max()
    height = max(np.ptp(points[:, 1]), _NARROWEST)
    heights = [highest - 1.1 * height, highest + 0.1 * height]
    axes = (
        charts.titled(
            f"← {leaning.less}, {leaning.more} →", tickformat="+.3~%", range=[-reach, reach]
        ),
        charts.titled("Agreement with the others", tickformat=".3~%", range=heights),
    )
    return _people(audited, points, axes)


def _sensitivity(peers: Peers, proportions: Floats) -> Floats:
    """How much harsher than the others each annotator is, on each topic's share of the texts."""
    weight = peers.by_item(np.ones(len(peers.item))) @ proportions
    excess = peers.by_item(peers.excess) @ proportions
    return np.where(weight >= _TOPIC_VOTES, excess / np.maximum(weight, _TOPIC_VOTES), np.nan)
