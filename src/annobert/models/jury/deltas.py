"""A reader stored as its change from a public encoder, in int8, which is how a ready model
ships.
"""

import json
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor

from annobert.encoders.encoder import Encoder, blank_encoder
from annobert.encoders.tokens import ENCODER_FOLDER
from annobert.errors import AnnoBERTError
from annobert.inference.manifest import Base
from annobert.settings import Settings

_ENCODER = "encoder.model."
_STEPS, _SCALE = ":steps", ":scale"


def _fetch(base: Base, name: str) -> str:
    try:
        return hf_hub_download(base.name, name, revision=base.revision)
    except Exception as error:  # The hub and the network each fail in their own way.
        raise AnnoBERTError(
            f"The ready model needs {base.name} from the Hugging Face hub, and cannot fetch its "
            f"{name} ({type(error).__name__}). It needs the network the first time. For a machine "
            "with none, save or export the model on another, and copy that folder."
        ) from error


def base_encoder(base: Base, folder: Path, settings: Settings) -> Encoder:
    config = json.loads((folder / ENCODER_FOLDER / "config.json").read_text("utf-8"))
    return blank_encoder(config, Tokenizer.from_file(_fetch(base, "tokenizer.json")), settings)


def _base_weights(base: Base) -> dict[str, Tensor]:
    weights = load_file(_fetch(base, "model.safetensors"))
    is_used = {name: "pooler" not in name and "position_ids" not in name for name in weights}
    return {_ENCODER + name: value for name, value in weights.items() if is_used[name]}


def restored(stored: dict[str, Tensor], base: Base) -> dict[str, Tensor]:
    weights = _base_weights(base)
    for key, value in stored.items():
        if key.endswith(_STEPS):
            name = key.removesuffix(_STEPS)
            weights[name] = weights[name] + value * stored[name + _SCALE]
        elif not key.endswith(_SCALE):
            weights[key] = value
    return weights


def as_deltas(weights: dict[str, Tensor], base: Base) -> dict[str, Tensor]:
    """Each changed matrix as int8 steps with a scale for each row. Vectors are kept whole."""
    original, stored = _base_weights(base), {}
    for name, value in weights.items():
        if name not in original or (value.ndim == 1 and not torch.equal(value, original[name])):
            stored[name] = value
        elif not torch.equal(value, original[name]):
            change = value - original[name]
            scale = change.abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / 127
            stored |= {name + _STEPS: (change / scale).round().to(torch.int8), name + _SCALE: scale}
    return stored
