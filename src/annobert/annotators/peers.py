"""Each vote beside the other votes on its item."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, stats

from annobert.data.coded import Coded, tally
from annobert.data.labels import scale_values
from annobert.errors import quoted
from annobert.stats import intervals, reading_evidence
from annobert.stats.metrics import ratio
from annobert.support.arrays import Bools, Floats, Ints

_WORDS = 300
_VOTES_ON_A_WORD = 10
# The chance, for one annotator, that some word stands out by luck.
_FALSE_ALARMS = 0.01


class TellingWord(NamedTuple):
    word: str = ""
    texts: int = 0
    # How much harsher than the others the annotator is on those texts.
    gap: float = 0.0


class Leaning(NamedTuple):
    """What harshness means for one question, in words."""

    name: str
    meaning: str
    less: str
    more: str


def leaning_in_words(data: Coded) -> Leaning:
    """Either end of a scale can be the abusive one, and so can the commonest class."""
    if data.positive is not None:
        meaning = f"how many more texts in 100 they call {quoted(data.classes[data.positive])}"
        return Leaning("Strictness", meaning, "Milder", "stricter")
    if data.ordered:
        meaning = "how much higher they rate, in hundredths of the scale,"
        return Leaning("Rates higher", meaning, "Rates lower", "higher")
    commonest = quoted(data.classes[severities(data).argmin()])
    meaning = f"how many more texts in 100 they give any label but the commonest, {commonest},"
    return Leaning("Rarer labels", meaning, "Fewer rarer labels", "more")


def severities(data: Coded) -> Floats:
    """From 0 to 1 for each class: positive, or how high on the scale, or not the commonest."""
    if data.positive is not None:
        return np.eye(len(data.classes))[data.positive]
    if data.ordered:
        values = np.array(scale_values(data.classes))
        return (values - values.min()) / np.ptp(values)
    return 1 - np.eye(len(data.classes))[data.counts.sum(axis=0).argmax()]


def leaning_directions(data: Coded) -> Floats:
    """The ways in which logits can lean: one for two classes or a scale, or else one a class."""
    if data.positive is None and not data.ordered:
        return np.eye(len(data.classes))
    severity = severities(data)
    return (severity - severity.mean())[None] * len(data.classes) / 2


class Peers:
    """The votes that can be compared. Nobody is compared with the annotators `set_aside`.

    With `expected`, every vote is compared with those probabilities, in place of other votes.
    """

    def __init__(
        self, data: Coded, set_aside: Bools | None = None, expected: Floats | None = None
    ) -> None:
        self.by_model, self.set_aside = expected is not None, set_aside
        self.data, self._owners = data, len(data.annotators)
        counts = np.ones(len(data.vote_item), dtype=bool)
        if set_aside is not None:
            counts = ~set_aside[data.vote_annotator]
        totals = tally(data.vote_item[counts], data.vote_label[counts], data.counts.shape)
        is_compared = totals.sum(axis=1)[data.vote_item] > counts
        is_compared |= self.by_model
        self.item, self.annotator, self.label = (
            values[is_compared] for values in (data.vote_item, data.vote_annotator, data.vote_label)
        )
        self._others = totals[self.item].astype(float)
        self._others[np.arange(len(self.item)), self.label] -= counts[is_compared]
        self._others = self._others if expected is None else expected
        self._prior = (totals.sum(axis=0) + 0.5) / (totals.sum() + 0.5 * len(data.classes))
        self.compared = np.bincount(self.annotator, minlength=self._owners)

        shares, severity = self._others / self._others.sum(axis=1)[:, None], severities(data)
        self.agreement = self.mean(shares[np.arange(len(self.item)), self.label])
        # How much harsher each vote is than the others on its item.
        self.excess = severity[self.label] - shares @ severity
        self.harshness, self.harshness_error = intervals.mean_differences(
            self.annotator, self.excess, self._owners
        )
        self.vote_spread = float(np.sqrt(np.cov(severity, aweights=self._prior, ddof=0)))

    def mean(self, values: Floats) -> Floats:
        return ratio(np.bincount(self.annotator, values, self._owners), self.compared)

    def by_item(self, values: Floats) -> sparse.csr_array:
        shape = (self._owners, len(self.data.texts))
        return sparse.csr_array((values, (self.annotator, self.item)), shape)

    @cached_property
    def votes_of(self) -> dict[int, Ints]:
        """For each annotator who has any, the places of their votes here."""
        return pd.Series(self.annotator).groupby(self.annotator).indices

    @cached_property
    def leanings(self) -> tuple[Floats, Floats, Floats]:
        """Annotators' gaps from the others, their errors, and the votes' standard deviations.

        Unordered classes have a column each. Otherwise the one column is harshness.
        """
        if self.data.positive is not None or self.data.ordered:
            spread = np.array([self.vote_spread])
            return self.harshness[:, None], self.harshness_error[:, None], spread
        totals = self._others.sum(axis=1)
        by_class = [
            intervals.mean_differences(
                self.annotator, (self.label == one) - others / totals, self._owners
            )
            for one, others in enumerate(self._others.T)
        ]
        gaps, errors = np.transpose(by_class, (1, 2, 0))
        return gaps, errors, np.sqrt(self._prior * (1 - self._prior))

    @cached_property
    def expected(self) -> Floats:
        if self.by_model:
            return self._others
        return reading_evidence.expected_votes(
            self._others, self.label, self._prior, ordered=self.data.ordered
        )

    def weigh_reading(self, votes: Ints) -> tuple[float, bool]:
        return reading_evidence.weigh_reading(self.expected[votes], self.label[votes], self._prior)

    def following(self, votes: Ints) -> float:
        """By how many standard errors these votes fit the others' better than if shuffled."""
        own, expected = np.eye(len(self._prior))[self.label[votes]], self.expected[votes]
        if self.data.ordered:
            own, expected = (one @ severities(self.data)[:, None] for one in (own, expected))
        own, expected = own - own.mean(axis=0), expected - expected.mean(axis=0)
        variance = ((own.T @ own) * (expected.T @ expected)).sum() / (len(votes) - 1)
        return float((own * expected).sum() / np.sqrt(max(variance, 0) + 1e-18))

    def telling_words(self) -> list[TellingWord]:
        """For each annotator, any word on whose texts they are harsher or milder than elsewhere."""
        from sklearn.feature_extraction.text import CountVectorizer

        vectorizer = CountVectorizer(binary=True, stop_words="english", max_features=_WORDS)
        try:
            has_word = sparse.csr_array(vectorizer.fit_transform(self.data.texts))
        except ValueError:  # The texts have no words.
            return [TellingWord()] * self._owners
        # Residuals, after regressing each annotator's votes on what the others' predict.
        severity = severities(self.data)
        own, predicted = (
            values - self.mean(values)[self.annotator]
            for values in (severity[self.label], self.expected @ severity)
        )
        following = np.nan_to_num(ratio(self.mean(own * predicted), self.mean(predicted**2)))
        rest = own - following[self.annotator] * predicted
        sizes, sums, squares, excess = (
            (self.by_item(values) @ has_word).toarray()
            for values in (rest**0, rest, rest**2, self.excess)
        )
        outside = self.compared[:, None] - sizes
        testable = np.minimum(sizes, outside) >= _VOTES_ON_A_WORD
        # A word that draws disputed texts has more varied votes, so take the larger variance.
        variance = np.maximum(squares, sizes * self.mean(rest**2)[:, None])
        within = ratio(outside, self.compared[:, None])
        z = np.where(testable, np.abs(ratio(sums, np.sqrt(variance * within + 0.25))), 0)
        bar = stats.norm.isf(_FALSE_ALARMS / 2 / np.maximum(testable.sum(axis=1), 1))
        residuals, gaps = ratio(sums, sizes * within), ratio(excess, sizes)
        z[~(np.abs(residuals) >= self.vote_spread / 2)] = 0
        # A word that predicts everyone's votes leaves a residual too. It tells of this annotator
        # only if their plain gap from the others on its texts points the same way.
        z[~(gaps * np.sign(residuals) >= self.vote_spread / 4)] = 0
        words = vectorizer.get_feature_names_out()
        return [
            TellingWord(str(words[word]), int(sizes[at, word]), float(gaps[at, word]))
            if z[at, word] > bar[at]
            else TellingWord()
            for at, word in enumerate(z.argmax(axis=1))
        ]
