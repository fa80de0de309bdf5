"""Which of a model's questions is set against each of the data's, and in which words."""

from dataclasses import dataclass, replace

from annobert.core.conforming import conformed, shared_questions
from annobert.core.predictor import Predictor
from annobert.data.dataset import Dataset
from annobert.data.relabelling import renamed_classes


@dataclass(frozen=True)
class Scored:
    predictor: Predictor
    # The data in the model's classes. They have the user's names, unless labels were joined.
    data: Dataset
    # The user's labels for each of the model's classes, where they are not the same word.
    labels: dict[str, list[str]]


def scored_questions(predictor: Predictor, data: Dataset) -> dict[str, Scored]:
    """By the name that the question has in the data."""
    if not (shared := shared_questions(predictor, data)):
        conformed(predictor, data)  # It refuses, and says how to choose a question.
    return {one.question: _scored(predictor.only(name), one) for name, one in shared.items()}


def _scored(predictor: Predictor, data: Dataset) -> Scored:
    marked = replace(data, votes=data.votes.assign(as_given=data.votes["label"]))
    predictor, data = conformed(predictor, marked)
    given = {name: sorted(own.unique()) for name, own in data.votes.groupby("label")["as_given"]}
    names = {name: given.get(name, [name])[0] for name in data.classes}
    if all(len(own) == 1 for own in given.values()) and len(set(names.values())) == len(names):
        data = replace(renamed_classes(data, names), positive=names.get(data.positive or ""))
    return Scored(predictor, data, {name: own for name, own in given.items() if own != [name]})
