"""The coverage and width of `prevalence`'s intervals, beside a plain sample's and ppi_py's.

python benchmarks/prevalence.py DATA_FOLDER [--trials 500] [--model builtin:moderation-en]

Corpora of each rate are resampled from Wikipedia comments that no ready model has trained on, with
people's labels and Perspective's scores. "blind" gives a third of the toxic comments the score of a
random one, and "shuffled" is a useless model.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from ppi_py import ppi_mean_ci
from timing import quiet

import annobert
from annobert.corpus.prevalence import estimated
from annobert.stats.intervals import wilson

TEXTS, GROUPS = 20_000, np.array([0.7, 0.9, 1.1, 1.3])


def trial(corpus: pd.DataFrame, size: int, random: np.random.Generator) -> dict:
    truth, scores, groups = (corpus[name].to_numpy() for name in ("truth", "score", "group"))
    seed = int(random.integers(2**31))
    drawn = annobert.sample(corpus, size, score="score", by="group", seed=seed)
    # This is `prevalence` less its reading and joining of labels, which take most of its time.
    rows, chances = drawn.index.to_numpy(), drawn["chance"].to_numpy()
    rates, overall = estimated(scores, groups, rows, truth[rows].astype(float), chances)
    is_plain = random.permutation(len(corpus)) < size
    labels = truth[is_plain].astype(float)
    intervals = {
        "ours": overall.interval(),
        "plain": wilson(labels.mean(), size),
        "ppi_py": np.ravel(ppi_mean_ci(labels, scores[is_plain], scores[~is_plain], alpha=0.05)),
    }
    lows, highs = np.transpose([rate.interval() for rate in rates.values()])
    by_group = np.bincount(groups, truth) / np.bincount(groups)
    line = {"groups cover": np.mean((lows <= by_group) & (by_group <= highs))}
    for name, (low, high) in intervals.items():
        line |= {f"{name} covers": low <= truth.mean() <= high, f"{name} width": high - low}
    return line


def resampled(real: pd.DataFrame, rate: float, random: np.random.Generator) -> pd.DataFrame:
    groups = np.arange(TEXTS) % len(GROUPS)
    truth = random.random(TEXTS) < rate * GROUPS[groups]
    yes, no = (random.choice(real["score"][real["truth"] == side], TEXTS) for side in (True, False))
    return pd.DataFrame({"score": np.where(truth, yes, no), "group": groups, "truth": truth})


def real_scores(data: Path, model: str | None, random: np.random.Generator) -> dict:
    wiki = pd.read_csv(data / "wiki_toxicity/gn.csv")
    scores = (
        annobert.load(model)["toxicity"].predict(wiki["text"])["p_yes"] if model else wiki["api"]
    )
    real = pd.DataFrame({"score": scores, "truth": wiki["label"] == 1}).dropna()
    real = real.reset_index(drop=True)
    real["group"] = np.arange(len(real)) % len(GROUPS)
    shuffled = random.permutation(real["score"])
    is_missed = real["truth"] & (real["truth"].cumsum() % 3 == 0)
    return {
        "real": real,
        "blind": real.assign(score=real["score"].mask(is_missed, shuffled)),
        "shuffled": real.assign(score=shuffled),
    }


def main(data: Path, trials: int, model: str | None) -> None:
    random = np.random.default_rng(0)
    real = real_scores(data, model, random)
    print(f"{real['real']['truth'].sum()} of {len(real['real']):,} comments are toxic.")
    cases = [("real", None), *((name, rate) for name in real for rate in (0.01, 0.05, 0.3))]
    for name, rate in cases:
        for size in (200, 1000):
            corpora = (
                resampled(real[name], rate, random) if rate else real[name] for _ in range(trials)
            )
            means = pd.DataFrame(trial(corpus, size, random) for corpus in corpora).mean()
            widths = means.filter(like="width") / means["plain width"]
            shown = means.filter(like="cover").to_dict() | widths.drop("plain width").to_dict()
            figures = {measure: round(value, 3) for measure, value in shown.items()}
            print(name, rate or "as it is", size, figures, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--model", help="Score the comments with this, in place of Perspective.")
    quiet()
    main(**vars(parser.parse_args()))
