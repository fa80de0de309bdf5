"""How near our scores are to Perspective's at the cuts that bots use, on texts not fitted to.

python benchmarks/matching.py DATA_FOLDER
"""

import ast
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from timing import quiet

import annobert
from annobert.data.splits import fingerprints
from annobert.ready import ready_folders


def show(title: str, ours: pd.Series, theirs: pd.Series) -> None:
    """The sampling error is of the difference between the two counts on the same texts, at 95%."""
    cells = []
    for cut in (0.7, 0.8, 0.9):
        error = 1.96 * np.sqrt(((ours >= cut) != (theirs >= cut)).sum())
        cells.append(f"{cut}: {(ours >= cut).sum()} against {(theirs >= cut).sum()} ± {error:.0f}")
    print(f"{title}, of {len(ours):,}. {'; '.join(cells)}", flush=True)


def main(data: Path) -> None:
    posts = pd.read_csv(data / "perspective_2025/perspective-api-jigsaw-en.csv")
    # The recipe fits the ready models' scale on the texts with an even hash.
    posts = posts[fingerprints(posts["original_text"].tolist()) % 2 == 1]
    theirs = posts["toxicity_score"].map(ast.literal_eval).apply(pd.Series)
    for name in ready_folders():
        ours = annobert.load(name).predict(posts["original_text"])
        for question in ("toxicity", "insult", "profanity"):
            show(f"{name}, {question}", ours[f"{question}_p_yes"], theirs[question.upper()])

    log = pd.read_csv(data / "wiki_toxicity/gn.csv").sample(frac=1, random_state=0)
    log, model = log[["text", "api"]], annobert.load("builtin:moderation")
    fitted, rest = log[::2], log[1::2]
    for title, one in (("before", model), ("after", annobert.calibrate(model, fitted, match=True))):
        show(
            f"wiki_toxicity, {title} --match",
            one["toxicity"].predict(rest["text"])["p_yes"],
            rest["api"],
        )


if __name__ == "__main__":
    quiet()
    main(Path(sys.argv[1]))
