"""annobert.json: all that a saved model knows, apart from its weights and tokenizer."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from annobert.decision.rules import Rule
from annobert.settings import FORMAT_1_BEHAVIOUR, Settings

# Raise this, and add to `migrated`, whenever a saved folder would change.
FORMAT_VERSION = 2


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


class Base(BaseModel):
    """The public encoder from which a folder holds only the change."""

    model_config = ConfigDict(frozen=True)

    name: str
    revision: str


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
    times_as_fast: float


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION
    runtime: Literal["torch", "onnx", "onnx-int8"] = "torch"
    # Set for an export that has a screen before its reader.
    small: SmallTrial | None = None
    settings: Settings
    questions: tuple[Question, ...] = Field(min_length=1)
    annotators: tuple[str, ...]
    groups: dict[str, list[str]]
    uses_context: bool
    # For each attribute, the values that a profile can name, in the order of the jurors' rows.
    attributes: dict[str, list[str]] = {}
    # The name of the ready model that this is, or is a copy or an export of.
    ready: str | None = None
    base: Base | None = None
    # The share of the fine-tuning that was kept, and the folds that chose the rules.
    kept_share: float = 1.0
    folds: int = 1
    training_items: int = 0
    best_epoch: int = 0
    history: list[dict[str, float]] = []
    # SHA-256 of each file of weights.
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


def migrated(values: dict[str, Any]) -> dict[str, Any]:
    """A stored manifest of any version, in today's form."""
    if values["format_version"] == 1:
        question = {name: values[name] for name in Question.model_fields if name in values}
        values = values | {
            "questions": [{"name": "label", **question}],
            "settings": FORMAT_1_BEHAVIOUR | values["settings"],
        }
    return values | {"format_version": FORMAT_VERSION}
