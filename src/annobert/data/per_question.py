"""Options that may differ by question: `positive`, `order` and `label_map`."""

from collections.abc import Mapping, Sequence
from typing import Any

from annobert.data.dataset import Dataset
from annobert.data.labels import label_key


def by_question(value: Any, questions: Sequence[str]) -> dict[str, Any] | None:
    """From a dict by question, or `QUESTION:VALUE;QUESTION:VALUE`. None if it is one for all."""
    known = {label_key(name): name for name in questions}
    if isinstance(value, str):
        pairs = [part.partition(":") for part in value.split(";")]
        if not all(colon for _, colon, _ in pairs):
            return None
        value = {name: own.strip() for name, _, own in pairs}
    if isinstance(value, Mapping) and value and all(label_key(name) in known for name in value):
        return {known[label_key(name)]: own for name, own in value.items()}
    return None


def positive_for(positive: str | None, data: Dataset, questions: Sequence[str]) -> str | None:
    """A positive class that names no question is for each question that has that class."""
    if (each := by_question(positive, questions)) is not None:
        return each.get(data.question)
    has_it = len(data.classes) == 2 and label_key(positive or "") in map(label_key, data.classes)
    return positive if len(questions) == 1 or has_it else None
