"""How time and memory grow at ten times the size, on made-up votes, and alpha's speed.

python benchmarks/scale.py
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from crowdkit.metrics.data import alpha_krippendorff
from timing import TINY_ENCODER, best_seconds, quiet, seconds

import annobert
from annobert.annotators.embed import ctr_for
from annobert.core.fit_job import FitJob
from annobert.data.coded import Coded
from annobert.models.jury.fit.runs import make_task
from annobert.networks.epochs import run_epochs
from annobert.stats import agreement

WORDS = np.array([a + b + c for a in "bcdfhmprst" for b in "aeiou" for c in "dgnpt"])
# Prints the command's own peak memory as it ends.
MEASURED = (
    "import atexit; from timing import memory_gib; from annobert.cli.app import main; "
    "atexit.register(lambda: print(memory_gib())); main()"
)


def made_up(items: int, votes: int, annotators: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    texts = np.array([" ".join(words) for words in random.choice(WORDS, (items, 8))], dtype=object)
    voters = (random.integers(annotators, size=(items, 1)) + np.arange(votes)) % annotators
    labels = random.random((items, votes)) < random.beta(0.4, 0.8, (items, 1))
    columns = {"annotator": voters.ravel(), "label": labels.ravel().astype(int)}
    return pd.DataFrame({"text": texts.repeat(votes), **columns})


def command(*arguments: object) -> tuple[float, float]:
    start = time.perf_counter()
    printed = subprocess.check_output(
        [sys.executable, "-c", MEASURED, *map(str, arguments)],
        cwd=Path(__file__).parent,
        stderr=subprocess.DEVNULL,
    )
    return time.perf_counter() - start, float(printed.split()[-1])


def checking(scratch: Path) -> None:
    for items in (20_000, 200_000):
        made_up(items, 5, 10_000).to_csv(scratch / f"{items}.csv", index=False)
    small, large = (command("check", scratch / f"{n}.csv", "--json") for n in (20_000, 200_000))
    growth = f"{large[0] / small[0]:.1f} times as long as a tenth of them"
    print(f"check, 1,000,000 votes: {large[0]:.0f} s, {growth}, {large[1]:.2f} GiB")

    data = annobert.read(scratch / "20000.csv")
    table = data.votes.set_axis(["task", "worker", "label"], axis=1)

    def ours() -> float:
        items, labels = (pd.factorize(table[name])[0] for name in ("task", "label"))
        return agreement.alpha(agreement.coincidences(items, labels, 2))

    ratio = seconds(lambda: alpha_krippendorff(table)) / best_seconds(ours)
    print(f"alpha on 100,000 votes: {ratio:.0f} times as fast as crowd-kit's")


def auditing(scratch: Path) -> None:
    """Timed in the process, since start-up would hide the growth."""

    def times(items: int, annotators: int) -> np.ndarray:
        data = annobert.read(made_up(items, 5, annotators))
        page = scratch / f"{items}.html"
        return np.array(
            [seconds(lambda: annobert.audit(data)), seconds(lambda: annobert.report(data, page))]
        )

    times(200, 10)
    audit, report = times(40_000, 2000) / times(4000, 200)
    print(f"ten times the annotators and votes: audit {audit:.1f} times, report {report:.1f} times")


def training() -> None:
    settings = annobert.Settings(encoder=TINY_ENCODER, epochs=1, device="cpu")

    def times(*size: int) -> np.ndarray:
        data = annobert.read(made_up(*size))
        coded = Coded(data)
        held_out = Coded(data.subset(data.items.index % 10 == 0), coded.annotators)
        task = make_task(FitJob([coded], [held_out], settings))
        step = ctr_for(coded, settings).step
        return np.array([best_seconds(step, 9), seconds(lambda: run_epochs(task, settings, None))])

    times(200, 5, 100)
    base = times(2000, 5, 100)
    larger = {"items": (20_000, 5, 100), "votes": (2000, 50, 100), "annotators": (2000, 5, 1000)}
    for name, size in larger.items():
        ctr, epoch = times(*size) / base
        print(f"ten times the {name}: CTR {ctr:.1f} times, an epoch {epoch:.1f} times")


def predicting(scratch: Path) -> None:
    for people in (100, 1000):
        votes = made_up(1000, 5, people)
        annobert.train(votes, encoder=TINY_ENCODER, epochs=1, out=scratch / f"m{people}")
    for size in (20_000, 200_000):
        made_up(size, 1, 1)[["text"]].to_csv(scratch / f"texts{size}.csv", index=False)
    out = ["--out", scratch / "out.csv", "--overwrite"]
    base, more_texts, more_people = (
        command("predict", scratch / f"m{people}", scratch / f"texts{size}.csv", *out)
        for people, size in ((100, 20_000), (100, 200_000), (1000, 20_000))
    )
    for name, (taken, memory) in {"texts": more_texts, "annotators": more_people}.items():
        ratios = f"{taken / base[0]:.1f} times the time, {memory / base[1]:.2f} times the memory"
        print(f"predict, ten times the {name}: {ratios}")


def resuming(scratch: Path) -> None:
    """It follows `predicting`, and kills a run once four fifths of its batches are kept."""
    whole, out = scratch / "whole.csv", scratch / "resumed.csv"
    arguments = ["predict", scratch / "m100", scratch / "texts200000.csv", "--out"]
    taken, _ = command(*arguments, whole)
    with subprocess.Popen([sys.executable, "-m", "annobert", *arguments, out]) as process:
        while len(list(scratch.glob("resumed.csv.checkpoint/*.arrow"))) < 0.8 * 200_000 / 2048:
            time.sleep(0.05)
        process.kill()
    rest, _ = command(*arguments, out)
    is_same = out.read_bytes() == whole.read_bytes()
    print(f"killed at 80%: the rest takes {rest / taken:.0%} of the time; same file: {is_same}")


if __name__ == "__main__":
    quiet()
    with tempfile.TemporaryDirectory() as folder:
        checking(Path(folder))
        auditing(Path(folder))
        training()
        predicting(Path(folder))
        resuming(Path(folder))
