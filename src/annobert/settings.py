"""Training settings: one validated object, from a preset, a TOML file and keywords."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import (
    Field,
    model_validator,
)

from annobert.errors import AnnoBERTError, listed, setting, unknown
from annobert.kinds import KINDS, WITHOUT_HELP, ModelKind
from annobert.support.options import LabelWords, Name, Names, Options, Shares, read_toml

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

Device = Literal["auto", "cpu", "cuda", "mps"]
Cleaning = Literal["undisguise", "light", "paper", "undisguise_format_2"]
Precision = Literal["auto", "bf16", "off"]


class Hardware(Options):
    """How to run a saved model."""

    device: Device = Field(default="auto", description="Where to run.")
    mixed_precision: Precision = Field(
        default="auto",
        description="auto uses int8 for a ready model on a CPU, and fp16 on CUDA. off is fp32.",
    )


# What every kind of model heeds, since splitting and deciding are steps apart from fitting.
_SHARED = frozenset(
    {"preset", "model", "seed", "split_seed", "positive", "gold_from", "validation_share"}
    | {"use_dev_split", "hold_out_test", "decision", "precision", "recall", "folds"}
)

# For each setting added since model format 1, the value that does what that format's models did.
FORMAT_1_BEHAVIOUR: dict[str, Any] = {
    "split_seed": None,
    "keep_questions": None,
    "max_windows": 1,
    "start": "none",
    "folds": 1,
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
        "fusion_layers": 6,
        **WITHOUT_HELP,
        "cleaning": "paper",
        "decision": "largest",
    },
}


class Settings(Options):
    """How to train, as one validated and frozen object.

    The defaults shown are the jury's. Another `preset` or `model` brings its own, for whatever is
    not given. docs/models.md describes the settings.

    Args:
        preset: The recipe to start from. Every other setting is a keyword too, and
            `Settings.model_fields[name].description` says what it does.

    Returns:
        The settings, for `annobert.train(data, config=...)`.

    Example:
        >>> annobert.Settings(preset="paper", epochs=2).learning_rate
        1e-05
    """

    preset: Literal["fast", "best", "paper"] = Field(
        default="fast", description="Recipe to start from."
    )
    model: str = Field(default="jury", description=f"Kind of model. One of: {', '.join(KINDS)}.")
    encoder: Name = Field(
        default=DEFAULT_ENCODER,
        min_length=1,
        description="A BERT-like encoder: a Hugging Face name or a folder.",
    )
    start: Name = Field(
        default="auto",
        min_length=1,
        description="jury: a saved jury to start from, or none. auto is the ready model that suits "
        "the texts' languages, or the encoder if one is named.",
    )
    keep_questions: Names | None = Field(
        default=None,
        description="jury: the start's questions to keep beside the new ones: A,B or all or none. "
        "By default a start that is named keeps all, and the automatic one none.",
    )
    seed: int = Field(default=0, ge=0, lt=2**32, description="Fixes every random choice.")
    split_seed: int | None = Field(
        default=None,
        ge=0,
        lt=2**32,
        description="Fixes the validation items alone. By default seed does.",
    )
    epochs: int | None = Field(
        default=None,
        ge=1,
        le=1000,
        description="Passes over the training items. jury chooses by their number.",
    )
    learning_rate: float = Field(default=2e-4, gt=0, le=1, description="The encoder's peak rate.")
    schedule: Literal["linear", "constant"] = Field(
        default="linear",
        description="linear warms up for a tenth of the steps, then decays to zero.",
    )
    batch_size: int = Field(default=16, ge=1, description="Texts in a training step.")
    max_tokens: int = Field(default=128, ge=8, description="Most tokens that the encoder reads.")
    max_windows: int = Field(
        default=64,
        ge=1,
        le=1000,
        description="jury: most windows of max_tokens to read of a long text.",
    )
    truncation: Literal["ends", "head"] = Field(
        default="ends", description="What to keep of a long text: both ends, or the start."
    )
    context_tokens: int = Field(
        default=96, ge=0, description="Most tokens to read of a text's context."
    )
    dropout: float = Field(
        default=0, ge=0, lt=1, description="Dropout in the encoder and fusion layers."
    )
    weight_decay: float = Field(default=0.01, ge=0, description="AdamW's decay. 0 is plain Adam.")
    clip_norm: float = Field(
        default=1, ge=0, description="Largest gradient norm. 0 turns clipping off."
    )
    frozen_share: float = Field(
        default=0.34,
        ge=0,
        le=1,
        description="Share of the encoder's layers, from the bottom, left as they are.",
    )
    train_word_embeddings: bool = Field(
        default=False, description="Also train the encoder's word table."
    )
    cleaning: Cleaning = Field(
        default="undisguise",
        description="undisguise reads HTML, look-alike letters, leetspeak, spaced-out or "
        "run-together words and emoji. light only collapses spaces. paper masks users and URLs and "
        "removes all but ASCII. undisguise_format_2 is what stored models of that format do.",
    )

    positive: Name | None = Field(default=None, description="The class to catch, of two.")
    gold_from: Literal["data", "consensus", "latest"] = Field(
        default="data",
        description="Train on the data's gold, on a Dawid-Skene consensus of the votes, or on "
        "each item's latest vote.",
    )
    validation_share: float = Field(
        default=0.1,
        gt=0,
        le=0.5,
        description="Share of training items to validate on, if no dev split.",
    )
    folds: int | None = Field(
        default=None,
        ge=1,
        le=20,
        description="Predict every training item out of fold, and set thresholds on all of them. "
        "1 is off. By default a jury does so where validation has too few positives.",
    )
    use_dev_split: bool = Field(
        default=True, description="Validate on the dev split where there is one."
    )
    hold_out_test: bool = Field(
        default=True, description="Off, it trains on all that it does not validate on."
    )
    decision: Literal["macro_f1", "largest"] = Field(
        default="macro_f1",
        description="Tune the decision on validation data, or take the largest p.",
    )
    precision: Shares | None = Field(
        default=None,
        description="Set thresholds for this precision: 0.9, or QUESTION=0.9,QUESTION:CLASS=0.8.",
    )
    recall: Shares | None = Field(
        default=None, description="Set thresholds for this recall, written as a precision is."
    )

    use_annotators: bool = Field(default=True, description="Tell the network who voted.")
    embedding: Literal["ctr", "history", "learnt"] = Field(
        default="learnt", description="Where annotator vectors come from."
    )
    freeze_embedding: bool | None = Field(
        default=None, description="Keep annotator vectors fixed. By default only learnt ones train."
    )
    topics: int = Field(default=10, ge=1, le=100, description="CTR's topics.")
    ctr_iterations: int = Field(default=100, ge=1, description="CTR's iterations.")
    label_text: bool = Field(default=False, description="Use the label words.")
    label_words: LabelWords | None = Field(
        default=None,
        description="Words for the classes: POSITIVE,NEGATIVE or CLASS=WORD,CLASS=WORD.",
    )
    easy_share: float = Field(
        default=0.3,
        gt=0,
        le=1,
        description="jury: share of the commonest class's unanimous items to read each epoch.",
    )
    fusion_layers: int = Field(default=0, ge=0, le=24, description="New layers after the encoder.")
    pooling: Literal["mean", "max", "sum", "concat"] = Field(
        default="mean", description="annobert: how several annotators become one vector."
    )
    instances: Literal["per_class", "per_label"] = Field(
        default="per_class",
        description="annobert: an instance for every class, or each label received.",
    )

    word_vectors: Name | None = Field(
        default=None, description="leam: a .vec file, in place of the encoder's word table."
    )
    device: Device = Field(default="auto", description="Where to train.")
    mixed_precision: Precision = Field(
        default="auto", description="auto uses bf16 where the hardware has it."
    )
    checkpoint_seconds: float = Field(
        default=180, ge=0, description="Time between checkpoints, besides one after each epoch."
    )

    if not TYPE_CHECKING:  # Editors then complete the fields themselves.

        def __init__(self, **values: Any) -> None:
            preset = _PRESETS.get(str(values.get("preset", "fast")), {})
            model = values.get("model", preset.get("model", "jury"))
            if not isinstance(model, str) or model not in KINDS:
                raise unknown("model", model, KINDS)
            kind = KINDS[model]
            super().__init__(**{**kind.defaults, **preset, **kind.defaults_over_presets, **values})

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> Self:
        if isinstance(self.precision, float) and isinstance(self.recall, float):
            raise AnnoBERTError("Ask for a precision or a recall: one threshold cannot set both.")
        if self.model == "jury" and self.fusion_layers > 1:
            raise AnnoBERTError(
                f"The jury model has 0 or 1 fusion layers. Set {setting('fusion_layers')} so."
            )
        return self

    @property
    def names_an_encoder(self) -> bool:
        """Whether the user chose the encoder, which is otherwise chosen by the texts' languages."""
        usual = _PRESETS[self.preset].get("encoder")
        return "encoder" in self.model_fields_set and self.encoder != usual

    @property
    def hardware(self) -> Hardware:
        """How the trained model is run."""
        return Hardware(device=self.device, mixed_precision=self.mixed_precision)

    @property
    def kind(self) -> ModelKind:
        """What the chosen model can do."""
        return KINDS[self.model]

    def heeds(self, name: str) -> bool:
        """Say whether a setting makes any difference to the chosen model.

        Args:
            name: The setting.

        Returns:
            True if it does.

        Example:
            >>> annobert.Settings(model="tfidf").heeds("epochs")
            False
        """
        return name in _SHARED or name in self.kind.uses

    @property
    def embedding_is_frozen(self) -> bool:
        """Whether annotator vectors stay fixed, given `freeze_embedding` or its default."""
        if self.freeze_embedding is None:
            return self.embedding != "learnt"
        return self.freeze_embedding


def ignored_settings(settings: Settings) -> list[str]:
    """Those that were changed from their defaults, and that the chosen model does not heed."""
    usual = Settings.of(preset=settings.preset, model=settings.model)
    unheeded = (name for name in Settings.model_fields if not settings.heeds(name))
    return [name for name in unheeded if getattr(settings, name) != getattr(usual, name)]


Config = Settings | Mapping[str, Any] | str | Path | None


def resolve_settings(config: Config, keywords: dict[str, Any]) -> Settings:
    """Lay keywords over a Settings object or a TOML file."""
    if isinstance(config, Settings):
        if clash := [name for name in ("preset", "model") if name in keywords]:
            raise AnnoBERTError(f"Give {listed(clash)} in the Settings object, not beside it.")
        return Settings(**{**config.model_dump(exclude_unset=True), **keywords})
    values = read_toml(Path(config)) if isinstance(config, str | Path) else config
    return Settings(**{**(values or {}), **keywords})
