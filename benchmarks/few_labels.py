"""Average precision by the number of labelled texts, beside the simple ways to use them.

python benchmarks/few_labels.py DATA_FOLDER md-agreement --split dev --sizes 50 200 --draws 5

With `--split rest`, it scores other training texts, which is what settings are chosen by.
"""

import argparse
import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from timing import quiet

import annobert
from annobert.experiments.datasets import DatasetCatalogue
from annobert.support.options import parse_pairs

REST = 1500


@cache
def embedder():
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(annobert.Settings().encoder, device="cpu")


@cache
def embedded(texts: tuple[str, ...]) -> np.ndarray:
    return embedder().encode(list(texts))


def frozen_embeddings(training: annobert.Dataset, texts: pd.Series) -> np.ndarray:
    items = training.items.dropna(subset="gold")
    model = LogisticRegression(C=10).fit(
        embedded(tuple(items["text"])), items["gold"] == training.positive
    )
    return model.predict_proba(embedded(tuple(texts)))[:, 1]


def main(arguments: argparse.Namespace) -> None:
    data = DatasetCatalogue(arguments.data, "test").get(arguments.dataset)
    pool = data.items.index[data.items["split"] == "train"].to_numpy()
    scored = data.items[data.items["split"] == arguments.split]
    if arguments.split == "rest":
        rest, pool = np.split(np.random.default_rng(0).permutation(pool), [REST])
        scored = data.items.loc[rest]
    scored, column = scored.dropna(subset="gold"), f"p_{data.positive}"
    texts, ready = scored["text"], annobert.load("builtin:moderation-en")
    ways = {
        "train": lambda own, seed: annobert.train(own, seed=seed, **arguments.set).predict(texts)[
            column
        ],
        "adapt": lambda own, _: annobert.adapt(ready, own).predict(texts)[column],
        "embeddings": lambda own, _: frozen_embeddings(own, texts),
        "tfidf": lambda own, _: annobert.train(own, model="tfidf").predict(texts)[column],
    }

    def score(probabilities: object) -> float:
        # A text that gets no answer counts as harmless.
        truth, scores = scored["gold"] == data.positive, np.nan_to_num(probabilities)
        return round(average_precision_score(truth, scores), 4)

    if 0 in arguments.sizes:
        answers = ready.predict(texts)
        print(
            {name: score(answers[f"{name}_p_yes"]) for name in ("toxicity", "sexism")}, flush=True
        )
    runs = []
    for size in filter(None, arguments.sizes):
        for draw in range(arguments.first_draw, arguments.draws):
            chosen = np.random.default_rng(draw).choice(pool, size, replace=False)
            own = replace(data.subset(data.items.index.isin(chosen)), has_splits=True)
            runs.append({"size": size, **{w: score(ways[w](own, draw)) for w in arguments.ways}})
            print(json.dumps(runs[-1] | {"draw": draw, **arguments.set}), flush=True)
    if runs:
        print(pd.DataFrame(runs).groupby("size").agg(["mean", "std"]).round(3))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("dataset")
    parser.add_argument("--split", choices=["rest", "dev", "test"], default="rest")
    parser.add_argument("--sizes", nargs="+", type=int, default=[0, 50, 200])
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--first-draw", type=int, default=0, help="To carry on from a stopped run.")
    parser.add_argument("--ways", nargs="+", default=["train", "adapt", "embeddings", "tfidf"])
    parser.add_argument("--set", type=parse_pairs, default={}, help="NAME=VALUE,NAME=VALUE")
    quiet()
    main(parser.parse_args())
