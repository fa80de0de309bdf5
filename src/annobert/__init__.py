"""Text classification where people disagree."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from annobert.errors import AnnoBERTError

if TYPE_CHECKING:
    from annobert.annotators.check import check
    from annobert.annotators.consensus import consensus
    from annobert.annotators.differences import differences
    from annobert.data.dataset import Dataset
    from annobert.embeddings.embed import embed
    from annobert.evaluation.audit import audit
    from annobert.evaluation.calibrate import calibrate
    from annobert.evaluation.evaluate import evaluate
    from annobert.evaluation.fairness import fairness
    from annobert.evaluation.review import review
    from annobert.evaluation.why import why
    from annobert.inference.loading import load
    from annobert.inference.model import Model
    from annobert.io.read import read
    from annobert.models.jury.adapt import adapt
    from annobert.models.jury.export import export
    from annobert.reporting.page import report
    from annobert.settings import Settings
    from annobert.training.scikit_learn import JuryClassifier
    from annobert.training.train import train

__all__ = [
    "AnnoBERTError",
    "Dataset",
    "JuryClassifier",
    "Model",
    "Settings",
    "adapt",
    "audit",
    "calibrate",
    "check",
    "consensus",
    "differences",
    "embed",
    "evaluate",
    "export",
    "fairness",
    "load",
    "read",
    "report",
    "review",
    "train",
    "why",
]

_HOMES = {
    "Dataset": "data.dataset",
    "JuryClassifier": "training.scikit_learn",
    "Model": "inference.model",
    "Settings": "settings",
    "adapt": "models.jury.adapt",
    "audit": "evaluation.audit",
    "calibrate": "evaluation.calibrate",
    "check": "annotators.check",
    "consensus": "annotators.consensus",
    "differences": "annotators.differences",
    "embed": "embeddings.embed",
    "evaluate": "evaluation.evaluate",
    "export": "models.jury.export",
    "fairness": "evaluation.fairness",
    "load": "inference.loading",
    "read": "io.read",
    "report": "reporting.page",
    "review": "evaluation.review",
    "train": "training.train",
    "why": "evaluation.why",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("annobert")
    if name not in _HOMES:
        raise AttributeError(f"module 'annobert' has no attribute {name!r}")
    return getattr(import_module(f"annobert.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
