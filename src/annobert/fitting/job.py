"""What the fitting step is given, and what it gives back, for every kind of model."""

from dataclasses import dataclass, field
from pathlib import Path

from annobert.data.coded import Coded
from annobert.decision.choosing import HeldOut
from annobert.inference.contract import Backend
from annobert.settings import Settings


@dataclass(frozen=True)
class FitJob:
    # A Coded for each question, all over the same items and annotators.
    training: list[Coded]
    validation: list[Coded]
    settings: Settings
    # Where a long run may keep its state, to carry on after being stopped.
    checkpoints: Path | None = None


@dataclass(frozen=True)
class Fitted:
    backend: Backend
    # Its predictions for each question's validation items, which the decision step is fitted on.
    held_out: list[HeldOut]
    best_epoch: int = 1
    history: list[dict[str, float]] = field(default_factory=list)
