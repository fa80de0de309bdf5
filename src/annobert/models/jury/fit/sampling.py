"""How often each item is read in training, and how much items and questions count."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.stats import entropy

from annobert.data.coded import Coded
from annobert.support.arrays import Bools, Floats, Ints

# A correction goes against what the model believes, so it is read this many more times an epoch.
_REREADINGS = 3
_CASES_FOR_AN_ITEM = 0.3
# These votes are added to each class, so that a question with almost no positives does not take
# over.
_PRIOR_VOTES = 10


class ItemSampler:
    """An item is easy if, on every question, all its votes and its gold are the commonest class.

    The items after the questions' own, up to `total`, are plain cases to rehearse.
    """

    def __init__(
        self, questions: Sequence[Coded], total: int, easy_share: float, seed: int
    ) -> None:
        is_easy = np.all([_is_easy(data) for data in questions], axis=0)
        is_corrected = np.any([data.is_corrected for data in questions], axis=0)
        is_easy &= ~is_corrected
        random, readings = np.random.default_rng(seed), ~is_easy * (1 + _REREADINGS * is_corrected)
        self._hard = np.repeat(np.arange(len(is_easy)), readings)
        self._easy = random.permutation(np.flatnonzero(is_easy))
        # There are never fewer easy items than hard ones, so that balanced data is read whole.
        wanted = max(math.ceil(easy_share * len(self._easy)), len(self._hard))
        self._easy_in_epoch = min(wanted, len(self._easy))
        self._cases = random.permutation(np.arange(len(is_easy), total))
        own = len(self._hard) + self._easy_in_epoch
        self._cases_in_epoch = min(math.ceil(_CASES_FOR_AN_ITEM * own), len(self._cases))
        # The subsampled items get the square root of their importance weight, and calibration
        # corrects the rest.
        easy_weight = math.sqrt(len(self._easy) / max(self._easy_in_epoch, 1))
        weights = np.append(np.where(is_easy, easy_weight, 1.0), np.ones(len(self._cases)))
        self.weights: Floats = weights / weights[self.items(0)].mean()

    def items(self, epoch: int) -> Ints:
        """All the hard items, and this epoch's slices of the easy ones and of the plain cases."""
        slices = (
            pool.take(np.arange(epoch * size, (epoch + 1) * size), mode="wrap")
            for pool, size in (
                (self._easy, self._easy_in_epoch),
                (self._cases, self._cases_in_epoch),
            )
        )
        return np.concatenate([self._hard, *slices])


def _is_easy(data: Coded) -> Bools:
    commonest = data.shares.sum(axis=0).argmax()
    return ((data.shares[:, commonest] == 1) & (data.gold == commonest)) | ~data.is_labelled


def question_weights(questions: Sequence[Coded]) -> Floats:
    """Questions weigh by the inverse of their entropy, or the encoder would neglect rare ones.

    Soft labels say something of every question on every text, and need no such help.
    """
    if any((data.vote_weight != 1).any() for data in questions):
        return np.full(len(questions), 1 / len(questions))
    weights = np.array([1 / entropy(data.counts.sum(axis=0) + _PRIOR_VOTES) for data in questions])
    return weights / weights.sum()
