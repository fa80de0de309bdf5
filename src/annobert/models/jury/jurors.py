"""The part of a jury that knows annotators. It is small, and needs only NumPy."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from annobert.arrays import Floats, Ints
from annobert.inference.contract import Panel
from annobert.models.jury.windows import WindowFeatures, WindowPooling

# The number of directions in which annotators can differ.
RANK = 8
_LOGITS_AT_ONCE = 2**18


@dataclass(frozen=True)
class Jurors:
    """One question's annotators. Logits are `scale * shared + bias + weights @ directions`."""

    # A row for each annotator: their bias for each class, then their weights.
    table: Floats
    scale: float
    # Maps the reader's classes, which are every question's, to this question's.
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
