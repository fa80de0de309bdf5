"""The part of a jury that knows annotators. It is small, and needs only NumPy."""

from dataclasses import dataclass

import numpy as np

from annobert.arrays import Floats, Ints
from annobert.inference.contract import Panel

_LOGITS_AT_ONCE = 2**18


@dataclass(frozen=True)
class Jurors:
    """An annotator's logits are `scale * shared + bias + weights @ directions`.

    A row of `table` is an annotator's bias for each class, then their weights. `features` have,
    for each text, the shared logits and then the directions.
    """

    table: Floats
    scale: float

    def shares(self, features: Floats, panel: Panel) -> Floats:
        """The weighted mean of the members' probabilities, for each text."""
        texts, _, classes = features.shape
        rows = self.table[panel.members]
        weights = np.hstack([np.full((len(rows), 1), self.scale), rows[:, classes:]]).T
        shares = np.empty((texts, classes))
        step = max(_LOGITS_AT_ONCE // (len(rows) * classes), 1)
        for start in range(0, texts, step):
            # Classes by texts by members, so that the sums over classes run along whole arrays.
            logits = np.einsum(
                "nfc,fa->cna", features[start : start + step], weights, optimize=True
            )
            logits = np.ascontiguousarray(logits) + rows[:, :classes].T[:, None, :]
            odds = np.exp(logits - logits.max(axis=0))
            shares[start : start + step] = np.einsum(
                "cna,na->nc", odds, panel.weights / odds.sum(axis=0)
            )
        return shares

    def personal_logits(self, features: Floats, annotators: Ints) -> tuple[Floats, Floats]:
        """What each annotator adds for any text, and for the one beside them. -1 is their mean."""
        rows = np.vstack([self.table, self.table.mean(axis=0)])[annotators]
        bias, weights = np.split(rows, [features.shape[2]], axis=1)
        return bias, np.einsum("nf,nfc->nc", weights, features[:, 1:])
