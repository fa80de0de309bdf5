"""The paper's look at the embeddings themselves: against agreement, and as a map."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics.pairwise import cosine_distances

from annobert.annotators.check import busiest_pairs
from annobert.annotators.embed import annotator_vectors
from annobert.data.coded import Coded
from annobert.data.dataset import Dataset
from annobert.experiments.caption import over_seeds
from annobert.experiments.grid import Grid
from annobert.experiments.result_table import Table, with_error
from annobert.settings import Settings
from annobert.stats.clusters import choose_clusters, principal_plane
from annobert.stats.comparison import mean_and_error
from annobert.support.arrays import Floats
from annobert.support.files import atomic

_MOST_NAMED = 30


def _vectors(data: Coded, row: dict[str, Any], seed: int) -> Floats:
    return annotator_vectors(data, Settings(**row | {"seed": seed}), learnt_size=10)


def _training(data: Dataset) -> Coded:
    return Coded(data.subset(data.items["split"] == "train"))


def agreement_table(
    grid: Grid, datasets: dict[str, Dataset], published: dict[str, Any], seeds: int
) -> Table:
    lines = []
    for name, data in datasets.items():
        training = _training(data)
        for row, settings in grid.all_rows().items():
            found = pd.concat(
                _correlations(training, _vectors(training, settings, seed)) for seed in range(seeds)
            )
            for pairs, own in found.groupby("pairs", sort=False):
                mean, error = mean_and_error(own["r"].to_numpy())
                paper = published.get(name, {}).get(pairs, {}).get(row, [np.nan])[0]
                line = {
                    "dataset": name,
                    "row": row,
                    "pairs": pairs,
                    "pair_count": own["count"].mean(),
                }
                lines.append(
                    line
                    | {"r": mean, "r_error": error, "seeds": own["r"].count(), "published_r": paper}
                )
    figures = pd.DataFrame(lines)
    cells = pd.DataFrame(
        {
            "Data": line.dataset,
            "Embedding": line.row,
            "Pairs": line.pairs,
            "How many": f"{line.pair_count:.3g}"
            if line.pair_count < 100
            else f"{line.pair_count:,.0f}",
            "Pearson's r": with_error(line.r, line.r_error, 3) or "too few pairs",
            "Paper": with_error(line.published_r, np.nan, 4),
        }
        for line in figures.itertuples()
    )
    caption = (
        "Cohen's kappa against the cosine distance of two annotators' vectors, on the training "
        f"split: {over_seeds(seeds)}. Clusters are from K-means, with K chosen by silhouette."
    )
    return Table(grid.title, caption, figures.round(4), cells)


def _correlations(data: Coded, vectors: Floats) -> pd.DataFrame:
    pairs, clusters = busiest_pairs(data), choose_clusters(vectors)
    paired, places = np.unique([pairs.first, pairs.second], return_inverse=True)
    first, second = places.reshape(2, -1)
    distance = cosine_distances(vectors[paired])[first, second] if len(paired) else np.zeros(0)
    defined, together = np.isfinite(pairs.kappa), clusters[pairs.first] == clusters[pairs.second]
    kinds = {
        "all": defined,
        "within clusters": defined & together,
        "between clusters": defined & ~together,
    }
    return pd.DataFrame(
        {"pairs": kind, "count": among.sum(), "r": _pearson(pairs.kappa[among], distance[among])}
        for kind, among in kinds.items()
    )


def _pearson(one: Floats, other: Floats) -> float:
    is_defined = len(one) > 2 and np.ptp(one) > 0 and np.ptp(other) > 0
    return float(np.corrcoef(one, other)[0, 1]) if is_defined else np.nan


def draw_maps(grid: Grid, datasets: dict[str, Dataset], path: Path) -> None:
    """A panel for each dataset and embedding, coloured by cluster."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    rows = grid.all_rows()
    with rc_context({"svg.hashsalt": "annobert", "text.parse_math": False}), atomic(path) as draft:
        figure = Figure(figsize=(5 * len(rows), 4.4 * len(datasets)), layout="constrained")
        panels = iter(figure.subplots(len(datasets), len(rows), squeeze=False).flat)
        for name, data in datasets.items():
            training = _training(data)
            for row, settings in rows.items():
                _draw_map(next(panels), f"{name}: {row}", training, _vectors(training, settings, 0))
        figure.suptitle(grid.title)
        figure.savefig(draft, metadata={"Date": None})


def _draw_map(axes: Any, title: str, data: Coded, vectors: Floats) -> None:
    points, explained = principal_plane(vectors)
    axes.scatter(*points.T, c=choose_clusters(vectors), cmap="tab10", vmin=0, vmax=9, alpha=0.8)
    # A name is left off where it would cover one that is already there.
    named: list[Floats] = []
    room = np.ptp(points, axis=0) * 0.03
    for at in np.argsort(-data.annotator_counts.sum(axis=1), kind="stable")[:_MOST_NAMED]:
        if all((np.abs(points[at] - other) > room).any() for other in named):
            axes.annotate(
                data.annotators[at][:20], points[at], xytext=(4, 4), textcoords="offset points"
            )
            named.append(points[at])
    axes.margins(0.12)
    axes.set(
        title=title,
        xlabel=f"First component ({explained[0]:.1%} of variance)",
        ylabel=f"Second component ({explained[1]:.1%})",
    )
