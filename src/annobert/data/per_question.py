"""Options that may differ by question: `positive`, `order` and `label_map`."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from annobert.data.labels import label_key


def by_question(value: Any, questions: Sequence[str]) -> dict[str, Any] | None:
    """Parse a dict or `QUESTION:VALUE;QUESTION:VALUE`. One value for all questions gives None."""
    known = {label_key(name): name for name in questions}
    if isinstance(value, str):
        pairs = [part.partition(":") for part in value.split(";")]
        if not all(colon for _, colon, _ in pairs):
            return None
        value = {name: own.strip() for name, _, own in pairs}
    if isinstance(value, Mapping) and value and all(label_key(name) in known for name in value):
        return {known[label_key(name)]: own for name, own in value.items()}
    return None


def positive_for(
    positive: str | None, classes: Sequence[str], question: str, questions: Sequence[str]
) -> str | None:
    """A positive class that names no question is for each question that has that class."""
    if (each := by_question(positive, questions)) is not None:
        return each.get(question)
    has_it = len(classes) == 2 and label_key(positive or "") in map(label_key, classes)
    return positive if len(questions) == 1 or has_it else None


def rules_for(
    label_map: Mapping[str, str] | None, question: str, questions: Sequence[str]
) -> dict[str, str]:
    """The rules written QUESTION:FROM for this question, then those that name no question."""
    known, own, shared = set(map(label_key, questions)), {}, {}
    for rule, target in (label_map or {}).items():
        name, colon, rest = rule.partition(":")
        if not colon or label_key(name) not in known:
            shared[rule] = target
        elif label_key(name) == label_key(question):
            own[rest.strip()] = target
    return own | {rule: target for rule, target in shared.items() if rule not in own}


def order_for(
    order: Sequence[str] | None, labels: Collection[str], question: str, questions: Sequence[str]
) -> Sequence[str] | None:
    """An order that names no question is for each question whose labels it lists."""
    if order is None:
        return None
    if (each := by_question(",".join(order), questions)) is not None:
        return [name.strip() for name in each[question].split(",")] if question in each else None
    lists_them = set(map(label_key, labels)) <= set(map(label_key, order))
    return order if len(questions) == 1 or lists_them else None
