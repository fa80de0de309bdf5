"""Choosing test and validation items, so that no text is on both sides."""

import hashlib
import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from annobert.data.dataset import Dataset, contexts_of
from annobert.support.arrays import Bools, Ints

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "development", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing"), "test"),
}
TEST_PERCENT = 15


def fingerprints(texts: Sequence[str], contexts: Sequence[str] | None = None) -> NDArray[np.uint64]:
    """A hash of each text that ignores case and spacing. Saved models hold it, so it is fixed."""
    if contexts is not None:
        texts = [f"{t} \0 {c}" if c else t for t, c in zip(texts, contexts, strict=True)]
    digests = (
        hashlib.blake2b(" ".join(text.casefold().split()).encode(), digest_size=8).digest()
        for text in texts
    )
    return np.frombuffer(b"".join(digests), dtype="<u8")


def hashed_splits(texts: Sequence[str]) -> list[str]:
    """Train or test by the text alone, so that a text keeps its side as the data grows."""
    return np.where(fingerprints(texts) % 100 < TEST_PERCENT, "test", "train").tolist()


def validation_items(texts: Sequence[str], gold: Ints, share: float, seed: int) -> Bools:
    """A share of each class's texts, always leaving at least one to train on."""
    hashes = fingerprints(texts)
    chosen = [
        members[: min(math.ceil(share * len(members)), len(members) - 1)]
        for members in _shuffled_strata(hashes, gold, seed)
    ]
    return np.isin(hashes, np.concatenate(chosen))


def fold_numbers(texts: Sequence[str], gold: Ints, folds: int, seed: int) -> Ints:
    """Assign each class's texts to the folds round-robin."""
    hashes = fingerprints(texts)
    dealt = np.concatenate(_shuffled_strata(hashes, gold, seed))
    return pd.Index(dealt).get_indexer(hashes) % folds


def _shuffled_strata(hashes: NDArray[np.uint64], gold: Ints, seed: int) -> list[NDArray[np.uint64]]:
    # A text's copies stay on one side, in the stratum of their rarest class.
    frequency = pd.Series(gold).map(pd.Series(gold).value_counts()).to_numpy()
    order = np.lexsort((gold, frequency, gold < 0))
    distinct, first = np.unique(hashes[order], return_index=True)
    strata, random = gold[order][first], np.random.default_rng(seed)
    return [random.permutation(distinct[strata == stratum]) for stratum in np.unique(strata)]


def seen_texts(*parts: Dataset) -> np.ndarray:
    hashes = [fingerprints(p.items["text"].tolist(), contexts_of(p.items)) for p in parts]
    # Each text is also hashed without its context, so that it is known when it comes alone.
    hashes += [fingerprints(p.items["text"].tolist()) for p in parts if "context" in p.items]
    return np.unique(np.concatenate(hashes))
