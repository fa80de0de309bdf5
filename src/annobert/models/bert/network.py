"""The encoder with a classifier on its first token: the BERT and CrowdLayer baselines."""

import torch
from torch import Tensor, nn

from annobert.encoders.encoder import Encoder
from annobert.encoders.fusion import initialise_like_bert


class Classifier(nn.Module):
    def __init__(self, encoder: Encoder, *, classes: int, dropout: float) -> None:
        super().__init__()
        self.encoder = encoder
        self.pooler = nn.Linear(encoder.width, encoder.width)
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(encoder.width, classes)
        for module in (self.pooler, self.output):
            initialise_like_bert(module)

    def forward(self, ids: Tensor, segments: Tensor) -> Tensor:
        return self.classify(self.encoder(ids, segments))

    def classify(self, states: Tensor) -> Tensor:
        return self.output(self.dropout(self.pooler(states[:, 0]).tanh()))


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
