"""The network of Yin et al., "AnnoBERT", ICWSM 2023."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from annobert.encoders.encoder import Encoder
from annobert.encoders.fusion import FusionLayer, initialise_like_bert
from annobert.models.annobert.pooling import AnnotatorPool
from annobert.settings import Settings


class AnnoBERT(nn.Module):
    """Token states, each joined to the pooled annotators, pass through new layers to a class."""

    def __init__(
        self, encoder: Encoder, settings: Settings, *, classes: int, vectors: Tensor, slots: int
    ) -> None:
        super().__init__()
        width = encoder.width
        self.encoder = encoder
        self.annotators = None
        if settings.use_annotators:
            self.annotators = AnnotatorPool(
                vectors,
                pooling=settings.pooling,
                slots=slots,
                frozen=settings.embedding_is_frozen,
                mapped_width=width if settings.embedding == "history" else None,
            )
        self.dropout = nn.Dropout(settings.dropout)
        self.join = nn.Linear(width + (self.annotators.width if self.annotators else 0), width)
        heads = encoder.config.num_attention_heads
        self.layers = nn.ModuleList(
            FusionLayer(width=width, heads=heads, dropout=settings.dropout)
            for _ in range(settings.fusion_layers)
        )
        self.pooler = nn.Linear(width, width)
        self.classifier = nn.Linear(width, classes)
        for module in (self.join, self.layers, self.pooler, self.classifier):
            module.apply(initialise_like_bert)

    def forward(self, ids: Tensor, segments: Tensor, panels: Sequence[Sequence[int]]) -> Tensor:
        return self.classify(self.encoder(ids, segments), segments > 0, self.pool(panels))

    def pool(self, panels: Sequence[Sequence[int]]) -> Tensor:
        if self.annotators is None:
            return self.join.weight.new_zeros(len(panels), 0)
        return self.annotators(panels)

    def classify(self, states: Tensor, mask: Tensor, pooled: Tensor) -> Tensor:
        beside_each_token = pooled[:, None].expand(-1, states.shape[1], -1).to(states.dtype)
        states = self.join(self.dropout(torch.cat([states, beside_each_token], dim=-1))).tanh()
        for layer in self.layers:
            states = layer(states, mask, first_only=layer is self.layers[-1])
        return self.classifier(self.dropout(self.pooler(states[:, 0]).tanh()))
