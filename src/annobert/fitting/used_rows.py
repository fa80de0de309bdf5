"""Training only the rows of a word table that the training texts use.

The other rows never get a gradient, so Adam would pass over them at every step to change nothing.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from annobert.encoders.tokens import Tokens


class UsedRows(nn.Module):
    """Stands in for `table` while it trains. The table keeps the weights between steps."""

    _ids: Tensor
    _places: Tensor

    def __init__(self, table: nn.Embedding, inputs: Sequence[Tokens], pad_id: int) -> None:
        super().__init__()
        used = np.fromiter({pad_id, *chain.from_iterable(one.ids for one in inputs)}, np.int64)
        ids = torch.from_numpy(np.sort(used)).to(table.weight.device)
        places = ids.new_zeros(table.num_embeddings)
        places[ids] = torch.arange(len(ids), device=ids.device)
        self.register_buffer("_ids", ids)
        self.register_buffer("_places", places)
        self._whole = table.weight.data
        self.rows = nn.Parameter(self._whole[ids])
        self._hook = table.register_forward_hook(self._look_up)
        table.requires_grad_(False)

    def _look_up(self, table: nn.Module, inputs: Any, found: Tensor) -> Tensor:
        return (
            nn.functional.embedding(self._places[inputs[0]], self.rows) if table.training else found
        )

    def take(self) -> None:
        self.rows.data.copy_(self._whole[self._ids])

    def put_back(self) -> None:
        self._whole.index_copy_(0, self._ids, self.rows.data)

    def detach(self) -> None:
        self._hook.remove()
