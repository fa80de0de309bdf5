"""Input at the stated limits, under a cap of 4 GiB, and `predict` on the longest texts.

python benchmarks/memory.py

Linux only. It needs 1 GiB of disk.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scale import WORDS, command, made_up
from timing import TINY_ENCODER, quiet

import annobert
from annobert import limits

CAP = 4 * 2**30


def filled(path: Path, header: str, row: Callable[[int], str]) -> Path:
    """As many rows as fit under the limit on a file."""
    with path.open("w") as file:
        size, number = file.write(header), 0
        while (size := size + len(line := row(number))) < limits.FILE_BYTES:
            file.write(line)
            number += 1
    return path


def check_under_cap(name: str, path: Path, *flags: str) -> None:
    start = time.perf_counter()
    run = subprocess.run(
        [sys.executable, "-m", "annobert", "check", path, "--json", *flags],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP)),
        capture_output=True,
        text=True,
    )
    outcome = {0: "read", 2: "refused"}.get(run.returncode, "FAILED")
    last = run.stderr.strip().rpartition("\n")[2] if run.returncode else ""
    print(f"{name}: {outcome} in {time.perf_counter() - start:.0f} s. {last}", flush=True)
    path.unlink()


def at_the_limits(scratch: Path) -> None:
    for size in (100, 2000, limits.TEXT_CHARACTERS):
        text = ("word " * size)[: size - 10]

        def row(at: int, text: str = text) -> str:
            return f"{at // 3} {text},person {at % 50},{at % 2}\n"

        path = filled(scratch / "votes.csv", "text,annotator,label\n", row)
        check_under_cap(f"1 GiB of CSV, texts of {size:,} characters", path)

    def record(at: int) -> str:
        vote = {"text": f"{at // 3} {'word ' * 100}", "annotator": at % 50, "label": at % 2}
        return json.dumps(vote) + "\n"

    check_under_cap("1 GiB of JSON Lines", filled(scratch / "votes.jsonl", "", record))

    counted = made_up(limits.COUNTED_VOTES // 100, 1, 1)[["text"]].assign(yes=30, no=70)
    counted.to_csv(path := scratch / "counts.csv", index=False)
    check_under_cap("10 million counted votes", path, "--counts", "yes,no")

    votes, random = made_up(1000, 3, 50), np.random.default_rng(0)
    answers = pd.DataFrame(random.integers(2, size=(len(votes), limits.QUESTIONS)))
    votes.drop(columns="label").join(answers.add_prefix("asks_")).to_csv(path, index=False)
    check_under_cap("200 questions", path, "--questions", "all")
    votes.assign(label=[f"c{at % limits.CLASSES}" for at in votes.index]).to_csv(path, index=False)
    check_under_cap("100 classes", path)


def longest_texts(scratch: Path) -> None:
    model = scratch / "model"
    annobert.train(made_up(300, 5, 10), encoder=TINY_ENCODER, epochs=1, folds=1, out=model)
    random, peaks = np.random.default_rng(0), []
    for count in (100, 1000):
        texts = (" ".join(random.choice(WORDS, limits.TEXT_CHARACTERS // 4)) for _ in range(count))
        pd.DataFrame({"text": list(texts)}).to_csv(path := scratch / "texts.csv", index=False)
        peaks.append(command("predict", model, path, "--out", scratch / f"{count}.csv")[1])
    print(f"predict, 1,000 longest texts: {peaks[1]:.2f} GiB, {peaks[1] / peaks[0]:.2f} times 100")


if __name__ == "__main__":
    quiet()
    with tempfile.TemporaryDirectory() as folder:
        at_the_limits(Path(folder))
        longest_texts(Path(folder))
