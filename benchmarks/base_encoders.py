"""Base-size encoders for `best`, with and without a start, on a part of Guest's training split.

python benchmarks/base_encoders.py DATA_FOLDER WORK_FOLDER [ENCODER ...]

Each learns from one half's positives with twice as many negatives, and is scored on the other
half's, with three times as many. Starts and predictions are kept in WORK_FOLDER, so a stopped run
carries on. With encoders named, it only trains those.
"""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from designs import compared
from timing import quiet

import annobert
from annobert.data.splits import fold_numbers
from annobert.settings import DEFAULT_ENCODER

ENCODERS = {
    "mpnet": "sentence-transformers/all-mpnet-base-v2",
    "roberta": "FacebookAI/roberta-base",
    "toxic-bert": "unitary/toxic-bert",
    "minilm": DEFAULT_ENCODER,
}
START_TEXTS = 4000
RECIPE = Path(__file__).parents[1] / "recipes/moderation/other_encoder.py"
SHORT_RUN = {"folds": 1, "easy_share": 1, "epochs": 2, "batch_size": 8, "max_windows": 1}


def halves(folder: Path) -> list[annobert.Dataset]:
    data = annobert.read(folder / "guest")
    data = replace(data.subset(data.items["split"] == "train"), has_splits=True)
    gold = data.items["gold"].astype(int).to_numpy()
    numbers, random = (
        fold_numbers(data.items["text"].tolist(), gold, 2, 0),
        np.random.default_rng(0),
    )
    parts = []
    for half, times in enumerate((2, 3)):
        is_chosen = (numbers == half) & (gold == 1)
        negatives = np.flatnonzero((numbers == half) & (gold == 0))
        is_chosen[random.permutation(negatives)[: times * is_chosen.sum()]] = True
        parts.append(data.subset(is_chosen))
    return parts


def start_for(name: str, folder: Path, work: Path) -> str:
    if ENCODERS[name] == DEFAULT_ENCODER:
        return "auto"
    out = work / f"{name}-start"
    if not out.exists():
        arguments = [folder, work, ENCODERS[name], out, f"--texts={START_TEXTS}"]
        subprocess.check_call([sys.executable, RECIPE, *arguments])
    return str(out)


def main(folder: Path, work: Path, names: list[str]) -> None:
    work.mkdir(parents=True, exist_ok=True)
    (training, judged), scores = halves(folder), {}
    for name in names:
        for design in (name, f"{name}+start"):
            kept = work / f"{design}.npy"
            if not kept.exists():
                model = annobert.train(
                    training,
                    preset="fast" if ENCODERS[name] == DEFAULT_ENCODER else "best",
                    encoder=ENCODERS[name],
                    start="none" if design == name else start_for(name, folder, work),
                    **SHORT_RUN,
                )
                np.save(kept, model.predict(judged.items["text"])["p_1"].to_numpy())
            scores[design] = np.load(kept)
    if len(names) < len(ENCODERS):
        return
    truth = (judged.items["gold"] == "1").to_numpy()
    print(f"Trained on {len(training.items)} texts, and scored on {len(truth)}.")
    print("low and high bound the difference from mpnet, at 95%.")
    rows = {name: compared(truth, own, scores["mpnet"]) for name, own in scores.items()}
    print(pd.DataFrame(rows).T.round(3))


if __name__ == "__main__":
    quiet()
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:] or list(ENCODERS))
