"""The ready model against Detoxify's on the same tokens, and seven questions against one.

python benchmarks/ready_speed.py GUEST_FOLDER
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd
from peers import Detoxify
from timing import best_seconds, in_one_window, quiet, seconds, split_texts

import annobert


def main(guest: str, scratch: Path) -> None:
    data, ready = annobert.read(guest), annobert.load("builtin:moderation", device="cpu")
    texts = pd.Series(in_one_window(split_texts(data, "test"), ready))
    peer = Detoxify()
    peer(texts[:32])
    theirs = seconds(lambda: peer(texts))
    print(f"Detoxify: {len(texts) / theirs:.0f} texts a second")
    training = split_texts(data, "train")
    ours = {
        "predict": ready,
        "export --int8": annobert.export(ready, scratch / "int8", int8=True),
        "export --int8 --small": annobert.export(
            ready, scratch / "small", int8=True, small=True, texts=training
        ),
    }
    flags = ready.predict(texts).filter(like="label").eq("yes")
    for name, model in ours.items():
        taken = best_seconds(lambda model=model: model.predict(texts), 2)
        kept = model.predict(texts).filter(like="label").eq("yes")[flags].sum().sum()
        print(f"{name}: ratio {theirs / taken:.1f}, {kept:.0f} of {flags.sum().sum()} flags kept")

    # One of the seven would still share their head, so this has a head of its own.
    options = {"max_tokens": ready.settings.max_tokens, "epochs": 1, "folds": 1}
    single = annobert.train(data.subset(data.items.index % 30 == 0), device="cpu", **options)
    times = [[seconds(lambda m=m: m.predict(texts)) for m in (ready, single)] for _ in range(3)]
    seven, one = map(min, zip(*times, strict=True))
    print(f"seven questions against one: {seven / one:.2f} times as long")


if __name__ == "__main__":
    quiet()
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(folder))
