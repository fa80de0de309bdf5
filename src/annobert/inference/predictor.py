"""The Predictor: a trained model as the package's own layers use it. `Model` is its public face."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from annobert import limits
from annobert.arrays import Floats, Ints
from annobert.data.labels import find_question, scale_values
from annobert.decision.rules import Rule
from annobert.encoders.cautions import Cautions
from annobert.errors import AnnoBERTError, listed, quoted, unknown
from annobert.inference.contract import Backend, Panel, Query
from annobert.inference.manifest import Manifest, Question
from annobert.inference.profiles import profile_rows
from annobert.io.assembly.joining import text_too_long
from annobert.io.sources.source import cell
from annobert.settings import Hardware
from annobert.wording import in_command, option

Annotators = str | Iterable[str] | Mapping[str, float]
Thresholds = float | Mapping[str, float]


@dataclass(frozen=True)
class OutOfFold:
    # A hash of each text with its context, and for each question a row of probabilities for each.
    hashes: NDArray[np.uint64]
    answers: tuple[Floats, ...]

    def only(self, questions: Sequence[int]) -> "OutOfFold":
        return OutOfFold(self.hashes, tuple(self.answers[at] for at in questions))

    def places(self, hashes: NDArray[np.uint64]) -> Ints:
        """Each text's row, or -1."""
        distinct, first = np.unique(self.hashes, return_index=True)
        found = pd.Index(distinct).get_indexer(hashes)
        return np.where(found < 0, -1, first[found])


@dataclass(frozen=True, eq=False)
class Predictor:
    manifest: Manifest
    backend: Backend
    # Hashes of the texts that it was trained or tuned on.
    seen: NDArray[np.uint64]
    hardware: Hardware = field(default_factory=Hardware)
    # The folder that it was loaded from.
    origin: Path | None = None
    # What models that had not trained on them said of the training items.
    out_of_fold: OutOfFold | None = None

    @property
    def names(self) -> list[str]:
        return [question.name for question in self.manifest.questions]

    @property
    def question(self) -> Question:
        """For work that takes one question."""
        if len(self.names) > 1:
            how = option("question", self.names[0]) if in_command() else f"model[{self.names[0]!r}]"
            raise AnnoBERTError(
                f"This model has several questions: {listed(self.names)}. Choose one, as in {how}."
            )
        return self.manifest.questions[0]

    def only(self, *names: str) -> Self:
        """The predictor of some of its questions, which shares its weights."""
        chosen = [find_question(name, self.names) for name in names]
        questions = tuple(self.manifest.questions[at] for at in chosen)
        manifest = self.manifest.model_copy(update={"questions": questions})
        folded = self.out_of_fold and self.out_of_fold.only(chosen)
        return replace(
            self, manifest=manifest, backend=self.backend.only(chosen), out_of_fold=folded
        )

    def remembering(self) -> Self:
        """For work that asks about the same texts several times."""
        return replace(self, backend=self.backend.remembering())

    @property
    def has_views(self) -> bool:
        return self.manifest.settings.kind.has_views and self.manifest.settings.use_annotators

    @property
    def no_views(self) -> str:
        model = self.manifest.settings.model
        why = "It was trained without annotators." if model == "jury" else "A jury does not."
        return f"This {model} model answers alike for everyone. {why}"

    def require_views(self) -> None:
        if not self.has_views:
            raise AnnoBERTError(self.no_views)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.manifest.annotators)}

    @cached_property
    def _populations(self) -> list[Panel]:
        return [Panel.equal(one.population, at) for at, one in enumerate(self.manifest.questions)]

    def panel(
        self, annotators: Annotators | None = None, group: str | None = None, question: int = 0
    ) -> Panel:
        groups = self.manifest.groups
        if group is not None:
            if annotators is not None:
                raise AnnoBERTError("Name annotators or a group, not both.")
            if not isinstance(group, str) or group not in groups:
                raise unknown("group", group, groups)
            annotators = groups[group]
        if annotators is None:
            return self._populations[question]
        weights = _weights(annotators)
        for name in weights:
            if name not in self.positions:
                raise unknown("annotator", name, self.positions)
        members = sorted((self.positions[name], w) for name, w in weights.items() if w > 0)
        positions, values = map(np.array, zip(*members, strict=True))
        values = values if values.max() < 1e100 else values / values.max()
        return Panel(positions, values / values.sum(), question)

    def panels(
        self,
        annotators: Annotators | None = None,
        group: str | None = None,
        profile: Mapping[str, Any] | None = None,
    ) -> list[Panel]:
        """The same people, for each question."""
        annotators = None if annotators is None else _weights(annotators)
        if profile is not None and (annotators is not None or group is not None):
            raise AnnoBERTError("Give a profile, or name annotators or a group, not both.")
        values = () if profile is None else profile_rows(profile, self.manifest.attributes)
        panels = (self.panel(annotators, group, at) for at in range(len(self.names)))
        return [panel._replace(profile=values) for panel in panels]

    def named_panels(self, name: str) -> list[Panel]:
        if name in self.manifest.groups:
            return self.panels(group=name)
        if name in self.positions:
            return self.panels([name])
        raise unknown("group or annotator", name, [*self.manifest.groups, *self.positions])

    def rule_for(self, panel: Panel, threshold: Thresholds | None = None) -> Rule:
        question = self.manifest.questions[panel.question]
        is_one_of_many = len(panel.members) == 1 and (*panel.members,) != question.population
        rule = question.vote_rule if is_one_of_many else question.rule
        own = self._thresholds(threshold).get(panel.question)
        return rule if own is None else rule.model_copy(update={"threshold": own})

    def _thresholds(self, threshold: Thresholds | None) -> dict[int, float]:
        """By question. One number is for all the questions that have a threshold."""
        if threshold is None:
            return {}
        able = [
            at
            for at, one in enumerate(self.manifest.questions)
            if one.positive is not None or one.rule.target is not None
        ]
        if isinstance(threshold, Mapping):
            own = {find_question(name, self.names): value for name, value in threshold.items()}
        else:
            own = dict.fromkeys(able or [0], threshold)
        if not all(at in able and isinstance(v, Real) and 0 <= v <= 1 for at, v in own.items()):
            raise AnnoBERTError("A threshold is a number from 0 to 1, for a model of two classes.")
        return own

    def checked_inputs(self, texts: Any, context: Any) -> tuple[list[str], list[str]]:
        texts = _strings(texts, "texts")
        if context is None or isinstance(context, str):
            context = [context or ""] * len(texts)
        contexts = _strings(context, "context")
        if len(contexts) != len(texts):
            raise AnnoBERTError(f"There are {len(texts):,} texts and {len(contexts):,} contexts.")
        if not self.manifest.uses_context and any(contexts):
            raise AnnoBERTError("This model was trained without context. Give the texts alone.")
        return texts, contexts

    def ask(self, texts: Any, context: Any, panels: Sequence[Panel]) -> list[Floats]:
        """For each panel, a row of probabilities for each text. A repeated text is read once."""
        texts, contexts = self.checked_inputs(texts, context)
        distinct: dict[tuple[str, str], int] = {}
        places = [
            distinct.setdefault(pair, len(distinct)) for pair in zip(texts, contexts, strict=True)
        ]
        queries = [Query(np.arange(len(distinct)), panel) for panel in panels]
        answers = self.backend.answer([t for t, _ in distinct], [c for _, c in distinct], queries)
        return [answer[places] for answer in answers]

    @cached_property
    def _cautions(self) -> Cautions | None:
        return Cautions(self.backend.inputs) if self.backend.inputs else None

    def cautions(self, texts: Sequence[str], contexts: Sequence[str]) -> dict[int, str]:
        """By position, for each text that the encoder did not read whole or well."""
        return self._cautions.about(texts, contexts) if self._cautions else {}

    def table(
        self,
        panels: Sequence[Panel],
        answers: Sequence[Floats],
        threshold: Thresholds | None = None,
    ) -> pd.DataFrame:
        """Labels and probabilities, from a panel and its answers for each question."""
        columns: dict[str, Any] = {}
        for panel, probabilities in zip(panels, answers, strict=True):
            question, prefix = self.manifest.questions[panel.question], self.prefix(panel.question)
            decided = self.rule_for(panel, threshold).decide(probabilities, question.positive_index)
            columns[f"{prefix}label"] = pd.array(question.classes, dtype=str).take(decided)
            for name, column in zip(question.classes, probabilities.T, strict=True):
                columns[f"{prefix}p_{name}"] = column
            if question.ordered:
                columns[f"{prefix}rating"] = probabilities @ scale_values(question.classes)
        return pd.DataFrame(columns)

    def prefix(self, question: int) -> str:
        """What a question's columns start with."""
        return f"{self.names[question]}_" if len(self.names) > 1 else ""


