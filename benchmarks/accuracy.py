"""Scores of one recipe on the public datasets, as the mean and spread over seeds.

python benchmarks/accuracy.py DATA_FOLDER --split dev --datasets guest --set epochs=4,seed=1
"""

import argparse
import json
import time
from pathlib import Path

import pandas as pd
from timing import quiet

import annobert
from annobert.experiments.datasets import DatasetCatalogue
from annobert.support.options import parse_pairs

DATASETS = ["guest", "hs-brexit", "md-agreement", "convabuse"]
SCORES = ["macro_f1", "average_precision", "cross_entropy", "vote_macro_f1", "vote_log_loss"]


def run(data: annobert.Dataset, settings: dict, keep: Path | None) -> dict:
    start = time.perf_counter()
    model = annobert.train(data, out=keep, **settings)
    seconds = time.perf_counter() - start
    result = annobert.evaluate(model, data, baselines=False)
    return {name: round(result[name], 4) for name in SCORES} | {"seconds": round(seconds)}


def main(arguments: argparse.Namespace) -> None:
    runs = []
    for name in arguments.datasets:
        data = DatasetCatalogue(arguments.data, arguments.split).get(name)
        for seed in arguments.seeds:
            keep = arguments.keep and arguments.keep / f"{name}-{seed}"
            runs.append({"dataset": name, **run(data, {**arguments.set, "seed": seed}, keep)})
            about = {"split": arguments.split, "seed": seed, "settings": arguments.set}
            print(json.dumps(runs[-1] | about), flush=True)
    if len(arguments.seeds) > 1:
        print(pd.DataFrame(runs).groupby("dataset").agg(["mean", "std"]).round(3).T)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=["dev", "test"], default="dev")
    parser.add_argument("--datasets", nargs="+", default=DATASETS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--set", type=parse_pairs, default={}, help="NAME=VALUE,NAME=VALUE")
    parser.add_argument("--keep", type=Path, help="A folder to save the models in.")
    quiet()
    main(parser.parse_args())
