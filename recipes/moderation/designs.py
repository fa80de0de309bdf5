"""What sets the ready models apart."""

from typing import NamedTuple

SETTINGS = {
    "start": "none",
    "max_tokens": 80,
    "max_windows": 128,
    "batch_size": 32,
    "epochs": 1,
    "folds": 1,
    "use_annotators": False,
}
_LANGUAGES = "ar cs de en es fr hi id it ja ko nl pl pt ru sv tr zh"


class Round(NamedTuple):
    """One pass over its shares of the public texts, from the encoder that the last round left."""

    learning_rate: float
    english_share: float
    other_share: float = 0
    # Whether it also reads the copies of `corpus.mending_pass`.
    mends: bool = True


class Design(NamedTuple):
    encoder: str
    revision: str
    frozen_share: float
    rounds: tuple[Round, ...]
    languages: tuple[str, ...] = ("en",)
    # A higher one flags fewer long harmless texts, and misses more buried abuse. It was chosen on
    # Guest's training split.
    length_penalty: float = 0.12
    # The rank at which the change to the encoder is stored. With none, it is stored in four bits.
    rank: int | None = None


DESIGNS = {
    "moderation": Design(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        frozen_share=0.34,
        rounds=(Round(1.2e-4, 0.24, 0.55, mends=False), Round(8e-5, 0.15, 0.2)),
        length_penalty=0.26,
        languages=tuple(_LANGUAGES.split()),
    ),
    "moderation-en": Design(
        "sentence-transformers/all-MiniLM-L6-v2",
        "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        frozen_share=0.17,
        rounds=(Round(1.5e-4, 0.7, mends=False), Round(1.2e-4, 0.45)),
    ),
    "moderation-large": Design(
        "sentence-transformers/all-mpnet-base-v2",
        "e8c3b32edf5434bc2275fc9bab85f82640a19130",
        frozen_share=0.34,
        rounds=(Round(7e-5, 0.22),),
        rank=128,
    ),
}
