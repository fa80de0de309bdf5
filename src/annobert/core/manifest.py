"""annobert.json: all that a saved model knows, apart from its weights and tokenizer."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from annobert.core.thresholds import Decision, Rule, Trial
from annobert.settings import FORMAT_1_BEHAVIOUR, Settings
from annobert.support.arrays import Floats

# Raise this, and add to `migrated`, whenever a saved folder would change.
FORMAT_VERSION = 3


class Scale(BaseModel):
    """A rising map from our probabilities to another service's scores, linear between knots."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    ours: tuple[float, ...]
    theirs: tuple[float, ...]

    def of(self, probabilities: Floats) -> Floats:
        return np.interp(probabilities, (0, *self.ours, 1), (0, *self.theirs, 1))

    def undone(self, scores: Floats) -> Floats:
        return np.interp(scores, (0, *self.theirs, 1), (0, *self.ours, 1))


class Question(BaseModel):
    """One thing that a model says of a text, and how its probabilities become a label."""

    model_config = ConfigDict(frozen=True)

    name: str
    classes: tuple[str, ...]
    positive: str | None
    ordered: bool
    label_map: dict[str, str] = {}
    # Positions of the annotators who answer when none is named.
    population: tuple[int, ...] = Field(min_length=1)
    # The rule for the population or a group, and the rule for one annotator.
    rule: Rule = Rule()
    vote_rule: Rule = Rule()
    validation_table: list[list[int]] = []
    trial: Trial | None = None
    # The rule that the question asks about, in the user's words.
    wording: str | None = None
    # Where it is set, the positive class's probability is reported on this scale.
    scale: Scale | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if len(self.classes) < 2 or self.positive not in (None, *self.classes):
            raise ValueError("the classes and the positive class do not agree")
        for rule in (self.rule, self.vote_rule):
            weights = len(rule.weights or self.classes)
            if weights != len(self.classes) or (rule.target or 0) >= len(self.classes):
                raise ValueError("the classes and the rule do not agree")
        return self

    @property
    def positive_index(self) -> int | None:
        return None if self.positive is None else self.classes.index(self.positive)

    def plain_threshold(self, rule: Rule) -> float:
        """The threshold of one of its rules as a share of votes, before any scale."""
        threshold = np.array(0.5 if rule.threshold is None else rule.threshold)
        return float(self.scale.undone(threshold) if self.scale else threshold)

    def decided_by(self, decision: Decision) -> Self:
        rules = {"rule": decision.rule, "vote_rule": decision.vote_rule}
        return self.model_copy(update=rules | {"validation_table": decision.table.tolist()})

    def on_scale(self, probabilities: Floats) -> Floats:
        if self.scale is None or self.positive_index is None:
            return probabilities
        positive = self.scale.of(probabilities[:, self.positive_index])
        return np.column_stack([1 - positive, positive][:: 1 if self.positive_index else -1])


class Base(BaseModel):
    """The public encoder from which a folder holds only the change."""

    model_config = ConfigDict(frozen=True)

    name: str
    revision: str
    # The SHA-256 of each of its files.
    checksums: dict[str, str]


class ServedAs(BaseModel):
    """What answers to a Perspective attribute or an OpenAI category. The classes are summed."""

    model_config = ConfigDict(frozen=True)

    question: str
    classes: tuple[str, ...]
    group: str | None = None


class SmallTrial(BaseModel):
    """How a small export compared with its full model, on texts that it was not fitted to."""

    model_config = ConfigDict(frozen=True)

    texts: int
    # Shares of labels that are the same, over all questions: the population's, and annotators'.
    same_labels: float
    same_votes: float
    # The full model's flags on yes/no questions, and how many of them the export raises too.
    flags: int
    flags_kept: int
    mean_change: float
    # This is unknown once a threshold has been lowered.
    times_as_fast: float | None


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION
    runtime: Literal["torch", "onnx", "onnx-int8"] = "torch"
    # Whether stored weights are run in int8 on a CPU, as the ready models' are.
    int8: bool = False
    # This is set for an export that has a screen before its reader.
    small: SmallTrial | None = None
    settings: Settings
    questions: tuple[Question, ...] = Field(min_length=1)
    annotators: tuple[str, ...]
    groups: dict[str, list[str]]
    uses_context: bool
    # For each attribute, the values that a profile can name, in the order of the jurors' rows.
    attributes: dict[str, list[str]] = {}
    # The languages that it was trained to read. With none, it turns no text away.
    languages: tuple[str, ...] = ()
    # The question about harm in general, which stands in for labels of any other name.
    main_question: str | None = None
    # The question that moderators' decisions to keep or remove have trained.
    decision_question: str | None = None
    # The Perspective attributes and OpenAI categories that the team gave to its own questions.
    served_as: dict[str, ServedAs] = {}
    # The annotators that are language models or bots, and not people.
    machines: tuple[str, ...] = ()
    # The name of the ready model that this is, or is a copy or an export of.
    ready: str | None = None
    base: Base | None = None
    # The share of the fine-tuning that was kept, and the folds that chose the rules.
    kept_share: float = 1.0
    folds: int = 1
    training_items: int = 0
    best_epoch: int = 0
    history: list[dict[str, float]] = []
    # The SHA-256 of every file but the card, which its owner may edit.
    checksums: dict[str, str] = {}

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        members = {member for members in self.groups.values() for member in members}
        if not members <= set(self.annotators):
            raise ValueError("the groups and the annotators do not agree")
        if not all(
            set(one.population) <= set(range(len(self.annotators))) for one in self.questions
        ):
            raise ValueError("the population and the annotators do not agree")
        return self

    def with_questions(self, questions: Sequence[Question]) -> Self:
        """It forgets the roles of any questions that it no longer has."""
        names = {one.name for one in questions}
        changes = {
            "questions": tuple(questions),
            "main_question": self.main_question if self.main_question in names else None,
            "decision_question": self.decision_question
            if self.decision_question in names
            else None,
            "served_as": {
                name: one for name, one in self.served_as.items() if one.question in names
            },
        }
        return self.model_copy(update=changes)


def migrated(values: dict[str, Any]) -> dict[str, Any]:
    """A stored manifest of any version, in today's form."""
    if values["format_version"] == 1:
        question = {name: values[name] for name in Question.model_fields if name in values}
        values = values | {
            "questions": [{"name": "label", **question}],
            "settings": FORMAT_1_BEHAVIOUR | values["settings"],
        }
    if values["format_version"] <= 2:
        cleaning = values["settings"]["cleaning"].replace("undisguise", "undisguise_format_2")
        values = values | {
            "settings": values["settings"] | {"cleaning": cleaning},
            "main_question": "toxicity" if values.get("ready") else None,
        }
    return values | {"format_version": FORMAT_VERSION}
