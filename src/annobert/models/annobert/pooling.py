"""Annotators' vectors, and pooling several into one."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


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
        if self.pooling == "sum":  # Scaled down for panels larger than any seen in training.
            return vectors.sum(dim=0) * min(self.slots / len(vectors), 1)
        if len(vectors) > self.slots:  # More annotators than slots share them, in id order.
            vectors = torch.stack([run.mean(dim=0) for run in vectors.tensor_split(self.slots)])
        return nn.functional.pad(vectors.flatten(), (0, self.width - vectors.numel()))
