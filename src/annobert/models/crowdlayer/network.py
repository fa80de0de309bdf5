"""CrowdLayer's annotator matrices."""

import torch
from torch import Tensor, nn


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
