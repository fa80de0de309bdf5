import csv
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
TINY = "google/bert_uncased_L-2_H-128_A-2"
MODELS = ["jury", "annobert", "bert", "crowdlayer", "leam", "tfidf"]
GROUPS = {"touchy": ["minds_sarcasm", "minds_swearing"], "easy": ["easygoing_1", "easygoing_2"]}
TEXTS = ["Thanks, that works.", "You are a clueless idiot.", "?", "damn " * 300, "Oh, great idea."]
COMMAND = [sys.executable, "-m", "annobert"]


def votes(*rows):
    return pd.DataFrame(rows, columns=["text", "annotator", "label"])


def triples(data):
    table = data.votes.merge(data.items[["item", "text"]])
    return sorted(table[["text", "annotator", "label"]].itertuples(index=False, name=None))


def write_rows(path, rows, **dialect):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def shares(model, texts=TEXTS, *who, **options):
    return model.predict(texts, *who, **options).filter(like="p_").to_numpy()


def crowd(seed, *, items=300, people=6, rates=(0.6, 0.4), accuracy=0.9):
    """Honest annotators who all label every item, and each item's true class."""
    random = np.random.default_rng(seed)
    truth = random.choice(len(rates), items, p=rates)
    rows = []
    for person in range(people):
        slips = random.choice(len(rates), items, p=rates)
        labels = np.where(random.random(items) < accuracy, truth, slips)
        rows += [(f"t{at}", f"honest{person}", f"c{label}") for at, label in enumerate(labels)]
    return votes(*rows), truth


def without(*modules):
    """The command, in a Python that cannot import these."""
    block = (
        "from importlib.machinery import PathFinder as Finder\n"
        "find = Finder.find_spec\n"
        f"Finder.find_spec = lambda name, *rest: None if name in {modules!r} else find(name, *rest)"
    )
    return [sys.executable, "-c", f"{block}\nfrom annobert.cli.app import main; main()"]


def wait_for(condition, process=None, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert process is None or process.poll() is None, "The process ended first."
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)
    return found


def kill_when(condition, *arguments):
    with subprocess.Popen([*COMMAND, *map(str, arguments)]) as process:
        try:
            wait_for(condition, process)
        finally:
            process.kill()


@contextmanager
def serving(model, log, *flags, key="", command=COMMAND):
    """A real server on a free loopback port. Gives its address and its process."""
    arguments = [*command, "serve", str(model), "--port", "0", *flags]
    environment = os.environ | {"ANNOBERT_API_KEY": key}
    with (
        log.open("w") as file,
        subprocess.Popen(arguments, stdout=file, stderr=file, env=environment) as process,
    ):
        try:
            yield wait_for(lambda: re.search(r"http://\S+", log.read_text()), process)[0], process
        finally:
            process.send_signal(signal.SIGTERM)
