"""The probe of a start's states, against known answers, and what it lets a few labels teach."""

import numpy as np
import pandas as pd
import pytest
from helpers import shares, votes
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import annobert
from annobert.core.model import predictor_of
from annobert.data.coded import Coded
from annobert.models.jury.fit.probing import Probed, best_spread, fit_probe, views_of
from annobert.models.jury.run.jurors import RANK

THINGS = {
    "cooking": ["soup", "pasta", "bread", "curry", "salad", "risotto", "omelette", "stew"],
    "cars": ["engine", "gearbox", "tyre", "clutch", "exhaust", "radiator", "brake", "sedan"],
}
FRAMES = ["Any tips on this {}?", "My {} is great.", "I bought a {} today.", "Look at the {}."]


def voted(random, logits):
    """Draws a vote for each item and annotator."""
    said = random.random(logits.shape) < expit(logits)
    rows = [(f"text {at}", f"p{who}", str(int(one))) for (at, who), one in np.ndenumerate(said)]
    return Coded(annobert.read(votes(*rows)))


def probed(states):
    return Probed(np.arange(len(states)), states, np.zeros((len(states), 2)))


def about(things):
    """Harmless texts, each with its subject."""
    pairs = [(subject, thing) for subject, own in THINGS.items() for thing in own[things]]
    rows = [(frame.format(thing), subject) for subject, thing in pairs for frame in FRAMES]
    return pd.DataFrame(rows, columns=["text", "subject"])


@pytest.mark.parametrize("seed", range(3))
def test_with_one_vote_a_text_it_is_logistic_regression(seed):
    random = np.random.default_rng(seed)
    states = random.normal(3, random.uniform(0.1, 5, 12), (200, 12))
    standard = (states - states.mean(axis=0)) / states.std(axis=0)
    data = voted(random, standard[:, :1] - 1)
    logits = fit_probe(probed(states), data, 0.2).logits(probed(states))
    # A constant column stands for the bias, which has a prior too.
    terms = np.column_stack([0.2 * standard, np.full(200, np.sqrt(2))])
    theirs = LogisticRegression(fit_intercept=False, tol=1e-8).fit(terms, data.vote_label)
    np.testing.assert_allclose(np.diff(logits)[:, 0], theirs.decision_function(terms), atol=0.01)


def test_it_adds_to_the_start_only_where_the_states_say_more():
    random = np.random.default_rng(0)
    states, known = random.normal(size=(400, 40)), 2 * random.normal(size=(400, 1))
    start = probed(states)._replace(logits=known * [-0.5, 0.5])
    assert best_spread(start, voted(random, known.repeat(3, axis=1))) <= 0.02
    assert best_spread(start, voted(random, (known + 2 * states[:, :1]).repeat(3, axis=1))) > 0.1


def test_plain_cases_do_not_choose_a_wide_prior_for_a_few_noisy_votes():
    random = np.random.default_rng(0)
    states, is_case = random.normal(size=(400, 40)), np.arange(400) >= 150
    states[is_case, 0] = random.choice([-4, 4], 250)
    data = voted(random, 3 * states[:, :1] * is_case[:, None])
    assert best_spread(probed(states), data, own=150) < best_spread(probed(states), data)


def test_it_finds_who_is_stricter_and_who_minds_a_subject():
    random = np.random.default_rng(0)
    states = random.normal(size=(300, 4 * RANK))
    states[:, 0] *= 3
    biases, slopes = np.array([1, -1, 0, 0]), np.array([0, 0, 0.4, -0.4])
    data = voted(random, biases + slopes * states[:, :1])
    views = views_of(states)
    rows = fit_probe(probed(states), data, 0.02, np.zeros((4, 2)), states @ views).rows
    assert np.corrcoef(rows[:, 1] - rows[:, 0], biases)[0, 1] > 0.95
    assert np.corrcoef(rows[:, -RANK:] @ views[0], slopes)[0, 1] > 0.95


@pytest.mark.parametrize("way", ["adapt", "train", "train apart"])
def test_a_few_labels_teach_a_subject_that_the_ready_model_has_no_question_on(
    way, tmp_path, monkeypatch
):
    taught, new = about(slice(5)), about(slice(5, None))
    labels = taught.assign(label=np.where(taught.pop("subject") == "cars", "yes", "no"))
    if way == "train apart":
        monkeypatch.setattr("annobert.models.jury.fit.objective._ITEMS_TO_LEARN_APART", 1)
    if way == "adapt":
        model = annobert.adapt(annobert.load("builtin:moderation-en"), labels)
    else:
        # At this rate the encoder stays as it is.
        model = annobert.train(labels, epochs=1, learning_rate=1e-9, folds=1)
    if way == "train apart":
        # Fine-tuning began without the probe, so only mixing that back in can have taught this.
        assert predictor_of(model).manifest.kept_share < 1
    model.save(tmp_path / "m")
    chances = shares(annobert.load(tmp_path / "m"), new["text"])[:, 1]
    assert roc_auc_score(new["subject"] == "cars", chances) > 0.99
