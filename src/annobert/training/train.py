"""`annobert.train` as an editor shows it: every setting, with the jury's defaults."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from annobert.files import PathLike
from annobert.inference.model import Model
from annobert.settings import DEFAULT_ENCODER, Config
from annobert.signatures import implemented_by
from annobert.training.pipeline import train_from_keywords


@implemented_by(train_from_keywords)
def train(
    data: Any,
    *,
    config: Config = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    preset: Literal["fast", "best", "paper"] = "fast",
    model: str = "jury",
    encoder: PathLike = DEFAULT_ENCODER,
    start: PathLike | Model = "auto",
    seed: int = 0,
    split_seed: int | None = None,
    epochs: int | None = None,
    learning_rate: float = 0.0002,
    schedule: Literal["linear", "constant"] = "linear",
    batch_size: int = 16,
    max_tokens: int = 128,
    max_windows: int = 64,
    truncation: Literal["ends", "head"] = "ends",
    context_tokens: int = 96,
    dropout: float = 0,
    weight_decay: float = 0.01,
    clip_norm: float = 1,
    frozen_share: float = 0.34,
    train_word_embeddings: bool = False,
    cleaning: Literal["undisguise", "light", "paper"] = "undisguise",
    positive: str | None = None,
    gold_from: Literal["data", "consensus", "latest"] = "data",
    validation_share: float = 0.1,
    folds: int | None = None,
    use_dev_split: bool = True,
    hold_out_test: bool = True,
    decision: Literal["macro_f1", "largest"] = "macro_f1",
    precision: float | Mapping[str, float] | None = None,
    recall: float | Mapping[str, float] | None = None,
    use_annotators: bool = True,
    embedding: Literal["ctr", "history", "learnt"] = "learnt",
    freeze_embedding: bool | None = None,
    topics: int = 10,
    ctr_iterations: int = 100,
    label_text: bool = False,
    label_words: Sequence[str] | Mapping[str, str] | None = None,
    easy_share: float = 0.3,
    fusion_layers: int = 0,
    pooling: Literal["mean", "max", "sum", "concat"] = "mean",
    instances: Literal["per_class", "per_label"] = "per_class",
    word_vectors: PathLike | None = None,
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto",
    mixed_precision: Literal["auto", "bf16", "off"] = "auto",
    checkpoint_seconds: float = 180,
) -> Model:
    """Train a model on votes.

    Args:
        data: A Dataset, or anything that `read` takes.
        config: A `Settings`, a dict or a TOML file. The keywords after `overwrite` are the fields
            of `Settings`, and override it. Another `preset` or `model` has other defaults.
        out: Save the model here. A run that was stopped carries on from its last checkpoint when
            it is called again with the same data and settings.
        overwrite: Replace a model that is in `out`.

    Returns:
        The Model.

    Example:
        >>> annobert.train("votes.csv", model="tfidf").predict("You idiot.")["label"].item()
        'rude'
    """
    raise NotImplementedError  # The decorator supplies the body.
