"""The ready models against Detoxify's on everyday comments, and the flags that each way keeps.

python benchmarks/ready_speed.py DATA_FOLDER

The comments are GoEmotions' that no ready model has trained on, of which a few percent are abusive.
"""

import csv
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from peers import Detoxify
from timing import in_turns, quiet

import annobert
from annobert import ready
from annobert.core.model import predictor_of
from annobert.data.splits import fingerprints

TIMED, COUNTED, FITTED = 1000, 5000, 2000


def unseen_comments(data: Path) -> pd.Series:
    options = {"sep": "\t", "header": None, "quoting": csv.QUOTE_NONE}
    texts = pd.read_csv(data / "goemotions/train.tsv", **options)[0].drop_duplicates()
    # Training filled in the masked names, so such a text's hash would not show that it was seen.
    texts = texts[~texts.str.contains(r"\[[A-Z]+\]")]
    seen = predictor_of(annobert.load(ready.ENGLISH)).seen
    return texts[~np.isin(fingerprints(texts.tolist()), seen)].sample(frac=1, random_state=0)


def main(data: Path, scratch: Path) -> None:
    comments = unseen_comments(data)
    texts, own = comments[:COUNTED], comments[COUNTED:][:FITTED]
    small = partial(annobert.export, int8=True, small=True)
    ours = {}
    for name in ready.ready_folders():
        ours[name, "as it comes"] = model = annobert.load(name, device="cpu")
        if name == ready.ENGLISH:
            ours[name, "small"] = small(model, scratch / "small")
            ours[name, "small, refined"] = small(model, scratch / "refined", texts=own)
    ways = {"Detoxify": Detoxify(), **{name: model.predict for name, model in ours.items()}}
    times = in_turns({name: partial(way, texts[:TIMED]) for name, way in ways.items()}, rounds=2)
    print(f"Detoxify: {TIMED / times['Detoxify']:.0f} texts a second")

    def flags(model: annobert.Model) -> np.ndarray:
        return model.predict(texts).filter(like="label").eq("yes").to_numpy()

    for (name, way), model in ours.items():
        if way == "as it comes":
            exact = flags(annobert.load(name, device="cpu", mixed_precision="off"))
            print(
                f"{name} in fp32: {exact.sum()} flags, on {exact.any(axis=1).mean():.1%} of texts"
            )
        raised = flags(model)
        print(
            f"  {way}: ratio {times['Detoxify'] / times[name, way]:.1f}; keeps "
            f"{raised[exact].mean():.1%} of flags, and raises {raised.sum() / exact.sum():.1%} as "
            "many",
            flush=True,
        )


if __name__ == "__main__":
    quiet()
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
