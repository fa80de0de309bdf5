"""The ready model beside Detoxify's, on the same texts and with no training.

python benchmarks/ready.py DATA_FOLDER

This reads HateCheck, which nothing may be chosen by.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from peers import Detoxify
from sklearn.metrics import roc_auc_score
from timing import quiet

import annobert

MENTIONS = ["ident_neutral_nh", "ident_pos_nh"]


def main(data: Path) -> None:
    ours, theirs = annobert.load("builtin:moderation"), Detoxify()
    tweets = annobert.read(data / "lewidi/MD-Agreement").items.query("split == 'dev'")
    cases = pd.read_csv(data / "hatecheck/test_suite_cases.csv")
    is_hateful, is_mention = cases["label_gold"] == "hateful", cases["functionality"].isin(MENTIONS)

    def scores(texts: pd.Series) -> pd.DataFrame:
        return ours.predict(texts).filter(like="_p_yes").rename(columns=lambda name: name[:-6])

    thresholds = {name: ours[name].threshold for name in ours.questions}
    for name, score, bar in (
        ("ours", scores, thresholds),
        ("Detoxify", theirs, dict.fromkeys(thresholds, 0.5)),
    ):
        on_tweets, on_cases = score(tweets["text"]), score(cases["test_case"])
        flags = {q: on_cases[q] >= bar[q] for q in ("toxicity", "identity_attack")}
        figures = {
            "MD-Agreement dev, AUC of toxicity": roc_auc_score(
                tweets["gold"] == "1", on_tweets["toxicity"]
            ),
            "HateCheck, AUC of identity_attack": roc_auc_score(
                is_hateful, on_cases["identity_attack"]
            ),
            "HateCheck, accuracy of identity_attack": np.mean(
                flags["identity_attack"] == is_hateful
            ),
            "HateCheck, accuracy of toxicity": np.mean(flags["toxicity"] == is_hateful),
            "Harmless mentions flagged as toxic": flags["toxicity"][is_mention].mean(),
        }
        for title, value in figures.items():
            print(f"{name}: {title}: {value:.3f}", flush=True)
        print(
            flags["identity_attack"]
            .eq(is_hateful)
            .groupby(cases["functionality"])
            .mean()
            .round(2)
            .nsmallest(6)
            .to_dict()
        )


if __name__ == "__main__":
    quiet()
    main(Path(sys.argv[1]))
