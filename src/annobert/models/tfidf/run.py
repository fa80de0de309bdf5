"""TF-IDF with logistic regression: the figure that a neural model has to beat."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy import sparse
from scipy.special import softmax
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from annobert.core.contract import TextOnlyBackend
from annobert.core.manifest import Manifest
from annobert.data.coded import Coded
from annobert.settings import Hardware
from annobert.stats import metrics
from annobert.support.arrays import Floats, Ints
from annobert.support.files import WEIGHTS_FILE

_BUCKETS = 2**20
_VECTORIZERS = [
    HashingVectorizer(n_features=_BUCKETS, alternate_sign=False, norm=None, **kind)
    for kind in (
        {"ngram_range": (1, 2), "token_pattern": r"\w+|[^\w\s]"},
        {"ngram_range": (3, 5), "analyzer": "char_wb"},
    )
]
# A term can be recovered from its hash by trying candidates, so these never become terms.
_PRIVATE = re.compile(
    r"(?:https?://|www\.)\S+|(?<!\S)[^\s@]*+@\S+|(?<![\w.-])[\w-]++(?:\.[a-z]{2,}+)++(?:/\S*)?"
    r"|\+?\(?\d(?:[\s().-]{0,2}\d){4,}",
    re.IGNORECASE,
)
_STRENGTHS = (1, 4, 16)
_NEVER = -30.0


@dataclass(frozen=True)
class Tfidf:
    """`terms` are the buckets that training saw, each with an `idf` and a row of `weights`."""

    terms: Ints
    idf: Floats
    weights: Floats
    bias: Floats

    @classmethod
    def fit(cls, data: Coded, held_out: Coded) -> Self:
        """Fit to gold, with the penalty that does best on `held_out`."""
        counts = _counts([_PRIVATE.sub(" ", text) for text in data.texts])[data.gold >= 0]
        gold = data.gold[data.gold >= 0]
        terms, in_texts = np.unique(counts.indices, return_counts=True)
        is_kept = in_texts >= min(2, in_texts.max(initial=0))
        terms, idf = terms[is_kept], np.log((1 + len(gold)) / (1 + in_texts[is_kept])) + 1
        features = _features(counts, terms, idf)
        held_out_counts = _counts(held_out.texts)

        regression = LogisticRegression(warm_start=True, solver="newton-cg")
        candidates = []
        for strength in _STRENGTHS:
            regression.set_params(C=strength).fit(features, gold)
            weights = np.zeros((len(terms), len(data.classes)))
            bias = np.full(len(data.classes), _NEVER)
            bias[regression.classes_] = 0
            # Of two classes, scikit-learn keeps only the second's row.
            fitted = regression.classes_[-len(regression.coef_) :]
            weights[:, fitted], bias[fitted] = regression.coef_.T, regression.intercept_
            candidates.append(cls(terms, idf, weights, bias))
        losses = [
            metrics.cross_entropies(held_out.shares, one.of_counts(held_out_counts)).sum()
            for one in candidates
        ]
        return candidates[int(np.argmin(losses))]

    def probabilities(self, texts: Sequence[str]) -> Floats:
        return self.of_counts(_counts(texts)) if texts else np.empty((0, len(self.bias)))

    def of_counts(self, counts: sparse.csr_array) -> Floats:
        return softmax(_features(counts, self.terms, self.idf) @ self.weights + self.bias, axis=1)


def _counts(texts: Sequence[str]) -> sparse.csr_array:
    return sparse.csr_array(sparse.hstack([one.transform(texts) for one in _VECTORIZERS]))


def _features(counts: sparse.csr_array, terms: Ints, idf: Floats) -> sparse.csr_array:
    """Words and characters are each scaled to unit length, so that they count alike."""
    values = counts[:, terms]
    values.data = (1 + np.log(values.data)) * idf[values.indices]
    words = int(np.searchsorted(terms, _BUCKETS))
    blocks = [block for block in (values[:, :words], values[:, words:]) if block.shape[1]]
    return sparse.csr_array(sparse.hstack([normalize(block) for block in blocks]))


@dataclass(frozen=True)
class TfidfBackend(TextOnlyBackend):
    model: Tfidf

    def probabilities(self, texts: Sequence[str], contexts: Sequence[str]) -> Floats:
        return self.model.probabilities(texts)

    def write(self, folder: Path) -> None:
        arrays = {name: np.ascontiguousarray(array) for name, array in vars(self.model).items()}
        save_file(arrays, folder / WEIGHTS_FILE)


def load(folder: Path, manifest: Manifest, hardware: Hardware) -> TfidfBackend:
    return TfidfBackend(Tfidf(**load_file(folder / WEIGHTS_FILE)))
