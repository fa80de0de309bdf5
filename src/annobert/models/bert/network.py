"""The encoder with a classifier on its first token: the plain baseline."""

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
