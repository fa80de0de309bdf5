"""What each idea adds, by paired cross-validation on Guest's training split.

python benchmarks/designs.py DATA_FOLDER WORK_FOLDER [--designs DESIGN ...] [--seeds SEED ...]

Each design's predictions are kept in WORK_FOLDER, so a stopped run carries on.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.metrics import average_precision_score
from timing import quiet

import annobert
from annobert.data.splits import fold_numbers

FOLDS, RESAMPLES, BLEND = 2, 1000, 0.3
# A fold has half of the items. The passes are those that the whole split would get.
JURY = {"folds": 1, "easy_share": 0.3, "epochs": 4, "frozen_share": 0.34}
ALL_EASY = {"easy_share": 1, "epochs": 2}
DESIGNS = {
    "default": JURY,
    "no-windows": JURY | {"max_windows": 1},
    "no-start": JURY | {"start": "none"},
    "all-easy-items": JURY | ALL_EASY,
    "no-frozen-layers": JURY | {"frozen_share": 0},
    "both": JURY | ALL_EASY | {"frozen_share": 0},
    "tfidf": {"model": "tfidf"},
}


def out_of_fold(data: annobert.Dataset, design: str, seed: int, work: Path) -> np.ndarray:
    items = data.items
    numbers = fold_numbers(items["text"].tolist(), items["gold"].astype(int).to_numpy(), FOLDS, 0)
    scores = np.empty(len(items))
    for fold in range(FOLDS):
        kept = work / f"{design}-{seed}-{fold}.npy"
        if not kept.exists():
            model = annobert.train(data.subset(numbers != fold), seed=seed, **DESIGNS[design])
            np.save(kept, model.predict(items["text"][numbers == fold])["p_1"].to_numpy())
        scores[numbers == fold] = np.load(kept)
    return scores


def ap_by_seed(truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The average precision of each seed's row of scores."""
    return np.array([average_precision_score(truth, row) for row in np.atleast_2d(scores)])


def compared(truth: np.ndarray, scores: np.ndarray, base: np.ndarray) -> dict[str, float]:
    def gap(rows: np.ndarray) -> float:
        ours, theirs = (ap_by_seed(truth[rows], p[..., rows]).mean() for p in (scores, base))
        return ours - theirs

    draws = np.random.default_rng(0).integers(len(truth), size=(RESAMPLES, len(truth)))
    low, high = np.percentile([gap(rows) for rows in draws], [2.5, 97.5])
    return {"average precision": ap_by_seed(truth, scores).mean(), "low": low, "high": high}


def main(folder: Path, work: Path, designs: list[str], seeds: list[int]) -> None:
    work.mkdir(parents=True, exist_ok=True)
    data = annobert.read(folder / "guest")
    data = replace(data.subset(data.items["split"] == "train"), has_splits=True)
    scores = {
        name: np.stack([out_of_fold(data, name, seed, work) for seed in seeds])
        for name in dict.fromkeys(["default", *designs])
    }
    default = scores["default"]
    if "tfidf" in scores:
        scores["blend"] = expit((1 - BLEND) * logit(default) + BLEND * logit(scores["tfidf"]))
    if len(seeds) > 1:
        scores["two-seeds-averaged"] = (default + np.roll(default, 1, axis=0)) / 2
    truth = (data.items["gold"] == "1").to_numpy()
    print("low and high bound the difference from the default at 95%, resampling items only.")
    rows = {
        name: compared(truth, own, default) | {"sd": pd.Series(ap_by_seed(truth, own)).std()}
        for name, own in scores.items()
    }
    print(pd.DataFrame(rows).T.round(3))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--designs", nargs="+", choices=DESIGNS, default=list(DESIGNS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    quiet()
    main(**vars(parser.parse_args()))
