"""The pretrained encoder that every network starts from."""

import json
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from annobert.encoders.bert import Bert, BertConfig, is_plain_bert
from annobert.encoders.tokens import Batch, InputBuilder
from annobert.errors import AnnoBERTError
from annobert.settings import Settings
from annobert.wording import setting

_DROPOUT_FIELDS = (
    "hidden_dropout_prob",
    "attention_probs_dropout_prob",
    "dropout",
    "attention_dropout",
    "embedding_dropout",
    "mlp_dropout",
)


class Encoder(nn.Module):
    """A BERT-like model with its tokenizer. It gives a state for each token."""

    def __init__(self, model: Any, tokenizer: Tokenizer, settings: Settings) -> None:
        super().__init__()
        if getattr(model, "pooler", None) is not None and model.config.model_type != "albert":
            model.pooler = None
        self.model = model
        self.config = model.config
        self.width: int = model.config.hidden_size
        self.text = InputBuilder(tokenizer, model.config.pad_token_id or 0, settings)
        self._has_token_types = getattr(model.config, "type_vocab_size", 0) > 1
        if hasattr(model, "embeddings"):
            model.embeddings.register_forward_hook(_in_autocast_type)
        _freeze_lower_layers(model, settings.frozen_share)
        self.words.requires_grad_(settings.train_word_embeddings)

    @property
    def words(self) -> nn.Embedding:
        return self.model.get_input_embeddings()

    def forward(self, ids: Tensor, segments: Tensor) -> Tensor:
        types = {"token_type_ids": (segments == 2).long()} if self._has_token_types else {}
        mask = (segments > 0).long()
        return self.model(input_ids=ids, attention_mask=mask, **types).last_hidden_state

    def tensors(self, batch: Batch) -> tuple[Tensor, Tensor]:
        device = self.model.device
        return torch.from_numpy(batch.ids).to(device), torch.from_numpy(batch.segments).to(device)

    def config_values(self) -> dict[str, Any]:
        is_own = isinstance(self.config, BertConfig)
        return dict(vars(self.config)) if is_own else json.loads(self.config.to_json_string())

    def write_files(self, folder: Path) -> None:
        """All but the weights, which are saved with the rest of the network."""
        folder.mkdir()
        self.config.to_json_file(folder / "config.json")
        self.text.tokenizer.save(str(folder / "tokenizer.json"))


def _in_autocast_type(_: nn.Module, inputs: Any, states: Tensor) -> Tensor:
    """Cast the embeddings to bf16 once, so that autocast need not cast around every matmul."""
    is_mixed = states.device.type == "cpu" and torch.is_autocast_enabled("cpu")
    return states.to(torch.get_autocast_dtype("cpu")) if is_mixed else states


def _freeze_lower_layers(model: Any, share: float) -> None:
    """The embeddings are frozen too, so that no gradient is computed below."""
    depth = model.config.num_hidden_layers
    stacks = [m for m in model.modules() if isinstance(m, nn.ModuleList) and len(m) == depth]
    if stacks and (frozen := int(share * depth + 1e-6)):
        model.requires_grad_(False)
        stacks[0][frozen:].requires_grad_(True)


def dropout_changes(config: Any, settings: Settings) -> dict[str, float]:
    return {name: settings.dropout for name in _DROPOUT_FIELDS if hasattr(config, name)}


def check_length(config: Any, settings: Settings) -> None:
    positions = getattr(config, "max_position_embeddings", settings.max_tokens)
    # RoBERTa and its kin count two positions that no token can take.
    positions -= 2 if positions % 8 == 2 else 0
    if settings.max_tokens > positions:
        raise AnnoBERTError(
            f"{setting('max_tokens')} is {settings.max_tokens}, and {settings.encoder} reads at "
            f"most {positions}."
        )


def blank_encoder(values: dict[str, Any], tokenizer: Tokenizer, settings: Settings) -> Encoder:
    """An encoder with this config, whose weights are yet to be loaded."""
    config = BertConfig(**values)
    vars(config).update(dropout_changes(config, settings))
    check_length(config, settings)
    if is_plain_bert(config):
        return Encoder(Bert(config), tokenizer, settings)
    from annobert.encoders.pretrained import blank_model

    return Encoder(blank_model(vars(config)), tokenizer, settings)


def saved_encoder(folder: Path, settings: Settings) -> Encoder:
    config = json.loads((folder / "config.json").read_text("utf-8"))
    return blank_encoder(config, Tokenizer.from_file(str(folder / "tokenizer.json")), settings)
