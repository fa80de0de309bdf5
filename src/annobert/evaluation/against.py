"""Whether a new model is better than an old one, on items that neither trained on."""

from collections.abc import Mapping

import numpy as np

from annobert import console
from annobert.arrays import Ints
from annobert.data.coded import Coded
from annobert.data.dataset import Dataset, each_question
from annobert.data.labels import label_key
from annobert.errors import AnnoBERTError, listed, quoted
from annobert.evaluation.predictions import choose_items, was_trained_on
from annobert.evaluation.scores import Scores
from annobert.inference.conforming import conformed, shared_questions
from annobert.inference.predictor import Predictor
from annobert.stats.comparison import BETTER, UNCLEAR, WORSE, Answered, paired_scores

_CHANGES_LISTED = 200


def compare_models(new: Predictor, old: Predictor, data: Dataset, split: str) -> dict[str, Scores]:
    """By question, for those that both answer. `data` is in the new model's questions and
    classes.
    """
    shared = shared_questions(old, data)
    if not shared:
        raise AnnoBERTError(
            f"The two models share no question: {listed(new.names)} against {listed(old.names)}."
        )
    old, results = old.remembering(), {}
    for name, own in shared.items():
        is_seen = was_trained_on(new, own) | was_trained_on(old, own)
        # With no splits, everything that is new to both is fair.
        is_wanted = choose_items(
            own, is_seen, "all" if split == "auto" and not own.has_splits else split
        )[0]
        fair = own.subset(is_wanted & ~is_seen & own.items["gold"].notna())
        if fair.items.empty:
            raise AnnoBERTError(
                "One model or the other has trained on every one of these items, so they cannot "
                "be compared fairly. Give newer decisions, or hold the latest weeks out of "
                "training."
            )
        results[own.question] = _compare(new.only(own.question), old.only(name), fair, len(shared))
        results[own.question]["left_out_items"] = (is_wanted & is_seen).sum()
    if others := [one.question for one in each_question(data) if one.question not in results]:
        console.note(f"The other model does not answer {listed(others)}.")
    return results


def overall_verdict(comparisons: Mapping[str, Scores]) -> str:
    """Worse on any question is worse."""
    verdicts = {one["verdict"] for one in comparisons.values()}
    return next((verdict for verdict in (WORSE, BETTER) if verdict in verdicts), UNCLEAR)


def _compare(new: Predictor, old: Predictor, data: Dataset, questions: int) -> Scores:
    coded = Coded(data)
    ours, theirs = _answers(new, data), _answers(old, data)
    verdict, differences = paired_scores(coded.gold, ours, theirs, coded.positive, questions)
    changed = np.flatnonzero(ours.decided != theirs.decided)
    moved = np.abs(ours.probabilities - theirs.probabilities).max(axis=1)
    is_fixed, is_broken = (one.decided[changed] == coded.gold[changed] for one in (ours, theirs))
    return {
        "verdict": verdict,
        "items": len(coded.texts),
        "scores": differences,
        "changed_items": len(changed),
        "fixed_items": is_fixed.sum(),
        "broken_items": is_broken.sum(),
        "changed": [
            {
                "item": data.items["item"][at],
                "text": coded.texts[at],
                "gold": data.classes[coded.gold[at]],
                "old": data.classes[theirs.decided[at]],
                "new": data.classes[ours.decided[at]],
            }
            for at in changed[np.lexsort((-moved[changed], ~is_broken))][:_CHANGES_LISTED]
        ],
    }


def _answers(predictor: Predictor, data: Dataset) -> Answered:
    """In the order of the data's classes, whatever the model calls them."""
    question = predictor.question
    own = conformed(predictor, data)[1]
    coded = Coded(own)
    (probabilities,) = predictor.ask(coded.texts, coded.contexts, predictor.panels())
    decided: Ints = question.rule.decide(probabilities, question.positive_index)
    theirs, ours = (list(map(label_key, one.classes)) for one in (question, data))
    if sorted(theirs) == sorted(ours):
        order = [theirs.index(name) for name in ours]
    elif question.positive_index is not None and data.positive is not None:
        is_alike = question.positive_index == data.classes.index(data.positive)
        order = [0, 1] if is_alike else [1, 0]
    else:
        raise AnnoBERTError(
            f"The models have different classes for {quoted(data.question)}: "
            f"{listed(data.classes)} against {listed(question.classes)}."
        )
    return Answered(probabilities[:, order], np.argsort(order)[decided])
