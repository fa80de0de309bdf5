"""The new transformer layers that follow the encoder."""

from torch import Tensor, nn
from torch.nn import functional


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
