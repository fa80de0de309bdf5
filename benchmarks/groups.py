"""Group differences and profiles on CSC, with real, shuffled and planted attributes, and the map.

python benchmarks/groups.py DATA_FOLDER
"""

import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
from timing import TINY_ENCODER, quiet

import annobert
from annobert.annotators.agreement_map import agreement_map
from annobert.data.coded import Coded
from annobert.experiments.datasets import DatasetCatalogue

SHUFFLES, GROUP = 200, 30


def planted(data: annobert.Dataset, size: int, random: np.random.Generator) -> annobert.Dataset:
    """Some people's ratings raised by half their standard deviation, as far as the scale allows."""
    members = random.choice(data.annotators, size, replace=False)
    ratings = data.votes["label"].astype(int)
    raised = np.floor(ratings + ratings.std() / 2 + random.random(len(ratings))).clip(upper=6)
    labels = ratings.where(~data.votes["annotator"].isin(members), raised).astype(int).astype(str)
    team = np.where(data.attributes.index.isin(members), "planted", "rest")
    return replace(
        data, votes=data.votes.assign(label=labels), attributes=data.attributes.assign(team=team)
    )


def differences(data: annobert.Dataset) -> None:
    print(annobert.differences(data).round(3).to_string(index=False))
    random, false, found = np.random.default_rng(0), [], []
    for seed in range(SHUFFLES):
        shuffled = data.attributes.sample(frac=1, random_state=seed).set_axis(data.attributes.index)
        false.append(annobert.differences(replace(data, attributes=shuffled))["finding"].any())
        table = annobert.differences(planted(data, GROUP, random)).set_index("value")
        found.append(table.loc["planted", "low"] > 0)
    print(
        f"shuffled: a finding in {np.mean(false):.1%}; planted in {GROUP}: found in "
        f"{np.mean(found):.1%}"
    )


def profiles(name: str, data: annobert.Dataset) -> None:
    """A fifth of the annotators are left out of training, and answered by their attributes."""
    is_new = data.votes["annotator"].isin(data.annotators[::5])
    items = data.items.assign(split="train")
    model = annobert.train(
        replace(data, items=items, votes=data.votes[~is_new]),
        encoder=TINY_ENCODER,
        epochs=2,
        folds=1,
        context_tokens=0,
    )
    votes = data.votes[is_new].merge(data.items[["item", "text"]])
    losses = []
    for frame in (votes, votes.join(data.attributes, on="annotator")):
        answers = model.predict_votes(frame)
        chosen = answers.columns.get_indexer("p_" + votes["label"])
        losses.append(
            -np.log(answers.to_numpy()[np.arange(len(votes)), chosen].astype(float)).mean()
        )
    print(
        f"{name}: log loss {losses[0]:.4f} without profiles, {losses[1]:.4f} with "
        f"({losses[1] / losses[0] - 1:+.2%})"
    )


def main(folder: Path) -> None:
    catalogue = DatasetCatalogue(folder, "test")
    for name in ("guest", "hs-brexit", "convabuse", "md-agreement"):
        drawn = agreement_map(Coded(catalogue.get(name)))
        print(
            f"map of {name}:", drawn and f"{len(drawn.annotators)} people, {drawn.correlation:.2f}"
        )
    data = annobert.read(folder / "lewidi2025/CSC")
    differences(data)
    profiles("as it is", data)
    profiles(
        "planted in a third", planted(data, len(data.annotators) // 3, np.random.default_rng(0))
    )


if __name__ == "__main__":
    quiet()
    warnings.filterwarnings("ignore", "The model does not know")
    main(Path(sys.argv[1]))
