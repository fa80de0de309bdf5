"""annobert.json: all that a saved model knows, apart from its weights and tokenizer."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, model_validator

from annobert.decision.rules import Rule
from annobert.settings import Settings

FILE_NAME = "annobert.json"
# Raise this, and add a migration to `loading`, whenever a saved folder would change.
FORMAT_VERSION = 1


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION
    runtime: Literal["torch", "onnx", "onnx-int8"] = "torch"
    settings: Settings
    classes: tuple[str, ...]
    positive: str | None
    ordered: bool
    label_map: dict[str, str]
    annotators: tuple[str, ...]
    # Positions of the annotators who answer when none is named.
    population: tuple[int, ...]
    groups: dict[str, list[str]]
    uses_context: bool
    # The rule for the population or a group, and the rule for one annotator.
    rule: Rule = Rule()
    vote_rule: Rule = Rule()
    training_items: int = 0
    validation_table: list[list[int]] = []
    best_epoch: int = 0
    history: list[dict[str, float]] = []
    # SHA-256 of each file of weights.
    checksums: dict[str, str] = {}

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if len(self.classes) < 2 or self.positive not in (None, *self.classes):
            raise ValueError("the classes and the positive class do not agree")
        members = {member for members in self.groups.values() for member in members}
        if not members <= set(self.annotators) or not self.population:
            raise ValueError("the groups and the annotators do not agree")
        if not set(self.population) <= set(range(len(self.annotators))):
            raise ValueError("the population and the annotators do not agree")
        return self

    @property
    def positive_index(self) -> int | None:
        return None if self.positive is None else self.classes.index(self.positive)
