"""Metrics, decision rules, intervals and CTR."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse, stats
from sklearn.metrics import f1_score

import annobert
from annobert.annotators import ctr
from annobert.core.thresholds import (
    CONFIDENCE,
    at_flag_share,
    at_precision,
    at_recall,
    precision_bound,
)
from annobert.stats import intervals, metrics
from annobert.stats.comparison import paired_difference

seeds = st.integers(0, 10**6).map(np.random.default_rng)


@given(seeds, st.integers(2, 5), st.integers(1, 30))
def test_macro_f1_is_scikit_learns(random, classes, size):
    truth, predicted = random.integers(classes, size=(2, size))
    ours = metrics.macro_f1(metrics.confusion(truth, predicted, classes))
    assert ours == pytest.approx(f1_score(truth, predicted, average="macro"))


@given(seeds, st.floats(0.05, 1))
def test_a_threshold_gives_the_recall_or_share_asked_for_and_a_true_bound(random, wanted):
    scores = np.append(random.uniform(0.01, 0.9, 40).round(2), 0.99)
    is_positive = np.append(random.random(40) < scores[:-1], True)
    flagged = scores >= at_recall(scores, is_positive, wanted).threshold
    assert flagged[is_positive].mean() >= wanted
    flagged = scores >= at_precision(scores, is_positive, wanted).threshold
    bound = precision_bound((flagged & is_positive).sum(), flagged.sum())
    exact = stats.binomtest((flagged & is_positive).sum(), flagged.sum(), alternative="greater")
    assert bound == pytest.approx(exact.proportion_ci(CONFIDENCE).low, abs=1e-6)
    flagged = scores >= at_flag_share(scores, is_positive, wanted).threshold
    assert wanted - 0.15 < flagged.mean() <= wanted + 1e-9


@given(st.integers(1, 500), st.floats(0, 1))
def test_wilsons_interval_is_scipys(size, share):
    hits = round(size * share)
    ours = np.ravel(intervals.wilson(np.array([hits / size]), np.array([size])))
    assert ours == pytest.approx(
        stats.binomtest(hits, size).proportion_ci(method="wilson"), abs=1e-4
    )


def test_precision_when_rare_follows_bayes():
    precision, low, high = metrics.precision_when_rare(np.array([[990, 10], [20, 80]]), 1, 0.01)
    assert low < precision == pytest.approx(0.008 / (0.008 + 0.0099)) and precision < high


def test_a_paired_interval_tells_a_gain_from_none():
    random = np.random.default_rng(0)
    gold = random.integers(2, size=400)
    good, poor = (gold ^ (random.random((3, 400)) < slips) for slips in (0.1, 0.3))
    assert paired_difference(gold, good, poor, 2)[1][0] > 0.1
    assert paired_difference(gold, good, good, 2) == (0, [0, 0])


def small_ctr(random, ratings=1):
    item, annotator = np.nonzero((random.random((9, 4)) < 0.5) | np.eye(9, 4, dtype=bool))
    counts = sparse.csr_array(random.poisson(0.6, (9, 7)).astype(float))
    rated = random.integers(2, size=(len(item), ratings)).astype(float)
    return ctr.CTR(counts, item, annotator, rated, topics=3, seed=0)


@given(seeds, st.integers(1, 3))
def test_ctrs_objective_never_falls(random, ratings):
    model, values = small_ctr(random, ratings), []
    for _ in range(12):
        values.append(model.objective())
        model.step()
    assert np.diff(values).min() > -1e-8


def test_a_ctr_step_is_that_of_plain_loops():
    model = small_ctr(np.random.default_rng(0))
    theta, beta, v, counts = model.theta, model.beta, model.v, model.counts.toarray()
    c, r, ridge = np.full((4, 9), ctr.ABSENT), np.zeros((4, 9)), ctr.PRIOR * np.eye(3)
    c[model.vote_annotator, model.vote_item] = 1
    r[model.vote_annotator, model.vote_item] = model.ratings[:, 0]
    u = np.array([np.linalg.solve(v.T * c[i] @ v + ridge, v.T * c[i] @ r[i]) for i in range(4)])
    v = [
        np.linalg.solve(u.T * c[:, j] @ u + ridge, u.T * c[:, j] @ r[:, j] + ctr.PRIOR * theta[j])
        for j in range(9)
    ]
    in_item, in_topic = np.zeros((9, 3)), np.full((3, 7), ctr.SMOOTHING)
    for j, word in zip(*np.nonzero(counts), strict=True):
        share = counts[j, word] * theta[j] * beta[:, word] / (theta[j] @ beta[:, word])
        in_item[j] += share
        in_topic[:, word] += share

    def proportions(j):
        return optimize.minimize(
            lambda t: ctr.PRIOR / 2 * np.sum((v[j] - t) ** 2) - in_item[j] @ np.log(t),
            np.full(3, 1 / 3),
            bounds=[(1e-9, 1)] * 3,
            constraints={"type": "eq", "fun": lambda t: t.sum() - 1},
            tol=1e-13,
        ).x

    model.step()
    np.testing.assert_allclose(model.u[:, 0], u, atol=1e-9)
    np.testing.assert_allclose(model.v, v, atol=1e-9)
    np.testing.assert_allclose(model.beta, in_topic / in_topic.sum(axis=1)[:, None], atol=1e-9)
    np.testing.assert_allclose(model.theta, [proportions(j) for j in range(9)], atol=1e-4)


@pytest.mark.parametrize("method", ["ctr", "history", "learnt"])
def test_embeddings_never_see_the_test_items(sample, method):
    training = sample.subset(sample.items["split"] == "train")
    whole, part = (annobert.embed(data, method, iterations=5) for data in (sample, training))
    assert list(whole.index) == sample.annotators
    pd.testing.assert_frame_equal(whole, part)
