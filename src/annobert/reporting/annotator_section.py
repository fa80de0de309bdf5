"""The report's section on annotators: the audit, the map, agreement and topics."""

from typing import Any

import numpy as np
import pandas as pd

from annobert.annotators.audit import CARELESS, DIFFERENT, FLAG_ORDER, UNKNOWN
from annobert.annotators.peers import Peers
from annobert.arrays import Floats, Ints
from annobert.data.coded import Coded
from annobert.embeddings.ctr import count_words
from annobert.embeddings.embed import fit_ctr
from annobert.json_values import as_json_values
from annobert.reporting import charts
from annobert.reporting.charts import Chart
from annobert.settings import Settings
from annobert.stats.agreement import pairwise_kappa
from annobert.stats.clusters import choose_clusters, principal_plane

_FLAG_COLOURS = {
    UNKNOWN: "#aaaaaa",
    "no flag": "#009e73",
    DIFFERENT: "#0072b2",
    CARELESS: "#d55e00",
}
_IN_A_MATRIX = 40
_LEAST_SHARED = 5
_TOPIC_WORDS = 8
_TOPIC_VOTES = 5


def annotator_section(
    audited: pd.DataFrame, peers: Peers, groups: dict[str, list[str]]
) -> tuple[dict[str, Any], dict[str, Chart]]:
    data, votes = peers.data, audited["votes"].to_numpy()
    ctr = fit_ctr(data, Settings())
    vectors = ctr.u.reshape(len(votes), -1)
    clusters = choose_clusters(vectors)
    busiest = np.argsort(-votes, kind="stable")[:_IN_A_MATRIX]
    busiest = busiest[np.lexsort((np.nan_to_num(peers.harshness[busiest]), clusters[busiest]))]
    names = [data.annotators[at] for at in busiest]

    drawn = {"map": _map(data, vectors, clusters, votes)}
    if len(peers.item):
        topics = [f"Topic {number}" for number in range(1, len(ctr.beta) + 1)]
        sensitivity = 100 * _sensitivity(peers, ctr.theta)[busiest]
        drawn |= {
            "audit": _audit_chart(audited[audited["compared_votes"] > 0], data.ordered),
            "agreement": charts.heatmap(
                _kappas(data, busiest), names, names, unit="kappa", reach=1
            ),
            "topics": charts.heatmap(sensitivity.round(), names, topics, unit="in 100", reach=40),
        }
    words = count_words(data.texts)[1]
    rows = audited.assign(cluster=clusters + 1, order=audited["flag"].map(FLAG_ORDER))
    rows = rows.sort_values(["order", "votes"], ascending=[True, False], kind="stable")
    section = {
        "rows": as_json_values(rows.reset_index().to_dict("records")),
        "groups": groups,
        "in_matrix": len(busiest),
        "topics": [words[np.argsort(-topic)[:_TOPIC_WORDS]].tolist() for topic in ctr.beta],
    }
    return section, drawn


def _map(data: Coded, vectors: Floats, clusters: Ints, votes: Floats) -> Chart:
    points, explained = principal_plane(vectors)
    colours = {f"Cluster {at}": colour for at, colour in enumerate(charts.COLOURS, 1)}
    x, y = (
        charts.titled(f"{name} ({share:.0%} of the variation)", showticklabels=False)
        for name, share in zip(("Main difference", "Second"), explained, strict=True)
    )
    kinds = [f"Cluster {number}" for number in clusters + 1]
    return charts.people(points, data.annotators, kinds, colours, votes, (x, y))


def _audit_chart(audited: pd.DataFrame, is_scale: bool) -> Chart:
    # Either end of a scale can be the abusive one.
    left, right = ("rates higher", "lower") if is_scale else ("stricter", "milder")
    axes = (
        charts.titled(f"Leniency: {left} to the left, {right} to the right", tickformat="+.0%"),
        charts.titled("Agreement with the others", tickformat=".0%"),
    )
    return charts.people(
        audited[["leniency", "agreement"]].to_numpy(),
        audited.index.tolist(),
        audited["flag"].replace("", "no flag").tolist(),
        _FLAG_COLOURS,
        audited["votes"].to_numpy(),
        axes,
        stressed=CARELESS,
    )


def _kappas(data: Coded, chosen: Ints) -> Floats:
    place = pd.Index(chosen).get_indexer(data.vote_annotator)
    kept = place >= 0
    pairs = pairwise_kappa(data.vote_item[kept], place[kept], data.vote_label[kept])
    matrix = np.full((len(chosen), len(chosen)), np.nan)
    kappa = np.where(pairs.shared >= _LEAST_SHARED, pairs.kappa, np.nan)
    matrix[pairs.first, pairs.second] = matrix[pairs.second, pairs.first] = kappa
    return matrix


def _sensitivity(peers: Peers, proportions: Floats) -> Floats:
    """How much harsher than the others each annotator is, on each topic's share of the texts."""
    weight = peers.by_item(np.ones(len(peers.item))) @ proportions
    excess = peers.by_item(peers.excess) @ proportions
    return np.where(weight >= _TOPIC_VOTES, excess / np.maximum(weight, _TOPIC_VOTES), np.nan)
