"""Opening an encoder through transformers, which takes seconds to import."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.utils import logging as transformers_logging

from annobert.encoders.encoder import Encoder, check_length, dropout_changes
from annobert.errors import AnnoBERTError
from annobert.settings import Settings


def pretrained_encoder(settings: Settings) -> Encoder:
    name = settings.encoder
    location = str(Path(name).expanduser()) if Path(name).expanduser().is_dir() else name
    try:
        with _quiet():
            config = AutoConfig.from_pretrained(location, trust_remote_code=False)
            _check_config(config, settings)
            config.update(dropout_changes(config, settings))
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


def _check_config(config: Any, settings: Settings) -> None:
    from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

    if config.is_encoder_decoder or config.model_type not in MODEL_FOR_MASKED_LM_MAPPING_NAMES:
        raise ValueError(f"a {config.model_type} model is not a BERT-like encoder")
    check_length(config, settings)


def blank_model(values: dict[str, Any]) -> Any:
    with _quiet():
        config = AutoConfig.for_model(**values)
        return AutoModel.from_config(config, dtype=torch.float32, trust_remote_code=False)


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
