"""The decision step: rules fitted on any held-out predictions, and the scores that they reach."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from annobert.arrays import Floats, Ints
from annobert.data.coded import Coded, joined
from annobert.decision import rules
from annobert.decision.rules import Rule
from annobert.decision.targets import Target
from annobert.stats import metrics


@dataclass(frozen=True)
class HeldOut:
    """One question's probabilities for items that were not trained on."""

    data: Coded
    on_items: Floats
    # For each vote, from a model that answers as people.
    on_votes: Floats | None = None


def pooled(parts: Sequence[HeldOut]) -> HeldOut:
    """Several folds' predictions as one."""
    on_votes = [part.on_votes for part in parts if part.on_votes is not None]
    return HeldOut(
        joined([part.data for part in parts]),
        np.concatenate([part.on_items for part in parts]),
        np.concatenate(on_votes) if on_votes else None,
    )


@dataclass(frozen=True)
class Decision:
    # The rule for the population or a group, and the rule for one annotator.
    rule: Rule
    vote_rule: Rule
    # The held-out items, by gold and then by the rule's label.
    table: Ints


def decide(held_out: HeldOut, target: Target | None = None, *, tuned: bool = True) -> Decision:
    """Without a `target`, a `tuned` rule is the one with the best macro-F1."""
    data = held_out.data
    gold, probabilities = data.gold[data.gold >= 0], held_out.on_items[data.gold >= 0]
    rule = vote_rule = _choose_rule(probabilities, gold, data.positive, target, tuned)
    if held_out.on_votes is not None and len(data.vote_label) and (data.vote_weight == 1).all():
        vote_rule = _choose_rule(held_out.on_votes, data.vote_label, data.positive, target, tuned)
    table = metrics.confusion(gold, rule.decide(probabilities, data.positive), len(data.classes))
    return Decision(rule, vote_rule, table)


def _choose_rule(
    probabilities: Floats, truth: Ints, positive: int | None, target: Target | None, tuned: bool
) -> Rule:
    rule = rules.best_macro_f1(probabilities, truth, positive) if tuned else Rule()
    if target is None or not (target.measure == "flag_share" or (truth == target.label).any()):
        return rule
    choose = {
        "precision": rules.at_precision,
        "recall": rules.at_recall,
        "flag_share": rules.at_flag_share,
    }[target.measure]
    threshold = choose(
        probabilities[:, target.label], truth == target.label, target.value
    ).threshold
    label = target.label if positive is None else None
    return Rule(threshold=threshold, target=label, weights=rule.weights)


def held_out_scores(questions: list[HeldOut], *, tuned: bool) -> dict[str, float]:
    """The means over the questions, by which epochs are compared."""
    each = [_scores(one, tuned) for one in questions if one.data.is_labelled.any()]
    return {name: float(np.nanmean([one[name] for one in each])) for name in each[0]}


def _scores(held_out: HeldOut, tuned: bool) -> dict[str, float]:
    data = held_out.data
    losses = metrics.cross_entropies(data.shares, held_out.on_items)[data.is_labelled]
    scores = {
        "macro_f1": float(metrics.macro_f1(decide(held_out, tuned=tuned).table)),
        "cross_entropy": float(losses.mean()),
    }
    if held_out.on_votes is not None:
        scores["vote_loss"] = scores["cross_entropy"]
        if len(data.vote_label):
            scores["vote_loss"] = metrics.log_loss(
                data.vote_label, held_out.on_votes, data.vote_weight
            )
    return scores
