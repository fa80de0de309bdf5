"""How often each item is read in training, and how much items and questions count."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.stats import entropy

from annobert.arrays import Bools, Floats, Ints
from annobert.data.coded import Coded

# A correction goes against what the model believes, so it is read this many more times an epoch.
_REHEARSALS = 3
# Votes added to each class, so that a question with almost no positives does not take over.
_PRIOR_VOTES = 10


class EasyItemSampler:
    """An item is easy if, on every question, all its votes and its gold are the commonest class."""

    def __init__(self, questions: Sequence[Coded], easy_share: float, seed: int) -> None:
        is_easy = np.all([_is_easy(data) for data in questions], axis=0)
        is_corrected = np.any([data.is_corrected for data in questions], axis=0)
        is_easy &= ~is_corrected
        self._hard = np.repeat(np.arange(len(is_easy)), ~is_easy * (1 + _REHEARSALS * is_corrected))
        self._easy = np.random.default_rng(seed).permutation(np.flatnonzero(is_easy))
        # Never fewer than the hard items, so that balanced data is read whole.
        wanted = max(math.ceil(easy_share * len(self._easy)), len(self._hard))
        self._easy_in_epoch = min(wanted, len(self._easy))
        # Square-root importance weight for the subsampled items. Calibration corrects the rest.
        easy_weight = math.sqrt(len(self._easy) / max(self._easy_in_epoch, 1))
        weights = np.where(is_easy, easy_weight, 1.0)
        self.weights: Floats = weights / weights[self.items(0)].mean()

    def items(self, epoch: int) -> Ints:
        """All hard items, plus this epoch's slice of the easy ones."""
        turn = np.arange(epoch * self._easy_in_epoch, (epoch + 1) * self._easy_in_epoch)
        return np.concatenate([self._hard, self._easy.take(turn, mode="wrap")])


def _is_easy(data: Coded) -> Bools:
    commonest = data.shares.sum(axis=0).argmax()
    return ((data.shares[:, commonest] == 1) & (data.gold == commonest)) | ~data.is_labelled


def question_weights(questions: Sequence[Coded]) -> Floats:
    """By the inverse of each question's entropy, or the encoder would neglect the rare ones.

    Soft labels say something of every question on every text, and need no such help.
    """
    if any((data.vote_weight != 1).any() for data in questions):
        return np.full(len(questions), 1 / len(questions))
    weights = np.array([1 / entropy(data.counts.sum(axis=0) + _PRIOR_VOTES) for data in questions])
    return weights / weights.sum()
