import ast
import csv
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import annobert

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


def advice(message):
    """Each option with a value that a message suggests, as keywords to pass."""
    found = re.findall(r"\b(\w+)=('[^']*'|\[[^\]]*\]|True|False)", str(message))
    return [{name: ast.literal_eval(value)} for name, value in found]


def read_as_advised(source, **options):
    """Fails unless reading asks, and its first suggestion then reads."""
    with pytest.raises(annobert.AnnoBERTError) as asked:
        annobert.read(source, **options)
    return annobert.read(source, **options, **advice(asked.value)[0])


@contextmanager
def on_loopback(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def by_whoever_voted(sample):
    """Texts whose label depends only on who labelled them."""
    texts = sample.items["text"][::4]
    return votes(
        *((text, *[("mild", "fine"), ("strict", "rude")][at % 2]) for at, text in enumerate(texts))
    )


def code_blocks(page, *languages):
    found = re.findall(r"```(\w+)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    return [(language, code) for language, code in found if language in languages]


@contextmanager
def on_a_phone(browser, *, dark=False):
    size = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": True}
    theme = [{"name": "prefers-color-scheme", "value": "dark" if dark else "light"}]
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": theme})
    try:
        yield
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})


def requested_urls(browser):
    """Since the last call."""
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    asked = [e["params"]["request"]["url"] for e in events if e["method"].endswith("WillBeSent")]
    return [url for url in asked if not url.startswith(("data:", "blob:"))]


def is_dark(browser):
    colour = browser.execute_script("return getComputedStyle(document.body).backgroundColor")
    return max(map(int, re.findall(r"\d+", colour))) < 60


def random_encoder(architecture, tokenizer):
    """An untrained encoder of two narrow layers, for the words of that folder's tokenizer."""
    import torch
    from transformers import AutoConfig, AutoModel, AutoTokenizer

    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    words = {"vocab_size": len(AutoTokenizer.from_pretrained(tokenizer)), "pad_token_id": 0}
    words |= dict.fromkeys(("bos_token_id", "eos_token_id", "cls_token_id", "sep_token_id"), 101)
    words |= {"pad_token_id": 1} if architecture == "mpnet" else {}
    config = AutoConfig.for_model(
        architecture, intermediate_size=64, initializer_range=0.2, **sizes, **words
    )
    torch.manual_seed(0)
    return AutoModel.from_config(config)
