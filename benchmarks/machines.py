"""What a machine's many votes add to people's few, on MD-Agreement with Detoxify as the machine.

python benchmarks/machines.py DATA_FOLDER WORK_FOLDER [--split dev] [--seeds 0 1 2]

With `--split rest`, it scores other training texts, which is what designs are chosen by.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss
from timing import quiet

import annobert

PEOPLES_TEXTS, MACHINES_TEXTS, REST = 200, 3000, 1500


def machine_labels(texts: pd.Series, work: Path) -> pd.Series:
    if not (kept := work / "detoxify.parquet").exists():
        from peers import Detoxify

        work.mkdir(parents=True, exist_ok=True)
        Detoxify()(texts).to_parquet(kept)
    return pd.read_parquet(kept)["toxicity"].ge(0.5).astype(int).astype(str)


def main(data: Path, work: Path, split: str, seeds: list[int], ways: list[str]) -> None:
    whole = annobert.read(data / "lewidi/MD-Agreement")
    votes = whole.votes.merge(whole.items[["item", "text", "split"]])
    texts = whole.items.query("split == 'train'")["text"].drop_duplicates()
    texts = texts.sample(frac=1, random_state=0)
    rest, texts = texts[-REST:], texts[:MACHINES_TEXTS]
    scored = votes[votes["text"].isin(rest) if split == "rest" else votes["split"] == split]
    machine, lines = pd.DataFrame({"text": texts, "annotator": "machine"}), []
    for seed in seeds:
        chosen = texts.sample(PEOPLES_TEXTS, random_state=seed)
        people = votes[votes["text"].isin(chosen) & (votes["split"] == "train")]
        said = {
            "people alone": None,
            "with Detoxify": machine_labels(texts, work),
            "with a random machine": np.random.default_rng(seed).choice(["0", "1"], len(texts)),
        }
        lines.append({})
        for name, labels in said.items():
            if ways and name not in ways:
                continue
            own = [people[["text", "annotator", "label"]]]
            own += [] if labels is None else [machine.assign(label=labels)]
            read = annobert.read(pd.concat(own), machines=None if labels is None else ["machine"])
            model = annobert.train(read, start="none", seed=seed, hold_out_test=False)
            answers = model.predict(scored["text"])["p_1"].fillna(0.3)
            lines[-1][name] = round(log_loss(scored["label"] == "1", answers), 4)
        print(seed, lines[-1], flush=True)
    print(pd.DataFrame(lines).agg(["mean", "std"]).round(3))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--split", choices=["rest", "dev"], default="rest")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--ways", nargs="+", default=[])
    quiet()
    main(**vars(parser.parse_args()))
