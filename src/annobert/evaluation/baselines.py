"""What simple methods score on the same items, fitted on the same training split."""

import numpy as np

from annobert.core.thresholds import best_macro_f1
from annobert.data.coded import Coded, tally
from annobert.data.dataset import Dataset, positions
from annobert.data.splits import validation_items
from annobert.evaluation import scores
from annobert.evaluation.scores import Scores
from annobert.models.tfidf.run import Tfidf
from annobert.support.arrays import Floats, Ints

# An annotator's base rate starts from this many votes cast as the population casts them.
_PRIOR_VOTES = 2


def score_baselines(known: Dataset, scored: Dataset) -> tuple[Scores, list[str]]:
    """Scores by baseline, and a note for any that cannot be fitted on the `known` items."""
    if known.items["gold"].isna().all():
        return {}, ["No baselines: they need training items besides those being scored."]
    everything = Coded(known)
    test = Coded(scored, everything.annotators)
    results = {"majority": _majority(everything, test)}
    notes = []

    held_out = (known.items["split"] == "dev").to_numpy()
    if not held_out.any() or held_out.all():
        gold = positions(known.items["gold"], known.classes)
        held_out = validation_items(everything.texts, gold, share=0.1, seed=0)
    training = Coded(known.subset(~held_out))
    if held_out.any() and len(np.unique(training.gold[training.gold >= 0])) > 1:
        results["tfidf"] = _tfidf(training, Coded(known.subset(held_out)), test)
    else:
        notes.append("No TF-IDF baseline: the training split has too few texts of each class.")
    if len(everything.vote_label) and len(test.vote_label):
        results["annotator_base_rate"] = _base_rate(everything, test)
    return results, notes


def _scored(test: Coded, predicted: Floats, decided: Ints) -> Scores:
    return {
        **scores.on_gold(scores.gold_table(test, decided), test.positive),
        **scores.on_shares(test, predicted),
        **scores.on_votes(test.vote_label, predicted[test.vote_item], decided[test.vote_item]),
    }


def _majority(known: Coded, test: Coded) -> Scores:
    commonest = np.bincount(known.gold[known.gold >= 0]).argmax()
    prior = (known.shares.sum(axis=0) + 0.5) / (len(known.texts) + 0.5 * len(known.classes))
    return _scored(test, np.tile(prior, (len(test.texts), 1)), np.full(len(test.texts), commonest))


def _tfidf(training: Coded, held_out: Coded, test: Coded) -> Scores:
    model = Tfidf.fit(training, held_out)
    has_gold = held_out.gold >= 0
    tuning = model.probabilities(held_out.texts)[has_gold]
    rule = best_macro_f1(tuning, held_out.gold[has_gold], test.positive)
    predicted = model.probabilities(test.texts)
    return _scored(test, predicted, rule.decide(predicted, test.positive))


def _base_rate(known: Coded, test: Coded) -> Scores:
    """Each vote from its annotator's habits alone, without reading the text."""
    # The last row has no votes, and serves the annotators who are new in the test items.
    shape = (len(known.annotators) + 1, len(known.classes))
    counts = tally(known.vote_annotator, known.vote_label, shape)
    prior = (counts.sum(axis=0) + 0.5) / (counts.sum() + 0.5 * shape[1])
    rates = (counts + _PRIOR_VOTES * prior) / (counts.sum(axis=1, keepdims=True) + _PRIOR_VOTES)
    rule = best_macro_f1(rates[known.vote_annotator], known.vote_label, known.positive)
    predicted = rates[test.vote_annotator]
    return scores.on_votes(test.vote_label, predicted, rule.decide(predicted, test.positive))
