"""What the fitting step is given, and what it gives back, for every kind of model."""

from dataclasses import dataclass, field
from pathlib import Path

from annobert.annotators.attribute_effects import Design
from annobert.data.coded import Coded
from annobert.decision.choosing import HeldOut
from annobert.inference.contract import Backend
from annobert.inference.predictor import Predictor
from annobert.settings import Settings


@dataclass(frozen=True)
class FitJob:
    # A Coded for each question, all over the same items and annotators.
    training: list[Coded]
    validation: list[Coded]
    settings: Settings
    # Where a long run may keep its state, to carry on after being stopped.
    checkpoints: Path | None = None
    # The model to start from, and the annotators' attributes, for a kind that uses them.
    start: Predictor | None = None
    design: Design | None = None
    # A fold keeps its last state too, so that a stopped run need not train it again.
    is_fold: bool = False


@dataclass(frozen=True)
class Fitted:
    backend: Backend
    # Its predictions for each question's validation items, which the decision step is fitted on.
    held_out: list[HeldOut]
    best_epoch: int = 1
    history: list[dict[str, float]] = field(default_factory=list)
    kept_share: float = 1.0
