"""The precision or recall that a user asked for, on which question and class."""

import math
from collections.abc import Mapping, Sequence
from typing import Protocol

from annobert.core.thresholds import CONFIDENCE, Target, precision_bound
from annobert.data.labels import find_class, find_question, label_key
from annobert.errors import AnnoBERTError, listed, option, quoted, setting
from annobert.support.arrays import Ints

Wanted = float | Mapping[str, float] | None


class HasClasses(Protocol):
    @property
    def classes(self) -> tuple[str, ...]: ...

    @property
    def positive(self) -> str | None: ...


def find_targets(questions: Mapping[str, HasClasses], **wanted: Wanted) -> dict[str, Target]:
    """Each question's target. A key is QUESTION, QUESTION:CLASS or, with one question, CLASS.

    A bare number is for every question of two classes that no key names.
    """
    targets: dict[str, Target] = {}
    for measure, values in wanted.items():
        for key, value in values.items() if isinstance(values, Mapping) else ():
            name, label = _question_and_class(key, questions, measure)
            if name in targets:
                raise AnnoBERTError(
                    f"Ask for one precision or recall on {quoted(name)}: it has one threshold."
                )
            targets[name] = Target(measure, value, questions[name].classes.index(label))
    for measure, share in wanted.items():
        if isinstance(share, int | float):
            binary = {name: one for name, one in questions.items() if one.positive is not None}
            if not binary:
                raise _needs_a_class(next(iter(questions)), questions, measure)
            for name, one in binary.items():
                targets.setdefault(name, Target(measure, share, one.classes.index(one.positive)))
    return targets


def _question_and_class(
    key: str, questions: Mapping[str, HasClasses], measure: str
) -> tuple[str, str]:
    names = list(questions)
    if len(names) == 1 and _is_among(key, questions[names[0]].classes):
        name, label = names[0], key
    elif _is_among(key, names) or ":" not in key:
        name, label = names[find_question(key, names)], ""
    else:
        typed, _, label = key.rpartition(":")
        name = names[find_question(typed, names)]
    question = questions[name]
    chosen = find_class(label, question.classes) if label else question.positive
    if chosen is None:
        raise _needs_a_class(name, questions, measure)
    if question.positive not in (None, chosen):
        raise AnnoBERTError(
            f"The threshold of {quoted(name)} is on its positive class, "
            f"{quoted(question.positive)}."
            f" To catch {quoted(chosen)}, train with {option('positive', chosen)}."
        )
    return name, chosen


def _is_among(key: str, names: Sequence[str]) -> bool:
    return label_key(key) in map(label_key, names)


def _needs_a_class(name: str, questions: Mapping[str, HasClasses], measure: str) -> AnnoBERTError:
    classes = questions[name].classes
    key = classes[0] if len(questions) == 1 else f"{name}:{classes[0]}"
    return AnnoBERTError(
        f"{setting(measure)} needs two classes or the name of one, and there are "
        f"{listed(classes)}. "
        f"Name one, as in {option(measure, f'{key}=0.9')}, or join some with {option('label_map')}."
    )


def shortfall(target: Target, table: Ints) -> str | None:
    """A warning if the held-out confusion matrix does not support the request."""
    caught, flagged = table[target.label, target.label], table[:, target.label].sum()
    if not table[target.label].any() and target.measure != "flag_share":
        return f"No held-out item has the class, so no {target.measure} could be set."
    bound = float(precision_bound(caught, flagged))
    if target.measure != "precision" or bound >= target.value:
        return None
    needed = math.log(1 - CONFIDENCE) / math.log(min(target.value, 0.9999))
    return (
        f"The data cannot support a precision of {target.value:g}. A cautious threshold was set, "
        f"at which {caught:,} of {flagged:,} held-out flags are right: with {CONFIDENCE:.0%} "
        f"confidence, that is only a precision of {bound:.2f}. Even with no false alarm it takes "
        f"{math.ceil(needed):,} flags to be sure. Label more texts, or ask for less."
    )
