"""LeWiDi 2025: the scores for single annotators, and whether the ready start harms another task.

python benchmarks/lewidi_2025.py DATA_FOLDER [Paraphrase] [VariErrNLI] [CSC]
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from timing import quiet

import annobert
from annobert.data.coded import Coded
from annobert.stats import metrics


def single_annotators(folder: Path, name: str, seed: int) -> None:
    data = annobert.read(folder / name)
    result = annobert.evaluate(annobert.train(data, seed=seed), data, "test", baselines=False)
    keys = ("vote_error_rate",) if "mean" in result else ("vote_absolute_distance", "wasserstein")
    print(name, seed, {key: round(result.get("mean", result)[key], 3) for key in keys}, flush=True)


def sarcasm(folder: Path) -> None:
    """Only CSC's dev and test splits are to hand, so it trains on dev."""
    data = annobert.read(folder / "CSC")
    data = replace(data, items=data.items.replace({"split": {"dev": "train"}}))
    test, losses = Coded(data.subset(data.items["split"] == "test")), {}
    for start in ("auto", "none"):
        answers = annobert.train(data, start=start).predict(test.texts, context=test.contexts)
        losses[start] = metrics.cross_entropies(test.shares, answers.filter(like="p_").to_numpy())
        print(f"CSC, start={start}: cross-entropy {losses[start].mean():.3f}", flush=True)
    gaps = losses["auto"] - losses["none"]
    print(f"difference {gaps.mean():+.3f} ± {1.96 * gaps.std() / np.sqrt(len(gaps)):.3f}")


if __name__ == "__main__":
    quiet()
    root = Path(sys.argv[1]) / "lewidi2025"
    for dataset in sys.argv[2:] or ("Paraphrase", "VariErrNLI", "CSC"):
        sarcasm(root) if dataset == "CSC" else single_annotators(root, dataset, seed=0)
