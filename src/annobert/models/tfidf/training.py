"""Fitting the TF-IDF baseline to gold."""

from annobert.decision.choosing import HeldOut
from annobert.fitting.job import FitJob, Fitted
from annobert.models.tfidf.backend import TfidfBackend
from annobert.models.tfidf.classifier import Tfidf


def fit(job: FitJob) -> Fitted:
    (data,), (validation,) = job.training, job.validation
    model = Tfidf.fit(data, validation)
    return Fitted(TfidfBackend(model), [HeldOut(validation, model.probabilities(validation.texts))])
