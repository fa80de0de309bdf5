"""Prediction on a CPU with no padding: a batch is one long row of tokens.

Attention runs on each run of texts of one length, so it needs no mask, and nothing that is
computed for a text depends on the others.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from annobert.encoders.tokens import Tokens

# oneDNN compiles a kernel for each number of rows, so those are kept few.
_ROW_STEP = 32


def can_pack(model: Any) -> bool:
    config = model.config
    return (
        config.model_type in {"bert", "roberta", "xlm-roberta", "mpnet"}
        and config.hidden_act == "gelu"
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
    )


class _Linear:
    """In bf16, the weights are laid out once for oneDNN, which also applies the activation.

    Those operators are private to PyTorch. Where they are missing, the public ones run.
    """

    def __init__(self, *layers: nn.Linear, bf16: bool, gelu: bool = False) -> None:
        self._weight = torch.cat([layer.weight.detach() for layer in layers])
        self._bias = torch.cat([layer.bias.detach() for layer in layers])
        self._gelu = gelu
        if bf16:
            self._weight, self._bias = self._weight.bfloat16(), self._bias.bfloat16()
            with suppress(AttributeError, RuntimeError):
                if hasattr(torch.ops.mkldnn, "_linear_pointwise"):
                    self._weight = torch.ops.mkldnn._reorder_linear_weight(self._weight, 1024)  # noqa: SLF001

    def __call__(self, states: Tensor) -> Tensor:
        if self._weight.is_mkldnn:
            after, kind = ("gelu", "none") if self._gelu else ("none", "")
            return torch.ops.mkldnn._linear_pointwise(  # noqa: SLF001
                states, self._weight, self._bias, after, [], kind
            )
        states = functional.linear(states, self._weight, self._bias)
        return functional.gelu(states) if self._gelu else states


class _Layer:
    def __init__(self, layer: Any, heads: int, bf16: bool) -> None:
        if hasattr(layer.attention, "attn"):  # MPNet's names.
            own, norm = layer.attention.attn, layer.attention.LayerNorm
            projections, mix = (own.q, own.k, own.v), own.o
        else:
            own, norm = layer.attention.self, layer.attention.output.LayerNorm
            projections, mix = (own.query, own.key, own.value), layer.attention.output.dense
        self._heads = heads
        self._project = _Linear(*projections, bf16=bf16)
        self._mix = _Linear(mix, bf16=bf16)
        self._expand = _Linear(layer.intermediate.dense, bf16=bf16, gelu=True)
        self._contract = _Linear(layer.output.dense, bf16=bf16)
        self._norms = (norm, layer.output.LayerNorm)

    def __call__(self, states: Tensor, runs: list[tuple[int, int]], bias: Tensor | None) -> Tensor:
        projected, attended, start = self._project(states), torch.zeros_like(states), 0
        for length, texts in runs:
            rows = slice(start, start := start + length * texts)
            parts = projected[rows].view(texts, length, 3, self._heads, -1).permute(2, 0, 3, 1, 4)
            query, key, value = parts.contiguous()
            # Twice as fast as PyTorch's fused attention, at these lengths.
            scores = (query @ key.transpose(-1, -2)).mul_(query.shape[-1] ** -0.5)
            if bias is not None:
                scores.add_(bias[..., :length, :length])
            result = (scores.softmax(dim=-1) @ value).transpose(1, 2)
            attended[rows].view_as(result).copy_(result)
        states = self._norms[0](self._mix(attended).add_(states))
        return self._norms[1](self._contract(self._expand(states)).add_(states))


class PackedEncoder:
    """A copy of a BERT, RoBERTa or MPNet as its weights stand."""

    def __init__(self, model: Any, *, bf16: bool) -> None:
        config = model.config
        self._embeddings = model.embeddings
        self._distance_bias = getattr(model.encoder, "compute_position_bias", None)
        self._layers = [
            _Layer(one, config.num_attention_heads, bf16) for one in model.encoder.layer
        ]
        self._first_position = 0 if config.model_type == "bert" else config.pad_token_id + 1
        self._has_token_types = getattr(config, "type_vocab_size", 0) > 1
        self._dtype = torch.bfloat16 if bf16 else torch.float32

    def __call__(self, inputs: Sequence[Tokens]) -> list[Tensor]:
        """The states of each run of inputs of one length, as texts by tokens by width."""
        lengths = np.array([len(tokens.ids) for tokens in inputs])
        positions = np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)
        follows_text = positions >= np.repeat([tokens.text_length for tokens in inputs], lengths)
        ids = np.fromiter(chain.from_iterable(tokens.ids for tokens in inputs), np.int64)
        rows = np.stack(
            [ids, positions + self._first_position, follows_text & self._has_token_types]
        )
        words, places, types = torch.from_numpy(np.pad(rows, ((0, 0), (0, -len(ids) % _ROW_STEP))))

        tables = self._embeddings
        states = tables.word_embeddings(words)
        if hasattr(tables, "token_type_embeddings"):
            states.add_(tables.token_type_embeddings(types))
        states = tables.LayerNorm(states.add_(tables.position_embeddings(places))).to(self._dtype)
        runs = [(length, len(list(run))) for length, run in groupby(lengths.tolist())]
        bias = None
        if self._distance_bias:
            bias = self._distance_bias(states[None, : lengths.max()]).to(self._dtype)
        for layer in self._layers:
            states = layer(states, runs, bias)
        pieces = states[: len(ids)].float().split([length * texts for length, texts in runs])
        return [p.view(texts, length, -1) for p, (length, texts) in zip(pieces, runs, strict=True)]
