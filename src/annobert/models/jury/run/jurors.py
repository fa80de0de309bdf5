"""From a reader's features to shares of votes: pooling a text's windows, then the annotators.

This part of a jury is small, and needs only NumPy.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from annobert.core.contract import Panel
from annobert.data.coded import Coded
from annobert.support.arrays import Floats, Ints

# The prior mean of the length penalty.
_LENGTH_PENALTY = 0.25


class WindowFeatures(NamedTuple):
    """A reader's output. Each text's windows are consecutive, and a short text has one."""

    # The axes are windows, then the shared logits and the directions, then all questions' classes.
    values: Floats
    counts: Ints

    @classmethod
    def joined(cls, parts: "Sequence[WindowFeatures]") -> "WindowFeatures":
        return cls(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


@dataclass(frozen=True)
class WindowPooling:
    """Attention pooling, by a softmax over the windows' alarm scores times `sharpness`.

    0 is the mean, which suits a tone. A large value is the maximum, which suits "is it anywhere
    in here". More windows give more chances of a false alarm, so the score then falls by
    `length_penalty` times the logarithm of their number.
    """

    # Shared logits times this are a window's alarm score.
    alarm: Floats
    sharpness: float = 0.0
    length_penalty: float = 0.0

    def scores(self, features: Floats) -> Floats:
        return features[:, 0] @ self.alarm

    def attention(self, features: Floats, counts: Ints) -> Floats:
        """Each window's share of its text."""
        starts, scores = counts.cumsum() - counts, self.sharpness * self.scores(features)
        weights = np.exp(scores - np.maximum.reduceat(scores, starts).repeat(counts))
        return weights / np.add.reduceat(weights, starts).repeat(counts)

    def pool(self, features: Floats, counts: Ints) -> Floats:
        if len(features) == len(counts):
            return features
        weighted = self.attention(features, counts)[:, None, None] * features
        pooled = np.add.reduceat(weighted, counts.cumsum() - counts)
        pooled[:, 0] -= self.length_penalty * self.length_logits(counts)
        return pooled

    def length_logits(self, counts: Ints) -> Floats:
        """Logits that raise each text's alarm score by the logarithm of its windows."""
        return np.outer(np.log(counts), self.alarm / max(float(self.alarm @ self.alarm), 1e-9))


def default_pooling(data: Coded) -> WindowPooling:
    """The alarm score sets the other classes against the negative one, or the commonest."""
    classes = len(data.classes)
    usual = data.shares.sum(axis=0).argmax() if data.positive is None else 1 - data.positive
    alarm = np.where(np.arange(classes) == usual, -1.0, 1 / (classes - 1))
    return WindowPooling(alarm) if data.ordered else WindowPooling(alarm, 1.0, _LENGTH_PENALTY)


# The number of directions in which annotators can differ.
RANK = 8
_LOGITS_AT_ONCE = 2**18


@dataclass(frozen=True)
class Jurors:
    """One question's annotators. Logits are `scale * shared + bias + weights @ directions`."""

    # A row for each annotator: their bias for each class, then their weights.
    table: Floats
    scale: float
    # This maps the reader's classes, which are every question's, to this question's.
    columns: Floats
    pooling: WindowPooling
    # For each value of an attribute, how it shifts each class's logit.
    effects: Floats | None = None
    # Which values each annotator has. It is known in training, and never saved.
    members: Floats | None = None

    def window_features(self, read: WindowFeatures) -> Floats:
        return read.values @ self.columns

    def features(self, read: WindowFeatures) -> Floats:
        """For each text, this question's shared logits and then its directions."""
        return self.pooling.pool(self.window_features(read), read.counts)

    def shares(self, features: Floats, panel: Panel) -> Floats:
        """The weighted mean of the members' probabilities, tilted by any profile, for each text."""
        texts, _, classes = features.shape
        rows = self.table[panel.members]
        weights = np.hstack([np.full((len(rows), 1), self.scale), rows[:, classes:]]).T
        shares = np.empty((texts, classes))
        step = max(_LOGITS_AT_ONCE // (len(rows) * classes), 1)
        for start in range(0, texts, step):
            # Classes by texts by members, so that the softmax sums over contiguous arrays.
            logits = features[start : start + step].transpose(2, 0, 1) @ weights
            logits = logits + rows[:, :classes].T[:, None, :]
            odds = np.exp(logits - logits.max(axis=0))
            shares[start : start + step] = np.einsum(
                "cna,na->nc", odds, panel.weights / odds.sum(axis=0)
            )
        if panel.profile and np.any(shift := self.shift(panel.profile)):
            shares *= np.exp(shift)
            shares /= shares.sum(axis=1, keepdims=True)
        return shares

    def shift(self, profile: tuple[int, ...]) -> Floats | float:
        return 0.0 if self.effects is None else self.effects[list(profile)].sum(axis=0)

    def personal_logits(self, features: Floats, annotators: Ints) -> tuple[Floats, Floats]:
        """For each vote, its annotator's bias and their mix of its text's directions.

        The annotator -1 is the mean of them all.
        """
        rows = np.vstack([self.table, self.table.mean(axis=0)])[annotators]
        bias, weights = np.split(rows, [features.shape[2]], axis=1)
        return bias, np.einsum("nf,nfc->nc", weights, features[:, 1:])

    def arrays(self) -> dict[str, Floats]:
        pooling = self.pooling
        return {
            "table": self.table,
            "scale": np.array([self.scale]),
            "columns": self.columns,
            "alarm": pooling.alarm,
            "pooling": np.array([pooling.sharpness, pooling.length_penalty]),
        } | ({} if self.effects is None else {"effects": self.effects})

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Floats], classes: int) -> "Jurors":
        """Format 1 has one question and no windows, and so only the first two."""
        pooling = WindowPooling(arrays.get("alarm", np.zeros(classes)), *arrays.get("pooling", ()))
        columns = arrays.get("columns", np.eye(classes))
        return cls(
            arrays["table"], float(arrays["scale"][0]), columns, pooling, arrays.get("effects")
        )
