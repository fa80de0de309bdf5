"""The contract between a Model and whatever computes its probabilities."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from annobert.data.coded import Coded
from annobert.support.arrays import Floats, Ints
from annobert.text.tokens import InputBuilder


class Panel(NamedTuple):
    """Annotators by position, with weights that sum to one, and the question put to them."""

    members: Ints
    weights: Floats
    question: int = 0
    # The members are taken to have these values of attributes, by place among the model's.
    profile: tuple[int, ...] = ()

    @classmethod
    def equal(cls, members: Sequence[int] | Ints, question: int = 0) -> "Panel":
        return cls(np.sort(members), np.full(len(members), 1 / len(members)), question)


class Query(NamedTuple):
    """A panel, and the positions of the texts that it is asked about."""

    rows: Ints
    panel: Panel


Answer = Callable[[Sequence[str], Sequence[str], Sequence[Query]], list[Floats]]


class Backend(ABC):
    """A trained model's weights, ready to answer."""

    @abstractmethod
    def answer(
        self, texts: Sequence[str], contexts: Sequence[str], queries: Sequence[Query]
    ) -> list[Floats]:
        """For each query, a row of class probabilities for each of its texts."""

    @abstractmethod
    def write(self, folder: Path) -> None:
        """Save all that the kind's `load` needs, as safetensors and JSON."""

    @property
    def inputs(self) -> InputBuilder | None:
        """How it turns texts into tokens, if it does."""
        return None

    def annotator_vectors(self) -> Floats | None:
        return None

    def only(self, questions: Sequence[int]) -> Self:
        """The backend of some of its questions. Only a kind that takes several need define it."""
        return self

    def of_annotators(self, positions: Sequence[int]) -> "Backend":
        """The backend of these annotators, in this order. A kind that knows them defines it."""
        return self

    def for_thresholds_lower_by(self, logits: float) -> Self:
        """A backend that skips texts far under the thresholds must then skip fewer."""
        return self

    def remembering(self) -> Self:
        """A copy that may keep what it reads of each text, for later calls."""
        return self


class TextOnlyBackend(Backend):
    """The base of the models that give one answer, whoever is asked."""

    @abstractmethod
    def probabilities(self, texts: Sequence[str], contexts: Sequence[str]) -> Floats: ...

    def answer(
        self, texts: Sequence[str], contexts: Sequence[str], queries: Sequence[Query]
    ) -> list[Floats]:
        probabilities = self.probabilities(texts, contexts)
        return [probabilities[rows] for rows, _ in queries]


class RowQueries:
    """A query for each item or vote, with those that share a panel asked together."""

    def __init__(self, rows: Ints, panels: Sequence[tuple[int, ...]], population: Panel) -> None:
        """An empty panel stands for the population."""
        positions: dict[tuple[int, ...], list[int]] = {}
        for position, panel in enumerate(panels):
            positions.setdefault(panel, []).append(position)
        self._positions = list(positions.values())
        self.queries = [
            Query(rows[at], Panel.equal(panel, population.question) if panel else population)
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


def answer_rows(answer: Answer, data: Coded, sets: Sequence[RowQueries]) -> list[Floats]:
    """Answer several sets of queries with one pass of the encoder over each text."""
    queries = [query for one in sets for query in one.queries]
    answers = iter(answer(data.texts, data.contexts, queries))
    return [one.gather([next(answers) for _ in one.queries], len(data.classes)) for one in sets]
