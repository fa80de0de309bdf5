"""BERT in plain PyTorch, so that opening a saved model need not import transformers.

Its weights have transformers' names, so that either can read the other's.
"""

import json
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


class BertConfig(SimpleNamespace):
    def to_json_file(self, path: Path) -> None:
        path.write_text(json.dumps(vars(self), indent=2, sort_keys=True), "utf-8")


def is_plain_bert(config: Any) -> bool:
    return (
        config.model_type == "bert"
        and config.hidden_act == "gelu"
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
    )


def _unset_linear(inputs: int, outputs: int) -> nn.Linear:
    """Drawing random weights takes longer than loading the real ones."""
    layer = nn.Linear(1, 1)
    layer.in_features, layer.out_features = inputs, outputs
    layer.weight = nn.Parameter(torch.empty(outputs, inputs))
    layer.bias = nn.Parameter(torch.empty(outputs))
    return layer


def _module(**parts: nn.Module) -> Any:
    return nn.ModuleDict(parts)


class _Embeddings(nn.Module):
    def __init__(self, config: Any) -> None:
        super().__init__()
        width = config.hidden_size
        self.word_embeddings, self.position_embeddings, self.token_type_embeddings = (
            nn.Embedding.from_pretrained(torch.empty(rows, width), freeze=False)
            for rows in (config.vocab_size, config.max_position_embeddings, config.type_vocab_size)
        )
        self.LayerNorm = nn.LayerNorm(width, config.layer_norm_eps)
        self.dropout = nn.Dropout(config.hidden_dropout_prob)

    def forward(self, ids: Tensor, types: Tensor) -> Tensor:
        states = self.word_embeddings(ids) + self.token_type_embeddings(types)
        places = torch.arange(ids.shape[1], device=ids.device)
        return self.dropout(self.LayerNorm(states + self.position_embeddings(places)))


class _Residual(nn.Module):
    def __init__(self, inputs: int, config: Any) -> None:
        super().__init__()
        self.dense = _unset_linear(inputs, config.hidden_size)
        self.LayerNorm = nn.LayerNorm(config.hidden_size, config.layer_norm_eps)
        self.dropout = nn.Dropout(config.hidden_dropout_prob)

    def forward(self, update: Tensor, states: Tensor) -> Tensor:
        return self.LayerNorm(self.dropout(self.dense(update)) + states)


class _Layer(nn.Module):
    def __init__(self, config: Any) -> None:
        super().__init__()
        width, self._config = config.hidden_size, config
        projections = {name: _unset_linear(width, width) for name in ("query", "key", "value")}
        self.attention: Any = nn.ModuleDict(
            {"self": _module(**projections), "output": _Residual(width, config)}
        )
        self.intermediate = _module(dense=_unset_linear(width, config.intermediate_size))
        self.output = _Residual(config.intermediate_size, config)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        query, key, value = (
            project(states).unflatten(-1, (self._config.num_attention_heads, -1)).transpose(1, 2)
            for project in self.attention.self.values()
        )
        dropout = self._config.attention_probs_dropout_prob if self.training else 0.0
        attended = functional.scaled_dot_product_attention(
            query, key, value, attn_mask=mask, dropout_p=dropout
        )
        states = self.attention.output(attended.transpose(1, 2).flatten(2), states)
        return self.output(functional.gelu(self.intermediate.dense(states)), states)


class Bert(nn.Module):
    """Its weights are unset until they are loaded."""

    def __init__(self, config: BertConfig) -> None:
        super().__init__()
        self.config = config
        self.embeddings = _Embeddings(config)
        layers = nn.ModuleList(_Layer(config) for _ in range(config.num_hidden_layers))
        self.encoder = _module(layer=layers)

    @property
    def device(self) -> torch.device:
        return self.embeddings.word_embeddings.weight.device

    def get_input_embeddings(self) -> nn.Embedding:
        return self.embeddings.word_embeddings

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor | None = None
    ) -> SimpleNamespace:
        types = torch.zeros_like(input_ids) if token_type_ids is None else token_type_ids
        states, mask = self.embeddings(input_ids, types), attention_mask[:, None, None, :] > 0
        for layer in self.encoder.layer:
            states = layer(states, mask)
        return SimpleNamespace(last_hidden_state=states)
