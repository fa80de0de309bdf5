"""Choosing decision rules on the validation items, and scoring with them."""

from dataclasses import dataclass

from annobert.arrays import Floats, Ints
from annobert.data.coded import Coded
from annobert.decision import rules
from annobert.decision.rules import Rule
from annobert.inference.contract import Backend
from annobert.settings import Settings
from annobert.stats import metrics


@dataclass(frozen=True)
class Validation:
    rule: Rule
    vote_rule: Rule
    table: Ints
    scores: dict[str, float]


@dataclass(frozen=True)
class Outcome:
    backend: Backend
    validation: Validation
    best_epoch: int
    history: list[dict[str, float]]


def validate(
    data: Coded, settings: Settings, on_items: Floats, on_votes: Floats | None = None
) -> Validation:
    """From the probabilities for each validation item and, if it answers as people, each vote."""
    has_gold = data.gold >= 0
    gold, probabilities = data.gold[has_gold], on_items[has_gold]
    rule = vote_rule = choose_rule(probabilities, gold, data.positive, settings)
    table = metrics.confusion(gold, rule.decide(probabilities, data.positive), len(data.classes))
    scores = {
        "macro_f1": float(metrics.macro_f1(table)),
        "cross_entropy": float(metrics.cross_entropies(data.shares, on_items).mean()),
    }
    if on_votes is not None:
        vote_rule = choose_rule(on_votes, data.vote_label, data.positive, settings)
        scores["vote_loss"] = metrics.log_loss(data.vote_label, on_votes)
    return Validation(rule, vote_rule, table, scores)


def choose_rule(
    probabilities: Floats, truth: Ints, positive: int | None, settings: Settings
) -> Rule:
    if positive is not None and (truth == positive).any():
        scores, is_positive = probabilities[:, positive], truth == positive
        if settings.precision is not None:
            return rules.at_precision(scores, is_positive, settings.precision)
        if settings.recall is not None:
            return rules.at_recall(scores, is_positive, settings.recall)
    if settings.decision == "largest":
        return Rule()
    return rules.best_macro_f1(probabilities, truth, positive)
