"""Training the BERT baseline on gold, and CrowdLayer on votes."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from annobert.arrays import Ints
from annobert.data.coded import Coded
from annobert.decision.choosing import Validation, validate
from annobert.encoders.encoder import Encoder
from annobert.models.bert.backend import ClassifierBackend
from annobert.models.bert.network import Classifier, CrowdLayer
from annobert.settings import Settings

_CROWD_RATE = 1e-3


class BertTask:
    judged_by = "macro_f1"

    def __init__(self, encoder: Encoder, data: Coded, held_out: Coded, settings: Settings) -> None:
        self._encoder, self._data, self._held_out = encoder, data, held_out
        self._settings, self.text, self.words = settings, encoder.text, encoder.words
        self.inputs = encoder.text.encode(data.texts, data.contexts)
        self.lengths: Ints = np.array([len(tokens.ids) for tokens in self.inputs])
        self._classifier = Classifier(encoder, classes=len(data.classes), dropout=settings.dropout)
        self.network: nn.Module = self._classifier

    def instances(self, epoch: int) -> Ints:
        return np.flatnonzero(self._data.gold >= 0)

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": list(self._classifier.parameters())}]

    def _logits(self, batch: Ints) -> Tensor:
        padded = self._encoder.text.pad([self.inputs[at] for at in batch])
        return self._classifier(*self._encoder.tensors(padded)).float()

    def loss(self, batch: Ints) -> Tensor:
        logits = self._logits(batch)
        return cross_entropy(logits, torch.as_tensor(self._data.gold[batch], device=logits.device))

    def validate(self) -> tuple[ClassifierBackend, Validation]:
        backend = ClassifierBackend(self._classifier, self._settings.mixed_precision)
        data = self._held_out
        return backend, validate(
            data, self._settings, backend.probabilities(data.texts, data.contexts)
        )


class CrowdLayerTask(BertTask):
    """The annotators' matrices are left behind when training ends."""

    def __init__(self, encoder: Encoder, data: Coded, held_out: Coded, settings: Settings) -> None:
        super().__init__(encoder, data, held_out, settings)
        self._crowd = CrowdLayer(annotators=len(data.annotators), classes=len(data.classes))
        self.network = nn.ModuleList([self._classifier, self._crowd])

    def instances(self, epoch: int) -> Ints:
        return np.flatnonzero(self._data.counts.sum(axis=1))

    def parameter_groups(self) -> list[dict[str, Any]]:
        crowd = {"params": list(self._crowd.parameters()), "lr": _CROWD_RATE}
        return [*super().parameter_groups(), crowd]

    def loss(self, batch: Ints) -> Tensor:
        data, logits = self._data, self._logits(batch)
        votes, places = data.votes_of_batch(batch)
        places_of, annotators, labels = (
            torch.as_tensor(values, device=logits.device)
            for values in (places, data.vote_annotator[votes], data.vote_label[votes])
        )
        return cross_entropy(self._crowd(logits.index_select(0, places_of), annotators), labels)
