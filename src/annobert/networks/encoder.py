"""The pretrained encoder that every network starts from."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES
from transformers.utils import logging as transformers_logging

from annobert.errors import AnnoBERTError, setting
from annobert.settings import Settings
from annobert.support.files import CONFIG_FILE, TOKENIZER_FILE
from annobert.text.tokens import Batch, InputBuilder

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

    # Unless this is zero, the state after so many layers is joined to the last.
    early_layers = 0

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
        early = self.early_layers
        read = self.model(ids, attention_mask=mask, output_hidden_states=bool(early), **types)
        last = read.last_hidden_state
        return torch.cat([last, read.hidden_states[early]], dim=-1) if early else last

    def tensors(self, batch: Batch) -> tuple[Tensor, Tensor]:
        device = self.model.device
        return torch.from_numpy(batch.ids).to(device), torch.from_numpy(batch.segments).to(device)

    def config_values(self) -> dict[str, Any]:
        return json.loads(self.config.to_json_string())

    def write_files(self, folder: Path) -> None:
        """The weights are not among these, since they are saved with the rest of the network."""
        self.text.write(folder)
        self.config.to_json_file(folder / CONFIG_FILE)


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


def _configured(config: Any, settings: Settings) -> Any:
    if config.is_encoder_decoder or config.model_type not in MODEL_FOR_MASKED_LM_MAPPING_NAMES:
        raise ValueError(f"a {config.model_type} model is not a BERT-like encoder")
    positions = getattr(config, "max_position_embeddings", settings.max_tokens)
    # RoBERTa and its kin count two positions that no token can take.
    positions -= 2 if positions % 8 == 2 else 0
    if settings.max_tokens > positions:
        raise AnnoBERTError(
            f"{setting('max_tokens')} is {settings.max_tokens}, and {settings.encoder} reads at "
            f"most {positions}."
        )
    config.update({name: settings.dropout for name in _DROPOUT_FIELDS if hasattr(config, name)})
    return config


def blank_encoder(values: dict[str, Any], tokenizer: Tokenizer, settings: Settings) -> Encoder:
    """An encoder with this config, whose weights are yet to be loaded."""
    with _quiet():
        config = _configured(AutoConfig.for_model(**values), settings)
        model = AutoModel.from_config(config, dtype=torch.float32, trust_remote_code=False)
    return Encoder(model, tokenizer, settings)


def saved_encoder(folder: Path, settings: Settings) -> Encoder:
    config = json.loads((folder / CONFIG_FILE).read_bytes())
    return blank_encoder(config, Tokenizer.from_file(str(folder / TOKENIZER_FILE)), settings)


def pretrained_encoder(settings: Settings) -> Encoder:
    name = settings.encoder
    location = str(Path(name).expanduser()) if Path(name).expanduser().is_dir() else name
    try:
        with _quiet():
            config = AutoConfig.from_pretrained(location, trust_remote_code=False)
            config = _configured(config, settings)
            tokenizer = AutoTokenizer.from_pretrained(location, trust_remote_code=False)
            model = AutoModel.from_pretrained(
                location, config=config, dtype=torch.float32, trust_remote_code=False
            )
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise ValueError("it has no tokenizer files")
        return Encoder(model, tokenizer.backend_tokenizer, settings)
    except AnnoBERTError:
        raise
    except Exception as error:  # The hub, the network and the files each fail in their own way.
        reason = (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")
        raise AnnoBERTError(
            f"Cannot load the encoder {name!r}: {reason}. Give the Hugging Face name of a "
            "BERT-like model, or a folder with its config, weights and tokenizer. A name needs "
            "the network the first time."
        ) from error


@contextmanager
def _quiet() -> Iterator[None]:
    """transformers would list every pretraining weight that a classifier has no use for."""
    level = transformers_logging.get_verbosity()
    # Before 5.27 there is no such hook, and a bar for loading weights shows briefly.
    set_hook = getattr(transformers_logging, "set_tqdm_hook", lambda hook: None)
    hook = set_hook(_without_bar)
    transformers_logging.set_verbosity_error()
    try:
        yield
    finally:
        transformers_logging.set_verbosity(level)
        set_hook(hook)


def _without_bar(factory: Any, args: Any, kwargs: Any) -> Any:
    return factory(*args, **{**kwargs, "disable": True})
