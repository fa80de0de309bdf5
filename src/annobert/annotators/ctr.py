"""Collaborative Topic Regression (Wang and Blei, KDD 2011), with annotators as its users.

With topics beta, proportions theta, item vectors v and annotator vectors u, it maximises

    - PRIOR/2 sum |u_i|^2 - PRIOR/2 sum |v_j - theta_j|^2 - sum c_ij/2 (r_ij - u_i . v_j)^2
    + sum_jn log(theta_j . beta[:, w_jn]) + SMOOTHING sum log beta

by coordinate ascent, where c_ij is 1 for a vote and ABSENT elsewhere. With several ratings for a
vote (one for each class), an annotator has a vector for each.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from annobert.support.arrays import Floats, Ints

PRIOR = 0.01
ABSENT = 0.01
SMOOTHING = 0.01
_VOCABULARY = 8000


def count_words(texts: Sequence[str]) -> tuple[sparse.csr_array, NDArray[np.object_]]:
    """Counts of the commonest words and of signs outside ASCII, such as emoji, and their names."""
    vectorizer = CountVectorizer(
        token_pattern=r"\w\w+|[^\x00-\x7f\s]", stop_words="english", max_features=_VOCABULARY
    )
    try:
        counts = sparse.csr_array(vectorizer.fit_transform(texts), dtype=float)
    except ValueError:  # With no words at all, the votes alone decide.
        return sparse.csr_array((len(texts), 1)), np.array([""], dtype=object)
    return counts, vectorizer.get_feature_names_out()


class CTR:
    """`ratings` has a row for each vote. Nothing here is dense in items by annotators."""

    def __init__(
        self,
        counts: sparse.csr_array,
        vote_item: Ints,
        vote_annotator: Ints,
        ratings: Floats,
        *,
        topics: int,
        seed: int,
    ) -> None:
        self.counts = counts
        self.vote_item, self.vote_annotator, self.ratings = vote_item, vote_annotator, ratings
        shape = (vote_annotator.max() + 1, counts.shape[0])
        pairs = (vote_annotator, vote_item)
        self._voted = sparse.csr_array((np.ones(len(vote_item)), pairs), shape=shape)
        self._rated = [sparse.csr_array((rating, pairs), shape=shape) for rating in ratings.T]
        for rated in self._rated:
            rated.eliminate_zeros()
        self._words_in_item = np.diff(counts.indptr)
        self._panel_of_item, self._panels = _distinct_rows(self._voted.T.tocsr())

        random = np.random.default_rng(seed)
        self.theta: Floats = random.dirichlet(np.ones(topics), size=counts.shape[0])
        self.beta = random.dirichlet(np.ones(counts.shape[1]), size=topics)
        self.v = self.theta.copy()
        self.u = np.zeros((shape[0], ratings.shape[1], topics))

    def step(self) -> None:
        self._update_annotators()
        self._update_items()
        self._update_topics()

    def _update_annotators(self) -> None:
        outer = np.einsum("jk,jl->jkl", self.v, self.v)
        targets = np.stack([rated @ self.v for rated in self._rated], axis=2)
        self.u = np.linalg.solve(_precisions(self._voted, outer), targets).transpose(0, 2, 1)

    def _update_items(self) -> None:
        outer = np.einsum("ick,icl->ikl", self.u, self.u)
        targets = PRIOR * self.theta
        for column, rated in enumerate(self._rated):
            targets += rated.T @ self.u[:, column]
        # Items with the same annotators share their matrix, so it is inverted once.
        inverses = np.linalg.inv(_precisions(self._panels, outer))
        self.v = np.einsum("jkl,jl->jk", inverses.take(self._panel_of_item, axis=0), targets)

    def _word_probabilities(self) -> Floats:
        theta = np.repeat(self.theta, self._words_in_item, axis=0)
        beta = np.ascontiguousarray(self.beta.T).take(self.counts.indices, axis=0)
        return np.einsum("nk,nk->n", theta, beta)

    def _update_topics(self) -> None:
        """One EM step: share each word among the topics, then refit theta and beta to that."""
        ratios = self.counts.data / self._word_probabilities()
        weights = sparse.csr_array(
            (ratios, self.counts.indices, self.counts.indptr), shape=self.counts.shape
        )
        item_topics = self.theta * (weights @ self.beta.T)
        topic_words = self.beta * (weights.T @ self.theta).T + SMOOTHING
        self.theta = best_proportions(item_topics, self.v)
        self.beta = topic_words / topic_words.sum(axis=1, keepdims=True)

    def objective(self) -> float:
        fitted = np.einsum("nck,nk->nc", self.u[self.vote_annotator], self.v[self.vote_item])
        all_fitted_squared = np.sum(np.einsum("ick,icl->kl", self.u, self.u) * (self.v.T @ self.v))
        error = np.sum((self.ratings - fitted) ** 2) + ABSENT * (
            all_fitted_squared - np.sum(fitted**2)
        )
        size = np.sum(self.u**2) + np.sum((self.v - self.theta) ** 2)
        words = self.counts.data @ np.log(self._word_probabilities())
        return float(words + SMOOTHING * np.log(self.beta).sum() - PRIOR * size / 2 - error / 2)


def _precisions(voted: sparse.csr_array, outer: Floats) -> Floats:
    """For each row of `voted`: PRIOR I, plus every outer product weighted by its confidence."""
    size = outer.shape[1]
    own = (voted @ outer.reshape(len(outer), -1)).reshape(-1, size, size)
    return (1 - ABSENT) * own + (ABSENT * outer.sum(axis=0) + PRIOR * np.eye(size))


def _distinct_rows(matrix: sparse.csr_array) -> tuple[Ints, sparse.csr_array]:
    seen: dict[bytes, int] = {}
    rows = np.split(matrix.indices, matrix.indptr[1:-1])
    kinds = np.array([seen.setdefault(row.tobytes(), len(seen)) for row in rows])
    return kinds, matrix[np.unique(kinds, return_index=True)[1]]


def best_proportions(n: Floats, v: Floats) -> Floats:
    """For each row, the point on the simplex that maximises n . log(t) - PRIOR/2 |v - t|^2.

    Given the multiplier of the constraint, each coordinate solves a quadratic. Their sum is
    convex and falling in the multiplier, so Newton's method rises to it from a lower bound.
    """
    n, v = np.ascontiguousarray(n.T), np.ascontiguousarray(v.T)
    multiplier = n.sum(axis=0) + PRIOR * (v.min(axis=0) - 1)
    for _ in range(100):
        slope = multiplier - PRIOR * v
        root = np.maximum(np.sqrt(slope**2 + 4 * PRIOR * n), 1e-300)
        # These are two forms of one root, each free of cancellation on its own side.
        span = root + np.abs(slope)
        theta = np.where(slope > 0, 2 * n / span, span / (2 * PRIOR))
        excess = theta.sum(axis=0) - 1
        if np.abs(excess).max() < 1e-10:
            break
        multiplier += excess / (theta / root).sum(axis=0)
    return np.ascontiguousarray((theta / theta.sum(axis=0)).T)
