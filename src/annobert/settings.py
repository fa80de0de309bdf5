"""Training settings: one validated object, from a preset, a TOML file and keywords."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import (
    Field,
    model_validator,
)

from annobert.errors import AnnoBERTError, listed
from annobert.options import LabelWords, Name, Options, read_toml

Device = Literal["auto", "cpu", "cuda", "mps"]
Precision = Literal["auto", "bf16", "off"]


class Hardware(Options):
    """How to run a saved model."""

    device: Device = Field("auto", description="Where to run.")
    mixed_precision: Precision = Field("auto", description="auto uses bf16 on a CPU that has it.")


# Each model's own defaults, where they are not those of the fields below.
_MODEL_DEFAULTS: dict[str, dict[str, Any]] = {
    "jury": {"learning_rate": 2e-4, "frozen_share": 0.34},
    "annobert": {"epochs": 4, "fusion_layers": 2, "embedding": "ctr", "label_text": True},
    "bert": {"epochs": 4},
    "crowdlayer": {"epochs": 4},
}

# These have no encoder to fine-tune, so a preset's rate and length would only starve them.
_OVER_ANY_PRESET: dict[str, dict[str, Any]] = {
    "leam": {
        "epochs": 15,
        "learning_rate": 2e-3,
        "schedule": "linear",
        "batch_size": 32,
        "dropout": 0.3,
        "train_word_embeddings": True,
        "context_tokens": 0,
    },
    "tfidf": {"context_tokens": 0},
}

_PRESETS: dict[str, dict[str, Any]] = {
    "fast": {},
    "best": {
        "encoder": "sentence-transformers/all-mpnet-base-v2",
        "learning_rate": 8e-5,
        "frozen_share": 0.5,
    },
    "paper": {
        "model": "annobert",
        "encoder": "google-bert/bert-base-uncased",
        "epochs": 4,
        "learning_rate": 1e-5,
        "schedule": "constant",
        "batch_size": 32,
        "max_tokens": 75,
        "truncation": "head",
        "dropout": 0.1,
        "weight_decay": 0,
        "clip_norm": 0,
        "frozen_share": 0,
        "train_word_embeddings": True,
        "cleaning": "paper",
        "fusion_layers": 6,
        "decision": "largest",
    },
}


class Settings(Options):
    """How to train. Whatever is not given comes from the preset, then the model's defaults."""

    preset: Literal["fast", "best", "paper"] = Field("fast", description="Recipe to start from.")
    model: Literal["jury", "annobert", "bert", "crowdlayer", "leam", "tfidf"] = Field(
        "jury", description="Kind of model."
    )
    encoder: Name = Field(
        "sentence-transformers/all-MiniLM-L6-v2",
        min_length=1,
        description="A BERT-like encoder: a Hugging Face name or a folder.",
    )
    seed: int = Field(0, ge=0, lt=2**32, description="Fixes every random choice.")
    epochs: int | None = Field(
        None,
        ge=1,
        le=1000,
        description="Passes over the training items. jury chooses by their number.",
    )
    learning_rate: float = Field(1e-4, gt=0, le=1, description="The encoder's peak rate.")
    schedule: Literal["linear", "constant"] = Field(
        "linear", description="linear warms up for a tenth of the steps, then decays to zero."
    )
    batch_size: int = Field(16, ge=1, description="Texts in a training step.")
    max_tokens: int = Field(128, ge=8, description="Most tokens that the encoder reads.")
    truncation: Literal["ends", "head"] = Field(
        "ends", description="What to keep of a long text: both ends, or the start."
    )
    context_tokens: int = Field(24, ge=0, description="Most tokens to read of a text's context.")
    dropout: float = Field(0, ge=0, lt=1, description="Dropout in the encoder and fusion layers.")
    weight_decay: float = Field(0.01, ge=0, description="AdamW's decay. 0 is plain Adam.")
    clip_norm: float = Field(1, ge=0, description="Largest gradient norm. 0 turns clipping off.")
    frozen_share: float = Field(
        0,
        ge=0,
        le=1,
        description="Share of the encoder's layers, from the bottom, left as they are.",
    )
    train_word_embeddings: bool = Field(False, description="Also train the encoder's word table.")
    cleaning: Literal["light", "paper"] = Field(
        "light", description="paper masks users and URLs and removes all but ASCII."
    )

    positive: Name | None = Field(None, description="The class to catch, of two.")
    gold_from: Literal["data", "consensus"] = Field(
        "data", description="Train on the data's gold, or on a Dawid-Skene consensus of the votes."
    )
    validation_share: float = Field(
        0.1, gt=0, le=0.5, description="Share of training items to validate on, if no dev split."
    )
    use_dev_split: bool = Field(True, description="Validate on the dev split where there is one.")
    hold_out_test: bool = Field(
        True, description="Off, it trains on all that it does not validate on."
    )
    decision: Literal["macro_f1", "largest"] = Field(
        "macro_f1", description="Tune the decision on validation data, or take the largest p."
    )
    precision: float | None = Field(
        None, gt=0, le=1, description="Set the threshold for at least this validation precision."
    )
    recall: float | None = Field(
        None, gt=0, le=1, description="Set the threshold for at least this validation recall."
    )

    use_annotators: bool = Field(True, description="Tell the network who voted.")
    embedding: Literal["ctr", "history", "learnt"] = Field(
        "learnt", description="Where annotator vectors come from."
    )
    freeze_embedding: bool | None = Field(
        None, description="Keep annotator vectors fixed. By default only learnt ones train."
    )
    topics: int = Field(10, ge=1, le=100, description="CTR's topics.")
    ctr_iterations: int = Field(100, ge=1, description="CTR's iterations.")
    label_text: bool = Field(False, description="Use the label words.")
    label_words: LabelWords | None = Field(
        None, description="Words for the classes: POSITIVE,NEGATIVE or CLASS=WORD,CLASS=WORD."
    )
    easy_share: float = Field(
        0.3,
        gt=0,
        le=1,
        description="jury: share of the commonest class's unanimous items to read each epoch.",
    )
    fusion_layers: int = Field(0, ge=0, le=24, description="New layers after the encoder.")
    pooling: Literal["mean", "max", "sum", "concat"] = Field(
        "mean", description="annobert: how several annotators become one vector."
    )
    instances: Literal["per_class", "per_label"] = Field(
        "per_class", description="annobert: an instance for every class, or each label received."
    )

    word_vectors: Name | None = Field(
        None, description="leam: a .vec file, in place of the encoder's word table."
    )
    device: Device = Field("auto", description="Where to train.")
    mixed_precision: Precision = Field(
        "auto", description="auto uses bf16 where the hardware has it."
    )
    checkpoint_seconds: float = Field(
        180, ge=0, description="Time between checkpoints, besides one after each epoch."
    )

    def __init__(self, **values: Any) -> None:
        preset = _PRESETS.get(str(values.get("preset", "fast")), {})
        model = str(values.get("model", preset.get("model", "jury")))
        defaults = _MODEL_DEFAULTS.get(model, {}) | preset | _OVER_ANY_PRESET.get(model, {})
        super().__init__(**defaults | values)

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> Self:
        if self.precision is not None and self.recall is not None:
            raise AnnoBERTError("Ask for a precision or a recall: one threshold cannot set both.")
        if self.model == "jury" and self.fusion_layers > 1:
            raise AnnoBERTError("The jury model has 0 or 1 fusion layers. Set fusion_layers so.")
        return self

    @property
    def embedding_is_frozen(self) -> bool:
        if self.freeze_embedding is None:
            return self.embedding != "learnt"
        return self.freeze_embedding


Config = Settings | Mapping[str, Any] | str | Path | None


def resolve_settings(config: Config, keywords: dict[str, Any]) -> Settings:
    """Lay keywords over a Settings object or a TOML file."""
    if isinstance(config, Settings):
        if clash := [name for name in ("preset", "model") if name in keywords]:
            raise AnnoBERTError(f"Give {listed(clash)} in the Settings object, not beside it.")
        return Settings(**{**config.model_dump(), **keywords})
    values = read_toml(Path(config)) if isinstance(config, str | Path) else config
    return Settings(**{**(values or {}), **keywords})
