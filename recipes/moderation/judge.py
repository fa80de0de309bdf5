"""Score a candidate on the sets that the recipe is chosen on, none of which it trains on.

python recipes/moderation/judge.py DATA_FOLDER MODEL
"""

import argparse
from pathlib import Path

import pandas as pd
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

import annobert
from annobert.support import console

# Each set's split, and the questions that are nearest to its label.
SETS = {
    "lewidi/MD-Agreement": ("train", ["toxicity"]),
    "lewidi/HS-Brexit": ("train", ["toxicity", "identity_attack"]),
    "guest": ("train", ["toxicity", "sexism"]),
    "dynabench": ("dev", ["toxicity", "identity_attack"]),
}
_MOST_TEXTS = 2500


def main(data: Path, model: str) -> None:
    candidate, lines = annobert.load(model), []
    for name, (split, questions) in SETS.items():
        with console.quiet():
            votes = annobert.read(data / name)
            items = votes.items[(votes.items["split"] == split) & ~votes.items["tied"]]
            items = items.sample(min(len(items), _MOST_TEXTS), random_state=0)
            answers, truth = candidate.predict(items["text"]), items["gold"] == votes.positive
        for question in questions:
            flags = answers[f"{question}_label"] == "yes"
            auc = roc_auc_score(truth, answers[f"{question}_p_yes"])
            balanced = balanced_accuracy_score(truth, flags)
            lines.append((name, question, auc, balanced, flags[truth].mean(), flags[~truth].mean()))
    columns = ["set", "question", "ROC AUC", "balanced accuracy", "caught", "false alarms"]
    print(pd.DataFrame(lines, columns=columns).round(3).to_string(index=False))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("model")
    main(**vars(parser.parse_args()))