def _weights(annotators: Any) -> dict[str, float]:
    if not isinstance(annotators, Mapping):
        is_one = isinstance(annotators, str) or not isinstance(annotators, Iterable)
        annotators = dict.fromkeys([annotators] if is_one else annotators, 1.0)
    weights = {cell(name): weight for name, weight in annotators.items()}
    if not weights:
        raise AnnoBERTError("The list of annotators is empty. Leave it out to ask the population.")
    for name, weight in weights.items():
        if not (isinstance(weight, Real) and 0 <= float(weight) < math.inf):
            raise AnnoBERTError(
                f"The weight of {quoted(name)} is {quoted(weight)}. Annotators' weights must be "
                "numbers, none of them below zero."
            )
    if not any(weights.values()):
        raise AnnoBERTError("At least one annotator needs a weight above zero.")
    return weights


def _strings(values: Any, what: str) -> list[str]:
    if isinstance(values, pd.DataFrame | Mapping) or not isinstance(values, Iterable):
        raise AnnoBERTError(
            f"{what} must be a list of strings or one column, not a {type(values).__name__}."
        )
    strings = []
    for position, value in enumerate([values] if isinstance(values, str) else values):
        text = cell(value)
        if not isinstance(value, str) and text:
            raise AnnoBERTError(f"{what}[{position}] is {quoted(value)}, which is not a string.")
        if len(text) > limits.TEXT_CHARACTERS:
            raise text_too_long(f"{what}[{position}]")
        strings.append(text)
    return strings
