"""What the benchmarks share."""

import logging
import re
import time
from collections.abc import Callable
from pathlib import Path

import annobert
from annobert.core.model import predictor_of

TINY_ENCODER = "google/bert_uncased_L-2_H-128_A-2"


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best_seconds(work: Callable[[], object], times: int = 3) -> float:
    return min(seconds(work) for _ in range(times))


def in_turns(ways: dict[str, Callable[[], object]], rounds: int = 3) -> dict[str, float]:
    """The best time of each. They take turns, since a shared CPU's speed drifts over minutes."""
    times = [{name: seconds(work) for name, work in ways.items()} for _ in range(rounds)]
    return {name: min(one[name] for one in times) for name in ways}


def memory_gib(process: int | str = "self", field: str = "VmHWM") -> float:
    """A process's largest resident size so far or, with VmRSS, its present one. Linux only."""
    status = Path(f"/proc/{process}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) / 2**20


def quiet() -> None:
    logging.getLogger("annobert").setLevel(logging.ERROR)


def split_texts(data: annobert.Dataset, split: str) -> list[str]:
    return data.items.loc[data.items["split"] == split, "text"].unique().tolist()


def in_one_window(texts: list[str], model: annobert.Model) -> list[str]:
    """Each text as the model cleans it, cut to the tokens that fill one window."""
    inputs, room = predictor_of(model).backend.inputs, model.settings.max_tokens - 2
    cleaned = [inputs.cleaned(text) for text in texts]
    encoded = inputs.tokenizer.encode_batch(cleaned, add_special_tokens=False)
    return [
        text[: one.offsets[:room][-1][1]]
        for text, one in zip(cleaned, encoded, strict=True)
        if one.ids
    ]
