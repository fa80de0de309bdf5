"""Training the BERT baseline on gold."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from annobert.core.fit_job import FitJob
from annobert.core.thresholds import HeldOut
from annobert.models.bert.run import Classifier, ClassifierBackend
from annobert.networks.encoder import pretrained_encoder
from annobert.networks.epochs import fit_network
from annobert.support.arrays import Ints


class BertTask:
    judged_by = "macro_f1"

    def __init__(self, job: FitJob) -> None:
        (data,), (held_out,), settings = job.training, job.validation, job.settings
        encoder = pretrained_encoder(settings)
        self._encoder, self.data, self._held_out = encoder, data, held_out
        self._settings, self.text = settings, encoder.text
        self.inputs = encoder.text.encode(data.texts, data.contexts)
        self.lengths: Ints = np.array([len(tokens.ids) for tokens in self.inputs])
        self.total_lengths = self.lengths
        self.classifier = Classifier(encoder, classes=len(data.classes), dropout=settings.dropout)
        self.network: nn.Module = self.classifier

    def instances(self, epoch: int) -> Ints:
        return np.flatnonzero(self.data.gold >= 0)

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": list(self.classifier.parameters())}]

    def logits(self, batch: Ints) -> Tensor:
        padded = self._encoder.text.pad([self.inputs[at] for at in batch])
        return self.classifier(*self._encoder.tensors(padded)).float()

    def loss(self, batch: Ints, whole: Ints) -> Tensor:
        logits = self.logits(batch)
        return cross_entropy(logits, torch.as_tensor(self.data.gold[batch], device=logits.device))

    def validate(self) -> tuple[ClassifierBackend, list[HeldOut]]:
        backend = ClassifierBackend(self.classifier, self._settings.mixed_precision)
        data = self._held_out
        return backend, [HeldOut(data, backend.probabilities(data.texts, data.contexts))]


make_task = BertTask
fit = partial(fit_network, make_task=make_task)
