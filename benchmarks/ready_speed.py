"""The ready model against Detoxify's on the same tokens, and seven questions against one.

python benchmarks/ready_speed.py GUEST_FOLDER
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
from peers import Detoxify
from timing import in_one_window, in_turns, quiet, split_texts

import annobert


def main(guest: str, scratch: Path) -> None:
    data, ready = annobert.read(guest), annobert.load("builtin:moderation", device="cpu")
    texts = pd.Series(in_one_window(split_texts(data, "test"), ready))
    peer = Detoxify()
    peer(texts[:32])
    training = split_texts(data, "train")
    ours = {
        "predict": ready,
        "export --int8": annobert.export(ready, scratch / "int8", int8=True),
        "export --int8 --small": annobert.export(
            ready, scratch / "small", int8=True, small=True, texts=training
        ),
    }
    ways = {"Detoxify": peer, **{name: model.predict for name, model in ours.items()}}
    times = in_turns({name: partial(way, texts) for name, way in ways.items()}, rounds=2)
    theirs = times["Detoxify"]
    print(f"Detoxify: {len(texts) / theirs:.0f} texts a second")
    flags = ready.predict(texts).filter(like="label").eq("yes")
    for name, model in ours.items():
        taken = times[name]
        kept = model.predict(texts).filter(like="label").eq("yes")[flags].sum().sum()
        print(f"{name}: ratio {theirs / taken:.1f}, {kept:.0f} of {flags.sum().sum()} flags kept")

    # One of the seven would still share their head, so this has a head of its own.
    options = {"max_tokens": ready.settings.max_tokens, "epochs": 1, "folds": 1}
    single = annobert.train(data.subset(data.items.index % 30 == 0), device="cpu", **options)
    times = in_turns({"seven": lambda: ready.predict(texts), "one": lambda: single.predict(texts)})
    print(f"seven questions against one: {times['seven'] / times['one']:.2f} times as long")


if __name__ == "__main__":
    quiet()
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(folder))
