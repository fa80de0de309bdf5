"""Fitting the TF-IDF baseline to gold."""

from annobert.core.fit_job import FitJob, Fitted
from annobert.core.thresholds import HeldOut
from annobert.models.tfidf.run import Tfidf, TfidfBackend


def fit(job: FitJob) -> Fitted:
    (data,), (validation,) = job.training, job.validation
    model = Tfidf.fit(data, validation)
    return Fitted(TfidfBackend(model), [HeldOut(validation, model.probabilities(validation.texts))])
