"""Text classification where people disagree."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from annobert.errors import AnnoBERTError

if TYPE_CHECKING:
    from annobert.annotators.audit import audit
    from annobert.annotators.check import check
    from annobert.annotators.consensus import consensus
    from annobert.data.dataset import Dataset
    from annobert.embeddings.embed import embed
    from annobert.evaluation.evaluate import evaluate
    from annobert.evaluation.review import review
    from annobert.evaluation.why import why
    from annobert.inference.loading import load
    from annobert.inference.model import Model
    from annobert.io.reading import read
    from annobert.models.jury.adapt import adapt
    from annobert.models.jury.export import export
    from annobert.reporting.page import report
    from annobert.settings import Settings
    from annobert.training.train import train

__all__ = [
    "AnnoBERTError",
    "Dataset",
    "Model",
    "Settings",
    "adapt",
    "audit",
    "check",
    "consensus",
    "embed",
    "evaluate",
    "export",
    "load",
    "read",
    "report",
    "review",
    "train",
    "why",
]

_HOMES = {
    "Dataset": "data.dataset",
    "Model": "inference.model",
    "Settings": "settings",
    "adapt": "models.jury.adapt",
    "audit": "annotators.audit",
    "check": "annotators.check",
    "consensus": "annotators.consensus",
    "embed": "embeddings.embed",
    "evaluate": "evaluation.evaluate",
    "export": "models.jury.export",
    "load": "inference.loading",
    "read": "io.reading",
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
