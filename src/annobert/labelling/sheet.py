"""Choosing the texts that people should label first, and laying them out as a sheet."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import pandas as pd

from annobert.data.rules import FOUND_FOR
from annobert.data.splits import fingerprints
from annobert.labelling.finding import Corpus
from annobert.support.arrays import Floats

AT_RANDOM = "(random)"


def sheet_to_label(
    corpus: Corpus, scores: Floats, names: Sequence[str], *, top: int, random: int, seed: int
) -> pd.DataFrame:
    """Each rule's `top` texts and `random` others, interleaved so that any first part has both.

    A text comes once, however many copies it has. The scores stay out, as they would sway people.
    """
    hashes = np.concatenate([fingerprints(run) for run in corpus()])
    distinct = np.sort(np.unique(hashes, return_index=True)[1])
    distinct = distinct[~np.isnan(scores[distinct, 0])]
    orders: dict[str, Iterator[int]] = {
        name: iter(distinct[np.argsort(-scores[distinct, at], kind="stable")])
        for at, name in enumerate(names)
    }
    orders[AT_RANDOM] = iter(np.random.default_rng(seed).permutation(distinct))
    wanted = dict.fromkeys(names, top) | {AT_RANDOM: random}
    turns = [
        ((at + 0.5) / size, name)
        for name, size in wanted.items()
        for at in range(min(size, len(distinct)))
    ]
    chosen: dict[int, str] = {}
    for _, name in sorted(turns, key=lambda turn: turn[0]):
        if (row := next((one for one in orders[name] if one not in chosen), None)) is not None:
            chosen[int(row)] = name
    texts = {row: text for row, text in enumerate(chain.from_iterable(corpus())) if row in chosen}
    rows = [(row + 1, name, texts[row]) for row, name in chosen.items()]
    sheet = pd.DataFrame(rows, columns=["row", FOUND_FOR, "text"])
    return sheet.reindex(columns=[*sheet, *names, "notes"])
