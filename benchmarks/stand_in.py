"""The alternative annotator test on its authors' data, beside the figures that they published.

python benchmarks/stand_in.py DATA_FOLDER

The folder has alt_test/lgbteen and alt_test/cebab_stars, which are from the data folder of
github.com/nitaytech/AltTest. They have no texts, so each item's id stands for its text.
"""

import argparse
import json
import sys
from pathlib import Path

import pandas as pd
from timing import quiet

import annobert

EPSILONS = {"lgbteen": 0.2, "cebab_stars": 0.1}
# The winning rate and the advantage, from Calderon et al., arXiv 2501.10970.
PUBLISHED = {
    "lgbteen": {"gpt-4o": "0.75 0.77", "gemini_flash": "0.25 0.71", "mistral-v03": "0.25 0.75"},
    "cebab_stars": {"gpt-4o": "0.90 0.90", "gemini_flash": "0.60 0.82", "mistral-v03": "0.50 0.83"},
}


def read_task(folder: Path) -> annobert.Dataset:
    people, machines = (
        json.loads((folder / f"{kind}_annotations.json").read_text("utf-8"))
        for kind in ("human", "llm")
    )
    rows = [
        (f"This is the item {item}.", voter, label)
        for voter, votes in (people | machines).items()
        for item, label in votes.items()
    ]
    table = pd.DataFrame(rows, columns=["text", "annotator", "label"])
    return annobert.read(table, annotator="annotator", label="label", machines=list(machines))


def main(folder: Path) -> None:
    differ = []
    for task, epsilon in EPSILONS.items():
        table = annobert.stand_in(read_task(folder / "alt_test" / task), epsilon)
        ours = table.apply(lambda row: f"{row.winning_rate:.2f} {row.advantage:.2f}", axis=1)
        shown = table.filter(regex="passes|constant|people")
        shown.insert(0, "ours", ours)
        shown.insert(1, "published", pd.Series(PUBLISHED[task]))
        print(f"{task}, epsilon {epsilon}\n{shown.round(2).to_string(na_rep='')}\n")
        differ += [(task, name) for name, theirs in PUBLISHED[task].items() if ours[name] != theirs]
    if differ:
        sys.exit(f"These differ from the published figures: {differ}")
    print("Every published figure is matched to two places.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    quiet()
    main(**vars(parser.parse_args()))
