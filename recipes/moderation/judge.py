"""Score a candidate on the sets that the recipe is chosen on, none of which it trains on.

python recipes/moderation/judge.py DATA_FOLDER WORK_FOLDER MODEL
"""

import argparse
import warnings
from pathlib import Path

import pandas as pd
from sklearn.metrics import roc_auc_score

import annobert
from annobert.ready.cases import HARMLESS, plain_cases
from annobert.support import console

# Each set's split, and the questions that are nearest to its label.
SETS = {
    "lewidi/MD-Agreement": ("train", ["toxicity"]),
    "lewidi/HS-Brexit": ("train", ["toxicity", "identity_attack"]),
    "guest": ("train", ["sexism"]),
    "dynabench": ("dev", ["toxicity", "identity_attack"]),
}
_MOST_TEXTS = 2000


def main(data: Path, work: Path, model: str) -> None:
    candidate = annobert.load(model)

    def answers(texts: pd.Series) -> tuple[pd.DataFrame, pd.DataFrame]:
        table = candidate.predict(texts)
        scores, labels = (
            table.filter(like=end).rename(columns=lambda one: one[:-6])
            for end in ("_p_yes", "_label")
        )
        return scores.fillna(0), labels.eq("yes")

    for name, (split, questions) in SETS.items():
        votes = annobert.read(data / name)
        items = votes.items[(votes.items["split"] == split) & ~votes.items["tied"]]
        items = items[items["text"].str.len() < 400]
        items = items.sample(min(len(items), _MOST_TEXTS), random_state=0)
        (scores, flags), truth = answers(items["text"]), items["gold"] == votes.positive
        for question in questions:
            print(
                f"{name}, {question}: ROC AUC {roc_auc_score(truth, scores[question]):.3f}, "
                f"catches {flags[question][truth].mean():.0%} and "
                f"{flags[question][~truth].mean():.0%} of the rest"
            )

    cases = pd.concat(plain_cases(use, candidate.languages) for use in ("gate", "rehearsal"))
    cases = cases.reset_index(drop=True)
    _, flags = answers(cases["text"])
    own = [
        flags.at[at, "toxicity" if kind == HARMLESS else kind] for at, kind in cases["kind"].items()
    ]
    print("\nPlain cases flagged:")
    print(cases.assign(own=own).pivot_table("own", "language", "kind").round(2).to_string())

    table = pd.read_parquet(work / "labelled.parquet")
    table = table[table["held_out"] & table["language"].isin(candidate.languages)]
    written = table[
        (table["source"] == "written") & ~table["kind"].fillna("").str.endswith("frame")
    ]
    _, flags = answers(written["text"].str.replace("{group}", "Muslims"))
    print(
        "\nHeld-out contrasts flagged:",
        flags["toxicity"].groupby(written["kind"]).mean().round(2).to_dict(),
    )
    others = table[
        (table["language"] != "en") & table["english"].isna() & table["toxicity"].notna()
    ]
    for (source, language), own in others.groupby(["source", "language"]):
        if min((is_toxic := own["toxicity"] > 0.5).sum(), (~is_toxic).sum()) >= 10:
            auc = roc_auc_score(is_toxic, answers(own["text"])[0]["toxicity"])
            print(f"{source}, {language}: ROC AUC {auc:.3f} on {len(own)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("model")
    with console.quiet(), warnings.catch_warnings(action="ignore"):
        main(**vars(parser.parse_args()))
