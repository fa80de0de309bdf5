"""What each idea adds, by paired cross-validation on Guest's training split.

python benchmarks/designs.py DATA_FOLDER WORK_FOLDER [DESIGN ...]

Each design's predictions are kept in WORK_FOLDER, so a stopped run carries on. With designs
named, it only trains those.
"""

import sys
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


def out_of_fold(data: annobert.Dataset, design: str, work: Path) -> np.ndarray:
    items = data.items
    numbers = fold_numbers(items["text"].tolist(), items["gold"].astype(int).to_numpy(), FOLDS, 0)
    scores = np.empty(len(items))
    for fold in range(FOLDS):
        kept = work / f"{design}-{fold}.npy"
        if not kept.exists():
            model = annobert.train(data.subset(numbers != fold), **DESIGNS[design])
            np.save(kept, model.predict(items["text"][numbers == fold])["p_1"].to_numpy())
        scores[numbers == fold] = np.load(kept)
    return scores


def compared(truth: np.ndarray, scores: np.ndarray, base: np.ndarray) -> dict[str, float]:
    def gap(rows: np.ndarray) -> float:
        ours, theirs = (average_precision_score(truth[rows], p[rows]) for p in (scores, base))
        return ours - theirs

    draws = np.random.default_rng(0).integers(len(truth), size=(RESAMPLES, len(truth)))
    low, high = np.percentile([gap(rows) for rows in draws], [2.5, 97.5])
    return {"average precision": average_precision_score(truth, scores), "low": low, "high": high}


def main(folder: Path, work: Path, designs: list[str]) -> None:
    work.mkdir(parents=True, exist_ok=True)
    data = annobert.read(folder / "guest")
    data = replace(data.subset(data.items["split"] == "train"), has_splits=True)
    scores = {name: out_of_fold(data, name, work) for name in designs}
    if len(designs) < len(DESIGNS):
        return
    mixed = (1 - BLEND) * logit(scores["both"]) + BLEND * logit(scores["tfidf"])
    scores["both, blended with tfidf"] = expit(mixed)
    scores["both, averaged with no-frozen-layers"] = (
        scores["both"] + scores["no-frozen-layers"]
    ) / 2
    truth = (data.items["gold"] == "1").to_numpy()
    print("low and high bound the difference from the design that each is against, at 95%.")
    rows = {
        name: compared(truth, own, scores["default" if name in DESIGNS else "both"])
        for name, own in scores.items()
    }
    print(pd.DataFrame(rows).T.round(3))


if __name__ == "__main__":
    quiet()
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:] or list(DESIGNS))
