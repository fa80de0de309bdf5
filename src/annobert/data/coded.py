"""A Dataset as arrays, which is what statistics and training compute on."""

import hashlib
import json
from functools import cached_property

import numpy as np

from annobert.arrays import Floats, Ints
from annobert.data.dataset import Dataset, contexts_of, positions


class Coded:
    """A Dataset as arrays of positions. -1 is no gold, or an annotator outside `annotators`."""

    def __init__(self, data: Dataset, annotators: list[str] | None = None) -> None:
        self.classes = data.classes
        self.annotators = data.annotators if annotators is None else annotators
        self.positive = None if data.positive is None else data.classes.index(data.positive)
        self.ordered = data.ordered
        self.texts: list[str] = data.items["text"].tolist()
        self.contexts = contexts_of(data.items)
        self.gold = positions(data.items["gold"], data.classes)
        self.vote_item = positions(data.votes["item"], data.items["item"])
        self.vote_annotator = positions(data.votes["annotator"], self.annotators)
        self.vote_label = positions(data.votes["label"], data.classes)

    @cached_property
    def counts(self) -> Ints:
        """Votes for each class, a row for each item."""
        return tally(self.vote_item, self.vote_label, (len(self.texts), len(self.classes)))

    @cached_property
    def annotator_counts(self) -> Ints:
        """Votes for each class, a row for each of `annotators`."""
        known = self.vote_annotator >= 0
        shape = (len(self.annotators), len(self.classes))
        return tally(self.vote_annotator[known], self.vote_label[known], shape)

    @cached_property
    def shares(self) -> Floats:
        """Each item's share of votes for each class. An item with no votes has its gold."""
        counts = self.counts.astype(float)
        gold_only = np.flatnonzero((counts.sum(axis=1) == 0) & (self.gold >= 0))
        counts[gold_only, self.gold[gold_only]] = 1
        return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)

    @cached_property
    def votes_of_item(self) -> list[Ints]:
        return _members(self.vote_item, len(self.texts))

    def votes_of_batch(self, items: Ints) -> tuple[Ints, Ints]:
        """The votes on these items, and the place of each one's item among them."""
        votes = [self.votes_of_item[item] for item in items]
        return np.concatenate(votes), np.repeat(np.arange(len(items)), list(map(len, votes)))

    def digest(self) -> bytes:
        """A hash of everything that a model could learn from."""
        names = [self.classes, self.positive, self.ordered, self.annotators]
        digest = hashlib.sha256(json.dumps([names, self.texts, self.contexts]).encode())
        for array in (self.gold, self.vote_item, self.vote_annotator, self.vote_label):
            digest.update(array.astype("<i8").tobytes())
        return digest.digest()

    @cached_property
    def votes_of_annotator(self) -> list[Ints]:
        return _members(self.vote_annotator, len(self.annotators))


def _members(owners: Ints, size: int) -> list[Ints]:
    """For each owner from 0 to `size`, the positions that it has."""
    order = np.argsort(owners, kind="stable")
    return list(np.split(order, np.searchsorted(owners[order], np.arange(size)))[1:])


def tally(rows: Ints, columns: Ints, shape: tuple[int, int]) -> Ints:
    """How often each pair of a row and a column occurs."""
    return np.bincount(rows * shape[1] + columns, minlength=shape[0] * shape[1]).reshape(shape)
