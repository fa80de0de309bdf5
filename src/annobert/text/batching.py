"""Batches of inputs of like length, so that little of the work is padding."""

from collections.abc import Iterator, Sequence

import numpy as np

from annobert.support.arrays import Ints

# Sorting within runs of this many batches keeps padding low and their contents changing.
_BATCHES_IN_A_RUN = 50
TOKENS_IN_A_BATCH = 1536


def training_batches(
    chosen: Ints, lengths: Ints, size: int, random: np.random.Generator
) -> list[Ints]:
    """The `chosen` instances, once each, in shuffled batches."""
    shuffled = random.permutation(chosen)
    batches: list[Ints] = []
    for start in range(0, len(shuffled), size * _BATCHES_IN_A_RUN):
        run = shuffled[start : start + size * _BATCHES_IN_A_RUN]
        run = run[np.argsort(lengths[run], kind="stable")]
        batches += [run[at : at + size] for at in range(0, len(run), size)]
    return [batches[at] for at in random.permutation(len(batches))]


def prediction_batches(
    lengths: list[int], budget: int = TOKENS_IN_A_BATCH, *, most_padding: float = np.inf
) -> Iterator[Ints]:
    """Positions from the longest input down, in batches of at most `budget` padded tokens.

    No input is padded by more than `most_padding`, which matters when they are few and unlike.
    """
    order = np.argsort(lengths, kind="stable")[::-1]
    descending = np.asarray(lengths)[order]
    start = 0
    while start < len(order):
        longest = descending[start]
        fitting = descending[start : start + max(budget // max(longest, 1), 1)]
        size = int(np.count_nonzero(longest - fitting <= most_padding))
        yield order[start : start + size]
        start += size


def runs_by_size(sizes: Sequence[int], budget: int) -> Iterator[slice]:
    """Consecutive runs whose sizes sum to at most `budget`, or that hold just one."""
    start, total = 0, 0
    for at, size in enumerate(sizes):
        if total + size > budget and at > start:
            yield slice(start, at)
            start, total = at, 0
        total += size
    if start < len(sizes):
        yield slice(start, len(sizes))
