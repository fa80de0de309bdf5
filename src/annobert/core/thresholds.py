"""Decision rules, from probabilities to a class, and choosing them on held-out predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy  # Loads scipy.special on first use, which predicting does not need.
from pydantic import BaseModel, ConfigDict, Field

from annobert.data.coded import Coded, joined
from annobert.stats import metrics
from annobert.support.arrays import Bools, Floats, Ints

# F1 is smoothed over this many logits, since with few positives its exact peak is mostly luck.
_SMOOTHING = 0.3
_BINS = 400
CONFIDENCE = 0.9
# Where a precision cannot be supported, simulation favours keeping this share of the top flags.
_CAUTION = 0.3


class Rule(BaseModel):
    """A threshold on one class, or else the largest probability times its weight."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    threshold: float | None = Field(default=None, ge=0, le=1)
    # Of several classes, the one that the threshold is on. Of two, it is the positive one.
    target: int | None = Field(default=None, ge=0)
    weights: tuple[float, ...] | None = None

    def decide(self, probabilities: Floats, positive: int | None) -> Ints:
        if self.threshold is not None and positive is not None:
            return np.where(probabilities[:, positive] >= self.threshold, positive, 1 - positive)
        weighted = probabilities * np.array(self.weights or 1.0)
        if self.threshold is not None and self.target is not None:
            is_reached = probabilities[:, self.target] >= self.threshold
            weighted[:, self.target] = np.where(is_reached, np.inf, -np.inf)
        return weighted.argmax(axis=1)


class Target(NamedTuple):
    # "precision", "recall" or "flag_share".
    measure: str
    value: float
    label: int


def best_macro_f1(probabilities: Floats, truth: Ints, positive: int | None) -> Rule:
    if len(np.unique(truth)) < 2:
        return Rule()
    if positive is not None:
        return Rule(threshold=_smoothed_peak(probabilities[:, positive], truth == positive))
    # Logit adjustment: divide by the class frequencies, raised to one tuned power.
    classes = probabilities.shape[1]
    frequency = (np.bincount(truth, minlength=classes) + 1) / (len(truth) + classes)
    rules = [Rule(weights=tuple(frequency**-power)) for power in np.linspace(0, 1, 11)]
    tables = [metrics.confusion(truth, rule.decide(probabilities, None), classes) for rule in rules]
    return rules[int(metrics.macro_f1(np.stack(tables)).argmax())]


def _smoothed_peak(scores: Floats, is_positive: Bools) -> float:
    logits = scipy.special.logit(np.clip(scores.astype(float), 1e-9, 1 - 1e-9))
    width = max(min(_SMOOTHING, logits.std() / 5), 1e-6)
    edges = np.linspace(logits.min() - width, logits.max() + width, _BINS + 1)
    centres = (edges[1:] + edges[:-1]) / 2
    counts = np.stack([np.histogram(logits[is_positive == c], edges)[0] for c in (False, True)])
    flagged = scipy.special.expit((centres[None, :] - centres[:, None]) / width) @ counts.T
    tables = np.stack([counts.sum(axis=1) - flagged, flagged], axis=-1)
    return float(scipy.special.expit(centres[metrics.macro_f1(tables).argmax()]))


def at_recall(scores: Floats, is_positive: Bools, recall: float) -> Rule:
    """The highest threshold that catches this share of the positives."""
    thresholds, caught, _ = _operating_points(scores, is_positive)
    return Rule(threshold=thresholds[np.argmax(caught / caught[-1] >= recall)])


def at_precision(scores: Floats, is_positive: Bools, precision: float) -> Rule:
    """The threshold that catches most, of those whose precision is surely high enough.

    The precision seen at the best threshold flatters it, so its lower confidence bound counts.
    Where no bound is high enough, it errs on the high side of the threshold with the best one.
    """
    thresholds, caught, flagged = _operating_points(scores, is_positive)
    bounds = precision_bound(caught, flagged)
    if (bounds >= precision).any():
        return Rule(threshold=thresholds[np.argmax(caught * (bounds >= precision))])
    surest = int(bounds.argmax())
    cautious = np.searchsorted(flagged, _CAUTION * flagged[surest])
    return Rule(threshold=thresholds[min(cautious, surest)])


def precision_bound(caught: Ints, flagged: Ints) -> Floats:
    """Clopper and Pearson's one-sided lower bound."""
    bounds = scipy.special.betaincinv(np.maximum(caught, 1), flagged - caught + 1, 1 - CONFIDENCE)
    return np.where(caught > 0, bounds, 0.0)


def at_flag_share(scores: Floats, is_positive: Bools, share: float) -> Rule:
    """The lowest threshold that flags no more than this share of the texts."""
    thresholds, _, flagged = _operating_points(scores, is_positive)
    within = np.searchsorted(flagged, share * len(scores) + 1e-9, side="right")
    return Rule(threshold=thresholds[within - 1] if within else (scores.max() + 1) / 2)


def _operating_points(scores: Floats, is_positive: Bools) -> tuple[list[float], Ints, Ints]:
    """Thresholds in falling order, each midway between two scores so that rounding is safe."""
    distinct, where = np.unique(-scores.astype(float), return_inverse=True)
    thresholds = -(distinct + np.append(distinct[1:], 0)) / 2
    caught = np.bincount(where[is_positive], minlength=len(distinct)).cumsum()
    return thresholds.tolist(), caught, np.bincount(where).cumsum()


@dataclass(frozen=True)
class HeldOut:
    """One question's probabilities for items that were not trained on."""

    data: Coded
    on_items: Floats
    # A model that answers as people also gives a row for each vote.
    on_votes: Floats | None = None


def pooled(parts: Sequence[HeldOut]) -> HeldOut:
    """Join several folds' predictions."""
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
    # This is the held-out confusion matrix, by gold and then by the rule's label.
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
    rule = best_macro_f1(probabilities, truth, positive) if tuned else Rule()
    if target is None or not (target.measure == "flag_share" or (truth == target.label).any()):
        return rule
    choose = {
        "precision": at_precision,
        "recall": at_recall,
        "flag_share": at_flag_share,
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


class Trial(BaseModel):
    """Cross-entropy on held-out items, beside that of giving every text their usual shares."""

    model_config = ConfigDict(frozen=True)

    items: int
    loss: float
    baseline: float
    # Whether the loss is lower with 95% confidence, by a one-sided paired test.
    is_better: bool


def tried(held_out: HeldOut) -> Trial | None:
    """None where the held-out items cannot test the question, since they have one class or none."""
    is_labelled = held_out.data.is_labelled
    shares = held_out.data.shares[is_labelled]
    if len(shares) < 2 or np.count_nonzero(shares.sum(axis=0)) < 2:
        return None
    losses = metrics.cross_entropies(shares, held_out.on_items[is_labelled])
    usual = metrics.cross_entropies(shares, np.tile(shares.mean(axis=0), (len(shares), 1)))
    gains = usual - losses
    is_better = gains.mean() > 1.645 * gains.std(ddof=1) / np.sqrt(len(gains))
    return Trial(items=len(gains), loss=losses.mean(), baseline=usual.mean(), is_better=is_better)
