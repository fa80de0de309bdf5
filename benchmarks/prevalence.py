"""The coverage and width of `prevalence`'s intervals, beside a plain sample's and ppi_py's.

python benchmarks/prevalence.py DATA_FOLDER [--trials 400]

Corpora of each rate are resampled from real scores and labels: the ready model's on Wikipedia
comments that it has not trained on, and on MD-Agreement's tweets. "shuffled" is a useless model.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from ppi_py import ppi_mean_ci
from timing import quiet

import annobert
from annobert.stats.intervals import wilson

TEXTS, GROUPS = 20_000, np.array([0.7, 0.9, 1.1, 1.3])


def trial(corpus: pd.DataFrame, size: int, random: np.random.Generator) -> dict:
    truth, scores, options = (
        corpus["truth"],
        corpus["score"].to_numpy(),
        {"score": "score", "by": "group"},
    )
    drawn = annobert.sample(corpus, size, seed=int(random.integers(2**31)), **options)
    table = annobert.prevalence(corpus, drawn.assign(label=truth), **options)
    is_plain = random.permutation(len(corpus)) < size
    labels = truth.to_numpy(float)[is_plain]
    intervals = {
        "ours": [table.attrs["overall"][end] for end in ("low", "high")],
        "plain": wilson(labels.mean(), size),
        "ppi_py": np.ravel(ppi_mean_ci(labels, scores[is_plain], scores[~is_plain], alpha=0.05)),
    }
    line = {
        "groups cover": truth.groupby(corpus["group"])
        .mean()
        .between(table["low"], table["high"])
        .mean()
    }
    for name, (low, high) in intervals.items():
        line |= {f"{name} covers": low <= truth.mean() <= high, f"{name} width": high - low}
    return line


def resampled(real: pd.DataFrame, rate: float, random: np.random.Generator) -> pd.DataFrame:
    groups = np.arange(TEXTS) % len(GROUPS)
    truth = random.random(TEXTS) < rate * GROUPS[groups]
    yes, no = (random.choice(real["score"][real["truth"] == side], TEXTS) for side in (True, False))
    return pd.DataFrame({"score": np.where(truth, yes, no), "group": groups, "truth": truth})


def main(data: Path, trials: int) -> None:
    model, random = annobert.load("builtin:moderation-en")["toxicity"], np.random.default_rng(0)
    wiki = pd.read_csv(data / "wiki_toxicity/gn.csv")
    tweets = annobert.read(data / "lewidi/MD-Agreement").items.query("split == 'train'")
    real = {
        name: pd.DataFrame({"score": model.predict(texts)["p_yes"], "truth": truth}).dropna()
        for name, texts, truth in (
            ("wiki", wiki["text"], wiki["label"] == 1),
            ("tweets", tweets["text"], tweets["gold"] == "1"),
        )
    }
    real["shuffled"] = real["wiki"].assign(score=random.permutation(real["wiki"]["score"]))
    cases = [("wiki", None), *((name, rate) for name in real for rate in (0.01, 0.05, 0.3))]
    for name, rate in cases:
        for size in (200, 1000):
            own = real[name].assign(group=np.arange(len(real[name])) % len(GROUPS))
            lines = (
                trial(resampled(own, rate, random) if rate else own, size, random)
                for _ in range(trials)
            )
            means = pd.DataFrame(lines).mean()
            widths = means.filter(like="width") / means["plain width"]
            shown = means.filter(like="cover").to_dict() | widths.drop("plain width").to_dict()
            print(
                name,
                rate or "as it is",
                size,
                {k: round(v, 3) for k, v in shown.items()},
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--trials", type=int, default=400)
    quiet()
    main(**vars(parser.parse_args()))
