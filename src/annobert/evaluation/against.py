"""Whether a new model is better than an old one, on items that neither trained on."""

from collections.abc import Iterable, Mapping

import numpy as np

from annobert.core.conforming import shared_questions
from annobert.core.predictor import Predictor
from annobert.core.served_names import TOXICITY, lost_since, served_names
from annobert.data.coded import Coded
from annobert.data.dataset import Dataset
from annobert.data.labels import label_key
from annobert.errors import AnnoBERTError, listed, quoted
from annobert.evaluation.gate import lost_plain_cases
from annobert.evaluation.predictions import choose_items, was_trained_on
from annobert.evaluation.scores import Scores
from annobert.stats.comparison import BETTER, UNCLEAR, WORSE, Answered, paired_scores
from annobert.support import console
from annobert.support.arrays import Bools, Ints

_CHANGES_LISTED = 200


def counterparts(new: Predictor, old: Predictor, data: Dataset) -> dict[str, str]:
    """For each of the data's questions, which are the new model's, the old model's like one."""
    with console.quiet():
        pairs = {own.question: name for name, own in shared_questions(old, data).items()}
    # Clients see whichever question answers to their name, so those are compared with each other.
    ours, theirs = served_names(new.manifest), served_names(old.manifest)
    if TOXICITY in ours and TOXICITY in theirs and ours[TOXICITY].question in data.questions:
        pairs.setdefault(ours[TOXICITY].question, theirs[TOXICITY].question)
    if not pairs:
        raise AnnoBERTError(
            f"The two models share no question: {listed(new.names)} against {listed(old.names)}."
        )
    if others := [name for name in data.questions if name not in pairs]:
        console.note(f"The other model does not answer {listed(others)}.")
    return pairs


def fair_items(new: Predictor, old: Predictor, data: Dataset, split: str) -> tuple[Bools, str, int]:
    """The items that neither model trained on, their split's name, and how many that leaves out."""
    is_seen = was_trained_on(new, data) | was_trained_on(old, data)
    # With no splits, everything that is new to both is fair.
    is_any = split == "auto" and not data.has_splits
    is_wanted, name = choose_items(data, is_seen, "all" if is_any else split)
    is_fair = is_wanted & ~is_seen & data.items["gold"].notna().to_numpy()
    if not is_fair.any():
        raise AnnoBERTError(
            "One model or the other has trained on every one of these items, so they cannot be "
            "compared fairly. Give newer decisions, or hold the latest weeks out of training."
        )
    return is_fair, "unseen" if is_any else name, int((is_wanted & is_seen).sum())


def losses(new: Predictor, old: Predictor, pairs: Mapping[str, str]) -> Scores:
    """All that the new model lacks of the old one's, apart from any score."""
    ours, theirs = served_names(new.manifest), served_names(old.manifest)
    alike = {(name, name) for name in new.names if name in old.names} | set(pairs.items())
    alike |= {(ours[name].question, theirs[name].question) for name in ours if name in theirs}
    cases = [
        {"question": question, **lost}
        for question, other in sorted(alike)
        for lost in lost_plain_cases(new.only(question), old.only(other))
    ]
    return {"lost": lost_since(old.manifest, new.manifest), "plain_cases": cases}


def overall_verdict(comparisons: Iterable[Scores], *, has_failed: bool) -> str:
    """A model that is worse on any question, or has failed any check, is worse."""
    verdicts = {WORSE if has_failed else UNCLEAR, *(one["verdict"] for one in comparisons)}
    return next(verdict for verdict in (WORSE, BETTER, UNCLEAR) if verdict in verdicts)


def compare(new: Predictor, old: Predictor, data: Dataset, questions: int) -> Scores:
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
    """Its answers in the order of the data's classes, whatever the model calls them."""
    question = predictor.question
    coded = Coded(data if predictor.manifest.uses_context else data.without_context())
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
