"""The features of a text's windows: what gives them, and how they become the text's own."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from annobert.arrays import Floats, Ints
from annobert.data.coded import Coded
from annobert.encoders.tokens import InputBuilder, Tokens

# Until held-out long texts say otherwise.
_LENGTH_PENALTY = 0.25


class WindowFeatures(NamedTuple):
    """What a reader gives. Each text's windows are consecutive, and a short text has one."""

    # Windows, by the shared logits and then the directions, by every question's classes.
    values: Floats
    counts: Ints

    @classmethod
    def joined(cls, parts: "Sequence[WindowFeatures]") -> "WindowFeatures":
        return cls(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


class Reader(Protocol):
    @property
    def inputs(self) -> InputBuilder: ...

    def run(self, windows: Sequence[Tokens]) -> Floats:
        """For each window, the shared logits and then the directions."""
        ...

    def write(self, folder: Path) -> None: ...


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

    def pool(self, features: Floats, counts: Ints) -> Floats:
        if len(features) == len(counts):
            return features
        starts, scores = counts.cumsum() - counts, self.sharpness * self.scores(features)
        weights = np.exp(scores - np.maximum.reduceat(scores, starts).repeat(counts))
        weights /= np.add.reduceat(weights, starts).repeat(counts)
        pooled = np.add.reduceat(weights[:, None, None] * features, starts)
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
