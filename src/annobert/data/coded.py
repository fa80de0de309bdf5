"""A Dataset as arrays, which is what statistics and training compute on."""

import copy
import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from annobert.data.dataset import Dataset, contexts_of, each_question, positions
from annobert.support.arrays import Bools, Floats, Ints


class Coded:
    """A Dataset as arrays of positions. -1 is no gold, or an annotator outside `annotators`."""

    def __init__(self, data: Dataset, annotators: list[str] | None = None) -> None:
        self.question, self.classes = data.question, data.classes
        self.annotators = data.annotators if annotators is None else annotators
        self.positive = None if data.positive is None else data.classes.index(data.positive)
        self.ordered, self.machines = data.ordered, frozenset(data.machines)
        self.texts: list[str] = data.items["text"].tolist()
        self.contexts = contexts_of(data.items)
        self.gold = positions(data.items["gold"], data.classes)
        self.vote_item = positions(data.votes["item"], data.items["item"])
        self.vote_annotator = positions(data.votes["annotator"], self.annotators)
        self.vote_label = positions(data.votes["label"], data.classes)
        self.is_corrected: Bools = data.items["item"].isin(data.corrected).to_numpy()
        # A soft label, such as a teacher model's, is a weighted vote for each class.
        self.vote_weight: Floats = np.ones(len(data.votes))
        if "weight" in data.votes:
            self.vote_weight = data.votes["weight"].fillna(1).to_numpy(float)

    @cached_property
    def is_labelled(self) -> Bools:
        """Among several questions, an item may have neither a vote nor gold on this one."""
        return self.shares.sum(axis=1) > 0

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
        counts = np.zeros(self.counts.shape)
        np.add.at(counts, (self.vote_item, self.vote_label), self.vote_weight)
        gold_only = np.flatnonzero((counts.sum(axis=1) == 0) & (self.gold >= 0))
        counts[gold_only, self.gold[gold_only]] = 1
        return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-12)

    @cached_property
    def votes_of_item(self) -> list[Ints]:
        return _members(self.vote_item, len(self.texts))

    def votes_of_batch(self, items: Ints) -> tuple[Ints, Ints]:
        """The votes on these items, and the place of each one's item among them."""
        votes = [self.votes_of_item[item] for item in items]
        return np.concatenate(votes), np.repeat(np.arange(len(items)), list(map(len, votes)))

    @cached_property
    def voters(self) -> Ints:
        """The annotators who voted here or, if none did, all of them."""
        voted = np.flatnonzero(self.annotator_counts.any(axis=1))
        return voted if len(voted) else np.arange(len(self.annotators))

    @cached_property
    def population(self) -> Ints:
        """Those who give the default answer: the people who voted or, with none, the machines."""
        people = [at for at in self.voters if self.annotators[at] not in self.machines]
        return np.array(people) if people else self.voters

    def with_gold_as_votes(self) -> "Coded":
        """An item that has gold and no votes gets one anonymous vote for its gold."""
        items = np.flatnonzero((self.gold >= 0) & ~self.counts.any(axis=1))
        if not len(items):
            return self
        coded = _uncached(self)
        coded.vote_item = np.append(self.vote_item, items)
        coded.vote_annotator = np.append(self.vote_annotator, np.full(len(items), -1))
        coded.vote_label = np.append(self.vote_label, self.gold[items])
        coded.vote_weight = np.append(self.vote_weight, np.ones(len(items)))
        return coded

    def with_known_voters(self) -> "Coded":
        """Drop the votes that have no id, for work that compares people."""
        return self.with_votes(self.vote_annotator >= 0)

    def with_votes(self, is_kept: Bools) -> "Coded":
        if is_kept.all():
            return self
        coded = _uncached(self)
        for name in ("vote_item", "vote_annotator", "vote_label", "vote_weight"):
            setattr(coded, name, getattr(self, name)[is_kept])
        return coded

    def digest(self) -> bytes:
        """A hash of everything that a model could learn from."""
        names = [self.classes, self.positive, self.ordered, self.annotators]
        digest = hashlib.sha256(json.dumps([names, self.texts, self.contexts]).encode())
        for array in (self.gold, self.vote_item, self.vote_annotator, self.vote_label):
            digest.update(array.astype("<i8").tobytes())
        if (self.vote_weight != 1).any():
            digest.update(self.vote_weight.astype("<f8").tobytes())
        if self.is_corrected.any():
            digest.update(self.is_corrected.tobytes())
        return digest.digest()

    @cached_property
    def votes_of_annotator(self) -> list[Ints]:
        return _members(self.vote_annotator, len(self.annotators))


def code_questions(data: Dataset, annotators: list[str]) -> list[Coded]:
    """Each question over all the items, so that a position is the same text in each."""
    coded = []
    for one in each_question(data):
        gold = data.items["item"].map(one.items.set_index("item")["gold"])
        coded.append(Coded(replace(one, items=data.items.assign(gold=gold)), annotators))
    return coded


def joined(parts: Sequence[Coded]) -> Coded:
    """Concatenate datasets that have the same classes and annotators."""
    whole = _uncached(parts[0])
    starts = np.cumsum([0, *(len(part.texts) for part in parts[:-1])])
    whole.vote_item = np.concatenate(
        [p.vote_item + at for p, at in zip(parts, starts, strict=True)]
    )
    whole.texts = [text for part in parts for text in part.texts]
    whole.contexts = [context for part in parts for context in part.contexts]
    for name in ("gold", "is_corrected", "vote_annotator", "vote_label", "vote_weight"):
        setattr(whole, name, np.concatenate([getattr(part, name) for part in parts]))
    return whole


def _uncached(data: Coded) -> Coded:
    coded = copy.copy(data)
    for name, member in vars(Coded).items():
        if isinstance(member, cached_property):
            vars(coded).pop(name, None)
    return coded


def _members(owners: Ints, size: int) -> list[Ints]:
    """For each owner from 0 to `size`, the positions that it has."""
    order = np.argsort(owners, kind="stable")
    return list(np.split(order, np.searchsorted(owners[order], np.arange(size)))[1:])


def tally(rows: Ints, columns: Ints, shape: tuple[int, int]) -> Ints:
    """How often each pair of a row and a column occurs."""
    return np.bincount(rows * shape[1] + columns, minlength=shape[0] * shape[1]).reshape(shape)
