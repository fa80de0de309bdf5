"""Bringing labelled data into a trained model's questions and classes."""

from collections.abc import Mapping
from dataclasses import replace

from annobert.core.manifest import Question
from annobert.core.predictor import Predictor
from annobert.data.dataset import Dataset, each_question, with_questions
from annobert.data.labels import is_moderation, label_key
from annobert.data.relabelling import conform, inherited_map, relabel, renamed_classes
from annobert.errors import AnnoBERTError, in_command, listed, option, quoted
from annobert.support import console


def shared_questions(predictor: Predictor, data: Dataset) -> dict[str, Dataset]:
    """The data's questions under the model's names. Two lone questions always match."""
    if len(predictor.names) == len(data.questions) == 1:
        return {predictor.names[0]: data}
    theirs = {label_key(one.question): one for one in each_question(data)}
    shared = {
        name: theirs[label_key(name)] for name in predictor.names if label_key(name) in theirs
    }
    manifest, taken = predictor.manifest, [one.question for one in shared.values()]
    for one in each_question(data):
        is_general = one.is_decision or (not shared and len(theirs) == 1)
        # Labels of any other name are the team's own standard, or else are about harm in general.
        own = manifest.decision_question if one.is_decision or one.question == "label" else None
        name = own or manifest.main_question
        if name and is_general and name not in shared and one.question not in taken:
            console.note(f"{quoted(one.question)} is set against the model's {quoted(name)}.")
            shared[name] = one
    return shared


def conformed(
    predictor: Predictor, data: Dataset, label_map: Mapping[str, str] | None = None
) -> tuple[Predictor, Dataset]:
    """Narrow the model and the data to their shared questions, in the model's classes."""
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
    """The model's own label map is applied, if the data needs it."""
    if label_map is None and not data.label_map:
        label_map = inherited_map(data, question.classes, question.label_map)
    if label_map:
        data = relabel(data, label_map)
    elif data.positive and question.positive_index is not None and _differ_in_words(data, question):
        console.note(f"{quoted(data.positive)} counts as the model's {quoted(question.positive)}.")
        yes, no = (
            question.classes[question.positive_index],
            question.classes[1 - question.positive_index],
        )
        data = renamed_classes(
            data, {name: yes if name == data.positive else no for name in data.classes}
        )
    data = conform(data, question.classes, question.positive, question.ordered)
    return replace(data, question=question.name)


def _differ_in_words(data: Dataset, question: Question) -> bool:
    """Yes and no suit any two classes, and every team has its own words for keep and remove."""
    is_known = set(map(label_key, data.classes)) <= set(map(label_key, question.classes))
    is_general = question.classes == ("no", "yes") or data.is_decision
    return not is_known and (is_general or any(map(is_moderation, question.classes)))
