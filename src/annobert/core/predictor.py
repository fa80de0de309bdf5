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
from annobert.core.contract import Backend, Panel, Query
from annobert.core.manifest import Manifest, Question
from annobert.core.thresholds import Rule
from annobert.data.bands import band_of
from annobert.data.cells import cell, find_column, text_too_long
from annobert.data.labels import find_question, label_key, number, scale_values
from annobert.errors import AnnoBERTError, in_command, listed, option, quoted, unknown
from annobert.settings import Hardware
from annobert.support.arrays import Floats, Ints
from annobert.text.cautions import Caution, Cautions

Annotators = str | Iterable[str] | Mapping[str, float]
Thresholds = float | Mapping[str, float]


@dataclass(frozen=True)
class OutOfFold:
    # A hash of each text with its context, and for each question a row of probabilities for each.
    hashes: NDArray[np.uint64]
    answers: tuple[Floats, ...]

    @property
    def trained(self) -> list[int]:
        """A question that was kept from the start has no such answers, and holds NaN."""
        return [at for at, own in enumerate(self.answers) if not np.isnan(own).all()]

    def only(self, questions: Sequence[int]) -> "OutOfFold | None":
        chosen = OutOfFold(self.hashes, tuple(self.answers[at] for at in questions))
        return chosen if chosen.trained else None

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
    # These are the out-of-fold predictions for the training items.
    out_of_fold: OutOfFold | None = None
    # A ready model's card, which its copies and exports carry.
    card: str | None = None

    @property
    def names(self) -> list[str]:
        return [question.name for question in self.manifest.questions]

    @property
    def question(self) -> Question:
        """Its only question. A model of several is refused."""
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
        manifest = self.manifest.with_questions(questions)
        folded = self.out_of_fold and self.out_of_fold.only(chosen)
        return replace(
            self, manifest=manifest, backend=self.backend.only(chosen), out_of_fold=folded
        )

    def at_threshold(self, threshold: Thresholds | None) -> Self:
        """A copy whose questions have these thresholds, whoever is asked."""
        questions = list(self.manifest.questions)
        for at, value in self._thresholds(threshold).items():
            rule = questions[at].rule.model_copy(update={"threshold": value})
            questions[at] = questions[at].model_copy(update={"rule": rule, "vote_rule": rule})
        return replace(self, manifest=self.manifest.with_questions(questions))

    def remembering(self) -> Self:
        """A copy that reads each text only once, however often it is asked about it."""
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
        """A panel of the same people for each question."""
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
        """Thresholds by question. One number is for all the questions that have one."""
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

    def queries(self, texts: int, panels: Sequence[Panel] | None = None) -> list[Query]:
        """Each panel's query about all the texts. The default panels are the populations."""
        return [
            Query(np.arange(texts), one) for one in (self.panels() if panels is None else panels)
        ]

    def answer(
        self, texts: Sequence[str], contexts: Sequence[str], queries: Sequence[Query]
    ) -> list[Floats]:
        """The backend's answers, each on its question's scale."""
        asked = (self.manifest.questions[query.panel.question] for query in queries)
        answers = self.backend.answer(texts, contexts, queries)
        return [question.on_scale(own) for question, own in zip(asked, answers, strict=True)]

    def ask(self, texts: Any, context: Any, panels: Sequence[Panel]) -> list[Floats]:
        """For each panel, a row of probabilities for each text. A repeated text is read once."""
        texts, contexts = self.checked_inputs(texts, context)
        distinct: dict[tuple[str, str], int] = {}
        places = [
            distinct.setdefault(pair, len(distinct)) for pair in zip(texts, contexts, strict=True)
        ]
        queries = self.queries(len(distinct), panels)
        answers = self.answer([t for t, _ in distinct], [c for _, c in distinct], queries)
        return [answer[places] for answer in answers]

    @cached_property
    def _cautions(self) -> Cautions:
        return Cautions(self.backend.inputs, self.manifest.languages)

    def cautions(self, texts: Sequence[str], contexts: Sequence[str]) -> dict[int, Caution]:
        """By position, a caution for each text that the model does not read whole or at all."""
        return self._cautions.about(texts, contexts)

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


def profile_rows(
    profile: Mapping[str, Any], attributes: Mapping[str, list[str]], *, strict: bool = True
) -> tuple[int, ...]:
    """Each value's place among the model's. An unknown one is dropped unless `strict`."""
    if not isinstance(profile, Mapping):
        raise AnnoBERTError("A profile is a dict, such as {'gender': 'Woman'}.")
    if profile and strict and not attributes:
        raise AnnoBERTError(
            "This model knows no attributes of annotators. Train a jury on data that was read "
            f"with {option('attributes')}."
        )
    pairs = [(name, value) for name, values in attributes.items() for value in values]
    rows = []
    for typed, given in profile.items():
        name = find_column(str(typed), attributes)
        value = name and _value(cell(given), attributes[name])
        if name and value:
            rows.append(pairs.index((name, value)))
        elif strict:
            raise (
                unknown(name, given, attributes[name])
                if name
                else unknown("attribute", typed, attributes)
            )
    return tuple(sorted(set(rows)))


def _value(typed: str, values: list[str]) -> str | None:
    exact = next((value for value in values if label_key(value) == label_key(typed)), None)
    amount = number(typed)
    return exact or (None if amount is None else band_of(float(amount), values))
