"""One jury for ConvAbuse's severity and types, against a jury for each.

python benchmarks/questions.py DATA_FOLDER

Each reads the user's turn alone, without folds. Two folds of the whole data are scored, since a
type can have only a handful of texts.
"""

import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from timing import quiet

import annobert
from annobert.data.coded import Coded
from annobert.data.dataset import with_questions
from annobert.data.splits import fingerprints
from annobert.evaluation.scores import on_shares

SETTINGS = {"context_tokens": 0, "folds": 1}


def with_test_half(data: annobert.Dataset, half: int) -> annobert.Dataset:
    def split(one: annobert.Dataset) -> annobert.Dataset:
        is_test = fingerprints(one.items["text"].tolist()) % 2 == half
        return replace(
            one, items=one.items.assign(split=np.where(is_test, "test", "train")), has_splits=True
        )

    return with_questions(split(data), [split(one) for one in data.by_question])


def precision(model: annobert.Model, data: annobert.Dataset) -> float:
    test = data.subset(data.items["split"] == "test")
    answers = model.predict(test.items["text"]).filter(regex="^p_")
    return on_shares(Coded(test), answers.to_numpy())["average_precision"]


def main(folder: Path, halves: list[int]) -> None:
    whole, rows = annobert.read(folder / "convabuse_full", questions=["is_abuse", "type"]), []
    for half in halves:
        data = with_test_half(whole, half)
        joint = annobert.train(data, **SETTINGS)
        for name in joint.questions:
            alone = annobert.train(data[name], **SETTINGS)
            scores = {
                "joint": precision(joint[name], data[name]),
                "alone": precision(alone, data[name]),
            }
            rows.append({"question": name, "half": half, **scores})
            print(rows[-1], flush=True)
    table = pd.DataFrame(rows).groupby("question")[["joint", "alone"]].mean()
    print(table.round(3), "\nmean:", table.mean().round(3).to_dict())


if __name__ == "__main__":
    quiet()
    warnings.simplefilter("ignore")
    main(Path(sys.argv[1]), [int(half) for half in sys.argv[2:]] or [0, 1])
