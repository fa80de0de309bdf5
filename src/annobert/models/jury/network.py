"""The jury network: one pass over a text gives what is needed to answer as anyone."""

import torch
from torch import Tensor, nn

from annobert.encoders.encoder import Encoder
from annobert.models.jury.jurors import RANK

# Speeds up the annotators' weights, which otherwise learn only after the encoder has overfitted.
_WEIGHT_GAIN = 4.0


class JuryReader(nn.Module):
    """For each text, 2 + RANK rows of logits: gold's, everyone's, then the directions.

    An annotator's logits are everyone's, plus their bias, plus their own mix of the directions.
    With `attends`, each row has its own attention over the tokens, so that an annotator's mix
    also decides which words they heed. Otherwise all rows are means over the text's tokens.
    """

    def __init__(self, encoder: Encoder, *, classes: int, attends: bool) -> None:
        super().__init__()
        self.encoder, self.classes = encoder, classes
        self.head = nn.Linear(encoder.width, (2 + RANK) * classes)
        self.queries = nn.Parameter(torch.zeros(encoder.width, 2 + RANK)) if attends else None

    def forward(self, ids: Tensor, segments: Tensor) -> Tensor:
        return self.summarise(self.encoder(ids, segments).float(), segments)

    def summarise(self, states: Tensor, segments: Tensor) -> Tensor:
        in_text = (segments == 1)[:, :, None]
        with torch.autocast(states.device.type, enabled=False):
            if self.queries is None:
                mean = (states * in_text).sum(dim=1) / in_text.sum(dim=1).clamp(min=1)
                return self.head(mean).unflatten(-1, (2 + RANK, -1))
            attention = (states @ self.queries).masked_fill(~in_text, -1e30).softmax(dim=1)
            logits = self.head(states).unflatten(-1, (2 + RANK, -1))
            return (attention[..., None] * logits).sum(dim=1)


class JurorTable(nn.Module):
    """A row for each annotator: a bias for each class, then a weight for each direction.

    The weights are shared between questions, each of which has its own directions.

    With `known` vectors (CTR's, say), a row is a linear map of those plus, unless `frozen`,
    a part of its own. That part is held near zero, and so the row near its `prior`.
    """

    known: Tensor
    prior: Tensor

    def __init__(self, known: Tensor, *, classes: int, frozen: bool) -> None:
        super().__init__()
        centred = known - known.mean(dim=0)
        self.register_buffer("known", centred / centred.norm(dim=1).mean().clamp(min=1e-6))
        self.register_buffer("prior", torch.zeros(len(known), classes + RANK))
        self.map = nn.Parameter(torch.zeros(known.shape[1], classes + RANK))
        # The directions start at zero, so their gradient is zero unless these weights are not.
        own = torch.cat([torch.zeros(len(known), classes), 0.3 * torch.randn(len(known), RANK)], 1)
        self.own = nn.Parameter(torch.zeros_like(own) if frozen else own, requires_grad=not frozen)

    def forward(self) -> Tensor:
        rows = self.own + self.known @ self.map
        return self.prior + torch.cat([rows[:, :-RANK], _WEIGHT_GAIN * rows[:, -RANK:]], dim=1)
