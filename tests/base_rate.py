"""The least that a kind of model can be: it gives every text the training votes' shares."""

import json
import sys

import numpy as np

from annobert.core.contract import TextOnlyBackend
from annobert.core.fit_job import Fitted
from annobert.core.thresholds import HeldOut
from annobert.kinds import ModelKind

KIND = ModelKind(running=lambda: sys.modules[__name__], fitting=lambda: sys.modules[__name__])


class BaseRate(TextOnlyBackend):
    def __init__(self, shares):
        self.shares = list(shares)

    def probabilities(self, texts, contexts):
        return np.tile(self.shares, (len(texts), 1))

    def write(self, folder):
        (folder / "shares.json").write_text(json.dumps(self.shares))


def load(folder, manifest, hardware):
    return BaseRate(json.loads((folder / "shares.json").read_text()))


def fit(job):
    (data,), (validation,) = job.training, job.validation
    backend = BaseRate(data.shares.mean(axis=0))
    return Fitted(backend, [HeldOut(validation, backend.probabilities(validation.texts, None))])
