"""Training the plain classifier on votes, through a matrix for each annotator."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from annobert.core.fit_job import FitJob
from annobert.models.bert.fit import BertTask
from annobert.networks.epochs import fit_network
from annobert.networks.stepper import votes_in_share
from annobert.support.arrays import Ints


class CrowdLayer(nn.Module):
    """A matrix for each annotator, on the classifier's output (Rodrigues and Pereira, 2018).

    It acts on log-probabilities, so that at its start, the identity, it changes nothing. On
    probabilities it would hold every vote's odds between 1/e and e, and a rare class is rarer.
    """

    def __init__(self, *, annotators: int, classes: int) -> None:
        super().__init__()
        self.matrices = nn.Parameter(torch.eye(classes).repeat(annotators, 1, 1))

    def forward(self, logits: Tensor, annotators: Tensor) -> Tensor:
        matrices = self.matrices.index_select(0, annotators)
        return (matrices * logits.log_softmax(dim=-1)[:, None, :]).sum(dim=-1)


_CROWD_RATE = 1e-3


class CrowdLayerTask(BertTask):
    """The annotators' matrices are discarded when training ends."""

    def __init__(self, job: FitJob) -> None:
        super().__init__(job)
        data = self.data
        self._crowd = CrowdLayer(annotators=len(data.annotators), classes=len(data.classes))
        self.network = nn.ModuleList([self.classifier, self._crowd])

    def instances(self, epoch: int) -> Ints:
        return np.flatnonzero(self.data.counts.sum(axis=1))

    def parameter_groups(self) -> list[dict[str, Any]]:
        crowd = {"params": list(self._crowd.parameters()), "lr": _CROWD_RATE}
        return [*super().parameter_groups(), crowd]

    def loss(self, batch: Ints, whole: Ints) -> Tensor:
        data, logits = self.data, self.logits(batch)
        votes, places = data.votes_of_batch(batch)
        places_of, annotators, labels = (
            torch.as_tensor(values, device=logits.device)
            for values in (places, data.vote_annotator[votes], data.vote_label[votes])
        )
        as_each = self._crowd(logits.index_select(0, places_of), annotators)
        return cross_entropy(as_each, labels, reduction="sum") / votes_in_share(data, batch, whole)


make_task = CrowdLayerTask
fit = partial(fit_network, make_task=make_task)
