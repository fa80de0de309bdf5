"""Build `builtin:moderation`. If it is stopped, the same command carries on.

annobert download moderation --data-dir DATA_FOLDER
python recipes/moderation/build.py DATA_FOLDER WORK_FOLDER
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from augment import augmented
from labels import QUESTIONS, combine, softened
from overlap import is_judged_on
from package import package, with_long_texts
from sources import read_sources
from teacher import soft_labels

import annobert
from annobert.data.dataset import ANONYMOUS, with_questions
from annobert.data.splits import fingerprints

HELD_OUT_PERCENT = 4
TEMPERATURE = 1.5
SETTINGS = {
    "max_tokens": 80,
    "max_windows": 128,
    "cleaning": "undisguise",
    "frozen_share": 0.17,
    "batch_size": 32,
    "epochs": 1,
    "folds": 1,
    "use_annotators": False,
}
# One pass each, over texts augmented afresh.
RATES = (1.5e-4, 1e-4)


def split_texts(data: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The training texts, and those held out for calibration and thresholds."""
    own = read_sources(data)
    own = own[~is_judged_on(own["text"], data)]
    is_held_out = fingerprints(own["text"].tolist()) % 100 < HELD_OUT_PERCENT
    return own[~is_held_out], own[is_held_out]


def labelled(parts: tuple[pd.DataFrame, ...], work: Path) -> list[pd.DataFrame]:
    """Each part, with a soft label for each question."""
    own = pd.concat(parts)
    table = combine(own, soft_labels(own["text"], work))
    return [table.loc[part.index] for part in parts]


def as_dataset(training: pd.DataFrame, held_out: pd.DataFrame) -> annobert.Dataset:
    """A soft label is two weighted votes. Only the training labels are softened."""
    table = pd.concat([training.assign(split="train"), held_out.assign(split="dev")])
    table = table[
        ~pd.Series(fingerprints(table["text"].tolist())).duplicated(keep="last").to_numpy()
    ]
    table = table.assign(item=np.arange(len(table)).astype(str)).reset_index(drop=True)
    items = table[["item", "text", "split"]]
    whole = annobert.Dataset(items, pd.DataFrame(), ("no", "yes"), "yes", False, has_splits=True)
    questions = []
    for name in QUESTIONS:
        own = table[table[name].notna()]
        p = own[name].where(own["split"] == "dev", softened(own[name], TEMPERATURE))
        votes = pd.concat(
            pd.DataFrame({"item": own["item"], "annotator": ANONYMOUS, "label": label, "weight": w})
            for label, w in (("no", 1 - p), ("yes", p))
        )
        # The teacher hardly ever gives severe toxicity more than a half.
        is_yes = own[name] >= (0.2 if name == "severe_toxicity" else 0.5)
        gold = is_yes.map({True: "yes", False: "no"})
        gold = gold.where((own["split"] == "dev") | is_yes | (own[name] < 0.02))
        own_items = items.loc[own.index].assign(gold=gold, tied=gold.isna())
        questions.append(replace(whole, items=own_items, votes=votes, question=name))
    return with_questions(whole, questions)


def main(data: Path, work: Path) -> None:
    training, held_out = labelled(split_texts(data), work)
    start = "none"
    for number, rate in enumerate(RATES, 1):
        out = work / f"pass-{number}"
        if not out.exists():
            texts = augmented(training, seed=number)
            texts = texts[~is_judged_on(texts["text"], data)]
            votes = as_dataset(texts, held_out)
            annobert.train(votes, out=out, start=start, seed=number, learning_rate=rate, **SETTINGS)
        start = out
    calibration = as_dataset(training[:0], with_long_texts(held_out))
    package(start, calibration, [*training["text"], *held_out["text"]], work / "moderation")
    print(f"The model is in {work / 'moderation'}. It ships as src/annobert/ready/moderation.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    main(**vars(parser.parse_args()))
