"""Bringing labelled data into a trained model's questions and classes."""

from collections.abc import Mapping
from dataclasses import replace

from annobert import console
from annobert.data.dataset import Dataset, each_question, with_questions
from annobert.data.labels import label_key
from annobert.data.relabelling import conform, inherited_map, relabel
from annobert.errors import AnnoBERTError, listed, quoted
from annobert.inference.manifest import Question
from annobert.inference.predictor import Predictor
from annobert.ready import MAIN_QUESTION
from annobert.wording import in_command, option


def shared_questions(predictor: Predictor, data: Dataset) -> dict[str, Dataset]:
    """The data's questions under the model's names. One of each match whatever their names."""
    if len(predictor.names) == len(data.questions) == 1:
        return {predictor.names[0]: data}
    theirs = {label_key(one.question): one for one in each_question(data)}
    shared = {
        name: theirs[label_key(name)] for name in predictor.names if label_key(name) in theirs
    }
    if (
        not shared
        and predictor.manifest.ready
        and len(theirs) == 1
        and MAIN_QUESTION in predictor.names
    ):
        console.note(f"The data's labels are set against the model's {quoted(MAIN_QUESTION)}.")
        return {MAIN_QUESTION: data}
    return shared


def conformed(
    predictor: Predictor, data: Dataset, label_map: Mapping[str, str] | None = None
) -> tuple[Predictor, Dataset]:
    """Both, with just the questions that they share, and the data in the model's classes."""
    shared = shared_questions(predictor, data)
    if not shared:
        ours, theirs = predictor.names[0], data.questions[0]
        how = f"{option('question', ours)} and {option('questions', theirs)}"
        raise AnnoBERTError(
            f"The model's questions are {listed(predictor.names)}, and the data has "
            f"{listed(data.questions)}. Choose one of each, as in "
            f"{how if in_command() else f'model[{ours!r}] and data[{theirs!r}]'}."
        )
    used = [one.question for one in shared.values()]
    if unused := [name for name in data.questions if name not in used]:
        console.note(
            f"The model has no question called {listed(unused)}, so those votes are unused."
        )
    predictor = predictor.only(*shared)
    questions = [
        _in_classes(shared[one.name], one, label_map) for one in predictor.manifest.questions
    ]
    data = with_questions(data, questions)
    return predictor, data if predictor.manifest.uses_context else data.without_context()


def _in_classes(data: Dataset, question: Question, label_map: Mapping[str, str] | None) -> Dataset:
    """Through the model's own label map, if that is what it takes."""
    if label_map is None and not data.label_map:
        label_map = inherited_map(data, question.classes, question.label_map)
    if label_map:
        data = relabel(data, label_map)
    elif question.classes == ("no", "yes") and data.positive not in (None, "yes", "no"):
        console.note(f"{quoted(data.positive)} counts as the model's 'yes'.")
        data = relabel(
            data, {name: "yes" if name == data.positive else "no" for name in data.classes}
        )
    data = conform(data, question.classes, question.positive, question.ordered)
    return replace(data, question=question.name)
