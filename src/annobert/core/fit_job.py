"""What the fitting step is given, and what it gives back, for every kind of model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from annobert.annotators.attribute_effects import Design
from annobert.core.contract import Backend
from annobert.core.predictor import Predictor
from annobert.core.thresholds import HeldOut
from annobert.data.coded import Coded
from annobert.data.rules import WordedRule
from annobert.settings import Settings


@dataclass(frozen=True)
class FitJob:
    # There is one for each question, all over the same items and annotators.
    training: list[Coded]
    validation: list[Coded]
    settings: Settings
    # A long run may keep its state here, to carry on after being stopped.
    checkpoints: Path | None = None
    # The model to start from, and the annotators' attributes, for a kind that uses them.
    start: Predictor | None = None
    design: Design | None = None
    # The questions that carry on from the start's of the same name and classes.
    inherited: frozenset[str] = frozenset()
    # The question that holds moderators' decisions to keep or remove, if one does.
    decision_question: str | None = None
    # The wording of any question that has one, by its name.
    rules: Mapping[str, WordedRule] = field(default_factory=dict)
    # A fold keeps its last state too, so that a stopped run need not train it again.
    is_fold: bool = False


@dataclass(frozen=True)
class Fitted:
    backend: Backend
    # The thresholds are chosen on these predictions for each question's validation items.
    held_out: list[HeldOut]
    best_epoch: int = 1
    history: list[dict[str, float]] = field(default_factory=list)
    kept_share: float = 1.0
    # For each question, the plain cases that it rehearsed, as soft votes.
    rehearsed: list[Coded] = field(default_factory=list)
