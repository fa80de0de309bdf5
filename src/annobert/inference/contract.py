"""The contract between a Model and whatever computes its probabilities."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from annobert.arrays import Floats, Ints
from annobert.data.coded import Coded

WEIGHTS_FILE = "weights.safetensors"
GRAPH_FILE = "reader.onnx"
ENCODER_FOLDER = "encoder"
TOKENIZER_FILE = f"{ENCODER_FOLDER}/tokenizer.json"


class Panel(NamedTuple):
    """Annotators by position, with weights that sum to one."""

    members: Ints
    weights: Floats

    @classmethod
    def equal(cls, members: Sequence[int] | Ints) -> "Panel":
        return cls(np.sort(members), np.full(len(members), 1 / len(members)))


class Query(NamedTuple):
    """What would this panel say of the texts at these positions?"""

    rows: Ints
    panel: Panel


class Backend(Protocol):
    def answer(
        self, texts: Sequence[str], contexts: Sequence[str], questions: Sequence[Query]
    ) -> list[Floats]:
        """For each question, a row of class probabilities for each of its texts."""
        ...

    def annotator_vectors(self) -> Floats | None: ...

    def write(self, folder: Path) -> None: ...


class TextOnlyBackend(ABC):
    """For the models that give one answer, whoever is asked."""

    @abstractmethod
    def probabilities(self, texts: Sequence[str], contexts: Sequence[str]) -> Floats: ...

    @abstractmethod
    def write(self, folder: Path) -> None: ...

    def answer(
        self, texts: Sequence[str], contexts: Sequence[str], questions: Sequence[Query]
    ) -> list[Floats]:
        probabilities = self.probabilities(texts, contexts)
        return [probabilities[rows] for rows, _ in questions]

    def annotator_vectors(self) -> None:
        return None


class RowQueries:
    """Querys for many rows, with those that share a panel asked together."""

    def __init__(self, rows: Ints, panels: Sequence[tuple[int, ...]], population: Panel) -> None:
        """An empty panel stands for the population."""
        positions: dict[tuple[int, ...], list[int]] = {}
        for position, panel in enumerate(panels):
            positions.setdefault(panel, []).append(position)
        self._positions = list(positions.values())
        self.questions = [
            Query(rows[at], Panel.equal(panel) if panel else population)
            for panel, at in positions.items()
        ]

    @classmethod
    def of_texts(cls, data: Coded, population: Panel) -> "RowQueries":
        return cls(np.arange(len(data.texts)), [()] * len(data.texts), population)

    @classmethod
    def of_items(cls, data: Coded, population: Panel) -> "RowQueries":
        """Each item, put to those of its own annotators whom the model knows."""
        voters = (np.sort(data.vote_annotator[votes]) for votes in data.votes_of_item)
        panels = [tuple(own[own >= 0].tolist()) for own in voters]
        return cls(np.arange(len(panels)), panels, population)

    @classmethod
    def of_votes(cls, data: Coded, population: Panel) -> "RowQueries":
        panels = [(one,) if one >= 0 else () for one in data.vote_annotator.tolist()]
        return cls(data.vote_item, panels, population)

    def gather(self, answers: Sequence[Floats], classes: int) -> Floats:
        gathered = np.empty((sum(map(len, self._positions)), classes))
        for positions, answer in zip(self._positions, answers, strict=True):
            gathered[positions] = answer
        return gathered


def answer_rows(backend: Backend, data: Coded, surveys: Sequence[RowQueries]) -> list[Floats]:
    """Answer several surveys with one pass of the encoder over each text."""
    questions = [question for survey in surveys for question in survey.questions]
    answers = iter(backend.answer(data.texts, data.contexts, questions))
    return [
        survey.gather([next(answers) for _ in survey.questions], len(data.classes))
        for survey in surveys
    ]
