"""The paper's network: an encoder, pooled annotator vectors, and the fusion layers."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from annobert.networks.encoder import Encoder
from annobert.settings import Settings


class FusionLayer(nn.Module):
    """BERT's layer, able to compute only the first token's output."""

    def __init__(self, *, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.attention_output = nn.Linear(width, width)
        self.attention_norm = nn.LayerNorm(width, eps=1e-12)
        self.expand = nn.Linear(width, 4 * width)
        self.contract = nn.Linear(4 * width, width)
        self.output_norm = nn.LayerNorm(width, eps=1e-12)
        self.dropout = nn.Dropout(dropout)

    def forward(self, states: Tensor, mask: Tensor, *, first_only: bool = False) -> Tensor:
        key, value = self.key_value(states).chunk(2, dim=-1)
        states = states[:, :1] if first_only else states
        attended = functional.scaled_dot_product_attention(
            self._by_head(self.query(states)),
            self._by_head(key),
            self._by_head(value),
            attn_mask=mask[:, None, None, :],
            dropout_p=self.dropout.p if self.training else 0.0,
        )
        attended = self.attention_output(attended.transpose(1, 2).flatten(2))
        states = self.attention_norm(states + self.dropout(attended))
        changed = self.contract(functional.gelu(self.expand(states)))
        return self.output_norm(states + self.dropout(changed))

    def _by_head(self, states: Tensor) -> Tensor:
        return states.unflatten(-1, (self.heads, -1)).transpose(1, 2)


def initialise_like_bert(module: nn.Module) -> None:
    if isinstance(module, nn.Linear):
        nn.init.normal_(module.weight, std=0.02)
        nn.init.zeros_(module.bias)


class AnnotatorPool(nn.Module):
    """A table of vectors, mapped linearly to `mapped_width` if given, then pooled.

    `slots` is the most annotators on a training item, which concatenation has room for.
    """

    def __init__(
        self, vectors: Tensor, *, pooling: str, slots: int, frozen: bool, mapped_width: int | None
    ) -> None:
        super().__init__()
        self.vectors = nn.Parameter(vectors, requires_grad=not frozen)
        self.map = nn.Linear(vectors.shape[1], mapped_width) if mapped_width else nn.Identity()
        self.pooling, self.slots = pooling, slots
        if pooling == "sum":  # Loading cannot infer it from any weight's shape.
            self.register_buffer("saved_slots", torch.tensor(float(slots)))
        self.width = (mapped_width or vectors.shape[1]) * (slots if pooling == "concat" else 1)

    def forward(self, panels: Sequence[Sequence[int]]) -> Tensor:
        """A vector for each panel of annotators. An empty panel gets zeros."""
        members = [member for panel in panels for member in sorted(panel)]
        positions = torch.tensor(members, dtype=torch.long, device=self.vectors.device)
        distinct, where = positions.unique(return_inverse=True)
        vectors = self.map(self.vectors[distinct]).float().index_select(0, where)
        return torch.stack([self._pool(v) for v in vectors.split([len(p) for p in panels])])

    def _pool(self, vectors: Tensor) -> Tensor:
        if len(vectors) == 0:
            return vectors.new_zeros(self.width)
        if self.pooling == "mean":
            return vectors.mean(dim=0)
        if self.pooling == "max":
            return vectors.amax(dim=0)
        if (
            self.pooling == "sum"
        ):  # The sum is scaled down for panels larger than any seen in training.
            return vectors.sum(dim=0) * min(self.slots / len(vectors), 1)
        if len(vectors) > self.slots:  # More annotators than slots share them, in id order.
            vectors = torch.stack([run.mean(dim=0) for run in vectors.tensor_split(self.slots)])
        return nn.functional.pad(vectors.flatten(), (0, self.width - vectors.numel()))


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
