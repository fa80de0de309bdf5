"""Text classification where people disagree."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from annobert import models  # noqa: F401 (registers the kinds of model)
from annobert.errors import AnnoBERTError

# These libraries report to their makers unless they are told not to, before they start.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

if TYPE_CHECKING:
    from annobert.annotators.check import check
    from annobert.annotators.consensus import consensus
    from annobert.annotators.differences import differences
    from annobert.annotators.embed import embed
    from annobert.annotators.stand_in import stand_in
    from annobert.core.model import Model, forget, load
    from annobert.corpus.prevalence import prevalence
    from annobert.corpus.sampling import sample
    from annobert.corpus.spark import predict_spark
    from annobert.data.dataset import Dataset
    from annobert.evaluation.audit import audit
    from annobert.evaluation.calibrate import calibrate
    from annobert.evaluation.evaluate import evaluate
    from annobert.evaluation.fairness import fairness
    from annobert.evaluation.review import review
    from annobert.evaluation.why import why
    from annobert.io.read import read
    from annobert.labelling.asking import label
    from annobert.labelling.finding import find
    from annobert.models.jury.adapt.newcomers import adapt
    from annobert.models.jury.export.exporting import export
    from annobert.reporting.page import report
    from annobert.reporting.papers import plot, to_latex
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
    "find",
    "forget",
    "label",
    "load",
    "plot",
    "predict_spark",
    "prevalence",
    "read",
    "report",
    "review",
    "sample",
    "stand_in",
    "to_latex",
    "train",
    "why",
]

_HOMES = {
    "Dataset": "data.dataset",
    "JuryClassifier": "training.scikit_learn",
    "Model": "core.model",
    "Settings": "settings",
    "adapt": "models.jury.adapt.newcomers",
    "audit": "evaluation.audit",
    "calibrate": "evaluation.calibrate",
    "check": "annotators.check",
    "consensus": "annotators.consensus",
    "differences": "annotators.differences",
    "embed": "annotators.embed",
    "evaluate": "evaluation.evaluate",
    "export": "models.jury.export.exporting",
    "fairness": "evaluation.fairness",
    "find": "labelling.finding",
    "forget": "core.model",
    "label": "labelling.asking",
    "load": "core.model",
    "plot": "reporting.papers",
    "predict_spark": "corpus.spark",
    "prevalence": "corpus.prevalence",
    "read": "io.read",
    "report": "reporting.page",
    "review": "evaluation.review",
    "sample": "corpus.sampling",
    "stand_in": "annotators.stand_in",
    "to_latex": "reporting.papers",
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
